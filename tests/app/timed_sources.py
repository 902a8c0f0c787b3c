"""Pulsars on their own clocks, made with astropy and NumPy alone."""

import numpy as np

from support import noise, write_sigproc

LIGHT = 299792458.0
# SIGPROC's number, then degrees east, degrees north and metres.
SITES = {
    "Parkes": (4, 148.26351, -32.99840, 415),
    "GBT": (6, -79.83984, 38.43313, 824),
    "Effelsberg": (8, 6.88362, 50.52483, 417),
    "FAST": (21, 106.85667, 25.65294, 1110),
    "MeerKAT": (64, 21.44389, -30.71106, 1087),
}


def to_barycentre(mjd, seconds, site="Parkes", position=(270.0, -20.0)):
    """Seconds to add to the UTC `mjd` plus `seconds`, to give TDB at the barycentre."""
    from astropy import coordinates, time, units
    from astropy.utils import iers

    iers.conf.auto_download = False
    iers.conf.iers_degraded_accuracy = "ignore"
    place = coordinates.EarthLocation.from_geodetic(*SITES[site][1:])
    times = time.Time(mjd, format="mjd", scale="utc", location=place) + seconds * units.s
    arrivals = times.tdb + times.light_travel_time(coordinates.SkyCoord(*position, unit="deg"))
    return ((arrivals.jd1 - 2400000.5 - mjd) + arrivals.jd2) * 86400 - seconds


def barycentric_times(mjd, samples, tsamp, **where):
    """Of the samples' centres, in seconds of TDB after `mjd`."""
    knots = np.linspace(0, samples * tsamp, 24)
    delay = np.polynomial.Chebyshev.fit(knots, to_barycentre(mjd, knots, **where), 8)
    times = (np.arange(samples) + 0.5) * tsamp
    return times + delay(times)


def pulsing(turns, snr, duty=0.03, seed=1):
    """White noise, with a pulse wherever `turns` is whole."""
    pulses = np.exp(-4 * np.log(2) * ((turns - np.round(turns)) / duty) ** 2)
    return noise(len(turns), seed) + snr * pulses / np.linalg.norm(pulses - pulses.mean())


def packed_angle(angle):
    minutes, seconds = divmod(abs(angle) * 3600, 60)
    return float(np.copysign(minutes // 60 * 1e4 + minutes % 60 * 100 + seconds, angle))


def write_recorded(name, data, tsamp, mjd, site="Parkes", position=(270.0, -20.0), **keys):
    header = {
        "telescope_id": SITES[site][0] if site else 0,
        "tstart": float(mjd),
        "tsamp": tsamp,
        "barycentric": 0,
        "src_raj": packed_angle(position[0] / 15),
        "src_dej": packed_angle(position[1]),
    }
    return write_sigproc(name, data, **header | keys)


def emitted(times, period, size, periastron=0.0, eccentricity=0.0, longitude=0.0):
    """When pulses left a Keplerian orbit, to arrive at these times. All are in seconds."""
    sent = times
    for _ in range(5):
        anomaly = mean = 2 * np.pi * (sent - periastron) / period
        for _ in range(40 if eccentricity else 0):
            anomaly = mean + eccentricity * np.sin(anomaly)
        sent = times - size * (
            np.sin(longitude) * (np.cos(anomaly) - eccentricity)
            + np.cos(longitude) * np.sqrt(1 - eccentricity**2) * np.sin(anomaly)
        )
    return sent


def write_epochs(count, snr, seed, period=0.7371, pdot=0.0, samples=1 << 15, tsamp=0.002):
    """Topocentric series, 40 days apart. `period` is barycentric, at the middle date."""
    names = []
    for epoch in range(count):
        mjd = 59000.3 + 40 * epoch
        now = period + pdot * (epoch - (count - 1) / 2) * 40 * 86400
        turns = barycentric_times(mjd, samples, tsamp) / now + 0.37 * epoch
        data = pulsing(turns, snr, seed=[seed, epoch])
        names.append(write_recorded(f"epoch{epoch}.tim", data, tsamp, mjd))
    return names
