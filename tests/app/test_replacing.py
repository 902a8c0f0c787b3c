"""Nothing is replaced without --overwrite. With it, all is replaced or nothing is."""

import shutil
from pathlib import Path

import pytest

from pointings import LONE, PAIRED, SEARCH, write_beam
from support import CPU, bytes_under, candidates, files_in, messages, preloading, with_room

FOLD = ("fold", "a.tim", "--period", LONE, *CPU)
COMMANDS = {
    "search": ("search", "a.tim", *SEARCH),
    "fold": FOLD,
    "stack": ("stack", "a.tim", "b.tim", *SEARCH),
    "map": ("completeness", "a.tim", *SEARCH, "--rounds", 1),
    "list": ("search", "--observations", "list.txt", *SEARCH),
    "shortlist": ("shortlist", "beam"),
}
LIST = (*COMMANDS["list"], "-o", "out")


@pytest.fixture(autouse=True)
def beams(own_folders, pleat):
    write_beam("a.tim", {LONE: 20, PAIRED: 14}, (10, 10))
    write_beam("b.tim", {LONE: 15}, (10, 10), mjd=59010.0, seed=2)
    Path("list.txt").write_text("a.tim\nb.tim\n")
    pleat("search", "b.tim", *SEARCH, "-o", "beam")


def mark_first_row(pleat, *folders, status=0):
    row = candidates()[0]
    Path("marks.csv").write_text(f"mark,period,dm,reviewer\npulsar,{row['period']},80,A: b\n")
    pleat("shortlist", *folders, "--marks", "marks.csv", "-o", "out", "--overwrite", status=status)
    assert candidates()[0]["marks"] == "A: b: pulsar"


@pytest.mark.parametrize("earlier", COMMANDS)
def test_no_command_replaces_what_another_left(pleat, earlier):
    pleat(*COMMANDS[earlier], "-o", "out")
    before = bytes_under("out")
    resumed = [(*COMMANDS[name], "--resume") for name in ("search", "list") if name != earlier]
    for command in (*COMMANDS.values(), *resumed):
        assert "out" in messages(pleat(*command, "-o", "out", status=2), "error"), command
        assert bytes_under("out") == before, command


@pytest.mark.parametrize("name", ["par/cand1.par", "par/cand7.par", "png/cand2.png", "report.html"])
def test_a_file_of_ones_own_is_kept(pleat, name):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text(f"F0 {1 / LONE}\nPEPOCH 59000\n")
    before = bytes_under("out")
    for command in ("fold", "a.tim", "--par", path, *CPU), (*COMMANDS["search"], "--resume"):
        assert str(path) in messages(pleat(*command, "-o", "out", status=2), "error")
    assert bytes_under("out") == before


@pytest.mark.parametrize("earlier", ["search", "map", "shortlist"])
def test_overwriting_leaves_nothing_stale(pleat, earlier):
    pleat(*COMMANDS[earlier], "-o", "out", *(["--profile"] if earlier == "search" else []))
    if earlier != "map":
        pleat("report", "out", "--png")
    Path("out/par").mkdir(exist_ok=True)
    Path("out/par/mine.par").write_text("F0 1\n")
    pleat(*FOLD, "-o", "out", "--overwrite")
    pleat(*FOLD, "-o", "fresh")
    assert set(bytes_under("out")) == {*bytes_under("fresh"), "par/mine.par"}
    assert files_in("out") == files_in("fresh")


def test_pictures_and_pages_are_replaced_as_a_set(pleat):
    pleat(*COMMANDS["search"], "-o", "out")
    pleat("report", "out", "--png", "pictures")
    assert len(files_in("pictures")) > 1
    Path("pictures/cand1.png").unlink()
    pleat("report", "beam", "--png", "pictures", status=2)
    pleat("report", "beam", "--png", "pictures", "--overwrite", "--set", "report.candidates=1")
    assert files_in("pictures") == ["cand1.png"]

    page = Path("out/report.html").read_bytes()
    pleat("report", shutil.copy("beam/results.h5", "out/other.h5"), status=2)
    assert Path("out/report.html").read_bytes() == page


