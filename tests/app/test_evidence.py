"""With no flags, real sources of awkward kinds come out once, unflagged, at their true periods."""

import numpy as np
import pytest

from draws import (
    BAND,
    BRIEF,
    DELAYS,
    DRAWS,
    TIME,
    TSAMP,
    assert_nearly_always,
    at_snr,
    gaussians,
    only,
    search_series,
    search_spectra,
    turn_by_turn,
)
from support import candidates, unflagged


@pytest.mark.parametrize(
    ("height", "snr", "scatter", "duty"),
    [(0.7, 60, 0.2, 0.02), (0.3, 20, 0.3, 0.05), (0.5, 400, 0.6, 0.01), (0.5, 40, 0.1, 0.15)],
)
def test_an_interpulse_does_not_halve_the_period(pleat, height, snr, scatter, duty):
    def draw(rng):
        turns = TIME / (period := rng.uniform(0.6, 0.9))
        pulses = [
            gaussians(own, duty) * turn_by_turn(own, rng.lognormal(0, scatter, 300))
            for own in (turns, turns + 0.5)
        ]
        search_series(pleat, rng, at_snr(pulses[0] + height * pulses[1], snr), "--period", "0.25:2")
        return only(period)

    assert_nearly_always(draw)


@pytest.mark.parametrize(
    ("height", "offset", "duty", "snr"),
    [(1, 0.48, 0.03, 60), (0.6, 0.5, 0.06, 60), (0.78, 0.5, 0.03, 5000)],
    ids=["earlier", "wider", "lower"],
)
def test_an_interpulse_that_is_nearly_a_twin_does_not_halve_the_period(
    pleat, height, offset, duty, snr
):
    def draw(rng):
        turns = TIME / (period := rng.uniform(15, 18) if snr > 100 else rng.uniform(0.7, 1))
        signal = at_snr(gaussians(turns, 0.03) + height * gaussians(turns + offset, duty), snr)
        search_series(pleat, rng, signal, "--period", f"{period / 3}:{3 * period}")
        return only(period)

    assert_nearly_always(draw)


@pytest.mark.parametrize("snr", [25, 70])
def test_a_fast_pulsar_that_is_eclipsed_has_one_row(pleat, snr):
    def draw(rng):
        period = rng.uniform(0.1, 0.14)
        signal = gaussians(TIME / period, 0.12) * (np.abs(TIME / TIME[-1] - 0.5) > 0.25)
        search_series(pleat, rng, at_snr(signal, snr), "--period", "0.045:0.5")
        return only(period, rel=2e-4)

    assert_nearly_always(draw)


def test_dispersed_bursts_at_random_times_have_no_period(pleat):
    def draw(rng):
        signal = sum(
            at_snr(np.exp(-0.5 * ((BRIEF - time - 300 * DELAYS) / 0.006) ** 2), rng.uniform(12, 30))
            for time in rng.uniform(1, 31, rng.integers(5, 9))
        )
        search_spectra(pleat, rng, signal, "240:360:20", "0.5:15")
        return only()

    assert_nearly_always(draw)


@pytest.mark.parametrize(
    ("periods", "duty", "snr", "asked"),
    [
        ((0.028, 0.036), 0.2, 25, "0.1:0.5"),
        ((0.021, 0.024), 0.5, 60, "0.1:0.5"),
        ((0.11, 0.14), 0.04, 300, "1:3"),
        ((7, 9), 0.004, 40, "0.7:3"),
    ],
)
def test_a_period_beyond_the_range_is_found(pleat, periods, duty, snr, asked):
    def draw(rng):
        period = rng.uniform(*periods)
        signal = at_snr(gaussians(TIME / period, duty), snr)
        search_series(pleat, rng, signal, "--period", asked, "--set", "clean.mains=0")
        return only(period)

    assert_nearly_always(draw)


@pytest.mark.parametrize(
    ("on_share", "scatter", "snr"), [(1, 1.1, 200), (1, 0.4, 2000), (0.3, 0.5, 40), (0.08, 0.5, 60)]
)
def test_a_pulsar_that_varies_or_nulls_has_one_row(pleat, on_share, scatter, snr):
    def draw(rng):
        turns = TIME / (period := rng.uniform(0.7, 1.1))
        heights = rng.lognormal(0, scatter, 200) * (rng.random(200) < on_share)
        signal = at_snr(gaussians(turns, 0.015) * turn_by_turn(turns, heights), snr)
        search_series(pleat, rng, signal, "--period", "0.4:60")
        return only(period)

    assert_nearly_always(draw)


