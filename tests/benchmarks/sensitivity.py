"""Measure how much S/N pleat and riptide recover with their defaults, and what else they report.

Everything is seeded. docs/developers/sensitivity.md explains the method.
"""

import argparse
import itertools
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import riptide
from matplotlib.figure import Figure
from riptide.peak_detection import Peak

from injections import Noise, Pleat, Samples, parse_options

SAMPLES = 2**18
IDEAL_SNR = 25.0
# By period, in seconds. riptide needs its median of 4 s to span an odd number of coarse samples.
TSAMPS = {0.2: 5e-4, 1.5: 1e-3, 20.0: 4e-3, 150.0: 4 / 201, 1200.0: 4 / 41}
DUTY_CYCLES = (0.001, 0.005, 0.02, 0.1, 0.5)
KNEES = (0.0, 0.05, 0.5, 5.0)  # Hz
RESOLVED_BINS = 1.9  # across the pulse


class Point(NamedTuple):
    """One kind of pulsar, in one kind of noise."""

    period: float
    knee: float
    duty_cycle: float

    def noise(self) -> Noise:
        """Return the noise."""
        return Noise(SAMPLES, TSAMPS[self.period], self.knee)


class Outcome(NamedTuple):
    """Each S/N is over the ideal, and 0 where the pulsar is not the best candidate."""

    search: float
    refined: float
    others: float  # unflagged candidates
    bins: float
    riptide: float


def riptide_peaks(samples: Samples, point: Point) -> list[Peak]:
    """Return the peaks, best first. riptide must be told the periods, and gets an octave."""
    series = riptide.TimeSeries.from_numpy_array(samples.astype(np.float32), point.noise().tsamp)
    periods = {"period_min": point.period / 2**0.5, "period_max": point.period * 2**0.5}
    with warnings.catch_warnings(action="ignore"):
        peaks: list[Peak] = riptide.find_peaks(riptide.ffa_search(series, **periods)[1])[0]
    return sorted(peaks, key=lambda peak: -peak.snr)


def recover(pleat: Pleat, draw: int, point: Point) -> Outcome:
    """Inject one pulsar, at a random phase and within 3% of the period."""
    rng = np.random.default_rng([1, draw, *(round(1000 * value) for value in point)])
    noise = point.noise()
    period = point.period * rng.uniform(0.97, 1.03)
    samples = noise.draw(rng) + IDEAL_SNR * noise.pulsar(period, point.duty_cycle, rng.uniform())

    def is_pulsar(found: float) -> bool:
        drift = abs(1 / found - 1 / period) * SAMPLES * noise.tsamp  # turns
        return drift < max(point.duty_cycle, 0.02)

    peaks = riptide_peaks(samples, point)
    peer = peaks[0].snr / IDEAL_SNR if peaks and is_pulsar(peaks[0].period) else 0
    rows = pleat.search(samples, noise.tsamp)
    if not rows or not is_pulsar(float(rows[0]["period"])):
        return Outcome(0, 0, len(rows), np.nan, peer)
    snrs = [float(rows[0][name]) / IDEAL_SNR for name in ("snr", "refined_snr")]
    return Outcome(snrs[0], snrs[1], len(rows) - 1, pleat.bins_at(point.period, noise), peer)


def count_false(pleat: Pleat, draw: int, point: Point) -> tuple[int, int]:
    """Return how many candidates pleat and riptide find in noise alone."""
    rng = np.random.default_rng([2, draw, *(round(1000 * value) for value in point)])
    noise = point.noise()
    samples = noise.draw(rng)
    # riptide gives a peak for each width. Those within 1 / duration of each other count once.
    frequencies = np.sort([peak.freq for peak in riptide_peaks(samples, point) if peak.snr >= 7])
    apart = np.diff(frequencies, prepend=-np.inf) > 1 / (SAMPLES * noise.tsamp)
    return len(pleat.search(samples, noise.tsamp)), int(apart.sum())


def is_resolved(point: Point, mean: Outcome) -> bool:
    """Say whether the pulse spans about two bins or more."""
    return not point.duty_cycle * mean.bins < RESOLVED_BINS


def print_recovery(means: dict[Point, Outcome]) -> None:
    """Print a row for each period and knee, and then the figures over all."""
    print(f"| Period, s | Knee, Hz | {' | '.join(f'{duty:.1%}' for duty in DUTY_CYCLES)} |")
    print("|---" * (2 + len(DUTY_CYCLES)) + "|")
    for (period, knee), points in itertools.groupby(means, lambda point: point[:2]):
        cells = [
            f"{means[point].search:.2f}{'' if is_resolved(point, means[point]) else '*'}"
            f" ({means[point].riptide:.2f})"
            for point in points
        ]
        print(f"| {period:g} | {knee:g} | {' | '.join(cells)} |")
    resolved = np.array([mean for point, mean in means.items() if is_resolved(point, mean)])
    print(
        f"\nriptide is in brackets, and * marks a pulse that is not resolved. Of {len(resolved)}:"
    )
    for name, values in zip(Outcome._fields, resolved.T, strict=True):
        print(f"{name}: mean {values.mean():.3f}, from {values.min():.3f} to {values.max():.3f}")


def plot_recovery(means: dict[Point, Outcome], path: Path) -> None:
    """Draw a panel for each period."""
    figure = Figure(figsize=(11, 3.3), layout="constrained")
    panels = figure.subplots(1, len(TSAMPS), sharey=True, squeeze=False)[0]
    percents = [100 * duty for duty in DUTY_CYCLES]
    for panel, period in zip(panels, TSAMPS, strict=True):
        for index, knee in enumerate(KNEES):
            own = [means[Point(period, knee, duty)] for duty in DUTY_CYCLES]
            name = f"knee at {knee:g} Hz" if knee else "white noise"
            panel.semilogx(percents, [mean.search for mean in own], f"C{index}o-", label=name)
            panel.semilogx(percents, [mean.riptide for mean in own], f"C{index}x:")
        panel.set_xticks(percents, [f"{percent:g}" for percent in percents])
        panel.set(title=f"{period:g} s", xlabel="Duty cycle (%)", ylim=(-0.03, 1.2))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Recovered / ideal S/N")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=100)


def main() -> None:
    """Run both measurements, on all cores, and print their tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="where to save the plot")
    options = parse_options(parser, draws=8)
    draws = range(options.draws)
    print(f"riptide {version('riptide-ffa')}, numpy {np.__version__}, {options.draws} draws\n")

    with ProcessPoolExecutor() as pool:
        means = {}
        for point in itertools.starmap(Point, itertools.product(TSAMPS, KNEES, DUTY_CYCLES)):
            found = np.array(list(pool.map(partial(recover, options.pleat, point=point), draws)))
            means[point] = Outcome(*np.ma.masked_invalid(found).mean(axis=0).filled(np.nan))
        print_recovery(means)
        if options.plot:
            plot_recovery(means, options.plot)

        print("\n| Knee, Hz | False candidates in a series: pleat | riptide |\n|---|---|---|")
        for knee in KNEES:
            counts = [
                list(pool.map(partial(count_false, options.pleat, point=Point(p, knee, 0)), draws))
                for p in TSAMPS
            ]
            own, peer = np.mean(counts, axis=(0, 1))
            print(f"| {knee:g} | {own:.3f} | {peer:.3f} |", flush=True)


if __name__ == "__main__":
    main()
