"""`pleat shortlist --candyjar`, read by the rules of CandyJar 2.6."""

import json
import re
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.time import Time
from matplotlib.image import imread

from pointings import LONE, PAIRED, SAMPLES, SEARCH, TIMES, TSAMP, write_beam
from support import bytes_under, candidates, files_in
from timed_sources import LIGHT, pulsing, write_recorded

TEXTS = ("beam_name", "source_name", "ra", "dec", "utc_start")
JAVA_DOUBLE = re.compile(r"NaN|-?\d+(\.\d+)?(e[-+]\d+)?")
FEW = (*SEARCH, "--set", "refine.candidates=1")


def opened(folder=Path("out/candyjar")):
    """Each row, with its metafile. CandyJar splits lines at every comma."""
    lines = (folder / "candidates.csv").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if "utc_start" in line or "pointing_id" in line] == lines[:1]
    rows = [dict(zip(lines[0].split(","), line.split(","), strict=True)) for line in lines[1:]]
    for row in rows:
        for name, text in row.items():
            if name not in TEXTS and not name.endswith("_path"):
                assert JAVA_DOUBLE.fullmatch(text), name
                row[name] = int(text) if name.endswith("_id") else float(text)
        meta = row["meta"] = json.loads((folder / row["metafile_path"]).read_text())
        start = datetime.strptime(row["utc_start"], "%Y-%m-%dT%H:%M:%S")
        assert datetime.strptime(meta["utc_start"], "%Y/%m/%d %H:%M:%S") == start
        assert len(meta["beams"]) >= 7
        assert row["beam_name"] in meta["beams"]
        for name in (*meta["beams"], meta["boresight"].split(",")[0]):
            assert int(re.sub(r"\D", "", name)) < 2**31
        for key in ("bandwidth", "centre_frequency", "coherent_tsamp", "incoherent_tsamp"):
            assert isinstance(meta[key], float)
        assert all(isinstance(meta[key], str) for key in ("project_name", "sb_id", "output_dir"))
        height, width, _ = imread(folder / row["png_path"]).shape
        assert height == width
    return rows


def place(ra, dec):
    return SkyCoord(ra, dec, unit=("hourangle", "deg"))


def test_rows_have_the_injected_values_and_their_pointings_beams(pleat):
    accel, odd = 4e4, '=a,"utc_start".tim'
    late = TIMES - SAMPLES * TSAMP / 2
    turns = (late - accel * late**2 / (2 * LIGHT)) / LONE
    keys = {"barycentric": 1, "refdm": 80.0, "ibeam": 3, "source_name": "pointing_id,\n"}
    write_recorded(odd, pulsing(turns, 40), TSAMP, 59000.01, position=(359.9, -0.5), **keys)
    write_beam("empty.tim", {}, (0.3, -0.5), 59000.01, seed=2, ibeam=12)
    write_beam("later.tim", {PAIRED: 15}, (80, 40), 59031.75, seed=3)
    pleat("search", f"./{odd}", *FEW, "--accel", accel, "-o", "all/odd")
    for name in ("empty", "later"):
        pleat("search", f"{name}.tim", *FEW, "-o", f"all/{name}")
    pleat("shortlist", "all", "--candyjar", "--beam-width", 30, "-o", "out")

    first, second = opened()
    assert unquote(first["filterbank_path"]) == f"./{odd}"
    assert unquote(first["source_name"]).startswith("pointing_id,")
    assert abs(first["f0_opt"] - 1 / LONE) < 4 * first["f0_opt_err"] < 1e-3
    assert first["f1_opt"] == pytest.approx(-accel / LIGHT / LONE, rel=0.1)
    assert first["acc_opt"] == pytest.approx(accel, rel=0.1)
    assert first["sn_fold"] == pytest.approx(40, rel=0.15)
    assert (first["dm_opt"], first["dm_opt_err"], first["tobs"]) == (80, 0, SAMPLES * TSAMP)
    assert (first["pepoch"] - 59000.01) * 86400 == pytest.approx(first["tobs"] / 2, abs=1e-3)
    assert first["beam_name"] == "cfbf00003"
    assert json.loads(first["meta"]["beamshape"]) == {"x": 0.25, "y": 0.25, "angle": 0}
    for text, ra in [(first["meta"]["beams"]["cfbf00012"], 0.3), (first["meta"]["boresight"], 0.1)]:
        assert place(*text.split(",")[2:]).separation(SkyCoord(ra, -0.5, unit="deg")).arcsec < 1

    for row, mjd, position in [(first, 59000.01, (359.9, -0.5)), (second, 59031.75, (80, 40))]:
        truth = SkyCoord(*position, unit="deg")
        assert place(row["ra"], row["dec"]).separation(truth).arcsec < 0.1
        galactic = truth.galactic.l.deg, truth.galactic.b.deg
        np.testing.assert_allclose((row["gl"], row["gb"]), galactic, atol=1e-4)
        assert row["utc_start"] == Time(mjd, format="mjd", precision=0).isot
        rank = int(re.sub(r"\D", "", row["png_path"]))
        assert float(candidates()[rank - 1]["refined_period"]) == pytest.approx(1 / row["f0_opt"])


def test_the_folder_is_guarded_and_replaced(pleat):
    np.save("bare.npy", pulsing(TIMES / LONE, 20))
    pleat("search", "bare.npy", "--tsamp", TSAMP, *FEW, "-o", "beam")
    command = ("shortlist", "beam", "-o", "out")
    pleat(*command, "--candyjar")
    assert [(row["mjd_start"], row["ra"]) for row in opened()] == [(50000, "00:00:00.0000")]

    Path("out/candyjar/mine_autosave.csv").write_text("utc,png,classification\n")
    Path("out/candidates.csv").unlink()
    before = bytes_under("out")
    pleat(*command, "--candyjar", status=2)
    assert bytes_under("out") == before
    pleat(*command, "--overwrite")
    assert files_in("out/candyjar") == ["mine_autosave.csv"]
