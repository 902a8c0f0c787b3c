"""Work on headers and on results, which needs no device."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from . import _native
from ._data import FilePath, existing, listed
from ._options import assignment, request_for
from ._reading import InputOptions
from ._results import Results, load

_HEADER = ("file", "format", "source", "telescope", "samples", "tsamp", "mjd", "dm", "ra", "dec")
_BAND = ("channels", "lowest_channel", "highest_channel", "channel_width")


def info(files: FilePath | Sequence[FilePath], **options: Unpack[InputOptions]) -> dict[str, Any]:
    """The header of a series, or of a filterbank's parts. What it does not say is None."""
    if not (paths := listed(files)):
        raise ValueError("no file was named")
    columns = request_for("info", InputOptions, [os.fspath(p) for p in paths], options).header()
    own = {name: column.item() for name, column in columns.items()}
    header = {name: own[name] for name in _HEADER}
    header["duration"] = own["samples"] * own["tsamp"]
    header["barycentric"] = bool(own["barycentric"]) if own["barycentric"] >= 0 else None
    header |= {name: own[name] if own["channels"] else None for name in _BAND}
    return {
        name: None if value == "" or (isinstance(value, float) and math.isnan(value)) else value
        for name, value in header.items()
    }


def shortlist(
    results: FilePath | Sequence[FilePath],
    output: FilePath,
    *,
    marks: FilePath | Sequence[FilePath] = (),
    beam_width: float | None = None,
    candyjar: bool = False,
    overwrite: bool = False,
) -> Results:
    """Joins the results of many beams into one list. `beam_width` is in arcminutes."""
    if beam_width is not None and not 1e-6 <= beam_width <= 1e4:
        raise ValueError(f"the beam_width is {beam_width}; it must be from 1e-6 to 1e4 arcminutes")
    return Results(
        _native.shortlist(
            [existing(path) for path in listed(results)],
            os.fsencode(output),
            overwrite,
            [existing(path) for path in listed(marks)],
            beam_width and beam_width / 60,
            candyjar,
        )
    )


def merge(
    shards: Sequence[FilePath],
    output: FilePath,
    *,
    settings: Mapping[str, object] | None = None,
    overwrite: bool = False,
) -> Results:
    """Joins shards' folders into the results of a whole run. `settings` are for what follows it."""
    if not (folders := [existing(path) for path in listed(shards)]):
        raise ValueError("no shard was named")
    overrides = [assignment(*item) for item in (settings or {}).items()]
    _native.merge(folders, os.fsencode(output), overwrite, overrides)
    return load(output)
