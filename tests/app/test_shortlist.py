"""`pleat shortlist`, reviewers' marks, and pictures."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, quantised, write_filterbank
from pointings import LONE, PAIRED, RADAR, SEARCH, places, write_beam, write_pointing
from support import REPOSITORY, candidates, files_in, messages, unflagged


def periods(rows):
    return [float(row["period"]) for row in rows]


def search_each(pleat, paths):
    for path in paths:
        pleat("search", path, *SEARCH, "-o", f"all/{path.stem}")
    pleat("shortlist", "all", "-o", "out")


@pytest.mark.parametrize("seed", range(2))
def test_pointing_leaves_its_two_pulsars(pleat, seed):
    pleat("search", "--observations", write_pointing(seed), *SEARCH, "-o", "out")
    paired, lone = unflagged()
    assert periods([paired, lone]) == pytest.approx([PAIRED, LONE], rel=1e-3)
    assert (paired["seen_in"], paired["beam"], lone["beam"]) == ("beam1; beam2", "1", "9")
    assert places()[2][0] < float(paired["ra"]) < places()[1][0]
    assert float(lone["mjd"]) == 59000
    radar = next(row for row in candidates() if row["sightings"] == "13")
    assert radar["flags"] == "interference"
    assert periods([radar]) == pytest.approx([RADAR], rel=1e-3)

    pleat("search", "beam9.tim", *SEARCH, "--zap", "out/recurring.zaplist", "-o", "zapped")
    assert periods(unflagged("zapped")) == pytest.approx([LONE], rel=1e-3)
    with Path("out/observations.csv").open() as file:
        assert all(float(row["unflagged_snr"]) > 7 for row in csv.DictReader(file))


def test_bright_pulsar_in_sidelobes_is_no_interference(pleat):
    snrs = [400, 30, 12, 0, 15, 0, 20, 12, 0, 0, 14]
    search_each(
        pleat,
        [write_beam(f"{i}.tim", {LONE: snr}, places()[i], seed=i) for i, snr in enumerate(snrs)],
    )
    assert [(row["observation"], row["sightings"]) for row in unflagged()] == [("0", "7")]


def test_same_place_is_a_source_and_unrelated_pointings_are_interference(pleat):
    paths = []
    for i, ra in enumerate([10, 10, 80, 150, 220]):
        sources = {RADAR: 15, **({LONE: 12} if ra == 10 else {})}
        paths.append(write_beam(f"{i}.tim", sources, (ra, -30), 59000.0 + 30 * i, seed=i))
    search_each(pleat, paths)
    assert [(row["sightings"], row["flags"]) for row in candidates()[:2]] == [
        ("2", ""),
        ("5", "interference"),
    ]
    assert periods(unflagged()) == pytest.approx([LONE], rel=1e-3)


def test_old_and_damaged_results_do_not_stop_the_list(pleat):
    Path("bad").mkdir()
    Path("bad/results.h5").write_text("cut")
    old = REPOSITORY / "tests/released/0.1.0/earliest.h5"
    assert "bad" in messages(pleat("shortlist", old, "bad", "-o", "out", status=3), "warning")
    assert candidates()[0]["observation"] == "earliest"
    assert "no results" in pleat("shortlist", "bad", "-o", "none", status=2).stderr


def test_marks_are_carried_into_the_table(pleat):
    search_each(pleat, [write_beam("a.tim", {LONE: 20, PAIRED: 14}, (10, 10))])
    first, second = periods(unflagged())
    Path("one.csv").write_text(
        f"mark,period,dm,reviewer\npulsar,{first},80,'=cmd\nrfi,{second},80,'=cmd\nnoise,5,1,x\n"
    )
    saved = f"Marks\r\n\r\nPeriod;DM;Mark\r\n{first:.6f};80;Pulsar\r\n{second};80;MAYBE\r\n;;\r\n"
    Path("two.csv").write_text(saved.replace(".", ","), encoding="utf-8-sig")
    run = pleat("shortlist", "all", "--marks", "one.csv", "two.csv", "-o", "out", "--overwrite")
    assert [(row["mark"], row["marks"]) for row in unflagged()] == [
        ("pulsar", "'=cmd: pulsar; two: pulsar"),
        ("disputed", "'=cmd: rfi; two: maybe"),
    ]
    assert "1 of its marks" in run.stderr


def test_unnamed_reviewers_stay_apart(pleat):
    search_each(pleat, [write_beam("a.tim", {LONE: 20}, (10, 10))])
    row = f"{unflagged()[0]['period']},80"
    for folder, mark in ("first", "pulsar"), ("second", "noise"):
        Path(folder).mkdir()
        Path(folder, "marks.csv").write_text(f"mark,period,dm\n{mark},{row}\n")
    # As a page saves its own marks beside those that it had loaded.
    Path("marks.csv").write_text(f"mark,period,dm,reviewer\nrfi,{row},marks\nmaybe,{row},\n")
    for files, marks in (
        (
            ["first/marks.csv", "second/marks.csv"],
            "first/marks.csv: pulsar; second/marks.csv: noise",
        ),
        (["marks.csv"], "marks: rfi; marks (2): maybe"),
    ):
        pleat("shortlist", "all", "--marks", *files, "-o", "out", "--overwrite")
        assert (unflagged()[0]["mark"], unflagged()[0]["marks"]) == ("disputed", marks)


def test_every_finished_beam_is_taken_and_the_rest_are_named(pleat):
    folders = ["top", "top/a", "top/deep/er/b", "top/night/c", "top/night/d", "elsewhere/e"]
    for i, folder in enumerate([*folders, "top/killed"]):
        path = write_beam(f"{i}.tim", {0.51 + 0.067 * i: 14}, (40 * i + 5, 10), 59000.0 + i, seed=i)
        shard = ("--shard", "0/1") if folder == "top/killed" else ()
        pleat("search", path, *SEARCH, *shard, "-o", folder)
    pleat("shortlist", "top/night", "-o", "top/night")
    Path("top/link").symlink_to("../elsewhere")
    Path("top/deep/loop").symlink_to("..")
    Path("top/killed/results.h5").unlink()
    os.truncate("top/killed/search.journal", 100)
    run = pleat("shortlist", "top", "-o", "out", "-q", status=3)
    assert {row["observation"] for row in unflagged()} == {Path(own).name for own in folders}
    assert "top/killed: its search is unfinished" in run.stderr
    assert len(run.stderr.splitlines()) == 1


def test_unfinished_list_missing_shard_and_bare_short_list_are_named(pleat):
    for i in range(2):
        write_beam(f"{i}.tim", {LONE: 14}, (10, 10), 59000.0 + i, seed=i)
    Path("list.txt").write_text("0.tim\n1.tim\n")
    search = ("search", "--observations", "list.txt", *SEARCH)
    pleat(*search, "-o", "cut")
    for name in "observations.csv", "results.h5", "1/results.h5", "1/prepfold.txt":
        Path("cut", name).unlink()
    os.truncate("cut/search.journal", Path("cut/search.journal").stat().st_size - 1)
    pleat(*search, "--shard", "0/2", "-o", "half")
    pleat("shortlist", "cut/0", "-o", "bare")
    Path("empty").mkdir()
    for folder, cause in (
        ("cut", "unfinished"),
        ("half", "1 of its search's 2 shards"),
        ("bare", "short list"),
        ("empty", "no results"),
    ):
        run = pleat("shortlist", "cut/0", folder, "-o", "out", "--overwrite", status=3)
        assert f"skipped: {folder}" in run.stderr
        assert cause in messages(run, "warning")
        assert periods(unflagged()) == pytest.approx([LONE], rel=1e-3)


@pytest.mark.parametrize("repeat", ["again", "copies", "undated", "DMs", "parts"])
def test_the_same_data_count_once(pleat, repeat):
    tries = [(write_beam("a.tim", {LONE: 20}, (0, 0), 0 if repeat == "undated" else 59000.0),)] * 6
    if repeat in ("copies", "undated"):
        tries = [(shutil.copy("a.tim", f"{i}.tim"),) for i in range(6)]
    elif repeat == "parts":
        tries = [("a.tim", "--time", f"{i}:") for i in range(6)]
    elif repeat == "DMs":
        data = quantised(dispersed_train(band(16), 1 << 14, 0.004, LONE, 52, 20), 8)
        path = write_filterbank("a.fil", data, band(16), 0.004, src_raj=None, src_dej=None)
        pleat("dedisperse", path, "--dm", "50:54:1", *SEARCH[:2], "-o", "series")
        tries = [(path, "--dm", "30:70:4"), *((own,) for own in Path("series").glob("*.inf"))]
    for i, inputs in enumerate(tries):
        pleat("search", *inputs, *SEARCH, "-o", f"all/{i}")
    pleat("shortlist", "all/0", "-o", "one")
    pleat("shortlist", "all", "-o", "out")
    (row,), (single,) = unflagged(), unflagged("one")
    assert row["sightings"] == "1"
    assert float(row["evidence"]) == pytest.approx(float(single["evidence"]), rel=0.08)


def test_beams_that_lack_their_positions_still_show_interference(pleat):
    search_each(pleat, [write_beam(f"{i}.tim", {RADAR: 15}, (0, 0), seed=i) for i in range(6)])
    assert [(row["sightings"], row["flags"]) for row in candidates()] == [("6", "interference")]


def write_tied_beams(sources_at, places, day=0):
    """Of a telescope that pleat does not know. `places` are complex, in arcseconds."""
    return [
        write_beam(
            f"{day}_{i}.tim",
            sources_at(place),
            (180 + place.real / 3600, place.imag / 3600),
            59000.0 + day,
            [day, i],
            telescope_id=0,
        )
        for i, place in enumerate(places)
    ]


@pytest.mark.parametrize("layout", ["row", "grid"])
def test_tied_array_beams_tell_a_pulsar_from_interference(pleat, layout):
    steps = 10.0 * np.arange(-4, 5)
    places = steps + 0j if layout == "row" else (steps[2:7] + 1j * steps[2:7, None]).ravel()

    def sources_at(place):
        offset = (place - 3) * np.exp(0.5j * (layout == "grid"))
        return {
            LONE: 35 * np.exp(-((offset.real / 22) ** 2 + (offset.imag / 9) ** 2) / 2),
            RADAR: 15,
        }

    # The next day's beams are beside the first's, and see it too.
    paths = write_tied_beams(sources_at, places)
    search_each(pleat, paths + write_tied_beams(lambda _: {LONE: 25}, [40 + 0j, 50 + 0j], day=1))
    (row,) = unflagged()
    assert periods([row]) == pytest.approx([LONE], rel=1e-3)
    found = [periods(candidates(folder)) for folder in Path("all").iterdir()]
    seen = [own for own in found if pytest.approx(LONE, rel=1e-3) in own]
    assert int(row["sightings"]) == len(seen) >= 9
    zapped = np.loadtxt("out/recurring.zaplist")[:, 0]
    assert zapped[0] == pytest.approx(1 / RADAR, rel=1e-3)
    assert np.abs(zapped * LONE - 1).min() > 0.01


def test_each_candidate_gets_a_picture(pleat):
    from matplotlib.image import imread

    pleat("search", write_beam("a.tim", {LONE: 14}, (10, 10)), *SEARCH, "-o", "out")
    pleat("report", "out", "--png", "pictures")
    assert len(files_in("pictures")) == len(candidates())
    picture = imread(Path("pictures", files_in("pictures")[0]))
    assert picture.shape[1] > picture.shape[0] > 400
    assert 0.5 < picture.mean() < 0.98


def test_other_beams_clear_or_condemn_what_is_undispersed(pleat):
    frequencies = band(16)
    for beam in range(3):
        for offset in (0, 3):
            seed = [beam, offset]
            data = dispersed_train(frequencies, 2**13, 0.004, RADAR, 0, 14, 0.02, seed)
            if seed == [0, 0]:
                data += dispersed_train(frequencies, 2**13, 0.004, LONE, 1, 14, 0.02)
                data -= dispersed_train(frequencies, 2**13, 0.004, LONE, 1, 0)
            position = {"src_raj": 180000.0 + 200 * beam, "src_dej": offset * 1e4}
            name = f"{beam}{offset}.fil"
            write_filterbank(name, data.astype("f4"), frequencies, 0.004, **position)
            pleat("search", name, "--dm", "0:20:10", *SEARCH, "-o", f"all/{beam}{offset}")
    alone = [row for row in candidates("all/00") if row["flags"] == "undispersed"]
    assert sorted(periods(alone)) == pytest.approx([RADAR, LONE], rel=2e-3)

    pleat("shortlist", "all/00", "-o", "one")
    assert [row["flags"] for row in candidates("one")[:2]] == ["undispersed"] * 2
    pleat("shortlist", "all", "-o", "out")
    assert periods(unflagged()) == pytest.approx([LONE], rel=2e-3)
    radar = next(row for row in candidates() if row["sightings"] == "6")
    assert (radar["flags"], radar["reason"]) == ("interference", "in beams far apart")
