"""Missions' light curves, errors as weights, sectors, uneven times, and dips."""

import numpy as np
import pytest

from photons import DAY, dips, write_sector, write_table
from support import CPU, assert_only_source, candidates, noise, unflagged

DAYS = 1400 + np.arange(3600) / 144  # 25 days of 10 minutes
SEARCH = (*CPU, "--invert", "--period", "0.5d:8d", "-o", "out", "--overwrite")


def transits(days=DAYS, depth=2.0, seed=1):
    return 1000 + noise(days.size, seed) - depth * dips(days, 2.2047, 3, 1400.7)


def write_text(columns, name="curve.csv"):
    table = np.array([*columns.values()]).T
    np.savetxt(name, table, "%.12g", ",", header=",".join(columns), comments="")
    return name


@pytest.mark.parametrize("name", ["a.fits", "a.csv"])
def test_transit_is_measured_without_the_rows_of_bad_quality(pleat, name):
    bad = dips(DAYS, 1.3, 5, 0)
    run = pleat("search", write_sector(name, DAYS, transits() - 2 * bad, 1, 32 * bad), *SEARCH)
    row = assert_only_source(2.2047 * DAY, snr=20)
    assert float(row["depth"]) == pytest.approx(0.002, rel=0.12)
    assert float(row["duration"]) == pytest.approx(3 * 3600, rel=0.1)
    assert float(row["epoch"]) / DAY == pytest.approx(1400.7, abs=0.015)
    assert "period (day)" in run.stdout
    assert "its dip: depth 0." in run.stdout


def test_info_and_column_work_on_a_light_curve(pleat):
    path = write_sector("a.fits", DAYS, transits())
    header = pleat.json("info", path)
    assert (header["source"], header["samples"], header["barycentric"]) == ("TIC 1", 3600, True)
    assert (header["tsamp"], header["mjd"]) == pytest.approx((600, 58399.5))
    assert "constant" in pleat("search", path, "--column", "Sap_Flux", *CPU, status=2).stderr
    assert "pdcsap_flux" in pleat("info", path, "--column", "flux", status=2).stderr


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("depth", [5, 7])
def test_edges_of_deep_transits_are_not_mended_as_steps(pleat, depth, seed):
    days = 1400 + np.arange(16000) / 720
    np.save("a.npy", np.c_[days * DAY, transits(days, depth, seed)])
    pleat("search", "a.npy", *SEARCH)
    assert_only_source(2.2047 * DAY, snr=0.75 * depth * np.sqrt(900))


@pytest.mark.parametrize("spots", [0, 20])
def test_errors_become_weights(pleat, spots):
    errors = np.where(np.random.default_rng(2).uniform(size=DAYS.size) < 0.5, 1, 3)
    inside = dips(DAYS, 2.2047, 3, 1400.7)
    flux = 1000 + errors * noise(DAYS.size) - 2 * inside + spots * np.sin(DAYS / 6)
    pleat("search", write_text({"bjd": DAYS, "flux": flux, "flux_err": errors}), *SEARCH)
    # With equal weights it would be 0.6 of the ideal.
    snr = float(assert_only_source(2.2047 * DAY)["refined_snr"])
    assert snr > 0.8 * 2 * np.sqrt(np.sum(inside / errors**2))


@pytest.mark.parametrize("has_times", [True, False])
def test_rates_are_weighted_by_exposure_and_not_by_their_counts(pleat, has_times):
    random = np.random.default_rng(1)
    times = np.arange(20000) * 0.5
    exposed = np.where(times % 700 < 400, 1, np.where(times % 700 < 500, 0.02, 0))
    counts = random.poisson(exposed * (1 + 0.25 * np.cos(2 * np.pi * times / 17.3)))
    seconds = 0.5 * np.maximum(exposed, 0.01)
    columns = {"RATE": counts / seconds, "ERROR": np.sqrt(counts) / seconds, "FRACEXP": exposed}
    columns |= {"TIME": times} if has_times else {}
    path = write_table("a.lc", columns, "RATE", TIMEDEL=0.5, TIMEZERO=4e8, TIMEREF="SOLARSYSTEM")
    pleat("search", path, *CPU, "-o", "out")
    assert_only_source(17.3, snr=0.8 * 0.25 * np.sqrt(exposed.sum() / 2))


@pytest.mark.parametrize("kind", ["fits", "csv"])
def test_sectors_years_apart_are_one_series(pleat, kind):
    paths = []
    for i, (start, gain) in enumerate([(730.123, 0.8), (0, 1), (27.4, 1.3)]):
        flux = gain * transits(DAYS + start, 0.5, seed=i)
        paths.append(write_sector(f"{i}.{kind}", DAYS + start, flux, gain))
    flags = (*CPU, "--invert", "--period", "2d:3d")
    assert (
        "3 light curves are searched as one" in pleat("search", *paths, *flags, "-o", "out").stderr
    )
    assert_only_source(2.2047 * DAY, rel=4e-3, snr=9.5)
    pleat("search", *paths, *flags, "--shard", "0/1", "-o", "shard")
    pleat("merge", "shard", "-o", "merged")
    assert candidates("merged") == candidates()


def test_different_stars_are_not_joined(pleat):
    first = write_sector("a.fits", DAYS, transits(depth=0))
    second = write_sector("b.fits", DAYS + 30, transits(DAYS + 30), star="TIC 2")
    pleat("search", first, second, *SEARCH)
    assert assert_only_source(2.2047 * DAY)["file"] == "b.fits"


def nights(count, seed):
    """Visits from the ground, in two seasons."""
    random = np.random.default_rng(seed)
    days = random.integers(0, 600, 2 * count) + random.uniform(0, 0.3, 2 * count)
    return 59000 + np.sort(days[days % 365 < 200][:count])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", ["dips", "deep dips", "sine", "none", "drift"])
def test_aliases_of_uneven_times_are_no_sources(pleat, shape, seed):
    days = nights(1500, seed)
    signal = {
        "dips": -2 * dips(days, 1.7321, 2, 0),
        "deep dips": -20 * dips(days, 1.7321, 2, 0),
        "sine": 1.5 * np.sin(2 * np.pi * days / 1.7321),
        "none": 0,
        "drift": 2 * np.sin(days / 70),
    }[shape]
    path = write_text({"mjd": days, "flux": 100 + noise(days.size, seed) + signal})
    assert "uneven" in pleat("search", path, *SEARCH).stderr
    if shape in ("none", "drift"):
        assert unflagged() == []
    else:
        assert_only_source(1.7321 * DAY, snr=12)


@pytest.mark.parametrize("seed", range(4))
def test_subtracted_rotation_leaves_no_false_source(pleat, seed):
    days = 1400 + np.arange(19000) / 720
    spots = 3 * np.sin(2 * np.pi * days / 4.7) + np.sin(4 * np.pi * days / 4.7 + 1)
    np.save("a.npy", np.c_[days * DAY, noise(days.size, seed) + 1.5 * spots])
    pleat("search", "a.npy", *CPU, "-o", "out")
    assert_only_source(4.7 * DAY, rel=0.01)


def test_periods_take_units(pleat):
    path = write_sector("a.fits", DAYS, transits())
    plans = [
        pleat.json("plan", path, *CPU, "--period", text)["ranges"]
        for text in ("7200:86400", "120min:1d", "2 H : 1 day", "7.2e3s:24hr")
    ]
    assert plans[1:] == plans[:1] * 3
    assert "2parsec" in pleat("plan", path, "--period", "1:2parsec", status=2).stderr
