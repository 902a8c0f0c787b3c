"""NumPy, HDF5 and text series. `simulate --inject` writes out the samples as they were read."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import h5py
import numpy as np
import pytest
from riptide.reading import PrestoInf

from support import (
    CPU,
    NARROW,
    SAMPLES,
    TSAMP,
    assert_ranked_first,
    candidates,
    messages,
    noise,
    train,
    write_presto,
    write_sigproc,
)

VALUES = np.array([3, 1, 4, 1, 5, 9, 2, 6.0])
STEP = ("--tsamp", 0.25)
COPY = ("--snr", 0, "-o", "copy.inf", "--overwrite")
# Times 0, 0.25, ... with one row absent and one value missing.
TABLE = "time,flux\n0,3.5\n0.25,1\n0.5,nan\n0.75,-1e1\n1.25,9\n1.5,2\n"
TABLE_VALUES = [3.5, 1, np.nan, -10, np.nan, 9, 2]


@pytest.fixture
def read(pleat):
    """The sample time and the samples."""

    def run(path, *flags):
        tsamp = pleat.json("info", path, *(own for own in flags if own != "--invert"))["tsamp"]
        pleat("simulate", "--inject", path, *flags, "--period", 3 * tsamp, *COPY)
        return tsamp, np.fromfile("copy.dat", "<f4")

    return run


def assert_read(result, values, tsamp=0.25):
    assert result[0] == tsamp
    np.testing.assert_array_equal(result[1], values)


def write_text(text, name="table.csv"):
    Path(name).write_bytes(text.encode())
    return name


def write_rows(times, values, digits, heading="time,flux"):
    rows = (f"{time:.{digits}f},{value:.5f}" for time, value in zip(times, values, strict=True))
    return write_text("\n".join([heading, *rows]))


@pytest.mark.parametrize("order", "<>")
def test_npy_of_every_real_type(read, order):
    for code in ("i1", "i2", "i4", "i8", "f2", "f4", "f8", "g", "u1", "u2", "u4", "u8"):
        values = VALUES * 25 if code[0] == "u" else VALUES - 4
        np.save("a.npy", values.astype(order + code))
        assert_read(read("a.npy", *STEP), values)


@pytest.mark.parametrize(("version", "shape"), [(1, (-1, 1)), (2, (1, -1)), (3, -1)])
def test_npy_versions_and_shapes(read, version, shape):
    with Path("a.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES.reshape(shape), version=(version, 0))
    assert_read(read("a.npy", *STEP), VALUES)


@pytest.mark.parametrize("order", "CF")
def test_npy_of_times_and_values(read, order):
    pairs = np.array([[0, 0.25, 0.5, 1, 1.25], [3, 1, 4, 5, 9]])
    for array in (pairs, pairs.T):
        np.save("a.npy", np.array(array, order=order))
        assert_read(read("a.npy"), [3, 1, 4, np.nan, 5, 9])


def test_hdf5_datasets(pleat, read):
    with h5py.File("a.h5", "w") as file:
        file["image"] = np.ones((3, 3))
        file.create_dataset("beam/flux", data=VALUES.astype(">i4"), compression="gzip")
        file["beam"].attrs["tsamp"] = 0.25
    assert_read(read("a.h5"), VALUES)
    assert_read(read("a.h5", "--tsamp", 2), VALUES, tsamp=2)
    with h5py.File("a.h5", "a") as file:
        file["column"] = -VALUES.reshape(-1, 1)
    assert_read(read("a.h5", "--dataset", "/column", *STEP), -VALUES)
    for flags, cause in [
        ((), "beam/flux, column"),
        (("--dataset", "column"), "give --tsamp"),
        (("--dataset", "image"), "one axis"),
        (("--dataset", "beam"), "no dataset 'beam'"),
    ]:
        run = pleat("info", "a.h5", *flags, status=2)
        assert cause in run.stderr
        assert len(run.stderr.splitlines()) == 1


@pytest.mark.parametrize("tsamp", ["fast", [1, 2], h5py.Empty("f8")], ids=str)
def test_hdf5_tsamp_must_be_one_number(pleat, tsamp):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("flux", data=VALUES).attrs["tsamp"] = tsamp
        file.attrs["tsamp"] = 1
    assert "'tsamp' is not one number" in pleat("info", "a.h5", status=2).stderr


def test_hdf5_with_a_damaged_chunk(pleat):
    with h5py.File("a.h5", "w") as file:
        flux = file.create_dataset("flux", (8192,), "f4", chunks=(8192,), compression="gzip")
        flux.id.write_direct_chunk((0,), b"not gzip")
    run = pleat("fold", "a.h5", "--tsamp", 0.01, "--period", 1, status=2)
    assert run.stderr.splitlines()[-1].startswith("error: a.h5: 'flux' is damaged")


ROWS = [row.split(",") for row in TABLE.split()[1:]]
TABLES = {
    "plain": TABLE,
    "no-heading": TABLE.split("\n", 1)[1],
    "bom-crlf": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "spaces": "# " + TABLE.replace(",", "  \t ").replace("e1", "D+01"),
    "tabs": TABLE.replace(",", "\t").replace("nan", ""),
    "decimal-commas": TABLE.replace(",", ";").replace(".", ","),
    "title-and-units": "47 Tuc,\n,\n" + TABLE.replace("flux\n", "flux\ns,Jy\n\n") + ",\n",
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in TABLE.split()),
    "newest-first": "\n".join(TABLE.split()[:0:-1]),
    "time-last": "\n".join(",".join(row.split(",")[::-1]) for row in TABLE.upper().split()),
    "pandas": "\n".join(f"{i or ''},{row}" for i, row in enumerate(TABLE.split())),
    "row-without-time": TABLE + "nan,7\n",
    "tabs-and-decimal-commas": TABLE.replace(",", "\t").replace(".", ","),
    "spaces-and-decimal-commas": TABLE.replace(",", " ").replace(".", ","),
    "commas-and-tabs": TABLE.replace(",", ",\t"),
    "r": '"time" "flux"\n' + "".join(f'"{i + 1}" {t} {v}\n' for i, (t, v) in enumerate(ROWS)),
    "r-unquoted": "time\tflux\n" + "".join(f"{i + 1}\t{t}\t{v}\n" for i, (t, v) in enumerate(ROWS)),
    "pandas-tabs": "\ttime\tflux\n" + "".join(f"{i}\t{t}\t{v}\n" for i, (t, v) in enumerate(ROWS)),
    "r-named": '"x" "y"\n' + "".join(f'"row {t}" {t} {v}\n' for t, v in ROWS),
    "r-no-heading": "".join(f'"{i + 1}",{t},{v}\n' for i, (t, v) in enumerate(ROWS)),
    "qdp": "READ SERR 1 2\n@a.pco\n! Run 1\n"
    + "".join(f"{t} 0.125 {v.replace('nan', 'NO')} 1 ! good\n" for t, v in ROWS)
    + "NO NO NO NO\n",
    "qdp-two-sided": "read terr 1\nread serr 2\n" + "".join(f"{t} 1 -1 {v} 1\n" for t, v in ROWS),
    "row-count": "6\n" + TABLE.split("\n", 1)[1],
    "row-count-and-heading": "6\n" + TABLE,
    "sizes": "6 3\n" + "".join(f"{t} {v} 1\n" for t, v in ROWS),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_table_as_people_save_it(read, text):
    assert_read(read(write_text(text, "table.dat")), TABLE_VALUES)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("20\n" + "3\n" * 19 + "4\n", STEP),
        ("20 2\n" + "".join(f"{i / 4} {3 + i // 19}\n" for i in range(20)), ()),
    ],
    ids=["values", "rows-and-columns"],
)
def test_a_count_of_rows_is_no_sample(read, text, flags):
    assert_read(read(write_text(text), *flags), [3] * 19 + [4])


ECSV = (
    "# %ECSV 1.0\n# ---\n# datatype:\n{}# meta: !!omap\n" + "# - {{unit: s}}\n" * 20 + "time flux"
)
HEADINGS = [
    ("# time (ms)  flux (Jy)", " ", 1e-3),
    ("Time [ msec ] Flux [e- / s]", " ", 1e-3),
    ("t / min  I / counts", " ", 60),
    ("time (ks),flux", ",", 1e3),
    ("TIME_MS,FLUX", ",", 1e-3),
    ("time\uff08ms\uff09,flux", ",", 1e-3),
    ("time,flux\nabout 0,3.5", ",", 1),
    ("time[µs];flux", ";", 1e-6),
    ("Time in hours,flux", ",", 3600),
    ("Time (BJD - 2457000),flux", ",", 86400),
    ("time (seconds since MJD 59000),flux", ",", 1),
    ("time (UTC),flux", ",", 1),
    ("Time,Channel A\n(ms),(mV)", ",", 1e-3),
    ("time,flux\ndays,mag", ",", 86400),
    ("x,y\nus,V", ",", 1e-6),
    ("time flux\n[ms] [Jy]", " ", 1e-3),
    ("time flux\n(ms)", " ", 1e-3),
    ("time flux\n---- ----", " ", 1),
    ("# A light curve\n# Times are in ms", " ", 1e-3),
    ("# column 1: time (d)\n# column 2: flux", " ", 86400),
    ("# TIMEUNIT = 'd'\n# t y", " ", 86400),
    ("# Time (min): 30\n# t y", " ", 1),
    (ECSV.format("# - {name: time, unit: d, datatype: float64}\n# - {name: flux}\n"), " ", 86400),
    (ECSV.format("# - name: flux\n#   unit: s\n# - name: time\n#   unit: ks\n"), " ", 1e3),
    ("\\ A comment\n| time | flux |\n|double|double|\n|   ms |   Jy |\n| -999 | -999 |", " ", 1e-3),
    ("| time | flux |\n|    d |    d |", " ", 1),
]


@pytest.mark.parametrize(("heading", "separator", "seconds"), HEADINGS, ids=range(len(HEADINGS)))
def test_a_stated_unit_of_time_is_read_and_named(pleat, heading, separator, seconds):
    path = write_text(heading + "".join(f"\n{i / 4}{separator}{i % 3}" for i in range(5)))
    run = pleat("info", path, "--json")
    assert json.loads(run.stdout)["tsamp"] == seconds / 4
    names = {1e-6: "microseconds", 1e-3: "milliseconds", 1: "seconds", 60: "minutes"}
    names |= {1e3: "kiloseconds", 3600: "hours", 86400: "days"}
    assert f"times are taken as {names[seconds]}" in run.stderr
    assert pleat.json("info", path, "--time-unit", "ns")["tsamp"] == 1e-9 / 4


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("time (fortnights),flux", "'fortnights'"),
        ("time (Ms),flux", "'Ms'"),
        ("time (10^3 s),flux", "'10^3 s'"),
        ("time,flux\n(ticks),(V)", "'ticks'"),
        ("time_ms,flux\ns,V", "both"),
    ],
)
def test_a_doubtful_unit_of_time_is_refused_and_named(pleat, heading, unit):
    path = write_text(f"{heading}\n0,1\n1,2\n")
    assert unit in messages(pleat("info", path, status=2), "error")
    assert pleat.json("info", path, "--time-unit", "min")["tsamp"] == 60


def test_packed_files_are_refused_with_the_way_to_unpack_them(pleat):
    np.savez("a.npz", flux=VALUES)
    for name, module in {"a.gz": gzip, "a.bz2": bz2, "a.xz": lzma}.items():
        Path(name).write_bytes(module.compress(TABLE.encode()))
    for name, tool in {
        "a.npz": "unzip",
        "a.gz": "gunzip",
        "a.bz2": "bunzip2",
        "a.xz": "unxz",
    }.items():
        for command in (("info", name), ("search", name, "--dm", "0:10:1", *CPU)):
            error = pleat(*command, status=2).stderr
            assert f"unpack it with {tool}" in error
            assert "raw" not in error


def test_hdf5_with_a_user_block(read):
    with h5py.File("a.mat", "w", userblock_size=1024) as file:
        file["flux"] = VALUES
    with Path("a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_read(read("a.mat", *STEP), VALUES)


def test_table_columns_and_units(pleat, read):
    path = write_text("Time (ms),band,Flux,error\n0,V,3,7\n250,V,1,8\n500,V,4,9\n")
    assert_read(read(path), [3, 1, 4])
    assert_read(read(path, "--column", "ERROR"), [7, 8, 9])
    assert_read(read(path, "--column", 4, "--time-unit", "day"), [7, 8, 9], tsamp=250 * 86400)
    assert_read(read(write_text("flux\n3\nNA\n\n#N/A\n4\n"), *STEP), [3, np.nan, np.nan, 4])
    assert "1 empty lines" in messages(pleat("info", "table.csv", *STEP), "warning")
    assert_read(read(write_text("3 7\n1 8\n"), "--column", 2, *STEP), [7, 8])
    warnings = messages(pleat("info", write_text("1324 x\n1325 1 2\n1326 3 4\n")), "warning")
    assert "'1324 x' is skipped as a title" in warnings
    assert "column 2 of 3" in warnings
    assert "taken as seconds" in warnings


@pytest.mark.parametrize(("start", "tsamp", "digits"), [(0, 1 / 300, 3), (1.7e9, 0.0123456, 4)])
def test_times_with_few_digits_keep_their_places(read, start, tsamp, digits):
    kept = np.random.default_rng(1).random(20000) > 0.2
    kept[5000:9000] = False
    kept[[0, -1]] = True
    index = np.arange(len(kept))
    found, samples = read(write_rows(start + index[kept] * tsamp, index[kept], digits))
    assert found == pytest.approx(tsamp, rel=1e-6)
    np.testing.assert_array_equal(samples, np.where(kept, index, np.nan))


def test_light_curve_in_barycentric_days(pleat, read):
    """Over 200 days the light-travel time drifts by several samples."""
    clock = np.delete(np.arange(0, 200 * 86400, 120.0), np.s_[20000:130000])
    seconds = clock + 499 * np.sin(2 * np.pi * clock / (365.25 * 86400))
    path = write_rows(2459000.5 + seconds / 86400, seconds / 120, 6, heading="BJD_TDB,flux")
    assert pleat.json("info", path)["mjd"] == 59000
    tsamp, samples = read(path)
    assert np.isfinite(samples).sum() > 0.999 * len(clock)
    assert np.nanmax(abs(samples - np.arange(len(samples)) * tsamp / 120)) < 0.77


def test_dips_are_found_in_every_format(pleat):
    dips = -np.round(10 * train())
    np.save("a.npy", dips.astype("i8") + 10**12)
    with h5py.File("a.h5", "w") as file:
        file["flux"] = dips + 1e12
    step = ("--tsamp", TSAMP)
    inputs = [
        (write_presto("a.inf", dips),),
        (write_sigproc("a.tim", dips),),
        ("a.npy", *step),
        ("a.h5", *step),
        (write_rows(np.arange(SAMPLES) * TSAMP, dips + 1e12, 2),),
    ]
    for one in inputs:
        pleat("search", *one, "--invert", *NARROW, *CPU, "-o", "out", "--overwrite")
        assert_ranked_first()
        assert 24 < float(candidates()[0]["snr"]) < 30


def test_inverted_values_keep_their_zero(read):
    assert_read(read(write_text(TABLE), "--invert"), np.negative(TABLE_VALUES))


def rows_at(times):
    return "".join(f"{time} {i}\n" for i, time in enumerate(times))


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("".join(f"{a} {b}\n" for a, b in noise(400).reshape(-1, 2)), (), "in no order"),
        (rows_at([0, 0, 1, 1, 2, 2]), (), "times repeat"),
        (rows_at([0, 1, 2, 1e12]), (), "99% gaps"),
        (rows_at([-1e308, 1e308]), (), "times span"),
        (TABLE + "Total,5\n", (), "line 8: 'Total' is not a number"),
        (TABLE + "1.75,1,234.5\n", (), "line 8"),
        ("0;950,5\n1;2.659\n", (), "both points and commas"),
        ("0\t999\n1\t1,001\n", (), "thousands or decimals"),
        ("0 1 2\n1 2\n", (), "line 2"),
        ("2020-01-01,3\n2020-01-02,4\n", (), "Times must be numbers"),
        ("3\n1\n", (), "give --tsamp"),
        ("3,5\n1,25\n", STEP, "decimals need a point"),
        (TABLE, (*STEP, "--column", "flux"), "without times"),
        (TABLE, ("--column", "mag"), "no column 'mag'"),
        (TABLE, ("--dataset", "flux"), "--dataset does not go with a table"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_table_is_refused_with_the_cause(pleat, text, flags, cause):
    error = messages(pleat("info", write_text(text), *flags, status=2), "error")
    assert "table.csv" in error
    assert cause in error


@pytest.mark.parametrize(
    ("array", "bytes_kept", "cause"),
    [
        (VALUES.astype(complex), None, "real numbers"),
        (np.zeros(3, "f4,f4"), None, "real numbers"),
        (np.ones((3, 4)), None, "(3, 4)"),
        (np.ones(0), None, "(0,)"),
        (VALUES, 40, "cut off"),
        (VALUES, -8, "cut off"),
    ],
)
def test_npy_is_refused_with_the_cause(pleat, array, bytes_kept, cause):
    np.save("a.npy", array)
    Path("a.npy").write_bytes(Path("a.npy").read_bytes()[:bytes_kept])
    assert cause in messages(pleat("info", "a.npy", *STEP, status=2), "error")


def test_inf_keeps_its_position_and_band(pleat, series):
    series.write_text(series.read_text().replace("=  00:00:01.0000", "=  18:07:59.99996"))
    pleat("simulate", "--inject", series, "--period", 1, *COPY)
    copy = PrestoInf("copy.inf")
    assert (copy["raj"], copy["decj"]) == ("18:08:00.0000", "-00:00:01.0000")
    assert (copy["telescope"], copy["fbot"], copy["nchan"]) == ("Parkes", 1182.2, 1024)
    assert (copy["bandwidth"], copy["cbw"]) == pytest.approx((400, 0.390625))


def test_right_ascension_goes_round_at_24_hours(pleat, series):
    series.write_text(series.read_text().replace("=  00:00:01.0000", "=  23:59:59.99999"))
    pleat("simulate", "--inject", series, "--period", 1, *COPY)
    assert PrestoInf("copy.inf")["raj"] == "00:00:00.0000"
