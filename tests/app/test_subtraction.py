"""Bright sources and undispersed interference are taken out before the search."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from beams import Beam
from filterbank_files import band, dispersed_train, write_filterbank
from support import CPU, NARROW, candidates
from untidy_beam import score
from untidy_series import SAMPLES, TIME, TSAMP

BAND = band(32)
SPECTRA = 2**15
COARSE = ("--bins", "96:104")


def unflagged(folder="out"):
    return [row for row in candidates(folder) if not row["flags"]]


def pulses(turns, duty):
    return np.exp(-4 * np.log(2) * ((turns % 1 - 0.5) / duty) ** 2)


def at_snr(signal, snr):
    return signal * snr / np.linalg.norm(signal - signal.mean())


@pytest.mark.parametrize("kind", ["lband", "uhf"])
@pytest.mark.slow
def test_an_untidy_beam_gives_its_sources(pleat, kind):
    beam = Beam(kind, "tiny")
    beam.write(Path("beam.fil"))
    run = pleat("search", "beam.fil", *beam.flags, *CPU, "-o", "out")
    outcome = score(beam, candidates())
    assert (len(outcome.shares), outcome.bright_once, outcome.false) == (3, True, [])
    assert min(outcome.shares) > 0.6
    assert np.mean(outcome.shares) > 0.73
    best = candidates()[0]
    assert best["subtracted"] == "1"
    assert float(best["refined_dm"]) == pytest.approx(beam.bright.dm, rel=0.005)
    assert "suppressed undispersed interference" in run.stderr


def test_resuming_shards_and_a_small_memory_equal_one_run(pleat):
    beam = Beam("lband", "tiny")
    beam.write(Path("beam.fil"))
    dms = f"{beam.bright.dm - 60:.0f}:{beam.bright.dm + 60:.0f}:12"
    periods = f"{0.8 * beam.bright.period}:{2.2 * beam.bright.period}"
    flags = ("search", "beam.fil", "--dm", dms, "--period", periods, *COARSE, *CPU)
    pleat(*flags, "-o", "whole")
    assert candidates("whole")[0]["subtracted"] == "1"
    for shard in range(2):
        pleat(*flags, "--shard", f"{shard}/2", "-o", f"shard{shard}")
    journal = Path("shard1/search.journal")
    journal.write_bytes(journal.read_bytes()[:-200])
    assert "subtracted a" not in pleat(*flags, "--shard", "1/2", "--resume", "-o", "shard1").stderr
    pleat("merge", "shard0", "shard1", "-o", "merged")
    pleat(*flags, "--set", "memory.limit_mb=12", "--threads", 1, "-o", "small")
    for folder in ("merged", "small"):
        assert candidates(folder) == candidates("whole")


@pytest.mark.parametrize(("gain", "hum"), [(1, 0), (3e4, 1), (1e-12, 1)])
def test_a_faint_pulsar_is_found_under_a_bright_one_in_a_series(pleat, gain, hum):
    random = np.random.default_rng(2)
    turns = TIME / 0.7311
    late = 0.004 * random.normal(size=1000)[turns.astype(int)]
    bright = pulses(turns - late, 0.02) * random.lognormal(0, 0.7, 1000)[turns.astype(int)]
    faint = pulses(TIME / 2.9317, 0.02)  # within 0.3% of four of its periods
    noise = random.normal(size=SAMPLES) + hum * np.sin(2 * np.pi * 50 * TIME)
    np.save("series.npy", gain * (100 + noise + at_snr(bright, 1000) + at_snr(faint, 13)))
    flags = ("search", "series.npy", "--tsamp", TSAMP, "--period", "0.5:5", *COARSE, *CPU)
    pleat(*flags, "-o", "out")
    found = unflagged()
    assert [float(row["period"]) for row in found] == pytest.approx([0.7311, 2.9317], rel=1e-3)
    assert [row["subtracted"] for row in found] == ["1", "0"]
    assert float(found[1]["snr"]) > 10

    # Its own row is what a search that leaves it in gives.
    pleat(*flags, "--set", "subtract.snr=0", "-o", "left")
    for column in ("period", "snr", "width", "refined_snr"):
        assert found[0][column] == candidates("left")[0][column]
    assert len(candidates("left")) > 5 * len(candidates())


@pytest.mark.parametrize("snr", [12, 30])
def test_a_pulsar_of_low_dm_loses_nothing(pleat, snr):
    flags = ("search", "obs.fil", "--dm", "0:6:3", "--period", "0.9:1.1", *COARSE, *CPU)
    data = dispersed_train(BAND, SPECTRA, 2e-3, 1.013, 3, snr, 0.03)
    write_filterbank("obs.fil", data.astype("f4"), BAND, 2e-3)
    pleat(*flags, "--set", "subtract.modes=0", "-o", "untouched")
    pleat(*flags, "-o", "clean")
    for column in ("period", "dm", "snr", "refined_snr"):
        assert candidates("clean")[0][column] == candidates("untouched")[0][column]

    data[[5000, 11111, 20000, 29000]] += 12 * np.linspace(0.5, 1.5, BAND.size)
    write_filterbank("obs.fil", data.astype("f4"), BAND, 2e-3)
    pleat(*flags, "-o", "out")
    with h5py.File("out/results.h5") as results:
        assert results.attrs["suppressed_modes"] == 1
    clean = float(candidates("clean")[0]["snr"])
    assert float(candidates()[0]["snr"]) == pytest.approx(clean, rel=0.04)


def test_a_nuller_keeps_the_pulses_that_look_like_bursts(pleat):
    on = [1, 2, 6, 9, 10, 14]
    noise = dispersed_train(BAND, SPECTRA, 4e-3, 8.1, 40, 0)
    signal = dispersed_train(BAND, SPECTRA, 4e-3, 8.1, 40, 240, 0.01) - noise
    turns = np.rint(np.arange(SPECTRA) * 4e-3 / 8.1 - signal[:, 0].argmax() * 4e-3 / 8.1 % 1)
    data = noise + signal * np.isin(turns, on)[:, None]
    write_filterbank("obs.fil", data.astype("f4"), BAND, 4e-3)
    run = pleat("search", "obs.fil", "--dm", 40, "--period", "3:40", *COARSE, *CPU, "-o", "out")
    (found,) = unflagged()
    assert float(found["period"]) == pytest.approx(8.1, rel=1e-3)
    assert int(found["single_pulses"]) == len(on)
    assert float(found["empty_turns"]) == pytest.approx(10 / 16, abs=0.12)
    assert "flagged 0.00%" in run.stderr


@pytest.mark.parametrize(
    ("name", "method", "backend"),
    [
        ("a.tim", "fourier", "cpu"),
        ("a.tim", "ffa", "opencl"),
        ("a.fil", "auto", "cpu"),
    ],
)
def test_a_periodogram_shows_a_subtracted_source_and_changes_no_candidate(
    pleat, name, method, backend
):
    dm = ("--dm", 40) if name == "a.fil" else ()
    channels = ("--channels", 16) if dm else ()
    flags = ("--samples", 8192, "--tsamp", 0.01, "--period", 0.7371, "--snr", 150)
    pleat("simulate", "-o", name, *flags, *dm, *channels)
    search = ("search", name, *NARROW, *dm, "--method", method, "--backend", backend)
    pleat(*search, "-o", "without")
    pleat(*search, "--periodogram", "-o", "with")
    best = candidates("with")[0]
    assert best["subtracted"] == "1"
    assert candidates("with") == candidates("without")
    with h5py.File("with/results.h5") as results:
        highest = max(part["snr"][:].max() for part in results["periodogram/0"].values())
    assert highest == pytest.approx(float(best["snr"]), rel=0.1)


def test_a_periodogram_leaves_the_first_looks_trials_as_they_are(pleat):
    """Among so many DMs the scan skips the conditioning that the first look does."""
    pleat("simulate", "-o", "a.fil", "--samples", 16384, "--channels", 32)
    low = ("--snr-min", 4.5, "--set", "threshold.floor_sigma=0", "--set", "refine.candidates=0")
    search = ("search", "a.fil", *NARROW, "--dm", "0:700:5", *low, *CPU)
    pleat(*search, "-o", "without")
    pleat(*search, "--periodogram", "-o", "with")
    assert len(candidates("with")) > 3
    assert candidates("with") == candidates("without")
