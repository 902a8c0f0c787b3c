"""What can be searched, and how it is handed to the compiled code."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Series:
    """Evenly spaced samples, `tsamp` seconds apart. NaN and masked ones are left out."""

    samples: ArrayLike
    tsamp: float
    dm: float | None = None
    name: str | None = None  # for messages, and the column `file`


@dataclass(frozen=True, eq=False)
class Spectra:
    """A filterbank: a row for each time, and a column for each of `frequencies`, in MHz."""

    values: ArrayLike
    tsamp: float
    frequencies: ArrayLike
    name: str | None = None


Data = FilePath | Sequence[FilePath] | Series | Sequence[Series] | Spectra | ArrayLike


def existing(path: FilePath) -> bytes:
    """Raises the usual OSError if there is no such file."""
    Path(path).stat()
    return os.fsencode(path)


def listed(paths: FilePath | Sequence[FilePath]) -> list[FilePath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _numbers(values: ArrayLike, dimensions: int, advice: str) -> NDArray[Any]:
    array = np.asanyarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the data must be real numbers, not {array.dtype}")
    if array.ndim != dimensions:
        raise ValueError(f"the data have the shape {array.shape}; {advice}")
    return array


def _floats(array: NDArray[Any]) -> NDArray[Any]:
    """Single precision only if it holds every value. Copies only if it must."""
    kind = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return np.asarray(np.ma.filled(array.astype(kind, copy=False), np.nan))


def _add_series(request: _native.Request, series: Series, usual_name: str, invert: bool) -> None:
    advice = "a series has one dimension. Give a list of pleat.Series, or pleat.Spectra"
    samples = _floats(_numbers(series.samples, 1, advice))
    name = os.fsencode(series.name or usual_name)
    request.add_series(name, samples, series.tsamp, series.dm, invert)


def _set_spectra(request: _native.Request, spectra: Spectra, invert: bool) -> None:
    frequencies = np.asarray(spectra.frequencies, np.float64)
    advice = (
        f"spectra have a row for each time and a column for each of {frequencies.size} channels"
    )
    values = _numbers(spectra.values, 2, advice)
    if frequencies.shape != values.shape[1:]:
        raise ValueError(f"the data have the shape {values.shape}; {advice}")
    if values.dtype != np.uint8 or np.ma.is_masked(values):
        values = _floats(values)
    if values.dtype == np.float64:
        # A large offset would leave single precision no digits for the signal.
        probes = values[:: 1 + len(values) // 101].T
        finite = [channel[np.isfinite(channel)] for channel in probes]
        offsets = [np.median(channel) if channel.size else 0 for channel in finite]
        values = np.subtract(values, offsets, out=np.empty(values.shape, np.float32))
    if invert:
        values = ~values if values.dtype == np.uint8 else -values
    name = os.fsencode(spectra.name or "array")
    request.set_spectra(name, np.ascontiguousarray(values), spectra.tsamp, frequencies.tolist())


def attach(request: _native.Request, data: Data, options: dict[str, Any]) -> None:
    """`options` say how to read them."""
    items: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in items):
        request.set_files([existing(path) for path in items], options)
        return
    if idle := options.keys() - {"tsamp", "invert"}:
        raise TypeError(f"{min(idle)} is for files, not for arrays")
    tsamp, invert = options.get("tsamp"), options.get("invert", False)
    if isinstance(data, Spectra) or all(isinstance(item, Series) for item in items):
        if tsamp is not None:
            raise TypeError("tsamp is for plain arrays; Series and Spectra carry their own")
        if isinstance(data, Spectra):
            _set_spectra(request, data, invert)
            return
        for index, series in enumerate(items):
            _add_series(request, series, f"array {index}" if len(items) > 1 else "array", invert)
    elif tsamp is None:
        raise TypeError("give paths, Series, Spectra, or an array and its tsamp in seconds")
    else:
        samples: Any = data
        _add_series(request, Series(samples, tsamp), "array", invert)
