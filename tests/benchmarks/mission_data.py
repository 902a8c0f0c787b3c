"""pleat beside astropy's BoxLeastSquares and a Z^2 search, on real files, each on one thread.

python tests/benchmarks/mission_data.py build/bin/pleat FOLDER_WITH_THE_FILES
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.timeseries import BoxLeastSquares

DAY = 86400
OVERSAMPLING = 8  # trial frequencies in 1/T, for each harmonic of Z^2
HARMONICS = 2


def by_pleat(program: str, path: Path, *flags: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "search", str(path), *flags, "--backend", "cpu", "--threads", "1"]
        found = json.loads(subprocess.check_output([*command, "-o", folder, "--json", "-q"]))
    best = next(row for row in found["candidates"] if not row["flags"])["refined"]
    return best["period"], best["snr"]


def by_z_squared(path: Path, shortest: float) -> tuple[float, float]:
    """By a padded FFT of finely binned events, which is far quicker than summing over them."""
    times = fits.getdata(path, 1)["TIME"]
    step = shortest / 16
    counts = np.bincount(((times - times.min()) / step).astype(int)).astype(np.float32)
    size = 1 << int(np.ceil(np.log2(counts.size * OVERSAMPLING * HARMONICS)))
    power = 2 * np.abs(np.fft.rfft(counts - counts.mean(), size)) ** 2 / times.size
    trials = np.arange(int(size * step / 100), int(size * step / shortest))
    sums = np.sum([power[k * trials] for k in range(1, HARMONICS + 1)], axis=0)
    return size * step / trials[sums.argmax()], np.sqrt(sums.max() - 2 * HARMONICS)


def by_boxes(path: Path) -> tuple[float, float]:
    rows = fits.getdata(path, 1)
    rows = rows[(rows["QUALITY"] == 0) & np.isfinite(rows["PDCSAP_FLUX"])]
    model = BoxLeastSquares(rows["TIME"], rows["PDCSAP_FLUX"], rows["PDCSAP_FLUX_ERR"])
    durations = np.array([1, 1.5, 2, 3, 4.5, 6]) / 24
    result = model.autopower(durations, minimum_period=0.5, maximum_period=9, objective="snr")
    best = result.power.argmax()
    return result.period[best] * DAY, result.depth_snr[best]


def main(program: str, folder: Path) -> None:
    magnetar, pulsar, star = (
        folder / name for name in ("sgr1830kgfilt.evt", "B1509_RXTE_short.fits", "tess_lc.fits")
    )
    searches: dict[str, Callable[[], tuple[float, float]]] = {
        "SGR 1830, pleat": lambda: by_pleat(program, magnetar, "--period", "0.1:100"),
        "SGR 1830, Z^2": lambda: by_z_squared(magnetar, 0.1),
        "B1509, pleat": lambda: by_pleat(program, pulsar, "--period", "0.1:100"),
        "B1509, Z^2": lambda: by_z_squared(pulsar, 0.1),
        "TESS, pleat": lambda: by_pleat(program, star, "--invert", "--period", "0.5d:9d"),
        "TESS, boxes": lambda: by_boxes(star),
    }
    for name, search in searches.items():
        start = time.perf_counter()
        period, snr = search()
        print(f"{name}: {period:.7g} s, S/N {snr:.1f}, in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
