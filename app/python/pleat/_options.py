"""The options of each call, and the request that they make."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import _native
from ._data import Data, FilePath, attach, existing, listed
from ._reading import InputOptions, Time, checked_input, seconds

_Trials = float | tuple[float, float] | tuple[float, float, float]


class CleaningOptions(InputOptions, total=False):
    config: FilePath | Sequence[FilePath] | None  # presets' names, or config files
    settings: Mapping[str, object] | None  # config keys, such as {"refine.candidates": 5}
    dm: _Trials | None  # pc/cm^3: one value, (min, max) or (min, max, step)
    mains: float | None  # Hz
    zap: FilePath | Sequence[FilePath] | None  # .birds or .zaplist files
    mask: FilePath | None  # of rfifind
    flag_channels: str | Sequence[int] | None  # such as "0-15,200"


class DedisperseOptions(CleaningOptions, total=False):
    period: tuple[Time, Time] | None  # that the DM steps must suit


class _TimingOptions(CleaningOptions, total=False):
    par: FilePath | None  # an ephemeris
    site: str | tuple[float, float, float] | None  # an observatory, or longitude, latitude, height


class _MotionOptions(_TimingOptions, total=False):
    accel: _Trials | None  # m/s^2
    jerk: _Trials | None  # m/s^3


class _RangeOptions(_TimingOptions, total=False):
    period: tuple[Time, Time] | None
    bins: tuple[int, int] | None
    method: Literal["auto", "fourier", "ffa", "direct", "points"] | None
    snr_min: float | None
    catalogue: FilePath | None  # of known pulsars


class _FollowUpOptions(_MotionOptions, total=False):
    archives: bool | None  # PSRFITS folds, among the files that are saved
    sefd: float | None  # Jy, to give flux densities


class FoldOptions(_FollowUpOptions, total=False):
    toas: int | None  # so many arrival times, among the files that are saved
    template: FilePath | None  # that they are measured with
    output: FilePath | None  # a folder for the results
    overwrite: bool  # replaces what it holds


class SearchOptions(_RangeOptions, _MotionOptions, total=False):
    orbit: tuple[float, float, float] | None  # shortest and longest (s), and largest (lt-s)


class CompletenessOptions(SearchOptions, total=False):
    overwrite: bool


class ListOptions(CompletenessOptions, _FollowUpOptions, total=False):
    resume: bool  # goes on from the work that the folder holds, if any
    shard: tuple[int, int] | None  # does part I of N, from 0, for merge() to join


class OutputOptions(ListOptions, total=False):
    output: FilePath | None  # a folder; work is saved there as it is done, and then the results


class StackOptions(_RangeOptions, total=False):
    pdot: _Trials | None  # s/s
    resume: bool
    overwrite: bool


# The options that stand for one config key each. A new one needs a line here, and one in the class
# of each call that takes it.
_KEYS = {
    "dm": "dm",
    "accel": "accel",
    "jerk": "jerk",
    "orbit": "orbit",
    "pdot": "stack.pdot",
    "method": "method",
    "snr_min": "threshold.snr_min",
    "par": "par",
    "site": "site",
    "catalogue": "sift.catalogue",
    "mains": "clean.mains",
    "zap": "clean.zap",
    "mask": "clean.mask",
    "flag_channels": "clean.channels",
    "archives": "refine.archives",
    "sefd": "refine.sefd",
}
_FILES = ("par", "catalogue", "zap", "mask")  # those that name some
_SEPARATORS = {"clean.channels": ",", "site": ",", "clean.zap": "\n"}  # for the rest, a colon


def assignment(key: str, value: Any) -> bytes:
    if key == "ranges" and not isinstance(value, str):
        text = json.dumps(value, default=lambda numbers: numbers.tolist())
    elif isinstance(value, list | tuple | range | np.ndarray):
        text = _SEPARATORS.get(key, ":").join(map(str, value))
    else:
        text = "auto" if value is None else str(value)
    return os.fsencode(f"{key}={text}")


def _settings(given: Mapping[str, Any]) -> list[bytes]:
    keys = dict(given.get("settings", {}))
    keys |= {key: given[name] for name, key in _KEYS.items() if name in given}
    one_range = {name: given[name] for name in ("period", "bins") if name in given}
    if np.ndim(one_range.get("period", 0)) == 1:
        one_range["period"] = [seconds(end) for end in one_range["period"]]
    if one_range:
        keys["ranges"] = [one_range]
    return [assignment(*item) for item in keys.items()]


def _set_output(request: _native.Request, given: Mapping[str, Any]) -> None:
    resume, overwrite = given.get("resume", False), given.get("overwrite", False)
    shard = "/".join(map(str, given.get("shard", ())))
    if resume and overwrite:
        raise ValueError("give resume or overwrite, not both")
    if "output" in given:
        request.set_output(os.fsencode(given["output"]), resume, overwrite, shard)
    elif resume or overwrite or shard:
        raise ValueError("resume, overwrite and shard need an output folder")


def request_for(
    call: str, kind: Any, data: Data, options: Mapping[str, Any], output: FilePath | None = None
) -> _native.Request:
    """`kind` is the class of the options that the call takes."""
    if unknown := options.keys() - kind.__optional_keys__:
        raise TypeError(f"{call}() takes no argument {min(unknown)!r}")
    named = {"output": output, **options}
    given = {name: value for name, value in named.items() if value is not None}
    for path in (path for name in _FILES for path in listed(given.get(name, []))):
        existing(path)
    # Presets' names have no suffix.
    sources = listed(given.get("config", []))
    configs = [existing(name) if Path(name).suffix else os.fsencode(name) for name in sources]
    request = _native.Request(configs, _settings(given))
    attach(request, data, checked_input(given))
    _set_output(request, given)
    return request
