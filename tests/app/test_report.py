"""report.html as a browser shows it, and `pleat report`."""

import csv
import importlib
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from selenium.webdriver import Keys

from browser import Browser
from conditioned import add_conditioning, search_masked_filterbank
from photons import dips, write_sector
from pointings import SEARCH, write_pointing
from single_pulses import QUICK, Pulse, bursts, sporadic, write_bursts
from support import (
    CPU,
    NARROW,
    PERIOD,
    REPOSITORY,
    candidates,
    edit_results,
    noise,
    train,
    write_presto,
    write_sigproc,
)

EARLIEST_RESULTS = REPOSITORY / "tests/released/0.1.0/earliest.h5"
REPORT = Path("out/report.html")
FIGURES = "#screen figure:not([hidden], #pulses, #bursts *):has(canvas:not([hidden]))"


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.take_problems() == []


def shown_rank(page):
    return int(page.texts("#name")[0].split()[1])


def set_filter(page, text):
    page.press("/")
    page.run("document.activeElement.select()")
    page.press(text, Keys.ENTER)


def saved_marks(page):
    with page.download("#save", "marks.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("html", "problem"),
    [
        ("<script>undeclared()</script>", "undeclared is not defined"),
        ("<script>console.warn('complaint')</script>", "complaint"),
        ("<script src='beside.js'></script>", "Network.requestWillBeSent"),
    ],
)
def test_a_faulty_page_would_be_noticed(page, html, problem):
    Path("beside.js").touch()
    Path("faulty.html").write_text(html)
    page.open("faulty.html")
    assert problem in str(page.take_problems())


def test_report_is_rebuilt_byte_for_byte(pleat, series):
    pleat("search", series, *CPU, "-o", "out", "--set", "report.candidates=2")
    written = REPORT.read_bytes()
    REPORT.write_text("stale")
    pleat("report", "out")
    assert REPORT.read_bytes() == written

    pleat("report", "out/results.h5", "-o", "other.html", "--set", "report.candidates=3")
    assert len(Path("other.html").read_bytes()) > len(written)
    assert "--overwrite" in pleat("report", "out", "-o", "other.html", status=2).stderr
    pleat("report", "out", "-o", "other.html", "--overwrite")
    assert Path("other.html").read_bytes() == written

    pleat("report", "out", "-o", "out/results.h5", "--overwrite", status=2)
    assert "new search" in pleat("report", "out", "--set", "sift.radius=2", status=2).stderr


def test_h5_has_the_columns_of_the_csv(pleat, series):
    pleat("search", series, *CPU, "-o", "out", "--set", "refine.candidates=1")
    rows = candidates()
    with h5py.File("out/results.h5") as results:
        table = results["candidates"]
        assert {column.shape for column in table.values()} == {(len(rows),)}
        for name in set(rows[0]) - {"file", "frame"}:
            column, stated = table[name], [row[name] for row in rows]
            if column.dtype.kind == "O":
                assert list(column.asstr()) == stated
            else:
                absent = 0 if column.dtype.kind == "i" else np.nan
                stated = [float(value or absent) for value in stated]
                np.testing.assert_allclose(column, stated, rtol=5e-3, err_msg=name)
        assert list(results["folds"]) == ["1"]
        assert results["folds/1/time_phase"].shape == (32, len(results["folds/1/profile"]))


