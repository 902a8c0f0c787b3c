"""Event lists and light curves as missions write them, made with astropy and NumPy alone."""

from pathlib import Path

import numpy as np

DAY = 86400


def arrivals(count, duration, period=None, share=0.3, seed=1):
    """In order. `share` is the amplitude of a cosine that peaks a third of a turn in."""
    random = np.random.default_rng(seed)
    times = np.sort(random.uniform(0, duration, round(count * (1 + share))))
    rate = 1 + share * np.cos(2 * np.pi * (times / period - 1 / 3)) if period else 1
    return times[random.uniform(0, 1 + share, times.size) < rate]


def write_table(name, columns, extension="EVENTS", good=(), primary=(), **keys):
    """`good` has a list of (start, stop) for each GTI table, which all have the same keys."""
    others = [
        table("GTI", dict(zip(("START", "STOP"), np.transpose(intervals), strict=True)), **keys)
        for intervals in good
    ]
    return write_tables(name, table(extension, columns, **keys), *others, **dict(primary))


def rayleigh(times, period):
    """The S/N of the first harmonic."""
    return np.abs(np.exp(2j * np.pi * times / period).sum()) * np.sqrt(2 / times.size)


def table(name, columns, unit="", **keys):
    """`unit` is that of the first column."""
    from astropy.io import fits
    from astropy.table import Table

    part = fits.BinTableHDU(Table(columns), name=name)
    part.header.update(keys | ({"TUNIT1": unit} if unit else {}))
    return part


def good_table(name, is_on, start, **keys):
    """`is_on` has a value for each second from `start`."""
    edges = start + np.flatnonzero(np.diff(np.r_[0, is_on, 0]))
    return table(name, {"START": edges[::2], "STOP": edges[1::2]}, **keys)


def write_tables(name, *tables, **primary):
    from astropy.io import fits

    first = fits.PrimaryHDU(header=fits.Header(primary))
    fits.HDUList([first, *tables]).writeto(name, overwrite=True)
    return Path(name)


def dips(days, period, hours, epoch):
    """1 within a box-shaped dip, else 0."""
    return 1.0 * (np.abs((days - epoch + period / 2) % period - period / 2) < hours / 48)


def write_sector(name, days, flux, error=1.0, quality=0, star="TIC 1"):
    columns = {
        "TIME": days,
        "TIMECORR": np.sin(days),
        "SAP_FLUX": np.ones_like(days),
        "PDCSAP_FLUX": flux,
        "PDCSAP_FLUX_ERR": error * np.ones_like(days),
        "QUALITY": quality * np.ones(days.size, "i4"),
    }
    if str(name).endswith(".csv"):
        heading = ",".join(columns).replace("P_F", "P f")  # as people retype it
        np.savetxt(name, np.array([*columns.values()]).T, "%.12g", ",", header=heading, comments="")
        return Path(name)
    keys = {"TIMEUNIT": "d", "BJDREFI": 2457000, "BJDREFF": 0.0, "TIMEREF": "SOLARSYSTEM"}
    return write_table(name, columns, "LIGHTCURVE", primary={"OBJECT": star}, **keys)
