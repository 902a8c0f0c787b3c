"""The S/N around a candidate's period and DM."""

import h5py
import numpy as np
import pytest

from support import CPU, NARROW, PERIOD, SAMPLES, TSAMP, candidates, edit_results

GRID = ("grid_period_offsets", "grid_dms", "grid_snrs")


def expected_snrs(delays, width):
    """The share of a Gaussian pulse's S/N that is left when its parts are delayed by the last axis.

    Both are in turns. The pulse correlates with its template as a Gaussian of twice the variance,
    less their means.
    """
    phases = np.linspace(-0.2, 0.2, 201)
    lags = delays[..., None] - delays.mean(axis=-1)[..., None, None] - phases
    best = np.exp(-2 * np.log(2) * (lags / width) ** 2).mean(axis=-2).max(axis=-1)
    mean = width * np.sqrt(np.pi / (2 * np.log(2)))
    return (best - mean) / (1 - mean)


def test_the_plane_is_that_of_the_injected_pulse(pleat):
    pulsar = ("--period", PERIOD, "--dm", 30, "--snr", 150, "--ducy", 0.03)
    pleat("simulate", "-o", "beam.fil", "--samples", 1 << 15, "--channels", 32, *pulsar)
    run = pleat("fold", "beam.fil", "--period", PERIOD, "--dm", 30, "-o", "out")
    assert "unflagged" not in run.stdout
    (best,) = candidates()
    with h5py.File("out/results.h5") as results:
        offsets, dms, snrs = (results["folds/1"][name][:] for name in GRID)
        frequencies = results["folds/1/subband_frequencies"][:]
    assert 0 <= dms[0] < dms[1] - dms[0], "it should stop at DM 0"
    row, column = np.unravel_index(snrs.argmax(), snrs.shape)
    assert (offsets[column], dms[row]) == pytest.approx((0, float(best["refined_dm"])))
    assert snrs.max() == pytest.approx(float(best["refined_snr"]), rel=0.01)

    # A period that is too long makes the pulse come earlier and earlier, as a DM that is too high
    # does at low frequencies.
    times = (np.arange(32) + 0.5) * 32.768 / 32
    drifts = np.outer(offsets[::3] + float(best["refined_period"]) - PERIOD, times) / PERIOD**2
    sweeps = np.outer(dms[::3] - 30, 4148.8 / frequencies[::2] ** 2) / PERIOD
    delays = sweeps[:, None, :, None] + drifts[None, :, None, :]
    expected = 150 * expected_snrs(delays.reshape(*delays.shape[:2], -1), 0.03)
    np.testing.assert_allclose(snrs[::3, ::3], expected, rtol=0.05, atol=3)


def test_a_series_has_one_row(pleat, series):
    search = ("search", series, *NARROW, *CPU)
    pleat(*search, "-o", "out")
    with edit_results() as results:
        fold = results["folds/1"]
        assert "grid_dms" not in fold
        times = (np.arange(32) + 0.5) * SAMPLES * TSAMP / 32
        drifts = np.outer(fold["grid_period_offsets"], times) / PERIOD**2
        np.testing.assert_allclose(fold["grid_snrs"], [30 * expected_snrs(drifts, 0.05)], atol=3)
        fold["grid_dms"] = [1.0, 2.0]
    assert "do not fit together" in pleat("report", "out", status=2).stderr