@pytest.mark.parametrize("name", ["fold", "shortlist", "map"])
def test_failure_at_any_rename_leaves_the_old_results_whole(pleat, name):
    pleat(*COMMANDS[name], "-o", "out")
    for path in Path("out").rglob("*.*"):
        path.write_text("old")
    before = bytes_under("out")
    environment = preloading("""
        #include <errno.h>
        #include <fcntl.h>
        #include <stdlib.h>
        int rename(const char* from, const char* to) {
          static int calls;
          if (++calls != atoi(getenv("FAILING"))) return renameat(AT_FDCWD, from, AT_FDCWD, to);
          errno = ENOSPC;
          return -1;
        }""")
    for call in range(1, 2 * len(before) + 1):
        failing = environment | {"FAILING": str(call)}
        run = pleat(*COMMANDS[name], "-o", "out", "--overwrite", status=1, env=failing)
        assert "No space" in run.stderr
        assert bytes_under("out") == before


def test_blocked_folder_of_ephemerides_leaves_the_old_results_whole(pleat):
    pleat(*COMMANDS["search"], "-o", "out")
    shutil.rmtree("out/par")
    Path("out/par").write_text("in the way")
    before = bytes_under("out")
    assert "par" in messages(pleat(*FOLD, "-o", "out", "--overwrite", status=1), "error")
    assert bytes_under("out") == before


def test_shard_that_cannot_start_again_keeps_its_journal(pleat):
    shard = (*COMMANDS["search"], "--shard", "0/1", "-o", "out")
    pleat(*shard)
    before = bytes_under("out")
    pleat(*shard, "--overwrite", status=1, **with_room(1024))
    assert bytes_under("out") == before


def test_resuming_a_finished_list_leaves_its_short_list_alone(pleat):
    pleat(*LIST, "--resume")
    mark_first_row(pleat, "out", "--beam-width", 1)
    written = Path("out/results.h5").stat().st_mtime_ns
    pleat(*LIST, "--resume")
    assert Path("out/results.h5").stat().st_mtime_ns == written


def test_marks_are_carried_over_when_a_late_beam_is_added(pleat):
    Path("list.txt").write_text("a.tim\nlate.tim\n")
    pleat(*LIST, status=3)
    mark_first_row(pleat, "out", status=3)
    write_beam("late.tim", {0.9137: 40}, (50, 10), mjd=59020.0, seed=3)
    pleat(*LIST, "--resume")
    assert [(row["observation"], row["marks"]) for row in candidates()[:2]] == [
        ("late", ""),
        ("a", "A: b: pulsar"),
    ]
    pleat(*LIST, "--overwrite")
    assert not any(row["mark"] for row in candidates())


def test_short_list_with_other_beams_is_not_replaced_on_resuming(pleat):
    Path("list.txt").write_text("a.tim\nlate.tim\n")
    pleat(*LIST, status=3)
    pleat("shortlist", "out", "beam", "-o", "out", "--overwrite", status=3)
    before = candidates()
    write_beam("late.tim", {0.9137: 40}, (50, 10), mjd=59020.0, seed=3)
    assert "left as it was" in messages(pleat(*LIST, "--resume"), "warning")
    assert candidates() == before


def test_merging_a_list_again_keeps_its_marks(pleat):
    pleat(*COMMANDS["list"], "--shard", "0/1", "-o", "shard")
    pleat("merge", "shard", "-o", "out")
    mark_first_row(pleat, "out")
    pleat("merge", "shard", "-o", "out", "--overwrite")
    assert candidates()[0]["mark"] == "pulsar"


def test_another_list_leaves_no_beam_of_the_first(pleat):
    Path("list.txt").write_text("a.tim\nb.tim\nc: b.tim\n")
    pleat(*LIST)
    Path("out/a/notes.txt").write_text("mine")
    Path("list.txt").write_text("b.tim\nc: gone.tim\n")
    pleat(*LIST, "--overwrite", status=3)
    assert [path.parent.name for path in Path("out").glob("*/results.h5")] == ["b"]
    assert files_in("out/a") == ["notes.txt"]


def test_resumed_list_replaces_no_beam_that_it_was_not_told_to(pleat):
    pleat(*FOLD, "-o", "out/b")
    before = bytes_under("out/b")
    for _ in range(2):  # the first leaves a journal, in which b is not begun
        assert "out/b" in messages(pleat(*LIST, "--resume", status=2), "error")
        assert bytes_under("out/b") == before
