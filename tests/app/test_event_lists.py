"""Photons' times of arrival, in FITS, text and arrays."""

from pathlib import Path

import numpy as np
import pytest

from photons import DAY, arrivals, rayleigh, write_table
from support import CPU, assert_only_source, candidates, messages, unflagged

PERIOD = 1.2345
SEARCH = (*CPU, "--period", "0.5:8", "-o", "out", "--overwrite")
BARYCENTRIC = {"TIMEREF": "SOLARSYSTEM"}


@pytest.mark.parametrize(
    ("name", "flags", "period"),
    [
        ("sgr1830kgfilt.evt", (), 10.4157),
        ("B1509_RXTE_short.fits", ("--period", "0.1:2"), 0.151605),
        ("tess_lc.fits", ("--invert",), 3.289 * DAY),
    ],
)
@pytest.mark.slow
def test_real_source_is_first(pleat, real_data, name, flags, period):
    pleat("search", real_data / "photons" / name, *flags, *CPU, "-o", "out")
    assert_only_source(period, rel=5e-4, snr=20)


@pytest.mark.parametrize("form", ["fits", "days", "headed", "bare", "ms", "npy", "channels"])
def test_every_form_gives_the_snr_of_a_rayleigh_test(pleat, form):
    times = arrivals(8000, 300, PERIOD)
    path, flags = Path("events.txt"), ()
    if form == "fits":
        path = write_table("a.evt", {"TIME": 5e8 + times}, **BARYCENTRIC)
    elif form == "days":
        path = write_table("a.evt", {"TIME": times / DAY}, TIMEUNIT="d", **BARYCENTRIC)
    elif form == "headed":
        np.savetxt(path, np.random.default_rng(1).permutation(times), header="Time", comments="")
    elif form == "bare":
        np.savetxt(path, times)
        flags = ("--tsamp", 0.01)
    elif form == "ms":
        np.savetxt(path, 1000 * times, "%.1f", header="time (ms)")
    elif form == "npy":
        np.save(path := Path("a.npy"), 5e8 + times)
    else:
        np.savetxt(path, np.c_[times, times % 7], delimiter=",", header="TIME,PI", comments="")
    pleat("search", path, *flags, *SEARCH)
    row = assert_only_source(PERIOD)
    assert float(row["refined_snr"]) == pytest.approx(rayleigh(times, PERIOD), rel=0.06)


def test_only_times_that_all_tables_call_good_are_used(pleat):
    # Outside them, a flare pulses at another period.
    good = [[(200, 300), (0, 100), (100, 150.003), (150.005, 160)], [(20, 400)]]
    flare = arrivals(30000, 400, 0.777, share=1, seed=2)
    flare = flare[(flare < 20) | ((flare > 160) & (flare < 200)) | (flare > 300)]
    source = arrivals(12000, 400, PERIOD)
    keys = {"TIMEZERO": 1000.0, "MJDREFI": 56658, "MJDREFF": 0.5, **BARYCENTRIC}
    path = write_table("a.evt", {"TIME": np.sort(np.r_[source, flare])}, good=good, **keys)
    header = pleat.json("info", path)
    assert header["mjd"] == pytest.approx(56658.5 + 1020 / DAY, abs=1e-9)
    assert header["duration"] == pytest.approx(280, abs=0.01)
    assert header["barycentric"] is True
    run = pleat("search", path, *SEARCH)
    kept = source[((source > 20) & (source < 160)) | ((source > 200) & (source < 300))]
    row = assert_only_source(PERIOD)
    assert float(row["refined_snr"]) == pytest.approx(rayleigh(kept, PERIOD), rel=0.06)
    assert messages(run, "warning") == ""


def test_gaps_are_found_in_a_list_without_good_times(pleat):
    times = arrivals(9000, 900, PERIOD)
    times = times[times % 95 < 40]
    np.save("a.npy", times)
    pleat("search", "a.npy", *CPU, "--period", "0.5:300", "-o", "out")
    assert_only_source(PERIOD, snr=0.8 * rayleigh(times, PERIOD))


def test_energies_and_weights_pick_the_source_from_its_background(pleat):
    source, background = arrivals(1500, 300, PERIOD, share=0.5), arrivals(60000, 300, seed=2)
    is_source = np.r_[np.ones(source.size), np.zeros(background.size)]
    columns = {
        "TIME": np.r_[source, background],
        "PI": np.where(is_source, 200, 201).astype("i2"),
        "Chance": np.where(is_source, 0.9, 0.001),
    }
    path = write_table("a.evt", columns, good=[[(0, 300)]], **BARYCENTRIC)
    pleat("search", path, *SEARCH)
    assert unflagged() == []
    for flags in ("--energy", "30:200"), ("--weights", "chance"):
        pleat("search", path, *flags, *SEARCH)
        row = assert_only_source(PERIOD)
        assert float(row["refined_snr"]) == pytest.approx(rayleigh(source, PERIOD), rel=0.06)


@pytest.mark.parametrize("is_stated", [True, False])
def test_frames_of_a_camera_are_no_source(pleat, is_stated):
    frame = 0.0733645
    times = 1e8 + np.floor(arrivals(50000, 500, 4.321, share=0.1) / frame) * frame
    keys = {"TIMEDEL": frame} if is_stated else {}
    pleat("search", write_table("a.evt", {"TIME": times}, **keys), *CPU, "-o", "out")
    assert_only_source(4.321, snr=12)