def replaced(name, values):
    def damage(results):
        del results[name]
        if values is not None:
            results[name] = values

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda results: results.attrs.modify("format_version", 2), "newer pleat"),
        (lambda results: results.attrs.pop("format_version"), "not pleat's results"),
        (replaced("peaks", None), "/peaks is missing"),
        (replaced("candidates/snr", None), "/candidates/snr is missing"),
        (replaced("candidates/snr", [1.0]), "differ in length"),
        (replaced("candidates/snr", ["a"] * 5), "damaged"),
        (replaced("candidates/series", [0] * 5), "series 0 is not among"),
        (replaced("peaks/period", [np.nan] * 5), "period of nan"),
        (replaced("inputs/series", [-1]), "not there"),
        (lambda results: results.attrs.create("suppressed_modes", -1), "is negative"),
        (slice(20000), "cut off"),
        (slice(8, None), "not a results.h5"),
    ],
)
def test_damaged_results_are_refused(pleat, damage, cause):
    path = Path(shutil.copy(EARLIEST_RESULTS, "bad.h5"))
    if isinstance(damage, slice):
        path.write_bytes(path.read_bytes()[damage])
    else:
        with edit_results(path) as results:
            damage(results)
    message = pleat("report", path, status=2).stderr
    assert message.startswith("error: bad.h5: ")
    assert cause in message
    assert not Path("report.html").exists()


def test_earliest_results_open_whole(pleat, page):
    pleat("report", EARLIEST_RESULTS, "-o", REPORT)
    page.open(REPORT)
    assert page.texts("td:nth-child(4)") == ["21.8", "16.7", "13.0", "8.8", "7.2"]
    assert page.texts("#numbers dt")[0] == "Period (s), barycentric"
    assert page.texts("#prepfold")[0].endswith(" series.dat")
    assert "refine.candidates=" in page.texts("#profile")[0]
    assert page.texts("#binning, #subtracted") == []
    assert "empty.tim: the file is empty" in page.texts("#searched")[0]

    page.press(Keys.END)
    last = page.centre("#ring")
    page.press(Keys.HOME)
    page.click_at(*last)
    assert shown_rank(page) == 5


def test_filterbank_pulsar_is_drawn_where_it_is(pleat, page):
    pulsar = ("--period", PERIOD, "--dm", 100, "--snr", 100, "--ducy", 0.04, "--phase", 0.3)
    pleat("simulate", "-o", "beam.fil", "--samples", 1 << 14, "--channels", 32, *pulsar)
    pleat("search", "beam.fil", "--dm", "0:200:20", *NARROW, *CPU, "-o", "out")
    page.open(REPORT)
    assert page.each(f"{FIGURES} canvas", "node.ariaLabel") == [
        "DM (pc/cm³) against Period (s)",
        "S/N against Period (s)",
        "Intensity (σ) against Phase (turns)",  # noqa: RUF001
        "Time (s) against Phase (turns)",
        "S/N against DM (pc/cm³)",
        "Frequency (MHz) against Phase (turns)",
        "DM (pc/cm³) against Period \N{MINUS SIGN} refined (ms)",
        "S/N so far against Time (s)",
    ]
    best = candidates()[0]
    period, error = map(float, page.texts("#numbers dd")[0].split("±"))
    assert period == pytest.approx(float(best["refined_period"]), abs=error / 10)
    assert error == pytest.approx(float(best["refined_period_err"]), rel=0.06)
    assert page.texts("#numbers dt")[0] == "Period (s), topocentric"
    assert page.texts("#prepfold")[0].endswith("-filterbank beam.fil")
    across_plot = "node.getContext('2d').getImageData(54, 60, node.width - 64, 1).data"
    for row in page.each("[id$=-phase] canvas", f"[...{across_plot}]"):
        for turn in np.array_split(row[1::4], 2):
            assert (turn.argmax() + 0.5) / len(turn) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("slow_snr", [0, 60], ids=["alone", "under a slow one"])
def test_periods_of_milliseconds_are_shown_whole(pleat, page, slow_snr):
    samples = train(0.0016123, 1 << 16, 64e-6, 20, 0.1) + train(
        0.41, 1 << 16, 64e-6, slow_snr, seed=2
    )
    pleat("search", write_presto("a.inf", samples, tsamp=64e-6), *CPU, "-o", "out")
    page.open(REPORT)
    cells = "tbody td:nth-child(2)"
    assert any(text.startswith("0.001612" if slow_snr else "1.612") for text in page.texts(cells))
    assert all(page.each(cells, "node.scrollWidth <= node.clientWidth"))


