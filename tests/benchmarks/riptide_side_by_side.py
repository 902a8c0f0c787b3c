"""Time riptide and pleat's cpu back end on the `survey` and `fast` workloads, on one core.

Both search white noise. riptide is timed from samples in memory to its peaks, and pleat from its
start to its exit, with default settings.
"""

import argparse
import os
import platform
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import riptide

SAMPLES = 2**23
TSAMP = 64e-6  # seconds
SNR_MIN = 7.0


class Range(NamedTuple):
    """Periods and the detrending width are in seconds."""

    period_min: float
    period_max: float
    bins_min: int
    bins_max: int
    detrend_width: float


WORKLOADS = {
    "survey": (
        Range(0.2, 0.5, 240, 260, 4.0),
        Range(0.5, 2.0, 480, 520, 4.0),
        Range(2.0, 120.0, 960, 1040, 60.0),
    ),
    # riptide needs a span of bins, and no more of them than a period has samples.
    "fast": (
        Range(1 / 1000, 1 / 480, 15, 17, 4.0),
        Range(1 / 480, 1 / 120, 30, 33, 4.0),
        Range(1 / 120, 1 / 30, 60, 65, 4.0),
        Range(1 / 30, 1 / 10, 120, 130, 4.0),
    ),
}


def search_with_riptide(series: riptide.TimeSeries, ranges: tuple[Range, ...]) -> None:
    """Search one series, detrending it once for each distinct width."""
    widths = {part.detrend_width for part in ranges}
    prepared = {width: series.deredden(width).normalise() for width in widths}
    for part in ranges:
        _, periodogram = riptide.ffa_search(
            prepared[part.detrend_width],
            period_min=part.period_min,
            period_max=part.period_max,
            bins_min=part.bins_min,
            bins_max=part.bins_max,
            deredden=False,
            already_normalised=True,
        )
        riptide.find_peaks(periodogram, smin=SNR_MIN)


def median_ms(repeats: int, work: Callable[..., object], *arguments: object) -> float:
    """Return the median milliseconds of some runs."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def run_pleat(program: Path, *arguments: object) -> str:
    """Return what pleat prints on standard output."""
    command = [str(program.resolve()), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def processor_name() -> str:
    """Return the model name, or the architecture where the kernel gives none."""
    for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def positive(text: str) -> int:
    """Parse a count of at least 1."""
    if int(text) < 1:
        message = f"{text} is under 1"
        raise argparse.ArgumentTypeError(message)
    return int(text)


def main() -> None:
    """Time both programs and print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pleat", type=Path, help="path of the pleat program")
    parser.add_argument("--repeats", type=positive, default=3, help="timed runs of each program")
    options = parser.parse_args()
    if not options.pleat.is_file():
        parser.error(f"no program at {options.pleat}")

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # pleat inherits it
    noise = np.random.default_rng(1).standard_normal(SAMPLES, dtype=np.float32)
    series = riptide.TimeSeries.from_numpy_array(noise, TSAMP)
    print(f"{processor_name()}; riptide {version('riptide-ffa')}, numpy {np.__version__}\n")
    print("| Workload | riptide, ms | pleat, ms | Times as fast |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "noise.npy"), noise)
        search = (options.pleat, "search", path, "--tsamp", TSAMP, "--backend", "cpu", "--quiet")
        output = ("--threads", 1, "-o", Path(folder, "out"), "--overwrite")
        for name, ranges in WORKLOADS.items():
            peer = median_ms(options.repeats, search_with_riptide, series, ranges)
            own = median_ms(options.repeats, run_pleat, *search, "-c", name, *output)
            print(f"| `{name}` | {peer:,.0f} | {own:,.0f} | {peer / own:.1f} |", flush=True)


if __name__ == "__main__":
    main()