def test_a_period_of_so_many_and_a_half_samples_is_not_doubled(pleat):
    def draw(rng):
        period = (rng.integers(40, 60) + 0.5) * TSAMP
        fine = TIME[:, None] + np.linspace(-0.45, 0.45, 10) * TSAMP
        signal = at_snr(gaussians(fine / period + rng.random(), 0.7 * TSAMP / period).sum(1), 100)
        search_series(pleat, rng, signal, "--period", "0.12:0.6")
        return only(period)

    assert_nearly_always(draw)


@pytest.mark.parametrize("snrs", [(30, 12), (150, 15)])
def test_a_close_pair_is_two_sources(pleat, snrs):
    def draw(rng):
        first = rng.uniform(0.8, 1.2)
        periods = (first, 1 / (1 / first + rng.uniform(0.3, 0.9) / TIME[-1]))
        signal = sum(
            at_snr(gaussians(TIME / period + rng.random(), 0.015), snr)
            for period, snr in zip(periods, snrs, strict=True)
        )
        search_series(pleat, rng, signal, "--period", "0.6:1.6")
        return only(*periods, rel=3e-4)

    assert_nearly_always(draw)


@pytest.mark.parametrize("ratio", [13 / 2, 44 / 3])
def test_two_sources_that_keep_step_are_two(pleat, ratio):
    def draw(rng):
        slow = rng.uniform(1.6, 2.1)
        signal = at_snr(gaussians(TIME / slow + 0.5, 0.03), 35)
        signal += at_snr(gaussians(TIME / slow * ratio + 0.5, 0.04), 30)
        search_series(pleat, rng, signal, "--period", "0.1:2.5")
        return only(slow, slow / ratio)

    assert_nearly_always(draw)


@pytest.mark.parametrize("ratio", [0.5, 1.5])
def test_a_source_at_another_dm_is_no_harmonic_of_a_subtracted_one(pleat, ratio):
    def draw(rng):
        period = rng.uniform(0.5, 0.6)
        signal = at_snr(gaussians((BRIEF - 50 * DELAYS) / period, 0.03), 150)
        signal += at_snr(gaussians((BRIEF + 0.1 - 300 * DELAYS) / period / ratio, 0.03), 16)
        search_spectra(pleat, rng, signal, "0:400:10", "0.2:1")
        return only(period, ratio * period)

    assert_nearly_always(draw)


def test_a_pulse_that_is_far_narrower_than_a_bin_is_listed_at_its_own_period(pleat):
    def draw(rng):
        signal = at_snr(gaussians(TIME / (period := rng.uniform(3, 6)), 0.0012), 35)
        search_series(pleat, rng, signal, "--period", "0.5:10", "--bins", "64:70")
        return only(period)

    assert_nearly_always(draw)


def test_a_fast_bright_pulsar_takes_none_of_a_slow_one_with_it(pleat):
    """Its pulses fill most of its turn, so the level between them is poorly measured."""

    def draw(rng):
        fast, slow = rng.uniform(0.11, 0.13), rng.uniform(2.6, 2.9)
        signal = at_snr(gaussians(TIME / fast, 0.1) + 0.7 * gaussians(TIME / fast + 0.45, 0.1), 80)
        search_series(pleat, rng, signal + at_snr(gaussians(TIME / slow, 0.02), 14))
        return only(fast, slow)

    assert_nearly_always(draw)


def test_a_few_turns_of_a_bright_sinusoid_hide_nothing(pleat):
    def draw(rng):
        slow, period = TIME[-1] / rng.uniform(3.1, 4.1), rng.uniform(5, 7)
        signal = at_snr(np.sin(2 * np.pi * TIME / slow), 1000)
        signal += at_snr(gaussians(TIME / period, 0.03), 20)
        search_series(pleat, rng, signal, "--period", "2:60")
        return only(slow, period, rel=0.08)

    assert_nearly_always(draw)


def test_a_pulsar_that_spins_down_is_no_close_pair(pleat):
    def draw(rng):
        period = rng.uniform(0.8, 1.2)
        turns = TIME / period + rng.uniform(0.1, 0.5) * (TIME / TIME[-1] - 0.5) ** 2
        search_series(pleat, rng, at_snr(gaussians(turns, 0.015), 38), "--period", "0.6:1.6")
        return only(period, rel=5e-3)

    assert_nearly_always(draw)