def test_a_thousand_candidates_can_be_sorted_filtered_and_marked(pleat, series, page):
    settings = ["threshold.floor_sigma=0", "threshold.peak_radius=0.01", "refine.candidates=2"]
    settings += ["sift.radius=0", "sift.harmonics=false", "threshold.snr_min=1"]
    every_trial = [f"--set={setting}" for setting in settings]
    pleat("search", series, *every_trial, *NARROW, *CPU, "-o", "out")
    found = candidates()
    rows = found[:1000]
    page.open(REPORT)
    assert f"1,000 of the {len(found):,} candidates" in page.texts("#notice")[0]
    assert len(page.texts("tbody tr")) < 40, "only the rows in view should be built"

    for key, rank in [(Keys.UP, 1), (Keys.DOWN, 2), (Keys.RIGHT, 3), (Keys.LEFT, 2)]:
        page.press(key)
        assert shown_rank(page) == rank
    page.press("p", Keys.END, "r", "n", Keys.UP, "m", "m")
    assert page.texts("tr[aria-selected=true] td")[0] == "999"

    by_period = [int(row["rank"]) for row in sorted(rows, key=lambda row: float(row["period"]))]
    for ranks in (by_period, by_period[::-1]):
        page.click("th:nth-child(2)")
        assert page.texts("td:first-child")[:10] == [str(rank) for rank in ranks[:10]]
    page.click("tbody tr:nth-child(4)")
    assert shown_rank(page) == by_period[-3]

    set_filter(page, "S/N > 5.5 period<=0.75")
    passing = [row for row in rows if float(row["snr"]) > 5.5 and float(row["period"]) <= 0.75]
    assert page.texts("#count")[0].split()[0] == str(len(passing))
    set_filter(page, "nothing like it")
    page.press(Keys.DOWN, "p")
    assert page.texts("#nothing") == ["No candidate matches the filter."]
    set_filter(page, "rank=500")
    page.click("#marks button:nth-child(3)")

    page.open(REPORT)
    marks = saved_marks(page)
    assert [(mark.pop("mark"), mark["rank"]) for mark in marks] == [
        ("pulsar", "2"),
        ("rfi", "500"),
        ("noise", "1000"),
    ]
    for mark in marks:
        row = rows[int(mark["rank"]) - 1]
        assert (mark["period"], float(mark["snr"])) == (row["period"], float(row["snr"]))


def test_hostile_text_stays_text(pleat, page):
    name = '=1+1,"<!--<script>{{data}}".tim'
    source = "</script><img src=x onerror=alert(1)>?"
    path = write_sigproc(name, train(), source_name=source)
    path.write_bytes(path.read_bytes().replace(b")>?", b")>\xff", 1))
    pleat("search", name, *NARROW, *CPU, "-o", "out")
    with edit_results() as results:
        results["candidates/known"][0] = "@<b>B1</b>"
    pleat("report", "out")
    REPORT.read_bytes().decode()
    page.open(REPORT)
    assert page.texts("h1") == [source.replace("?", "\N{REPLACEMENT CHARACTER}")]
    assert name in page.texts("#observed dd")
    assert page.texts("#flags") == ["known: @<b>B1</b>"]
    page.press("p")
    (mark,) = saved_marks(page)
    assert (mark["file"], mark["known"]) == (f"./{name}", "'@<b>B1</b>")


def test_noise_and_a_single_fold_have_pages_of_their_own(pleat, series, page):
    noisy = write_presto("noise.inf", noise())
    pleat("search", noisy, *NARROW, *CPU, "-o", "out", "--periodogram")
    page.open(REPORT)
    page.press(Keys.DOWN, "p")
    assert page.texts("#nothing")[0].startswith("No candidates")
    with h5py.File("out/results.h5") as results:
        trials = results["ranges/trials"][0]
    assert f"{trials:,} periods" in page.texts("#periodogram figcaption")[0]

    pleat("fold", series, "--period", PERIOD, "-o", "folded")
    page.open("folded/report.html")
    assert page.texts(f"{FIGURES} b") == [
        "Profile",
        "Time and phase",
        "S/N and period",
        "S/N and time",
    ]


