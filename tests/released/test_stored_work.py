"""What 0.1.0 wrote must open, report, merge and resume. Later releases may add to what it gave."""

import csv
import json
import os
import re
import shutil
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from support import CPU, PERIOD, assert_ranked_first, bytes_under, candidates, files_in, messages

FINISHED = ["series", "filterbank", "skips", "direct"]
STATUS = {"skips": 3, "survey": 3}  # some of their inputs cannot be searched
LISTED = ["floats", "trials"]
SNR_MIN = 7


def close_snr(snr):
    return pytest.approx(float(snr), abs=0.01 + 0.001 * abs(float(snr)))


def arrays(folder, group):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(Path(folder, "results.h5")) as results:
        if group in results:
            results[group].visititems(note)
    return found


def rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def assert_same_arrays(folder, earlier, groups):
    for group in groups:
        new = arrays(folder, group)
        for name, old in arrays(earlier, group).items():
            np.testing.assert_array_equal(new[name], old, f"{group}/{name}")


def assert_same_candidates(folder, earlier, searched_again=False):
    """Sifting and refinement are always done again, so their numbers may move a little."""
    found, expected = candidates(folder), candidates(earlier)
    assert len(found) >= len(expected) > 0
    for new, old in zip(found, expected, strict=False):
        for name, text in old.items():
            if name == "flags":
                assert set(text.split()) <= set(new[name].split())
            elif searched_again and name == "snr":
                assert float(new[name]) == close_snr(float(text))
            elif searched_again and name == "peak_count":
                continue  # peaks at the threshold may come and go
            elif not name.startswith(("refined_", "log10_")):
                assert new[name] == text, name
            elif text:
                error = float(old.get(f"{name}_err") or 0)
                allowed = 0.2 * error or 0.05 * abs(float(text))
                assert float(new[name]) == pytest.approx(float(text), abs=allowed), name


def assert_same_peaks(folder, earlier, wanted=lambda _peak: True):
    """Rounding may move a peak to a neighbouring period, or under the threshold."""
    found = rows(arrays(folder, "peaks"))
    clear = [peak for peak in rows(arrays(earlier, "peaks")) if peak["snr"] > SNR_MIN + 0.1]
    clear = list(filter(wanted, clear))
    assert clear
    for old in clear:
        assert any(
            all(new[name] == old[name] for name in ("series", "range", "dm", "accel"))
            and new["period"] == pytest.approx(old["period"], rel=2e-3)
            and new["snr"] == close_snr(old["snr"])
            for new in found
        ), old


