"""plan, devices, validate, bench and tune."""

import re
from pathlib import Path

import h5py
import pytest

from support import CPU, DIRECT, NARROW, OPENCL, files_in, noise, write_presto


@pytest.fixture
def no_driver(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path_factory.mktemp("vendors")))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)


@pytest.mark.parametrize(
    "command",
    [
        "search",
        "validate",
        "plan",
        "info",
        "devices",
        "simulate",
        "bench",
        "tune",
        "dedisperse",
        "fold",
        "report",
        "merge",
    ],
)
def test_help_and_bad_usage(pleat, command):
    assert f"pleat {command}" in pleat(command, "--help").stdout
    assert pleat(command, "--no-such-flag", status=2).stderr


def test_plan_counts_the_trials_that_search_makes(pleat, series):
    plan = pleat.json("plan", series, *CPU)
    assert f"trials: {plan['trials']}\n" in pleat("plan", series, *CPU).stdout
    assert files_in(".") == ["series.dat", "series.inf"]
    assert (plan["ranges"][0]["period_min"], plan["ranges"][-1]["period_max"]) == (0.08, 81.92 / 2)
    assert min(plan["host_bytes"], plan["estimated_seconds"]) > 0
    pleat("search", series, *CPU, "-o", "out", "--periodogram")
    with h5py.File("out/results.h5") as results:
        made = sum(len(grid["periods"]) for grid in results["periodogram/0"].values())
    assert plan["trials"] == made


def test_plan_says_what_would_shorten_a_long_search(pleat, series):
    assert pleat.json("plan", series, *CPU)["shorter"] == []
    pleat("simulate", "-o", "beam.fil", "--samples", 1 << 16, "--channels", 8, "--tsamp", 2.5e-4)
    long = ("plan", "beam.fil", *CPU, "--threads", 1, "--set", "clean.mains=0")
    asked = {"--dm": "0:1000:0.25", "--accel": "-6e4:6e4"}

    def plan(flags):
        return pleat.json(*long, *(word for pair in flags.items() for word in pair))

    whole = plan(asked)
    savings = whole["shorter"]
    assert {"--period", "--dm", "--accel", "--set"} <= {own["flags"].split()[0] for own in savings}
    for own in savings:
        seconds = plan(asked | dict([own["flags"].split()]))["estimated_seconds"]
        assert own["estimated_seconds"] == pytest.approx(seconds)
        assert own["share_saved"] == pytest.approx(1 - seconds / whole["estimated_seconds"])
    text = pleat(*long, *(word for pair in asked.items() for word in pair)).stdout
    time = re.search(r"about (\d+) (min|h)(?: (\d+) (s|min))?\n", text)
    unit = {"min": 1, "h": 60}[time[2]]
    assert (60 * int(time[1]) + int(time[3] or 0)) * unit == pytest.approx(
        whole["estimated_seconds"], abs=unit / 2
    )
    assert all(own["flags"] in text for own in savings)


def test_plan_counts_the_time_for_bursts(pleat, series):
    seconds = [
        pleat.json("plan", series, *CPU, "--set", f"bursts.search={word}")["estimated_seconds"]
        for word in ("false", "true")
    ]
    assert seconds[0] < seconds[1]


def test_direct_cost_grows_with_the_square_of_the_length(pleat, series):
    def additions(*arguments):
        return pleat.json("plan", *arguments, *DIRECT, *CPU)["additions"]

    longer = write_presto("longer.inf", noise(2 * 8192))
    assert additions(longer) / additions(series) == pytest.approx(4, rel=0.02)
    downsampled = additions(longer, "--set", "direct.downsample=2")
    assert downsampled / additions(series) == pytest.approx(1, rel=0.02)


def test_listed_device_can_be_chosen(pleat, series):
    device = pleat.json("devices")["devices"][0]
    assert f"0: {device['name']}" in pleat("devices").stdout
    for choice in (0, device["name"].upper()):
        assert pleat.json("plan", series, "--device", choice)["device"] == device["name"]
    assert device["name"] in pleat("plan", series, "--device", "abacus", status=2).stderr


@pytest.mark.usefixtures("no_driver")
def test_without_a_driver_only_auto_falls_back(pleat, series):
    listing = pleat.json("devices")
    assert listing["devices"] == []
    assert "driver" in listing["advice"]
    assert listing["advice"] in pleat("devices").stdout
    assert pleat.json("search", series, *NARROW)["backend"] == "cpu"
    assert "no OpenCL device" in pleat("search", series, *OPENCL, status=2).stderr


@pytest.mark.parametrize("method", [NARROW, DIRECT], ids=["ffa", "direct"])
def test_validate_passes(pleat, series, backend, method):
    report = pleat.json("validate", series, *method, *backend)
    assert report["passed"]
    assert report["values"] >= pleat.json("plan", series, *method, *backend)["trials"]
    assert report["peaks"] > 0
    worst, tolerance = report["worst"], report["tolerance"]
    allowed = tolerance["absolute"] + tolerance["relative"] * abs(worst["reference_snr"])
    assert worst["snr"] == pytest.approx(worst["reference_snr"], abs=allowed)


@pytest.mark.parametrize(
    ("workload", "samples", "flags"),
    [
        ("survey", 1 << 16, CPU),
        ("coarse", 1 << 13, CPU),
        ("short", 1 << 15, CPU),
        ("direct", 1 << 11, CPU),
        ("direct", 1 << 11, (*OPENCL, "--set", "opencl.batch=2")),
    ],
)
def test_bench_checks_the_answer_that_it_times(pleat, workload, samples, flags):
    report = pleat.json(
        "bench", "--workload", workload, "--samples", samples, "--repeats", 2, *flags
    )
    assert report["validation"]["passed"]
    assert (report["samples"], report["repeats"]) == (samples, 2)
    assert 0 < report["ms_least"] <= report["ms_per_series"] <= report["ms_greatest"]


@pytest.mark.slow
def test_tune_ranks_resumes_and_is_used_by_search(pleat, series, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # where timings are kept
    Path("space.yaml").write_text(
        "workloads: [direct]\n"
        "space:\n"
        "  opencl.direct.lanes: [32, 1024]\n"
        "  opencl.direct.teams: [8]\n"
        "  opencl.direct.trials_per_launch: [700, 900]\n"
    )
    tune = (
        "tune",
        "-c",
        "space.yaml",
        "--samples",
        2048,
        "--repeats",
        1,
        "--set",
        "opencl.batch=1",
    )
    begun = pleat.json(*tune, "--budget", 0)
    assert (len(begun["variants"]), begun["untried"]) == (1, 3)

    ended = pleat.json(*tune)
    assert (ended["resumed"], ended["untried"]) == (1, 0)
    assert begun["variants"][0] in ended["variants"]
    best, second, *oversized = ended["variants"]
    assert best["ms_per_series"]["direct"] <= second["ms_per_series"]["direct"]
    for variant in oversized:
        assert variant["outcome"] == "refused"
        assert "limit" in variant["reason"]
    assert pleat(*tune).stdout.startswith("rank")

    assert ended["config"] in pleat("search", series, *DIRECT, *OPENCL, "-o", "out").stderr
    with h5py.File("out/results.h5") as results:
        in_force = results.attrs["settings"].splitlines()
    assert all(f"{key}: {value}" in in_force for key, value in best["settings"].items())