def plotted(page, figure):
    """The red, green, blue and opacity within a plot's axes, with the top row first."""
    # From a copy, as Chromium complains when one canvas is read twice.
    script = """(() => {
        const pen = new OffscreenCanvas(node.width, node.height).getContext('2d');
        pen.drawImage(node, 0, 0);
        return [...pen.getImageData(54, 5, node.width - 64, node.height - 39).data];
    })()"""
    ((width, pixels),) = page.each(f"{figure} canvas", f"[node.width - 64, {script}]")
    return np.reshape(pixels, (-1, width, 4))


def test_a_faint_pulsar_shows_as_a_stripe_and_can_be_rebinned(pleat, page):
    pulsar = ("--period", PERIOD, "--dm", 100, "--snr", 10, "--ducy", 0.02, "--phase", 0.3)
    pleat("simulate", "-o", "beam.fil", "--samples", 1 << 15, "--channels", 32, *pulsar)
    pleat("search", "beam.fil", "--dm", "80:120:20", *NARROW, *CPU, "-o", "out")
    page.open(REPORT)
    # An S/N of 10 is enough for 8 rows of over 3 each, with the pulse in one bin.
    assert page.texts("#binning output") == ["32", "8", "8"]
    for figure in ("#time-phase", "#frequency-phase"):
        green = plotted(page, figure)[..., 1]
        phases = 2 * (np.arange(green.shape[1]) + 0.5) / green.shape[1]
        rows = green[((np.arange(8) + 0.5) * len(green) / 8).astype(int)]
        on, off = rows[:, np.abs(phases - 0.3).argmin()], rows[:, np.abs(phases - 0.8) < 0.4]
        assert (on > np.percentile(off, 90)).sum() >= 7

    def drawn_rows():
        return len(np.unique(plotted(page, "#time-phase")[1:-1, 1:-1, 1], axis=0))

    assert drawn_rows() == 8
    page.press("b", "t", "t", "f")
    assert (page.texts("#binning output"), drawn_rows()) == (["16", "2", "4"], 2)
    page.run("document.querySelector('[aria-label=\"More times\"]').focus()")
    for _ in range(5):  # which is once too many
        page.press(Keys.ENTER)
    assert (page.texts("#binning output"), drawn_rows()) == (["16", "32", "4"], 32)
    page.press("t")
    assert page.texts("#binning output") == ["16", "16", "4"]
    page.press("a")
    assert page.texts("#binning output") == ["32", "8", "8"]

    # Sums over the root of their number: one bin is centred on the pulse, and a flat row is a gap.
    bins = page.run("joinBins([5, 1, 1, 1, 1, 0, 3, 4], 2, 0)")
    assert bins == {"values": [1.5, 6.5], "start": 0.25, "peak": 6.5}
    rows = page.run("joinRows([[1, 2], [0, 0], [3, 4], [1, 2]], [0, 1, 2, 3, 4], 2)")
    np.testing.assert_allclose(rows["rows"], [[1, 2], [4 / 2**0.5, 6 / 2**0.5]])
    assert rows["edges"] == [0, 2, 4]


