"""What a search writes, and that it writes it whole or not at all."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

from support import (
    CPU,
    DIRECT,
    NARROW,
    OPENCL,
    REPOSITORY,
    SAMPLES,
    TIMEOUT,
    TSAMP,
    assert_ranked_first,
    bytes_under,
    candidates,
    edit_results,
    files_in,
    messages,
    noise,
    train,
    with_room,
    write_presto,
    write_sigproc,
)

COLUMNS = "rank,period,freq,dm,accel,snr,width,ducy,phase,harmonic_of,flags,file"


def test_csv_and_h5_list_the_same_candidates_best_first(pleat, series):
    pleat("search", series, *CPU, "-o", "out")
    written = [
        "bursts.csv",
        "bursts.singlepulse",
        "candidates.candfile",
        "candidates.csv",
        "par",
        "prepfold.txt",
        "report.html",
        "results.h5",
    ]
    assert files_in("out") == written
    assert Path("out/candidates.csv").read_text().startswith(COLUMNS)
    rows = candidates()
    assert len(rows) > 1
    assert [int(row["rank"]) for row in rows] == list(range(1, len(rows) + 1))
    with h5py.File("out/results.h5") as results:
        table = {name: column[:] for name, column in results["candidates"].items()}
    for name in ("rank", "period", "freq", "dm", "accel", "snr", "width", "ducy", "phase"):
        np.testing.assert_allclose([float(row[name]) for row in rows], table[name], atol=1e-3)
    assert np.all(np.diff(table["snr"]) <= 0)
    assert table["snr"][-1] >= 7
    np.testing.assert_allclose(table["period"] * table["freq"], 1)
    np.testing.assert_allclose(table["ducy"], table["width"] / table["bins"])


@pytest.mark.parametrize("name", ["a,b.tim", 'say "hi".tim', "=1+1.tim", "a\\b.tim", "é {}.tim"])
def test_awkward_file_names_survive_the_csv(pleat, name):
    pleat("search", write_sigproc(name, train()), *NARROW, *CPU, "-o", "out")
    best = candidates()[0]
    assert Path(best["file"]).samefile(name)
    assert not best["file"].startswith("="), "a spreadsheet would run it as a formula"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (b"a\nerror: b", r"a\nerror: b"),
        (b"a\x1b[2J\t\x7f", r"a\x1b[2J\t\x7f"),
        (b"caf\xe9 \xc3\xa9t\xc3\xa9\xc3", r"caf\xe9 été\xc3"),
    ],
)
def test_names_reach_no_text_raw(pleat, name, shown):
    data = train()
    data[5] = np.nan
    run = pleat("search", write_sigproc(os.fsdecode(name), data), *NARROW, *CPU, "-o", "out")
    assert candidates()[0]["file"] == shown
    assert messages(run, "warning").splitlines() == [
        f"warning: {shown}: 1 of {SAMPLES} samples are NaN or infinite or in gaps, and are left out"
    ]
    for text in (run.stdout, run.stderr, Path("out/prepfold.txt").read_text()):
        assert text.replace("\n", "").isprintable()


def test_the_manuals_recipe_for_a_table_gives_text(pleat, series):
    pleat("search", series, *NARROW, *CPU, "-o", ".")
    manual = (REPOSITORY / "docs/reference.md").read_text()
    recipe = re.search(r"python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(recipe[1], names)
    assert names["candidates"]["flags"][0] == ""
    assert names["candidates"]["snr"][0] > 20


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_full_standard_output_is_reported(pleat, series, flags):
    with Path("/dev/full").open("w") as full:
        command = pleat.command("info", series, *flags)
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1
    assert "standard output cannot be written: No space left" in run.stderr


def test_results_say_how_they_were_made(pleat, series):
    flags = ("--snr-min", 9, "--set", "detrend.width=2.5", "--set", "score.scale=riptide")
    pleat("search", series, *NARROW, *flags, *CPU, "-o", "first", "--periodogram")
    with h5py.File("first/results.h5") as results:
        assert results.attrs["format_version"] == 1
        assert results.attrs["backend"] == "cpu"
        assert results.attrs["device"]
        assert results.attrs["program_version"] == pleat("--version").stdout.split()[1]
        assert (results["inputs/samples"][0], results["inputs/tsamp"][0]) == (SAMPLES, TSAMP)
        grid = results["periodogram/0/0"]
        assert (grid["periods"].dtype, grid["snr"].dtype) == (np.float64, np.float32)
        assert grid["snr"].shape == (len(grid["periods"]), len(grid["widths"]))
        assert results["peaks/snr"][:].max() == pytest.approx(grid["snr"][:].max())
        Path("again.yaml").write_text(results.attrs["settings"])
    pleat("search", series, "-c", "again.yaml", *CPU, "-o", "second")
    assert candidates("first")
    assert candidates("second") == candidates("first")


def test_text_that_was_never_written_does_not_stop_a_report(pleat, series):
    pleat("search", series, *NARROW, *CPU, "-o", "out")
    with edit_results() as results:
        del results.attrs["device"]
        text = h5py.h5t.py_create(h5py.string_dtype(), logical=True)
        h5py.h5a.create(results.id, b"device", text, h5py.h5s.create(h5py.h5s.SCALAR)).close()
    Path("out/report.html").unlink()
    pleat("report", "out")
    assert candidates()[0]["period"][:8] in Path("out/report.html").read_text()


def test_direct_hits_keep_their_neighbours(pleat, series, backend):
    pleat("search", series, *DIRECT, *backend, "-o", "out")
    with h5py.File("out/results.h5") as results:
        hits = {name: column[:] for name, column in results["hits"].items()}
    assert set(hits) >= {"period", "halvings", "level", "bin", "value", "before", "after", "snr"}
    best = {name: column[hits["snr"].argmax()] for name, column in hits.items()}
    assert best["snr"] == pytest.approx(float(candidates()[0]["snr"]), abs=1e-3)
    assert best["value"] > max(best["before"], best["after"])
    assert (best["bin"] + 0.5) * 2 ** best["level"] * TSAMP / best["period"] == pytest.approx(
        1 / 3, abs=0.07
    )


@pytest.mark.parametrize("method", [NARROW, DIRECT], ids=["ffa", "direct"])
def test_repeat_run_gives_the_same_bits(pleat, series, backend, method):
    for folder, threads in (("first", 1), ("second", 3)):
        pleat("search", series, *method, *backend, "--threads", threads, "-o", folder)
    assert Path("first/candidates.csv").read_bytes() == Path("second/candidates.csv").read_bytes()
    with h5py.File("first/results.h5") as first, h5py.File("second/results.h5") as second:
        for table in ("peaks", "hits", "candidates"):
            for name, column in first[table].items():
                # An array of text holds pointers.
                contents = np.ndarray.tolist if column.dtype == object else np.ndarray.tobytes
                assert contents(column[:]) == contents(second[table][name][:])


def test_results_are_replaced_only_when_asked(pleat, series):
    pleat("search", series, *NARROW, *CPU, "-o", "out")
    again = ("search", write_presto("noise.inf", noise()), *NARROW, *CPU, "-o", "out")
    assert "--overwrite" in pleat(*again, status=2).stderr
    assert_ranked_first()
    pleat(*again, "--overwrite")
    assert candidates() == []


def test_default_folder_is_always_new(pleat, series):
    folders = [pleat.json("search", series, *NARROW, *CPU)["output"] for _ in range(2)]
    assert folders == ["series_pleat", "series_pleat-2"]


def test_simulate_repeats_with_its_seed_and_overwrites_nothing(pleat):
    for name, seed in (("a.inf", 1), ("b.inf", 1), ("c.inf", 2)):
        pleat("simulate", "-o", name, "--samples", 100, "--seed", seed)
    assert "--overwrite" in pleat("simulate", "-o", "a.inf", status=2).stderr
    assert Path("a.dat").read_bytes() == Path("b.dat").read_bytes() != Path("c.dat").read_bytes()


@pytest.mark.parametrize("room", [1024, 40_000])
def test_failed_write_keeps_the_earlier_results(pleat, series, room):
    search = ("search", series, *CPU, "-o", "out")
    pleat(*search, *NARROW)
    before = bytes_under("out")
    run = pleat(*search, "--periodogram", "--overwrite", status=1, **with_room(room))
    assert re.search(r"(results\.h5|search\.journal): cannot be written", run.stderr)
    assert bytes_under("out") == before


@pytest.mark.parametrize(("name", "status"), [(None, 0), ("missing.inf", 2)])
def test_a_run_leaves_nothing_in_shared_memory(pleat, series, name, status):
    before = set(Path("/dev/shm").iterdir())
    command = pleat.command("search", name or series, *CPU, *NARROW, "-o", "out", "-q")
    with subprocess.Popen(command) as search:
        assert search.wait(TIMEOUT) == status
    assert set(Path("/dev/shm").glob(f"*_{search.pid}_*")) <= before


def test_terminated_search_leaves_only_its_journal(pleat):
    path = write_presto("long.inf", noise(1 << 19))
    command = pleat.command("search", path, *DIRECT, "--backend", "reference", "-o", "out")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as search:
        try:
            while not Path("out/search.journal").exists():
                assert search.poll() is None
                time.sleep(0.01)
            search.terminate()
            assert search.wait(TIMEOUT) == -signal.SIGTERM
        finally:
            search.kill()
    assert files_in("out") == ["search.journal"]


def shown_on_a_terminal(command, status=0):
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that the program has closed it
            while text := os.read(screen, 4096):
                shown += text
    os.close(screen)
    assert process.returncode == status
    return shown


def test_progress_bar_shows_only_on_a_terminal(pleat, series, backend):
    search = ("search", series, *NARROW, *backend)
    assert not re.search("remaining|\x1b", pleat(*search).stderr)
    assert re.search(
        rb"\[[#.]+\] +\d+% +\S+ remaining", shown_on_a_terminal(pleat.command(*search))
    )


def test_messages_on_a_terminal_wipe_the_line_and_colour_their_level(pleat, series):
    shown = shown_on_a_terminal(pleat.command("search", series, "{%v}.tim", *NARROW, *CPU), 3)
    assert b"\r\x1b[K\x1b[32minfo\x1b[m: " in shown
    assert b"\r\x1b[K\x1b[33m\x1b[1mwarning\x1b[m: skipped: {%v}.tim: " in shown
    shown = shown_on_a_terminal(pleat.command("info", "absent.tim"), 2)
    assert shown.startswith(b"\r\x1b[K\x1b[31m\x1b[1merror\x1b[m: absent.tim: ")


def test_profile_times_each_stage_and_writes_a_trace(pleat, series):
    stages = pleat.json("search", series, *NARROW, *OPENCL, "-o", "out", "--profile")["stages"]
    assert {stage["where"] for stage in stages} == {"host", "device"}
    assert {"read", "screen_tiles", "sift", "write"} <= {stage["name"] for stage in stages}
    events = json.loads(Path("out/profile.json").read_text())["traceEvents"]
    for stage in stages:
        spans = [event["dur"] for event in events if event["name"] == stage["name"]]
        assert len(spans) == stage["calls"]
        assert min(spans) >= 0
        assert sum(spans) / 1000 == pytest.approx(stage["ms"], abs=0.01)
