"""`pleat stack`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, quantised, write_filterbank
from support import CPU, assert_only_source, candidates, messages, train, unflagged, write_sigproc
from timed_sources import write_epochs, write_recorded

NEAR = ("--period", "0.6:0.9", "--bins", "120:130", "-o", "out", "--overwrite")


def test_epochs_too_faint_alone_give_their_source(pleat, backend):
    paths = write_epochs(6, 5.5, seed=1)
    assert "pleat stack" in messages(pleat("search", *paths, *NEAR, *CPU), "warning")
    assert all(float(row["snr"]) < 8 for row in unflagged())
    run = pleat("stack", *paths, *NEAR, *backend)
    row = assert_only_source(0.7371, rel=3e-4, snr=8)
    assert float(row["bary_epoch"]) == pytest.approx(59100.3, abs=0.01)
    each = run.stdout.split("its S/N in each epoch: ")[1].splitlines()[0].split()
    assert np.mean(np.float64(each)) == pytest.approx(5.5, abs=1.3)
    assert len(each) == 6


@pytest.mark.parametrize("seed", range(2))
def test_noise_gives_nothing(pleat, seed):
    Path("list.txt").write_text("\n".join(map(str, write_epochs(6, 0, seed))))
    pleat("stack", "--observations", "list.txt", *NEAR, *CPU)
    assert candidates() == []


def test_spin_down_is_searched(pleat):
    paths = write_epochs(6, 6, seed=2, pdot=3e-10)
    pleat("stack", *paths, *NEAR, *CPU)
    without = max((float(row["snr"]) for row in candidates()), default=7)
    pleat("stack", *paths, "--pdot", "0:5e-10", *NEAR, *CPU)
    row = assert_only_source(0.7371, rel=3e-4, snr=without + 1.5)
    assert float(row["accel"]) * 0.7371 / 299792458 == pytest.approx(3e-10, rel=0.2)


def test_filterbanks_are_stacked_at_their_dm(pleat):
    paths = []
    for i in range(4):
        data = quantised(dispersed_train(band(16), 1 << 14, 0.002, 0.7371, 150, 7, 0.03, i), 8)
        keys = {"mjd": 59000.0 + 40 * i, "barycentric": 1}
        paths.append(write_filterbank(f"{i}.fil", data, band(16), 0.002, **keys))
    pleat("stack", *paths, "--dm", "0:300", *NEAR, *CPU)
    assert float(assert_only_source(0.7371, snr=9)["dm"]) == pytest.approx(150, abs=20)


def test_what_cannot_be_stacked_is_refused(pleat):
    first, second = write_epochs(2, 0, seed=1)
    lost = write_recorded("lost.tim", np.arange(1 << 15) % 7, 0.002, 59100.0, site=None)
    for paths, cause in (
        ([first], "two"),
        ([first, second, first], "twice"),
        ([first, lost], "--site"),
    ):
        assert cause in messages(pleat("stack", *paths, *NEAR, *CPU, status=2), "error")


def test_the_same_noise_is_not_stacked_twice(pleat):
    data = quantised(dispersed_train(band(16), 1 << 14, 0.002, 0.7371, 0, 0), 8)
    pleat(
        "dedisperse",
        write_filterbank("a.fil", data, band(16), 0.002),
        "--dm",
        "50:51:1",
        "-o",
        "dms",
    )
    first, second = write_epochs(2, 0, seed=1)
    samples = np.fromfile(first, "u1")[-(4 << 15) :].view("<f4")
    redated = write_recorded("redated.tim", samples, 0.002, 59300.0, source_name="Another")
    for paths, cause in (
        (Path("dms").glob("*.inf"), "overlap"),
        (["a.fil", "dms/a_DM50.00.inf"], "overlap"),
        ([first, second, shutil.copy(first, "copy.tim")], "same data"),
        ([first, second, redated], "same data"),
    ):
        dms = ("--dm", "50:51") if cause == "overlap" else ()
        run = pleat("stack", *paths, *dms, *NEAR, *CPU, status=2)
        assert cause in messages(run, "error")

    # Two telescopes at once, and one at two times, have noises of their own.
    other = write_recorded("gbt.tim", samples[::-1], 0.002, 59000.3, site="GBT")
    next_one = write_recorded("next.tim", -samples, 0.002, 59000.3 + 65.536 / 86400)
    pleat("stack", first, other, next_one, *NEAR, *CPU)


def test_epochs_must_be_of_one_place(pleat):
    def epoch(day, dec):
        data = np.random.default_rng(day).normal(size=1 << 14)
        return write_recorded(
            f"{day}.tim", data, 0.002, 59000 + day, position=(270, dec), fch1=1400.0
        )

    # A beam of Parkes is 0.23 degrees wide there.
    pleat("stack", epoch(1, -20), epoch(2, -20.2), *NEAR, *CPU)
    apart = ("stack", epoch(1, -20), epoch(2, -20.2), epoch(3, -20.3), *NEAR, *CPU)
    assert "1.tim and 3.tim are of different places" in pleat(*apart, status=2).stderr
    pleat(*apart, "--position", "270,-20.15")


@pytest.mark.parametrize("period", [0.0371, 0.7371])
def test_a_long_coarse_epoch_does_not_narrow_the_others(pleat, period):
    paths = []
    for i, (samples, tsamp, snr) in enumerate([(1 << 15, 0.001, 7)] * 3 + [(800, 0.25, 0)]):
        data = train(period, samples, tsamp, snr, 0.04, i)
        keys = {"tsamp": tsamp, "tstart": 59000.0 + i, "barycentric": 1}
        paths.append(write_sigproc(f"{i}.tim", data, **keys))
    run = pleat("stack", *paths, "-o", "out", *CPU)
    assert "searched periods of 0.008 to 100 s" in run.stderr
    assert_only_source(period, snr=8)
