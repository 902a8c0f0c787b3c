"""Channelised files: what their headers give, and what is refused."""

import os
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
    write_psrfits,
)
from support import CPU, NARROW, assert_ranked_first, candidates, messages, noise, train

TSAMP = 1e-3
BAND = band(96)
DATA = quantised(noise((512, 96)), 8)

every_writer = pytest.mark.parametrize("write", [write_filterbank, write_psrfits, write_hdf5])


def later(spectra):
    return MJD + spectra * TSAMP / 86400


def refusal(pleat, *arguments):
    return messages(pleat("info", *arguments, status=2), "error")


@every_writer
def test_info_on_parts_in_any_order(pleat, write):
    write("b[1]", DATA, BAND, TSAMP)
    write("a", DATA, BAND, TSAMP, mjd=later(600))
    info = pleat.json("info", "a", "b[1]", "./a")
    assert info.pop("format") in ("sigproc", "psrfits", "hdf5")
    assert info.pop("files") == ["b[1]", "a"]
    assert info == {
        "file": "b[1]",
        "source": "Train",
        "telescope": "Parkes",
        "samples": 1112,
        "tsamp": TSAMP,
        "duration": pytest.approx(1.112),
        "dtype": "uint8",
        "mjd": MJD,
        "dm": None,
        "barycentric": False,
        "ra": 187.5,
        "dec": -0.25,
        "channels": 96,
        "first_freq": 1500,
        "last_freq": 1203.125,
        "channel_width": 3.125,
        "bits": 8,
        "ifs": 1,
    }
    assert "0.088 s are missing between b[1] and a" in pleat("info", "a", "b[1]").stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mjd": later(500)}, "overlap by 0.012 s"),
        ({"mjd": MJD + 1}, "s apart"),
        ({"tstart": None}, "start time is missing"),
        ({"tsamp": 2 * TSAMP}, "sample times differ"),
        ({"frequencies": BAND[::-1]}, "frequencies differ"),
        ({"data": DATA[:, :48], "frequencies": BAND[:48]}, "channels differ"),
        ({"source_name": "Other"}, "sources differ"),
    ],
)
def test_files_that_are_not_one_observation(pleat, change, cause):
    write_filterbank("a.fil", DATA, BAND, TSAMP)
    usual = {"data": DATA, "frequencies": BAND, "tsamp": TSAMP, "mjd": later(512)}
    error = refusal(pleat, "a.fil", write_filterbank("b.fil", **usual | change))
    assert "a.fil and b.fil" in error
    assert cause in error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nchans": 2**31 - 1}, "nchans is 2147483647"),
        ({"nifs": 0}, "nifs is 0"),
        ({"nbits": 3}, "nbits is 3"),
        ({"foff": 0.0}, "same frequency"),
        ({"foff": -20.0}, "a channel is at 0 MHz"),
        ({"fch1": np.nan}, "a channel is at nan"),
        ({"fch1": None}, "does not give the frequencies"),
        ({"table": True, "nchans": 95}, "lists 96 frequencies"),
        ({"tsamp": -1.0}, "sample time is -1 s"),
        ({"data_type": 3}, "profiles"),
    ],
)
def test_absurd_header(pleat, change, cause):
    write_filterbank("a.fil", DATA, BAND, **{"tsamp": TSAMP} | change)
    assert "a.fil: " in (error := refusal(pleat, "a.fil"))
    assert cause in error


def test_other_kinds_of_fits_and_hdf5(pleat):
    folded = write_psrfits("a.sf", DATA, BAND, TSAMP, primary={"OBS_MODE": "PSR"})
    assert "only search-mode" in refusal(pleat, folded)
    assert "NSBLK" in refusal(pleat, write_psrfits("a.sf", DATA, BAND, TSAMP, NSBLK=128))
    assert "nchans is 9" in refusal(pleat, write_hdf5("a.h5", DATA, BAND, TSAMP, nchans=9))


@pytest.mark.parametrize(
    ("name", "item"), [("other", 1), ("data", np.ones((4, 4))), ("data", h5py.SoftLink("/"))]
)
def test_hdf5_filterbank_without_its_cube(pleat, name, item):
    with h5py.File(write_hdf5("a.h5", DATA, BAND, TSAMP), "a") as file:
        del file["data"]
        file[name] = item
    assert "has no dataset 'data'" in refusal(pleat, "a.h5")


def test_hdf5_attributes_of_other_kinds_are_passed_over(pleat):
    write_hdf5("a.h5", DATA, BAND, TSAMP, source_name=["a", "b"], ibeam="first", refdm=[1, 2])
    odd = pleat.json("info", "a.h5")
    with h5py.File("a.h5", "a") as file:
        for name in ("source_name", "ibeam", "refdm"):
            del file["data"].attrs[name]
    assert odd == pleat.json("info", "a.h5")


def test_options_for_series_are_refused(pleat):
    write_filterbank("a.fil", DATA, BAND, TSAMP)
    for flag, value in {"--tsamp": 1, "--column": 1, "--dataset": "x", "--time-unit": "s"}.items():
        assert f"{flag} does not go with" in refusal(pleat, "a.fil", flag, value)
    assert "cannot be float32" in refusal(pleat, "a.fil", "--dtype", "float32")


