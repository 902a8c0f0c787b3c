"""pleat against riptide, an independent implementation of the same search."""

import h5py
import numpy as np
import pytest
import riptide
from riptide import libcpp

import old_riptide
from old_riptide import (
    BINS,
    FIRST_FACTORS,
    case,
    installed_periodogram,
    stored_periodogram,
    thinned,
)
from support import CPU, NARROW, TSAMP, assert_ranked_first, raw, train, write_presto


def periodogram(pleat, path, backend, periods, bins, *flags):
    pleat(
        *("search", path, *backend, "-c", "plain", "--set", "detrend.width=0", *flags),
        *("--period", "{}:{}".format(*periods), "--bins", "{}:{}".format(*bins)),
        *("-o", "out", "--periodogram"),
    )
    with h5py.File("out/results.h5") as results:
        assert list(results["periodogram/0"]) == ["0"]
        return {name: column[:] for name, column in results["periodogram/0/0"].items()}


def assert_same_periodogram(found, expected, backend):
    np.testing.assert_array_equal(found["bins"], expected["bins"])
    np.testing.assert_array_equal(found["widths"], expected["widths"])
    np.testing.assert_allclose(found["periods"], expected["periods"], rtol=1e-12)
    rounding = 0 if backend == CPU else 2e-3  # what docs/developers/precision.md allows any device
    np.testing.assert_allclose(found["snr"], expected["snr"], rtol=1e-4, atol=rounding)


def assert_equals_riptides(pleat, path, backend, periods, bins):
    series = riptide.TimeSeries.from_presto_inf(str(path))
    expected = installed_periodogram(series, periods, bins)
    assert_same_periodogram(periodogram(pleat, path, backend, periods, bins), expected, backend)


def test_default_scale_is_riptides(pleat):
    path = write_presto("train.inf", train(samples=1 << 17, tsamp=0.001), tsamp=0.001)
    assert_equals_riptides(pleat, path, CPU, (0.24, 5), (240, 260))


def noise_ratios(found, samples, first_factor):
    """By period and width: the boxcar's noise as riptide's search estimates it, over its own exact
    value. They differ where a short series is downsampled by nearly a simple fraction."""
    bins, widths = found["bins"][:, None], found["widths"]
    stages = np.cumsum(np.diff(found["bins"], prepend=0) < 0)
    factors = first_factor * ((BINS[1] + 1) / BINS[0]) ** np.arange(stages[-1] + 1)

    def noise(moments):
        variance, covariance = np.array([moments(samples, f) for f in factors])[stages].T[..., None]
        return np.sqrt(variance + 2 * covariance * (1 - bins / (widths * (bins - widths))))

    return noise(libcpp.downsampled_noise_moments) / noise(libcpp.downsampled_noise_moments_exact)


@pytest.mark.parametrize("first_factor", FIRST_FACTORS)
def test_short_series_differ_only_by_riptides_estimate_of_noise(pleat, backend, first_factor):
    data, periods = case(first_factor)
    path = write_presto("train.inf", data, tsamp=old_riptide.TSAMP)
    found = periodogram(pleat, path, backend, periods, BINS)
    expected = installed_periodogram(riptide.TimeSeries.from_presto_inf(str(path)), periods, BINS)
    np.testing.assert_allclose(found["snr"], expected["snr"], rtol=2e-3, atol=2e-3)
    expected["snr"] = expected["snr"] * noise_ratios(expected, len(data), first_factor)
    assert_same_periodogram(found, expected, backend)


def test_periodogram_of_a_real_pulsar_equals_riptides(pleat, real_data, backend):
    path = real_data / "series/GBT_J1807-0847.inf"
    assert_equals_riptides(pleat, path, backend, (0.1, 1), (240, 260))


@pytest.mark.parametrize("first_factor", FIRST_FACTORS)
def test_riptide_scale_is_that_of_0_2_5(pleat, backend, first_factor):
    data, periods = case(first_factor)
    path = write_presto("train.inf", data, tsamp=old_riptide.TSAMP)
    found = periodogram(pleat, path, backend, periods, BINS, "--set", "score.scale=riptide")
    assert_same_periodogram(thinned(found), stored_periodogram(first_factor), backend)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("made.inf", riptide.TimeSeries.from_presto_inf),
        ("made.tim", riptide.TimeSeries.from_sigproc),
    ],
    ids=["presto", "sigproc"],
)
def test_riptide_finds_what_simulate_writes(pleat, name, read):
    shape = ("--samples", 30_000, "--tsamp", 0.002, "--dm", 31.5)
    pleat("simulate", "-o", name, *shape, "--period", 0.8123, "--snr", 40, "--ducy", 0.04)
    made = read(name)
    assert (made.nsamp, made.tsamp, made.metadata["dm"]) == (30_000, 0.002, 31.5)
    _, periodogram = riptide.ffa_search(made, period_min=0.5, period_max=1.5)
    snr = periodogram.snrs.max(axis=1)
    assert periodogram.periods[snr.argmax()] == pytest.approx(0.8123, rel=5e-4)
    assert snr.max() == pytest.approx(40, rel=0.2)


def test_injection_keeps_the_series_and_adds_a_pulsar(pleat):
    before = np.random.default_rng(3).normal(100, 10, 8192).astype("<f4")
    before.tofile("before.bin")
    pulsar = ("--period", 0.7371, "--snr", 30, "--ducy", 0.05)
    pleat("simulate", "--inject", "before.bin", *raw("float32"), *pulsar, "-o", "after.inf")
    after = riptide.TimeSeries.from_presto_inf("after.inf")
    assert after.tsamp == TSAMP
    assert np.std(after.data - before) * np.sqrt(8192) / 10 == pytest.approx(30, rel=0.1)
    pleat("search", "after.inf", *NARROW, *CPU, "-o", "out")
    assert_ranked_first()
