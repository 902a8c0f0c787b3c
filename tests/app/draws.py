"""Searches of awkward sources, each judged over several draws. PLEAT_DRAWS sets their number."""

import os

import numpy as np
import pytest

from filterbank_files import DISPERSION, band, write_filterbank
from support import CPU, SANITIZED, unflagged

DRAWS = int(os.environ.get("PLEAT_DRAWS", "1" if SANITIZED else "4"))
TSAMP = 0.004
TIME = (np.arange(2**15) + 0.5) * TSAMP
BAND = band(48)
DELAYS = DISPERSION * (BAND**-2.0 - BAND[0] ** -2.0)  # seconds at DM 1
BRIEF = TIME[: 2**13, None]
QUICK = (*CPU, "--set", "report.candidates=0", "-o", "out", "--overwrite")


def gaussians(turns, duty):
    return np.exp(-4 * np.log(2) * ((turns % 1 - 0.5) / duty) ** 2)


def at_snr(signal, snr):
    return signal * snr / np.linalg.norm(signal - signal.mean(axis=0))


def turn_by_turn(turns, heights):
    return heights[np.floor(turns).astype(int)]


def search_series(pleat, rng, signal, *flags, tsamp=TSAMP):
    np.save("series.npy", (signal + rng.standard_normal(signal.size)).astype("f4"))
    pleat("search", "series.npy", "--tsamp", tsamp, *flags, *QUICK)


def search_spectra(pleat, rng, signal, dms, periods):
    write_filterbank("obs.fil", (signal + rng.normal(size=signal.shape)).astype("f4"), BAND, TSAMP)
    pleat("search", "obs.fil", "--dm", dms, "--period", periods, *QUICK)


def only(*periods, rel=2e-3):
    """What is wrong, unless the unflagged rows are at just these periods."""
    listed = sorted(float(row["period"]) for row in unflagged())
    is_right = listed == pytest.approx(sorted(periods), rel=rel)
    return None if is_right else f"{listed}, for {sorted(periods)}"


def assert_nearly_always(draw):
    """`draw` takes a generator, and returns what is wrong."""
    faults = {seed: draw(np.random.default_rng(seed)) for seed in range(DRAWS)}
    faults = {seed: fault for seed, fault in faults.items() if fault}
    assert len(faults) <= DRAWS // 10, faults
