"""The Python package does what the command line does, and shows its results."""

import csv
import os
import pickle
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, write_filterbank
from photons import arrivals, write_table
from pointings import LONE, SEARCH, write_beam
from single_pulses import sporadic, write_bursts
from support import (
    CPU,
    NARROW,
    PERIOD,
    TSAMP,
    bytes_under,
    candidates,
    files_in,
    train,
    write_presto,
    write_sigproc,
)

RANGE = {"period": (0.6, 0.9), "bins": (48, 52)}
WIDE = {"period": (0.5, 2), "bins": (120, 130)}


@pytest.fixture
def searcher(package):
    return package.Searcher("cpu")


def assert_same_candidates(first="a", second="b"):
    assert candidates(first)
    assert candidates(first) == candidates(second)


def test_a_table_is_read_as_the_flags_say(pleat, searcher):
    minutes = np.arange(8192) * TSAMP / 60
    np.savetxt("a.csv", np.c_[minutes, train(0.8), 100 - train()], delimiter=",")
    flags = ("--time-unit", "min", "--column", 3, "--invert", "--time", "5:1min")
    pleat("search", "a.csv", *flags, "--position", "18:30:00,-06:45", *NARROW, *CPU, "-o", "a")
    options = {"time_unit": "min", "column": 3, "invert": True, "time": (5, "1min")}
    found = searcher.search(
        "a.csv", **options, position=("18:30:00", "-06:45"), **RANGE, output="b"
    )
    assert_same_candidates()
    best = found.candidates[0]
    assert (best["period"], best["ra"]) == pytest.approx((PERIOD, 277.5), rel=2e-3)
    assert best["depth"] > 0


def test_raw_samples_and_events(pleat, package, searcher):
    np.round(train() * 16).astype("i2").tofile("a.raw")
    header = package.info("a.raw", format="raw", dtype=np.int16, tsamp=TSAMP, position=(10, -5))
    assert (header["samples"], header["duration"], header["dec"]) == (8192, 8192 * TSAMP, -5)
    assert header["mjd"] is header["channels"] is None

    times = arrivals(4000, 200, PERIOD)
    random = np.random.default_rng(1)
    columns = {
        "TIME": times,
        "PI": random.integers(0, 99, len(times)),
        "W": random.random(len(times)),
    }
    write_table("a.evt", columns)
    flags = ("--energy", "20:80", "--weights", "W", "--period", PERIOD)
    pleat("fold", "a.evt", *flags, *CPU, "-o", "a")
    searcher.fold("a.evt", f"{1000 * PERIOD}ms", energy=(20, 80), weights="W", output="b")
    assert_same_candidates()


def test_arrays_can_be_inverted(package, searcher):
    spectra = np.round(128 - 16 * dispersed_train(band(8), 4096, TSAMP, PERIOD, 0)).astype("u1")
    for data, options in [
        (100 - train(), {"tsamp": TSAMP}),
        (package.Spectra(spectra, TSAMP, band(8)), {"dm": 0}),
    ]:
        profile = searcher.fold(data, PERIOD, invert=True, **options).folds[1]["profile"]
        profile -= np.median(profile)
        assert profile.max() > 2 * -profile.min() > 0


def test_fold_with_an_ephemeris(pleat, searcher, series):
    Path("a.par").write_text(f"PSRJ J0000+00\nF0 {1 / PERIOD}\nPEPOCH 59000.5\nUNITS TDB\n")
    pleat("fold", series, "--par", "a.par", "--fixed", *CPU, "-o", "a")
    best = searcher.fold(series, par="a.par", fixed=True, output="b").candidates[0]
    assert_same_candidates()
    assert best["refined_period"] == pytest.approx(PERIOD, rel=1e-9)
    assert np.isnan(best["refined_period_err"])


def test_dedisperse(pleat, package, searcher):
    data = dispersed_train(band(16), 4096, TSAMP, PERIOD, 300).astype("f4")
    write_filterbank("a.fil", data, band(16), TSAMP)
    assert package.info("a.fil")["channels"] == 16
    pleat("dedisperse", "a.fil", "--dm", "0:300:300", "--flag-channels", "2,5", *CPU, "-o", "a")
    made = searcher.dedisperse("a.fil", dm=(0, 300, 300), flag_channels=[2, 5])
    assert [(own.dm, own.tsamp) for own in made] == [(0, TSAMP), (300, TSAMP)]
    for own in made:
        np.testing.assert_array_equal(own.samples, np.fromfile(f"a/a_DM{own.dm:.2f}.dat", "f4"))


