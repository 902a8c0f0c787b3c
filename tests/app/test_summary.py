"""A search says what it searched and what it did, and stores that."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from conditioned import CONDITION, NOISE, add_conditioning, search_masked_filterbank
from support import CPU, DIRECT, NARROW, edit_results, messages, noise, write_presto

PLAIN = ("-c", "plain", *CPU)


def searched_lines(run):
    return re.findall(r"^info: searched (.*)", run.stderr, re.MULTILINE)


def test_a_search_with_no_candidate_says_what_it_covered(pleat):
    path = write_presto("noise.inf", noise())
    run = pleat("search", path, *NARROW, *PLAIN, "-o", "out")
    assert run.stdout == "No candidates.\n"
    # Boxcars of 1 bin in 52 to 9 bins in 48.
    assert searched_lines(run) == [
        "periods of 0.6 to 0.9 s, DM 12.5 and boxcars of 1.9 to 19% of a turn"
    ]
    assert pleat("search", path, *NARROW, *PLAIN, "-o", "quiet", "-q").stderr == ""


@pytest.mark.parametrize("flags", [NARROW, ("--period", "0.6:0.61", "--bins", "48:99"), DIRECT])
def test_the_widths_are_those_of_the_periodogram(pleat, series, flags):
    printed = pleat.json("search", series, *flags, *PLAIN, "--periodogram", "-o", "out")
    with h5py.File("out/results.h5") as results:
        tried = [
            (part["widths"][:] / part["bins"][:][:, None])[np.isfinite(part["snr"])]
            for part in results["periodogram/0"].values()
        ]
    ducys = np.concatenate(tried)
    assert printed["searched"]["ducy"] == {"min": ducys.min(), "max": ducys.max()}
    assert printed["searched"]["accel"] is None
    assert printed["conditioning"] is None


def test_merged_shards_and_lists_say_what_was_covered(pleat):
    paths = [write_presto(f"dm{dm}.inf", noise(seed=dm), dm=dm) for dm in (10, 20, 40)]
    flags = (*NARROW, *PLAIN, "--accel", "-4:4:2")
    for shard in (0, 1):
        pleat("search", *paths, *flags, "--shard", f"{shard}/2", "-o", f"part{shard}")
    (line,) = searched_lines(pleat("merge", "part0", "part1", "-o", "out"))
    assert "3 DMs of 10 to 40, accelerations of -4 to 4 m/s^2" in line
    assert pleat.json("merge", "part0", "part1", "-o", "again")["searched"] == {
        "series": 3,
        "period": {"min": 0.6, "max": 0.9},
        "dm": {"min": 10, "max": 40, "count": 3},
        "accel": {"min": -4, "max": 4, "count": 5},
        "jerk": None,
        "orbit": None,
        "ducy": {"min": 1 / 52, "max": 9 / 48},
    }
    Path("list.txt").write_text("dm10.inf\ndm40.inf\n")
    run = pleat("search", "--observations", "list.txt", *NARROW, *PLAIN, "-o", "survey")
    assert [line.split(", ")[1][:5] for line in searched_lines(run)] == ["DM 10", "DM 40"]


def test_what_conditioning_did_is_printed(pleat, series):
    search = ("search", series, *NARROW, *PLAIN, "-o", "out", "--resume")
    assert "mended" not in pleat(*search).stderr
    add_conditioning("out")
    assert (
        "info: mended 3 outliers, 1 constant run and 2 steps; kept 14 repeating pulses; whitened "
        "red noise below 0.4 Hz; removed mains at 60 Hz; allowed for skewed noise\n"
    ) in messages(pleat(*search), "info")
    counts = ("outliers", "runs", "steps", "pulses")
    values = {name: CONDITION[name] for name in ("knee", "mains", "skew")}
    assert pleat.json(*search)["conditioning"] == {
        "series": 1,
        **{name: {"count": CONDITION[name], "series": 1} for name in counts},
        **{name: {"min": value, "max": value, "series": 1} for name, value in values.items()},
    }


def test_the_flag_map_is_the_mask_also_after_a_merge(pleat):
    mask, frequencies = search_masked_filterbank(pleat, "-o", "out")
    search_masked_filterbank(pleat, "--shard", "0/1", "-o", "part")
    pleat("merge", "part", "-o", "merged")
    for folder in ("out", "merged"):
        with h5py.File(f"{folder}/results.h5") as results:
            stored = results["flag_map"]
            np.testing.assert_array_equal(stored["flagged"], mask)
            np.testing.assert_array_equal(stored["frequencies"], frequencies)
            assert stored.attrs["block_length"] == pytest.approx(1.024)
            assert stored["flagged"].compression == "gzip"


def test_a_damaged_flag_map_is_refused(pleat):
    mask, frequencies = search_masked_filterbank(pleat, "-o", "out")
    for name, values, cause in [
        ("flagged", mask.T, "do not fit together"),
        ("flagged", mask.ravel(), "do not fit together"),
        ("flagged", mask[:0], "do not fit together"),
        ("frequencies", frequencies * np.nan, "impossible"),
    ]:
        with edit_results(shutil.copy("out/results.h5", "bad.h5")) as results:
            del results["flag_map"][name]
            results["flag_map"][name] = values
        assert cause in pleat("report", "bad.h5", status=2).stderr


def test_python_loads_and_saves_what_was_done(pleat, series, monkeypatch):
    folder = pleat.path.parents[1] / "python"
    if not any(folder.glob("pleat/_native*.so")):
        pytest.skip("the Python package was not built: configure with -DPLEAT_PYTHON=ON")
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    package = importlib.import_module("pleat")

    mask, frequencies = search_masked_filterbank(pleat, "-o", "out")
    add_conditioning("out")
    package.load("out").save("saved")
    results = package.load("saved")
    assert results.flag_map["flagged"].dtype == bool
    np.testing.assert_array_equal(results.flag_map["flagged"], mask)
    np.testing.assert_array_equal(results.flag_map["frequencies"], frequencies)
    assert results.flag_map["block_length"] == pytest.approx(1.024)
    assert {name: results.conditions[0][name] for name in CONDITION} == CONDITION
    for name, column in NOISE.items():
        np.testing.assert_array_equal(results.noise[name], column)
    assert results.lines.tolist() == [(2, 2.5, False), (470, 478, False), (9, 10, True)]

    pleat("search", series, *NARROW, *PLAIN, "-o", "plain")
    plain = package.load("plain")
    assert plain.flag_map is None
    assert len(plain.conditions) == len(plain.noise) == len(plain.lines) == 0
