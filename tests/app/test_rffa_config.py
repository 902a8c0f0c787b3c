"""Configs written for riptide's pipeline, rffa."""

import csv
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import h5py
import pytest
import yaml
from riptide.pipeline.config_models import DereddeningConfig

from support import CPU, assert_ranked_first, candidates, files_in, messages

EXAMPLE = Path(find_spec("riptide").origin).parent / "pipeline/config/example.yaml"

CONFIG = """\
dmselect: {min: 2, max: 40, dmsinb_max: }
dereddening: {rmed_width: 3.5, rmed_minpts: 101}
ranges:
  - name: fast
    ffa_search: &usual
      period_min: 0.6
      period_max: 0.8
      bins_min: 48
      bins_max: 52
      wtsp: 1.3
      ducy_max: 0.3
    find_peaks: &peaks {smin: 6.5, nstd: 7, clrad: 0.15}
    candidates: {subints: 16}
  - name: slow
    ffa_search: {<<: *usual, period_min: 0.8, period_max: 1.0}
    find_peaks: *peaks
    candidates: {subints: 16}
clustering: {radius: 0.4}
candidate_filters: {dm_min: , snr_min: 6, remove_harmonics: False, max_number: }
plot_candidates: True
"""


def search(pleat, series, text, *flags, status=0):
    Path("rffa.yaml").write_text(text)
    return pleat("search", series, "-c", "rffa.yaml", *CPU, "-o", "out", *flags, status=status)


def settings_used():
    with h5py.File("out/results.h5") as file:
        return yaml.safe_load(file.attrs["settings"])


def test_what_can_be_honoured_is_mapped_in_silence(pleat, series):
    assert messages(search(pleat, series, CONFIG), "warning") == ""
    assert_ranked_first()
    expected = {
        "ranges": [
            {"period": [0.6, 0.8], "bins": [48, 52]},
            {"period": [0.8, 1], "bins": [48, 52]},
        ],
        "period_grid": "riptide",
        "clean.mend": False,
        "clean.whiten": False,
        "subtract.snr": 0,
        "dm": [2, 40],
        "detrend.width": 3.5,
        "score.width_growth": 1.3,
        "score.max_duty": 0.3,
        "threshold.snr_min": 6.5,
        "threshold.floor_sigma": 7,
        "threshold.peak_radius": 0.15,
        "refine.subints": 16,
        "sift.radius": 0.4,
    }
    used = settings_used()
    assert {key: used[key] for key in expected} == expected
    assert "report.html" in files_in("out")


def test_a_missing_rmed_width_is_riptides(pleat, series):
    text = CONFIG.replace("rmed_width: 3.5, ", "")
    search(pleat, series, text)
    with h5py.File("out/results.h5") as file:
        assert set(file["ranges/detrend_width"]) == {DereddeningConfig().rmed_width} == {5}
    search(pleat, series, text, "--set", "detrend.width=2", "--overwrite")
    assert settings_used()["detrend.width"] == 2


def test_the_rest_is_named(pleat, series):
    text = CONFIG
    for old, new in {
        "dmsinb_max: ": "dmsinb_max: 45",
        "rmed_minpts: 101": "rmed_minpts: 51",
        "period_max: 1.0": "period_max: 1.0, wtsp: 2, ducy_max: 0.7, fpmin: 8",
        "find_peaks: *peaks": "find_peaks:",
        "dm_min: , snr_min: 6": "dm_min: 3, snr_min: 8",
        "remove_harmonics: False": "remove_harmonics: yes",
        "max_number: ": "max_number: 5",
        "plot_candidates: True": "plot_candidates: False\nprocesses: 2",
    }.items():
        text = text.replace(old, new)
    warnings = messages(search(pleat, series, text), "warning")
    names = "dmsinb_max rmed_minpts wtsp ducy_max fpmin smin nstd clrad dm_min remove_harmonics"
    for name in [*names.split(), "max_number", "processes"]:
        assert name in warnings
    expected = {
        "score.width_growth": 1.3,
        "score.max_duty": 0.5,
        "threshold.snr_min": 8,
        "threshold.floor_sigma": 6,
        "refine.candidates": 5,
    }
    used = settings_used()
    assert {key: used[key] for key in expected} == expected
    assert "report.html" not in files_in("out")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wtsp", "wtps", "line 10: unknown key 'ffa_search.wtps'; the nearest valid key is 'ffa"),
        ("radius", "radios", "line 18: unknown key 'clustering.radios'"),
        ("bins_min: 48", "bins_min: 48.5", "line 8: ffa_search.bins_min: '48.5' is not a whole"),
        ("wtsp: 1.3", "wtsp: [1, 2]", "line 10: ffa_search.wtsp: '1:2' is not a number"),
        ("period_max: 1.0", "period_max: 0.7", "line 14: the period range 0.8:0.7 is impossible"),
        ("<<: *usual, ", "", "line 14: a range needs ffa_search.bins_min and bins_max"),
        ("min: 2", "min: 50", "dmselect.min is over dmselect.max"),
    ],
)
def test_mistakes_are_located(pleat, series, old, new, message):
    run = search(pleat, series, CONFIG.replace(old, new), status=2)
    assert message in run.stderr
    assert "rffa.yaml" in run.stderr


@pytest.mark.slow
def test_riptides_example_gives_the_best_candidate_of_rffa(pleat):
    # The example's 1024 bins at 2 s and 240 at 0.2 s need samples of 0.8 ms or less, and rffa does
    # not cap the longest period, 120 s, at what the data hold.
    duration = 160
    pulsar = ("--period", 0.7371, "--dm", 30, "--ducy", 0.02, "--snr", 25)
    band = ("--channels", 16, "--fch1", 1500, "--foff", -8)
    pleat("simulate", "-o", "x.fil", "--tsamp", 0.00078125, "--samples", 204800, *pulsar, *band)
    pleat("dedisperse", "x.fil", "--dm", "0:60:30", "-o", "trials", *CPU)
    trials = sorted(Path("trials").glob("*.inf"))
    assert len(trials) == 3

    run = pleat("search", *trials, "-c", EXAMPLE, *CPU, "-o", "out")
    assert "harmonic_flagging.denom_max" in messages(run, "warning")
    Path("theirs").mkdir()
    rffa = [sys.executable, "-m", "riptide.pipeline.pipeline", "-c", EXAMPLE, "-o", "theirs"]
    subprocess.run([*rffa, *trials], check=True, capture_output=True)

    ours = candidates()[0]
    with Path("theirs/candidates.csv").open() as file:
        theirs = next(csv.DictReader(file))
    assert_ranked_first(duration=duration)
    assert float(ours["period"]) == pytest.approx(float(theirs["period"]), abs=2e-9)
    assert float(ours["dm"]) == float(theirs["dm"]) == 30
    assert int(ours["width"]) == int(theirs["width"])
