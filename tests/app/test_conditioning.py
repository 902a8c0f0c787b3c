"""With no flags, untidy series give their pulsar at its true S/N, and nothing else."""

import h5py
import numpy as np
import pytest

from support import CPU, candidates
from untidy_series import FAULTS, NOISES, SAMPLES, TIME, TSAMP, pulses, red

PERIOD = 0.9137
SOME = ("--period", "0.6:1.5")


def save(samples, tsamp=TSAMP):
    np.save("series.npy", np.asarray(samples, "f4"))
    return ("series.npy", "--tsamp", tsamp)


def search(pleat, samples, *flags, tsamp=TSAMP):
    """The unflagged candidates."""
    quick = ("--set", "report.candidates=0", "--set", "refine.candidates=2")
    pleat("search", *save(samples, tsamp), *CPU, *quick, *flags, "-o", "out", "--overwrite")
    names = ("period", "snr", "refined_snr", "log10_false_alarm")
    rows = [row for row in candidates() if not row["flags"]]
    return [{name: float(row[name] or "nan") for name in names} for row in rows]


def condition():
    with h5py.File("out/results.h5") as results:
        return {name: column[0] for name, column in results["conditions"].items()}


def periodogram(pleat, samples, *flags):
    """The S/N values of each range, by trial and width."""
    search(pleat, samples, "--periodogram", *flags)
    with h5py.File("out/results.h5") as results:
        return [part["snr"][:] for part in results["periodogram/0"].values()]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def white(rng):
    return rng.standard_normal(SAMPLES)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_neither_hides_a_pulsar_nor_makes_one(pleat, rng, white, fault):
    damaged = FAULTS[fault](white, np.random.default_rng(8))
    assert search(pleat, damaged) == []

    sky = white + pulses(PERIOD, 0.02, 20)
    (found,) = search(pleat, FAULTS[fault](sky, np.random.default_rng(8)))
    assert found["period"] == pytest.approx(PERIOD, rel=3e-4)
    ideal = (sky - sky.mean()) @ pulses(PERIOD, 0.02, 1)
    assert 0.82 * ideal < found["snr"] < 1.03 * ideal
    assert found["refined_snr"] == pytest.approx(found["snr"], abs=2)


@pytest.mark.parametrize("kind", NOISES)
def test_noise_of_other_kinds_gives_no_candidate(pleat, rng, kind):
    assert search(pleat, NOISES[kind](rng)) == []


@pytest.mark.parametrize("fault", ["common fills", "gaps in red noise", "everything"])
def test_back_ends_condition_as_the_reference_does(pleat, backend, rng, white, fault):
    samples = FAULTS[fault](white + pulses(PERIOD, 0.02, 300), rng)
    narrow = ("--period", "0.6:0.9", "--bins", "48:52")
    assert pleat.json("validate", *save(samples), *narrow, *backend)["passed"]


def test_white_noise_is_left_as_it_is(pleat, white):
    sky = white + pulses(PERIOD, 0.05, 15)
    flags = (*SOME, "--bins", "120:130", "--set", "score.max_duty=0.5")
    (plain,) = periodogram(pleat, sky, *flags, "-c", "plain", "--set", "detrend.width=0")
    (conditioned,) = periodogram(pleat, sky, *flags, "--set", "cpu.precision=single")
    np.testing.assert_allclose(conditioned, plain, rtol=0.01, atol=1e-3)
    assert not any(value for name, value in condition().items() if name != "series")


@pytest.mark.parametrize("kind", ["random walk", "steep red noise", "gaps in red noise", "50 Hz"])
def test_noise_scores_as_white_noise_does_at_every_period_and_width(pleat, rng, white, kind):
    """The mean is of the best phase. Wide boxcars at long periods have few draws, and scatter."""
    flags = ("--period", "0.3:8")
    damaged = periodogram(pleat, FAULTS[kind](white, rng), *flags)
    for found, expected in zip(damaged, periodogram(pleat, white, *flags), strict=True):
        ratios = np.nanmean(found, 0) / np.nanmean(expected, 0)
        assert np.median(ratios) == pytest.approx(1, abs=0.05)
        assert 0.75 < ratios.min() < ratios.max() < 1.15


@pytest.mark.parametrize(
    ("period", "duty", "snr"),
    [
        (PERIOD, 0.02, 3000),
        (PERIOD, 0.3, 200),
        (7.31, 0.005, 500),
        (49.1, 0.2, 60),
        (31.7, 0.05, 5000),
    ],
)
def test_a_bright_pulsar_is_no_fault_and_no_noise(pleat, white, period, duty, snr):
    found = search(pleat, white + pulses(period, duty, snr))[0]
    assert found["period"] == pytest.approx(period, abs=duty * period**2 / TIME[-1])
    assert 0.86 * snr < found["snr"] < 1.01 * snr + 3
    assert found["refined_snr"] == pytest.approx(snr, rel=0.1)


def test_snr_grows_evenly_as_single_pulses_begin_to_stand_out(pleat, white):
    for snr in (60, 90, 110, 130, 160, 200):
        sky = white + pulses(PERIOD, 0.04, snr)
        ideal = (sky - sky.mean()) @ pulses(PERIOD, 0.04, 1)
        assert search(pleat, sky, *SOME)[0]["snr"] == pytest.approx(ideal, rel=0.05)


@pytest.mark.parametrize(("period", "snr"), [(0.47, 300), (0.47, 4000), (2.9, 120)])
def test_pulses_that_vary_are_no_noise(pleat, rng, white, period, snr):
    train = pulses(period, 0.05, snr, heights=rng.lognormal(0, 0.5, 500))
    found = search(pleat, white + train, "--period", "0.3:4")[0]
    assert found["period"] == pytest.approx(period, rel=1e-3)
    assert found["snr"] > 0.85 * (train - train.mean()) @ pulses(period, 0.05, 1)


