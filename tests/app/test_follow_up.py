"""Arrival times, archives and the numbers for a paper, against injected pulsars and PINT."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import follow_up
import photons
from injections import Pleat
from radio_pulsars import DISPERSION, SEFD, RadioPulsar, Recorder
from support import candidates, messages, train, write_presto
from timed_sources import (
    LIGHT,
    SITES,
    barycentric_times,
    emitted,
    pulsing,
    to_barycentre,
    write_recorded,
)
from timing_peers import Spin, fit_in_pint, load_in_pint, read_toas

SMALL = Recorder(channels=32)
DOUBLE = ((0.3, 0.03, 1), (0.335, 0.025, 0.7))


def record(pulsar, snr, recorder=SMALL, seed=1, name="obs.fil"):
    pulsar = pulsar.at_snr(recorder, snr)
    data = recorder.noise(np.random.default_rng(seed)) + pulsar.signal(recorder)
    recorder.write(Path(name), data)
    return pulsar


def fold(pleat, pulsar, *flags, name="obs.fil", **options):
    values = ("--period", pulsar.period, "--dm", pulsar.dm, "--backend", "cpu")
    return pleat("fold", name, *values, "-o", "out", "--overwrite", *flags, **options)


def toas_of(mjd=SMALL.mjd):
    return read_toas(Path("out/toas.tim"), mjd)


def lateness(pulsar, seconds, frequency, phase, top=SMALL.top):
    """In seconds, after the nearest pulse."""
    turns = (seconds - DISPERSION * pulsar.dm * (frequency**-2 - top**-2)) / pulsar.period - phase
    return (turns - np.round(turns)) * pulsar.period


def pull(row, name, truth):
    return (float(row[name]) - truth) / float(row[f"{name}_err"])


@pytest.mark.parametrize(
    ("pulsar", "snr"),
    [
        (RadioPulsar(index=-1.5), 40),
        (RadioPulsar(parts=DOUBLE), 90),
        (RadioPulsar(scatter_time=0.02, index=-2), 80),
        (RadioPulsar(scatter_time=0.01, index=-2), 400),  # which raises its channels' variance
        (RadioPulsar(0.05, 30, ((0.7, 0.06, 1),)), 100),  # three samples wide
        (RadioPulsar(scintles=(2, 0.1, 1, 0.3, 3, 0.2, 0.5, 1.5)), 50),
    ],
)
def test_measures_are_those_injected(pleat, pulsar, snr):
    pulsar = record(pulsar, snr)
    fold(pleat, pulsar, "--sefd", SEFD)
    (row,) = candidates()
    assert float(row["band_centre"]) == SMALL.frequencies.mean()
    assert bool(row["scatter_time"]) == (pulsar.scatter_time > 0)
    for name, truth in follow_up.truth_of(SMALL, pulsar).items():
        if row[name]:
            assert abs(pull(row, name, truth)) < 3.5, name
    for name in ("w50", "w10", "flux"):
        assert float(row[f"{name}_err"]) < 3 / snr * float(row[name])


@pytest.mark.slow
def test_two_thirds_lie_within_one_error(pleat, tmp_path):
    pulls = []
    for kind in ("one Gaussian", "scattered", "red noise, flagged", "a faint tail or shoulder"):
        for own in follow_up.pulls_of(Pleat(pleat.path), kind, 8, tmp_path).values():
            pulls += own
    assert len(pulls) > 100
    assert 0.55 < np.mean(np.abs(pulls) < 1) < 0.8


def test_a_tail_that_is_alike_across_the_band_is_no_scattering(pleat):
    pulsar = record(RadioPulsar(scatter_time=0.02, tail_index=0), 100)
    fold(pleat, pulsar)
    (row,) = candidates()
    assert (row["scatter_time"], row["flux"]) == ("", "")
    assert abs(pull(row, "w10", pulsar.width(SMALL, 0.1))) < 3.5


def test_an_interpulse_adds_to_the_flux_and_not_to_the_width(pleat):
    main = RadioPulsar()
    pulsar = record(replace(main, parts=(*main.parts, (0.8, 0.04, 0.7))), 80)
    fold(pleat, pulsar, "--sefd", SEFD)
    (row,) = candidates()
    assert abs(pull(row, "w50", 0.04 * pulsar.period)) < 3.5
    assert abs(pull(row, "flux", pulsar.flux)) < 3.5


def test_a_series_gives_its_filterbanks_flux(pleat):
    pulsar = record(RadioPulsar(), 60)
    pleat("dedisperse", "obs.fil", "--dm", pulsar.dm, "-o", "obs.inf", "--backend", "cpu")
    fold(pleat, pulsar, "--sefd", SEFD, "--toas", 1, name="obs.inf")
    (row,) = candidates()
    assert abs(pull(row, "flux", pulsar.flux)) < 3.5
    assert row["spectral_index"] == ""
    ((seconds, frequency, error),) = toas_of()
    assert frequency == pytest.approx(np.sqrt(SMALL.top * SMALL.frequencies[-1]))
    assert abs(lateness(pulsar, seconds, frequency, 0.3)) < 3.5 * error


def test_the_stored_profile_has_no_dips_in_red_noise(pleat):
    recorder = replace(SMALL, red_knee=10)
    pulsar = record(RadioPulsar(), 200, recorder)
    fold(pleat, pulsar)
    with h5py.File("out/results.h5") as results:
        profile, model = results["folds/1/profile"][:], results["folds/1/model"][:]
    assert len(profile) >= 256
    turns = np.abs((np.arange(len(profile)) + 0.5) / len(profile) - 0.3)
    beside, far = profile[(turns > 0.06) & (turns < 0.12)], profile[turns > 0.2]
    assert abs(beside.mean() - far.mean()) < 0.02 * profile.max()
    assert model.min() > -0.01 * model.max()


@pytest.mark.parametrize("flags", [(), ("--fixed",), ("--flag-channels", "0-12,20")])
@pytest.mark.parametrize(
    "pulsar", [RadioPulsar(index=-2), RadioPulsar(0.1), RadioPulsar(0.0231, 20, DOUBLE[:1])]
)
def test_times_are_right_to_a_tenth_of_a_sample(pleat, pulsar, flags):
    pulsar = record(pulsar, 500)
    fold(pleat, pulsar, "--toas", 5, *flags)
    seconds, frequency, _ = toas_of().T
    assert np.diff(seconds) == pytest.approx([32.768 / 5] * 4, abs=0.5)
    assert np.all((frequency > 1100) & (frequency < 1500))
    assert np.abs(lateness(pulsar, seconds, frequency, 0.3)).max() < SMALL.tsamp / 10


@pytest.mark.parametrize(
    "flags", [("--accel", 9000), ("--par", "orbit.par"), ("--accel", 9000, "--time", "7:30")]
)
def test_times_follow_a_moving_pulsar(pleat, flags):
    period, size, orbit = 0.0731, 0.003, 20
    Path("orbit.par").write_text(
        f"P0 {period}\nBINARY ELL1\nPB {orbit / 86400}\nA1 {size}\nTASC 59000\nUNITS TDB\n"
    )

    def turns_at(seconds):
        if "--par" in flags:
            return emitted(seconds, orbit, size) / period
        return (seconds - 1e4 / (2 * LIGHT) * (seconds - 16) ** 2) / period

    samples = pulsing(turns_at((np.arange(1 << 15) + 0.5) * 1e-3), 300, 0.06)
    write_recorded("obs.tim", samples, 1e-3, 59000, barycentric=1)
    pleat("fold", "obs.tim", "--period", period, *flags, "--toas", 6, "-o", "out")
    par = dict(line.split()[:2] for line in Path("out/par/cand1.par").read_text().splitlines())
    turns = turns_at(np.array([*toas_of(59000)[:, 0], (float(par["TZRMJD"]) - 59000) * 86400]))
    assert len(turns) == 7
    assert np.abs(turns - np.round(turns)).max() * period < 1e-4


@pytest.mark.parametrize("seed", range(12))
def test_any_fold_gives_files_that_can_be_read(pleat, seed):
    """From two samples in a turn to three turns in all, mostly of noise, and with gaps."""
    random = np.random.default_rng(seed)
    recorder = Recorder(channels=int(random.choice([2, 3, 8])), samples=4096)
    period = [0.00201, 0.0031, 0.011, 0.2, 0.7, 1.3][seed % 6]
    pulsar = RadioPulsar(period, 3, ((random.uniform(), random.choice([0.002, 0.4]), 1),))
    data = recorder.noise(random) + pulsar.at_snr(recorder, [0.1, 3000][seed // 9]).signal(recorder)
    data[1000 : 1000 + random.choice([0, 900])] = np.nan
    recorder.write(Path("obs.fil"), data)
    fold(pleat, pulsar, "--toas", 2, "--archives", "--sefd", SEFD)
    for name in ("toas.tim", "template.txt", "par/cand1.par", "candidates.csv"):
        assert not re.search(r"\b(nan|inf)\b", Path("out", name).read_text()), name
    assert np.isfinite(dedispersed("out/archives/cand1.ar")[0]).all()
    fold(pleat, pulsar, "--toas", 1, "--template", "out/template.txt")


def test_times_do_not_depend_on_the_dm_or_on_how_many_there_are(pleat):
    pulsar = record(RadioPulsar(), 100)
    fold(pleat, pulsar)
    plain = candidates()
    fold(pleat, pulsar, "--toas", 40)
    assert candidates() == plain
    seconds, frequency, errors = toas_of().T
    assert 0.7 < np.std(lateness(pulsar, seconds, frequency, 0.3) / errors) < 1.3
    fold(pleat, replace(pulsar, dm=pulsar.dm + 2), "--toas", 1, "--fixed")
    ((seconds, frequency, error),) = toas_of()
    assert abs(lateness(pulsar, seconds, frequency, 0.3)) < 3.5 * error


@pytest.mark.slow
def test_pint_fits_the_spin_of_epochs_a_month_apart(pleat, tmp_path):
    pulsar = RadioPulsar(parts=DOUBLE)
    spin = Spin(1 / pulsar.period, -3e-14, 59000, pulsar.dm)
    par, tim, _ = follow_up.time_epochs(Pleat(pleat.path), spin, pulsar, 60, 10, 1, tmp_path)
    fit = fit_in_pint(par, tim, spin)
    assert 0.7 < fit.chi_squared < 1.4
    assert max(abs(fit.f0_pull), abs(fit.f1_pull)) < 3.5

    # The ephemeris's reference phase is that of the times.
    from pint.residuals import Residuals

    model, toas = load_in_pint(par, tmp_path / "epoch0/toas.tim")
    late = Residuals(toas, model, subtract_mean=False).time_resids.to_value("s")
    assert abs(late.mean()) < SMALL.tsamp / 10


def test_a_template_says_which_peak_is_timed(pleat):
    pulsar = record(RadioPulsar(parts=((0.3, 0.03, 1), (0.4, 0.03, 0.9))), 100)
    phases = np.arange(128) / 128
    other = 0.9 * 16 ** -(((phases - 0.6) / 0.03) ** 2) + 16 ** -(((phases - 0.7) / 0.03) ** 2)
    forms = {
        "".join(f"{value}\n" for value in other),
        "My pulsar\r\nphase;flux\r\n\r\n"
        + "".join(
            f"{a:.4f};{b};\r\n".replace(".", ",") for a, b in zip(phases, other, strict=True)
        ),
        "File: a.ar Src: B\n" + "".join(f"0 0 {i} {value}\n" for i, value in enumerate(other)),
    }
    found = set()
    for text in forms:
        Path("own.txt").write_text(text)
        fold(pleat, pulsar, "--toas", 2, "--template", "own.txt")
        found.add(Path("out/toas.tim").read_text())
    assert len(found) == 1
    seconds, frequency, errors = toas_of().T
    assert np.all(np.abs(lateness(pulsar, seconds, frequency, 0.4)) < 4 * errors)

    fold(pleat, pulsar, "--toas", 2)
    own = Path("out/toas.tim").read_text()
    fold(pleat, pulsar, "--toas", 2, "--template", "out/template.txt")
    assert Path("out/toas.tim").read_text() == own


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n2\n3\n", "has 3 rows"),
        ("1\n" * 16, "is flat"),
        ("1\n2\n" * 8 + "nan\n", "line 17"),
        ("".join(f"{i % 8} {i}\n" for i in range(16)), "not one profile"),
        ("".join(f"{i},\n" for i in range(16)), "only rises"),
        ("0,about 1\n" + "".join(f"{i},{i % 8}\n" for i in range(1, 16)), "line 1"),
        ("SIMPLE  = T", "pdv"),
    ],
)
def test_a_bad_template_is_refused(pleat, series, text, cause):
    Path("own.txt").write_text(text)
    flags = ("--period", 1, "--toas", 1, "--template", "own.txt", "-o", "out")
    assert cause in pleat("fold", series, *flags, status=2).stderr
    assert not Path("out/candidates.csv").exists()


def test_what_cannot_be_given_is_refused(pleat):
    np.save("bare.npy", train())
    bare = ("bare.npy", "--tsamp", 1e-3, "--period", 1)
    assert "no date" in pleat("fold", *bare, "--toas", 1, status=2).stderr
    assert "bandwidth" in pleat("fold", *bare, "--sefd", 30, status=2).stderr
    assert "--toas" in pleat("fold", *bare, "--template", "bare.npy", status=2).stderr
    write_recorded("nowhere.tim", train(), 1e-3, 59000, site=None)
    assert "--site" in pleat("fold", "nowhere.tim", "--period", 1, "--toas", 1, status=2).stderr
    many = ("--period", 1, "--site", "gbt", "--toas", 1000)
    assert "too few" in pleat("fold", "nowhere.tim", *many, status=2).stderr
    unrefined = ("--archives", "--set", "refine.candidates=0")
    assert "refinement" in pleat("search", "nowhere.tim", *unrefined, status=2).stderr
    assert "does not apply" in pleat("stack", "nowhere.tim", "--archives", status=2).stderr


def test_a_null_gives_a_comment_and_no_time(pleat):
    pulsar = RadioPulsar().at_snr(SMALL, 60)
    signal = pulsar.signal(SMALL)
    signal[SMALL.samples // 4 - 600 : SMALL.samples // 2 + 600] = 0
    SMALL.write(Path("C it's.fil"), SMALL.noise(np.random.default_rng(1)) + signal)
    run = fold(pleat, pulsar, "--toas", 4, name="C it's.fil")
    assert "1 of the 4" in messages(run, "warning")
    lines = Path("out/toas.tim").read_text().splitlines()[2:]
    assert [line.split()[0] for line in lines] == ["./C_it_s.fil", "C", *["./C_it_s.fil"] * 2]


@pytest.mark.slow
def test_a_site_with_no_name_is_timed_at_the_earths_centre(pleat, monkeypatch):
    mjd, period = 59000.3, 0.2
    write_recorded(
        "obs.tim", pulsing(barycentric_times(mjd, 1 << 15, 1e-3) / period, 300), 1e-3, mjd
    )
    place = ",".join(map(str, SITES["Parkes"][1:]))
    pleat("fold", "obs.tim", "--period", period, "--site", place, "--toas", 3, "-o", "out")
    assert Path("out/toas.tim").read_text().count(" coe ") == 3
    monkeypatch.setitem(SITES, "centre", (0, 0, 0, -6378137))
    seconds = toas_of(mjd)[:, 0]
    turns = (seconds + to_barycentre(mjd, seconds, "centre")) / period
    assert np.abs(turns - np.round(turns)).max() * period < 1e-4


def test_prestos_barycentred_times_get_their_dispersion_back(pleat):
    write_presto("obs.inf", pulsing((np.arange(1 << 15) + 0.5) * 1e-3 / 0.2, 300), tsamp=1e-3)
    assert pleat.json("info", "obs.inf")["barycentric"]
    pleat("fold", "obs.inf", "--period", 0.2, "--toas", 2, "-o", "out")
    assert Path("out/toas.tim").read_text().count(" @ ") == 2
    seconds, frequency, _ = toas_of(float(candidates()[0]["mjd"])).T
    late = lateness(RadioPulsar(0.2, 12.5), seconds, frequency, 0, np.inf)
    assert np.abs(late).max() < 1e-4


@pytest.mark.parametrize("share", [0.3, 1])
def test_photons_are_timed(pleat, share):
    period = 0.0731
    times = photons.arrivals(round(6e3 / share**2), 3000, period, share)
    keys = {"MJDREF": 56658.0, "TIMESYS": "TDB", "TIMEREF": "SOLARSYSTEM"}
    photons.write_table("obs.evt", {"TIME": times}, good=[[(0, 3000)]], **keys)
    pleat("fold", "obs.evt", "--period", period, "--toas", 30, "--archives", "-o", "out")
    seconds, frequency, errors = toas_of(56658).T
    assert len(seconds) == 30
    assert not frequency.any()
    pulls = ((seconds / period - 1 / 3 + 0.5) % 1 - 0.5) * period / errors
    assert 0.65 < np.sqrt(np.mean(pulls**2)) < 1.35
    profile, _ = dedispersed("out/archives/cand1.ar")
    assert centre_of(profile) == pytest.approx(float(candidates()[0]["refined_phase"]), abs=0.02)


def dedispersed(path):
    """An archive's mean profile, by the definition of PSRFITS, and its two headers and table."""
    from astropy.io import fits

    with fits.open(path, memmap=False) as file:
        file.verify("exception")
        first, header, rows = file[0].header, file["SUBINT"].header, file["SUBINT"].data
    shape = (len(rows), header["NCHAN"], -1)
    data = rows["DATA"].reshape(shape) * (rows["DAT_SCL"] * rows["DAT_WTS"]).reshape(shape)
    spectra = np.fft.rfft(data)
    if header["NCHAN"] > 1:
        lags = DISPERSION * header["DM"] * (rows["DAT_FREQ"] ** -2 - first["OBSFREQ"] ** -2)
        turns = (lags / rows["PERIOD"][:, None])[..., None] * np.arange(spectra.shape[-1])
        spectra *= np.exp(2j * np.pi * turns)
    return np.fft.irfft(spectra.sum(axis=(0, 1))) / rows["DAT_WTS"].sum(), (first, header, rows)


