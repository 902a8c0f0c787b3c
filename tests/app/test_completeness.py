"""`pleat completeness`, against injections that are made here and searched in full."""

import csv
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, quantised, write_filterbank
from support import CPU, noise, write_presto
from timed_sources import pulsing

SAMPLES, TSAMP = 1 << 15, 0.002
SEARCH = (*CPU, "--period", "0.7:1", "--bins", "240:260")


def cells():
    with Path("out/completeness.csv").open() as file:
        return [
            {key: float(value or "nan") for key, value in row.items()}
            for row in csv.DictReader(file)
        ]


@pytest.mark.parametrize("wander", [0, 0.05], ids=["white", "red"])
@pytest.mark.slow
def test_half_are_found_at_snr_50(pleat, wander):
    data = noise(SAMPLES) + wander * np.cumsum(noise(SAMPLES, seed=2))
    pleat("completeness", write_presto("a.inf", data, tsamp=TSAMP), *SEARCH, "-o", "out")
    cell = next(own for own in cells() if own["ducy"] == 0.02 and own["nulling"] == 0)
    assert cell["snr_50"] < cell["snr_90"]
    assert cell["snr_50_err"] < 0.1 * cell["snr_50"]
    assert "<table" in Path("out/report.html").read_text()

    random = np.random.default_rng(3)

    def is_found(snr):
        period = cell["period"] * random.uniform(0.95, 1.05)
        turns = np.arange(SAMPLES) * TSAMP / period + random.uniform()
        pulses = pulsing(turns, snr, 0.02) - noise(SAMPLES)
        path = write_presto("b.inf", data + pulses, tsamp=TSAMP)
        rows = pleat.json("search", path, *SEARCH, "-o", "one", "--overwrite")["candidates"]
        return any(abs(row["period"] / period - 1) < 3e-3 and not row["flags"] for row in rows)

    under, over = (sum(is_found(share * cell["snr_50"]) for _ in range(20)) for share in (0.9, 1.1))
    assert under <= 10 <= over


def test_source_in_the_data_is_not_taken_for_an_injection(pleat):
    data = pulsing(np.arange(8192) * TSAMP / 0.8367, 11)
    pleat("completeness", write_presto("a.inf", data, tsamp=TSAMP), *SEARCH, "-o", "out")
    # It adds to the noise, so no limit can be under the threshold.
    assert min(cell["snr_50"] for cell in cells()) > 7


def test_filterbank_has_dms_and_flux_densities(pleat):
    data = quantised(noise(8192 * 8).reshape(-1, 8), 8)
    path = write_filterbank("a.fil", data, band(8), 0.002)
    flags = ("--dm", "0:200", "--sefd", 30, "--rounds", 8)
    pleat("completeness", path, *SEARCH, *flags, "-o", "out")
    assert len({cell["dm"] for cell in cells()}) == 3
    broad = next(cell for cell in cells() if cell["ducy"] == 0.08)
    # The radiometer equation in mJy, with the width that a Gaussian has under a matched filter.
    width = 1.505 * 0.08
    expected = 1000 * 30 * broad["snr_50"] * np.sqrt(width / (1 - width) / (2 * 300e6 * 16.384))
    assert broad["flux_50"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("command", ["completeness", "plan"])
def test_skipped_file_gives_status_3(pleat, series, command):
    output = ("--rounds", 1, "-o", "out") if command == "completeness" else ()
    run = pleat(command, series, "typo.inf", *CPU, "--period", "0.7:0.75", *output, status=3)
    assert "skipped: typo.inf" in run.stderr
