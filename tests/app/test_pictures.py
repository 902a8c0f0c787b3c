"""`pleat report --png`, `--pdf` and `--svg`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from filterbank_files import band, dispersed_train, write_filterbank
from support import CPU, NARROW, PERIOD, TSAMP, files_in, train, write_sigproc

ONE = ("--set", "report.candidates=1")
HOSTILE = '<script>alert("&")</script>\x01 ' + "W" * 40


def greys(path="out/png/cand1.png"):
    return imread(path)[..., :3].mean(axis=2)


def frames(picture):
    """The inside of each panel, in reading order, from the long black lines around it."""
    dark = picture < 0.3

    def runs(line, shortest):
        edges = np.flatnonzero(np.diff(np.r_[False, line, False])).reshape(-1, 2)
        return [(first, end) for first, end in edges if end - first > shortest]

    # Ticks lengthen the left and the lower line, so the upper right corner is the one to find.
    found = []
    for y, row in enumerate(dark):
        for left, right in runs(row, 400):
            below = [end for first, end in runs(dark[:, right - 2], 400) if abs(first - y) < 2]
            if below and not any(abs(y - own[0]) + abs(right - own[3]) < 9 for own in found):
                found.append((y, below[0], left, right))
    return [picture[top + 5 : end - 20, left + 20 : right - 5] for top, end, left, right in found]


@pytest.mark.parametrize(("kind", "panels"), [("filterbank", 6), ("series", 4), ("unrefined", 0)])
def test_no_panel_is_empty_and_no_text_is_cut_off(pleat, kind, panels):
    name = "W" * 200
    if kind == "filterbank":
        data = dispersed_train(band(16), 4096, TSAMP, PERIOD, 300).astype("f4")
        write_filterbank(name, data, band(16), TSAMP)
        pleat("fold", name, "--period", PERIOD, "--dm", 300, *CPU, "-o", "out")
    else:
        write_sigproc(name, train(), source_name=HOSTILE)
        refined = f"refine.candidates={int(kind == 'series')}"
        pleat("search", name, *NARROW, *CPU, "--set", refined, "-o", "out")
    pleat("report", "out", "--png", *ONE)
    picture = greys()
    assert picture.shape[1] == round(180 / 25.4 * 300) - 1
    for margin in (picture[:8], picture[-8:], picture[:, :8], picture[:, -8:]):
        assert margin.min() == 1
    assert picture.min() < 0.1
    insides = frames(picture)
    assert len(insides) == panels
    assert all((inside < 0.5).sum() > 400 for inside in insides)
    if kind == "series":
        # The train's pulses are a third of a turn in, and two turns are shown.
        darkness = 1 - insides[1].mean(axis=0)
        turns = 2 * (np.flatnonzero(darkness > 0.8 * darkness.max()) + 20) / (len(darkness) + 25)
        assert np.abs(turns % 1 - 1 / 3).max() < 0.04
        assert np.ptp(turns) > 1


def test_pdf_and_svg_are_vector_files_and_are_replaced_with_the_results(pleat):
    write_sigproc("a.tim", train(), source_name=HOSTILE)
    search = ("search", "a.tim", *NARROW, *CPU, "-o", "out")
    pleat(*search)
    before = files_in("out")
    pleat("report", "--svg", "--pdf", "out", *ONE)
    assert files_in("out") == sorted([*before, "pdf", "svg"])

    pdf = Path("out/pdf/cand1.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile" in pdf
    svg = ElementTree.parse("out/svg/cand1.svg").getroot()
    assert svg.get("width") == "510pt"
    tags = [re.sub("{.*}", "", element.tag) for element in svg.iter()]
    assert "script" not in tags
    assert tags.count("image") == 2  # the heat map and its key
    assert tags.count("path") > 100

    pleat("report", "out", "--pdf", "both", "--svg", "both", *ONE)
    assert files_in("both") == ["cand1.pdf", "cand1.svg"]
    pleat("report", "out", "--svg", "both", status=2)
    pleat(*search, "--overwrite")
    assert files_in("out") == before
