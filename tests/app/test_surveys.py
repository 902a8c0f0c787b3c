"""Runs that are broken off, split up or listed must give what one unbroken run gives."""

import contextlib
import csv
import fcntl
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

from support import (
    CPU,
    NARROW,
    OPENCL,
    PERIOD,
    REPOSITORY,
    TIMEOUT,
    bytes_under,
    candidates,
    files_in,
    messages,
    noise,
    records,
    train,
    with_room,
    write_presto,
    write_sigproc,
)

QUICK = (*NARROW, *CPU, "--threads", 1, "--set", "refine.candidates=2")
JOURNAL = Path("out/search.journal")


@pytest.fixture
def files(own_folders):
    return [
        write_presto(f"dm{i}.inf", train(snr=30 - 4 * abs(i - 2), seed=i), dm=10 * i)
        for i in range(6)
    ]


@pytest.fixture(params=["series", "filterbank"])
def search(request, pleat, files):
    if request.param == "series":
        return ("search", *files, *QUICK, "--mains", 7, "--periodogram")
    shape = ("--samples", 4096, "--tsamp", 0.01, "--channels", 16)
    pleat("simulate", "-o", "obs.fil", *shape, "--period", PERIOD, "--dm", 40, "--rfi", "bursts")
    return ("search", "obs.fil", *QUICK, "--dm", "0:80:40", "--accel=-9000:9000:9000")


def contents(folder):
    """Everything but /identity, which has dates and the working directory."""
    found = bytes_under(folder)

    def note(name, item):
        if isinstance(item, h5py.Dataset) and name != "identity":
            found[name] = item[()].tolist() if item.dtype == object else item[()].tobytes()

    with h5py.File(Path(folder, "results.h5")) as results:
        results.visititems(note)
        found["results.h5"] = dict(results.attrs)
    return found


def shards(pleat, search, count, status=0):
    folders = [f"{index}of{count}" for index in range(count)]
    for index, folder in enumerate(folders):
        pleat(*search, "--shard", f"{index}/{count}", "-o", folder, "--resume", status=status)
    return folders


def searched_series(folder):
    with h5py.File(Path(folder, "results.h5")) as results:
        return results["inputs/series"][:].tolist()


def summary(folder):
    with Path(folder, "observations.csv").open(newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def test_journal_cut_anywhere_resumes_to_the_same_results(pleat, search):
    pleat(*search, "-o", "whole")
    assert candidates("whole")[0]["refined_snr"]
    search = (*search, "--shard", "0/1", "-o", "out", "--resume")
    pleat(*search)
    journal = JOURNAL.read_bytes()
    layout = list(records(journal))
    for cut in (9, layout[0][1] - 1, layout[3][1], layout[-2][1] - 5):
        JOURNAL.write_bytes(journal[:cut] + bytes(4))
        pleat(*search)
        kinds = [kind for kind, _ in records(JOURNAL.read_bytes())]
        assert kinds.count("trial") == sum(kind == "trial" for kind, _ in layout), "searched twice"
        pleat("merge", "out", "-o", "merged", "--overwrite")
        assert contents("merged") == contents("whole")


def kill_mid_search(command, kill, journal_bytes):
    """Signals the run once its journal is that long. Says whether it died with no results."""
    shutil.rmtree("out", ignore_errors=True)
    with subprocess.Popen(command) as process:
        deadline = time.monotonic() + TIMEOUT
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(FileNotFoundError):
                if JOURNAL.stat().st_size >= journal_bytes:
                    break
            time.sleep(1e-4)
        process.send_signal(kill)
        status = process.wait(TIMEOUT)
    assert status in (0, -kill)
    return status == -kill and not Path("out/candidates.csv").exists()


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGTERM], ids=lambda kill: kill.name)
def test_killed_runs_resume(pleat, search, kill):
    # Many accelerations make the search long enough to be caught part way.
    search = (*(word for word in search if "--accel" not in str(word)), "--accel=-9000:9000:2000")
    pleat(*search, "-o", "whole")
    pleat(*search, "--shard", "0/1", "-o", "out")  # a shard keeps its journal
    ends = [end for kind, end in records(JOURNAL.read_bytes()) if kind == "trial"]

    for share in (0.1, 0.5):
        # On a busy machine the run can get ahead of the signal. Such a try proves nothing.
        for _ in range(50):
            command = pleat.command(*search, "-q", "-o", "out")
            if not kill_mid_search(command, kill, ends[int(share * len(ends))]):
                continue
            log = pleat(*search, "-o", "out", "--resume").stderr
            assert contents("out") == contents("whole")
            saved = int(re.search(r"(\d+) trials already searched", log)[1])
            assert saved > 0
            if saved < len(ends):
                break
        else:
            pytest.fail("no signal landed while trials were left")


