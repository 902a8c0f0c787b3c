"""Time `pleat search` on a simulated beam of 8 GiB, from start to exit, and score what it finds.

PLEAT names the program. Each time is the median of several runs, after one that compiles the
kernels.
"""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from beams import LAYOUTS, Beam
from untidy_beam import print_summary, score

LISTED_BEAMS = 6


def timed(command: list[str], runs: int) -> float:
    """Return the median seconds."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main() -> None:
    cases = ["default", "survey", "list", "8192", "2048"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write; it should be in memory")
    parser.add_argument("--size", choices=LAYOUTS["lband"], default="full")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()

    beam = Beam("lband", options.size, 1)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        paths = [folder / f"beam{number}.fil" for number in range(LISTED_BEAMS)]
        beam.write(paths[0])
        for path in paths[1:]:
            path.hardlink_to(paths[0])
        listing = folder / "beams.txt"
        listing.write_text("".join(f"{path.name}\n" for path in paths))

        survey = [str(paths[0]), *beam.flags]
        arguments = {
            "default": [str(paths[0])],
            "survey": survey,
            "list": ["--observations", str(listing), *beam.flags],
            "8192": [*survey, "--set", "memory.limit_mb=8192"],
            "2048": [*survey, "--set", "memory.limit_mb=2048"],
        }
        for case in options.cases:
            results = folder / case
            command = [os.environ.get("PLEAT", "pleat"), "search", *arguments[case]]
            command += ["-o", str(results), "--overwrite"]
            if case in ("default", options.cases[0]):
                timed(command, 1)
            seconds = timed(command, options.runs)
            if case == "list":
                results, seconds = results / paths[-1].stem, seconds / LISTED_BEAMS
            with (results / "candidates.csv").open(encoding="utf-8", newline="") as table:
                print_summary(case, seconds, [score(beam, list(csv.DictReader(table)))])


if __name__ == "__main__":
    main()
