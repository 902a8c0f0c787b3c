"""How files are to be read."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from . import _native

Time = float | str  # seconds, or text such as "2min" or "3.3d"


class InputOptions(TypedDict, total=False):
    tsamp: float | None  # seconds; for an array, or a file that does not say
    invert: bool  # looks for dips
    # The rest are only for files.
    format: Literal["auto", "raw"] | None  # raw for headerless samples
    dtype: DTypeLike | None  # of those
    time_unit: str | None  # of a table's times, such as "day"
    column: str | int | None  # a table's values: a name, or a number from 1
    dataset: str | None  # within an HDF5 file
    energy: tuple[float, float] | None  # events to keep, by PI or PHA
    weights: str | int | None  # the column with the weights of events
    time: tuple[Time | None, Time | None] | None  # the part to take, from the start
    position: tuple[float, float] | tuple[str, str] | None  # J2000: degrees, or sexagesimal
    ifs: int | None  # the first so many are added


def seconds(time: Time) -> float:
    value = _native.seconds(time) if isinstance(time, str) else float(time)
    if value is None:
        raise ValueError(f"{time!r} is no time, such as 2.5, '2min' or '0.5d'")
    return value


def _two(name: str, value: Any) -> tuple[Any, Any]:
    if np.ndim(value) != 1 or len(value) != 2:
        raise TypeError(f"{name} takes two values, not {value!r}")
    return value[0], value[1]


def _format(name: str) -> str:
    if name not in ("auto", "raw"):
        raise ValueError(f"the format {name!r} is not one of auto, raw")
    return name


def _dtype(kind: DTypeLike) -> str:
    own = np.dtype(kind)
    return own.name if own.isnative else own.str


def _energy(ends: Any) -> tuple[float, float]:
    least, most = map(float, _two("energy", ends))
    if not least <= most:
        raise ValueError(f"the energy {ends!r} is not (min, max)")
    return least, most


def _time(ends: Any) -> tuple[float, float]:
    start, end = _two("time", ends)
    span = seconds(start or 0), math.inf if end is None else seconds(end)
    if not 0 <= span[0] < span[1]:
        raise ValueError(f"the time {ends!r} is not (start, end), from 0 on")
    return span


def _position(angles: Any) -> tuple[Any, Any]:
    ra, dec = _two("position", angles)
    # A right ascension of several fields is in hours, and a single number in degrees.
    if isinstance(ra, str) and len(ra.replace(":", " ").split()) > 1:
        return ra, str(dec)
    return float(ra), float(dec)


def _ifs(count: int) -> int:
    if not 1 <= count <= 16:
        raise ValueError(f"ifs is {count}; it must be from 1 to 16")
    return operator.index(count)


_CHECKS: dict[str, Callable[[Any], object]] = {
    "tsamp": float,
    "invert": bool,
    "format": _format,
    "dtype": _dtype,
    "time_unit": str,
    "column": str,
    "dataset": str,
    "energy": _energy,
    "weights": str,
    "time": _time,
    "position": _position,
    "ifs": _ifs,
}


def checked_input(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that are InputOptions, in the types that the compiled code takes."""
    return {name: check(options[name]) for name, check in _CHECKS.items() if name in options}
