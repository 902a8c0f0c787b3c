"""Missions' own layouts: units, dates, positions, good times, quality and several instruments."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from photons import DAY, arrivals, dips, good_table, rayleigh, table, write_tables
from support import CPU, assert_only_source, candidates, messages, noise, unflagged

PERIOD = 7.3
SEARCH = (*CPU, "--period", "2:30", "-o", "out", "--overwrite")
START = 2e8
CLOCK = {"MJDREF": 50814.0, "TIMEREF": "SOLARSYSTEM"}


def kept(run, things):
    return tuple(map(int, re.search(rf"(\d+) of (\d+) {things} are kept", run.stderr).groups()))


@pytest.mark.parametrize(
    ("name", "rows", "tsamp", "mjd", "ra"),
    [
        ("lcurveA.fits", (1025, 1026), 1, 56122.9267, None),
        ("LightCurve_bexvar.fits", (24, 3740), 100, 58790.0471, 144.2538929),
        ("kplr000757076-2009166043257_llc.fits", (1626, 1639), 1765.5, 54964.012, 291.0387195),
    ],
)
def test_real_light_curves_are_read(pleat, real_data, name, rows, tsamp, mjd, ra):
    path = real_data / "photons" / name
    header = pleat.json("info", path)
    assert (header["samples"], header["ra"]) == (rows[1], ra)
    assert header["tsamp"] == pytest.approx(tsamp, rel=1e-4)
    assert header["mjd"] == pytest.approx(mjd, abs=1e-4)
    assert kept(pleat("search", path, *CPU, "-o", "out"), "rows") == rows


@pytest.mark.parametrize(
    ("column", "unit", "keys", "tsamp", "mjd"),
    [
        ("TIME", "s", {"TIMEUNIT": "d", "TIMEZERI": 16122, "TIMEZERF": 0.25}, 2, 56122.25),
        ("TIME", "d", {"TIMEUNIT": "s", "TIMEZERO": DAY, "MJDREF": 5e4}, 2 * DAY, 50001),
        ("TIME", "", {"TIMEUNIT": "ms", "MJDREF": 5e4}, 0.002, 5e4),
        ("BARYTIME", "d", {"JDREF": 2459000.5}, 2 * DAY, 59000),
        ("TIME", "min", {"JDREFI": 2459000, "JDREFF": 0.75}, 120, 59000.25),
        ("BJD", "", {"BJDREFI": 2457000}, 2 * DAY, 56999.5),
    ],
)
def test_column_has_its_own_unit_and_the_keys_theirs(pleat, column, unit, keys, tsamp, mjd):
    columns = {column: 2.0 * np.arange(64), "RATE1": noise(64), "ERROR1": np.ones(64)}
    header = pleat.json("info", write_tables("a.fits", table("RATE", columns, unit, **keys)))
    assert (header["tsamp"], header["mjd"]) == pytest.approx((tsamp, mjd), rel=1e-12)


@pytest.mark.parametrize("form", ["txt", "npy", "fits"])
@pytest.mark.parametrize(
    ("start", "step"), [(58325.3, 1 / 720), (2459000.5, 0.01), (1325.3, 1 / 720), (131.5, 0.020434)]
)
def test_bare_days_are_not_taken_for_seconds(pleat, form, start, step):
    times, path = start + step * np.arange(500), f"a.{form}"
    if form == "fits":
        write_tables(path, table("LC", {"TIME": times, "FLUX": noise(500)}))
    else:
        (np.save if form == "npy" else np.savetxt)(path, np.c_[times, noise(500)])
    assert "--time-unit day" in messages(pleat("info", path, status=2), "error")
    for unit, seconds in ("day", DAY), ("s", 1):
        assert pleat.json("info", path, "--time-unit", unit)["tsamp"] == pytest.approx(
            step * seconds
        )


def test_photons_in_bare_mjds_are_refused_and_plain_seconds_are_not(pleat):
    np.savetxt("a.txt", 52000 + arrivals(500, 0.5))
    assert "--time-unit day" in messages(pleat("info", "a.txt", status=2), "error")
    for start in 0, 1500, 5e8:
        np.savetxt("a.txt", np.c_[start + 0.25 * np.arange(500), noise(500)])
        assert pleat.json("info", "a.txt")["tsamp"] == pytest.approx(0.25)


@pytest.mark.parametrize("ending", ["_TARG", "_NOM", "_PNT"])
def test_position_may_be_only_the_pointings(pleat, ending):
    keys = {"RA_OBJ": 0.0, "DEC_OBJ": 0.0, "RA_PNT": 1.0, "DEC_PNT": 1.0}
    keys |= {f"RA{ending}": 228.48, f"DEC{ending}": -59.14}
    header = pleat.json(
        "info", write_tables("a.evt", table("EVENTS", {"TIME": arrivals(99, 9)}, **keys))
    )
    assert (header["ra"], header["dec"]) == (228.48, -59.14)


def chip_tables(layout, times, chips, good):
    """`good` has, for each chip, whether it recorded in each second."""
    column = {"chandra": "CCD_ID", "erosita": "TM_NR"}.get(layout, "CCDNR")
    keys, tables = {}, []
    for place, (chip, is_on) in enumerate(good.items()):
        name, own = {
            "chandra": ("GTI", {"CCD_ID": chip, "EXTVER": chip}),
            "xmm": (f"STDGTI{chip:02}", {"CCDID": (chip - 1) % 3}),
            "filtered": (f"GTI{place:03}02", {"HDUCLAS1": "GTI"}),
            "erosita": (f"GTI{chip}", {}),
        }[layout]
        tables.append(good_table(name, is_on, START, **own))
        if layout == "filtered":
            prefix = place + 1 if place else ""
            keys |= {"DSTYP1": "CCDNR", "DSTYP2": "TIME"}
            keys |= {f"{prefix}DSVAL1": str(chip), f"{prefix}DSREF2": f":{name}"}
    if layout == "erosita":
        tables.append(good_table("FLAREGTI4", np.arange(10) < 5, START))
    return [table("EVENTS", {"TIME": START + times, column: chips}, **CLOCK, **keys), *tables]


def recorded(rates, good, seed, period=None):
    """Every chip's events, with those outside its good times. Chip 4 has the source."""
    times = [
        arrivals(
            rates[chip] * len(good[chip]),
            len(good[chip]),
            period if chip == 4 else None,
            seed=[seed, chip],
        )
        for chip in good
    ]
    chips = np.repeat(list(good), [own.size for own in times]).astype("i2")
    is_good = np.concatenate(
        [good[chip][own.astype(int)] for chip, own in zip(good, times, strict=True)]
    )
    times = np.concatenate(times)
    order = np.argsort(times)
    return times[order], chips[order], is_good[order]


