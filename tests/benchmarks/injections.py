"""What the benchmarks of sensitivity share: noise, pulsars, and a way to run pleat on them."""

import argparse
import csv
import json
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]
Candidate = dict[str, str]


def sigproc_header(**keys: str | float) -> bytes:
    """Return a SIGPROC file's header. Each key's type is that of its value."""

    def encoded(value: str | float) -> bytes:
        if isinstance(value, str):
            return encoded(len(value)) + value.encode()
        return struct.pack("<i" if isinstance(value, int) else "<d", value)

    entries = b"".join(encoded(key) + encoded(value) for key, value in keys.items())
    return encoded("HEADER_START") + entries + encoded("HEADER_END")


class Noise(NamedTuple):
    """Gaussian noise whose power at frequency f is 1 + (knee / f)^2."""

    samples: int
    tsamp: float  # seconds
    knee: float = 0  # Hz

    def power(self, samples: int) -> Samples:
        """Return the power in each Fourier bin of so many samples, but for the mean's."""
        power: Samples = 1 + (self.knee / np.fft.rfftfreq(samples, self.tsamp)[1:]) ** 2
        return power

    def draw(self, rng: np.random.Generator) -> Samples:
        """Return a part of a longer series, so that its two ends do not match."""
        spectrum = np.fft.rfft(rng.standard_normal(2 * self.samples))
        spectrum[1:] *= np.sqrt(self.power(2 * self.samples))
        return np.fft.irfft(spectrum)[: self.samples]

    def pulsar(self, period: float, duty_cycle: float, phase: float) -> Samples:
        """Return Gaussian pulses, integrated over each sample, whose ideal S/N here is 1."""
        grid = np.linspace(-2.5, 2.5, 2**17 + 1)
        integral = np.cumsum(np.exp(-4 * np.log(2) * (grid / duty_cycle) ** 2))
        integral /= integral[-1]
        turns = np.arange(self.samples + 1) * self.tsamp / period - phase
        whole = np.round(turns)
        train = np.diff(
            whole + sum(np.interp(turns - whole + turn, grid, integral) for turn in range(-2, 3))
        )
        # A transform would see a step between the ends of a broad pulse, so they are faded.
        window = np.hanning(self.samples)
        powers = np.abs(np.fft.rfft((train - train.mean()) * window)[1:]) ** 2
        squares = 2 * np.sum(powers / self.power(self.samples)) / np.sum(window**2)
        scaled: Samples = train / np.sqrt(squares)
        return scaled


class Pleat(NamedTuple):
    """The program."""

    program: Path

    def run(self, *arguments: object) -> None:
        """Run one command."""
        command = [str(self.program), *map(str, arguments), "--quiet"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def bins_at(self, period: float, noise: Noise) -> int:
        """Return the fewest bins that a default search of such a series gives a period."""
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, np.zeros(noise.samples, np.float32))
            command = [str(self.program), "plan", file.name, "--tsamp", str(noise.tsamp)]
            plan = json.loads(subprocess.check_output([*command, "--json", "--quiet"]))
        return next(int(own["bins_min"]) for own in plan["ranges"] if period < own["period_max"])

    def search_file(self, *arguments: object) -> list[Candidate]:
        """Return the unflagged rows of candidates.csv."""
        with tempfile.TemporaryDirectory() as folder:
            machine = ("--backend", "cpu", "--threads", 1)
            self.run("search", *arguments, *machine, "--set", "report.candidates=0", "-o", folder)
            with Path(folder, "candidates.csv").open(encoding="utf-8", newline="") as table:
                return [row for row in csv.DictReader(table) if not row["flags"]]

    def search(self, samples: Samples, tsamp: float, *arguments: object) -> list[Candidate]:
        """Search a series."""
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, samples.astype(np.float32))
            return self.search_file(file.name, "--tsamp", tsamp, *arguments)


def parse_options(parser: argparse.ArgumentParser, draws: int) -> argparse.Namespace:
    """Add the program and the number of draws to a script's own options, and read them."""
    parser.add_argument("pleat", type=Path, help="path of the pleat program")
    parser.add_argument("--draws", type=int, default=draws, help="noise draws for each figure")
    options = parser.parse_args()
    if not options.pleat.is_file():
        parser.error(f"no program at {options.pleat}")
    if options.draws < 1:
        parser.error("--draws is under 1")
    options.pleat = Pleat(options.pleat.resolve())
    return options
