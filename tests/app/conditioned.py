"""Results whose flags, conditions, noise and lines are known beforehand."""

from pathlib import Path

import numpy as np

from filterbank_files import band, write_filterbank, write_mask
from support import CPU, NARROW, edit_results

CONDITION = {"outliers": 3, "runs": 1, "steps": 2, "pulses": 14, "missing": 0.125, "gaps": 4}
CONDITION |= {"knee": 0.4, "skew": 0.25, "mains": 60.0, "mains_min": 59.9, "mains_max": 60.1}

FREQUENCIES = np.geomspace(0.01, 100, 200)
MODEL = (1 + (0.4 / FREQUENCIES) ** 2).astype("f4")
SCATTER = np.random.default_rng(1).gamma(20, 1 / 20, 200).astype("f4")
NOISE = {"freq": FREQUENCIES, "power": MODEL * SCATTER, "model": MODEL}


def add_conditioning(folder):
    """Overwrites the tables of a results.h5. At 500 samples a second, 474 Hz appears at 26 Hz."""
    with edit_results(Path(folder, "results.h5")) as results:
        row = CONDITION | {"series": results["overview"].attrs["series"]}
        tables = {
            "conditions": {name: [value] for name, value in row.items()},
            "noise": NOISE,
            "lines": {"freq_min": [2.0, 470], "freq_max": [2.5, 478]},
            "found_lines": {"freq_min": [9.0], "freq_max": [10.0]},
        }
        for table, columns in tables.items():
            for name, values in columns.items():
                del results[table][name]
                results[table][name] = values


def search_masked_filterbank(pleat, *flags):
    """Searches 20 blocks of noise in 16 falling channels. Gives the mask and the frequencies."""
    tsamp, block = 0.002, 512
    frequencies = band(16)
    mask = np.zeros((20, 16), "u1")
    mask[:, 2] = mask[15] = mask[3:6, 12] = 1
    data = np.random.default_rng(1).standard_normal((20 * block, 16)).astype("f4")
    write_filterbank("beam.fil", data, frequencies, tsamp)
    write_mask("beam.mask", mask, frequencies, tsamp, block)
    settings = ("--set", "clean.flag_sigma=0", "--set", "dedisperse.decimation=1")
    search = ("search", "beam.fil", "--dm", "0:20:20", "--mask", "beam.mask", *NARROW, *CPU)
    pleat(*search, "-c", "plain", *settings, *flags)
    return mask, frequencies
