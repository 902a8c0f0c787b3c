"""The barycentre, jerks, orbits and ephemerides."""

from pathlib import Path

import numpy as np
import pytest

from support import CPU, assert_only_source, candidates, messages, noise, unflagged, write_sigproc
from timed_sources import (
    LIGHT,
    SITES,
    barycentric_times,
    emitted,
    pulsing,
    to_barycentre,
    write_recorded,
)

DAY = 86400
SAMPLES, TSAMP, PERIOD = 1 << 15, 0.004, 0.3141
DURATION = SAMPLES * TSAMP
TIMES = (np.arange(SAMPLES) + 0.5) * TSAMP
NEAR = ("--period", "0.29:0.34", "--bins", "72:78", "-o", "out", "--overwrite")


def snr_at_rest(pleat, snr=25):
    pleat(
        "search", write_sigproc("rest.tim", pulsing(TIMES / PERIOD, snr), tsamp=TSAMP), *NEAR, *CPU
    )
    return float(candidates()[0]["snr"])


@pytest.mark.parametrize("site", SITES)
def test_barycentric_dates_agree_with_astropy(pleat, site):
    for mjd, position in (51600.2, (83.6, 22.0)), (55200.9, (270, -20)), (58900.5, (10, -70)):
        data = pulsing(TIMES[:2048] / PERIOD, 30)
        path = write_recorded("a.tim", data, TSAMP, mjd, site, position)
        row = pleat.json("fold", path, "--period", PERIOD, *CPU)["candidates"][0]
        middle = 1024 * TSAMP
        before, delay, after = to_barycentre(mjd, middle + np.arange(-1, 2) * 10, site, position)
        assert (row["bary_epoch"] - mjd) * DAY == pytest.approx(middle + delay, abs=20e-6)
        assert row["bary_period"] / row["period"] - 1 == pytest.approx(
            (after - before) / 20, abs=1e-9
        )


@pytest.mark.slow
def test_eight_hours_keep_their_snr(pleat):
    samples, tsamp, mjd = 7_200_000, 0.004, 59000.4
    flags = ("--period", "0.2998:0.3003", "--bins", "64:64", *CPU, "-o", "out", "--overwrite")
    flags += ("--set", "subtract.snr=0")
    snr, duty = 600, 2 * tsamp / 0.3  # so bright that noise moves the ratio by only 0.2%
    data = pulsing((np.arange(samples) + 0.5) * tsamp / 0.3, snr, duty)
    pleat("search", write_recorded("a.tim", data, tsamp, mjd, barycentric=1), *flags)
    at_rest = float(candidates()[0]["snr"])
    data = pulsing(barycentric_times(mjd, samples, tsamp) / 0.3, snr, duty)
    pleat("search", write_recorded("a.tim", data, tsamp, mjd), *flags)
    row = assert_only_source(0.3, snr=0.97 * at_rest)
    assert float(row["refined_bary_period"]) == pytest.approx(0.3, abs=1e-8)

    unknown = write_recorded("a.tim", data, tsamp, mjd, site=None)
    assert "--site" in messages(pleat("plan", unknown, *flags[:6]), "warning")
    assert messages(pleat("plan", unknown, *flags[:6], "--site", "parkes"), "warning") == ""


def test_jerk_is_found_and_measured(pleat, backend):
    at_rest = snr_at_rest(pleat)
    middle = TIMES - DURATION / 2
    delay = (3000 * middle**2 / 2 + 600 * middle**3 / 6) / LIGHT
    path = write_sigproc("a.tim", pulsing((TIMES - delay) / PERIOD, 25), tsamp=TSAMP)
    pleat("search", path, "--accel", "2500:3500", "--jerk", "400:800", *NEAR, *backend)
    row = assert_only_source(PERIOD, snr=0.85 * at_rest)
    for name, truth in ("refined_accel", 3000), ("refined_jerk", 600):
        assert abs(float(row[name]) - truth) < 4 * float(row[name + "_err"]) < 0.3 * truth


@pytest.mark.parametrize(("lengths", "phase"), [(1, 0.1), (1.4, 0.6), (2.5, 0.3), (5, 0.85)])
def test_orbit_keeps_the_snr_at_any_phase(pleat, lengths, phase):
    at_rest = snr_at_rest(pleat)
    orbit = lengths * DURATION
    sent = emitted(TIMES, orbit, 0.03, phase * orbit)
    path = write_sigproc("a.tim", pulsing(sent / PERIOD, 25), tsamp=TSAMP)
    pleat("search", path, "--orbit", f"{DURATION}:{5 * DURATION}:0.032", *NEAR, *CPU)
    row = assert_only_source(PERIOD, rel=2e-3, snr=0.85 * at_rest)
    if lengths < 2:
        assert abs(float(row["refined_orbit_period"]) - orbit) < 4 * float(
            row["refined_orbit_period_err"]
        )
        assert float(row["refined_orbit_x"]) == pytest.approx(0.03, rel=0.3)


