"""--time, --position and --ifs, against files that hold only what they choose."""

import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest

from filterbank_files import (
    MJD,
    band,
    dispersed_train,
    quantised,
    write_filterbank,
    write_hdf5,
    write_mask,
    write_psrfits,
)
from photons import DAY, arrivals, write_table
from support import (
    CPU,
    NARROW,
    PERIOD,
    TSAMP,
    assert_only_source,
    candidates,
    messages,
    noise,
    train,
    write_presto,
    write_sigproc,
)

BAND = band(8)
PART = slice(3000, 11192)
TIME = ("--time", "30:111.92")
SEARCH = (*NARROW, *CPU, "--overwrite", "-o")


def within_others(part):
    """A brighter pulsar of another period lies on both sides."""
    other = train(0.6543, 16384, snr=200, seed=2)
    whole = np.repeat(other[:, None], 8, axis=1) if part.ndim > 1 else other
    whole[PART] = part
    return whole


def save(name, values):
    np.save(name, values)
    return name


def text(name, columns, heading):
    np.savetxt(name, np.transpose(columns), header=heading)
    return name


SERIES = {
    "presto": lambda name, data: [write_presto(f"{name}.inf", data)],
    "sigproc": lambda name, data: [write_sigproc(f"{name}.tim", data)],
    "swapped": lambda name, data: [save(f"{name}.npy", data.astype(">f4")), "--tsamp", TSAMP],
    "table": lambda name, data: [text(name, [7 + np.arange(data.size), data], "time(ms) flux")],
    "spectra": lambda name, data: [write_filterbank(name, quantised(data, 8), BAND, TSAMP)],
}


@pytest.mark.parametrize("form", SERIES)
def test_part_gives_what_a_file_of_it_gives(pleat, form):
    part, flags, time = train(), (), TIME
    if form == "spectra":
        part, flags = dispersed_train(BAND, 8192, TSAMP, PERIOD, 30), ("--dm", 30)
    search = SEARCH
    if form == "table":
        time, search = ("--time", "2999.5ms:11191.5ms"), ("--period", "0.06:0.09", *SEARCH[2:])
    pleat("search", *SERIES[form]("part", part), *flags, *search, "alone")
    pleat("search", *SERIES[form]("whole", within_others(part)), *flags, *time, *search, "out")
    for column in "period", "snr", "phase", "refined_snr":
        values = [[float(row[column]) for row in candidates(folder)] for folder in ("out", "alone")]
        assert values[0] == pytest.approx(values[1], rel=1e-6)
        assert values[0]


def test_part_has_its_own_date_and_gaps_and_survives_shards(pleat):
    on_off = [(0, 3999), (4999, 16383)]
    path = write_presto("a.inf", within_others(train()), on_off=on_off)
    header = pleat.json("info", path, *TIME)
    assert (header["samples"], header["mjd"]) == (
        8192,
        pytest.approx(59000.5 + 30 / DAY, abs=1e-10),
    )
    assert pleat.json("info", path, "--time", "1min:")["samples"] == 16384 - 6000
    assert pleat.json("info", path, "--time", ":1h")["samples"] == 16384
    pleat("search", path, *TIME, *SEARCH, "whole")
    assert_only_source(PERIOD, snr=22, folder="whole")
    words = shlex.split(Path("whole/prepfold.txt").read_text().splitlines()[0])
    shares = [float(words[words.index(flag) + 1]) for flag in ("-start", "-end")]
    assert shares == pytest.approx([PART.start / 16384, PART.stop / 16384])

    pleat("search", path, *TIME, "--shard", "0/1", *SEARCH, "shard")
    pleat("merge", "shard", "-o", "out")
    assert candidates() == candidates("whole")
    other = ("search", path, "--time", "0:81.92", *NARROW, *CPU, "--resume", "-o", "whole")
    assert "--time" in pleat(*other, status=2).stderr


def test_mask_of_the_whole_file_suits_a_part(pleat):
    data = dispersed_train(BAND, 16384, TSAMP, PERIOD, 30)
    flagged = np.zeros((16, 8), bool)
    flagged[4:6, 2] = True
    write_mask("a.mask", flagged, BAND, TSAMP, 1024)
    path = write_filterbank("a.fil", quantised(data, 8), BAND, TSAMP)
    flags = ("--dm", 30, "--mask", "a.mask", "--set", "clean.flag_sigma=0")
    pleat("search", path, "--time", "20.48:", *flags, *SEARCH, "out")
    with h5py.File("out/results.h5") as results:
        cells, length = results["flag_map/flagged"][:], results["flag_map"].attrs["block_length"]
    blocks, channels = np.nonzero(cells)
    assert set(channels) == {2}
    assert [blocks.min() * length, (blocks.max() + 1) * length] == pytest.approx([20.48, 40.96])


