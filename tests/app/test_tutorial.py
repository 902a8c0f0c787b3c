"""Follows docs/tutorial.md as a reader would: runs each command, and checks what it quotes."""

import csv
import os
import re
import statistics
import subprocess
from pathlib import Path

import pytest

from support import REPOSITORY, TIMEOUT, candidates

TUTORIAL = (REPOSITORY / "docs/tutorial.md").read_text()
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def agrees(quoted, found):
    """Whole numbers and words must be the same. Other numbers may differ as devices' do."""
    if "." not in quoted or not (NUMBER.fullmatch(quoted) and NUMBER.fullmatch(found)):
        return quoted == found
    last_place = 10.0 ** -len(quoted.partition(".")[2])
    is_precise = len(quoted.replace(".", "").lstrip("-0")) > 4
    share = 1e-5 if is_precise else 0.01
    return float(found) == pytest.approx(float(quoted), rel=share, abs=1.01 * last_place)


def is_printed(line, output):
    words = line.split()
    return any(
        len(printed) == len(words) and all(map(agrees, words, printed))
        for printed in map(str.split, output.splitlines())
    )


def run_in_shell(commands, programs):
    run = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
    )
    assert run.returncode == 0, commands + run.stdout
    return run.stdout


def quoted_short_list():
    (table,) = [part for part in TUTORIAL.split("\n\n") if "| `sightings` |" in part]
    lines = [line for line in table.splitlines() if line.startswith("| ")]
    names, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_quoted_lines_match_only_within_rounding():
    output = "info: 4 channels\n  1   0.713702097  22.5  unflagged\n"
    assert is_printed("1 0.713702111 22.6 unflagged", output)
    assert not is_printed("1 0.713802097 22.5 unflagged", output)
    assert not is_printed("1 0.713702097 23.5 unflagged", output)
    assert not is_printed("1 0.713702097 22.5", output)
    assert not is_printed("info: 5 channels", output)


@pytest.mark.slow
def test_every_command_gives_what_the_tutorial_says(pleat, tmp_path_factory):
    programs = tmp_path_factory.mktemp("bin")
    (programs / "pleat").symlink_to(pleat.path)

    # A block of text quotes the commands before it, with "..." for what it leaves out.
    output = ""
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE):
        assert kind in ("sh", "text"), f"nothing would check this block:\n{block}"
        if kind == "sh":
            output = run_in_shell(block, programs)
            continue
        for line in block.splitlines():
            assert line == "..." or is_printed(line, output), f"{line}\nis not in\n{output}"

    for path in re.findall(r"`(\w+/[\w/]+\.\w+)`", TUTORIAL):
        assert Path(path).is_file()

    header = pleat.json("info", "beam.fil")
    assert f"{header['duration']:.0f} s in {header['channels']} channels" in TUTORIAL
    pulsar, *others = candidates("beam")
    assert not pulsar["flags"]
    assert {row["harmonic_of"] for row in others} == {"1"}

    for quoted, found in zip(quoted_short_list(), candidates("pointing"), strict=True):
        for name, value in quoted.items():
            assert agrees(value, found[name]), f"{name} is {found[name]}, and not {value}"

    with Path("map/completeness.csv").open() as file:
        limits = [float(row["snr_50"] or "inf") for row in csv.DictReader(file)]
    assert f"about {statistics.median(limits):.0f} for most" in TUTORIAL
