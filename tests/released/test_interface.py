"""Every name that 0.1.0 gave to users and their scripts is still there, or says why not."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from browser import Browser
from support import CPU, REPOSITORY, TIMEOUT

HERE = Path(__file__).parent
NAMES = json.loads((HERE / "0.1.0/interface.json").read_text())
# What the changelog has an upgrade step for, with words of the refusal that must give that step.
FORCE = {"--force": "direct.max_additions=0"}
OTHERS = "it is for search"
REMOVED_FLAGS = {
    "pleat search": FORCE,
    "pleat plan": FORCE,
    "pleat validate": FORCE
    | dict.fromkeys(["-o", "--output", "--overwrite", "--periodogram", "--profile"], "pleat search")
    | {"--catalogue": OTHERS},
    "pleat info": {"--invert": OTHERS},
    "pleat fold": {"--whiten": OTHERS},
    "pleat dedisperse": dict.fromkeys(
        ["--format", "--tsamp", "--time-unit", "--column", "--dataset"], OTHERS
    ),
}
REMOVED_KEYS = {"opencl.ffa.general_levels": "opencl.ffa.pass_levels"}


def key_paths(value, prefix=""):
    """Such as "candidates[].refined.snr"."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}.{key}" if prefix else key
            yield path
            yield from key_paths(item, path)


def stored_names(path):
    """Datasets with their kinds of number, and attributes after an @. N stands for an index."""
    names = set()

    def note(name, item):
        name = re.sub(r"/\d+", "/N", name)
        names.update(f"{name}@{attribute}" for attribute in item.attrs)
        if isinstance(item, h5py.Dataset):
            names.add(f"{name} {'text' if item.dtype.kind in 'OS' else item.dtype}")

    with h5py.File(path) as results:
        note("", results)
        results.visititems(note)
    return names


def flag_names(usage):
    """Each flag, and each flag with each of the choices that it lists."""
    names = set()
    for flags, rest in re.findall(r"^ +(-[-\w]+(?:, *-[-\w]+)*)(.*)", usage, re.MULTILINE):
        flags = re.split(", *", flags)
        names.update(flags)
        if choices := re.search(r"\{(.*?)\}", rest):
            names.update(f"{flags[-1]}={choice}" for choice in choices[1].split(","))
    return names


def assert_starts_with_its_columns(path):
    expected = NAMES["columns"][path.name].split(",")
    assert path.read_text().splitlines()[0].split(",")[: len(expected)] == expected


@pytest.mark.parametrize("command", NAMES["flags"])
def test_commands_keep_their_flags(pleat, command):
    usage = pleat(*command.split()[1:], "--help").stdout
    assert f"{command} [OPTIONS]" in usage
    removed = REMOVED_FLAGS.get(command, {})
    kept = {name for name in NAMES["flags"][command].split() if name.split("=")[0] not in removed}
    assert kept <= flag_names(usage)
    for flag, step in removed.items():
        assert step in pleat(command.split()[1], "inputs/dm10.inf", flag, status=2).stderr


def test_config_keys_take_their_values(pleat):
    """Each value is checked as it is set, and the first of a key's values is set last."""
    settings = [
        f"--set={key}={value}"
        for key, values in NAMES["keys"].items()
        if key not in REMOVED_KEYS
        for value in values[::-1]
    ]
    pleat("plan", "inputs/dm10.inf", *CPU, *settings)
    for key, step in REMOVED_KEYS.items():
        assert step in pleat("plan", "inputs/dm10.inf", f"--set={key}=1", status=2).stderr


@pytest.mark.parametrize("preset", NAMES["presets"])
def test_presets_keep_their_names(pleat, preset):
    assert pleat.json("plan", REPOSITORY / "data/example.inf", "-c", preset, *CPU)["ranges"]


@pytest.mark.parametrize("space", NAMES["tuning spaces"])
def test_tuning_spaces_keep_their_names(pleat, space):
    """The space is read before the output is refused, so nothing has to be tuned."""
    refusal = pleat("tune", "-c", space, "-o", "tuned.yaml", status=2).stderr
    assert "tuned.yaml" in refusal


@pytest.mark.parametrize("command", NAMES["json"])
def test_json_keeps_its_keys(pleat, command):
    expected = NAMES["json"][command]
    printed = pleat.json(*command.split(), status=expected["status"])
    assert set(expected["keys"].split()) <= set(key_paths(printed))


def test_results_keep_their_files_datasets_and_columns(pleat, search):
    names = set()
    for name, status in (("filterbank", 0), ("skips", 3), ("direct", 0)):
        pleat(*search(name), "--profile", "-o", f"{name}/new", status=status)
        assert set(NAMES["files"]) <= {path.name for path in Path(name, "new").iterdir()}
        assert_starts_with_its_columns(Path(name, "new/candidates.csv"))
        names |= stored_names(f"{name}/new/results.h5")
    assert set(NAMES["results.h5"]) <= names
    heading = Path("filterbank/new/candidates.candfile").read_text().splitlines()[0]
    assert heading == NAMES["columns"]["candidates.candfile"]


def test_summary_of_a_list_keeps_its_columns(pleat, search):
    pleat(*search("survey"), "-o", "out", status=3)
    assert_starts_with_its_columns(Path("out/observations.csv"))


def test_marks_keep_their_columns(pleat):
    pleat("report", "series/whole")
    with Browser() as page:
        page.open("series/whole/report.html")
        page.press("p")
        marks = page.download("#save", "marks.csv")
    assert_starts_with_its_columns(marks)
    assert marks.read_text().splitlines()[1].startswith("1,pulsar,0.7371")


def test_python_program_runs(package):
    environment = os.environ | {"PYTHONPATH": str(Path(package.__file__).parents[1])}
    command = [sys.executable, HERE / "program.py", REPOSITORY / "data/example.inf"]
    subprocess.run(command, env=environment | {"MPLBACKEND": "agg"}, check=True, timeout=TIMEOUT)