@pytest.mark.parametrize("count", [100, 3000, 300_000])
def test_unpulsed_events_give_nothing(pleat, count):
    np.save("a.npy", arrivals(count, 100, seed=count))
    pleat("search", "a.npy", *CPU, "-o", "out")
    assert unflagged() == []


def test_spacecraft_motion_is_warned_of_only_where_it_smears(pleat):
    keys = {"TIMEREF": "LOCAL", "TIMESYS": "TT", "MJDREF": 58000.0}
    path = write_table("a.evt", {"TIME": arrivals(3000, 3000)}, good=[[(0, 3000)]], **keys)
    assert pleat.json("info", path)["mjd"] == pytest.approx(58000 - 69.184 / DAY, abs=1e-9)
    assert "mission's own tool" in pleat("plan", path, *CPU, "--period", "1:2").stderr
    assert "mission's own tool" not in pleat("plan", path, *CPU, "--period", "5min:10min").stderr


def test_shards_of_an_event_list_merge_to_the_whole(pleat):
    columns = {"TIME": arrivals(8000, 300, PERIOD)}
    columns["PHA"] = np.arange(columns["TIME"].size) % 4
    flags = (write_table("a.evt", columns), *CPU, "--energy", "0:2", "--period", "1:4")
    pleat("search", *flags, "-o", "whole")
    for i in range(2):
        pleat("search", *flags, "--shard", f"{i}/2", "-o", i)
    pleat("merge", 0, 1, "-o", "out")
    assert candidates() == candidates("whole") != []
    run = pleat("search", *flags[:3], *flags[5:], "--resume", "-o", "whole", status=2)
    assert "--energy" in run.stderr


def test_a_fast_pulsar_is_folded_at_its_own_resolution(pleat):
    times = arrivals(8000, 20, 0.003)
    np.save("a.npy", times)
    pleat("fold", "a.npy", "--period", "3ms", *CPU, "-o", "out")
    assert float(candidates()[0]["refined_snr"]) == pytest.approx(rayleigh(times, 0.003), rel=0.06)


@pytest.mark.parametrize(
    ("columns", "keys", "flags", "cause"),
    [
        ({"CHANNEL": [1], "COUNTS": [2]}, {"extension": "SPECTRUM"}, (), "SPECTRUM of 1 rows"),
        ({"TIME": [1.0], "QPARAM": [2]}, {"extension": "ATT"}, (), "--column names"),
        ({"TIME": np.zeros(0)}, {}, (), "no rows"),
        ({"TIME": np.ones((9, 2))}, {}, (), "not one number"),
        ({"TIME": np.arange(99.0)}, {"TIMEUNIT": "ticks"}, (), "'ticks'"),
        ({"TIME": np.arange(99.0)}, {"good": [[(0, 9)], [(10, 20)]]}, (), "no good times"),
        ({"TIME": np.arange(99.0)}, {}, ("--energy", "1:2"), "no column PI"),
        ({"TIME": np.arange(99.0), "PI": np.ones(99)}, {}, ("--energy", "2:9"), "only 0 events"),
        ({"TIME": np.arange(99.0)}, {}, ("--weights", "w"), "no column 'w'"),
        ({"TIME": arrivals(99, 1e9)}, {}, ("--period", "1ms:1s"), "narrow --period"),
        ({"TIME": arrivals(99, 1e9)}, {}, ("--period", "1ms:1s", "--method", "ffa"), "binning"),
    ],
)
def test_bad_table_is_refused_with_its_cause(pleat, columns, keys, flags, cause):
    run = pleat("search", write_table("a.fits", columns, **keys), *flags, *CPU, status=2)
    assert "a.fits" in messages(run, "error")
    assert cause in messages(run, "error")


@pytest.mark.parametrize("key", [b"NAXIS2", b"TFIELDS", b"TFORM1", b"END"])
def test_damaged_good_times_are_not_passed_over(pleat, key):
    path = write_table("a.evt", {"TIME": arrivals(3000, 30)}, good=[[(0, 10), (20, 30)]])
    whole = path.read_bytes()
    at = whole.rindex(key.ljust(8))
    for copy in whole[:at], whole[:at] + b"SPOILT".ljust(80) + whole[at + 80 :]:
        path.write_bytes(copy)
        assert "cut off or damaged" in pleat("info", path, status=2).stderr


def test_column_name_that_fills_its_card_is_refused(pleat):
    path = write_table("a.evt", {"TIME": arrivals(3000, 30)})
    card = b"TTYPE1  = 'TIME    '".ljust(80)
    path.write_bytes(path.read_bytes().replace(card, b"TTYPE1  = ".ljust(80, b"x")))
    assert "damaged" in pleat("info", path, status=2).stderr


def test_image_and_cut_off_list_are_told_apart(pleat):
    from astropy.io import fits

    fits.writeto("sky.fits", np.zeros((4, 4)))
    assert "holds an image" in pleat("info", "sky.fits", status=2).stderr
    path = write_table("a.evt", {"TIME": arrivals(3000, 30)})
    path.write_bytes(path.read_bytes()[:12000])
    assert "cut off" in pleat("info", path, status=2).stderr