def centre_of(profile):
    phases = (np.arange(len(profile)) + 0.5) / len(profile)
    return np.angle(profile @ np.exp(2j * np.pi * phases)) / (2 * np.pi) % 1


def test_an_archive_has_the_pulse_its_flux_and_its_times(pleat, backend):
    recorder = replace(SMALL, tsamp=2.5e-4, samples=1 << 17)
    pulsar = record(RadioPulsar(dm=150), 60, recorder)
    flags = ("--archives", "--sefd", SEFD, "--flag-channels", "3-4", *backend)
    pleat("fold", "obs.fil", "--period", pulsar.period, "--dm", 150, "-o", "out", *flags)
    (row,) = candidates()
    profile, (first, header, rows) = dedispersed("out/archives/cand1.ar")
    assert (first["OBS_MODE"], first["TELESCOP"], first["RA"][:8]) == ("PSR", "pks", "18:00:00")
    assert rows["DATA"].shape == (32, 1, 32, 1024)
    assert rows["DAT_FREQ"][0] == pytest.approx(recorder.frequencies[::-1])
    assert list(np.flatnonzero(rows["DAT_WTS"].sum(axis=0) == 0)) == [27, 28]
    assert header["DM"] == pytest.approx(float(row["refined_dm"]))

    phase = float(row["refined_phase"])
    assert centre_of(profile) == pytest.approx(phase, abs=0.008)
    snr = follow_up.matched_snr(profile, phase, 0.04)
    assert snr == pytest.approx(float(row["refined_snr"]), rel=0.1)
    assert -np.median(profile[512:]) == pytest.approx(pulsar.flux, rel=0.1)
    start = (first["STT_IMJD"] - recorder.mjd) * 86400 + first["STT_SMJD"] + first["STT_OFFS"]
    peaks = start + rows["OFFS_SUB"] + phase * rows["PERIOD"]
    assert np.abs(lateness(pulsar, peaks, first["OBSFREQ"], 0.3)).max() < 1e-3


