"""From real and injected pulsars to the short list and the hand-off files."""

import shlex
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from support import CPU, candidates, noise, raw, train, write_presto

UNREFINED = ("--set", "refine.candidates=0", "--set", "report.candidates=0")


def search(pleat, *arguments):
    pleat("search", *arguments, *CPU, *UNREFINED, "-o", "out", "--overwrite")
    return candidates()


def unflagged(rows):
    return [float(row["period"]) for row in rows if not row["flags"]]


@pytest.mark.parametrize(
    ("file", "flags", "period"),
    [
        ("series/GBT_J1807-0847.inf", ("--period", "0.1:1"), 0.163714),
        ("series/GBT_J1807-0847.inf", (), 0.163714),
        (
            "series/GBT_J1807-0847.inf",
            ("--period", "0.1:1", "--method", "direct", "--set", "direct.downsample=8"),
            0.163714,
        ),
        ("series/psr0.dat", raw("int8"), 0.22654),
        ("series/psr5.dat", raw("int8"), 0.71458),
        ("filterbank/tutorial.fil", ("--dm", "0:100"), 0.25),
    ],
)
@pytest.mark.slow
def test_a_bright_pulsar_is_first_and_nearly_alone(pleat, real_data, file, flags, period):
    pleat("search", real_data / file, *flags, *CPU, "-o", "out")
    rows = candidates()
    assert unflagged(rows[:1]) == pytest.approx([period], rel=5e-4)
    # These files also hold real signals that a series cannot tell from pulsars: a tone of 2.4 Hz,
    # and radars, of which psr0's wanders.
    others = {"GBT": [0.4168], "psr0": [8.28, 3.93], "psr5": [10.02]}
    known = [own for name, periods in others.items() if name in file for own in periods]
    for other in unflagged(rows)[1:]:
        assert any(other == pytest.approx(own, rel=2e-3) for own in known), other
    assert "direct" in flags or rows[0]["subtracted"] == "1"


@pytest.mark.slow
def test_a_pulsar_that_saturates_has_one_row(pleat, real_data):
    pleat("search", real_data / "filterbank/B0329+54.fil", *CPU, "-o", "out")
    rows = candidates()
    assert unflagged(rows) == pytest.approx([0.7145], rel=1e-3)
    assert sum(float(row["period"]) == pytest.approx(0.7145, rel=3e-3) for row in rows) == 1
    assert float(rows[0]["snr"]) == pytest.approx(float(rows[0]["refined_snr"]), rel=0.3)
    assert all(row["harmonic_of"] for row in rows if "harmonic" in row["flags"])


def test_a_faint_pulsar_survives_among_the_harmonics_of_a_bright_one(pleat):
    shape = {"samples": 2**17, "tsamp": 0.004}
    bright = train(1.2345, snr=200, duty=0.02, **shape)
    faint = train(0.7371, snr=12, duty=0.03, **shape) - noise(shape["samples"])
    series = write_presto("two.inf", bright + faint, tsamp=0.004)
    rows = search(pleat, series, "--period", "0.5:5", "--set", "subtract.snr=0")
    assert unflagged(rows) == pytest.approx([1.2345, 0.7371], rel=1e-4)
    harmonics = [row for row in rows if row["flags"]]
    assert len(harmonics) > 100
    for row in harmonics:
        parent = rows[int(row["harmonic_of"]) - 1]
        ratio = float(row["freq"]) / float(parent["freq"])
        assert ratio == pytest.approx(float(Fraction(row["ratio"])), rel=1e-3)


def test_aliases_from_gaps_are_accounted_for(pleat):
    data = train(1.2345, 2**16, 0.004, snr=200, duty=0.03)
    on_off = [(0, 14999), (50000, 2**16 - 1)]
    series = write_presto("gap.inf", data, tsamp=0.004, on_off=on_off)
    assert unflagged(search(pleat, series, "--period", "0.5:10")) == pytest.approx([1.2345], 1e-4)


def timed(data, kept):
    np.save("timed.npy", np.column_stack([np.arange(len(data)) * 0.004, data])[kept])
    return "timed.npy"


def test_aliases_from_gaps_between_times_are_accounted_for(pleat):
    data = train(1.2345, 2**16, 0.004, snr=200, duty=0.03)
    rows = search(pleat, timed(data, np.r_[:15000, 50000 : 2**16]), "--period", "0.5:10")
    assert unflagged(rows) == pytest.approx([1.2345], 1e-4)


def test_many_short_gaps_hide_no_faint_pulsar(pleat):
    shape = {"samples": 2**17, "tsamp": 0.004}
    data = train(1.2345, snr=200, duty=0.02, **shape)
    data += train(1.1371, snr=15, duty=0.03, **shape) - noise(shape["samples"])
    kept = np.repeat(np.random.default_rng(1).random(2**9) > 0.03, 2**8)
    rows = search(pleat, timed(data, kept), "--period", "1:2")
    assert unflagged(rows) == pytest.approx([1.2345, 1.1371], rel=1e-4)


def test_red_noise_leaves_only_a_faint_narrow_pulsar(pleat):
    pulsar = ("--period", 4.321, "--snr", 12, "--ducy", 0.005)
    pleat("simulate", "-o", "red.inf", "--samples", 2**19, "--red-knee", 0.5, *pulsar)
    assert unflagged(search(pleat, "red.inf", "--period", "0.5:30")) == pytest.approx([4.321], 1e-4)


def test_a_catalogue_names_the_pulsar_and_its_harmonics(pleat, real_data):
    Path("known.csv").write_text(
        "PSRJ;P0;DM;RAJ;DECJ\nJ1807-0847;0.163727;112.4;18:07:38;-08:47:43"
    )
    series = real_data / "series/GBT_J1807-0847.inf"
    flags = ("--period", "0.1:0.4", "--catalogue", "known.csv", "--overwrite")
    rows = search(pleat, series, *flags)
    assert [row["rank"] for row in rows if row["flags"] == "known"] == ["1"]
    rows = search(pleat, series, *flags, "--set", "subtract.snr=0")
    assert [(row["flags"], row["known"]) for row in rows[:2]] == [
        ("known", "J1807-0847"),
        ("harmonic known", "J1807-0847 1/2"),
    ]


def test_a_binary_is_one_candidate_whose_hand_off_folds_it(pleat):
    tsamp, samples, frequency, accel = 0.002, 2**16, 9.3, 3000
    time = (np.arange(samples) + 0.5) * tsamp
    middle = time - samples * tsamp / 2
    turns = frequency * (middle - accel / 299792458 * middle**2 / 2)
    pulses = np.exp(-(((turns - np.round(turns)) / 0.03) ** 2))
    series = write_presto("a binary.inf", noise(samples) + 2 * pulses, tsamp=tsamp)
    rows = search(pleat, series, "--period", "0.1:0.12", "--accel", "-6000:6000:200")
    assert len(unflagged(rows)) == 1

    def stays_in_phase(folded):
        return np.ptp(folded - turns) < 0.03

    _, _, _, f0, f1, _ = map(
        float, Path("out/candidates.candfile").read_text().split("\n")[1].split()
    )
    assert stays_in_phase(f0 * middle + f1 * middle**2 / 2)

    words = shlex.split(Path("out/prepfold.txt").read_text().split("\n")[0])
    p, pd = (float(words[words.index(flag) + 1]) for flag in ("-p", "-pd"))
    assert stays_in_phase(time / p - pd / p**2 * time**2 / 2)
    assert words[-1] == "a binary.dat"
