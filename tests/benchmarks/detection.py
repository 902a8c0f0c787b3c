"""Count the faint pulsars that each method finds, when all have the same rate of false alarms.

Everything is seeded. docs/developers/sensitivity.md explains the method.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from matplotlib.figure import Figure

from injections import Noise, Pleat, Samples, parse_options

FALSE_ALARMS = 0.1  # in a series
IDEAL_SNRS = (6, 7, 8, 9, 10)
MOST_HARMONICS = 16
METHODS = ("fourier", "ffa", "incoherent")
SERIES_IN_RUN = 25
LEAST_SNR = 5.5  # of the peaks that pleat lists; every threshold comes out higher

Peaks = tuple[Samples, Samples]  # frequencies and scores


class Population(NamedTuple):
    """Periods and duty cycles are even in their logarithms."""

    name: str
    noise: Noise
    periods: tuple[float, float]  # seconds
    duty_cycles: tuple[float, float]

    def draw(self, number: int, snr: int) -> tuple[Samples, float]:
        """Return a series, and its pulsar's frequency."""
        rng = np.random.default_rng([number, snr, self.noise.samples])
        period, duty = np.exp(rng.uniform(*np.log([self.periods, self.duty_cycles]).T))
        duty = max(duty, 2 * self.noise.tsamp / period)
        samples = rng.standard_normal(self.noise.samples)
        if snr > 0:
            samples += snr * self.noise.pulsar(period, duty, rng.uniform())
        return samples, 1 / period


POPULATIONS = (
    Population("2 to 100 ms", Noise(2**18, 64e-6), (0.002, 0.1), (0.03, 0.3)),
    Population("0.2 to 2 s", Noise(2**19, 4e-4), (0.2, 2), (0.005, 0.1)),
)


def pleat_peaks(pleat: Pleat, method: str, kind: Population, series: list[Samples]) -> list[Peaks]:
    """Search all the series in one run."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(len(series))]
        for path, samples in zip(paths, series, strict=True):
            np.save(path, samples.astype(np.float32))
        flags = ["--tsamp", kind.noise.tsamp, "--period", "{}:{}".format(*kind.periods)]
        flags += ["--method", method, "--snr-min", LEAST_SNR, "--backend", "cpu", "--threads", 1]
        for setting in ("refine.candidates", "report.candidates", "subtract.snr"):
            flags += ["--set", f"{setting}=0"]
        pleat.run("search", *paths, *flags, "-o", Path(folder, "out"))
        with h5py.File(Path(folder, "out/results.h5")) as results:
            numbers, periods, snrs = (
                results["peaks"][key][:] for key in ("series", "period", "snr")
            )
    return [(1 / periods[numbers == i], snrs[numbers == i]) for i in range(len(series))]


def incoherent_peaks(kind: Population, samples: Samples) -> Peaks:
    """Sum the powers of 1, 2, 4, 8 and 16 harmonics, in a spectrum that is oversampled twice."""
    size = 2 * kind.noise.samples
    powers = np.abs(np.fft.rfft(samples - samples.mean(), size)) ** 2 / kind.noise.samples
    powers = np.concatenate([powers, np.ones(size)])
    highest, lowest = (size * kind.noise.tsamp / period for period in kind.periods)
    places = np.arange(lowest, highest, 1 / MOST_HARMONICS)
    sums, scores = np.zeros(places.size), np.zeros(places.size)
    for count in range(1, MOST_HARMONICS + 1):
        sums += powers[np.rint(count * places).astype(int)]
        if count.bit_count() > 1:
            continue
        # Minus the logarithm of a gamma variable's chance, less that of the trials it takes.
        tail = np.polyval(1 / np.cumprod([1.0, *range(1, count)])[::-1], sums)
        scores = np.maximum(scores, sums - np.log(tail) - np.log(count))
    cell = 2 * MOST_HARMONICS  # one Fourier bin
    best = scores[: scores.size // cell * cell].reshape(-1, cell).max(axis=1)
    is_peak = (best >= np.roll(best, 1)) & (best > np.roll(best, -1))
    return places[cell // 2 :: cell][: best.size][is_peak] / size / kind.noise.tsamp, best[is_peak]


def search(pleat: Pleat, kind: Population, snr: int, numbers: range) -> list[list[Samples]]:
    """Return, by method and draw, the scores of noise's peaks or of those at the pulsar."""
    series, truths = zip(*(kind.draw(number, snr) for number in numbers), strict=True)
    found = [pleat_peaks(pleat, method, kind, list(series)) for method in METHODS[:2]]
    found.append([incoherent_peaks(kind, samples) for samples in series])
    reach = 1 / (kind.noise.samples * kind.noise.tsamp) if snr > 0 else np.inf
    return [
        [
            scores[np.abs(frequencies - truth) < reach]
            for (frequencies, scores), truth in zip(own, truths, strict=True)
        ]
        for own in found
    ]


def shares_found(pleat: Pleat, kind: Population, draws: int) -> Samples:
    """Return the share of the pulsars that pass its threshold, by method and ideal S/N."""
    runs = [range(i, min(i + SERIES_IN_RUN, draws)) for i in range(0, draws, SERIES_IN_RUN)]
    shares = np.zeros((len(METHODS), len(IDEAL_SNRS)))
    with ProcessPoolExecutor() as pool:
        by_snr = [pool.map(partial(search, pleat, kind, snr), runs) for snr in (0, *IDEAL_SNRS)]
        noise, *pulsars = [list(own) for own in by_snr]
    for row in range(len(METHODS)):
        false = np.sort(np.concatenate([scores for run in noise for scores in run[row]]))
        threshold = false[-round(FALSE_ALARMS * draws)]
        for column, own in enumerate(pulsars):
            shares[row, column] = np.mean(
                [(scores > threshold).any() for run in own for scores in run[row]]
            )
    return shares


def main() -> None:
    """Print a table, and draw its curves."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to save the plot")
    options = parse_options(parser, draws=500)
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = figure.subplots(1, len(POPULATIONS), sharey=True, squeeze=False)[0]
    print(f"| Periods | Method | S/N {' | '.join(map(str, IDEAL_SNRS))} |")
    print("|---" * (2 + len(IDEAL_SNRS)) + "|")
    for panel, kind in zip(panels, POPULATIONS, strict=True):
        for method, shares in zip(
            METHODS, shares_found(options.pleat, kind, options.draws), strict=True
        ):
            cells = " | ".join(f"{share:.2f}" for share in shares)
            print(f"| {kind.name} | {method} | {cells} |", flush=True)
            panel.plot(IDEAL_SNRS, shares, "o-", label=method)
        panel.set(title=kind.name, xlabel="Ideal S/N", xticks=IDEAL_SNRS)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Share found")
    panels[0].legend()
    if options.plot:
        figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