def test_pulses_growth_and_subtraction_are_shown(pleat, series, page):
    search = ("search", series, *NARROW, *CPU, "-o", "out", "--resume")
    pleat(*search)
    pulses = np.zeros(1024)
    pulses[[128, 640, 800]] = 9, 7, 4.99
    pulses[256:384] = np.nan
    with edit_results() as results:
        for name, values in {"pulse_snrs": pulses, "subint_snrs": [6, 0, 2, 1, -1]}.items():
            results["folds/1"].pop(name, None)
            results["folds/1"][name] = values
        for name, value in {"single_pulses": 2, "empty_turns": 0.25, "subtracted": 1}.items():
            results["candidates"][name][0] = value
        results.attrs["suppressed_modes"] = 2
    assert pleat(*search).stdout.splitlines()[1].endswith("series.inf  unflagged; subtracted")
    assert pleat.json(*search)["suppressed_modes"] == 2
    pleat("report", "out")
    page.open(REPORT)
    assert page.texts("#subtracted")[0].startswith("Subtracted: ")
    assert page.texts("#numbers div")[-1].split("\n") == ["Single pulses", "2", "25% empty turns"]

    # The second of the five parts has no data.
    for name, expected in [
        ("measured", [6, 6, 8 / 2**0.5, 9 / 3**0.5, 4]),
        ("steady", 2 * np.sqrt([1, 1, 2, 3, 4])),
    ]:
        drawn = page.run(f"unpacked(selected.refined.growth.{name}).values")
        np.testing.assert_allclose(drawn, expected, atol=0.02)

    # Pulses are blue, and the threshold is red. The axis has 6% to spare beyond 0 and 9.
    red, _, blue, opacity = plotted(page, "#pulses").transpose(2, 0, 1)
    height, width = red.shape
    snrs = 9.54 - 10.08 * (np.arange(height) + 0.5) / height
    assert snrs[(red > 200).sum(axis=1).argmax()] == pytest.approx(5, abs=0.15)
    y, x = np.nonzero((blue > 180) & (red < 50) & (opacity == 255))
    for turn, snr in [(128, 9), (640, 7)]:
        assert snrs[y[abs(x - width * turn / 1024) < 4]].mean() == pytest.approx(snr, abs=0.15)
    assert snrs[y].min() > 6
    at_zero = opacity[np.abs(snrs).argmin()].astype(int) * (red[np.abs(snrs).argmin()] < 130)
    assert not at_zero[int(0.27 * width) : int(0.36 * width)].any()


def test_python_keeps_the_suppressed_modes(pleat, monkeypatch):
    folder = pleat.path.parents[1] / "python"
    if not any(folder.glob("pleat/_native*.so")):
        pytest.skip("the Python package was not built: configure with -DPLEAT_PYTHON=ON")
    monkeypatch.syspath_prepend(folder)
    package = importlib.import_module("pleat")
    path = shutil.copy(EARLIEST_RESULTS.parent / "filterbank/whole/results.h5", "results.h5")
    assert package.load(path).suppressed_modes == 0
    with edit_results(path) as results:
        results.attrs["suppressed_modes"] = 3
    package.load(path).save("saved")
    assert package.load("saved").suppressed_modes == 3


def test_released_results_have_only_the_plots_that_they_have_arrays_for(pleat, page):
    pleat("report", EARLIEST_RESULTS.parent / "filterbank/whole", "-o", REPORT)
    page.open(REPORT)
    assert page.texts("#plots b") == [
        "Profile",
        "Time and phase",
        "S/N and DM",
        "Frequency and phase",
    ]
    assert "Single pulses" not in page.texts("#numbers dt")