@pytest.mark.parametrize(
    ("write", "cut", "samples", "warning"),
    [
        (write_filterbank, 1, 511, "last spectrum is cut short"),
        (write_filterbank, DATA.size, 0, "has a header but no data"),
        (write_psrfits, 5000, 256, "says 2 rows and holds 1"),
    ],
)
def test_file_that_ends_early(pleat, write, cut, samples, warning):
    path = write("a", DATA, BAND, TSAMP)
    os.truncate(path, path.stat().st_size - cut)
    assert pleat.json("info", path)["samples"] == samples
    assert warning in messages(pleat("info", path), "warning")


@pytest.mark.parametrize(
    ("flag", "dtype"), [(b"\0", "uint8"), (b"\1", "uint8"), (b"\1", "int8"), (b"\xff", "int8")]
)
def test_both_meanings_of_signed(pleat, flag, dtype):
    write_filterbank("a.fil", DATA ^ (128 * (dtype == "int8")), BAND, TSAMP, signed=flag)
    assert pleat.json("info", "a.fil")["dtype"] == dtype


def test_plugin_that_cannot_decompress_is_named(pleat, monkeypatch):
    write_hdf5("zstd.h5", DATA, BAND, TSAMP, bitshuffle=True, compressor=3)
    assert "only LZ4" in messages(pleat("info", "zstd.h5"), "warning")
    write_hdf5("lz4.h5", DATA, BAND, TSAMP, bitshuffle=True)
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(Path.cwd()))
    assert "the package 'bitshuffle'" in messages(pleat("info", "lz4.h5"), "warning")


def test_one_channel_of_two_ifs_is_a_series(pleat):
    masking = 30 * noise(seed=2)
    ifs = np.stack([train() + masking, -masking], axis=1)[:, :, None].astype("f4")
    pleat("search", write_filterbank("a.tim", ifs, BAND[:1], 0.01), *NARROW, *CPU, "-o", "out")
    assert_ranked_first()


def best_in(pleat, *files):
    flags = ("--dm", "0:200:25", "--period", "0.2:0.3", "--bins", "48:52", *CPU)
    pleat("search", *files, *flags, "-o", "out", "--overwrite")
    best = candidates()[0]
    return {key: float(best[key]) for key in ("period", "dm", "snr")}


def pulsar_in(frequencies):
    return dispersed_train(frequencies, 4096, 2e-3, period=0.2371, dm=100, snr=60)


@pytest.mark.parametrize("channels", [96, 336])
@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16, 32])
def test_same_pulsar_however_it_is_stored(pleat, channels, bits):
    falling = band(channels)
    data = quantised(pulsar_in(falling), bits)
    found = best_in(pleat, write_filterbank("a.fil", data, falling, 2e-3, bits))
    assert found["period"] == pytest.approx(0.2371, abs=1e-4)
    assert found["dm"] == 100
    rising = (data[:, ::-1], falling[::-1], 2e-3)
    others = [write_filterbank("b.fil", *rising, bits), write_psrfits("a.sf", *rising, bits)]
    if bits >= 8:
        others.append(write_hdf5("a.h5", data, falling, 2e-3))
    for other in others:
        assert best_in(pleat, other) == found | {"snr": pytest.approx(found["snr"], rel=0.01)}


def test_bitshuffled_parts_of_two_ifs(pleat):
    data = quantised(pulsar_in(BAND), 8)
    share = np.random.default_rng(2).integers(0, data, endpoint=True, dtype="u1")
    ifs = np.stack([share, data - share], axis=1)
    write_hdf5("a.h5", ifs[:1024], BAND, 2e-3, bitshuffle=True)
    write_hdf5("b.h5", ifs[1024:], BAND, 2e-3, mjd=later(2048), bitshuffle=True)
    whole = write_filterbank("a.fil", data.astype("f4"), BAND, 2e-3)
    assert best_in(pleat, "b.h5", "a.h5") == best_in(pleat, whole)


@pytest.mark.parametrize(("stated", "used"), [(1000, 1000), (769, 769), (768, 1024), (5, 1024)])
def test_nstot_trims_only_the_last_row(pleat, stated, used):
    path = write_psrfits("a.sf", np.ones((1024, 4), "u1"), band(4), 0.001, NSTOT=stated)
    assert pleat.json("info", path)["samples"] == used
    assert ("NSTOT" in pleat("info", path).stderr) == (stated != used)


@pytest.mark.parametrize("channels", [-5, 0])
def test_a_count_of_channels_under_1_is_refused(pleat, channels):
    path = write_filterbank("a.fil", np.ones((64, 4), "f4"), band(4), 0.001, nchans=channels)
    assert f"nchans is {channels}" in pleat("info", path, status=2).stderr


@pytest.mark.parametrize("flags", [("--dm", "0:200:5"), ("--dm", "0:200"), ("--zero-dm",)])
@pytest.mark.parametrize(("kept", "cause"), [(None, "No such file"), (0, "empty"), (50, "cut off")])
def test_the_readers_error_comes_before_any_about_the_flags(pleat, flags, kept, cause):
    whole = write_filterbank("whole.fil", np.ones((64, 4), "f4"), band(4), 0.001).read_bytes()
    if kept is not None:
        Path("a.fil").write_bytes(whole[:kept])
    assert cause in pleat("search", "a.fil", *flags, "--backend", "cpu", status=2).stderr