def test_full_disk_loses_nothing_and_changes_are_refused(pleat, files):
    Path("lines.birds").write_text("7.0 0.01\n")
    search = ("search", *files, *QUICK, "--zap", "lines.birds", "-o", "out")
    pleat(*search[:-1], "whole")
    assert "cannot be written" in pleat(*search, status=1, **with_room(40_000)).stderr
    assert files_in("out") == [JOURNAL.name]
    assert "--resume" in pleat(*search, status=2).stderr

    def assert_changes_are_refused():
        before = bytes_under("out")
        for flags, named in (
            (("--snr-min", 9), "threshold.snr_min is 9, not auto"),
            (("--invert",), "--invert"),
            (("--shard", "0/2"), "shard 0/2"),
            ((write_presto("more.inf", noise()),), "more.inf is added"),
        ):
            assert named in pleat(*search, "--resume", *flags, status=2).stderr
        for path, named in ((Path("dm3.dat"), "dm3.inf"), (Path("lines.birds"), "lines.birds")):
            original = path.read_bytes()
            path.write_bytes(b"8" + original[1:])
            assert f"{named} has changed" in pleat(*search, "--resume", status=2).stderr
            path.write_bytes(original)
        assert bytes_under("out") == before

    assert_changes_are_refused()
    Path("out/.results.h5.123.partial").touch()
    run = pleat(*search, "--resume", "--set", "memory.limit_mb=999")
    assert "memory.limit_mb is 999" in messages(run, "warning")
    assert files_in("out") == files_in("whole")
    assert candidates("out") == candidates("whole")

    assert_changes_are_refused()
    written = Path("out/candidates.csv").stat().st_mtime_ns
    assert len(pleat.json(*search, "--resume")["candidates"]) == len(candidates("whole"))
    assert Path("out/candidates.csv").stat().st_mtime_ns == written


def test_skipped_inputs_are_tried_again(pleat, files):
    search = ("search", *files, *QUICK, "--resume", "-o")
    pleat(*search, "whole")
    Path("dm1.inf").rename("later")
    samples = Path("dm2.dat").read_bytes()
    Path("dm2.dat").write_bytes(bytes(len(samples)))
    assert len(pleat.json(*search, "out", status=3)["skipped"]) == 2
    Path("later").rename("dm1.inf")
    Path("dm2.dat").write_bytes(samples)
    assert "4 trials already searched" in pleat(*search, "out").stderr
    assert contents("out") == contents("whole")


def test_mended_file_that_widens_the_lines_voids_saved_trials(pleat, files):
    Path("lines.birds").write_text(f"{3 / PERIOD} 0.001\n")
    search = ("search", *files, "short.inf", *QUICK, "--zap", "lines.birds")
    pleat(*search, "-o", "out", status=3)
    write_presto("short.inf", noise(2048))
    pleat(*search, "-o", "out", "--resume")
    pleat(*search, "-o", "whole")
    assert contents("out") == contents("whole")


