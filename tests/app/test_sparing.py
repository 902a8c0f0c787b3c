"""With no flags, cleaning takes only what is shown to be a fault."""

import numpy as np
import pytest

from draws import (
    BAND,
    BRIEF,
    DELAYS,
    QUICK,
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
from filterbank_files import write_filterbank
from photons import arrivals, write_table
from support import candidates


@pytest.mark.parametrize(("dm", "width"), [(60, 0.01), (500, 0.02), (300, 0.08)])
def test_four_bright_dispersed_pulses_are_no_bursts(pleat, dm, width):
    def draw(rng):
        turns = (BRIEF - dm * DELAYS) / (period := rng.uniform(2.5, 2.8)) + 1
        heights = np.isin(np.arange(20), [2, 3 + rng.integers(2), 7, 10]) * rng.uniform(1, 2, 20)
        signal = at_snr(gaussians(turns, width / period) * turn_by_turn(turns, heights), 150)
        search_spectra(pleat, rng, signal, "0:600:20", "2:15")
        return only(period) or abs(float(candidates()[0]["dm"]) - dm) > 20 + 1000 * width

    assert_nearly_always(draw)


def test_a_bright_pulsar_at_twice_the_mains_is_no_hum(pleat):
    """It also shows at DM 0, where hum is looked for."""

    def draw(rng):
        time = np.arange(2**14)[:, None] * 1e-3
        period = 1 / rng.uniform(99.9, 100.1)
        pulsar = at_snr(gaussians((time - 14 * DELAYS) / period, 0.25), 38)
        data = pulsar + rng.normal(size=pulsar.shape)
        write_filterbank("obs.fil", data.astype("f4"), BAND, 1e-3)
        pleat("search", "obs.fil", "--dm", "0:20:1", "--period", "0.008:0.012", *QUICK)
        return only(period, rel=2e-4)

    assert_nearly_always(draw)


@pytest.mark.parametrize(("count", "floor"), [(7, 0), (15, 0), (2.6, 50)])
def test_deep_eclipses_are_not_mended(pleat, count, floor):
    def draw(rng):
        period = TIME[-1] / count * rng.uniform(0.98, 1.02)
        is_dark = (TIME / period + 0.55) % 1 < 0.03
        counts = rng.poisson(np.where(is_dark, floor, 60))
        np.save("series.npy", counts.astype("f4"))
        pleat("search", "series.npy", "--tsamp", TSAMP, "--invert", "--period", "3:65", *QUICK)
        return only(period, rel=5e-3)

    assert_nearly_always(draw)


@pytest.mark.parametrize("snr", [40, 400])
def test_dips_that_repeat_are_kept_without_invert(pleat, snr):
    def draw(rng):
        period = rng.uniform(1.5, 3)
        search_series(pleat, rng, at_snr(-gaussians(TIME / period, 0.1), snr), "--period", "1:20")
        return only(period, rel=0.01)

    assert_nearly_always(draw)


@pytest.mark.parametrize(
    ("turns", "duty", "snr"), [(4.4, 0.2, 25), (3.3, 0.06, 25), (6.5, 0.25, 60)]
)
def test_a_few_broad_pulses_that_vary_are_no_red_noise(pleat, turns, duty, snr):
    def draw(rng):
        period = TIME[-1] / turns
        phases = TIME / period + rng.uniform(0, 0.3)
        signal = gaussians(phases, duty) * turn_by_turn(phases, rng.lognormal(0, 0.4, 8))
        search_series(pleat, rng, at_snr(signal, snr), "--period", "5:65")
        return first_is(period, rel=0.05)

    assert_nearly_always(draw)


def test_a_mission_has_no_mains(pleat):
    def draw(rng):
        period = 1 / rng.uniform(59.95, 60.05)
        photons = arrivals(40_000, 60, period, share=0.15, seed=rng.integers(1000))
        write_table("photons.evt", {"TIME": photons}, TIMEREF="SOLARSYSTEM", TIMESYS="TDB")
        pleat("search", "photons.evt", "--period", "0.012:0.022", *QUICK)
        return only(period)

    assert_nearly_always(draw)


def first_is(period, *flags, rel=0.01):
    best = candidates()[:1]
    is_right = best and float(best[0]["period"]) == pytest.approx(period, rel=rel)
    return None if is_right and best[0]["flags"] in ("", *flags) else f"{best}, for {period}"


def test_two_total_eclipses_are_no_dropouts(pleat):
    def draw(rng):
        period = TIME[-1] / rng.uniform(2.1, 2.3)
        np.save("series.npy", rng.poisson(40 * ((TIME / period + 0.5) % 1 > 0.02)).astype("f4"))
        pleat("search", "series.npy", "--tsamp", TSAMP, "--invert", "--period", "3:65", *QUICK)
        return first_is(period, "transient")

    assert_nearly_always(draw)


def test_two_bursts_that_are_kept_hide_no_pulsar(pleat):
    def draw(rng):
        period, width = rng.uniform(0.5, 2), rng.uniform(0.02, 0.2)
        signal = at_snr(gaussians(TIME / period, 0.03), 14)
        for time in np.cumsum(rng.uniform(10, 60, 2)):
            signal += at_snr(np.exp(-0.5 * ((TIME - time) / width) ** 2), rng.uniform(200, 300))
        search_series(pleat, rng, signal, "--period", "0.4:65")
        return only(period)

    assert_nearly_always(draw)


@pytest.mark.parametrize(
    ("periods", "duty", "turns", "snr"),
    [((1.7, 1.9), 0.02, [2, 5, 6, 13, 16], 60), ((7.3, 8), 0.08, [1, 2, 3, 4], 100)],
)
def test_a_few_pulses_that_keep_time_need_no_sweep(pleat, periods, duty, turns, snr):
    def draw(rng):
        phases = (BRIEF - 4 * DELAYS) / (period := rng.uniform(*periods)) + 1
        heights = np.isin(np.arange(25), turns) * rng.lognormal(0, 0.3, 25)
        signal = at_snr(gaussians(phases, duty) * turn_by_turn(phases, heights), snr)
        search_spectra(pleat, rng, signal, "0:60:20", "1:16")
        return first_is(period, "undispersed")

    assert_nearly_always(draw)


def test_bursts_at_random_times_are_no_source(pleat):
    def draw(rng):
        signal = np.zeros((len(BRIEF), BAND.size))
        for start in rng.integers(0, len(BRIEF) - 12, rng.integers(6, 15)):
            length = rng.integers(1, 12)
            signal[start : start + length] += rng.uniform(2, 12) / np.sqrt(length)
        search_spectra(pleat, rng, signal, "0:120:15", "0.5:16")
        return [row["period"] for row in candidates() if row["flags"] in ("", "undispersed")]

    assert_nearly_always(draw)


def test_a_radar_is_not_spared_for_being_faint_in_the_sum(pleat):
    """Each pulse shows in its own channels, but not in the whole band."""

    def draw(rng):
        channels = np.abs(np.arange(BAND.size) - rng.uniform(10, 38)) < 4
        radar = at_snr(((BRIEF / rng.uniform(0.8, 1)) % 1 < 0.015) * channels, 65)
        search_spectra(pleat, rng, radar, "0:120:15", "0.5:16")
        return [row["period"] for row in candidates() if float(row["snr"]) > 8]

    assert_nearly_always(draw)


def test_bright_pulses_in_one_scintle_are_not_flagged(pleat):
    def draw(rng):
        phases = (BRIEF - 150 * DELAYS) / (period := rng.uniform(2.2, 2.6)) + 1
        heights = np.isin(np.arange(20), [2, 3, 7, 10, 12])
        scintle = np.exp(-0.5 * ((np.arange(BAND.size) - rng.uniform(25, 40)) / 2.5) ** 2)
        signal = at_snr(gaussians(phases, 0.015) * turn_by_turn(phases, heights) * scintle, 130)
        search_spectra(pleat, rng, signal, "0:300:20", "1:16")
        # The channels' plain sum, folded over all the turns.
        profile = gaussians(phases[:, 0], 0.015)
        ideal = signal.sum() / profile.sum() * np.linalg.norm(profile) / np.sqrt(BAND.size)
        return only(period) or float(candidates()[0]["snr"]) < 0.75 * ideal

    assert_nearly_always(draw)


def test_a_steady_line_beside_stronger_hum_stays(pleat):
    def draw(rng):
        time = np.arange(2**16) * 0.002
        period = 1 / (60 + rng.choice([-1, 1]) * rng.uniform(0.18, 0.35))
        hum = 0.3 * np.sin(2 * np.pi * (60 * time + 0.3 * np.sin(time / 9)))
        signal = at_snr(gaussians(time / period, 0.4), 18) + hum
        search_series(pleat, rng, signal, "--period", "0.012:0.024", tsamp=0.002)
        return only(period, rel=3e-4)

    assert_nearly_always(draw)


def test_the_spikes_of_hum_are_no_pulsar_and_hide_none(pleat):
    """Each of their harmonics is too faint to be removed."""

    def draw(rng):
        time = np.arange(2**17) * 2e-4
        mains = rng.choice([50, 60]) + rng.uniform(-0.1, 0.1)
        period = 1 / (mains + rng.choice([-1, 1]) * rng.uniform(0.3, 0.5))
        hum = 0.5 * np.sin(2 * np.pi * mains * time) + at_snr(gaussians(mains * time, 0.02), 12)
        signal = hum + at_snr(gaussians(time / period, 0.03), 14)
        search_series(pleat, rng, signal, "--period", "0.015:0.022", tsamp=2e-4)
        return only(period, rel=3e-4)

    assert_nearly_always(draw)


@pytest.mark.parametrize("dm", [100, 300])
def test_one_bright_dispersed_pulse_hides_no_pulsar(pleat, dm):
    def draw(rng):
        period = rng.uniform(0.7, 1)
        burst = np.exp(-0.5 * ((BRIEF - rng.uniform(5, 25) - dm * DELAYS) / 0.01) ** 2)
        signal = at_snr(gaussians((BRIEF - 100 * DELAYS) / period, 0.02), 14) + at_snr(burst, 300)
        search_spectra(pleat, rng, signal, "0:400:20", "0.5:15")
        return only(period)

    assert_nearly_always(draw)


def test_bright_pulses_among_more_spikes_are_not_mended(pleat):
    def draw(rng):
        signal = at_snr(gaussians(TIME / (period := rng.uniform(9, 12)), 0.03), 100)
        signal[rng.integers(0, TIME.size, 25)] += 80
        search_series(pleat, rng, signal, "--period", "2:60")
        return only(period, rel=3e-3)

    assert_nearly_always(draw)


def test_two_equally_long_dropouts_hide_no_shallow_dips(pleat):
    def draw(rng):
        period, length = rng.uniform(4.8, 6), rng.integers(30, 150)
        counts = rng.poisson(400 - at_snr(1.0 * ((TIME / period + 0.5) % 1 < 0.036), 20 * 20))
        for start in rng.integers(1000, 7000, 2).cumsum():
            counts[start : start + length] = 0
        np.save("series.npy", counts.astype("f4"))
        pleat("search", "series.npy", "--tsamp", TSAMP, "--invert", "--period", "3:65", *QUICK)
        return first_is(period)

    assert_nearly_always(draw)
