"""Periods under 0.1 s, which a search takes unasked, by folding in the Fourier domain."""

import csv
from pathlib import Path

import h5py
import numpy as np
import pytest

from draws import assert_nearly_always, at_snr, gaussians, only, search_series
from filterbank_files import DISPERSION, band, write_filterbank
from support import CPU, assert_only_source, candidates, messages, noise, unflagged, write_sigproc
from timed_sources import pulsing

TSAMP = 64e-6
TIME = (np.arange(1 << 17) + 0.5) * TSAMP
PERIOD = 0.0023171
LIGHT = 299792458


def write_pulsar(name="a.tim", snr=15, times=TIME, seed=1, **keys):
    return write_sigproc(name, pulsing(times / PERIOD, snr, 0.12, seed), tsamp=TSAMP, **keys)


def test_a_millisecond_pulsar_is_found_with_no_flags(pleat, backend):
    path = write_pulsar()
    run = pleat("search", path, *backend, "-o", "out", "--set", "opencl.spot_check=1")
    row = assert_only_source(PERIOD, rel=2e-5, snr=13)
    assert abs(float(row["refined_period"]) - PERIOD) < 4 * float(row["refined_period_err"])
    assert "period (ms)" in run.stdout
    assert " 2.317" in run.stdout

    plan = pleat.json("plan", path, *backend)
    methods = [part["method"] for part in plan["ranges"]]
    assert (plan["method"], methods[0], methods[-1]) == ("auto", "fourier", "ffa")
    with h5py.File("out/results.h5") as results:
        assert list(results["ranges/method"].asstr()) == methods
        assert results["ranges/period_min"][0] == 0.001


@pytest.mark.parametrize("flags", [("--method", "ffa"), ("-c", "plain")])
def test_the_tree_starts_at_a_tenth_of_a_second(pleat, flags):
    plan = pleat.json("plan", write_pulsar(), *flags, *CPU)
    assert (plan["method"], plan["ranges"][0]["period_min"]) == ("ffa", 0.1)


def test_a_search_says_which_periods_it_cannot_afford(pleat):
    path = write_sigproc("long.tim", noise(1 << 22), tsamp=TSAMP)
    run = pleat("plan", path, "--accel", "-500:500", "--jerk", "-20:20", *CPU)
    assert "periods of 0.001-" in messages(run, "warning")
    assert messages(pleat("plan", path, "--accel", "-100:100", *CPU), "warning") == ""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["many turns", "hum", "smoothed", "bright", "interpulse"])
def test_a_fast_pulsar_is_listed_once(pleat, kind):
    time = (np.arange(1 << 20) + 0.5) * TSAMP

    def draw(rng):
        turns = time / (period := rng.uniform(0.0042, 0.0048))
        signal = at_snr(gaussians(turns, 0.08), 500 if kind == "bright" else 18)
        if kind == "hum":  # to 3 kHz, far above the coadds that the noise is first measured on
            cycles = np.cumsum(60 + 0.01 * np.sin(time / 9)) * TSAMP
            for harmonic in (1, 2, 3, 9, 17, 31, 49):
                signal += 0.1 * np.cos(2 * np.pi * (harmonic * cycles + rng.random()))
        if kind == "smoothed":  # noise that is not white until 1 kHz
            signal += np.convolve(rng.normal(size=time.size), np.hanning(40) / 6, "same")
            signal += at_snr(gaussians(turns, 0.08), 12)
        if kind == "interpulse":
            signal += at_snr(gaussians(turns + 0.5, 0.08), 7)
        search_series(pleat, rng, signal, "--period", "0.001:0.1", tsamp=TSAMP)
        return only(period, rel=1e-5)

    assert_nearly_always(draw)


@pytest.mark.parametrize("rate", [None, 0.5, 0.002], ids=["gaussian", "counts", "sparse"])
def test_noise_gives_nothing(pleat, rate):
    rng = np.random.default_rng(4)
    for i in range(6):
        samples = rng.normal(size=TIME.size) if rate is None else rng.poisson(rate, TIME.size)
        write_sigproc(f"{i}.tim", samples, tsamp=TSAMP)
    pleat("search", *Path().glob("*.tim"), *CPU, "-o", "out")
    assert unflagged() == []


