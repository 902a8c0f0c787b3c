"""Single pulses, from the data to bursts.csv and the other files."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from filterbank_files import MJD, quantised, write_filterbank
from single_pulses import (
    FREQUENCIES,
    LAGS,
    QUICK,
    TSAMP,
    Pulse,
    assert_lists,
    bursts,
    spectra_with,
    sporadic,
    unflagged_bursts,
    write_bursts,
)
from support import (
    CPU,
    OPENCL,
    REPOSITORY,
    assert_only_source,
    edit_results,
    files_in,
    noise,
    unflagged,
    write_sigproc,
)

PAIR = [Pulse(7.3, 210, 0.006, 14), Pulse(21.9, 95, 0.012, 60)]
CHANNELS = np.arange(len(FREQUENCIES))


def search(pleat, *arguments):
    return pleat("search", *arguments, *QUICK, "-o", "out")


@pytest.mark.parametrize("seed", range(4))
def test_any_bursts_have_one_row_each(pleat, seed):
    random = np.random.default_rng(seed)
    pulses = [
        Pulse(
            time + random.uniform(0, 5),
            random.uniform(120, 390),
            10 ** random.uniform(-2.6, -1.3),
            10 ** random.uniform(1.1, 2),
        )
        for time in (1, 9, 17, 25)
    ]
    search(pleat, write_bursts(pulses, seed=seed))
    for row, own in zip(assert_lists(pulses, 0.9), pulses, strict=True):
        for key in ("time", "dm", "width"):
            assert abs(float(row[key]) - getattr(own, key)) < 4.5 * float(row[f"{key}_err"])
        assert float(row["mjd"]) == pytest.approx(MJD + float(row["time"]) / 86400, abs=1e-10)
    assert unflagged() == []


@pytest.mark.parametrize(
    ("pulse", "share"),
    [
        (Pulse(15, 300, 0.01, 3000), 0.05),  # the store clips it
        (Pulse(15, 300, 0.004, 400, tail=0.02), 0.7),
        (Pulse(15, 300, 0.006, 20, CHANNELS >= 24), 0.9),
        (Pulse(15, 390, 0.3, 60), 0.9),
        (Pulse(15, 750, 0.008, 100), 0.9),
    ],
    ids=["dazzling", "scattered", "quarter-band", "wide", "beyond-the-dms"],
)
def test_awkward_burst_is_one_row_and_no_periodic_source(pleat, pulse, share):
    search(pleat, write_bursts([pulse]))
    assert_lists([pulse], share)
    assert unflagged() == []


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "frequencies",
    [np.linspace(1500, 1200, 4), FREQUENCIES[::-1], np.linspace(4000, 704, 128)],
    ids=["four-channels", "rising", "ultra-wide"],
)
def test_bursts_in_any_band_have_one_row_each(pleat, frequencies, seed):
    pulses = [Pulse(4, 90, 0.01, 30), Pulse(11, 50, 0.006, 40)]
    data = spectra_with(pulses, seed, 1 << 13, frequencies)
    path = write_filterbank("a.fil", data, frequencies, TSAMP)
    pleat("search", path, *CPU, "--dm", "0:120", "--period", "2:2.1", "-o", "out")
    assert_lists(pulses)


def test_few_pulses_stay_unflagged_though_most_turns_have_one(pleat):
    pulses = [Pulse(1 + 4.4 * turn, 200, 0.02, 14) for turn in (0, 1, 3, 4, 6)]
    pleat("search", write_bursts(pulses), *CPU, "--dm", "0:400", "--period", "4:5", "-o", "out")
    rank = assert_only_source(4.4)["rank"]
    assert {row["candidate"] for row in assert_lists(pulses)} == {rank}


def test_faint_burst_shows_beside_a_bright_one(pleat):
    pulses = [Pulse(15, 300, 0.006, 100), Pulse(15.1, 300, 0.006, 14)]
    search(pleat, write_bursts(pulses))
    assert_lists(pulses)


@pytest.mark.parametrize("seed", range(2))
def test_interference_is_flagged_and_hides_no_burst(pleat, seed):
    random = np.random.default_rng(seed)
    data = spectra_with(PAIR[:1], seed)
    for first in random.choice(np.arange(4200, len(data) - 100, 150), 30, replace=False):
        spectrum = np.exp(-(((CHANNELS - random.uniform(0, 32)) / random.uniform(0.5, 30)) ** 2))
        length = int(10 ** random.uniform(0, 1.5))
        snr = 10 ** random.uniform(1, 2)
        data[first : first + length] += snr * spectrum / np.linalg.norm(spectrum) / length**0.5
    data = quantised(data / 2, 8)
    data[900:1100] = 0
    search(pleat, write_filterbank("untidy.fil", data, FREQUENCIES, TSAMP))
    assert_lists(PAIR[:1])
    assert sum(row["flags"] == "undispersed" for row in bursts()) > 5


def test_wide_pulse_that_is_suppressed_is_still_listed(pleat):
    run = search(pleat, write_bursts([Pulse(15, 30, 0.5, 30)]))
    assert "suppressed undispersed" in run.stderr
    best = bursts()[0]
    assert (best["flags"], best["reason"]) == ("undispersed", "DM as low as 0")
    assert [float(best[key]) for key in ("time", "width", "snr")] == pytest.approx(
        [15, 0.5, 30], 0.15
    )


def test_period_comes_from_the_arrivals(pleat):
    """It lies outside the range, so no fold can have found it."""
    pulses = sporadic()
    run = search(pleat, write_bursts(pulses, samples=1 << 15))
    source = assert_only_source(1.2345, rel=1e-4)
    assert float(source["log10_arrival_false_alarm"]) < -6
    assert abs(float(source["refined_period"]) - 1.2345) < 4 * float(source["refined_period_err"])
    assert float(source["refined_dm"]) == pytest.approx(150, abs=3)
    assert {row["candidate"] for row in assert_lists(pulses)} == {source["rank"]}
    assert "the best of 7 from candidate 1" in run.stdout


def test_repeater_gets_no_period(pleat):
    pulses = [Pulse(t, 250, 0.006, 15) for t in np.random.default_rng(1).uniform(1, 31, 8)]
    search(pleat, write_bursts(pulses))
    assert {row["candidate"] for row in assert_lists(pulses)} == {""}
    assert unflagged() == []


@pytest.mark.parametrize("flags", [(), ("--set", "subtract.snr=0")], ids=["subtracted", "left-in"])
def test_bright_pulsar_floods_no_list(pleat, flags):
    heights = np.random.default_rng(1).lognormal(2.7, 0.5, 120)
    train = [Pulse(0.1 + 0.2618 * turn, 60, 0.008, snr) for turn, snr in enumerate(heights)]
    path = write_bursts([*train, PAIR[0]])
    pleat("search", path, *CPU, "--dm", "0:300", "--period", "0.25:0.3", *flags, "-o", "out")
    assert_lists(PAIR[:1], 0.7)
    pulses = [row for row in bursts() if row["flags"] == "pulsar"]
    assert {row["candidate"] for row in pulses} == {assert_only_source(0.2618)["rank"]}
    assert 25 < len(pulses) <= 32
    assert float(pulses[0]["snr"]) == pytest.approx(heights.max(), rel=0.15)


def test_pulsar_beyond_the_periods_keeps_its_pulses(pleat):
    """A multiple of its period shows it, and it is subtracted at its own."""
    train = [Pulse(1 + 0.2618 * turn, 300, 0.01, 40) for turn in range(110)]
    assert "subtracted a bright source" in search(pleat, write_bursts(train)).stderr
    pulses = [row for row in bursts() if row["flags"] == "pulsar"]
    assert {row["candidate"] for row in pulses} == {assert_only_source(0.2618)["rank"]}
    assert 25 < len(pulses) <= 32
    assert np.median([float(row["snr"]) for row in pulses]) == pytest.approx(40, rel=0.15)


@pytest.mark.parametrize(
    ("times", "width", "snr", "periods"),
    [
        ((18.4, 69.2, 86.4, 105.7, 111.6, 120.3), 1.3, 200, "0.5:40"),
        ((9.4, 57.1, 68.1, 85.0, 109.3, 115.4), 1.0, 35, "0.5:40"),
        ((12.2, 60.9, 106.3), 1.0, 300, "2:4"),
        ((27.9, 60.1, 96.6), 2.5, 50, "20:40"),
    ],
    ids=["bright", "faint", "modelled-at-a-wrong-period", "too-few-for-a-pulsar"],
)
def test_wide_bursts_do_not_hide_each_other(pleat, times, width, snr, periods):
    path = write_bursts([Pulse(time, 550, width, snr) for time in times], samples=1 << 16)
    pleat("search", path, *CPU, "--dm", "0:600", "--period", periods, "-o", "out")
    # Such a sweep is not always shown.
    rows = [row for row in bursts() if row["flags"] in ("", "undispersed")]
    assert sorted(float(row["time"]) for row in rows) == pytest.approx(times, abs=width / 2)
    assert np.mean([float(row["snr"]) for row in rows]) > 0.75 * snr


def test_real_pulsars_pulses_belong_to_it(pleat, real_data):
    pleat("search", real_data / "filterbank/B0329+54.fil", *CPU, "--period", "0.5:2", "-o", "out")
    pulses = [row for row in bursts() if row["candidate"] == "1" and float(row["snr"]) > 100]
    assert len(pulses) >= 10
    assert np.median([float(row["dm"]) for row in pulses]) == pytest.approx(26.8, abs=1)
    assert unflagged_bursts() == []


def test_very_many_bursts_leave_the_brightest(pleat):
    """Each series keeps only so many of its hits."""
    random = np.random.default_rng(1)
    samples = noise(1 << 20)
    places = random.permutation(100 + np.cumsum(random.integers(50, 600, 3000)))
    samples[places] += random.uniform(10, 40, len(places))
    samples[places[:100]] += 60
    path = write_sigproc("many.tim", samples, refdm=50.0)
    pleat(
        "search",
        path,
        *CPU,
        "--period",
        "2:2.1",
        "-c",
        "plain",
        "--set",
        "bursts.search=true",
        "-o",
        "out",
    )
    listed = {int(float(row["time"]) / 0.01) for row in bursts()}
    assert len(listed) <= 256
    assert listed >= set(places[:100])


def test_series_with_faults_and_red_noise_gives_only_its_burst(pleat):
    random = np.random.default_rng(2)
    samples = 50 + noise(1 << 16) + np.cumsum(random.standard_normal(1 << 16)) / 50
    samples[20000:20004] += 25
    samples[30000:30400] = 0
    samples[41000:41100] = np.nan
    samples[50000:] += 8
    pleat(
        "search", write_sigproc("a.tim", samples, refdm=50.0), *CPU, "--period", "2:3", "-o", "out"
    )
    (row,) = unflagged_bursts()
    assert (float(row["time"]), row["dm"], row["dm_err"]) == (
        pytest.approx(200.02, abs=0.005),
        "50",
        "",
    )
    assert float(row["snr"]) > 40
    assert "fetch.csv" not in files_in("out")


def test_set_of_series_gives_each_burst_once(pleat):
    data = spectra_with([*PAIR, Pulse(12, 0, 0.006, 40)])
    paths = []
    for dm in range(0, 300, 5):
        rows = (np.roll(data[:, c], -round(dm * LAGS[c] / TSAMP)) for c in CHANNELS)
        keys = {"tsamp": TSAMP, "refdm": float(dm), "fch1": 1500.0}
        paths.append(write_sigproc(f"dm{dm}.tim", sum(rows), **keys))
    search(pleat, *paths)
    assert_lists(PAIR)
    assert [row["dm"] for row in bursts() if row["flags"] == "undispersed"] == ["0"]


def test_only_radio_data_are_searched_unasked(pleat):
    samples = noise()
    samples[3000] += 20
    np.save("a.npy", samples)
    flags = ("search", "a.npy", "--tsamp", 0.01, *CPU, "-o", "out", "--overwrite")
    pleat(*flags, "--set", "bursts.search=true")
    assert [row["time"][:5] for row in unflagged_bursts()] == ["30.00"]
    for arguments in (
        flags,
        (*flags[:1], write_bursts(PAIR), *QUICK, *flags[-3:], "--set", "bursts.search=false"),
    ):
        assert "bursts" not in pleat.json(*arguments)
        assert not [name for name in files_in("out") if name.startswith(("bursts", "fetch"))]


def test_widest_boxcar_can_be_set(pleat):
    run = search(pleat, write_bursts([]), "--set", "bursts.max_width=0.02")
    assert "searched for bursts of 2 ms to 0.024 s" in run.stderr
    assert "No unflagged bursts." in run.stdout


def test_other_programs_get_times_in_the_whole_file(pleat):
    run = search(pleat, write_bursts(PAIR), "--time", "5:30")
    assert re.search(r"\n +1 +16\.(89|90)\d+ +9\d\.\d\d +[56]\d\.\d +1\d\.\d\d\n", run.stdout)
    heading, *lines = Path("out/bursts.singlepulse").read_text().splitlines()
    assert heading == "# DM      Sigma      Time (s)     Sample    Downfact"
    expected = [[210, 14, 7.3, 3650, 3.6], [95, 60, 21.9, 10950, 7]]
    assert np.all(np.abs(np.loadtxt(lines) - expected) < [4, 4, 0.003, 2, 1.2])

    table = pd.read_csv("out/fetch.csv")
    assert " ".join(table) == "file snr stime width dm label chan_mask_path num_files"
    assert table["stime"].tolist() == pytest.approx([21.9, 7.3], abs=0.003)
    assert table[["file", "width", "num_files"]].values.tolist() == [
        ["bursts.fil", 3, 1],
        ["bursts.fil", 2, 1],
    ]


def test_results_and_python_have_the_bursts_and_their_views(pleat, package):
    found = pleat.json("search", write_bursts(PAIR), *QUICK, "-o", "out")["bursts"]
    assert [row["snr"] for row in found] == pytest.approx(
        [float(r["snr"]) for r in bursts()], abs=0.01
    )
    with h5py.File("out/results.h5") as results:
        assert results["bursts/time"][:2] == pytest.approx([21.9, 7.3], abs=0.003)
        plane = results["burst_views/dm_time"][0]
        assert np.unravel_index(plane.argmax(), plane.shape) in {(16, 31), (16, 32)}
        assert plane.max() == pytest.approx(0.94 * 60, rel=0.1)

    loaded = package.load("out")
    assert loaded.bursts.dtype.names == tuple(bursts()[0])
    assert np.array_equal(loaded.burst_views[1]["dm_time"], plane)
    loaded.save("again")
    for name in ("bursts.csv", "bursts.singlepulse", "fetch.csv"):
        assert Path("again", name).read_text() == Path("out", name).read_text()


@pytest.mark.parametrize("name", ["bursts/series", "bursts/candidate"])
def test_damaged_bursts_are_refused(pleat, name):
    search(pleat, write_bursts(PAIR))
    with edit_results() as results:
        results[name][0] = 10**6
    assert "damaged" in pleat("report", "out", "--overwrite", status=2).stderr


def test_shards_resuming_threads_and_memory_change_nothing(pleat):
    pulses = [*sporadic(), Pulse(30, 0, 0.05, 50), Pulse(40, 300, 0.01, 200)]
    flags = ("search", write_bursts(pulses, samples=1 << 15), *QUICK)
    pleat(*flags, "-o", "out")
    assert {row["flags"] for row in bursts()} >= {"", "undispersed"}
    pleat(*flags, "-o", "one", "--threads", 1, "--set", "memory.limit_mb=24")
    for shard in range(2):
        pleat(*flags, "-o", f"part{shard}", "--shard", f"{shard}/2")
    journal = Path("part0/search.journal")
    journal.write_bytes(journal.read_bytes()[:-20000])
    pleat(*flags, "-o", "part0", "--shard", "0/2", "--resume")
    pleat("merge", "part0", "part1", "-o", "merged")
    assert bursts("one") == bursts("merged") == bursts()

    Path("bursts.fil").unlink()
    run = pleat("merge", "part0", "part1", "-o", "bare", "--set", "refine.candidates=0")
    assert "no bursts are listed" in run.stderr


def test_device_and_reference_list_the_same(pleat):
    path = write_bursts(PAIR)
    flags = ("--dm", "90:215:5", "--period", "0.6:0.9", "--bins", "48:52", "-c", "plain")
    flags += ("--set", "bursts.search=true", "--set", "clean.flag_sigma=0")
    for backend in ("reference", "opencl"):
        pleat("search", path, *flags, "--backend", backend, "-o", backend)
        assert_lists(PAIR, folder=backend)
    assert pleat.json("validate", path, *flags, *OPENCL)["boxcars"] > 30


def test_short_list_joins_beams_and_flags_what_is_in_all(pleat):
    everywhere = Pulse(15, 300, 0.008, 20)
    snrs = {1: 30, 2: 15}
    for beam in range(5):
        pulses = [everywhere, PAIR[0]._replace(snr=snrs.get(beam, 0)), *[PAIR[1]] * (beam == 4)]
        write_bursts(pulses, f"beam{beam}.fil", beam, ibeam=beam)
    Path("list.txt").write_text("".join(f"beam{beam}.fil\n" for beam in range(5)))
    pleat("search", "--observations", "list.txt", *QUICK, "-o", "out")
    lone, paired, rfi = bursts()
    assert (lone["seen_in"], paired["seen_in"], paired["flags"]) == ("beam4", "beam1; beam2", "")
    assert (rfi["sightings"], rfi["flags"]) == ("5", "interference")
    with h5py.File("out/results.h5") as joined, h5py.File("out/beam4/results.h5") as own:
        assert np.array_equal(joined["burst_views/spectrum"][0], own["burst_views/spectrum"][0])


def test_burst_in_two_beams_far_apart_is_interference_unless_one_is_faint(pleat):
    for beam, degrees in enumerate([0, 0.5, 1, 3]):
        pulses = {0: [PAIR[0], PAIR[1]._replace(snr=200)], 3: [PAIR[0], PAIR[1]._replace(snr=12)]}
        declination = 1e4 * (degrees // 1) + 6e3 * (degrees % 1)
        path = write_bursts(
            pulses.get(beam, []), f"beam{beam}.fil", beam, ibeam=beam, src_dej=declination
        )
        pleat("search", path, *QUICK, "-o", f"all/{beam}")
    pleat("shortlist", "all", "--beam-width", 14, "-o", "out")
    assert [(row["sightings"], row["reason"]) for row in bursts()] == [
        ("2", ""),
        ("2", "in beams far apart"),
    ]


@pytest.mark.usefixtures("package")
def test_the_manuals_example_finds_its_source():
    manual = (REPOSITORY / "docs/candidates.md").read_text()
    exec(re.search(r"python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert_only_source(1.6373, rel=1e-4, folder="rrat")
    assert len(unflagged_bursts("rrat")) == 6
