"""Measure the numbers for a paper, the arrival times and the archives against injected pulsars.

Everything is seeded. The archives need PSRCHIVE's programs on the PATH.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from injections import Candidate, Pleat, Samples, parse_options
from radio_pulsars import SEFD, RadioPulsar, Recorder
from timing_peers import Spin, fit_in_pint, read_toas

MEASURES = ("w50", "w10", "scatter_time", "spectral_index", "flux")
KINDS = (
    "one Gaussian",
    "scattered",
    "two or three parts",
    "scintillating",
    "red noise, flagged",
    "a faint tail or shoulder",
)
EPOCHS = 12
TOAS = 8  # in each


def run_on(pleat: Pleat, command: str, path: Path, *flags: object) -> Candidate:
    """Return the first candidate. The results lie beside the file."""
    folder = path.with_suffix("")
    pleat.run(command, path, *flags, "--backend", "cpu", "-o", folder, "--overwrite")
    with Path(folder, "candidates.csv").open(encoding="utf-8", newline="") as table:
        return next(csv.DictReader(table))


def draw_pulsar(kind: str, rng: np.random.Generator) -> tuple[Recorder, RadioPulsar]:
    """With an S/N of 20 to 150, in a band at 1.3 GHz or at 350 MHz."""
    period, width, snr = np.exp(rng.uniform(np.log([0.1, 0.02, 20]), np.log([1, 0.08, 150])))
    is_low = rng.uniform() < 0.3
    recorder = Recorder(top=400.0, bandwidth=100.0) if is_low else Recorder()
    phase = rng.uniform()
    dm = rng.uniform(10, 40) * (1 if is_low else 10)
    pulsar = RadioPulsar(period, dm, ((phase, width, 1),), index=rng.uniform(-3, 0.5))
    if kind == "scattered":
        pulsar = replace(pulsar, scatter_time=min(rng.uniform(0.5, 3) * width, 0.1) * period)
    elif kind == "two or three parts":
        more = [
            (
                phase + way * width * rng.uniform(0.8, 1.5),
                width * rng.uniform(0.6, 1),
                rng.uniform(0.5, 1),
            )
            for way in (1, -1)[: rng.integers(1, 3)]
        ]
        pulsar = replace(pulsar, parts=(*pulsar.parts, *more))
    elif kind == "scintillating":
        pulsar = replace(pulsar, scintles=tuple(rng.exponential(size=rng.choice([16, 32, 64]))))
    elif kind == "red noise, flagged":
        recorder = replace(recorder, red_knee=3 / period / 2)
    elif kind == "a faint tail or shoulder" and rng.uniform() < 0.5:
        pulsar = replace(pulsar, scatter_time=rng.uniform(0.1, 0.4) * width * period)
    elif kind == "a faint tail or shoulder":
        shoulder = (phase + width * rng.uniform(-1, 1), width, rng.uniform(0.1, 0.4))
        pulsar = replace(pulsar, parts=(*pulsar.parts, shoulder))
    return recorder, pulsar.at_snr(recorder, snr)


def truth_of(recorder: Recorder, pulsar: RadioPulsar) -> dict[str, float]:
    widths = (pulsar.width(recorder, 0.5), pulsar.width(recorder, 0.1))
    values = (*widths, pulsar.scatter_time, pulsar.index, pulsar.flux)
    return dict(zip(MEASURES, values, strict=True))


def pulls_of(pleat: Pleat, kind: str, draws: int, folder: Path) -> dict[str, list[float]]:
    """Return each measure's distances from the truth, in its errors. Odd draws are searched."""
    pulls = defaultdict(list)
    for seed in range(draws):
        rng = np.random.default_rng([KINDS.index(kind), seed])
        recorder, pulsar = draw_pulsar(kind, rng)
        path = recorder.write(folder / "obs.fil", recorder.noise(rng) + pulsar.signal(recorder))
        flags = ("--sefd", SEFD, *(("--flag-channels", "5-20,41") if recorder.red_knee else ()))
        if seed % 2:
            dms = f"{0.8 * pulsar.dm}:{1.2 * pulsar.dm}"
            periods = f"{0.8 * pulsar.period}:{1.3 * pulsar.period}"
            row = run_on(pleat, "search", path, "--period", periods, "--dm", dms, *flags)
        else:
            row = run_on(pleat, "fold", path, "--period", pulsar.period, "--dm", pulsar.dm, *flags)
        for name, value in truth_of(recorder, pulsar).items():
            if row[name]:
                pulls[name].append((float(row[name]) - value) / float(row[f"{name}_err"]))
    return pulls


def measure_coverage(pleat: Pleat, draws: int, folder: Path) -> None:
    """Print the share within one error and within two, and how many were measured."""
    print("| Pulsars |", " | ".join(MEASURES), "|\n|---" + "|---" * len(MEASURES) + "|")
    everything: dict[str, list[float]] = defaultdict(list)

    def show(kind: str, pulls: dict[str, list[float]]) -> None:
        cells = [
            f"{np.mean(own < 1):.0%}, {np.mean(own < 2):.0%} of {len(own)}" if len(own) else "none"
            for own in (np.abs(pulls[name]) for name in MEASURES)
        ]
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)

    for kind in KINDS:
        pulls = pulls_of(pleat, kind, draws, folder)
        show(kind, pulls)
        for name in MEASURES:
            everything[name] += pulls[name]
    show("all", everything)


