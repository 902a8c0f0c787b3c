"""`fold`, `dedisperse`, `stack` and `plan` go through the same stages as `search`."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import DISPERSION, band, dispersed_train, write_filterbank
from support import (
    CPU,
    OPENCL,
    SANITIZED,
    TIMEOUT,
    candidates,
    files_in,
    messages,
    train,
    write_presto,
)
from timed_sources import write_epochs

SPECTRA, STEP = 1 << 13, 0.004
BAND = band(32)
STACKED = ("--period", "0.6:0.9", "--bins", "120:130")


def interference(rng):
    """A drift and bursts, which reach all channels at once."""
    drift = 0.01 * np.cumsum(rng.standard_normal(SPECTRA))
    return (drift + 3 * (rng.random(SPECTRA) < 0.002))[:, None]


def written_series():
    series = np.fromfile("out.dat", "f4")
    series -= np.median(series)
    return series / (1.483 * np.median(np.abs(series)))


@pytest.mark.parametrize(
    ("dm", "count", "snr", "width"),
    [(60, 1, 60, 0.008), (20, 1, 20, 0.008), (300, 1, 90, 0.006), (80, 12, 40, 0.02)],
)
def test_dedisperse_keeps_single_pulses_and_loses_interference(pleat, dm, count, snr, width):
    rng = np.random.default_rng(dm)
    times = STEP * np.arange(SPECTRA)[:, None] - dm * DISPERSION * (BAND**-2 - BAND[0] ** -2)
    pulses = sum(np.exp(-2.77 * ((times - at) / width) ** 2) for at in rng.uniform(1, 30, count))
    pulses *= snr * np.sqrt(count) / np.linalg.norm(pulses)
    data = rng.standard_normal(pulses.shape) + pulses + interference(rng)
    write_filterbank("a.fil", data.astype("f4"), BAND, STEP)
    pleat("dedisperse", "a.fil", "--dm", dm, "-o", "out.dat", *CPU)
    series = written_series()
    template = pulses[: series.size, 0]
    kept = series @ template / np.linalg.norm(template) / np.linalg.norm(pulses)
    assert 0.8 < kept < 1.15


def test_fold_gives_what_the_search_refined(pleat):
    """A fold's scan would slide onto the bright pulsar, at a third of the period and another DM."""
    data = dispersed_train(BAND, SPECTRA, STEP, 1.2371, 300, 20, 0.03)
    data += dispersed_train(BAND, SPECTRA, STEP, 0.4141, 100, 200, 0.03, seed=2)
    data -= dispersed_train(BAND, SPECTRA, STEP, 0.4141, 100, 0, 0.03, seed=2)
    data += interference(np.random.default_rng(3))
    write_filterbank("a.fil", data.astype("f4"), BAND, STEP)
    pleat("search", "a.fil", "--dm", "0:400:50", "--period", "0.3:2", "-o", "found", *CPU)
    pleat("fold", "a.fil", "--dm", 300, "--period", 1.2371, "-o", "out", *CPU)
    found = next(row for row in candidates("found") if row["dm"] == "300")
    folded = float(candidates()[0]["refined_snr"])
    assert folded == pytest.approx(float(found["refined_snr"]), rel=0.05)
    assert folded > 16
    pleat("fold", "a.fil", "--dm", 160, "--period", 0.4141, "-o", "bright", *CPU)
    assert float(candidates("bright")[0]["refined_snr"]) > 170


def test_dedisperse_whitens_only_when_told(pleat):
    rng = np.random.default_rng(1)
    drifts = 0.05 * np.cumsum(rng.standard_normal((SPECTRA, 4)), axis=0)
    data = rng.standard_normal(drifts.shape) + drifts
    write_filterbank("a.fil", data.astype("f4"), band(4), STEP)

    def slow_power(*flags):
        flags += ("--set", "clean.flag_sigma=0", "--set", "clean.mend=false", "--overwrite")
        pleat("dedisperse", "a.fil", "--dm", 0, "-o", "out.dat", *CPU, *flags)
        powers = np.abs(np.fft.rfft(written_series())) ** 2
        return powers[2:20].mean() / powers[1000:].mean()

    assert slow_power() > 50
    assert slow_power("--whiten") < 3