@pytest.mark.parametrize(
    ("delay", "flags"),
    [
        (lambda t: 9000 * t**2 / 2 / LIGHT, ("--accel", "-12000:12000")),
        (lambda t: 9000 * t**3 / 6 / LIGHT, ("--jerk", "0:12000")),
        (lambda t: 6e-4 * np.sin(2 * np.pi * t / 9 + 1), ("--orbit", "8:10:0.0007")),
    ],
    ids=["acceleration", "jerk", "orbit"],
)
def test_a_binary_keeps_its_snr(pleat, delay, flags):
    near = ("--period", "0.0022:0.0024", *CPU, "-o", "out", "--overwrite")
    pleat("search", write_pulsar(snr=20), *near)
    at_rest = float(candidates()[0]["snr"])
    pleat("search", write_pulsar(snr=20, times=TIME - delay(TIME - TIME.mean())), *near, *flags)
    assert_only_source(PERIOD, rel=3e-4, snr=0.88 * at_rest)


@pytest.mark.slow
def test_a_smeared_pulsar_is_found_in_a_filterbank_and_shards_agree(pleat):
    """At its DM a channel smears it over 9 samples, so the series are decimated."""
    frequencies, period, dm = band(32, top=1500, width=100), 0.0087, 68
    time = TIME[: 1 << 15, None]
    within = frequencies[:, None] + np.linspace(-0.4, 0.4, 5) * 100 / 32
    delays = DISPERSION * (within**-2.0 - frequencies[0] ** -2.0)
    signal = sum(gaussians((time - dm * own) / period, 0.08) for own in delays.T)
    data = at_snr(signal, 20) + np.random.default_rng(2).normal(size=signal.shape)
    search = ("search", write_filterbank("a.fil", data.astype("f4"), frequencies, TSAMP), *CPU)
    search += ("--dm", "0:150")
    pleat(*search, "-o", "out")
    row = assert_only_source(period, rel=3e-4, snr=17)
    assert float(row["refined_dm"]) == pytest.approx(dm, abs=1.5)

    for shard in range(2):
        pleat(*search, "--shard", f"{shard}/2", "-o", f"shard{shard}")
    pleat("merge", "shard0", "shard1", "-o", "merged")
    assert candidates("merged") == candidates()


def test_a_periodogram_has_the_screens_values(pleat):
    pleat("search", write_pulsar(), "--period", "0.0022:0.0024", "--periodogram", *CPU, "-o", "out")
    with h5py.File("out/results.h5") as results:
        periods, snrs = results["periodogram/0/0/periods"][:], results["periodogram/0/0/snr"][:]
    assert periods[snrs.max(axis=1).argmax()] == pytest.approx(PERIOD, rel=5e-5)
    assert 0.7 < snrs.max() / float(candidates()[0]["snr"]) < 1.02


def test_epochs_too_faint_alone_are_stacked(pleat, backend):
    dates = ({"barycentric": 1, "tstart": 59000.0 + i} for i in range(6))
    paths = [write_pulsar(f"{i}.tim", 5.5, seed=i, **keys) for i, keys in enumerate(dates)]
    pleat("stack", *paths, "--period", "0.002:0.004", *backend, "-o", "out")
    assert_only_source(PERIOD, rel=1e-4, snr=8)


@pytest.mark.slow
def test_completeness_reaches_milliseconds(pleat):
    path = write_pulsar(snr=0)
    pleat("completeness", path, "--period", "0.002:0.02", *CPU, "-o", "out")
    with Path("out/completeness.csv").open() as file:
        cells = [row for row in csv.DictReader(file) if row["nulling"] == "0"]
    resolved = [row for row in cells if float(row["ducy"]) >= 0.05]
    assert resolved
    assert all(6 < float(row["snr_50"]) < 9 for row in resolved)