def time_epochs(
    pleat: Pleat, spin: Spin, pulsar: RadioPulsar, snr: float, epochs: int, seed: int, folder: Path
) -> tuple[Path, Path, Samples]:
    """Time epochs a month apart with the first one's template. Return its .par, one .tim, and each
    time's distance from the true peak in samples."""
    text = "FORMAT 1\n"
    offsets = []
    for epoch in range(epochs):
        recorder = Recorder(channels=32, mjd=spin.epoch + 0.3 + 30 * (epoch - epochs // 2))
        turns_at = spin.turns_in(recorder)
        signal = pulsar.at_snr(recorder, snr).signal(recorder, turns_at)
        noise = recorder.noise(np.random.default_rng([seed, epoch]))
        path = recorder.write(folder / f"epoch{epoch}.fil", noise + signal)
        template = ("--template", folder / "epoch0/template.txt") if epoch else ()
        run_on(
            pleat, "fold", path, "--period", 1 / spin.f0, "--dm", spin.dm, "--toas", TOAS, *template
        )
        tim = folder / f"epoch{epoch}/toas.tim"
        text += f"INCLUDE {tim}\n"
        for seconds, frequency, _ in read_toas(tim, recorder.mjd):
            late = turns_at(seconds, frequency) - pulsar.peak(recorder)
            offsets.append((late - np.round(late)) / spin.f0 / recorder.tsamp)
    (folder / "all.tim").write_text(text)
    return folder / "epoch0/par/cand1.par", folder / "all.tim", np.array(offsets)


def measure_timing(pleat: Pleat, folder: Path) -> None:
    print(
        "| Pulsar | S/N | F0, F1 off by (errors) | Reduced chi-squared | Times off by (samples) |"
    )
    print("|---|---|---|---|---|")
    pulsars = {
        "0.31 s": (RadioPulsar(), 30),
        "0.31 s, bright": (RadioPulsar(), 600),
        "0.31 s, scattered": (RadioPulsar(scatter_time=0.015, index=-2), 600),
        "0.73 s, double": (RadioPulsar(0.73, 200, ((0.3, 0.02, 1), (0.34, 0.03, 0.9))), 100),
        "23 ms": (RadioPulsar(0.0231, 20, ((0.6, 0.1, 1),)), 100),
    }
    for seed, (name, (pulsar, snr)) in enumerate(pulsars.items()):
        spin = Spin(1 / pulsar.period, -3e-14, 59200, pulsar.dm)
        par, tim, offsets = time_epochs(pleat, spin, pulsar, snr, EPOCHS, seed, folder)
        fit = fit_in_pint(par, tim, spin)
        print(
            f"| {name} | {snr} | {fit.f0_pull:.1f}, {fit.f1_pull:.1f} | {fit.chi_squared:.2f} |",
            f"mean {offsets.mean():.3f}, scatter {offsets.std():.3f} |",
            flush=True,
        )


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def matched_snr(profile: Samples, phase: float, ducy: float) -> float:
    """Under a Gaussian, with the noise of what that leaves."""
    turns = (np.arange(len(profile)) + 0.5) / len(profile) - phase
    shape = np.exp(-np.log(16) * ((turns - np.round(turns)) / ducy) ** 2)
    shape = (shape - shape.mean()) / np.linalg.norm(shape - shape.mean())
    return float(profile @ shape / np.std(profile - profile @ shape * shape, ddof=2))


def measure_archives(pleat: Pleat, draws: int, folder: Path) -> None:
    """Print how PSRCHIVE's dedispersed profile compares with pleat's."""
    figures = defaultdict(list)
    for seed in range(draws):
        rng = np.random.default_rng([9, seed])
        recorder, pulsar = draw_pulsar(KINDS[0], rng)
        recorder = replace(recorder, samples=8 * recorder.samples, tsamp=recorder.tsamp / 8)
        path = recorder.write(folder / "obs.fil", recorder.noise(rng) + pulsar.signal(recorder))
        row = run_on(
            pleat, "fold", path, "--period", pulsar.period, "--dm", pulsar.dm, "--archives"
        )
        archive = folder / "obs/archives/cand1.ar"
        for name, choice in (("pdmp's S/N", ["-c", "snr=pdmp"]), ("the default S/N", [])):
            command = ["psrstat", "-Qq", "-jDFT", *choice, "-c", "snr", str(archive)]
            snr = float(output_of(*command))
            figures[f"{name}, over pleat's"].append(snr / float(row["refined_snr"]))
        lines = output_of("pdv", "-FTt", str(archive)).splitlines()
        theirs = np.loadtxt(lines[1:])[:, 3]
        snr = matched_snr(theirs, float(row["refined_phase"]), float(row["refined_ducy"]))
        figures["a matched filter's, over pleat's"].append(snr / float(row["refined_snr"]))
        with h5py.File(folder / "obs/results.h5") as results:
            ours = results["folds/1/profile"][:]
        phases = [
            np.angle(own @ np.exp(2j * np.pi * (np.arange(len(own)) + 0.5) / len(own)))
            for own in (theirs, ours)
        ]
        figures["phase, less pleat's (turns)"].append(np.sin(phases[0] - phases[1]) / (2 * np.pi))
    for name, values in figures.items():
        low, middle, high = np.percentile(values, [0, 50, 100])
        print(f"{name}: median {middle:.3g}, from {low:.3g} to {high:.3g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["measures", "times", "archives"])
    options = parse_options(parser, draws=400)
    if options.only in (None, "archives") and not shutil.which("psrstat"):
        parser.error("PSRCHIVE is not on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        if options.only in (None, "measures"):
            measure_coverage(options.pleat, options.draws, Path(folder))
        if options.only in (None, "times"):
            measure_timing(options.pleat, Path(folder))
        if options.only in (None, "archives"):
            measure_archives(options.pleat, -(-options.draws // 8), Path(folder))


if __name__ == "__main__":
    main()