def test_whiten_is_refused_where_it_would_do_nothing(pleat, series):
    assert "leave it out" in messages(pleat("plan", series, "--whiten", *CPU, status=2), "error")


def kill_stack(command):
    """Once it has saved its sums. Says whether it died with no results."""
    shutil.rmtree("out", ignore_errors=True)
    with subprocess.Popen(command) as process:
        deadline = time.monotonic() + TIMEOUT
        while process.poll() is None and time.monotonic() < deadline:
            if Path("out/stack.sums").exists():
                break
            time.sleep(1e-4)
        process.kill()
    return not Path("out/candidates.csv").exists()


def test_a_killed_stack_resumes(pleat):
    stack = ("stack", *write_epochs(12, 5, seed=1), *STACKED, *CPU)
    pleat(*stack, "-o", "whole")
    assert any(kill_stack(pleat.command(*stack, "-o", "out", "-q")) for _ in range(10))
    assert "--resume" in pleat(*stack, "-o", "out", status=2).stderr
    assert (
        "is left out"
        in pleat(stack[0], *stack[1:12], *CPU, "-o", "out", "--resume", status=2).stderr
    )
    assert "a stack" in pleat("search", *stack[1:], "-o", "out", "--resume", status=2).stderr

    sums = shutil.copytree("out", "damaged") + "/stack.sums"
    os.truncate(sums, Path(sums).stat().st_size - 1)
    assert "damaged" in messages(pleat(*stack, "-o", "damaged", "--resume"), "warning")
    assert "epoch 1 of" not in pleat(*stack, "-o", "out", "--resume").stderr
    for folder in "out", "damaged":
        assert candidates(folder) == candidates("whole") != []
        assert files_in(folder) == files_in("whole")
    assert "already complete" in pleat(*stack, "-o", "out", "--resume").stderr


def test_two_devices_stack_as_one_does(pleat):
    paths = []
    for i in range(3):
        data = dispersed_train(band(4), 1 << 12, 0.004, 0.7371, 150, 10, 0.05, i)
        keys = {"mjd": 59000.0 + 40 * i, "barycentric": 1}
        paths.append(write_filterbank(f"{i}.fil", data.astype("f4"), band(4), 0.004, **keys))
    stack = ("stack", *paths, "--dm", "0:300:20", "--period", "0.6:0.9", "--bins", "48:52", *OPENCL)
    two = os.environ | {"POCL_DEVICES": "pthread pthread"}
    pleat(*stack, "--device", "0", "-o", "one", env=two)
    assert pleat(*stack, "--device", "0,1", "-o", "two", env=two).stderr.count("back end") == 2
    assert candidates("two") == candidates("one")
    assert float(candidates("two")[0]["period"]) == pytest.approx(0.7371, rel=1e-3)


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the sanitizers take memory of their own")
@pytest.mark.parametrize("kind", ["series", "filterbank"])
def test_a_search_takes_about_the_memory_that_was_planned(pleat, kind):
    """Each has a source that is bright enough to be subtracted."""
    if kind == "series":
        write_presto("a.inf", train(0.7, 1 << 21, 0.001, snr=200, duty=0.03), tsamp=0.001)
        flags = ["a.inf"]
    else:
        data = dispersed_train(band(64), 1 << 17, 0.001, 0.7, 100, 200, 0.03)
        data += 0.003 * np.cumsum(np.random.default_rng(2).standard_normal(len(data)))[:, None]
        write_filterbank("a.fil", data.astype("f4"), band(64), 0.001)
        flags = ["a.fil", "--dm", "0:200:50"]
    flags += ["--period", "0.69:0.71", *CPU, "--threads", 1]
    planned = pleat.json("plan", *flags)["host_bytes"]
    # A child's peak starts from its parent's, so a small process stands between.
    meter = "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
    meter += "print(os.wait4(child, 0)[2].ru_maxrss)"
    run = pleat("search", *flags, "-o", "out", "-q", under=(sys.executable, "-S", "-c", meter))
    assert candidates()[0]["subtracted"] == "1"
    assert 0.6 * planned < 1024 * int(run.stdout.split()[-1]) < 1.2 * planned