def test_a_crowd_of_pulsars_has_a_row_for_each(pleat):
    """They are each other's noise, which puts a few under the threshold."""
    rng = np.random.default_rng(1)
    periods = np.geomspace(0.2, 0.39, 60) * (1 + 0.002 * rng.random(60))
    signal = sum(at_snr(gaussians(TIME / period + rng.random(), 0.05), 14) for period in periods)
    search_series(pleat, rng, signal, "--period", "0.199:0.395")
    listed = np.array([float(row["period"]) for row in unflagged()])
    matches = np.abs(listed[:, None] / periods - 1) < 2e-4
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).sum() == listed.size >= 57
    assert listed.size == len(candidates())


@pytest.mark.parametrize(
    ("turns", "duty", "snr"), [(3.3, 0.1, 60), (6.5, 0.3, 200), (12, 0.03, 99)]
)
def test_search_and_fold_agree_on_a_slow_source_that_varies(pleat, turns, duty, snr):
    def draw(rng):
        phases = TIME / (period := TIME[-1] / turns * rng.uniform(0.97, 1.03)) + 0.2
        pulses = gaussians(phases, duty) * turn_by_turn(phases, rng.lognormal(0, 0.3, 20))
        search_series(pleat, rng, at_snr(pulses, snr), "--period", "5:65")
        if fault := only(period, rel=0.03):
            return fault
        snrs = [float(candidates()[0][name]) for name in ("snr", "refined_snr")]
        return None if max(snrs) < 1.5 * min(snrs) else snrs

    assert_nearly_always(draw)


def scattered(rng, period):
    harmonics = np.arange(257)[:, None]
    tails = rng.uniform(0.01, 0.04) * (BAND / BAND.mean()) ** -4
    spectra = np.fft.rfft(gaussians(np.arange(512) / 512, 0.03))[:, None]
    return np.fft.irfft(spectra / (1 + 2j * np.pi * harmonics * tails / period), axis=0)


def three_parts(rng, _):
    phases = np.arange(512)[:, None] / 512 + 0 * BAND
    return sum(rng.uniform(0.3, 1) * gaussians(phases + offset, 0.03) for offset in (0, 0.05, 0.11))


def scintles(rng, _):
    spectrum = rng.exponential(size=6).repeat(8) ** 2
    return gaussians(np.arange(512)[:, None] / 512, 0.03) * spectrum


@pytest.mark.parametrize("profiles_of", [scattered, three_parts, scintles])
def test_the_error_of_a_dm_is_honest(pleat, profiles_of):
    deviates = []
    for seed in range(max(2 * DRAWS, 8)):
        rng = np.random.default_rng(seed)
        period, dm = rng.uniform(0.55, 0.65), rng.uniform(190, 210)
        bins = np.rint((BRIEF - dm * DELAYS) / period * 512).astype(int) % 512
        signal = at_snr(profiles_of(rng, period)[bins, np.arange(BAND.size)], rng.uniform(25, 90))
        search_spectra(pleat, rng, signal, "160:240:10", "0.5:0.7")
        best = candidates()[0]
        deviates.append((float(best["refined_dm"]) - dm) / float(best["refined_dm_err"]))
    assert 0.4 < np.sqrt(np.mean(np.square(deviates))) < 1.6


def test_the_error_of_a_period_counts_the_jitter_of_its_pulses(pleat):
    deviates = []
    for seed in range(max(2 * DRAWS, 8)):
        rng = np.random.default_rng(seed)
        turns = TIME / (period := rng.uniform(0.9, 1.1))
        late = turn_by_turn(turns, rng.normal(0, 0.02, 200))
        search_series(
            pleat, rng, at_snr(gaussians(turns - late, 0.015), 300), "--period", "0.8:1.2"
        )
        best = candidates()[0]
        deviates.append(
            (float(best["refined_period"]) - period) / float(best["refined_period_err"])
        )
    assert 0.4 < np.sqrt(np.mean(np.square(deviates))) < 1.6


def test_a_harmonic_at_the_nyquist_frequency_does_not_raise_the_snr(pleat):
    def draw(rng):
        signal = at_snr(gaussians(TIME / (12 * TSAMP) + rng.random(), 0.12), 30)
        search_series(pleat, rng, signal, "--period", "0.04:0.06")
        snr = float(candidates()[0]["refined_snr"])
        return None if 25 < snr < 34 else snr

    assert_nearly_always(draw)
