"""From 0.7 to 4 GHz, where a plain sum of the channels loses half of a steep spectrum's S/N."""

import numpy as np
import pytest

from filterbank_files import DISPERSION, quantised, write_filterbank
from support import CPU, candidates

FREQUENCIES = np.linspace(4000, 700, 96)
SAMPLES, TSAMP = 2**15, 1e-3
SEARCH = ("search", "wide.fil", "--dm", "0:60", "--period", "0.3:1.5", *CPU)


def pulsar(period, dm, index, snr):
    """`snr` is what a filter matched to each channel gets."""
    delays = DISPERSION * dm * (FREQUENCIES**-2 - FREQUENCIES[0] ** -2)
    turns = ((np.arange(SAMPLES)[:, None] + 0.5) * TSAMP - delays) / period - 1 / 3
    pulses = np.exp(-4 * np.log(2) * ((turns - np.round(turns)) / 0.04) ** 2)
    pulses = (pulses - pulses.mean()) * FREQUENCIES**index
    return snr * pulses / np.linalg.norm(pulses)


def write(signal):
    noise = np.random.default_rng(4).standard_normal(signal.shape)
    write_filterbank("wide.fil", quantised(signal + noise, 8), FREQUENCIES, TSAMP)


def sources(folder):
    return [row for row in candidates(folder) if not row["flags"]]


@pytest.mark.parametrize("index", [0, -1.3, -2, -3])
def test_any_spectrum_keeps_nine_tenths(pleat, index):
    write(pulsar(0.7371, 31, index, 35))
    pleat(*SEARCH, "-o", "out")
    (row,) = sources("out")
    assert float(row["period"]) == pytest.approx(0.7371, rel=1e-3)
    assert float(row["refined_dm"]) == pytest.approx(31, abs=1)
    # Noise adds about 1 either way.
    assert 0.9 * 35 - 1 < float(row["snr"]) < 35 + 2.5
    assert 0.9 * 35 - 2 < float(row["refined_snr"]) < 35 + 2.5


def test_a_plain_sum_can_be_asked_for(pleat):
    write(pulsar(0.7371, 31, -3, 35))
    pleat(*SEARCH, "--set", "dedisperse.spectral_index=0", "-o", "out")
    spectrum = FREQUENCIES**-3.0
    share = spectrum.mean() / np.sqrt((spectrum**2).mean())
    assert float(sources("out")[0]["snr"]) == pytest.approx(35 * share, abs=2.5)


@pytest.mark.parametrize(("bright", "faint"), [(0, -3), (-3, 0)])
def test_a_faint_pulsar_is_found_beside_a_bright_one_of_another_spectrum(pleat, bright, faint):
    write(pulsar(0.9173, 18, bright, 200) + pulsar(0.4311, 44, faint, 12))
    pleat(*SEARCH, "-o", "out")
    periods = [float(row["period"]) for row in sources("out")]
    assert periods == pytest.approx([0.9173, 0.4311], rel=1e-3)
