"""A fold shows whether a candidate is a pulsar, and which period is its own."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, write_filterbank
from support import CPU, candidates
from untidy_series import SAMPLES, TIME, TSAMP, pulses

CHANNELS = 48
SPECTRA = 2**14
PERIOD = 0.3571
SHAPE = (band(CHANNELS), SPECTRA, 1e-3, PERIOD)


def search_series(pleat, signal, *flags, periods="3:66"):
    np.save("series.npy", np.random.default_rng(1).standard_normal(SAMPLES) + signal)
    pleat("search", "series.npy", "--tsamp", TSAMP, "--period", periods, *flags, *CPU, "-o", "out")
    return candidates()


def search_spectra(pleat, dm, spectrum=1, snr=25, dms="0:60:3", flags=()):
    noise = dispersed_train(*SHAPE, dm, 0)
    data = noise + (dispersed_train(*SHAPE, dm, snr, 0.02) - noise) * spectrum
    write_filterbank("obs.fil", data.astype("f4"), SHAPE[0], SHAPE[2])
    run = pleat(
        "search", "obs.fil", "--dm", dms, "--period", "0.34:0.37", *flags, *CPU, "-o", "out"
    )
    assert float(candidates()[0]["period"]) == pytest.approx(PERIOD, rel=1e-3)
    return candidates()[0], run.stdout


def test_an_undispersed_signal_is_flagged(pleat):
    best, printed = search_spectra(pleat, 0, dms="3:60:3")
    assert (best["flags"], best["reason"]) == ("undispersed", "DM as low as 0")
    assert float(best["dm_significance"]) < 2.5
    assert "undispersed: DM as low as 0" in printed


def test_a_low_dm_that_is_measured_is_no_interference(pleat):
    best, _ = search_spectra(pleat, 2.5, snr=40)
    assert best["flags"] == best["reason"] == ""
    assert float(best["dm_significance"]) == pytest.approx(
        2.5 / float(best["refined_dm_err"]), abs=3
    )


@pytest.mark.parametrize("lit", [range(20, 25), [3, 17, 40, 41]])
def test_a_signal_in_a_few_channels_is_flagged(pleat, lit):
    left_in = ("--set", "subtract.modes=0", "--set", "clean.flag_sigma=0")
    best, _ = search_spectra(pleat, 0, np.isin(np.arange(CHANNELS), lit), snr=200, flags=left_in)
    assert (best["flags"], best["reason"]) == ("interference", "narrowband")
    assert abs(float(best["snr_other_freqs"])) < 3.5


@pytest.mark.parametrize("lit", [range(20, 25), [3, 17, 40, 41]])
def test_a_few_channels_that_show_a_sweep_are_a_pulsar(pleat, lit):
    best, _ = search_spectra(pleat, 30, np.isin(np.arange(CHANNELS), lit), snr=200)
    assert best["flags"] == ""
    assert float(best["refined_dm"]) == pytest.approx(30, abs=4 * float(best["refined_dm_err"]))


@pytest.mark.parametrize("scintles", [3, 6, 48])
def test_a_pulsar_that_scintillates_passes(pleat, scintles):
    heights = np.random.default_rng(scintles).exponential(size=scintles)
    best, _ = search_spectra(pleat, 30, (heights / heights.mean()).repeat(CHANNELS // scintles), 14)
    assert best["flags"] == ""


def two_bursts():
    return sum(3 * np.exp(-0.5 * ((TIME - centre) / 0.03) ** 2) for centre in (31.1, 120.3))


def test_two_bursts_are_no_source(pleat):
    found = search_series(pleat, two_bursts(), "--set", "clean.mend=false")
    assert "transient" in found[0]["flags"]
    assert found[0]["reason"] == "one or two pulses"
    assert all(row["flags"] for row in found)


def test_the_test_of_pulses_can_be_turned_off(pleat):
    keys = ("--set", "clean.mend=false", "--set", "sift.transients=false")
    assert search_series(pleat, two_bursts(), *keys)[0]["flags"] == ""


def test_what_is_left_without_two_turns_is_their_share_less(pleat):
    """Ten equal turns, of which eight are left."""
    best = search_series(pleat, pulses(19.9, 0.02, 40))[0]
    left = float(best["refined_snr"]) * np.sqrt(0.8)
    assert float(best["snr_other_times"]) == pytest.approx(left - 0.5, abs=1)
    assert best["flags"] == best["snr_other_freqs"] == best["dm_significance"] == ""


@pytest.mark.parametrize("on", [[1, 4, 7, 8, 10, 16], [0, 2, 6, 8, 9, 14, 15], [3, 9, 10]])
def test_a_nuller_is_listed_at_the_period_that_explains_every_pulse(pleat, on):
    found = search_series(pleat, pulses(11.3, 0.005, 50, heights=1.0 * np.isin(np.arange(20), on)))
    assert float(found[0]["period"]) == pytest.approx(11.3, rel=1e-3)
    assert found[0]["flags"] == ""
    for row in found:
        if row["harmonic_of"] == "1":
            assert float(row["freq"]) * 11.3 == pytest.approx(Fraction(row["ratio"]), rel=0.01)


@pytest.mark.parametrize("interpulse", [0, 0.6])
def test_a_steady_pulsar_keeps_its_period(pleat, interpulse):
    train = pulses(23.9, 0.01, 40) + pulses(23.9, 0.01, 40 * interpulse / 2, TIME + 23.9 / 2)
    assert float(search_series(pleat, train)[0]["period"]) == pytest.approx(23.9, rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "ffa"])
@pytest.mark.parametrize("least", [0, 40], ids=["left-in", "subtracted"])
def test_the_echoes_of_a_fast_bright_pulsar_are_flagged_but_a_faint_pulsar_is_not(
    pleat, least, method
):
    sky = pulses(0.0906, 0.09, 400) + pulses(0.2713 * np.e, 0.02, 13)
    flags = ("--method", method, "--set", f"subtract.snr={least}")
    found = search_series(pleat, sky, *flags, periods="0.04:1")
    # Only the tree rounds its shifts, and so has such echoes.
    reasons = {row["reason"] for row in found if row["flags"] == "echo"}
    assert least or method == "auto" or "not in its fold" in reasons
    sources = [float(row["period"]) for row in found if not row["flags"]]
    assert sources == pytest.approx([0.0906, 0.2713 * np.e], rel=1e-3)


def test_every_unflagged_candidate_is_refined(pleat):
    low = ("--snr-min", 4, "--set", "threshold.floor_sigma=0", "--set", "sift.transients=false")
    found = search_series(pleat, 0, *low, "--set", "sift.harmonics=false", periods="0.07:30")
    assert len(found) > 256
    assert all(row["refined_snr"] for row in found)


def test_what_noise_would_give_is_flagged_but_a_pulsar_near_the_threshold_is_not(pleat):
    low = ("--snr-min", 5, "--set", "threshold.floor_sigma=0", "--set", "sift.transients=false")
    found = search_series(pleat, pulses(2.345, 0.02, 7.5), *low, periods="0.3:30")
    assert (float(found[0]["period"]), found[0]["flags"]) == (pytest.approx(2.345, rel=1e-3), "")
    flagged = [row for row in found if row["flags"] == "noise"]
    assert flagged
    for row in flagged:
        assert float(row["log10_false_alarm"]) > -1
        assert row["reason"] == "within chance"
    pleat("report", "out")
    assert "within chance" in Path("out/report.html").read_text()
    again = search_series(
        pleat, 0, *low, "--set", "sift.noise=false", "--overwrite", periods="0.3:30"
    )
    assert "noise" not in {row["flags"] for row in again}
