"""`pleat shortlist`, reviewers' marks, and pictures."""

import csv
from pathlib import Path

import pytest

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


def test_each_candidate_gets_a_picture(pleat):
    from matplotlib.image import imread

    pleat("search", write_beam("a.tim", {LONE: 14}, (10, 10)), *SEARCH, "-o", "out")
    pleat("report", "out", "--png", "pictures")
    assert len(files_in("pictures")) == len(candidates())
    picture = imread(Path("pictures", files_in("pictures")[0]))
    assert picture.shape[1] > picture.shape[0] > 400
    assert 0.5 < picture.mean() < 0.98
