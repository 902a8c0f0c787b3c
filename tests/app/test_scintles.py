"""A bright pulsar keeps the channels that stand out only for its pulses."""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from filterbank_files import quantised, write_filterbank
from radio_pulsars import SEFD, RadioPulsar, Recorder
from support import CPU, candidates, records

RECORDER = Recorder(channels=32)
BRIGHT = {4: 6, 13: 7, 14: 5, 27: 6}  # channels, and by what they outshine the rest
PULSAR = RadioPulsar(scintles=tuple(BRIGHT.get(channel, 1) for channel in range(32)))
GIVEN_BACK = "are given back"
SEARCH = ("search", "obs.fil", "--dm", "40:80:4", "--period", "0.25:0.4", *CPU)


def record(pulsar=PULSAR, snr=130, recorder=RECORDER, bits=32, added=0):
    pulsar = pulsar.at_snr(recorder, snr)
    data = recorder.noise(np.random.default_rng(1)) + pulsar.signal(recorder) + added
    write_filterbank("obs.fil", quantised(data, bits), recorder.frequencies, recorder.tsamp)
    return pulsar


def fold(pleat, pulsar, *flags):
    values = ("--period", pulsar.period, "--dm", pulsar.dm, "--sefd", SEFD)
    return pleat("fold", "obs.fil", *values, *flags, "-o", "out", "--overwrite").stderr


def flagged_channels():
    with h5py.File("out/results.h5") as results:
        return list(np.flatnonzero(results["flag_map/flagged"][:].mean(axis=0) > 0.2))


@pytest.mark.parametrize(
    ("pulsar", "recorder", "bits", "backend"),
    [
        (PULSAR, RECORDER, 32, "cpu"),
        (PULSAR, RECORDER, 8, "opencl"),
        (replace(PULSAR, scatter_time=0.02), RECORDER, 8, "cpu"),
        (replace(PULSAR, period=2.7, dm=300), replace(RECORDER, tsamp=4e-3), 8, "cpu"),
        (replace(PULSAR, period=0.0057, dm=5), Recorder(32, samples=1 << 17, tsamp=1e-4), 8, "cpu"),
    ],
    ids=["floats", "opencl", "scattered", "slow", "fast"],
)
def test_the_flux_counts_the_brightest_scintles(pleat, pulsar, recorder, bits, backend):
    pulsar = record(pulsar, 0.7 * recorder.samples**0.5, recorder, bits)
    assert GIVEN_BACK in fold(pleat, pulsar, "--backend", backend)
    assert flagged_channels() == []
    assert float(candidates()[0]["flux"]) == pytest.approx(pulsar.flux, rel=0.05)


def test_the_flux_of_random_scintles_is_within_its_error(pleat):
    scintles = tuple(np.random.default_rng(3).exponential(size=32))
    pulsar = record(RadioPulsar(scintles=scintles), 100)
    assert GIVEN_BACK in fold(pleat, pulsar, *CPU)
    (row,) = candidates()
    assert abs(float(row["flux"]) - pulsar.flux) < 3.5 * float(row["flux_err"])
    assert float(row["flux"]) == pytest.approx(pulsar.flux, rel=0.05)
    assert GIVEN_BACK not in fold(pleat, pulsar, "--set", "clean.flag_sigma=0", *CPU)
    assert candidates()[0]["flux"] == row["flux"]


def test_interference_and_listed_channels_stay_flagged(pleat):
    added = np.zeros((RECORDER.samples, 32))
    added[:, [9, 13]] = 0.5 * np.sin(0.1 * np.arange(RECORDER.samples))[:, None]
    pulsar = record(added=added)
    assert GIVEN_BACK in fold(pleat, pulsar, "--flag-channels", 27, *CPU)
    assert flagged_channels() == [9, 13, 27]


def test_a_steady_pulsar_gives_no_interference_back(pleat):
    added = np.zeros((RECORDER.samples, 32))
    added[:, 9] = 3 * (np.arange(RECORDER.samples) % 311 < 12)  # nearly at its period
    pulsar = record(RadioPulsar(), 200, added=added)
    assert GIVEN_BACK not in fold(pleat, pulsar, *CPU)
    assert flagged_channels() == [9]


def test_resuming_and_shards_equal_one_run(pleat):
    record()
    assert GIVEN_BACK in pleat(*SEARCH, "-o", "whole").stderr
    for shard in range(2):
        pleat(*SEARCH, "--shard", f"{shard}/2", "-o", f"shard{shard}")
    path = Path("shard1/search.journal")
    journal = path.read_bytes()
    layout = list(records(journal))
    _, second = (index for index, (kind, _) in enumerate(layout) if kind == "weights")
    for _, cut in layout[second - 1 : second + 2]:
        path.write_bytes(journal[:cut])
        pleat(*SEARCH, "--shard", "1/2", "--resume", "-o", "shard1")
        pleat("merge", "shard0", "shard1", "-o", "merged", "--overwrite")
        assert candidates("merged") == candidates("whole")
