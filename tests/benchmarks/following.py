"""Times trials of acceleration, jerk and orbit, and a stack against a search of its epochs.

python tests/benchmarks/following.py FOLDER build/bin/pleat
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from injections import sigproc_header

SAMPLES, TSAMP = 1 << 23, 64e-6
SLOW = ["--period", "0.5:2", "--bins", "480:520", "--set", "refine.candidates=0"]
FAST = ["--period", "0.001:0.1", "--bins", "32:32", "--set", "refine.candidates=0"]
MOTIONS = {
    "acceleration": (SLOW, ["--accel", "-1000:1000:1"]),
    "jerk": (SLOW, ["--jerk", "-1:1:0.001"]),
    "orbit": (SLOW, ["--orbit", "1500:3000:0.3"]),
    "acceleration from 1 ms": (FAST, ["--accel", "-500:500:0.25"]),
}


def write_epoch(path: Path, mjd: float, seed: int, channels: int = 1) -> str:
    """Noise as Parkes would record it: a series, or 8-bit spectra of 256 us."""
    keys = {
        "telescope_id": 4,
        "barycentric": 0,
        "nchans": channels,
        "nbits": 32 if channels == 1 else 8,
        "tstart": mjd,
        "tsamp": TSAMP if channels == 1 else 4 * TSAMP,
        "fch1": 1500.0,
        "foff": -300 / channels,
        "src_raj": 180000.0,
        "src_dej": -200000.0,
    }
    random = np.random.default_rng(seed)
    with path.open("wb") as file:
        file.write(sigproc_header(**keys))
        if channels == 1:
            file.write(random.standard_normal(SAMPLES, np.float32).tobytes())
        else:
            noise = random.standard_normal(SAMPLES // 4 * channels, np.float32)
            file.write((128.5 + 16 * noise).astype(np.uint8).tobytes())
    return str(path)


def main(folder: Path, program: list[str]) -> None:
    def seconds(*args: str) -> float:
        """The best of two, from start to exit."""
        times = []
        for _ in range(2):
            start = time.perf_counter()
            command = [
                *program,
                *args,
                "-o",
                str(folder / f"{args[0]}{len(args)}"),
                "--overwrite",
                "-q",
            ]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
        return min(times)

    series = write_epoch(folder / "one.tim", 59000.3, 0)
    for name, (periods, flags) in MOTIONS.items():
        plan = subprocess.check_output([*program, "plan", series, *periods, *flags, "--json", "-q"])
        trials = json.loads(plan)["ranges"][0]["motions"]
        alone = seconds("search", series, *periods)
        each = (seconds("search", series, *periods, *flags) - alone) / (trials - 1)
        print(f"{name}: {trials} trials, {1000 * each:.3f} ms each", flush=True)

    for kind, channels, flags in ("tim", 1, []), ("fil", 64, ["--dm", "0:500:1"]):
        epochs = [
            write_epoch(folder / f"epoch{i}.{kind}", 59000.3 + 40 * i, i, channels)
            for i in range(6)
        ]
        Path(folder / "epochs.txt").write_text("\n".join(epochs))
        listed = ["--observations", str(folder / "epochs.txt"), "-c", "survey", *flags]
        print(
            f"6 epochs (.{kind}): search {seconds('search', *listed):.2f} s,"
            f" stack {seconds('stack', *listed):.2f} s",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