def test_orbits_are_sharded_and_validated(pleat):
    sent = emitted(TIMES, 200, 0.012)
    path = write_recorded("a.tim", pulsing(sent / PERIOD, 25), TSAMP, 59000.0)
    flags = (path, "--orbit", "150:300:0.015", *NEAR[:4])
    pleat("search", *flags, *CPU, "-o", "whole")
    for i in range(2):
        pleat("search", *flags, *CPU, "--shard", f"{i}/2", "-o", i)
    pleat("merge", 0, 1, "-o", "out")
    assert candidates() == candidates("whole") != []
    assert "PASS" in pleat("validate", *flags, "--backend", "opencl").stdout


def test_absurd_orbits_are_refused_at_once(pleat):
    path = write_sigproc("a.tim", noise(SAMPLES), tsamp=1e-3)
    for orbit in "1:2:100", "100:10000:1e6", "200:100:1", "100:200":
        assert "orbit" in messages(pleat("plan", path, "--orbit", orbit, *CPU, status=2), "error")


def write_binary(model, snr=20):
    """An eccentric orbit and a spin-down, a year after the ephemeris's epoch."""
    mjd, orbit, size, eccentricity, longitude = 59365.2, 3000.0, 1.5, 0.3, 1.1
    elements = {"T0": 59000.01, "ECC": eccentricity, "OM": np.degrees(longitude)}
    if model == "ELL1":
        eccentricity = 1e-4
        elements = {
            "TASC": 59000.01 - longitude / (2 * np.pi) * orbit / DAY,
            "EPS1": eccentricity * np.sin(longitude),
            "EPS2": eccentricity * np.cos(longitude),
        }
    times = barycentric_times(mjd, SAMPLES, TSAMP) + (mjd - 59000) * DAY
    sent = emitted(times, orbit, size, 0.01 * DAY, eccentricity, longitude)
    keys = {"PSRJ": "J1800-20", "RAJ": "18:00:00", "DECJ": "-20:00:00", "F0": 1 / PERIOD}
    keys |= {"F1": "-2.0D-10", "PEPOCH": 59000, "BINARY": model, "PB": orbit / DAY, "A1": size}
    keys |= {**elements, "GLF0_1": 1e-9, "UNITS": "TDB"}
    Path("a.par").write_text("".join(f"{key} {value}\r\n" for key, value in keys.items()))
    turns = sent / PERIOD - 1e-10 * sent**2
    return write_recorded("a.tim", pulsing(turns, snr), TSAMP, mjd)


@pytest.mark.parametrize("model", ["BT", "DD", "ELL1"])
def test_ephemeris_folds_without_a_fit(pleat, model):
    run = pleat("fold", write_binary(model), "--par", "a.par", "--fixed", *CPU, "-o", "out")
    assert float(candidates()[0]["refined_snr"]) == pytest.approx(20, abs=3)
    assert "GLF0" in run.stderr


def test_search_in_an_orbits_frame_gives_an_ephemeris_that_folds(pleat):
    path = write_binary("DD")
    pleat("search", path, "--par", "a.par", *NEAR, *CPU)
    assert len(unflagged()) == 1
    pleat("fold", path, "--par", "out/par/cand1.par", "--fixed", *CPU, "-o", "again")
    assert float(candidates("again")[0]["refined_snr"]) == pytest.approx(20, abs=3)


def test_fixed_fold_of_noise_is_an_honest_limit(pleat):
    path = write_binary("BT", snr=0)
    row = pleat.json("fold", path, "--par", "a.par", "--fixed", *CPU)["candidates"][0]
    assert row["refined"]["snr"] < 4
    assert row["refined"]["log10_false_alarm"] > -2


@pytest.mark.parametrize(
    ("entry", "period", "is_known"),
    [
        ("F0 11.1946499395\nF1 -1.5666E-11\nPEPOCH 51559.319", 1 / 11.18457858, True),
        ("F0 11.1946499395\nF1 -1.5666E-11\nPEPOCH 51559.319", 1 / 11.1, False),
        ("P0 0.0590\nPEPOCH 52984\nBINARY DD\nPB 0.323\nA1 2.342\nECC 0.617", 0.05905, True),
        ("P0 0.0590\nPEPOCH 52984", 0.05905, False),
    ],
    ids=["Vela", "another", "binary", "lone"],
)
def test_catalogue_allows_for_spin_down_and_orbits(pleat, entry, period, is_known):
    Path("psrcat.db").write_text(f"PSRJ J1800-2000\nRAJ 18:00:00\nDECJ -20:00:00\n{entry}\n@---\n")
    data = pulsing(np.arange(1 << 17) * 0.001 / period, 30, duty=0.06)
    path = write_recorded("a.tim", data, 0.001, 59000.0, barycentric=1)
    pleat("search", path, "--period", "0.05:0.1", "--catalogue", "psrcat.db", *CPU, "-o", "out")
    assert (candidates()[0]["known"] == "J1800-2000") == is_known
