"""A pulsar on its own clock, by astropy, and the fit of its arrival times, by PINT."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from injections import Samples
from radio_pulsars import DISPERSION, POSITION, Recorder

PARKES = (-4554231.5, 2816759.1, -3454036.3)  # metres
SUN_SECONDS = 4.925490947e-6  # its mass, times G over the cube of c


def offline() -> None:
    from astropy.utils import data, iers

    data.conf.allow_internet = False
    iers.conf.auto_download = False
    iers.conf.iers_degraded_accuracy = "ignore"


class Spin(NamedTuple):
    f0: float  # Hz
    f1: float
    epoch: float  # MJD in TDB, of phase 0
    dm: float

    def turns_in(self, recorder: Recorder) -> Callable[[Samples, float], Samples]:
        """Return the turns, less a whole number, at seconds into the data and at MHz."""
        from astropy import coordinates, time, units

        offline()
        knots = np.linspace(0, recorder.samples * recorder.tsamp, 8)
        place = coordinates.EarthLocation.from_geocentric(*PARKES, unit="m")
        times = time.Time(recorder.mjd, format="mjd", location=place) + knots * units.s
        arrivals = times.tdb + times.light_travel_time(coordinates.SkyCoord(*POSITION, unit="deg"))
        since = (arrivals - time.Time(self.epoch, format="mjd", scale="tdb")).sec
        sun = coordinates.get_sun(times)
        apart = coordinates.angular_separation(sun.ra, sun.dec, *POSITION * units.deg)
        since += 2 * SUN_SECONDS * np.log(sun.distance.au * (1 - np.cos(apart).value))  # Shapiro's
        delay = np.polynomial.Chebyshev.fit(knots, since - since[0] - knots, 3)
        rate = 1 + delay.deriv()(knots.mean())

        def turns(seconds: Samples, frequency: float) -> Samples:
            own = seconds + delay(seconds) - DISPERSION * self.dm * (rate / frequency) ** 2
            first = self.f0 * since[0] % 1
            return np.asarray(first + self.f0 * own + self.f1 / 2 * (since[0] + own) ** 2)

        return turns


def load_in_pint(par: Path, tim: Path) -> tuple[Any, Any]:
    """Return the model and times, with perfect clocks and ERFA's planets, which need no files."""
    offline()
    import pint.logging
    import pint.models
    from pint.observatory.topo_obs import TopoObs

    pint.logging.setup("ERROR")
    TopoObs("parkes", aliases=["pks"], itrf_xyz=PARKES, apply_gps2utc=False, overwrite=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = pint.models.get_model(par)
        model.EPHEM.value = "builtin"
        model.CLOCK.value = "TT(TAI)"
        return model, pint.toa.get_TOAs(tim, model=model)


class Fit(NamedTuple):
    f0_pull: float  # errors from the truth
    f1_pull: float
    chi_squared: float  # reduced


def fit_in_pint(par: Path, tim: Path, truth: Spin) -> Fit:
    """Fit F0 and F1, from as far off as still counts the turns."""
    import pint.fitter

    model, toas = load_in_pint(par, tim)
    span = float(np.ptp(toas.get_mjds().value)) * 86400
    model.PEPOCH.value = truth.epoch
    model.F0.value = truth.f0 + 0.1 / span
    model.F1.value = truth.f1 - 0.1 / span**2
    model.free_params = ["F0", "F1"]
    fitter = pint.fitter.WLSFitter(toas, model)
    fitter.fit_toas(maxiter=3)
    f0, f1 = fitter.model.F0, fitter.model.F1
    return Fit(
        float((f0.value - truth.f0) / f0.uncertainty_value),
        float((f1.value - truth.f1) / f1.uncertainty_value),
        float(fitter.resids.reduced_chi2),
    )


def read_toas(tim: Path, mjd: float) -> Samples:
    """Return a row for each time that is no comment: seconds after `mjd`, MHz, and its error."""
    rows = []
    for words in map(str.split, tim.read_text().splitlines()):
        if words[0] not in ("FORMAT", "MODE", "C"):
            day, part = words[2].split(".")
            seconds = (int(day) - mjd + float(f"0.{part}")) * 86400
            rows.append((seconds, float(words[1]), 1e-6 * float(words[3])))
    return np.array(rows)