def test_what_was_done_is_drawn_when_there_is_no_candidate(pleat, page):
    mask, _ = search_masked_filterbank(pleat, "-o", "out")
    page.open(REPORT)
    assert page.texts("#cleaning b") == ["Flagged data"]
    assert "Interference" not in page.texts("#searched dt")
    add_conditioning("out")
    with edit_results() as results:
        assert "suppressed_modes" not in results.attrs
        results.attrs["suppressed_modes"] = 3
    pleat("report", "out")
    page.open(REPORT)
    assert page.texts("#cleaning b")[0].startswith("Noise at DM ")
    searched, done, suppressed = page.texts("#nothing p")
    assert suppressed.endswith("interference was taken out in 3 spectral shapes.")
    assert "Interference" in page.texts("#searched dt")
    assert searched.startswith("Searched periods of 0.6 to 0.9 s, 2 DMs of 0 to 20 and boxcars of")
    assert done.startswith("Conditioning mended 3 outliers")
    assert "2 named lines and 1 found line" in page.texts("#searched dd")

    # The first channel has the highest frequency, and so is drawn at the top.
    opacity = plotted(page, "#flag-map")[..., 3]
    rows, columns = (
        ((np.arange(cells) + 0.5) * size / cells).astype(int)
        for cells, size in zip(mask.T.shape, opacity.shape, strict=True)
    )
    np.testing.assert_array_equal(opacity[np.ix_(rows, columns)], 255 * mask.T)

    # The axis runs from 0.01 to 100 Hz, with 1.5% to spare at each end.
    _, _, blue, opacity = plotted(page, "#noise")[-2].T
    frequencies = 10 ** (-2.06 + 4.12 * (np.arange(len(blue)) + 0.5) / len(blue))
    is_line = np.isclose(opacity, 128, atol=1)
    named, found = frequencies[is_line & (blue > 150)], frequencies[is_line & (blue < 50)]
    for drawn, ends in [
        (named[named < 9], (2, 2.5)),
        (named[named > 9], (22, 30)),
        (found, (9, 10)),
    ]:
        assert (drawn.min(), drawn.max()) == pytest.approx(ends, rel=0.03)


def test_the_noises_file_name_stays_text(pleat, page):
    names = ["<img src=x onerror=alert(1)>.tim", "b.tim"]
    write_sigproc(names[0], train())
    write_sigproc(names[1], noise())
    pleat("search", *names, *NARROW, *CPU, "-c", "plain", "-o", "out")
    page.open(REPORT)
    assert page.texts("#cleaning") == []
    add_conditioning("out")
    pleat("report", "out")
    page.open(REPORT)
    assert page.texts("#cleaning b") == [f"Noise of {names[0]}"]


def test_short_list_loads_folds_and_merges_marks_as_text(pleat, page):
    name, reviewer = "<img src=x onerror=alert(1)>{}.tim", '=<b>"A", B</b>'
    pleat("search", "--observations", write_pointing(name=name), *SEARCH, "-o", "out")
    page.open(REPORT)
    page.wait_for(lambda: page.run("report.candidates[0].part === undefined"))
    assert page.run("report.candidates[0].refined.profile") is not None
    assert page.texts("#periodogram figcaption")[0].startswith("Beams on the sky")
    assert page.each("img, b", "node.tagName").count("IMG") == 0

    page.click("#reviewer")
    page.press(reviewer)
    page.run("document.activeElement.blur()")
    page.press("p")
    first = candidates()[0]
    Path("other.csv").write_text(f"period;dm;mark\n{first['period']};{first['dm']};RFI\n")
    page.element("#mark-files").send_keys(str(Path("other.csv").resolve()))
    page.wait_for(lambda: page.run("verdictOn(report.candidates[0])") == "disputed")
    marks = saved_marks(page)
    assert [(row["reviewer"], row["mark"]) for row in marks] == [
        ("other", "rfi"),
        ("'" + reviewer, "pulsar"),
    ]

    for mark in "noise", "noise", "maybe":  # the second is the first again
        page.run(f"mergeMarks('marks.csv', 'period,dm,mark\\n{first['period']},80,{mark}')")
    reviews = page.run("[...report.candidates[0].reviews]")
    assert reviews == [["other", "rfi"], ["marks", "noise"], ["marks (2)", "maybe"]]

    pleat("shortlist", "out", "--marks", "marks.csv", "-o", "marked")
    page.run("localStorage.clear()")
    page.open("marked/report.html")
    assert f"{reviewer}: pulsar" in page.texts("#candidate")[0]
    # The page asks for the files beside it, and for nothing else.
    for problem in page.take_problems():
        assert "/report_data/" in problem["params"]["request"]["url"]


