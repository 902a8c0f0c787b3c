"""Searches, periodograms and folds."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import numpy as np

from . import _native
from ._data import Data, FilePath, attach, existing
from ._results import Periodogram, Results

_Outcome = TypeVar("_Outcome")
_Trials = float | tuple[float, float] | tuple[float, float, float]


class FoldOptions(TypedDict, total=False):
    tsamp: float | None  # seconds; for an array, or a file that does not say
    dm: _Trials | None  # pc/cm^3: one value, (min, max) or (min, max, step)
    accel: _Trials | None  # m/s^2, likewise
    jerk: _Trials | None  # m/s^3, likewise
    config: FilePath | Sequence[FilePath] | None  # presets' names, or config files
    settings: Mapping[str, object] | None  # config keys, such as {"clean.mains": 50}


class SearchOptions(FoldOptions, total=False):
    period: tuple[float, float] | None  # seconds
    bins: tuple[int, int] | None
    orbit: tuple[float, float, float] | None  # shortest and longest (s), and largest (lt-s)
    snr_min: float | None


class OutputOptions(SearchOptions, total=False):
    output: FilePath | None  # a folder; work is saved there as it is done, and then the results
    resume: bool  # goes on from the work that it holds, if any
    overwrite: bool  # replaces what it holds


def _assignment(key: str, value: Any) -> bytes:
    if key == "ranges" and not isinstance(value, str):
        text = json.dumps(value, default=lambda numbers: numbers.tolist())
    elif isinstance(value, list | tuple | range | np.ndarray):
        text = {"clean.channels": ",", "clean.zap": "\n"}.get(key, ":").join(map(str, value))
    else:
        text = "auto" if value is None else str(value)
    return os.fsencode(f"{key}={text}")


def _request(
    data: Data,
    *,
    tsamp: float | None = None,
    period: tuple[float, float] | None = None,
    bins: tuple[int, int] | None = None,
    dm: _Trials | None = None,
    accel: _Trials | None = None,
    jerk: _Trials | None = None,
    orbit: tuple[float, float, float] | None = None,
    snr_min: float | None = None,
    config: FilePath | Sequence[FilePath] | None = None,
    settings: Mapping[str, object] | None = None,
    output: FilePath | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> _native.Request:
    def given(values: Mapping[str, object]) -> dict[str, object]:
        return {key: value for key, value in values.items() if value is not None}

    trials = {"dm": dm, "accel": accel, "jerk": jerk, "orbit": orbit}
    keys = dict(settings or {}) | given({**trials, "threshold.snr_min": snr_min})
    if one_range := given({"period": period, "bins": bins}):
        keys["ranges"] = [one_range]
    sources = [config] if isinstance(config, str | os.PathLike) else config or []
    # Presets' names have no suffix.
    configs = [existing(name) if Path(name).suffix else os.fsencode(name) for name in sources]
    request = _native.Request(configs, [_assignment(*item) for item in keys.items()])
    attach(request, data, tsamp)
    if resume and overwrite:
        raise ValueError("give resume or overwrite, not both")
    if output is not None:
        request.set_output(os.fsencode(output), resume, overwrite)
    elif resume or overwrite:
        raise ValueError("resume and overwrite need an output folder")
    return request


def _refuse_others(call: str, options: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := options.keys() - known:
        raise TypeError(f"{call}() takes no argument {min(unknown)!r}")


class Searcher:
    """Holds a device and the plan of its last call, so that a like call starts at once.

    Calls from several threads take turns; searchers run side by side. `device` is an OpenCL
    device's index or part of its name, a list of those, or "all". `threads` defaults to all cores.
    """

    def __init__(
        self,
        backend: Literal["auto", "opencl", "cpu", "reference"] = "auto",
        *,
        device: int | str | Sequence[int | str] | None = None,
        threads: int | None = None,
    ) -> None:
        self._process = os.getpid()
        # The caller's thread only waits, which leaves it free to take a KeyboardInterrupt.
        self._worker = ThreadPoolExecutor(1, "pleat")
        wanted = ",".join(map(str, np.array(device, ndmin=1))) if device is not None else ""
        self._session = self._worker.submit(_native.Session, backend, wanted, threads or 0).result()
        self.backend = self._session.backend()
        self.device = self._session.device()

    def __repr__(self) -> str:
        return f"<pleat.Searcher on {self.backend} ({self.device})>"

    def search(self, data: Data, **options: Unpack[OutputOptions]) -> Results:
        """Searches one observation: a series, its DM trials, or a filterbank."""
        request = _request(data, **options)
        return Results(self._run(request, request.search))

    def periodogram(self, data: Data, **options: Unpack[SearchOptions]) -> Periodogram:
        """Every S/N of one series, at one DM and one acceleration."""
        _refuse_others("periodogram", options, SearchOptions.__optional_keys__)
        request = _request(data, **options)
        return Periodogram._joined(self._run(request, request.periodograms))

    def fold(self, data: Data, period: float, **options: Unpack[FoldOptions]) -> Results:
        """One refined candidate near `period`, in seconds at the middle of the data."""
        _refuse_others("fold", options, FoldOptions.__optional_keys__)
        request = _request(data, **options)
        return Results(self._run(request, lambda session: request.fold(session, period)))

    def _run(
        self, request: _native.Request, work: Callable[[_native.Session], _Outcome]
    ) -> _Outcome:
        if os.getpid() != self._process:
            raise RuntimeError("a Searcher does not survive a fork; make one in each process")
        try:
            future = self._worker.submit(work, self._session)
            while not future.done():
                wait([future], 0.1)  # an endless wait can miss a signal
            return future.result()
        finally:
            request.stop()


_shared: dict[int, Searcher] = {}  # by process


def _shared_searcher() -> Searcher:
    return _shared.get(os.getpid()) or _shared.setdefault(os.getpid(), Searcher())


def search(data: Data, **options: Unpack[OutputOptions]) -> Results:
    """Searcher.search, on a GPU if there is one, and else on all cores."""
    return _shared_searcher().search(data, **options)


def periodogram(data: Data, **options: Unpack[SearchOptions]) -> Periodogram:
    """Searcher.periodogram, on the same device as search."""
    return _shared_searcher().periodogram(data, **options)


def fold(data: Data, period: float, **options: Unpack[FoldOptions]) -> Results:
    """Searcher.fold, on the same device as search."""
    return _shared_searcher().fold(data, period, **options)
