"""pleat against riptide, an independent implementation of the same search."""

import h5py
import numpy as np
import pytest
import riptide

from support import CPU, NARROW, TSAMP, assert_ranked_first, raw, train, write_presto


def assert_same_periodogram(pleat, path, backend, periods, bins):
    pleat(
        *("search", path, *backend, "-o", "out", "--periodogram"),
        *("--period", "{}:{}".format(*periods), "--bins", "{}:{}".format(*bins)),
        *("--set", "score.scale=riptide", "--set", "detrend.width=0"),
    )
    _, expected = riptide.ffa_search(
        riptide.TimeSeries.from_presto_inf(str(path)),
        period_min=periods[0],
        period_max=periods[1],
        bins_min=bins[0],
        bins_max=bins[1],
        deredden=False,
    )
    with h5py.File("out/results.h5") as results:
        assert list(results["periodogram/0"]) == ["0"]
        found = {name: column[:] for name, column in results["periodogram/0/0"].items()}
    np.testing.assert_array_equal(found["bins"], expected.foldbins)
    np.testing.assert_array_equal(found["widths"], expected.widths)
    np.testing.assert_allclose(found["periods"], expected.periods, rtol=1e-12)
    np.testing.assert_allclose(found["snr"], expected.snrs, atol=2e-3, rtol=1e-4)


# A sample time that is a power of two makes the whole factors exactly whole.
@pytest.mark.parametrize("first_factor", [1, 2, 1.004, 2.37])
def test_periodogram_equals_riptides(pleat, backend, first_factor):
    tsamp = 2**-7
    shortest = first_factor * 48 * tsamp
    data = train(1.3 * shortest, samples=20_011, tsamp=tsamp)
    path = write_presto("train.inf", data, tsamp=tsamp)
    assert_same_periodogram(pleat, path, backend, (shortest, 3 * shortest), (48, 52))


def test_periodogram_of_a_real_pulsar_equals_riptides(pleat, real_data, backend):
    path = real_data / "series/GBT_J1807-0847.inf"
    assert_same_periodogram(pleat, path, backend, (0.1, 1), (240, 260))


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