def test_a_search_archives_its_unflagged_candidates_and_so_does_a_merge(pleat):
    bright, faint = RadioPulsar().at_snr(SMALL, 100), RadioPulsar(0.53, 90).at_snr(SMALL, 16)
    noise = SMALL.noise(np.random.default_rng(2))
    SMALL.write(Path("obs.fil"), noise + bright.signal(SMALL) + faint.signal(SMALL))
    search = ("search", "obs.fil", "--period", "0.2:1.2", "--dm", "0:150", "--backend", "cpu")
    pleat(*search, "--archives", "-o", "out")
    rows = candidates()
    assert [(row["subtracted"], row["flags"]) for row in rows[:2]] == [("1", ""), ("0", "")]
    assert len(rows) > 2
    assert sorted(own.name for own in Path("out/archives").iterdir()) == ["cand1.ar", "cand2.ar"]
    for row in rows[:2]:
        profile, _ = dedispersed(f"out/archives/cand{row['rank']}.ar")
        snr = follow_up.matched_snr(profile, float(row["refined_phase"]), 0.04)
        assert snr == pytest.approx(float(row["refined_snr"]), rel=0.15)

    for part in (0, 1):
        pleat(*search, "--shard", f"{part}/2", "-o", f"shard{part}")
    pleat("merge", "shard0", "shard1", "-o", "merged", "--set", "refine.archives=true")
    for name in ("archives/cand1.ar", "archives/cand2.ar", "par/cand2.par"):
        assert Path("merged", name).read_bytes() == Path("out", name).read_bytes()
    pleat(*search, "-o", "out", "--overwrite")
    assert candidates() == rows
    assert not list(Path("out").glob("archives/*"))


