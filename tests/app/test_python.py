"""The Python package, as a build with -DPLEAT_PYTHON=ON leaves it in python/ beside bin/."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from support import CPU, NARROW, PERIOD, SAMPLES, TSAMP, files_in, noise, train, write_presto

RANGE = {"period": (0.6, 0.9), "bins": (48, 52)}


@pytest.fixture
def searcher(package):
    return package.Searcher("cpu", threads=1)


def best(results):
    return results.candidates[0]


def assert_finds(results, period=PERIOD):
    assert abs(SAMPLES * TSAMP * (1 / best(results)["period"] - 1 / period)) < 0.1


def test_results_are_those_of_the_command(pleat, package, searcher, series):
    pleat("search", series, "--period", "0.3:1.6", "--set", "refine.candidates=2", *CPU, "-o", "a")
    results = searcher.search(series, period=(0.3, 1.6), settings={"refine.candidates": 2})
    results.save("b")
    assert files_in("a") == files_in("b")
    assert Path("a/candidates.csv").read_bytes() == Path("b/candidates.csv").read_bytes()

    written = pd.read_csv("a/candidates.csv")
    assert len(written) > 2
    for found in (results, package.load("a"), package.load("b/results.h5")):
        table = pd.DataFrame(found.candidates)
        assert list(table) == list(written)
        for name, column in table.items():
            if column.dtype.kind == "f":  # to the digits that the file has
                digits = {"rtol": 5e-3} if "_err" in name else {"rtol": 1e-5}
                digits["atol"] = 5e-3 if "snr" in name or "log10" in name else 0
                digits["atol"] += 1e-6 * (name in ("ra", "dec"))
                np.testing.assert_allclose(column, written[name], **digits, err_msg=name)
            else:
                absent = 0 if column.dtype.kind == "i" else ""
                assert list(column) == [absent if pd.isna(v) else v for v in written[name]], name
        with h5py.File("a/results.h5") as file:
            for name in found.peaks.dtype.names:
                np.testing.assert_array_equal(found.peaks[name], file["peaks"][name])
            assert set(found.folds[1]) == set(file["folds/1"])
            for name, values in found.folds[1].items():
                np.testing.assert_array_equal(values, file["folds/1"][name])
    with pytest.raises(FileExistsError):
        results.save("a")
    results.save("a", overwrite=True)


def test_the_periodogram_is_that_of_the_command(pleat, searcher, series):
    ranges = [{"period": [1, 1.2], "bins": [90, 99]}, {"period": [0.6, 0.9], "bins": [48, 52]}]
    pleat("search", series, "--set", f"ranges={ranges}", "--periodogram", *CPU, "-o", "out")
    ours = searcher.periodogram(series, settings={"ranges": ranges})
    assert np.all(np.diff(ours.periods) >= 0)  # two numbers of bins can meet at one period
    with h5py.File("out/results.h5") as file:
        for part in file["periodogram/0"].values():
            rows = np.isin(ours.periods, part["periods"])
            columns = np.isin(ours.widths, part["widths"])
            np.testing.assert_array_equal(ours.snr[rows][:, columns], part["snr"])
            np.testing.assert_array_equal(ours.bins[rows], part["bins"])
            assert np.isnan(ours.snr[rows][:, ~columns]).all()


def test_every_layout_of_an_array_gives_the_same(pleat, searcher):
    whole = np.round(train() * 16)
    pleat("search", write_presto("whole.inf", whole), *NARROW, *CPU, "-o", "out")
    expected = pd.read_csv("out/candidates.csv").iloc[0]
    packed = np.zeros(SAMPLES, [("pad", "u1"), ("value", "f8")])
    packed["value"] = whole
    for layout in (
        whole.astype("f4"),
        whole.astype("f2"),
        whole.astype(">f4"),
        whole.astype(">i2"),
        (whole + 128).astype("u1"),
        whole.astype("i8") + 10**15,
        whole + 1e13,
        np.repeat(whole.astype("f4"), 3)[::3],
        whole[::-1].copy()[::-1],
        packed["value"],
        whole.tolist(),
        pd.Series(whole),
    ):
        before = np.array(layout)
        found = best(searcher.search(layout, tsamp=TSAMP, **RANGE))
        assert found["period"] == pytest.approx(expected["period"], rel=1e-11)
        assert found["snr"] == pytest.approx(expected["snr"], abs=1e-3)
        np.testing.assert_array_equal(layout, before)


def test_masked_samples_count_as_missing_and_are_logged(searcher, caplog):
    whole = np.round(train() * 16)
    bad = np.arange(SAMPLES) % 50 == 0
    gaps = searcher.search(np.where(bad, np.nan, whole), tsamp=TSAMP, **RANGE)
    assert_finds(gaps)
    assert f"{bad.sum()} of {SAMPLES} samples" in caplog.text
    assert {(record.name, record.levelno) for record in caplog.records} == {
        ("pleat", logging.WARNING)
    }
    masked = np.ma.array(np.where(bad, 30000, whole).astype("i2"), mask=bad)
    found = searcher.search(masked, tsamp=TSAMP, **RANGE)
    assert best(found)["snr"] == pytest.approx(best(gaps)["snr"], abs=1e-3)


def test_dm_trials(package, searcher):
    trials = [package.Series(train(snr=snr), TSAMP, dm) for dm, snr in [(0, 9), (5, 30), (9, 12)]]
    results = searcher.search([*trials, package.Series(np.ones(SAMPLES), TSAMP, 7)], **RANGE)
    assert (best(results)["dm"], best(results)["file"]) == (5, "array 1")
    assert "constant" in results.skipped["array 3"]
    assert best(searcher.search(trials, dm=(6, 10), **RANGE))["dm"] == 9


def test_spectra_and_plots(package, searcher):
    frequencies = np.linspace(500, 350, 16)
    delays = 40 * (frequencies**-2 - 500.0**-2) / 2.41e-4
    turns = (np.arange(SAMPLES)[:, None] * TSAMP - delays) / PERIOD
    values = noise(SAMPLES * 16).reshape(SAMPLES, 16) + 0.4 * (turns % 1 < 0.05)
    for stored in (np.round(values * 16 + 128).astype("u1"), np.asfortranarray(values + 1e9)):
        spectra = package.Spectra(stored, TSAMP, frequencies)
        results = searcher.search(spectra, dm=(0, 80, 10), **RANGE)
        assert_finds(results)
        assert best(results)["dm"] == 40
    folded = searcher.fold(spectra, PERIOD, dm=40)
    assert abs(best(folded)["refined_period"] - PERIOD) < 5 * best(folded)["refined_period_err"]

    pytest.importorskip("matplotlib").use("agg")
    figure = results.plot()
    labels = [axes.get_ylabel() for axes in figure.axes]
    assert {"Time (s)", "Frequency (MHz)", "S/N"} <= set(labels)
    phases, profile = figure.axes[0].lines[-1].get_data()
    assert phases[np.argmax(profile)] % 1 < 0.06
    figure.savefig("candidate.png", dpi=30)
    periods, snr = searcher.periodogram(spectra, dm=40, **RANGE).plot().lines[0].get_data()
    assert periods[np.argmax(snr)] == pytest.approx(PERIOD, abs=1e-3)


def test_noise_gives_an_empty_table(searcher):
    table = pd.DataFrame(searcher.search(noise(), tsamp=TSAMP, **RANGE).candidates)
    assert table.empty
    assert list(table)[:2] == ["rank", "period"]


def test_ordinary_exceptions(package, searcher, series):
    Path(odd := os.fsdecode(b"\xff.tim")).touch()
    spectra = package.Spectra(np.ones((64, 2)), 1, [400, 500])
    for kind, words, call in [
        (FileNotFoundError, "absent.inf", lambda: searcher.search([series, "absent.inf"])),
        (FileNotFoundError, "a.yaml", lambda: searcher.search(series, config="a.yaml")),
        (FileNotFoundError, "results.h5", lambda: package.load(".")),
        (ValueError, "survey", lambda: searcher.search(series, config="servey")),
        (ValueError, f"{odd}: the file is empty", lambda: searcher.search(odd)),
        (ValueError, "nearest valid", lambda: searcher.search(series, settings={"mains": 50})),
        (ValueError, "impossible", lambda: searcher.search(series, period=(2, 1))),
        (ValueError, "nothing to search", lambda: searcher.search([])),
        (ValueError, "no samples", lambda: searcher.search(np.zeros(0), tsamp=1)),
        (ValueError, "sample time", lambda: searcher.search(train(), tsamp=np.nan)),
        (ValueError, "one dimension", lambda: searcher.search(np.ones((9, 9)), tsamp=1)),
        (ValueError, "constant", lambda: searcher.periodogram(np.ones(999), tsamp=1)),
        (ValueError, "one series", lambda: searcher.periodogram(series, accel=(0, 900, 300))),
        (ValueError, "period is", lambda: searcher.fold(series, -1)),
        (ValueError, "give the DM", lambda: searcher.fold(spectra, 5)),
        (ValueError, "not one of", lambda: package.Searcher("gpu")),
        (TypeError, "tsamp", lambda: searcher.search(train())),
        (TypeError, "real numbers", lambda: searcher.search(train() * 1j, tsamp=1)),
        (TypeError, "perod", lambda: searcher.search(series, perod=(1, 2))),
        (TypeError, "bins", lambda: searcher.fold(series, 1, bins=(1, 2))),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert_finds(searcher.search(series, **RANGE))


def test_threads_share_a_searcher_or_have_their_own(package, searcher):
    def run(index):
        period = 0.65 + index / 40
        own = searcher if index % 2 else package.Searcher("cpu", threads=2)
        own.search(train(period), tsamp=TSAMP, **RANGE).save(f"out{index}")
        assert_finds(package.load(f"out{index}"), period)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(8)))


def test_ctrl_c_returns_at_once_and_stops_the_search(package, searcher, monkeypatch):
    samples = train()
    samples[0] = np.nan  # so that each series is logged as it is read
    read, returned = [], threading.Event()

    def press_and_hold_the_search(*message):
        read.append(message)
        if len(read) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            returned.wait()

    monkeypatch.setattr(logging.getLogger("pleat"), "warning", press_and_hold_the_search)
    with pytest.raises(KeyboardInterrupt):
        searcher.search([package.Series(samples, TSAMP)] * 1000, **RANGE)
    returned.set()
    assert_finds(searcher.search(train(), tsamp=TSAMP, **RANGE))
    assert len(read) < 1000


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_makes_its_own_searcher(package):
    searcher = package.Searcher("cpu", threads=2)
    searcher.search(train(), tsamp=TSAMP, **RANGE)

    def child():
        with pytest.raises(RuntimeError, match="fork"):
            searcher.search(train(), tsamp=TSAMP)
        assert_finds(package.Searcher("cpu", threads=2).search(train(), tsamp=TSAMP, **RANGE))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.parametrize("kind", ["file", "series", "spectra"])
def test_search_into_a_folder_is_resumed(package, searcher, series, kind, caplog):
    values = train() if kind == "series" else np.tile(train(), (2, 1)).T.copy()
    data = {
        "file": series,
        "series": package.Series(values, TSAMP),
        "spectra": package.Spectra(values, TSAMP, [1401, 1400]),
    }[kind]
    options = RANGE | ({"dm": 0} if kind == "spectra" else {})
    expected = searcher.search(data, **options).candidates["snr"].tolist()
    assert searcher.search(data, **options, output="out").candidates["snr"].tolist() == expected
    assert package.load("out").candidates["snr"].tolist() == expected

    with caplog.at_level(logging.INFO, "pleat"):
        again = searcher.search(data, **options, output="out", resume=True)
    assert "already complete" in caplog.text
    assert again.candidates["snr"].tolist() == expected
    with pytest.raises(ValueError, match="overwrite"):
        searcher.search(data, **options, output="out")
    with pytest.raises(ValueError, match="snr_min"):
        searcher.search(data, **options, snr_min=9, output="out", resume=True)
    if kind != "file":
        values[SAMPLES // 3] += 1
        with pytest.raises(ValueError, match="has changed"):
            searcher.search(data, **options, output="out", resume=True)


def test_python_goes_on_from_the_commands_journal(pleat, searcher, series, caplog):
    files = [series, "late.inf"]
    Path("late.inf").touch()
    pleat("search", *files, *NARROW, *CPU, "-o", "out", status=3)
    write_presto("late.inf", train(0.8))
    with caplog.at_level(logging.INFO, "pleat"):
        results = searcher.search(files, **RANGE, output="out", resume=True)
    assert "1 trials already searched" in caplog.text
    assert set(results.peaks["series"]) == {0, 1}


def test_two_devices_share_a_search(pleat, package, series):
    write_presto("other.inf", train(0.8))
    script = f"""
import pleat
searcher = pleat.Searcher(device=[0, 1])
peaks = searcher.search([{str(series)!r}, "other.inf"], **{RANGE}).peaks
print(searcher.device.count(", ") + 1, *sorted(set(peaks["series"])))
"""
    changed = {"POCL_DEVICES": "pthread pthread", "PYTHONPATH": sys.path[0]}
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, env=os.environ | changed, text=True) == "2 0 1\n"
