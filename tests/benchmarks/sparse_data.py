"""pleat on sparse and uneven data, beside astropy's LombScargle and BoxLeastSquares.

python tests/benchmarks/sparse_data.py build/bin/pleat variables|nothing|cost [--data FOLDER]
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.timeseries import BoxLeastSquares, LombScargle

sys.path.append(str(Path(__file__).parents[1] / "app"))
import windows  # type: ignore[import-not-found]
from photons import write_table  # type: ignore[import-not-found]

DAY = 86400
KINDS = ("sinusoid", "eclipse")
PERIODS = (1 / 24, 15)  # days
BOX_PERIODS = (0.3, 15)
BOX_DURATIONS = np.array([0.04, 0.07, 0.11, 0.17, 0.26])  # days


def search(program: Path, *arguments: object) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            str(program),
            "search",
            *map(str, arguments),
            "--backend",
            "cpu",
            "--threads",
            "1",
        ]
        subprocess.run([*command, "-o", folder], check=True, capture_output=True)
        with Path(folder, "candidates.csv").open() as table:
            return list(csv.DictReader(table))


def one_variable(program: Path, untidy: bool, seed: int) -> list[bool]:
    """Whether the best period is right: pleat's, pleat's if it is unflagged, and the peers'."""
    random = np.random.default_rng(seed)
    days = windows.visits(random)
    period, signal = windows.variable(random, KINDS[seed % 2], days)
    noise, errors = windows.scatter(random, days, untidy)
    values, span = signal + noise, np.ptp(days)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        windows.write_star(file.name, days, values, errors)
        rows = search(program, file.name, "--period", f"{PERIODS[0]}d:{PERIODS[1]}d")
    ours = DAY / float(rows[0]["period"]) if rows else 0

    trials = np.arange(1 / PERIODS[1], 1 / PERIODS[0], 0.1 / span)
    by_sines = trials[LombScargle(days, values, errors).power(trials).argmax()]
    trials = np.arange(1 / BOX_PERIODS[1], 1 / BOX_PERIODS[0], 0.02 / span)
    boxes = BoxLeastSquares(days, -values, errors).power(
        1 / trials, BOX_DURATIONS, "snr", oversample=5
    )
    found = [
        ours,
        ours if rows and not rows[0]["flags"] else 0,
        by_sines,
        trials[boxes.power.argmax()],
    ]
    return [abs(frequency - 1 / period) * span < 0.5 for frequency in found]


def one_blank(program: Path, untidy: bool, seed: int) -> int:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        if seed % 2:
            starts, stops = windows.snapshots(random)
            columns = {"TIME": windows.unpulsed(random, starts, stops, untidy)}
            path = write_table(
                f"{folder}/a.evt", columns, good=[np.c_[starts, stops]], TIMESYS="TDB"
            )
            rows = search(program, path, "--period", f"{max(0.1, stops[-1] / 2e5)}:{stops[-1] / 3}")
        else:
            days = windows.visits(random)
            path = windows.write_star(
                f"{folder}/a.csv", days, *windows.scatter(random, days, untidy)
            )
            rows = search(program, path)
    return sum(not row["flags"] for row in rows)


def median_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    once()
    return statistics.median(once() for _ in range(7))


def cost(program: Path, data: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    star = data / "sparse/LINEAR_11375941.csv"
    sines = LombScargle(*np.loadtxt(star, delimiter=",", skiprows=1).T)
    ours = median_seconds(
        lambda: search(program, star, "--time-unit", "day", "--period", "1h:981d")
    )
    theirs = median_seconds(lambda: sines.autopower(maximum_frequency=24))
    print(f"LINEAR 11375941: pleat {ours:.2f} s, LombScargle {theirs:.2f} s")
    sector = data / "photons/tess_lc.fits"
    with tempfile.NamedTemporaryFile(suffix=".fits") as later:
        for turns in 9, 666:
            with fits.open(sector) as tables:
                tables[1].data["TIME"] += turns * 3.28879
                tables.writeto(later.name, overwrite=True)
            for periods in "3d:3.6d", "0.5d:9d", "1h:14d":
                work = partial(search, program, sector, later.name, "--invert", "--period", periods)
                print(f"two sectors {turns} turns apart, {periods}: {median_seconds(work):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("what", choices=["variables", "nothing", "cost"])
    parser.add_argument("--data", type=Path, help="the real files, for cost")
    parser.add_argument("--untidy", action="store_true", help="outliers, red noise, wrong errors")
    parser.add_argument("--first", type=int, default=0, help="seed")
    options = parser.parse_args()
    if options.what == "cost":
        return cost(options.program, options.data)
    seeds = range(2 * options.first, 2 * options.first + 200)
    one = one_variable if options.what == "variables" else one_blank
    with ProcessPoolExecutor() as pool:
        results = np.array(list(pool.map(partial(one, options.program, options.untidy), seeds)))
    if options.what == "nothing":
        print(f"unflagged: {results[::2].sum()} in 100 stars, {results[1::2].sum()} in 100 lists")
    for first, kind in enumerate(KINDS if options.what == "variables" else ()):
        line = "{}s, right of 100: pleat {} ({} unflagged), LombScargle {}, BoxLeastSquares {}"
        print(line.format(kind, *results[first::2].sum(axis=0)))
    return None


if __name__ == "__main__":
    main()
