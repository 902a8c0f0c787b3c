"""What comes back from a search."""

import errno
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._data import FilePath, existing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _table(columns: dict[str, NDArray[Any]]) -> NDArray[np.void]:
    rows = len(next(iter(columns.values())))
    table = np.empty(rows, [(name, c.dtype) for name, c in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


class Results:
    """What a search or a fold found. Tables are structured arrays, which pandas.DataFrame takes."""

    def __init__(self, found: _native.Results) -> None:
        self._found = found

    def __repr__(self) -> str:
        return f"<pleat.Results: {len(self.candidates)} candidates>"

    @cached_property
    def candidates(self) -> NDArray[np.void]:
        """Best first, with the columns of candidates.csv. An absent value is NaN, 0 or ""."""
        return _table(self._found.candidates())

    @cached_property
    def peaks(self) -> NDArray[np.void]:
        """Every peak, before sifting."""
        return _table(self._found.peaks())

    @cached_property
    def folds(self) -> dict[int, dict[str, NDArray[np.float32]]]:
        """By rank, for each refined candidate: the arrays that results.h5 has under /folds."""
        return self._found.folds()

    @cached_property
    def bursts(self) -> NDArray[np.void]:
        """Single pulses, with the columns of bursts.csv. Empty if none were searched for."""
        return _table(self._found.bursts())

    @cached_property
    def burst_views(self) -> dict[int, dict[str, Any]]:
        """By a burst's rank: the arrays that results.h5 has under /burst_views, and their steps."""
        return self._found.burst_views()

    @cached_property
    def conditions(self) -> NDArray[np.void]:
        """What conditioning found in each series, and did to it. Empty after a plain search."""
        return _table(self._found.conditions())

    @cached_property
    def noise(self) -> NDArray[np.void]:
        """The noise spectrum of the series with the best peak: freq (Hz), power and model."""
        return _table(self._found.noise())

    @cached_property
    def lines(self) -> NDArray[np.void]:
        """The removed lines: freq_min and freq_max (Hz), and whether each was found or named."""
        kinds = [(self._found.lines(), False), (self._found.found_lines(), True)]
        return np.concatenate(
            [
                _table(ends | {"found": np.full(len(ends["freq_min"]), found)})
                for ends, found in kinds
            ]
        )

    @cached_property
    def flag_map(self) -> dict[str, Any] | None:
        """Of a filterbank: flagged (by block and channel), frequencies (MHz), block_length (s)."""
        return self._found.flag_map()

    @property
    def suppressed_modes(self) -> int:
        """The number of spectral shapes in which undispersed interference was taken out."""
        return self._found.suppressed_modes()

    @property
    def skipped(self) -> dict[str, str]:
        """The inputs that could not be searched, each with the reason."""
        return self._found.skipped()

    @property
    def settings(self) -> str:
        """Every setting in force, as the text of a config file."""
        return self._found.settings()

    def save(self, folder: FilePath, *, overwrite: bool = False) -> None:
        """Writes the files that the command line would."""
        marker = Path(folder, "candidates.csv")
        if not overwrite and marker.exists():
            raise FileExistsError(errno.EEXIST, "Give overwrite=True to replace it", str(marker))
        marker.parent.mkdir(parents=True, exist_ok=True)
        self._found.save(os.fsencode(folder), overwrite)

    def plot(self, rank: int = 1) -> "Figure":
        """Draws a refined candidate's profile, and its planes and DM curve. Needs matplotlib."""
        from ._plots import plot_fold

        if rank not in self.folds:
            raise ValueError(f"no candidate of rank {rank} was refined; see refine.candidates")
        return plot_fold(self.candidates[rank - 1], self.folds[rank])


def load(path: FilePath) -> Results:
    """Reads a results.h5, or the one in a folder."""
    file = Path(path, "results.h5") if Path(path).is_dir() else path
    return Results(_native.load(existing(file)))


@dataclass(frozen=True, eq=False)
class Periodogram:
    """S/N at each trial period and boxcar width. It is NaN where a range lacks a width."""

    periods: NDArray[np.float64]  # seconds, rising
    bins: NDArray[np.int64]  # of each period's profile
    widths: NDArray[np.int64]  # in bins
    snr: NDArray[np.float32]  # a row for each period, a column for each width

    @classmethod
    def _joined(cls, ranges: list[_native.RangePeriodogram]) -> Self:
        periods = np.concatenate([part.periods() for part in ranges])
        bins = np.concatenate([part.bins() for part in ranges])
        widths = np.unique(np.concatenate([part.widths() for part in ranges]))
        snr = np.full((len(periods), len(widths)), np.nan, np.float32)
        row = 0
        for part in ranges:
            columns = np.searchsorted(widths, part.widths())
            block = part.snr().reshape(-1, len(columns))
            snr[row : row + len(block), columns] = block
            row += len(block)
        order = np.argsort(periods, kind="stable")
        return cls(periods[order], bins[order], widths, snr[order])

    def plot(self, axes: "Axes | None" = None) -> "Axes":
        """Draws the best S/N over all widths against period. Needs matplotlib."""
        from ._plots import plot_periodogram

        return plot_periodogram(self.periods, np.nanmax(self.snr, axis=1), axes)
