"""The beams of a survey's pointings, as series at one DM."""

from pathlib import Path

import numpy as np

from timed_sources import pulsing, write_recorded

SAMPLES, TSAMP = 1 << 14, 0.004
TIMES = (np.arange(SAMPLES) + 0.5) * TSAMP
RADAR, PAIRED, LONE = 0.9137, 0.7371, 1.2345  # periods
SPACING = 0.48  # degrees, as Parkes's 13 beams have
SEARCH = ("--backend", "cpu", "--period", "0.5:2", "--bins", "120:130")


def places(centre=(270.0, 0.0)):
    ring = np.exp(1j * np.pi / 3 * np.arange(6))
    offsets = SPACING * np.r_[0, ring, np.sqrt(3) * ring * np.exp(1j * np.pi / 6)]
    return [(centre[0] + own.real, centre[1] + own.imag) for own in offsets]


def write_beam(name, sources, position, mjd=59000.0, seed=1, **keys):
    """`sources` gives the S/N at each period."""
    data = pulsing(TIMES, 0, seed=seed)
    for period, snr in sources.items():
        data += pulsing(TIMES / period, snr, seed=0) - pulsing(TIMES, 0, seed=0)
    keys = {"barycentric": 1, "refdm": 80.0, "fch1": 1400.0, **keys}
    return write_recorded(name, data, TSAMP, mjd, position=position, **keys)


def write_pointing(seed=1, name="beam{}.tim"):
    """Interference in all 13 beams, a pulsar in beams 1 and 2, and another in beam 9."""
    random = np.random.default_rng(seed)
    pulsars = {1: {PAIRED: 16}, 2: {PAIRED: 11}, 9: {LONE: 12}}
    paths = []
    for beam, place in enumerate(places()):
        sources = {RADAR: random.uniform(10, 25), **pulsars.get(beam, {})}
        paths.append(write_beam(name.format(beam), sources, place, seed=[seed, beam], ibeam=beam))
    Path("list.txt").write_text("".join(f'"{path}"\n' for path in paths))
    return Path("list.txt")