def test_surveys(pleat, package, searcher):
    files = [write_beam(f"{i}.tim", {LONE: 12}, (10, -30), 59000.0 + i, seed=i) for i in range(2)]
    Path("list.txt").write_text("0.tim\n1.tim\n")
    pleat("stack", *files, *SEARCH, "-o", "a")
    assert searcher.stack([files[0], files[1:]], "b", **WIDE).candidates[0]["snr"] > 14
    assert_same_candidates()

    pleat("search", "--observations", "list.txt", *SEARCH, "-o", "whole")
    for part in range(2):
        rows = searcher.search_list("list.txt", f"part{part}", shard=(part, 2), **WIDE)
        assert rows[["name", "status"]].tolist() == [(str(part), "done")]
    assert package.merge(["part0", "part1"], "merged").candidates[0]["sightings"] == 2
    assert_same_candidates("whole", "merged")

    pleat("shortlist", "whole", "--beam-width", 9, "--candyjar", "-o", "c")
    package.shortlist("whole", "d", beam_width=9, candyjar=True)
    assert_same_candidates("c", "d")
    assert bytes_under("c/candyjar") == bytes_under("d/candyjar") != {}


def test_completeness(pleat, searcher, series):
    pleat("completeness", series, *NARROW, "--rounds", 1, "--sefd", 30, *CPU, "-o", "a")
    table = searcher.completeness(series, "b", rounds=1, sefd=30, **RANGE)
    with Path("a/completeness.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(table.dtype.names) == list(rows[0])
    for name in ("period", "ducy", "injections"):
        assert table[name] == pytest.approx([float(row[name]) for row in rows], rel=1e-3)
    assert Path("a/completeness.csv").read_text() == Path("b/completeness.csv").read_text()


def test_bad_options_are_refused(package, searcher, series):
    for kind, words, options in [
        (ValueError, "no unit of time", {"time_unit": "furlong"}),
        (ValueError, "does not go with", {"column": 2}),
        (ValueError, "not one of int8", {"format": "raw", "dtype": ">f4"}),
        (ValueError, "start, end", {"time": (9, 3)}),
        (ValueError, "no time", {"period": ("soon", 2)}),
        (ValueError, "RA, Dec", {"position": (10, 95)}),
        (ValueError, "min, max", {"energy": (np.nan, 3)}),
        (ValueError, "need an output", {"shard": (0, 2)}),
        (TypeError, "two values", {"time": 5}),
        (TypeError, "pdot", {"pdot": 0}),
        (FileNotFoundError, "absent.par", {"par": "absent.par"}),
    ]:
        with pytest.raises(kind, match=words):
            searcher.search(series, **options)
    for kind, words, call in [
        (TypeError, "column is for files", lambda: searcher.search(train(), tsamp=1, column=2)),
        (ValueError, "give the period", lambda: searcher.fold(series)),
        (ValueError, "only a filterbank", lambda: searcher.dedisperse(series, dm=0)),
        (TypeError, "each epoch", lambda: searcher.stack(series, "out")),
        (ValueError, "no shard", lambda: package.merge([], "out")),
        (ValueError, "jpg", lambda: searcher.fold(series, PERIOD).draw("a.jpg")),
        (ValueError, "rank 2", lambda: searcher.fold(series, PERIOD).draw("a.png", 2)),
    ]:
        with pytest.raises(kind, match=words):
            call()


class Cells(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_results_show_as_tables(searcher):
    name = "<img src=x>&amp;\x1b.tim"
    write_sigproc(name, train())
    results = searcher.search(name, **RANGE)
    best = results.candidates[0]
    title, names, first, *_ = repr(results).splitlines()
    shown = dict(zip(names.split(), first.split(), strict=False))
    assert (title, shown["rank"], shown["snr"]) == ("Candidates", "1", f"{best['snr']:.1f}")
    assert float(shown["period"]) == pytest.approx(best["period"], rel=1e-9)
    assert max(map(len, repr(results).splitlines())) <= 100
    assert shown["period"] in Cells(results._repr_html_()).texts

    chosen = results.candidates[["rank", "file"]]
    cells = Cells(chosen._repr_html_())
    assert cells.tags == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert cells.texts[:4] == ["rank", "file", "1", r"<img src=x>&amp;\x1b.tim"]
    assert "\x1b" not in str(chosen)
    assert type(results.candidates["snr"]) is type(chosen == chosen) is np.ndarray
    assert repr(pickle.loads(pickle.dumps(results.candidates))) == repr(results.candidates)
    assert "the first 20 of 50 rows" in repr(results.peaks[[0] * 50])

    write_bursts(sporadic(turns=(2, 9), snr=20))
    results = searcher.search("bursts.fil", dm=(0, 400), **RANGE)
    assert f"{results.bursts[0]['time']:.10g}" in repr(results).split("Bursts")[1]


def test_numpy_alone_is_enough(pleat, package):
    write_presto("a.inf", train())
    script = """
import sys
sys.modules.update(pandas=None, matplotlib=None)
import pleat
results = pleat.Searcher("cpu").search("a.inf", period=(0.6, 0.9))
print(results)
results.draw("best.png")
results.save("out")
"""
    environment = os.environ | {"PYTHONPATH": sys.path[0]}
    assert "0.737" in subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    )
    pleat("report", "out", "--png", "--set", "report.candidates=1")
    assert files_in("out/png") == ["cand1.png"]
    assert Path("best.png").read_bytes() == Path("out/png/cand1.png").read_bytes()