def assert_same_summary(folder, searched_again=False):
    def summary(path):
        with Path(path, "observations.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    for new, old in zip(summary(folder), summary("survey/whole"), strict=True):
        if searched_again and old["snr"]:
            assert float(new["snr"]) == close_snr(float(old.pop("snr")))
        if searched_again:
            assert bool(new["reason"]) == bool(old.pop("reason"))
        assert set(old.pop("flags").split()) <= set(new["flags"].split())
        assert old.items() <= new.items()


def replace_in_journal(folder, old, new):
    """Edits a journal of version 1, and mends its checksums. Says whether `old` was there."""
    path = Path(folder, "search.journal")
    journal = path.read_bytes()
    edited = bytearray(journal.replace(old, new))
    start = len(b"pleat journal 1\n")
    while start < len(edited):
        end = start + 16 + struct.unpack_from("<q", edited, start)[0]
        struct.pack_into("<q", edited, start + 8, zlib.crc32(edited[start + 16 : end]))
        start = end
    path.write_bytes(edited)
    return old in journal


@pytest.mark.parametrize("name", FINISHED)
def test_finished_results_are_printed_as_they_are(pleat, search, name):
    folder = Path(name, "whole")
    expected = candidates(folder)
    printed = pleat.json(*search(name), "-o", folder, "--resume", status=STATUS.get(name, 0))
    for new, old in zip(printed["candidates"], expected, strict=True):
        assert f"{new['period']:.12g} {new['snr']:.3f}" == f"{old['period']} {old['snr']}"
        assert new["file"] == old["file"]
        assert set(old["flags"].split()) <= set(new["flags"].split())
    assert printed["peaks"] == len(arrays(folder, "peaks")["snr"])


@pytest.mark.parametrize("name", ["series", "filterbank", "direct"])
def test_finished_results_know_what_they_were_made_from(pleat, search, name):
    resume = (*search(name), "-o", f"{name}/whole", "--resume")
    before = {path: path.read_bytes() for path in Path(name, "whole").iterdir()}
    pleat(*resume)
    assert "threshold.snr_min" in pleat(*resume, "--snr-min", 9, status=2).stderr
    data = Path(resume[2].replace(".inf", ".dat"))
    data.write_bytes(data.read_bytes()[:-4] + bytes(4))
    assert f"{resume[2]} has changed" in pleat(*resume, status=2).stderr
    assert {path: path.read_bytes() for path in Path(name, "whole").iterdir()} == before


@pytest.mark.parametrize("folder", [*(f"{name}/whole" for name in FINISHED), "filterbank/shard0"])
def test_results_are_reported(pleat, folder):
    pleat("report", folder)
    page = Path(folder, "report.html").read_text()
    shown = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    stored = rows(arrays(folder, "candidates"))
    assert stored
    for new, old in zip(shown["candidates"], stored, strict=True):
        assert (new["period"], new["dm"], new["accel"]) == (old["period"], old["dm"], old["accel"])
        assert new["snr"] == pytest.approx(old["snr"], abs=1e-3)
        if old["refined_snr"] > 0:
            assert new["refined"]["period"]["value"] == old["refined_period"]


@pytest.mark.parametrize("name", FINISHED)
def test_python_loads_and_saves_every_value(package, name):
    folder = Path(name, "whole")
    results = package.load(folder)
    assert len(results.candidates) == len(candidates(folder))
    for new, old in zip(results.candidates, candidates(folder), strict=True):
        for column, text in old.items():
            if isinstance(new[column], str):
                assert new[column] == text
            elif text:
                assert new[column] == pytest.approx(float(text), rel=5e-3), column
    for table in ("candidates", "peaks"):
        for column in ("period", "dm", "accel", "snr", "width", "bins", "phase"):
            stored = arrays(folder, table)[column]
            loaded = getattr(results, table)[column].astype(stored.dtype)
            np.testing.assert_array_equal(loaded, stored)
    assert "profile" in results.folds[1]
    for array, stored in arrays(folder, "folds/1").items():
        np.testing.assert_array_equal(results.folds[1][array], stored)
    assert [file.encode() for file in results.skipped] == list(arrays(folder, "skipped")["file"])

    results.save("saved")
    with h5py.File(folder / "results.h5") as file:
        assert results.settings == file.attrs["settings"]
        assert_same_arrays("saved", folder, set(file) - {"identity", "periodogram"})
    for new, old in zip(candidates("saved"), candidates(folder), strict=True):
        assert old.items() <= new.items()


def test_python_loads_the_earliest_results(package):
    snrs = package.load("earliest.h5").candidates["snr"]
    assert snrs.round(1).tolist() == [21.8, 16.7, 13.0, 8.8, 7.2]


@pytest.mark.parametrize("name", [*FINISHED, "table", "dataset"])
@pytest.mark.usefixtures("either_journal")
def test_shards_merge_into_the_whole_run(pleat, name):
    pleat("merge", *Path(name).glob("shard*"), "-o", "out", status=STATUS.get(name, 0))
    assert_same_candidates("out", f"{name}/whole")
    if name in FINISHED:
        saved = ["inputs", "channelised_files", "skipped", "ranges", "lines", "flagged"]
        saved += ["peaks", "hits", "overview", "periodogram"]
        assert_same_arrays("out", f"{name}/whole", saved)


@pytest.mark.usefixtures("either_journal")
def test_shards_of_a_list_merge(pleat):
    pleat("merge", "survey/shard0", "survey/shard1", "-o", "out", status=3)
    assert_same_summary("out")
    for name in LISTED:
        assert_same_candidates(f"out/{name}", f"survey/whole/{name}")


@pytest.mark.parametrize("name", [*FINISHED, "table", "dataset"])
@pytest.mark.usefixtures("either_journal")
def test_resumed_shard_merges_with_one_that_was_not(pleat, search, name):
    """A resumed journal must stay readable, whichever version its new records are of."""
    folders = sorted(Path(name).glob("shard*"))
    status = STATUS.get(name, 0)
    shard = ("--shard", f"0/{len(folders)}", "-o", folders[0], "--resume")
    assert re.search(
        r"\b[1-9]\d* trials? already", pleat(*search(name), *shard, status=status).stderr
    )
    pleat("merge", *folders, "-o", "out", status=status)
    assert_same_candidates("out", f"{name}/whole")


@pytest.mark.parametrize("dropped", ["", " --set refine.candidates=1"])
def test_killed_search_that_was_filtered_otherwise_is_searched_again(pleat, search, dropped):
    """That release refilled the mains with noise. A key that is left out is as it was."""
    words = " ".join(map(str, search("filterbank")))
    before = Path("filterbank/killed/search.journal").read_bytes()
    run = pleat(*words.replace(dropped, "").split(), "-o", "filterbank/killed", "--resume")
    assert "searched again" in messages(run, "warning")
    assert Path("filterbank/killed/earlier.journal").read_bytes() == before
    assert_same_arrays("filterbank/killed", "filterbank/whole", ["ranges", "lines", "flagged"])
    left = files_in("filterbank/killed")
    assert not [name for name in left if name.endswith((".partial", "search.journal"))]

    pleat(*words.split(), "-c", "plain", "-o", "out")
    assert_same_arrays("filterbank/killed", "out", ["peaks"])
    new, old = candidates("filterbank/killed")[0], candidates("filterbank/whole")[0]
    assert new["dm"] == old["dm"]
    assert float(new["period"]) == pytest.approx(PERIOD, rel=1e-3)
    assert float(new["snr"]) == pytest.approx(float(old["snr"]), rel=0.05)


def test_shards_that_were_filtered_otherwise_are_not_merged_with_new_ones(pleat, search):
    journal = Path("series/shard0/search.journal")
    os.truncate(journal, journal.stat().st_size - 1)  # so that it is unfinished
    pleat(*search("series"), "--shard", "0/2", "-o", journal.parent, "--resume")
    before = bytes_under(Path("series/shard1"))
    run = pleat("merge", "series/shard0", "series/shard1", "-o", "out")
    assert "series/shard1 was filtered" in messages(run, "warning")
    assert bytes_under(Path("series/shard1")) == before
    pleat(*search("series"), "-c", "plain", "--set", "refine.candidates=1", "-o", "new")
    assert_same_arrays("out", "new", ["peaks"])


def test_resuming_takes_the_journal_at_its_word(pleat, search):
    """Values that no search would give can only have come from the journal."""
    folder = "filterbank/shard1"
    peaks = rows(arrays("filterbank/whole", "peaks"))
    planted = {
        50 + place
        for place, peak in enumerate(peaks)
        if replace_in_journal(
            folder,
            struct.pack("<df", peak["period"], peak["snr"]),
            struct.pack("<df", peak["period"], 50 + place),
        )
    }
    assert 0 < len(planted) < len(peaks)
    summary = arrays("filterbank/whole", "flagged")
    blocks = summary["flagged_blocks"][0]
    stored = struct.pack("<qd", blocks, summary["share"][0])
    assert replace_in_journal(folder, stored, struct.pack("<qd", blocks, 0.4375))

    pleat(*search("filterbank"), "--shard", "1/2", "-o", folder, "--resume")
    assert planted <= set(arrays(folder, "peaks")["snr"])
    assert arrays(folder, "flagged")["share"] == [0.4375]


@pytest.mark.parametrize(("folder", "trials"), [("survey/killed", 1), ("survey/whole", 3)])
def test_list_resumes(pleat, search, folder, trials):
    Path("inputs/floats.fil").unlink()  # so that its row can only come from the journal
    copy = Path("out")
    shutil.copytree(folder, copy)
    run = pleat(*search("survey"), "-o", copy, "--resume", status=3)
    assert re.search(rf" {trials} trials? already searched", run.stderr)
    assert_same_summary(copy, searched_again=True)
    for name in LISTED:
        assert_same_candidates(copy / name, f"survey/whole/{name}", searched_again=True)
        assert_same_peaks(copy / name, f"survey/whole/{name}")


def test_skipped_inputs_are_searched_once_mended(pleat, search):
    for name in ("absent", "flat"):
        shutil.copy("inputs/dm30.tim", f"inputs/{name}.tim")
    run = pleat(*search("skips"), "-o", shutil.copytree("skips/whole", "out"), "--resume")
    assert " 2 trials already searched" in run.stderr
    assert set(arrays("out", "peaks")["series"]) == {0, 1, 2}
    assert_same_arrays("out", "skips/whole", ["periodogram"])


def assert_in_force(config, folder):
    with h5py.File(Path(folder, "results.h5")) as results:
        in_force = yaml.safe_load(results.attrs["settings"])
    for key, value in yaml.safe_load(Path(config).read_text()).items():
        if key == "ranges":
            for new, old in zip(in_force[key], value, strict=True):
                assert old.items() <= new.items()
        elif key == "opencl.ffa.general_levels":
            assert min(in_force["opencl.ffa.pass_levels"], 3) == value
        elif key != "version":
            assert in_force[key] == value, key


def test_stored_settings_repeat_the_search(pleat):
    pleat(
        "search", "inputs/beam_1.fil", "inputs/beam_2.fil", "-c", "settings.yaml", *CPU, "-o", "a"
    )
    assert_in_force("settings.yaml", "a")
    assert_ranked_first(PERIOD, 40.96, "a")
    # Keys that are added later take their defaults, which may clean the data differently.
    new, old = candidates("a")[0], candidates("filterbank/whole")[0]
    # The pulse is so broad that two DMs tie, so it is the same trial's S/N that is compared.
    same = [peak["snr"] for peak in rows(arrays("a", "peaks")) if peak["dm"] == float(old["dm"])]
    assert max(same) == pytest.approx(float(new["snr"]), rel=0.005)
    error = 2 * float(old["refined_dm_err"])
    assert float(new["refined_dm"]) == pytest.approx(float(old["refined_dm"]), abs=error)
    assert float(new["snr"]) == pytest.approx(float(old["snr"]), rel=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "plain: true\nclean.mend: auto\nclean.mains: auto\nsubtract.snr: 40\nbarycentre: auto",
        "score.max_duty: auto\nPlain: Yes",
        "plain: auto\nscore.scale: riptide",
    ],
)
def test_configs_with_the_key_plain_give_the_preset(pleat, text):
    def settings(*flags):
        pleat(
            "search",
            "inputs/dm30.tim",
            "--period",
            "0.7:0.8",
            *CPU,
            "-o",
            "out",
            "--overwrite",
            *flags,
        )
        with h5py.File("out/results.h5") as results:
            used = yaml.safe_load(results.attrs["settings"])
        return {key: used[key] for key in used if "precision" not in key and key != "score.scale"}

    Path("old.yaml").write_text(text)
    preset = settings("-c", "plain")
    assert settings("-c", "old.yaml") == settings("--set", "plain=true") == preset
    assert settings("-c", "old.yaml", "--set", "plain=false") == settings() != preset
    Path("own.yaml").write_text("clean.mains: 50")
    assert settings("-c", "own.yaml", "-c", "old.yaml") == preset | {"clean.mains": 50}


