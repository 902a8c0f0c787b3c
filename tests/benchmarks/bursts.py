"""Add Gaussian bursts to simulated beams, and score what `pleat search` lists in bursts.csv.

PLEAT names the program. The search is given only the DMs.
"""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from beams import FWHM_IN_SIGMAS, LAYOUTS, Beam, Block, Layout, Rng, bell, log_uniform

Row = dict[str, str]

WIDTHS = (0.002, 0.008, 0.03, 0.12, 0.5)  # seconds
BURSTS_IN_BEAM = 10


@dataclass(frozen=True)
class Burst:
    layout: Layout
    time: float  # in the top channel
    dm: float
    width: float
    snr: float  # of the matched filter, in the white noise alone

    def __call__(self, block: Block) -> None:
        layout = self.layout
        arrivals = self.time + self.dm * layout.delays - layout.tsamp / 2
        near = (block.times > arrivals.min() - 3 * self.width) & (
            block.times < arrivals.max() + 3 * self.width
        )
        squares = np.sqrt(np.pi) * self.width / FWHM_IN_SIGMAS / layout.tsamp * layout.channels
        shape = bell(block.times[near, None] - arrivals, self.width)
        block.power[near] += self.snr / np.sqrt(squares) * shape

    def matches(self, row: Row) -> bool:
        more_dm = float(row["dm"]) - self.dm
        misses = float(row["time"]) - self.time + more_dm * self.layout.delays
        return bool(np.abs(misses).mean() < 1.5 * self.width + self.layout.tsamp)


def most_dm(beam: Beam) -> float:
    return float(beam.flags[beam.flags.index("--dm") + 1].split(":")[1])


def draw(beam: Beam, rng: Rng, widths: list[float], snr: float) -> list[Burst]:
    """Return bursts that are spread over the beam, and sweep for longer than they last."""
    layout, top = beam.layout, 0.95 * most_dm(beam)
    slot = (layout.duration - 10) / len(widths)
    bursts = []
    for place, width in enumerate(rng.permutation(widths)):
        least = min(max(0.04 * top, 2 * width / float(layout.delays.max())), 0.9 * top)
        time = 3 + slot * (place + rng.uniform(0, 0.8))
        bursts.append(Burst(layout, time, rng.uniform(least, top), float(width), snr))
    return bursts


def unflagged_rows(beam: Beam, bursts: list[Burst]) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        path, results = Path(scratch, "beam.fil"), Path(scratch, "results")
        beam.write(path, more=bursts)
        command = [os.environ.get("PLEAT", "pleat"), "search", str(path), "-o", str(results)]
        subprocess.run([*command, "--dm", f"0:{most_dm(beam)}"], check=True, capture_output=True)
        with (results / "bursts.csv").open(encoding="utf-8", newline="") as table:
            return [row for row in csv.DictReader(table) if not row["flags"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=LAYOUTS, default="lband")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="one for each beam")
    parser.add_argument("--clean", action="store_true", help="no interference or bright pulsar")
    parser.add_argument("--snr", type=float, default=10, help="the bursts' ideal S/N")
    parser.add_argument("--by-width", action="store_true", help=f"widths of {WIDTHS} s")
    options = parser.parse_args()

    shares: dict[str, list[float]] = {}  # of the ideal S/N, or 0 if it was missed
    false = 0
    for seed in options.seeds:
        beam = Beam(options.kind, "small", seed, options.clean)
        rng = np.random.default_rng(seed)
        widths = [log_uniform(rng, 0.003, 0.05) for _ in range(BURSTS_IN_BEAM)]
        bursts = draw(beam, rng, list(WIDTHS) if options.by_width else widths, options.snr)
        rows = unflagged_rows(beam, bursts)
        for burst in bursts:
            found = next(filter(burst.matches, rows), None)
            if found:
                rows.remove(found)
            kind = f"{1000 * burst.width:3.0f} ms" if options.by_width else "  3 to 50 ms"
            shares.setdefault(kind, []).append(float(found["snr"]) / burst.snr if found else 0)
        for row in rows:
            keys = ("time", "dm", "snr", "width", "candidate")
            print(f"{beam.name}, false:", ", ".join(f"{key} {row[key]}" for key in keys))
        false += len(rows)
    for kind, own in sorted(shares.items()):
        kept = [share for share in own if share > 0]
        mean = f", with {statistics.mean(kept):.2f} of the ideal S/N" if kept else ""
        print(f"{kind}: found {len(kept)} of {len(own)}{mean}")
    print(f"false: {false} in {len(options.seeds)} beams")


if __name__ == "__main__":
    main()
