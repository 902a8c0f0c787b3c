"""The calls that need a device."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Literal, TypeVar, Unpack

import numpy as np

from . import _native
from ._data import Data, FilePath, Series, existing, listed
from ._options import (
    CompletenessOptions,
    DedisperseOptions,
    FoldOptions,
    ListOptions,
    OutputOptions,
    SearchOptions,
    StackOptions,
    request_for,
)
from ._reading import Time, seconds
from ._results import Periodogram, Results
from ._table import Table, table_of

_Outcome = TypeVar("_Outcome")
_Epochs = Sequence[FilePath | Sequence[FilePath]]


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
        request = request_for("search", OutputOptions, data, options)
        return Results(self._run(request, request.search))

    def search_list(
        self, observations: FilePath, output: FilePath, **options: Unpack[ListOptions]
    ) -> Table:
        """Searches each line of that file, and says how it went. load(output) is the short list."""
        request = request_for("search_list", ListOptions, os.fspath(observations), options, output)
        return table_of(self._run(request, request.search_list))

    def periodogram(self, data: Data, **options: Unpack[SearchOptions]) -> Periodogram:
        """Every S/N of one series, at one DM and one acceleration."""
        request = request_for("periodogram", SearchOptions, data, options)
        return Periodogram._joined(self._run(request, request.periodograms))

    def fold(
        self,
        data: Data,
        period: Time | None = None,
        *,
        fixed: bool = False,
        **options: Unpack[FoldOptions],
    ) -> Results:
        """One refined candidate near `period`, at the middle of the data, or else that of `par`.

        With `fixed`, no period, DM or motion is fitted.
        """
        request = request_for("fold", FoldOptions, data, options)
        named = None if period is None else seconds(period)
        template = options.get("template")
        wishes = (named, fixed, options.get("toas") or 0, existing(template) if template else b"")
        return Results(self._run(request, lambda session: request.fold(session, *wishes)))

    def stack(self, epochs: _Epochs, output: FilePath, **options: Unpack[StackOptions]) -> Results:
        """Adds up the evidence of several epochs, each of which is a file or a list of them."""
        if isinstance(epochs, str | os.PathLike) or not (parts := list(map(listed, epochs))):
            raise TypeError("give a list with the file, or the files, of each epoch")
        files = [os.fspath(path) for own in parts for path in own]
        request = request_for("stack", StackOptions, files, options, output)
        sizes = [len(own) for own in parts]
        return Results(self._run(request, lambda session: request.stack(session, sizes)))

    def dedisperse(
        self, data: Data, *, whiten: bool = False, **options: Unpack[DedisperseOptions]
    ) -> list[Series]:
        """A filterbank's cleaned series, by rising DM. Red noise is left in unless `whiten`."""
        request = request_for("dedisperse", DedisperseOptions, data, options)
        made = self._run(request, lambda session: request.dedisperse(session, whiten))
        return [Series(*own) for own in made]

    def completeness(
        self,
        data: Data,
        output: FilePath,
        *,
        rounds: int | None = None,
        sefd: float | None = None,
        **options: Unpack[CompletenessOptions],
    ) -> Table:
        """What a search would find, with the columns of completeness.csv. `sefd` is in Jy."""
        if rounds is not None and not 1 <= rounds <= 10_000:
            raise ValueError(f"rounds is {rounds}; it must be from 1 to 10000")
        if sefd is not None and not 1e-6 <= sefd <= 1e12:
            raise ValueError(f"the sefd is {sefd}; it must be from 1e-6 to 1e12 Jy")
        request = request_for("completeness", CompletenessOptions, data, options, output)
        return table_of(self._run(request, lambda own: request.completeness(own, rounds, sefd)))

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


def fold(
    data: Data, period: Time | None = None, *, fixed: bool = False, **options: Unpack[FoldOptions]
) -> Results:
    """Searcher.fold, on the same device as search."""
    return _shared_searcher().fold(data, period, fixed=fixed, **options)


def search_list(observations: FilePath, output: FilePath, **options: Unpack[ListOptions]) -> Table:
    """Searcher.search_list, on the same device as search."""
    return _shared_searcher().search_list(observations, output, **options)


def stack(epochs: _Epochs, output: FilePath, **options: Unpack[StackOptions]) -> Results:
    """Searcher.stack, on the same device as search."""
    return _shared_searcher().stack(epochs, output, **options)


def dedisperse(
    data: Data, *, whiten: bool = False, **options: Unpack[DedisperseOptions]
) -> list[Series]:
    """Searcher.dedisperse, on the same device as search."""
    return _shared_searcher().dedisperse(data, whiten=whiten, **options)


def completeness(
    data: Data,
    output: FilePath,
    *,
    rounds: int | None = None,
    sefd: float | None = None,
    **options: Unpack[CompletenessOptions],
) -> Table:
    """Searcher.completeness, on the same device as search."""
    return _shared_searcher().completeness(data, output, rounds=rounds, sefd=sefd, **options)