def test_a_very_bright_pulsars_archive_has_it_put_back(pleat):
    record(RadioPulsar(0.9), 1000, replace(SMALL, samples=1 << 13))
    pleat("search", "obs.fil", "--period", "0.5:2", "--dm", "40:80", "--archives", "-o", "out")
    row = candidates()[0]
    profile, _ = dedispersed("out/archives/cand1.ar")
    assert row["subtracted"] == "1"
    snr = np.linalg.norm(profile) / profile[len(profile) // 2 :].std()
    assert snr == pytest.approx(float(row["refined_snr"]), rel=0.3)


@pytest.mark.skipif(not shutil.which("pdv"), reason="PSRCHIVE is not on the PATH")
def test_psrchive_dedisperses_an_archive_alike(pleat):
    fold(pleat, record(RadioPulsar(), 50), "--archives")
    lines = subprocess.check_output(["pdv", "-FTt", "out/archives/cand1.ar"], text=True)
    theirs = np.loadtxt(lines.splitlines()[1:])[:, 3]
    assert np.corrcoef(theirs, dedispersed("out/archives/cand1.ar")[0])[0, 1] > 0.999


def test_python_writes_the_same_files(pleat, package):
    pulsar = record(RadioPulsar(), 50)
    fold(pleat, pulsar, "--toas", 3, "--archives", "--sefd", SEFD)
    options = {"toas": 3, "template": "out/template.txt", "archives": True, "sefd": SEFD}
    results = package.Searcher(backend="cpu").fold("obs.fil", pulsar.period, dm=60, **options)
    results.save("saved")
    for name in ("toas.tim", "template.txt", "archives/cand1.ar", "candidates.csv"):
        assert Path("saved", name).read_bytes() == Path("out", name).read_bytes()
    package.load("out").save("again")
    assert "TZRMJD" in Path("again/par/cand1.par").read_text()
    assert Path("again/par/cand1.par").read_text() == Path("out/par/cand1.par").read_text()