def test_tuned_config_is_read(pleat, search):
    pleat(*search("dataset"), "-c", "tuned.yaml", "-o", "out")
    assert_in_force("tuned.yaml", "out")


def test_tuned_config_is_found_where_tune_put_it(pleat):
    device = pleat.json("devices")["devices"][0]["name"]
    name = re.sub("[^a-z0-9]+", "-", device.lower())
    path = Path(os.environ["XDG_CONFIG_HOME"], "pleat/devices", f"{name}.yaml")
    path.parent.mkdir(parents=True)
    shutil.copy("tuned.yaml", path)
    assert (
        str(path) in pleat("plan", "inputs/dm10.inf", "--backend", "opencl", "--device", 0).stderr
    )


def test_subtracted_sources_and_sealed_results(pleat, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "journal-2/subtracted", "subtracted"))
    flags = "beam.fil --dm 0:40:10 --period 0.6:0.9 --bins 48:52 --threads 1"
    flags += " --set refine.subints=8 --set refine.subbands=8"
    search = ("search", *flags.split(), *CPU, "--resume")
    assert "already complete" in pleat(*search, "-o", "whole").stderr
    pleat("report", "whole")
    assert "trials already searched" in pleat(*search, "--shard", "0/2", "-o", "part0").stderr
    pleat("merge", "part0", "part1", "-o", "out")
    assert_same_candidates("out", "whole")
    assert [row["subtracted"] for row in candidates("out")[:2]] == ["1", "0"]


