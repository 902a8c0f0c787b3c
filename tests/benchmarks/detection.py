"""Count the faint pulsars that each method finds, when all have the same rate of false alarms.

Everything is seeded. docs/sensitivity.md explains the method.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from matplotlib.figure import Figure

from injections import Noise, Pleat, Samples, parse_options

FALSE_ALARMS = 0.1  # in a series
IDEAL_SNRS = (6, 7, 8, 9, 10)
MOST_HARMONICS = 16
LEAST_SNR = 5  # of the peaks that pleat lists; every threshold comes out higher

Peaks = tuple[Samples, Samples]  # frequencies and scores


class Population(NamedTuple):
    """Periods and duty cycles are even in their logarithms."""

    name: str
    noise: Noise
    periods: tuple[float, float]  # seconds
    duty_cycles: tuple[float, float]

    def draw(self, number: int, snr: float) -> tuple[Samples, float]:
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
        flags += ["--method", method, "--snr-min", LEAST_SNR, "--backend", "cpu"]
        for setting in ("refine.candidates", "report.candidates", "subtract.snr"):
            flags += ["--set", f"{setting}=0"]
        pleat.run("search", *paths, *flags, "-o", Path(folder, "out"))
        with h5py.File(Path(folder, "out/results.h5")) as results:
            numbers, periods, snrs = (results["peaks"][key][:] for key in ("series", "period", "snr"))
    return [(1 / periods[numbers == i], snrs[numbers == i]) for i in range(len(series))]


def incoherent_peaks(kind: Population, samples: Samples) -> Peaks:
    """Sum the powers of 1, 2, 4, 8 and 16 harmonics, in a spectrum that is oversampled twice."""
    size = 2 * kind.noise.samples
    powers = np.abs(np.fft.rfft(samples - samples.mean(), size)) ** 2 / kind.noise.samples
    powers = np.concatenate([powers, np.ones(MOST_HARMONICS * size)])
    places = np.arange(*(size * kind.noise.tsamp / np.array(kind.periods[::-1])), 1 / MOST_HARMONICS)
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


def shares_found(
    search: Callable[[list[Samples]], list[Peaks]], kind: Population, draws: int
) -> list[float]:
    """Return the threshold, and then the share of the pulsars that pass it, by ideal S/N."""
    noise = search([kind.draw(number, 0)[0] for number in range(draws)])
    threshold = np.sort(np.concatenate([scores for _, scores in noise]))[
        -round(FALSE_ALARMS * draws)
    ]
    duration = kind.noise.samples * kind.noise.tsamp
    figures = [float(threshold)]
    for snr in IDEAL_SNRS:
        series, truths = zip(*(kind.draw(number, snr) for number in range(draws)), strict=True)
        found = [
            (scores[np.abs(frequencies - truth) * duration < 1] > threshold).any()
            for (frequencies, scores), truth in zip(search(list(series)), truths, strict=True)
        ]
        figures.append(float(np.mean(found)))
    return figures


def main() -> None:
    """Print a table, and draw its curves."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to save the plot")
    options = parse_options(parser, draws=300)
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    panels = figure.subplots(1, len(POPULATIONS), sharey=True, squeeze=False)[0]
    print(f"| Periods | Method | Threshold | S/N {' | '.join(map(str, IDEAL_SNRS))} |")
    print("|---" * (3 + len(IDEAL_SNRS)) + "|")
    for panel, kind in zip(panels, POPULATIONS, strict=True):
        for method in ("fourier", "ffa", "incoherent"):

            def search(series: list[Samples], how: str = method, of: Population = kind) -> list[Peaks]:
                if how == "incoherent":
                    return [incoherent_peaks(of, samples) for samples in series]
                return pleat_peaks(options.pleat, how, of, series)

            threshold, *shares = shares_found(search, kind, options.draws)
            cells = " | ".join(f"{share:.2f}" for share in shares)
            print(f"| {kind.name} | {method} | {threshold:.2f} | {cells} |", flush=True)
            panel.plot(IDEAL_SNRS, shares, "o-", label=method)
        panel.set(title=kind.name, xlabel="Ideal S/N", xticks=IDEAL_SNRS)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Share found")
    panels[0].legend()
    if options.plot:
        figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
