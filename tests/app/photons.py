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
    from astropy.io import fits
    from astropy.table import Table

    parts = [fits.PrimaryHDU(), fits.BinTableHDU(Table(columns), name=extension)]
    for intervals in good:
        parts.append(fits.BinTableHDU(Table(rows=intervals, names=("START", "STOP")), name="GTI"))
    parts[0].header.update(dict(primary))
    for part in parts[1:]:
        part.header.update(keys)
    fits.HDUList(parts).writeto(name, overwrite=True)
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
