"""Filterbanks with bursts in them, and what bursts.csv says of those."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from filterbank_files import DISPERSION, band, write_filterbank

TSAMP = 0.002
FREQUENCIES = band(32)
LAGS = DISPERSION * (FREQUENCIES**-2.0 - FREQUENCIES[0] ** -2.0)  # seconds at DM 1
# The periods are few, as they are not what is tested.
QUICK = ("--backend", "cpu", "--dm", "0:400", "--period", "2:2.5", "--bins", "500:520")


class Pulse(NamedTuple):
    time: float
    dm: float
    width: float
    snr: float
    spectrum: object = 1.0
    tail: float = 0.0  # seconds of scattering, in the middle of the band


def spectra_with(pulses, seed=1, samples=1 << 14, frequencies=FREQUENCIES):
    """White noise of variance 1, and Gaussian pulses that an ideal filter gets at their S/N."""
    data = np.random.default_rng(seed).standard_normal((samples, len(frequencies)))
    lags = DISPERSION * (frequencies**-2.0 - frequencies.max() ** -2.0)
    times = (np.arange(samples) + 0.5) * TSAMP
    for own in pulses:
        reach = 4 * own.width + 20 * own.tail + TSAMP
        near = (times > own.time - reach) & (times < own.time + own.dm * lags.max() + reach)
        late = times[near, None] - own.time - own.dm * lags
        shape = 16.0 ** -((late / own.width) ** 2)
        if own.tail:
            tails = own.tail * (frequencies / frequencies.mean()) ** -4
            for channel, tail in enumerate(tails):
                decay = np.exp(-np.arange(len(late)) * TSAMP / tail) / tail
                shape[:, channel] = np.convolve(shape[:, channel], decay)[: len(late)]
        shape *= own.spectrum
        data[near] += own.snr * shape / np.linalg.norm(shape)
    return data.astype("f4")


def write_bursts(pulses, name="bursts.fil", seed=1, samples=1 << 14, **keys):
    return write_filterbank(name, spectra_with(pulses, seed, samples), FREQUENCIES, TSAMP, **keys)


def sporadic(period=1.2345, turns=(2, 5, 13, 14, 29, 37, 48), snr=10):
    """A source whose plain fold is faint, for data of twice the usual length."""
    return [Pulse(0.6 + turn * period, 150, 0.008, snr) for turn in turns]


def bursts(folder="out"):
    with Path(folder, "bursts.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def unflagged_bursts(folder="out"):
    return sorted(
        (row for row in bursts(folder) if not row["flags"]), key=lambda r: float(r["time"])
    )


def assert_lists(pulses, share=0.8, folder="out"):
    """Each has one unflagged row, with that share of its S/N, and there is no other."""
    rows = unflagged_bursts(folder)
    assert len(rows) == len(pulses), [(row["time"], row["dm"], row["snr"]) for row in rows]
    for row, own in zip(rows, sorted(pulses, key=lambda own: own.time), strict=True):
        slack = own.width + 2 * own.tail + TSAMP
        assert abs(float(row["time"]) - own.time) < slack, row
        assert abs(float(row["dm"]) - own.dm) * LAGS[-1] < 2 * slack, row
        assert float(row["snr"]) > share * own.snr - 2, row
    return rows
