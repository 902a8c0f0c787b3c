"""The kernels run on a simulated device that reports races and accesses out of bounds."""

from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, quantised, write_filterbank
from support import OPENCL, train, write_presto, write_sigproc

pytestmark = pytest.mark.slow

OCLGRIND = (
    *("oclgrind", "--data-races", "--check-api", "--log", "oclgrind.log"),
    *("--local-mem-size", str(48 * 1024)),
    # Inlining a function with restrict arguments leaves an intrinsic that Oclgrind lacks.
    "--build-options",
    "-Drestrict=",
)
DIRECT = ("--method", "direct", "--period", "0.08:0.335", "--set", "direct.step=20")
FOURIER = ("--method", "fourier", "--set", "opencl.fourier.group=16")
HALF = ("--set", "opencl.fourier.precision=half")
POLISHING = {"transform_series", "screen_harmonics", "nominate", "polish"}
UNFUSED = ("--set", "opencl.direct.levels_per_launch=1", "--set", "opencl.direct.vector_width=4")


@pytest.mark.parametrize(
    ("samples", "period", "flags", "kernels"),
    [
        # Over 64 rows, so two passes.
        (2800, 0.404, ("--period", "0.4:0.409", "--bins", "40:41"), {"fold_tiles", "screen_tiles"}),
        (300, 0.073, ("--period", "0.07:0.08", "--bins", "7:8"), {"fold_general", "list_trials"}),
        # Every size of profile up to 128 bins, of which that takes two steps.
        (900, 1.51, (*FOURIER, "--period", "1.4:1.6", "--bins", "128:128"), POLISHING),
        (300, 0.073, (*FOURIER, *HALF, "--period", "0.03:0.1", "--periodogram"), POLISHING),
        (200, 0.1675, DIRECT, {"direct"}),
        (200, 0.1675, (*DIRECT, *UNFUSED), {"direct"}),
    ],
    ids=["tiled", "general", "fourier", "fourier-half", "direct", "direct-unfused"],
)
def test_kernels_are_clean(pleat, samples, period, flags, kernels):
    path = write_presto("tiny.inf", train(period, samples, duty=0.2))
    found = pleat.json("search", path, *flags, *OPENCL, "-o", "out", "--profile", under=OCLGRIND)
    assert "Oclgrind" in found["device"]
    assert Path("oclgrind.log").read_text() == ""
    assert kernels <= {stage["name"] for stage in found["stages"]}
    assert found["candidates"][0]["period"] == pytest.approx(period, rel=0.05)


