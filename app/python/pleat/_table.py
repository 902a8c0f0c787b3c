"""Structured arrays that show as tables, in a terminal and in a notebook."""

import html
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_ROWS = 20
_MOST_COLUMNS = 14
# Of a table that has more, these are shown if they hold anything.
_MAIN_COLUMNS = {
    *("rank", "period", "time", "dm", "accel", "snr", "ducy", "flags", "known"),
    *("refined_period", "refined_period_err", "refined_dm", "refined_snr", "sightings"),
}


def _is_absent(value: object) -> bool:
    return value == "" or (isinstance(value, float) and math.isnan(value))


def _holds_anything(column: NDArray[Any]) -> bool:
    return any(value and not _is_absent(value) for value in column.tolist())


def _cell(name: str, value: object) -> str:
    if _is_absent(value):
        return ""
    if not isinstance(value, float):
        return "".join(own if own.isprintable() else repr(own)[1:-1] for own in str(value))
    if "snr" in name:
        return f"{value:.1f}"
    if name.endswith("_err"):
        return f"{value:.2g}"
    is_fine = any(word in name for word in ("period", "freq", "time", "mjd", "epoch"))
    return f"{value:.{10 if is_fine else 4}g}"


class Table(np.ndarray[Any, np.dtype[np.void]]):
    """A structured array. table[["period", "snr"]] shows just those columns."""

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        return np.asarray(item) if isinstance(key, str) else item

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __repr__(self) -> str:
        return self._text(_MOST_ROWS) if self._is_table() else repr(np.asarray(self))

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        return self._html(_MOST_ROWS) if self._is_table() else None

    def _text(self, most_rows: int) -> str:
        columns, note = self._shown(most_rows)
        for index, (name, *cells) in enumerate(columns):
            width = max(map(len, [name, *cells]))
            justify = str.ljust if self.dtype[name].kind == "U" else str.rjust
            columns[index] = [justify(cell, width) for cell in (name, *cells)]
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([*lines, f"[{note}]"])

    def _html(self, most_rows: int) -> str:
        columns, note = self._shown(most_rows)
        names, *rows = zip(*columns, strict=True)

        def line(tag: str, cells: tuple[str, ...]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(own)}</{tag}>' for own in cells)}</tr>"

        head, body = line("th", names), "".join(line("td", row) for row in rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{note}</p>"

    def _is_table(self) -> bool:
        return self.ndim == 1 and bool(self.dtype.names)

    def _shown(self, most_rows: int) -> tuple[list[list[str]], str]:
        """Each column's name and cells, and a note on what is left out."""
        every = self.dtype.names or ()
        first = self[:most_rows]
        names = list(every)
        if len(every) > _MOST_COLUMNS:
            main = _MAIN_COLUMNS | ({"width"} if "time" in every else set())
            names = [name for name in every if name in main] or names[:_MOST_COLUMNS]
            names = [name for name in names if _holds_anything(first[name])] or names
        columns = [[name, *(_cell(name, own) for own in first[name].tolist())] for name in names]
        note = f"{len(self)} row{'' if len(self) == 1 else 's'}"
        if len(first) < len(self):
            note = f"the first {len(first)} of {note}"
        if len(names) < len(every):
            note += f"; {len(names)} of {len(every)} columns, which .dtype.names lists"
        return columns, note


def table_of(columns: dict[str, NDArray[Any]]) -> Table:
    rows = len(next(iter(columns.values())))
    table = Table(rows, np.dtype([(name, own.dtype) for name, own in columns.items()]))
    for name, column in columns.items():
        table[name] = column
    return table
