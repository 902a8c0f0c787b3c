"""Ephemerides that pleat reads, and those that it writes for itself, PRESTO and PulsarX."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import DISPERSION, quantised, write_filterbank
from support import CPU, candidates, messages, noise, write_presto, write_sigproc
from timed_sources import LIGHT, barycentric_times, emitted, pulsing, write_recorded

DAY = 86400
SAMPLES, TSAMP, PERIOD, MJD = 1 << 15, 0.004, 0.3141, 59000.25
DURATION = SAMPLES * TSAMP
TIMES = (np.arange(SAMPLES) + 0.5) * TSAMP
NEAR = ("--period", "0.29:0.34", "--bins", "72:78", *CPU, "-o", "out", "--overwrite")
POSITION = "RAJ 18:00:00\nDECJ -20:00:00\n"


def folded(pleat, path, par, *flags):
    if not isinstance(par, Path):
        Path("a.par").write_text(par)
        par = "a.par"
    pleat("fold", path, "--par", par, "--fixed", *flags, *CPU, "-o", "folded", "--overwrite")
    return candidates("folded")[0]


def snr_of(data, turns, duty=0.03):
    """Under the true template, at its best phase."""
    shifted = (turns[:, None] - np.arange(128) / 128 + 0.5) % 1 - 0.5
    templates = np.exp(-4 * np.log(2) * (shifted / duty) ** 2)
    templates -= templates.mean(axis=0)
    return np.max(data @ templates / np.linalg.norm(templates, axis=0))


def orbit_text(dm):
    orbit = f"BINARY ELL1\nPB {600 / DAY}\nA1 0.5\nTASC {MJD}\nUNITS TDB\n"
    return f"{POSITION}F0 {1 / PERIOD}\nPEPOCH {MJD}\n{orbit}" + (f"DM {dm}\n" if dm else "")


def late_turns(frequency, dm=150):
    """An orbit of ten minutes, as Parkes records it at a frequency."""
    times = barycentric_times(MJD, SAMPLES, TSAMP) - DISPERSION * dm / frequency**2
    return emitted(times, 600, 0.5) / PERIOD


@pytest.mark.parametrize("has_dm", [True, False])
def test_dispersion_comes_off_a_series_before_its_orbit(pleat, has_dm):
    data = pulsing(late_turns(150), 30)
    path = write_recorded("a.tim", data, TSAMP, MJD, fch1=150.0, refdm=150.0)
    row = folded(pleat, path, orbit_text(150 * has_dm))
    assert float(row["refined_snr"]) == pytest.approx(30, abs=3)


def test_presto_has_taken_dispersion_off_a_barycentric_epoch(pleat):
    turns = emitted(TIMES + 0.25 * DAY, 600, 0.5) / PERIOD
    path = write_presto("a.inf", pulsing(turns, 30), tsamp=TSAMP, dm=9000)
    assert float(folded(pleat, path, orbit_text(9000))["refined_snr"]) == pytest.approx(30, abs=3)


@pytest.mark.parametrize("has_dm", [True, False])
def test_dispersion_comes_off_each_channel_before_the_orbit(pleat, has_dm):
    frequencies = 150 - 0.01 * np.arange(25)  # too narrow to smear the pulses
    data = np.transpose([pulsing(late_turns(own), 12, seed=i) for i, own in enumerate(frequencies)])
    keys = {"mjd": MJD, "src_raj": 180000.0, "src_dej": -200000.0}
    path = write_filterbank("a.fil", quantised(data, 8), frequencies, TSAMP, **keys)
    row = folded(pleat, path, orbit_text(150 * has_dm), *(() if has_dm else ("--dm", 150)))
    assert float(row["refined_snr"]) > 53
    pleat("search", path, "--par", "a.par", "--dm", "0:150:75", *NEAR)
    assert float(candidates()[0]["snr"]) > 45
    assert [row["flags"] for row in candidates()].count("") == 1
    assert float(folded(pleat, path, Path("out/par/cand1.par"))["refined_snr"]) > 53


CIRCUMSTANCES = {
    "known": lambda data: write_recorded("a.tim", data, TSAMP, MJD, fch1=100.0, refdm=40.0),
    "no site": lambda data: write_recorded("a.tim", data, TSAMP, MJD, site=None),
    "no position": lambda data: write_recorded("a.tim", data, TSAMP, MJD, position=(0, 0)),
    "no date": lambda data: write_sigproc("a.tim", data, tsamp=TSAMP),
    "date 0": lambda data: write_recorded("a.tim", data, TSAMP, 0),
    "undated barycentric": lambda data: write_recorded("a.tim", data, TSAMP, 0, barycentric=1),
}
MIDDLE = TIMES - DURATION / 2
MOTIONS = {
    "rest": (TIMES, ()),
    "jerk": (
        TIMES - (10000 * MIDDLE**2 / 2 + 300 * MIDDLE**3 / 6) / LIGHT,
        ("--accel", "9500:10500", "--jerk", "200:400"),
    ),
    "orbit": (emitted(TIMES, 140, 0.03, 20), ("--orbit", "130:150:0.032")),
}


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("circumstance", CIRCUMSTANCES)
def test_own_ephemeris_folds_its_own_data(pleat, circumstance, motion):
    sent, flags = MOTIONS[motion]
    path = CIRCUMSTANCES[circumstance](pulsing(sent / PERIOD, 30))
    pleat("search", path, *flags, *NEAR)
    found = float(candidates()[0]["refined_snr"])
    assert found > 27
    row = folded(pleat, path, Path("out/par/cand1.par"))
    assert float(row["refined_snr"]) == pytest.approx(found, rel=0.02)
    again = folded(pleat, path, Path("folded/par/cand1.par").read_text())
    assert float(again["refined_snr"]) == pytest.approx(found, rel=0.02)


def test_own_ephemeris_folds_hours_from_an_unknown_site(pleat):
    samples, tsamp = 1 << 22, 0.02
    data = pulsing(barycentric_times(MJD, samples, tsamp) / 0.3, 40, duty=0.1)
    path = write_recorded("a.tim", data, tsamp, MJD, site=None)
    run = pleat("search", path, "--period", "0.29995:0.30005", *CPU, "-o", "out")
    assert "following" in run.stderr
    found = float(candidates()[0]["refined_snr"])
    row = folded(pleat, path, Path("out/par/cand1.par"))
    assert float(row["refined_snr"]) == pytest.approx(found, rel=0.02), run.stderr


def test_local_ephemeris_of_another_date_is_warned_of(pleat):
    path = CIRCUMSTANCES["no position"](pulsing(TIMES / PERIOD, 30))
    pleat("search", path, *NEAR)
    later = write_recorded("b.tim", noise(SAMPLES), TSAMP, MJD + 30)
    run = pleat("fold", later, "--par", "out/par/cand1.par", *CPU, "-o", "later")
    assert "another date" in messages(run, "warning")


CLEAN = f"PSR J1\n{POSITION}F0 3.2\nF1 -3e-11\nPEPOCH 58000\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("F1 -", "F1=-"),
        ("F1 -", "f1 = -"),
        ("F1 -", "F1: -"),
        ("F1 -", "F1,-"),
        ("F1 -", "F1\u00a0-"),
        ("F1 -", "\u200bF1\u2009\u2212"),
        ("e-11", "D-11 1 2D-15"),
        ("e-11", "(2)e-11"),
        ("3.2", "3.2 6 hlk+04"),
        ("3.2", "3.2 Hz  # typed"),
        ("18:00:00", "18 00 00.0 1 0.01"),
        ("-20:00:00", "-20 00 00"),
        ("PSR J1", "Timing solution of J1\n-------\nC a remark"),
    ],
)
def test_line_as_people_paste_it_is_read(pleat, old, new):
    path = write_recorded("a.tim", noise(4096), TSAMP, MJD, position=(10, 10))
    odd = folded(pleat, path, CLEAN.replace(old, new))
    assert odd["period"] == folded(pleat, path, CLEAN)["period"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("F1 -3e-11", "F1", 5),
        ("-3e-11", "-3 e-11", 5),
        ("-3e-11", "-3 x 10^-11", 5),
        ("-3e-11", "- 3e-11", 5),
        ("F1", '"F1"', 5),
        ("3.2", "3,2", 4),
        ("3.2", "3.212 345 678", 4),
        ("F0 3.2", "P0 312.5 ms", 4),
        ("18:00:00", "270.0", 2),
        ("18:00:00", "18:75:00", 2),
        ("-20:00:00", "-20d00m00s", 3),
        ("58000", "2458000.5", 6),
        ("PSR J1", "UNITS UTC", 1),
    ],
)
def test_line_that_cannot_be_read_is_named(pleat, series, old, new, line):
    Path("a.par").write_text(CLEAN.replace(old, new))
    run = pleat("fold", series, "--par", "a.par", *CPU, "-o", "out", status=2)
    assert f"a.par: line {line}:" in messages(run, "error")


def par_values(path):
    rows = (line.split() for line in Path(path).read_text().splitlines())
    return {row[0]: row[1] for row in rows}


def test_ddgr_gives_the_published_values_of_the_hulse_taylor_pulsar(pleat, series):
    """Weisberg, Nice and Taylor 2010. PBDOT is what general relativity predicts."""
    orbit = "BINARY DDGR\nPB 0.322997448911\nA1 2.341782\nECC 0.6171334\nOM 292.54472\nT0 52144.9"
    folded(pleat, series, f"F0 2\nPEPOCH 52984\nUNITS TDB\n{orbit}\nMTOT 2.828378\nM2 1.3886\n")
    written = par_values("folded/par/cand1.par")
    # PBDOT is in units of 1e-12, which PRESTO always takes it to be.
    values = [float(written[key]) for key in ("OMDOT", "GAMMA", "PBDOT")]
    assert values == pytest.approx([4.226598, 4.2992e-3, -2.402531], rel=3e-4)
    Path("a.par").write_text(f"F0 2\n{orbit}\n")
    assert "MTOT" in pleat("fold", series, "--par", "a.par", *CPU, status=2).stderr


def test_periastron_advances_in_the_fold(pleat):
    orbit, size, eccentricity, mass = 2000.0, 0.6, 0.3, 2.6
    rate = 3 * (2 * np.pi / orbit) ** (5 / 3) * (4.925490947e-6 * mass) ** (2 / 3) / (1 - 0.3**2)
    times = 30 * DAY + TIMES
    turns = emitted(times, orbit, size, 0, eccentricity, 1 + rate * times) / PERIOD
    path = write_recorded("a.tim", pulsing(turns, 30), TSAMP, MJD, barycentric=1)
    text = f"BINARY DDGR\nPB {orbit / DAY}\nA1 {size}\nECC 0.3\nOM {np.degrees(1)}\nT0 {MJD - 30}\n"
    row = folded(pleat, path, f"F0 {1 / PERIOD}\nPEPOCH {MJD}\n{text}MTOT {mass}\nM2 1.3\n")
    assert float(row["refined_snr"]) == pytest.approx(30, abs=3)


def write_inf(data, telescope, barycentric=0):
    path = write_presto("a.inf", data, tsamp=TSAMP)
    text = path.read_text().replace("Parkes", telescope).replace("59000.500", f"{MJD}0")
    text = text.replace("-00:00:01", "-20:00:00").replace("00:00:01", "18:00:00")
    path.write_text(text.replace("0=no)  =  1", f"0=no)  =  {barycentric}"))
    return path


def pulsarx_turns(folder="out"):
    """At each sample, by the first row of the candfile, as psrfold_fil reads it."""
    heading, first, *others = map(
        str.split, Path(folder, "candidates.candfile").read_text().splitlines()
    )
    assert {len(row) for row in (first, *others)} == {len(heading)} <= {6, 7, 12}
    row = dict(zip(heading, map(float, first), strict=True))
    if "Pb" not in row:
        return MIDDLE * (row["F0"] + MIDDLE * (row["F1"] / 2 + MIDDLE * row.get("F2", 0) / 6))
    anomaly = mean = 2 * np.pi * (MJD - row["T0"] + TIMES / DAY) / row["Pb"]
    for _ in range(40):
        anomaly = mean + row["ECC"] * np.sin(anomaly)
    along = (np.cos(anomaly) - row["ECC"]) * np.sin(row["OM"])
    across = np.sqrt(1 - row["ECC"] ** 2) * np.sin(anomaly) * np.cos(row["OM"])
    return row["F0"] * (MIDDLE - row["A1"] * (along + across))


def prepfold_words(folder="out"):
    return shlex.split(Path(folder, "prepfold.txt").read_text().splitlines()[0], comments=True)


def prepfold_turns(words):
    period, slope, curve = (
        float(words[words.index(flag) + 1]) if flag in words else 0
        for flag in ("-p", "-pd", "-pdd")
    )
    f2 = 2 * slope**2 / period**3 - curve / period**2 if curve else 0
    return TIMES * (1 / period + TIMES * (-slope / period**2 / 2 + TIMES * f2 / 6))


@pytest.mark.parametrize("motion", MOTIONS)
def test_candfile_folds_the_data(pleat, motion):
    sent, flags = MOTIONS[motion]
    data = pulsing(sent / PERIOD, 30)
    pleat("search", write_inf(data, "Parkes"), *flags, *NEAR)
    assert snr_of(data, pulsarx_turns()) > 0.97 * snr_of(data, sent / PERIOD)
    if motion != "orbit":
        assert "-topo" in prepfold_words()
        assert snr_of(data, prepfold_turns(prepfold_words())) > 0.97 * snr_of(data, sent / PERIOD)


def test_candfile_has_a_known_orbit_in_the_time_of_the_file(pleat):
    times = barycentric_times(MJD, SAMPLES, TSAMP) - DISPERSION * 150 / 150**2 + 100 * DAY
    turns = emitted(times, 900, 0.4, 0, 0.4, 2.0) / PERIOD
    data = pulsing(turns, 30)
    path = write_recorded("a.tim", data, TSAMP, MJD, fch1=150.0, refdm=150.0)
    orbit = f"BINARY DD\nPB {900 / DAY}\nA1 0.4\nECC 0.4\nOM {np.degrees(2)}\nT0 {MJD - 100}\n"
    folded(pleat, path, f"F0 {1 / PERIOD}\nPEPOCH {MJD}\nUNITS TDB\n{orbit}")
    assert snr_of(data, pulsarx_turns("folded")) > 0.97 * snr_of(data, turns)


@pytest.mark.parametrize(
    ("telescope", "barycentric", "flags", "runs"),
    [
        ("Parkes", 0, (), True),
        ("Backyard", 1, (), True),
        ("Backyard", 0, (), True),  # its ephemeris is then in the frame of the data
        ("Backyard", 0, ("--site", "parkes"), False),
        ("PKS", 0, (), False),
    ],
)
def test_prepfold_gets_an_ephemeris_only_in_its_own_frame(
    pleat, telescope, barycentric, flags, runs
):
    sent, orbits = MOTIONS["orbit"]
    path = write_inf(pulsing(sent / PERIOD, 30), telescope, barycentric)
    pleat("search", path, *orbits, *flags, *NEAR)
    words = prepfold_words()
    assert bool(words) == runs
    if runs:
        assert Path(words[words.index("-par") + 1]).is_file()
        assert Path(words[-1]).is_file()
    page = Path("out/report.html").read_bytes()
    pleat("report", "out")
    assert Path("out/report.html").read_bytes() == page


def test_prepfold_gets_what_was_followed_where_it_does_not_know_the_site(pleat):
    times = barycentric_times(MJD, SAMPLES, TSAMP)
    turns = times / PERIOD - 1e-4 * times**2 / 2
    data = pulsing(turns, 30)
    path = write_inf(data, "PKS")
    folded(pleat, path, f"F0 {1 / PERIOD}\nF1 -1e-4\nPEPOCH {MJD}\n")
    words = prepfold_words("folded")
    assert "-par" not in words
    for own in prepfold_turns(words), pulsarx_turns("folded"):
        assert snr_of(data, own) > 0.97 * snr_of(data, turns)


def test_merged_list_names_its_own_ephemerides(pleat):
    sent, orbits = MOTIONS["orbit"]
    Path("list.txt").write_text(str(write_inf(pulsing(sent / PERIOD, 30), "Parkes")))
    pleat("search", "--observations", "list.txt", *orbits, "--shard", "0/1", *NEAR)
    pleat("merge", "out", "-o", "merged")
    assert "merged/a/par/cand1.par" in prepfold_words("merged/a")
    assert "merged/a/par/cand1.par" in Path("merged/a/report.html").read_text()