def test_transit_is_shown_in_days(pleat, page):
    days = np.arange(3600) / 144
    flux = 1000 + noise(days.size) - 2 * dips(days, 2.2047, 3, 0.7)
    pleat("search", write_sector("a.fits", days, flux), "--invert", *CPU, "-o", "out")
    page.open(REPORT)
    assert "Period (days)" in page.texts("#table thead")[0]
    assert "2.20" in "".join(page.texts("tbody tr"))
    numbers = page.texts("#candidate")[0]
    assert "Depth (%)" in numbers
    assert float(numbers.split("Duration (h)")[1].split()[0]) == pytest.approx(3, rel=0.1)


def shown_burst(page):
    return int(page.texts("#burst-name")[0].split()[1])


def brightest_place(page, figure):
    """Of the lightest pixel in an image, as shares of the plot's width and height."""
    return page.execute_script(f"""
        const canvas = document.querySelector("{figure} canvas");
        const [width, height] = [canvas.width - 64, canvas.height - 39];
        const {{ data }} = canvas.getContext("2d").getImageData(54, 5, width, height);
        let best = 0;
        for (let i = 0; i < data.length; i += 4) if (data[i + 3] && data[i] > data[best]) best = i;
        return [(best / 4) % width / width, best / 4 / width / height];
    """)


def test_bursts_have_their_own_screen(pleat, page):
    lone = Pulse(40.3, 320, 0.01, 60, np.arange(32) < 8)
    path = write_bursts([*sporadic(), lone, Pulse(20, 0, 0.02, 40)], samples=1 << 15)
    pleat("search", path, *QUICK, "-o", "out")
    page.open(REPORT)
    assert page.texts("#burst-name") == []
    page.click("#show-bursts")
    assert page.texts("#show-bursts") == ["Bursts (8)"]
    assert len(page.texts("#burst-table tbody tr")) == len(bursts())
    assert page.texts("#bursts figcaption b") == [
        "DM and time",
        "Profile",
        "Dedispersed spectrum",
        "S/N by DM and time",
    ]
    assert float(page.texts("#burst-numbers dd")[0].split()[0]) == pytest.approx(40.3, abs=0.003)
    across, down = brightest_place(page, "#burst-spectrum")
    assert across == pytest.approx(0.5, abs=0.04)
    assert down < 0.25
    assert brightest_place(page, "#burst-plane") == pytest.approx([0.5, 0.5], abs=0.05)

    page.press(Keys.DOWN)
    assert shown_burst(page) == 2
    box = page.each("#dm-against-time canvas", "node.getBoundingClientRect().toJSON()")[0]
    page.click_at(
        box["x"] + 54 + (box["width"] - 64) * 0.61, box["y"] + 5 + (box["height"] - 39) * 0.23
    )
    assert shown_burst(page) == 1

    page.element("#burst-kind").send_keys("Flagged")
    assert page.texts("#burst-flags") == ["undispersed: DM as low as 0"]
    page.click("#burst-kind option:first-child")
    page.click("#burst-table tbody tr:nth-child(3)")
    page.click("#burst-flags button")
    assert shown_rank(page) == 1
    assert page.texts("#burst-name") == []


def test_short_list_of_only_bursts_opens_on_them_and_keeps_names_as_text(pleat, page):
    name = "<img src=x onerror=alert(1)>"
    pleat("search", write_bursts([Pulse(9, 200, 0.008, 15)]), *QUICK, "-o", f"all/{name}")
    pleat("shortlist", "all", "-o", "out")
    page.open(REPORT)
    assert page.texts("#burst-seen") == [f"1 sighting: {name}"]
    assert brightest_place(page, "#burst-plane") == pytest.approx([0.5, 0.5], abs=0.1)


def test_burst_in_a_series_has_only_a_profile(pleat, page):
    samples = noise()
    samples[4000:4003] += 10
    pleat("search", write_sigproc("a.tim", samples, refdm=40.0), *NARROW, *CPU, "-o", "out")
    page.open(REPORT)
    assert page.texts("#burst figcaption b") == ["Profile"]

    pleat("search", "a.tim", *NARROW, *CPU, "-o", "off", "--set", "bursts.search=false")
    page.open("off/report.html")
    assert page.texts("#show-bursts") == []
