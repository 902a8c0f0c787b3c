"""What 0.2.0 wrote must open, report, merge and resume."""

import json
import shutil
from pathlib import Path

import pytest
from test_stored_work import arrays, assert_same_arrays, assert_same_candidates, assert_same_peaks

from support import CPU, bytes_under, candidates, messages

RELEASE = Path(__file__).with_name("0.2.0")
COMMANDS = json.loads((RELEASE / "commands.json").read_text())
KILLED_TRIALS = 47  # of 65


def command(name):
    return (*COMMANDS[name].split(), *CPU, "--threads", 1)


@pytest.fixture(autouse=True)
def own_copy(own_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / RELEASE.name))


@pytest.mark.parametrize("name", ["filterbank", "products", "events", "stack", "survey"])
def test_results_open_whole(pleat, package, name):
    folder = Path(name, "whole")
    package.load(folder).save("saved")
    for new, old in zip(candidates("saved"), candidates(folder), strict=True):
        assert old.items() <= new.items()
    tables = ["candidates", "peaks", "inputs", "ranges", "folds", "observations", "flag_map"]
    assert_same_arrays("saved", folder, tables)
    assert arrays("saved", "folds")
    pleat("report", folder)
    pleat("report", folder, "--png")
    assert str(arrays(folder, "candidates")["period"][0]) in (folder / "report.html").read_text()
    assert len(list(folder.glob("png/*"))) == len(candidates(folder))


@pytest.mark.parametrize("name", ["filterbank", "products", "events"])
def test_finished_search_is_printed_as_it_is(pleat, name):
    folder = Path(name, "whole")
    before = bytes_under(folder)
    (row,) = pleat.json(*command(name), "-o", folder, "--resume")["candidates"]
    assert f"{row['snr']:.3f}" == candidates(folder)[0]["snr"]
    assert bytes_under(folder) == before


def test_interrupted_search_resumes(pleat):
    run = pleat(*command("filterbank"), "-o", "filterbank/killed", "--resume")
    assert f" {KILLED_TRIALS} trials already searched" in run.stderr
    assert_same_candidates("filterbank/killed", "filterbank/whole", searched_again=True)
    # That release went through sub-bands at two of the DMs that are left, which is less exact.
    inexact = (200, 220)
    assert_same_peaks("filterbank/killed", "filterbank/whole", lambda own: own["dm"] not in inexact)
    pleat(
        *command("filterbank"), "--method", "ffa", "--set", "dedisperse.subbands=1", "-o", "exact"
    )
    assert_same_peaks("filterbank/killed", "exact", lambda own: own["dm"] in inexact)
    assert not list(Path("filterbank/killed").glob(".*"))


@pytest.mark.parametrize(("name", "says"), [("filterbank", "0 trials"), ("stack", "1 of 3 epochs")])
def test_journals_of_the_stages_resume(pleat, name, says):
    shutil.copytree(RELEASE.with_name("journal-2") / "stages" / name, "out")
    run = pleat(*command(name), "-o", "out", "--resume")
    assert f"resuming with {says} already searched" in run.stderr
    assert_same_candidates("out", f"{name}/whole", searched_again=True)


def test_shard_of_events_merges(pleat):
    pleat("merge", "events/shard0", "-o", "out")
    assert_same_candidates("out", "events/whole")


def test_trials_of_a_file_that_was_misread_are_not_mixed_with_new_ones(pleat):
    """That release took one of the two polarisations."""
    assert "read otherwise" in pleat("merge", "products/shard0", "-o", "out", status=2).stderr
    pleat("merge", "products/shard0", "--set", "refine.candidates=0", "-o", "stored")
    assert_same_arrays("stored", "products/whole", ["peaks"])

    run = pleat(*command("products"), "--shard", "0/1", "-o", "products/shard0", "--resume")
    assert "searched again" in messages(run, "warning")
    pleat("merge", "products/shard0", "-o", "out")
    pleat(*command("products"), "--method", "ffa", "-o", "fresh")
    assert candidates("out") == candidates("fresh")
    assert float(candidates()[0]["snr"]) > 1.2 * float(candidates("products/whole")[0]["snr"])


def test_marks_outlast_resuming_and_a_new_list(pleat):
    stored = [(row["period"], row["mark"], row["marks"]) for row in candidates("survey/whole")]
    assert [mark for _, mark, _ in stored] == ["pulsar", "disputed"]
    pleat("shortlist", "survey/whole", "--marks", "inputs/marks.csv", "-o", "out")
    shutil.rmtree("survey/whole/epoch1")  # so that the list is made again
    pleat(*command("survey"), "-o", "survey/whole", "--resume")
    for folder in "out", "survey/whole":
        assert [(row["period"], row["mark"], row["marks"]) for row in candidates(folder)] == stored


def test_map_keeps_its_columns_and_is_not_replaced_unasked(pleat):
    pleat(*command("map"), "-o", "map/whole", status=2)
    pleat(*command("map"), "-o", "out")
    old, new = (
        Path(own, "completeness.csv").read_text().splitlines() for own in ("map/whole", "out")
    )
    assert new[0].startswith(old[0])
    assert len(new) == len(old)


@pytest.mark.parametrize("name", ["epoch0", "other"])
def test_stored_ephemeris_folds_its_data(pleat, name):
    folder = Path("survey/whole", name)
    pleat(
        "fold",
        f"inputs/{name}.tim",
        "--par",
        folder / "par/cand1.par",
        "--fixed",
        *CPU,
        "-o",
        "out",
    )
    row, stored = candidates()[0], candidates(folder)[0]
    assert float(row["period"]) == pytest.approx(float(stored["refined_period"]), rel=1e-10)
    assert float(row["refined_snr"]) > float(stored["snr"])