def test_a_search_with_no_ranges_keeps_the_reach_that_it_began_with(pleat):
    """Earlier releases stopped at a third of the observation, and stored no key for that."""
    flags = ("search", "inputs/dm10.inf", "--set", "refine.candidates=0", *CPU)
    Path("earlier.yaml").write_text("reach.turns: 3")
    for shard in range(2):
        pleat(*flags, "-c", "earlier.yaml", "--shard", f"{shard}/2", "-o", f"shard{shard}")
        path = Path(f"shard{shard}/search.journal")
        journal = bytearray(path.read_bytes())
        # Comments of the same length take the place of the keys.
        found = re.search(rb"\n(reach\..*\n)+", journal)
        journal[found.start() + 1 : found.end() - 1] = b"#" * (len(found[0]) - 2)
        start = len(b"pleat journal 2\n")
        end = start + 16 + struct.unpack_from("<q", journal, start)[0]
        struct.pack_into("<q", journal, start + 8, zlib.crc32(journal[start + 16 : end]))
        path.write_bytes(journal)
    pleat("merge", "shard0", "shard1", "-o", "merged")
    pleat(*flags, "-o", "new")
    longest = [arrays(folder, "ranges")["period_max"].max() for folder in ("merged", "new")]
    assert longest[0] == pytest.approx(longest[1] * 2 / 3)
