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
from ._table import Table, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Results:
    """What a search or a fold found. Tables are structured arrays, which pandas.DataFrame takes."""

    def __init__(self, found: _native.Results) -> None:
        self._found = found

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n{own._text(rows)}" for title, own, rows in self._shown())

    def _repr_html_(self) -> str:
        return "".join(f"<h4>{title}</h4>{own._html(rows)}" for title, own, rows in self._shown())

    def _shown(self) -> list[tuple[str, Table, int]]:
        """Each table's title, and how many of its rows sum it up."""
        bursts = [("Bursts", self.bursts, 5)] if len(self.bursts) else []
        return [("Candidates", self.candidates, 10), *bursts]

    @cached_property
    def candidates(self) -> Table:
        """Best first, with the columns of candidates.csv. An absent value is NaN, 0 or ""."""
        return table_of(self._found.candidates())

    @cached_property
    def peaks(self) -> Table:
        """Every peak, before sifting."""
        return table_of(self._found.peaks())

    @cached_property
    def folds(self) -> dict[int, dict[str, NDArray[np.float32]]]:
        """By rank, for each refined candidate: the arrays that results.h5 has under /folds."""
        return self._found.folds()

    @cached_property
    def bursts(self) -> Table:
        """Single pulses, with the columns of bursts.csv. Empty if none were searched for."""
        return table_of(self._found.bursts())

    @cached_property
    def burst_views(self) -> dict[int, dict[str, Any]]:
        """By a burst's rank: the arrays that results.h5 has under /burst_views, and their steps."""
        return self._found.burst_views()

    @cached_property
    def conditions(self) -> Table:
        """What conditioning found in each series, and did to it. Empty after a plain search."""
        return table_of(self._found.conditions())

    @cached_property
    def noise(self) -> Table:
        """The noise spectrum of the series with the best peak: freq (Hz), power and model."""
        return table_of(self._found.noise())

    @cached_property
    def lines(self) -> Table:
        """The removed lines: freq_min and freq_max (Hz), and whether each was found or named."""
        kinds = [(self._found.lines(), False), (self._found.found_lines(), True)]
        parts = [ends | {"found": np.full(len(ends["freq_min"]), found)} for ends, found in kinds]
        return table_of({name: np.concatenate([own[name] for own in parts]) for name in parts[0]})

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

    def draw(self, file: FilePath, rank: int = 1) -> None:
        """Writes a candidate's picture, as `pleat report` does, into a .png, .pdf or .svg."""
        if not 1 <= rank <= len(self.candidates):
            raise ValueError(f"there is no candidate of rank {rank}")
        Path(file).write_bytes(self._found.picture(rank - 1, Path(file).suffix[1:].lower()))

    def plot(self, rank: int = 1) -> "Figure":
        """The panels of that picture, for a refined candidate, in a figure. Needs matplotlib."""
        from ._plots import plot_candidate

        if rank not in self.folds:
            raise ValueError(f"no candidate of rank {rank} was refined; see refine.candidates")
        return plot_candidate(*self._found.picture_parts(rank - 1))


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