@pytest.mark.parametrize(("bits", "flags"), [(8, ()), (32, ("--zero-dm",))])
def test_filterbank_kernels_are_clean(pleat, bits, flags):
    frequencies = band(35, top=400, width=60)
    data = quantised(dispersed_train(frequencies, 301, 0.01, 0.073, 6, duty=0.2), bits)
    path = write_filterbank("tiny.fil", data, frequencies, 0.01)
    flags += ("--dm", "5:6:1", "--accel", "1e6", "--set", "dedisperse.subbands=3")
    flags += ("--period", "0.07:0.08", "--bins", "7:8", "--set", "clean.block=1.1")
    found = pleat.json("search", path, *flags, *OPENCL, "-o", "out", "--profile", under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    kernels = {"measure_pieces", "clean_spectra", "sum_channels", "sum_subbands", "resample"}
    assert kernels <= {stage["name"] for stage in found["stages"]}
    assert found["candidates"][0]["period"] == pytest.approx(0.073, rel=0.05)


@pytest.mark.parametrize("staged", ["true", "false"])
def test_burst_kernel_is_clean(pleat, staged):
    """The middle tile lies clear of both ends."""
    flags = ("--workload", "bursts", "--samples", 9001, "--repeats", 1, "--threads", 1)
    flags += ("--set", f"opencl.bursts.staged={staged}", "--set", "opencl.bursts.group=32")
    found = pleat.json("bench", *flags, *OPENCL, under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    assert found["validation"]["boxcars"] > 10


def test_conditioning_kernels_are_clean(pleat):
    """The series has a fault of each kind, and pulses that must be hidden from the noise."""
    rng = np.random.default_rng(1)
    samples = train(0.404, 1500, tsamp=0.004, snr=300) + np.cumsum(rng.standard_normal(1500)) / 8
    samples += 2 * np.sin(2 * np.pi * 50 * 0.004 * np.arange(1500))
    samples[[77, 1301]] = -500
    samples[600:640] = 0
    samples[900:] += 100
    path = write_presto("tiny.inf", samples, tsamp=0.004)
    flags = ("--period", "0.4:0.409", "--bins", "8:9", "-o", "out")
    done = pleat.json("search", path, *flags, *OPENCL, under=OCLGRIND)["conditioning"]
    assert Path("oclgrind.log").read_text() == ""
    assert all(done[name] for name in ("outliers", "runs", "steps", "pulses", "knee", "mains"))


def test_mending_kernels_are_clean(pleat):
    frequencies = band(9, top=400, width=60)
    data = dispersed_train(frequencies, 801, 0.01, 0.073, 6, duty=0.2)
    data = quantised(data * np.where(np.arange(801)[:, None] < 400, 0.4, 1.6), 8)
    data[100:103] = 0
    path = write_filterbank("tiny.fil", data, frequencies, 0.01)
    flags = ("--dm", "6", "--zero-dm", "--set", "clean.block=0.33", "-o", "out.dat")
    run = pleat("dedisperse", path, *flags, *OPENCL, under=OCLGRIND)
    assert "lost data" in run.stderr
    assert "is followed" in run.stderr
    assert Path("oclgrind.log").read_text() == ""


def test_subtraction_kernels_are_clean(pleat):
    """The pulsar is subtracted, and the bursts are suppressed and blanked."""
    frequencies = band(9, top=400, width=60)
    data = dispersed_train(frequencies, 1101, 0.01, 0.073, 6, snr=100, duty=0.2)
    data[[300, 777]] += 20
    data[500, ::2] += 20
    path = write_filterbank("tiny.fil", data.astype("f4"), frequencies, 0.01)
    flags = ("--dm", "6", "--period", "0.0725:0.0735", "--bins", "7:8", "-o", "out", "--profile")
    found = pleat.json("search", path, *flags, *OPENCL, under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    kernels = {"add_model", "sum_coadds", "clear_samples"}
    assert kernels <= {stage["name"] for stage in found["stages"]}
    assert found["candidates"][0]["period"] == pytest.approx(0.073, rel=0.05)


def test_folding_kernels_are_clean(pleat):
    """It is just long enough for the device to make one of validate's folds."""
    frequencies = band(9, top=400, width=60)
    data = dispersed_train(frequencies, 1701, 0.01, 0.073, 6, snr=20, duty=0.2)
    path = write_filterbank("tiny.fil", data.astype("f4"), frequencies, 0.01)
    flags = ("--dm", "6", "--period", "0.0725:0.0735", "--bins", "7:8", "-c", "plain")
    found = pleat.json("validate", path, *flags, *OPENCL, under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    assert found["passed"]
    assert found["folded_sums"] > 0


def test_half_precision_kernels_are_clean(pleat):
    """Of three series, one has no partner, and one has a sample that needs single precision."""
    series = [train(0.404, 2800, duty=0.2, seed=seed) for seed in range(3)]
    series[1][1000] = 40
    paths = [write_presto(f"tiny{i}.inf", samples) for i, samples in enumerate(series)]
    flags = ("--period", "0.4:0.409", "--bins", "40:41", "--set", "opencl.ffa.precision=half")
    flags += ("--set", "opencl.batch=3", "--set", "opencl.spot_check=1", "-c", "plain")
    found = pleat.json("search", *paths, *flags, *OPENCL, "-o", "out", "--profile", under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    calls = {stage["name"]: stage["calls"] for stage in found["stages"]}
    assert calls["screen_tiles"] == 2
    assert found["candidates"][0]["period"] == pytest.approx(0.404, rel=0.05)


def test_line_kernels_are_clean(pleat):
    """The line is strong and there is a gap, so the fit takes several moves, in steps of two."""
    samples = train(0.404, 9000, tsamp=0.0002, snr=30, duty=0.2)
    samples += 5 * np.sin(2 * np.pi * 50.1 * 0.0002 * np.arange(9000))
    samples[4000:4100] = np.nan
    path = write_presto("tiny.inf", samples, tsamp=0.0002)
    flags = ("--period", "0.3:0.5", "--bins", "8:9", "-c", "plain", "--mains", 50, "-o", "out")
    found = pleat.json("search", path, *flags, *OPENCL, "--profile", under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    assert {stage["name"]: stage["calls"] for stage in found["stages"]}["subtract_lines"] > 1
    assert found["candidates"][0]["period"] == pytest.approx(0.404, rel=0.05)


@pytest.mark.parametrize(
    ("method", "bins"),
    [("ffa", "40:41"), ("ffa", "7:8"), ("fourier", "8:8")],
    ids=["screened", "general", "fourier"],
)
def test_stacking_kernels_are_clean(pleat, method, bins):
    paths = [
        write_sigproc(
            f"{i}.tim",
            train(0.404, 2800, duty=0.2, snr=15, seed=i),
            barycentric=1,
            tstart=59000.0 + i,
        )
        for i in range(2)
    ]
    flags = ("--period", "0.4:0.409", "--bins", bins, "--pdot", "0:1e-7", "-c", "plain")
    flags += ("--method", method)
    flags += ("--threads", 1)  # Oclgrind cannot be called from two at once
    found = pleat.json("stack", *paths, *flags, *OPENCL, "-o", "out", "--profile", under=OCLGRIND)
    assert Path("oclgrind.log").read_text() == ""
    assert "add_evidence" in {stage["name"] for stage in found["stages"]}
    assert found["candidates"][0]["period"] == pytest.approx(0.404, rel=0.05)


def test_a_device_that_computes_wrongly_stops_the_search(pleat):
    path = write_presto("tiny.inf", train(0.073, 300, duty=0.2))
    flags = ("--period", "0.07:0.08", "--bins", "7:8", "--set", "opencl.spot_check=1")
    faulty = ("oclgrind", "--build-options", "-Drestrict= -Dsqrt=cbrt")
    run = pleat("search", path, *flags, *OPENCL, "-o", "out", under=faulty, status=1)
    assert "Oclgrind Simulator computed wrongly" in run.stderr
    assert not Path("out/candidates.csv").exists()