@pytest.mark.parametrize("layout", ["chandra", "xmm", "filtered", "erosita"])
def test_each_chip_keeps_its_own_good_times(pleat, layout):
    seconds = np.arange(4000)
    # One stops early, one drops frames, and one goes off and on like a source.
    good = {4: seconds > 100, 1: seconds < 400, 2: noise(4000) > 0, 7: seconds % 11 < 6}
    times, chips, is_good = recorded({4: 2, 1: 0.3, 2: 0.3, 7: 0.5}, good, 1, PERIOD)
    run = pleat("search", write_tables("a.evt", *chip_tables(layout, times, chips, good)), *SEARCH)
    assert kept(run, "events") == (is_good.sum(), times.size)
    row = assert_only_source(PERIOD)
    assert float(row["refined_snr"]) == pytest.approx(rayleigh(times[is_good], PERIOD), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_chips_that_come_and_go_are_no_source(pleat, seed):
    random = np.random.default_rng(seed)
    seconds = np.arange(4000)
    good = {
        chip: (seconds + 500 * chip) % random.uniform(3, 3000) > random.uniform(0, 2) ** 8
        for chip in range(1, 7)
    }
    good[1], good[2] = seconds >= 0, seconds < random.uniform(400, 3600)
    rates = {chip: 10 ** random.uniform(-1, 1) for chip in good}
    times, chips, _ = recorded(rates, good, seed)
    pleat("search", write_tables("a.evt", *chip_tables("xmm", times, chips, good)), *SEARCH)
    assert unflagged() == []


@pytest.mark.parametrize("form", ["exposure", "good times", "text", "bands"])
def test_lost_time_in_a_light_curve_is_no_signal(pleat, form):
    random = np.random.default_rng(1)
    is_on = np.repeat(random.uniform(size=8000) > 0.15, 5)  # seconds
    exposure = is_on.reshape(-1, 2).sum(axis=1)
    times = 1 + 2.0 * np.arange(exposure.size)
    counts = random.poisson(20 * exposure * (1 + 0.03 * np.cos(2 * np.pi * times / 23)))
    columns = {"TIME": START + times, "COUNTS": counts}
    if form != "good times":
        columns["EXPOSURE"] = 1.0 * exposure
    if form == "bands":
        soft = random.binomial(counts, 0.2)
        columns["COUNTS"] = np.c_[soft, counts - soft]
    others = [good_table("GTI", is_on, START)] if form == "good times" else []
    path = write_tables("a.fits", table("LIGHTCURVE", columns, TIMEDEL=2.0, **CLOCK), *others)
    if form == "text":
        np.savetxt(path := "a.txt", np.c_[times, counts, exposure], header="time counts exposure")
    run = pleat("search", path, *CPU, "--period", "16:60", "-o", "out")
    assert kept(run, "rows") == (np.count_nonzero(exposure), exposure.size)
    assert_only_source(23, snr=0.8 * 0.03 * np.sqrt(counts.sum() / 2))


@pytest.mark.parametrize(
    ("telescope", "column", "mask"),
    # lightkurve's default masks.
    [("Kepler", "SAP_QUALITY", 1130799), ("K2", "QUALITY", 1130799), ("TESS", "QUALITY", 17087)],
)
def test_only_bad_quality_bits_drop_a_row(pleat, telescope, column, mask):
    days = np.arange(2100) / 48
    quality = 1 << np.arange(days.size) % 21
    flux = 1000 + noise(days.size) - 3 * dips(days, 3.7, 3, 1)
    columns = {"TIME": days, "PDCSAP_FLUX": flux, column: quality.astype("i4")}
    path = write_tables("a.fits", table("LIGHTCURVE", columns, "d"), TELESCOP=telescope)
    assert kept(pleat("info", path), "rows") == (np.sum(quality & mask == 0), days.size)


def write_module(name, seed, start=0, good=True, **keys):
    times = start + arrivals(6000, 4000, PERIOD, share=0.2, seed=seed)
    keys = {**CLOCK, "TELESCOP": "NuSTAR", "OBJECT": "X-1", "INSTRUME": name, **keys}
    others = [good_table("GTI", np.ones(4000, bool), START + start)] if good else []
    write_tables(f"{name}.evt", table("EVENTS", {"TIME": START + times}, **keys), *others)
    return times


@pytest.mark.parametrize("good", [True, False])
def test_simultaneous_lists_are_added(pleat, good):
    starts = {"A": 0, "B": 0, "C": 200 * PERIOD}
    times = np.concatenate(
        [write_module(name, ord(name), start, good) for name, start in starts.items()]
    )
    paths = [f"{name}.evt" for name in "CAB"]
    run = pleat("search", *paths, *SEARCH)
    assert kept(run, "events")[0] == pytest.approx(times.size, abs=1)
    row = assert_only_source(PERIOD)
    assert float(row["refined_snr"]) == pytest.approx(rayleigh(times, PERIOD), rel=0.07)
    assert pleat.json("info", *paths)["duration"] == pytest.approx(4000 + starts["C"], abs=3)
    pleat("search", *paths, *SEARCH[:4], "--shard", "0/1", "-o", "shard")
    pleat("merge", "shard", "-o", "merged")
    assert candidates("merged") == candidates()


def test_lists_are_added_only_to_those_of_their_own_time_and_source(pleat):
    first = np.r_[write_module("A", 1), write_module("B", 2)]
    write_module("later", 3, 1e5)
    write_module("too", 4, 1e5)
    write_module("other", 5, OBJECT="X-2")
    shutil.copy("A.evt", "copy.evt")
    run = pleat("search", *sorted(Path().glob("*.evt")), *SEARCH)
    assert re.findall(r"(\w+).evt: .* 2 simultaneous", run.stderr) == ["A", "later"]
    assert f"A.evt: {first.size} of {first.size} events" in run.stderr
    assert len(re.findall("events are kept", run.stderr)) == 4
