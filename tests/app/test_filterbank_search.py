"""Filterbanks and accelerations, from the file to the candidates."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import riptide

from filterbank_files import write_filterbank
from support import CPU, NARROW, PERIOD, candidates, files_in, noise, write_presto

C = 299792458
TSAMP = 0.002
FREQUENCIES = 700 - 4.0 * np.arange(40)
DM = 60


def delays(dm):
    return dm * (FREQUENCIES**-2 - FREQUENCIES[0] ** -2) / 2.41e-4


def pulses(times, duration, period=PERIOD, accel=0.0, duty=0.04):
    """The frequency is (1 - accel (t - duration/2) / c) / period."""
    turns = (times - accel / (2 * C) * (times - duration / 2) ** 2) / period
    return np.exp(-4 * np.log(2) * ((turns - np.round(turns)) / duty) ** 2)


def write_spectra(name, samples=30000, snr=25, accel=0.0, mains=0.0):
    times = (np.arange(samples)[:, None] + 0.5) * TSAMP
    signal = pulses(times - delays(DM), samples * TSAMP, accel=accel)
    signal *= snr / np.linalg.norm(signal - signal.mean())
    signal += mains * np.sin(2 * np.pi * 50.1 * times)
    data = 100 + 10 * (np.random.default_rng(3).standard_normal(signal.shape) + signal)
    data = np.round(data).astype("u1")
    write_filterbank(name, data, FREQUENCIES, TSAMP)
    return data


def test_a_dispersed_pulsar_is_found(pleat, backend):
    write_spectra("obs.fil")
    found = pleat.json("search", "obs.fil", "--dm", "0:200", *NARROW, *backend, "-o", "out")
    best = found["candidates"][0]
    assert best["period"] == pytest.approx(PERIOD, rel=1e-3)
    assert best["dm"] == pytest.approx(DM, abs=3)
    assert 20 < best["snr"] < 27
    assert found["flagged"]["share"] < 0.01
    assert [one["flags"] for one in found["candidates"]].count("") == 1


def test_validate_covers_dedispersion_and_resampling(pleat, backend):
    write_spectra("obs.fil", samples=8000)
    found = pleat.json("validate", "obs.fil", "--dm", "0:90", "--accel", "9e4", *NARROW, *backend)
    assert found["passed"]
    assert found["dedispersed_samples"] > 0
    assert found["values"] > 0


def test_back_ends_and_memory_limits_agree(pleat):
    write_spectra("obs.fil", samples=200000)
    flags = ("search", "obs.fil", "--dm", "50:70:5", *NARROW, "--set", "dedisperse.decimation=1")
    pleat(*flags, *CPU, "-o", "roomy")
    pleat(*flags, "--backend", "reference", "-o", "reference")
    tight = (*CPU, "--set", "memory.limit_mb=14")
    assert "more than once" in pleat("plan", *flags[1:], *tight).stdout
    pleat(*flags, *tight, "-o", "tight")
    assert candidates("tight") == candidates("roomy")
    best, expected = candidates("roomy")[0], candidates("reference")[0]
    assert best["dm"] == expected["dm"] == "60"
    assert float(best["snr"]) == pytest.approx(float(expected["snr"]), rel=0.02)


def test_mains_is_removed_from_dedispersed_series(pleat, backend):
    write_spectra("obs.fil", mains=0.5)
    flags = ("search", "obs.fil", "--dm", "0:80:20", *NARROW, *backend, "--set", "sift.radius=0")
    flags += ("--set", "threshold.floor_sigma=0", "--set", "dedisperse.decimation=1")
    others = []
    for extra in (("--mains", 0), ("--mains", 50), ()):
        found = pleat.json(*flags, *extra, "-o", "out", "--overwrite")["candidates"]
        others.append([one["snr"] for one in found if abs(one["period"] - PERIOD) > 0.02])
    assert max(others[0]) > 10
    assert others[1:] == [[], []]
    assert float(candidates()[0]["dm"]) == DM


@pytest.mark.parametrize("kind", ["dat", "tim"])
def test_dedisperse_writes_what_numpy_sums_and_riptide_reads(pleat, backend, kind):
    data = write_spectra("obs.fil", samples=5000).astype(float)
    flags = ("--dm", "0:60:60", "--output-format", kind, "--set", "clean.flag_sigma=0")
    pleat("dedisperse", "obs.fil", *flags, *backend, "-o", "out")
    if kind == "dat":
        series = riptide.TimeSeries.from_presto_inf("out/obs_DM60.00.inf")
    else:
        assert files_in("out") == ["obs_DM0.00.tim", "obs_DM60.00.tim"]
        series = riptide.TimeSeries.from_sigproc("out/obs_DM60.00.tim")
    shifts = np.round(delays(DM) / TSAMP).astype(int)
    length = len(data) - shifts.max()
    flat = (data - data.mean(axis=0)) / data.std(axis=0)
    expected = sum(flat[shift : shift + length, c] for c, shift in enumerate(shifts))
    assert (series.nsamp, series.tsamp, series.metadata["dm"]) == (length, TSAMP, DM)
    assert np.corrcoef(series.data, expected)[0, 1] > 0.9995
    pleat("dedisperse", "obs.fil", *flags, *backend, "-o", "out", status=2)


def test_a_binary_regains_its_snr(pleat, backend):
    samples, tsamp, accel = 60000, 0.005, -7000
    times = (np.arange(samples) + 0.5) * tsamp
    for name, value in (("alone", 0), ("binary", accel)):
        signal = pulses(times, samples * tsamp, accel=value)
        write_presto(
            f"{name}.inf", noise(samples) + 40 * signal / np.linalg.norm(signal), tsamp=tsamp
        )

    def best(name, *flags):
        flags = (*NARROW, *backend, *flags, "-o", "out", "--overwrite")
        return pleat.json("search", f"{name}.inf", *flags)["candidates"][0]

    alone, lost, regained = best("alone"), best("binary"), best("binary", "--accel", "-8000:8000")
    assert lost["snr"] < 0.5 * alone["snr"]
    assert regained["snr"] > 0.9 * alone["snr"]
    assert regained["accel"] == pytest.approx(accel, abs=340)  # one step
    assert regained["period"] == pytest.approx(PERIOD, rel=5e-5)


def test_accelerations_of_a_filterbank_keep_their_periodograms(pleat):
    write_spectra("obs.fil", accel=9e4)
    flags = ("--dm", "30:60:30", "--accel", "-9e4:9e4:9e4", "--periodogram")
    best = pleat.json("search", "obs.fil", *flags, *NARROW, *CPU, "-o", "out")["candidates"][0]
    assert (best["dm"], best["accel"]) == (DM, 9e4)
    with h5py.File("out/results.h5") as results:
        assert results["periodogram/1/0/2"].attrs["accel"] == 9e4
        assert results["periodogram/1/0/2/snr"][:].max() == np.float32(best["snr"])


def test_fold_refines_a_named_period(pleat):
    write_spectra("obs.fil")
    flags = ("fold", "obs.fil", "--period", PERIOD + 3e-4, *CPU, "-o", "out")
    assert "--dm" in pleat(*flags, status=2).stderr
    refined = pleat.json(*flags, "--dm", 57)["candidates"][0]["refined"]
    assert abs(refined["period"] - PERIOD) < 4 * refined["period_err"] < 2e-4
    assert abs(refined["dm"] - DM) < 4 * refined["dm_err"] < 3
    assert "report.html" in files_in("out")


def test_dm_chooses_among_series(pleat):
    for dm in (5, 10, 15):
        write_presto(f"dm{dm}.inf", noise(), dm=dm)
    pleat("search", *Path().glob("*.inf"), "--dm", "8:20", *NARROW, *CPU, "-o", "out")
    with h5py.File("out/results.h5") as results:
        assert sorted(results["inputs/dm"][:]) == [10, 15]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--dm", "0:5000"), "is longer than the data"),
        (("--flag-channels", "0-39"), "flagged"),
        (("--dm", "0", "--zero-dm"), "zero-DM"),
        (("--dm", "0:100:1e-5"), "limit"),
        (("--dm", "0:100", "--set", "dedisperse.decimation=50"), "phase bin"),
        (("--dm", "0:100", "--set", "memory.limit_mb=1"), "memory.limit_mb"),
    ],
)
def test_impossible_searches_are_refused(pleat, flags, cause):
    write_spectra("obs.fil", samples=4000)
    run = pleat("search", "obs.fil", *NARROW, *flags, *CPU, "-o", "out", status=2)
    assert "obs.fil" in run.stderr
    assert cause in run.stderr
    assert not Path("out").exists()


@pytest.mark.slow
def test_the_tutorial_pulsar_stands_alone(pleat, real_data):
    path = real_data / "filterbank/tutorial.fil"
    found = pleat.json("search", path, "--dm", "0:100", "--period", "0.1:1", *CPU, "-o", "out")
    best = found["candidates"][0]
    assert best["period"] == pytest.approx(0.25, rel=1e-4)
    # Its pulse is 9 ms wide, and 5 pc/cm^3 smear it by 0.9 ms.
    # Trials that near are tied, so noise picks among them.
    with h5py.File("out/results.h5") as results:
        dms, snrs = results["peaks/dm"][:], results["peaks/snr"][:]
    assert snrs[np.abs(dms - 30) < 1.5].max() == pytest.approx(best["snr"], rel=0.002)
    assert best["refined"]["dm"] == pytest.approx(30, abs=3)
    assert best["snr"] > 85
    assert [one["flags"] for one in found["candidates"]].count("") <= 3