def test_part_of_events_leaves_out_a_stray_one_years_before(pleat):
    times = 3e8 + np.r_[0, 1e8 + arrivals(8000, 300, PERIOD)]
    path = write_table("a.evt", {"TIME": times}, MJDREF=50814.0, TIMEREF="SOLARSYSTEM")
    run = pleat("search", path, "--time", "1e8:", *SEARCH, "out")
    assert float(assert_only_source(PERIOD, snr=14)["mjd"]) == pytest.approx(50814 + 4e8 / DAY)
    assert f"{times.size - 1} of {times.size} events are kept" in run.stderr


@pytest.mark.parametrize("span", ["5", "9:5", "-1:5", "a:b", "1:2:3", "100:", "0:0.001"])
def test_bad_span_is_refused(pleat, series, span):
    assert "--time" in pleat("info", series, f"--time={span}", status=2).stderr


@pytest.mark.parametrize(
    "text", ["18:30:40.8,-06:45:18", "277.67,-6.755", "18 30 40.8, -6 45 18", "277.67,-06:45:18"]
)
def test_position_is_read_in_hours_or_degrees(pleat, series, text):
    spectra = write_filterbank("a.fil", np.zeros((8, 8), "u1"), BAND, TSAMP)
    for path in series, spectra:
        header = pleat.json("info", path, "--position", text)
        assert (header["ra"], header["dec"]) == pytest.approx((277.67, -6.755))


@pytest.mark.parametrize("text", ["18:30", "25:00:00,0", "10,91", "18:61:00,5", "a,b", "1,2,3"])
def test_bad_position_is_refused(pleat, series, text):
    assert "--position" in pleat("info", series, "--position", text, status=2).stderr


def test_position_barycentres_as_the_headers_does(pleat):
    keys = {"telescope_id": 4, "tstart": MJD}
    write_sigproc("with.tim", train(), src_raj=180000.0, src_dej=-200000.0, **keys)
    pleat("search", "with.tim", *SEARCH, "with")
    pleat(
        "search", write_sigproc("a.tim", train(), **keys), "--position", "270,-20", *SEARCH, "out"
    )
    assert candidates()[0]["bary_period"] == candidates("with")[0]["bary_period"] != ""


def products(levels, snrs):
    pulses = dispersed_train(BAND, 4096, TSAMP, PERIOD, 30, 1) - noise((4096, 8))
    parts = [
        level + noise((4096, 8), seed) + snr * pulses
        for seed, (level, snr) in enumerate(zip(levels, snrs, strict=True))
    ]
    return np.stack(parts, axis=1).astype("f4")


WRITERS = {
    "sigproc": lambda name, data: write_filterbank(name, data, BAND, TSAMP),
    "hdf5": lambda name, data: write_hdf5(name, data, BAND, TSAMP),
    "psrfits": lambda name, data: write_psrfits(name, data, BAND, TSAMP, POL_TYPE=""),
    "series": lambda name, data: write_filterbank(name, data[:, :, :1], BAND[:1], TSAMP),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(
    ("levels", "snrs", "summed", "flags"),
    [
        ((20, 12, 0, 0), (0, 60, 0, 0), 2, ()),
        ((64, 70, 128, 128), (30, 30, 0, 0), 2, ()),
        ((28, 2, -1, 1), (40, -40, 0, 0), 1, ()),
        ((9, 9, 9, 9), (0, 0, 0, 90), 4, ("--ifs", 4)),
    ],
    ids=["AABBCRCI", "unsigned", "IQUV", "independent"],
)
def test_four_ifs_give_their_intensity(pleat, form, levels, snrs, summed, flags):
    data = products(levels, snrs)
    dm = () if form == "series" else ("--dm", 30)
    path = WRITERS[form]("all", data)
    if flags:
        assert "--ifs" in messages(pleat("search", path, *dm, *SEARCH, "out", status=2), "error")
    pleat("search", path, *flags, *dm, *SEARCH, "out")
    intensity = data[:, :summed].sum(axis=1, keepdims=True)
    pleat("search", WRITERS[form]("sum", intensity), *dm, *SEARCH, "sum_out")
    expected = float(assert_only_source(PERIOD, folder="sum_out")["snr"])
    assert float(assert_only_source(PERIOD)["snr"]) == pytest.approx(expected, rel=0.01)


def test_more_ifs_than_there_are_is_refused(pleat, series):
    path = WRITERS["sigproc"]("a.fil", products((1, 1), (0, 0)))
    assert "--ifs is 3, but it has 2" in pleat("info", path, "--ifs", 3, status=2).stderr
    assert "--ifs" in pleat("info", series, "--ifs", 1, status=2).stderr
