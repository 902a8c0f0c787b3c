"""The layout of --help, and the refusal of flags and keys that would do nothing."""

import re
from pathlib import Path

import pytest

from support import CPU, NARROW, files_in, messages


def test_help_has_headings_with_the_common_flags_first(pleat):
    commands = re.findall(r"^  ([a-z]+) ", pleat("--help").stdout, re.MULTILINE)
    assert commands[0] == "search"
    assert len(commands) == 15
    for command in commands:
        text = pleat(command, "--help").stdout
        headings = re.findall(r"^(\w.*):$", text, re.MULTILINE)
        assert len(set(headings)) == len(headings)
        assert not re.search(r"TEXT|FLOAT|\bU?INT\b|Excludes|Needs", text)
        assert max(map(len, text.splitlines())) <= 100
    _, _, first, *_ = pleat("search", "--help").stdout.split("\n\n")
    assert first.startswith("Common:")
    common = ["--output", "--overwrite", "--period", "--dm", "--snr-min", "--accel"]
    assert re.findall(r"--[-\w]+", first) == common


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fold series.inf --period 1 --set threshold.snr_min=9", "does not apply to `fold`"),
        ("dedisperse a.fil -o out --set Sift.Radius=2", "it is for search, plan, stack"),
        ("search series.inf --set stack.pdot=0:1e-12", "it is for stack"),
        ("stack series.inf --set bursts.search=true", "does not apply to `stack`"),
        ("validate series.inf --set refine.candidates=1", "does not apply to `validate`"),
        ("merge a b -o out --set ranges=[{}]", "needs a new search"),
        ("bench --workload survey --set dm=3", "does not apply to `bench`"),
        ("bench --workload bursts --method ffa", "does not apply to the workload"),
        ("completeness series.inf -o out --catalogue a.csv", "--catalogue does not apply to"),
        ("dedisperse a.fil -o out --accel=3", "--accel does not apply to `dedisperse`"),
        ("search series.inf --set clean.flag_sigma=3", "is for channelised data"),
        ("search absent.fil --set clean.flag_sigma=3", "No such file"),
        ("search series.inf --set direct.step=2", "without --method direct"),
        ("plan series.inf --method direct --set direct.noise_mean=2", "direct.noise=power"),
        ("search series.inf --method fourier --set score.max_duty=0.1", "without --method ffa"),
        ("search series.inf --set reach.dm=1000", "--dm 0:MAX"),
        ("search series.inf --set reach.turns=3", "--period MIN:MAX"),
    ],
)
def test_what_would_do_nothing_is_refused(pleat, series, line, cause):
    hardware = () if line.startswith("merge") else CPU
    assert cause in messages(pleat(*line.split(), *hardware, status=2), "error")
    assert files_in(".") == ["series.dat", "series.inf"]


def test_one_series_has_the_format_of_its_name(pleat):
    pleat("simulate", "-o", "a.fil", "--samples", 256, "--channels", 4)
    flags = ("--dm", 0, "-o", "a.dat", "--output-format", "tim", *CPU)
    assert "is for a folder" in pleat("dedisperse", "a.fil", *flags, status=2).stderr


def test_a_config_may_have_the_keys_of_any_command(pleat, series):
    Path("shared.yaml").write_text(
        "threshold.snr_min: 9\nclean.flag_sigma: 3\ndirect.step: 2\nopencl.batch: 2\n"
    )
    run = pleat("fold", series, "--period", 0.7371, "-c", "shared.yaml", *CPU, "-o", "out")
    assert not messages(run, "warning")


def test_a_key_of_another_back_end_is_warned_of(pleat, series):
    run = pleat("plan", series, *NARROW, *CPU, "--set", "opencl.batch=2")
    assert "does not use opencl.batch" in messages(run, "warning")