def test_a_bright_source_of_few_turns_is_not_taken_for_red_noise(pleat, rng, white):
    """The noise at its frequency is 5 times the white level, so the ideal S/N is 180. That
    noise is measured from a few values, and may be half as much."""
    wave = np.sin(2 * np.pi * TIME / 39.7)
    found = search(pleat, white + red(rng, 0.05) + 400 * wave / np.linalg.norm(wave))[0]
    assert found["period"] == pytest.approx(39.7, rel=0.02)
    assert 100 < found["snr"] < 400


def test_giant_pulses_that_repeat_are_kept(pleat, rng, white):
    heights = rng.pareto(1.5, 300) * (rng.random(300) < 0.1)
    giants = pulses(PERIOD, 0.01, 1000, heights=heights)
    found = search(pleat, white + giants, *SOME)[0]
    assert found["period"] == pytest.approx(PERIOD, rel=3e-4)
    assert found["snr"] > 0.85 * giants @ pulses(PERIOD, 0.01, 1)
    assert search(pleat, white + giants, *SOME, "--set", "subtract.snr=0")[0]["snr"] == found["snr"]
    assert condition()["pulses"] > 10


def test_a_slow_pulsar_shows_through_red_noise(pleat, rng):
    tsamp, samples, knee = 0.05, 120_000, 0.1
    train = pulses(311.3, 0.01, 40, np.arange(samples) * tsamp)
    frequencies = np.fft.rfftfreq(samples, tsamp)[1:]
    powers = np.abs(np.fft.rfft(train)[1:]) ** 2 / (1 + (knee / frequencies) ** 2)
    ideal = np.sqrt(2 * powers.sum() / samples)
    noise = rng.standard_normal(samples) + red(rng, knee, 2, samples, tsamp)
    (found,) = search(pleat, noise + train, tsamp=tsamp)
    assert found["period"] == pytest.approx(311.3, rel=1e-3)
    assert 0.75 * ideal < found["snr"] < 1.1 * ideal
    assert condition()["knee"] == pytest.approx(knee, rel=0.3)


def test_a_narrow_pulse_is_resolved_when_periods_are_given(pleat, rng):
    time = np.arange(200_000) * TSAMP
    sky = rng.standard_normal(time.size) + pulses(20.3, 0.001, 20, time)
    (found,) = search(pleat, sky, "--period", "2:60")
    assert found["period"] == pytest.approx(20.3, rel=1e-4)
    assert found["snr"] > 16


def test_a_sinusoid_is_found_at_its_own_period(pleat, white):
    wave = np.sin(2 * np.pi * TIME / 2.317)
    (found,) = search(pleat, white + 16 * wave / np.linalg.norm(wave))
    assert found["period"] == pytest.approx(2.317, rel=3e-3)
    assert found["snr"] == pytest.approx(0.92 * 16, abs=2.5)


def test_a_broad_pulse_in_counts_is_found_at_its_own_period(pleat, rng):
    rate = 0.05 * (1 + 0.6 * np.cos(2 * np.pi * TIME / 3.71))
    (found,) = search(pleat, rng.poisson(rate))
    assert found["period"] == pytest.approx(3.71, rel=4e-3)
    assert found["snr"] == pytest.approx(0.92 * 0.6 * np.sqrt(rate.sum() / 2), abs=2.5)


def test_a_pulsar_is_found_in_data_that_are_mostly_gaps(pleat, white):
    present = TIME % 17.3 < 2.2
    sky = np.where(present, white + pulses(PERIOD, 0.05, 14 / np.sqrt(present.mean())), np.nan)
    found = search(pleat, sky)[0]
    assert found["period"] == pytest.approx(PERIOD, rel=5e-4)
    assert found["snr"] == pytest.approx(13.2, abs=2.5)
    assert found["refined_snr"] == pytest.approx(found["snr"], abs=1.5)


def test_a_few_counts_are_given_the_chance_that_counts_have(pleat, rng):
    """Ten counts in one boxcar, where 0.5 are expected, have a chance of 2e-10 at one trial."""
    counts = rng.poisson(100 / SAMPLES, SAMPLES)
    turns = rng.choice(200, 10, replace=False)
    counts[((turns + 0.5) * PERIOD / TSAMP).astype(int)] += 1
    found = search(pleat, counts, *SOME, "--snr-min", 5)[0]
    assert found["period"] == pytest.approx(PERIOD, rel=1e-4)
    assert found["snr"] > 10
    assert -7 < found["log10_false_alarm"] < -1.5


def test_no_fold_has_a_stripe_where_a_gap_is(pleat, white):
    """The gap holds zeros, and takes the same phases of many turns."""
    sky = white + 30 + pulses(PERIOD, 0.03, 20)
    sky[(TIME > 60) & (TIME < 120) & (TIME / PERIOD % 1 > 0.75)] = np.nan
    sky[(TIME > 150) & (TIME < 170)] = 0
    search(pleat, sky, *SOME)
    with h5py.File("out/results.h5") as results:
        rows = results["folds/1/time_phase"][:]
    assert np.nanmax(np.abs(rows)) < 7 * np.nanstd(rows)


@pytest.mark.parametrize(
    ("key", "left"), [("mend=false", "outliers"), ("whiten=false", "knee"), ("mains=0", "mains")]
)
def test_each_part_can_be_turned_off(pleat, rng, white, key, left):
    samples = FAULTS["60 Hz"](white + red(rng, 0.5), rng)
    samples[1234] = -40
    search(pleat, samples, *SOME, "--set", f"clean.{key}")
    done = {name for name in ("outliers", "knee", "mains") if condition()[name]}
    assert done == {"outliers", "knee", "mains"} - {left}