def test_folder_in_use_is_refused(pleat, series):
    Path("out").mkdir()
    with Path("out/.pleat.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "in use" in pleat("search", series, *QUICK, "-o", "out", "--resume", status=2).stderr


@pytest.mark.parametrize("count", [3, 7])
def test_merged_shards_are_the_whole_run(pleat, search, count):
    pleat(*search, "-o", "whole")
    folders = [Path(folder).resolve() for folder in shards(pleat, search, count)]
    Path("elsewhere").mkdir()
    pleat("merge", *reversed(folders), "-o", "../out", cwd="elsewhere")
    assert contents("out") == contents("whole")


def test_shards_are_even_in_cost(pleat, files):
    long = write_presto("long.inf", noise(5 * 8192))
    folders = shards(pleat, ("search", long, *files, *QUICK), 2)
    assert [searched_series(folder) for folder in folders] == [[0], [1, 2, 3, 4, 5, 6]]


def test_merge_names_what_is_wrong(pleat, files):
    search = ("search", *files, *QUICK, "--set", "bursts.search=false")  # fits need the data
    folders = shards(pleat, search, 5)
    pleat(*search, "--snr-min", 9, "--shard", "3/5", "-o", "other")
    shutil.copytree("2of5", "cut")
    os.truncate("cut/search.journal", Path("cut/search.journal").stat().st_size - 1)
    run = pleat("merge", "0of5", "0of5", "cut", "other", "nowhere", "-o", "out", status=2)
    for words in (
        "shard 0/5 in 0of5 is repeated",
        "shard 2/5 in cut is unfinished",
        "shard 3/5 in other does not match 0of5: threshold.snr_min",
        "nowhere holds no shard",
        "shards 1, 4 of 5 are missing",
    ):
        assert words in run.stderr

    unrefined = ("--set", "refine.candidates=0")
    pleat(*search, *unrefined, "-o", "whole")
    for file in Path().glob("dm*"):
        file.unlink()
    assert " ".join(unrefined) in pleat("merge", *folders, "-o", "out", status=2).stderr
    assert not Path("out").exists()
    pleat("merge", *folders, *unrefined, "-o", "out")
    assert contents("out") == contents("whole")


@pytest.mark.parametrize(("hidden", "status"), [(0, 0), (4, 3), (6, 2)])
def test_file_that_one_shard_cannot_read(pleat, files, hidden, status):
    files.append(write_presto("long.inf", noise(3 * 8192)))
    search = ("search", *files, *QUICK)
    pleat(*search, "-o", "whole")
    folders = ["0of3", "1of3", "2of3"]
    for index in (0, 2):
        pleat(*search, "--shard", f"{index}/3", "-o", folders[index])
    files[hidden].rename("away")
    pleat(*search, "--shard", "1/3", "-o", "1of3", status=3)
    Path("away").rename(files[hidden])
    run = pleat("merge", *folders, "-o", "out", status=status)
    if status != 0:
        assert ("--resume: 1of3" if status == 2 else "skipped: dm4.inf") in run.stderr
        pleat(*search, "--shard", "1/3", "-o", "1of3", "--resume")
        pleat("merge", *folders, "-o", "out", "--overwrite")
    assert contents("out") == contents("whole")


def test_list_keeps_observations_apart(pleat, files):
    Path("lists").mkdir()
    write_sigproc("lists/with space #1.tim", train(period=0.81))
    Path("lists/beams.txt").write_bytes(
        b"\xef\xbb\xbf# A survey\r\n\r\n../dm*.inf  # all six\r\n"
        b'"with space #1.tim"\r\n../M 15: ../dm1.inf, ../dm2.inf\r\nlate.tim\r\n../dm[45].inf'
    )
    search = ("search", "--observations", "lists/beams.txt", *QUICK)
    pleat(*search, "-o", "out", status=3)
    rows = summary("out")
    assert list(rows) == ["dm", "with_space__1", "M_15", "late", "dm-2"]
    assert [row["status"] for row in rows.values()] == ["done"] * 3 + ["skipped", "done"]
    assert "late.tim" in rows["late"]["reason"]
    assert float(rows["with_space__1"]["period"]) == pytest.approx(0.81, abs=1e-3)
    pleat("search", "lists/../dm1.inf", "lists/../dm2.inf", *QUICK, "-o", "alone")
    assert contents("out/M_15") == contents("alone")

    write_sigproc("lists/late.tim", noise())
    pleat("merge", *shards(pleat, search, 3), "-o", "merged")
    assert "snr_min" in pleat(*search, "-o", "out", "--resume", "--snr-min", 9, status=2).stderr
    Path("lists/with space #1.tim").unlink()
    pleat(*search, "-o", "out", "--resume")
    assert summary("out") == summary("merged")
    for name in rows:
        assert contents(f"out/{name}") == contents(f"merged/{name}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "no observations"),
        ('"a.inf\n', "line 1: a quotation mark"),
        ("a: a.inf\nA: b.inf\n", "line 2: the name 'A'"),
        ("a.inf\n", "no observation could be searched"),
    ],
)
def test_bad_list_is_refused(pleat, text, words):
    Path("list").write_text(text)
    assert words in pleat("search", "--observations", "list", *CPU, "-o", "out", status=2).stderr
    assert not Path("out").exists()


def test_two_devices_give_what_one_does(pleat, files, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    search = ("search", *files, *NARROW, *OPENCL)
    assert "twice" in pleat(*search, "--device", "0,0", status=2).stderr
    pleat(*search, "--device", 0, "-o", "one")
    assert pleat(*search, "--device", "0,1", "-o", "two").stderr.count("back end: opencl") == 2
    assert candidates("one")
    assert candidates("two") == candidates("one")


def test_slurm_scripts_pass_text_on_as_it_is(pleat, files, monkeypatch):
    Path("sbatch").write_text(
        "#!/bin/bash\nlast=0\n"
        "while [[ $1 == --* ]]; do [[ $1 == --array=* ]] && last=${1##*-}; shift; done\n"
        'for i in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$i "$@" >&2 || exit; done\necho 1\n'
    )
    Path("sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    monkeypatch.setenv("PLEAT", str(pleat.path))
    search = (*files, write_sigproc("$(touch oops) *.tim", train(snr=50)), *QUICK)
    pleat("search", *search, "-o", "whole")
    command = (REPOSITORY / "slurm/submit", 2, "my out", "--time=1", "--", *search)
    subprocess.run([str(word) for word in command], check=True, timeout=TIMEOUT)
    assert candidates("my out") == candidates("whole")
    assert not Path("oops").exists()
