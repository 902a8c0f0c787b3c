"""Sparse and uneven data, which are searched and folded as points."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import windows
from photons import DAY, rayleigh, write_sector, write_table
from support import CPU, assert_only_source, candidates, messages, unflagged

OUT = (*CPU, "-o", "out", "--overwrite")
CLOCK = {"TIMESYS": "TDB", "MJDREF": 58000.0}
LIGHT = 299792458


def nightly(random, count=300, span=900):
    """One visit on each of some nights, within a few hours of midnight."""
    return (
        58000 + np.sort(random.choice(span, count, replace=False)) + random.uniform(0, 0.3, count)
    )


def write_curve(days, values, errors=None, names="mjd,flux,flux_err", name="a.csv"):
    columns = [days, values] if errors is None else [days, values, errors]
    heading = ",".join(names.split(",")[: len(columns)])
    np.savetxt(name, np.transpose(columns), "%.12g", ",", header=heading, comments="")
    return name


def write_events(times, starts=None, stops=None, name="a.evt", **keys):
    good = () if starts is None else [np.c_[starts, stops]]
    return write_table(name, {"TIME": times}, good=good, **CLOCK | keys)


def orbits(random, count=8, length=200):
    starts = np.cumsum(random.uniform(3000, 9000, count))
    return starts, starts + length * random.uniform(0.5, 1.5, count)


def cosine(period, share):
    """The arguments of windows.photons for such a pulsar."""
    return lambda times: 1 + share * np.cos(2 * np.pi * times / period), 1 + share


def number(row, key):
    return float(row[key])


@pytest.mark.parametrize(
    ("name", "days", "rel"),
    [
        ("LINEAR_11375941.csv", 2.58014 / 24, 1e-5),
        ("M3.V006.lc", 0.514333, 1e-4),
        ("vartools_2.txt", 1.2354, 2e-4),
    ],
)
def test_real_stars_need_only_the_unit(pleat, real_data, name, days, rel):
    pleat("search", real_data / "sparse" / name, "--time-unit", "day", *OUT)
    assert_only_source(days * DAY, rel=rel, snr=30, others=1)


def test_real_photons_keep_their_phases_over_seven_years(pleat, real_data):
    """The column PULSE_PHASE is from another program, and includes the proper motion."""
    from astropy.io import fits

    path = real_data / "sparse/J0030_fermi_geo.fits"
    par = real_data / "sparse/PSRJ0030+0451_psrcat.par"
    pleat("fold", path, "--par", par, *OUT)
    counts = np.histogram(fits.getdata(path, 1)["PULSE_PHASE"], 50, (0, 1))[0]
    best = np.sqrt(2 * np.sum(counts * np.log(counts / counts.mean())))
    assert number(candidates()[0], "refined_snr") == pytest.approx(best, rel=0.04)
    pleat("fold", path, "--par", "out/par/cand1.par", "--fixed", *CPU, "-o", "again")
    assert number(candidates("again")[0], "refined_snr") == pytest.approx(best, rel=0.04)


@pytest.mark.parametrize("has_good_times", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_snapshots_give_the_snr_of_a_rayleigh_test(pleat, seed, has_good_times):
    random = np.random.default_rng(seed)
    starts, stops = orbits(random)
    period = random.uniform(2, 4)
    times = windows.photons(random, starts, stops, 4000, *cosine(period, 0.3))
    path = write_events(times, *(starts, stops) if has_good_times else ())
    assert "as points" in pleat("search", path, "--period", "1:50", *OUT).stderr
    row = assert_only_source(period)
    assert number(row, "snr") == pytest.approx(rayleigh(times, period), rel=0.06)


@pytest.mark.parametrize("stray", [-3 * DAY, -2e8, 40 * DAY])
def test_a_stray_event_changes_nothing(pleat, stray):
    times = windows.photons(
        np.random.default_rng(1), np.r_[0.0], np.r_[900.0], 3000, *cosine(7, 0.3)
    )
    path = write_events(np.r_[stray, times])
    assert pleat.json("info", path)["duration"] == pytest.approx(900, rel=0.01)
    pleat("search", path, *OUT)
    assert_only_source(7, snr=0.9 * rayleigh(times, 7))


def test_a_slow_pulsar_is_told_from_levels_that_change(pleat):
    random = np.random.default_rng(1)
    starts, stops = orbits(random, 14, 400)
    levels = random.lognormal(0, 0.4, starts.size)
    shape, most = cosine(230, 0.15)
    times = windows.photons(
        random,
        starts,
        stops,
        40000,
        lambda own: shape(own) * levels[np.searchsorted(starts, own) - 1],
        most * levels.max(),
    )
    pleat("search", write_events(times, starts, stops), "--period", "20:2000", *OUT)
    assert_only_source(230, snr=15)


def test_two_pulsars_are_both_found(pleat):
    random = np.random.default_rng(1)
    starts, stops = orbits(random)
    bright = windows.photons(
        random, starts, stops, 6000, lambda own: 10 * windows.trapezoid(own / 3.3, 0.1), 10
    )
    faint = windows.photons(random, starts, stops, 6000, *cosine(7.77, 0.3))
    pleat("search", write_events(np.r_[bright, faint], starts, stops), "--period", "1:50", *OUT)
    assert [number(row, "period") for row in unflagged()] == pytest.approx([3.3, 7.77], rel=2e-3)


def test_a_flare_is_no_period(pleat):
    random = np.random.default_rng(1)
    starts, stops = orbits(random)
    flare = starts[3] + 40 + random.exponential(4, 600)
    times = np.r_[windows.photons(random, starts, stops, 4000), flare]
    pleat("search", write_events(times, starts, stops), "--period", "1:2000", *OUT)
    assert unflagged() == []


@pytest.mark.slow
def test_acceleration_is_searched_and_fitted(pleat):
    random = np.random.default_rng(1)
    starts, stops = orbits(random, 6, 1000)
    accel, middle = 3.0, (starts[0] + stops[-1]) / 2
    shape, most = cosine(0.9, 0.4)
    times = windows.photons(
        random,
        starts,
        stops,
        3000,
        lambda t: shape(t - accel * (t - middle) ** 2 / 2 / LIGHT),
        most,
    )
    pleat("search", write_events(times, starts, stops), "--period=0.89:0.91", "--accel=0:4", *OUT)
    row = assert_only_source(0.9, rel=1e-5, snr=13)
    assert number(row, "refined_accel") == pytest.approx(
        accel, abs=3 * number(row, "refined_accel_err")
    )
    assert number(row, "refined_accel_err") < 0.2


def test_a_fast_pulsar_is_folded_over_years(pleat):
    """A grid for these would have 10^13 samples."""
    random = np.random.default_rng(1)
    frequency, slowing, turns = 327.123456789, -1e-15, random.integers(0, 10**11, 5000)
    turns = turns + np.r_[random.normal(0, 0.02, 2000), random.random(3000)]
    times = turns / frequency
    times -= slowing * times**2 / 2 / frequency
    Path("a.par").write_text(f"F0 {frequency}\nF1 {slowing}\nPEPOCH 58000\n")
    pleat("fold", write_events(times), "--par", "a.par", *OUT)
    row = candidates()[0]
    assert number(row, "refined_snr") > 60
    assert number(row, "refined_ducy") == pytest.approx(0.047, rel=0.25)


@pytest.mark.parametrize("period", [0.0731, 0.58, 1.31, 41.0])
def test_nightly_visits_need_no_flags(pleat, period):
    random = np.random.default_rng(1)
    days = nightly(random)
    errors = random.uniform(0.5, 2, days.size)
    wave = np.sin(2 * np.pi * days / period)
    run = pleat("search", write_curve(days, wave + errors * random.normal(size=300), errors), *OUT)
    assert "searched periods of 3600 to" in run.stderr
    row = assert_only_source(period * DAY, rel=0.2 * period / 900)
    assert number(row, "snr") == pytest.approx(np.linalg.norm(wave / errors), rel=0.2)


def test_the_modes_of_a_star_are_measured_without_each_other(pleat):
    random = np.random.default_rng(1)
    days = nightly(random)
    waves = [size * np.sin(2 * np.pi * days / period) for size, period in ((8, 0.121), (4, 0.0937))]
    path = write_curve(days, sum(waves) + random.normal(size=days.size))
    pleat("search", path, "--period", "2h:1d", *OUT)
    rows = unflagged()
    assert [number(row, "period") / DAY for row in rows] == pytest.approx([0.121, 0.0937], rel=1e-5)
    assert [number(row, "snr") for row in rows] == pytest.approx(
        np.linalg.norm(waves, axis=1), rel=0.15
    )


def test_errors_of_periods_are_right(pleat):
    misses = []
    for seed in range(24):
        random = np.random.default_rng(seed)
        days = nightly(random, 150, 400)
        values = 2 * np.sin(2 * np.pi * days / 0.61 + seed) + random.normal(size=days.size)
        pleat("fold", write_curve(days, values), "--period", "0.6101d", *OUT)
        row = candidates()[0]
        misses.append(
            (number(row, "refined_period") - 0.61 * DAY) / number(row, "refined_period_err")
        )
    assert 0.65 < np.sqrt(np.mean(np.square(misses))) < 1.4


@pytest.mark.parametrize(
    ("names", "flags"),
    [("mjd,mag", ()), ("mjd,mag", ("--invert",)), ("mjd,flux", ()), ("mjd,flux", ("--invert",))],
)
def test_eclipses_are_measured_in_fluxes_and_magnitudes_alike(pleat, names, flags):
    random = np.random.default_rng(1)
    days = nightly(random, 600)
    turns = (days - 58001.2) / 1.7321
    flux = 1 - 0.3 * windows.trapezoid(turns, 0.06) - 0.12 * windows.trapezoid(turns + 0.5, 0.06)
    flux += 0.01 * random.normal(size=days.size)
    values = 15 - 2.5 * np.log10(flux) if "mag" in names else flux
    pleat("search", write_curve(days, values, names=names), *flags, *OUT)
    row = assert_only_source(1.7321 * DAY, rel=1e-5)
    assert number(row, "depth") == pytest.approx(0.3, rel=0.08)
    assert number(row, "duration") == pytest.approx(0.06 * 1.7321 * DAY, rel=0.12)
    assert number(row, "epoch") / DAY == pytest.approx(58001.2 + 1.7321, abs=0.005)


def test_a_source_beyond_the_range_is_listed_if_its_harmonic_is_within(pleat):
    random = np.random.default_rng(1)
    days = nightly(random, 600)
    dips = windows.trapezoid(days / 1.7321, 0.1) + 0.6 * windows.trapezoid(days / 1.7321 + 0.5, 0.1)
    path = write_curve(days, -8 * dips + random.normal(size=days.size))
    pleat("search", path, "--period", "0.6d:1d", *OUT)
    assert_only_source(1.7321 * DAY)


def test_an_alias_that_fits_as_well_is_named(pleat):
    random = np.random.default_rng(1)
    nights = np.sort(random.choice(400, 200, replace=False))
    for spread, is_decided in (0.002, False), (0.3, True):
        days = 58000 + nights + random.uniform(0, spread, nights.size)
        path = write_curve(days, 2 * np.sin(2 * np.pi * days / 0.8) + random.normal(size=200))
        run = pleat("search", path, "--period", "0.6d:5d", *OUT)
        (row,) = unflagged()
        assert ("fits as well" in run.stdout, bool(row["reason"])) == (not is_decided,) * 2
        if is_decided:
            assert (number(row, "period"), row["rival_period"]) == (
                pytest.approx(0.8 * DAY, 1e-3),
                "",
            )
            assert all("alias" in own["reason"] for own in candidates()[1:])
        else:
            for key in "period", "rival_period":
                assert min(abs(number(row, key) / DAY - own) for own in (0.8, 4, 4 / 3)) < 0.01
            assert 1 <= number(row, "rival_odds") < 20


@pytest.mark.parametrize("gap", [2, 100, 2000])
def test_sectors_score_alike_however_far_apart(pleat, gap):
    random = np.random.default_rng(1)
    paths, ideal = [], 0
    for start in 1400, 1412 + gap:
        days = start + np.arange(1700) / 144
        dips = 3 * windows.trapezoid(days / 2.2047, 0.05, 0.15)
        spots = 12 * np.sin(2 * np.pi * days / random.uniform(4, 6)) if gap > 2 else 0
        flux = 1000 + random.normal(size=days.size) - dips + spots
        paths.append(write_sector(f"{start}.fits", days, flux))
        ideal = np.hypot(ideal, np.linalg.norm(dips - dips.mean()))
    pleat("search", *paths, "--invert", "--period", "0.5d:3d", *OUT)
    row = assert_only_source(2.2047 * DAY, rel=2e-3)
    assert 0.7 * ideal < number(row, "refined_snr") < 1.1 * ideal


def test_outliers_and_placeholders_do_not_hide_a_star(pleat):
    random = np.random.default_rng(1)
    days = nightly(random)
    values = 15 + 0.02 * (1.5 * np.sin(2 * np.pi * days / 0.61) + random.normal(size=days.size))
    values[::23] += random.uniform(0.3, 3, values[::23].size)
    values[5::50] = 99.99
    pleat("search", write_curve(days, values, names="mjd,mag"), *OUT)
    assert_only_source(0.61 * DAY, rel=1e-4, snr=14)


@pytest.mark.parametrize("third", ["errors", "airmass"])
def test_an_unnamed_column_weighs_only_if_it_holds_errors(pleat, third):
    random = np.random.default_rng(1)
    days = nightly(random)
    column = random.choice([1, 5], days.size)
    errors = column if third == "errors" else np.ones(days.size)
    wave = 1.5 * np.sin(2 * np.pi * days / 0.61)
    values = wave + errors * random.normal(size=days.size)
    np.savetxt("a.txt", np.c_[days, values, column])
    pleat("search", "a.txt", "--time-unit", "day", *OUT)
    row = assert_only_source(0.61 * DAY, rel=1e-4)
    matched = np.sum(values * wave / errors**2) / np.linalg.norm(wave / errors)
    assert number(row, "snr") == pytest.approx(matched, rel=0.1)


def test_nothing_is_found_in_noise(pleat):
    paths = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        days = windows.visits(random)
        paths.append(windows.write_star(f"{seed}.csv", days, *windows.scatter(random, days)))
    pleat("search", *paths, "--period", "0.2d:20d", *OUT)
    count = len(unflagged())
    assert {row["file"] for row in candidates()} == set(paths)
    for seed in range(12):
        random = np.random.default_rng(seed)
        starts, stops = windows.snapshots(random)
        path = write_events(windows.unpulsed(random, starts, stops, seed % 2), starts, stops)
        pleat("search", path, "--period", "30:3000", *OUT)
        count += len(unflagged())
    assert count <= 1


@pytest.mark.parametrize("rows", [8, 9, 20])
@pytest.mark.parametrize("shape", ["exact", "two values", "one outlier"])
def test_few_or_noiseless_rows_give_numbers(pleat, rows, shape):
    days = nightly(np.random.default_rng(rows), rows, 30)
    values = {
        "exact": np.sin(2 * np.pi * days / 2.7),
        "two values": np.arange(rows) % 2,
        "one outlier": np.arange(rows) == 3,
    }[shape]
    pleat("search", write_curve(days, values), "--period", "1.5d:9d", *OUT)
    assert all(np.isfinite(number(row, "snr")) for row in candidates())
    if shape == "exact":
        assert_only_source(2.7 * DAY)
    if shape == "one outlier":
        assert unflagged() == []


def test_outputs_and_ways_of_running_agree(pleat):
    random = np.random.default_rng(1)
    days = nightly(random)
    path = write_curve(days, np.sin(2 * np.pi * days / 0.61) + random.normal(size=days.size))
    np.save(
        "dense.npy",
        np.c_[np.arange(4000) * 600, random.normal(size=4000) + (np.arange(4000) % 101 < 5)],
    )
    flags = (path, "dense.npy", "--period", "0.5d:2d", *CPU)
    pleat("search", *flags, "--threads", 1, "-o", "whole")
    found = {row["file"]: number(row, "period") for row in unflagged("whole")}
    assert found == pytest.approx({path: 0.61 * DAY, "dense.npy": 60600}, rel=2e-3)
    for i in range(2):
        pleat("search", *flags, "--shard", f"{i}/2", "-o", i)
    pleat("merge", 0, 1, "-o", "merged")
    assert candidates("merged") == candidates("whole")

    plan = pleat.json("plan", path, *flags[2:])
    pleat("search", path, *flags[2:], "--periodogram", "--threads", 3, "-o", "out")
    assert plan["method"] == "points"
    assert unflagged()[0]["period"] == f"{found[path]:.12g}"
    with h5py.File("out/results.h5") as file:
        tables = [(own["periods"][:], own["snr"][:]) for own in file["periodogram/0"].values()]
    assert sum(periods.size for periods, _ in tables) == plan["trials"]
    periods, snrs = max(tables, key=lambda own: own[1].max())
    assert periods[snrs.max(axis=1).argmax()] == pytest.approx(0.61 * DAY, rel=2e-4)


def test_sparse_epochs_are_stacked(pleat):
    random = np.random.default_rng(1)
    paths = []
    for i in range(6):
        starts, stops = (own + 3e6 * i for own in orbits(random, 5))
        times = windows.photons(random, starts, stops, 2000, *cosine(17.31, 0.16))
        paths.append(write_events(times, starts, stops, f"{i}.evt"))
    pleat("stack", *paths, "--period", "10:40", *OUT)
    assert_only_source(17.31, rel=3e-4, snr=8)


def test_completeness_is_that_of_the_points(pleat):
    random = np.random.default_rng(1)
    starts, stops = orbits(random)
    path = write_events(windows.photons(random, starts, stops, 20000), starts, stops)
    cells = pleat.json("completeness", path, "--period", "20:30", "--rounds", 8, *OUT)["cells"]
    (cell,) = (own for own in cells if own["ducy"] == 0.08)
    assert 5 < cell["snr_50"] < 11


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--period", "1000d:2000d"), "longer than the data"),
        (("--period", "1ms:1s"), "narrow --period"),
        (("--time", "0:10d"), "only"),
    ],
)
def test_what_cannot_be_searched_is_refused(pleat, flags, cause):
    random = np.random.default_rng(1)
    path = write_curve(nightly(random), random.normal(size=300))
    assert cause in messages(pleat("search", path, *flags, *OUT, status=2), "error")


def test_a_named_method_chooses_between_points_and_a_grid(pleat):
    random = np.random.default_rng(1)
    times = windows.photons(random, np.r_[0.0], np.r_[300.0], 3000, *cosine(7, 0.3))
    assert "as points" in pleat("search", write_events(times), "--method", "points", *OUT).stderr
    assert_only_source(7, rel=5e-3)
    path = write_curve(nightly(random), random.normal(size=300))
    assert "loses on the grid" in messages(
        pleat("search", path, "--method", "ffa", *OUT), "warning"
    )
    np.save("a.npy", random.normal(size=999))
    run = pleat("search", "a.npy", "--tsamp", 1, "--method", "points", *OUT, status=2)
    assert "rows that have times" in run.stderr


@pytest.mark.parametrize("periods", ["5:50", "1h:3h"])
def test_many_events_in_a_phase_bin_are_no_source(pleat, periods):
    random = np.random.default_rng(1)
    starts, stops = orbits(random, 8, 400)
    path = write_events(windows.photons(random, starts, stops, 300_000), starts, stops)
    pleat("search", path, "--period", periods, *OUT)
    assert all(number(row, "snr") < 6.5 for row in candidates())
    assert unflagged() == []
