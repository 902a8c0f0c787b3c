"""Refuses an include that points the wrong way. Run it from the top of the repository."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders under core/, lowest first. Each may include itself and those before it. The public
# header comes first, so it includes nothing of ours.
LAYERS = (
    "include",
    "base",
    "model",
    "timing",
    "config",
    "formats",
    "plan",
    "clean",
    "pulses",
    "points",
    "backend",
    "residual",
    "candidates",
    "search",
    "results",
    "run",
    "survey",
    "verify",
    "api",
)
# Only these may name a back end in backend/*/. The rest, other back ends too, use the interface.
CHOOSE_A_BACKEND = ("verify", "api")
KNOW_NO_BACKEND = ("config", "pulses", "points", "candidates", "results")
OPEN_TO_APP = ("include", "base", "model", "config", "formats", "results", "verify", "api")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path) -> str:
    return path.parts[1] if path.parts[0] == "core" else path.parts[0]


def backend_of(path: Path) -> str | None:
    return path.parts[2] if layer_of(path) == "backend" and len(path.parts) > 3 else None


def may_include(source: Path, header: Path) -> bool:
    own, other = layer_of(source), layer_of(header)
    if own == "app":
        return other == "app" or other in OPEN_TO_APP
    if other not in LAYERS or LAYERS.index(other) > LAYERS.index(own):
        return False
    if other == "backend" and own in KNOW_NO_BACKEND:
        return False
    return backend_of(header) in (None, backend_of(source)) or own in CHOOSE_A_BACKEND


def find_header(source: Path, name: str) -> Path | None:
    """Looks where the compiler does. Gives None for a header from outside core/ and app/."""
    for folder in (source.parent, Path("core"), Path("core/include")):
        header = Path(os.path.normpath(folder / name))
        if header.is_file():
            return header if header.parts[0] in ("core", "app") else None
    return None


def faults() -> Iterator[str]:
    for folder in sorted(Path("core").iterdir()):
        if folder.is_dir() and folder.name not in LAYERS:
            yield f"{folder}: this folder is not in the table of layers"
    for source in sorted([*Path("core").rglob("*.[ch]pp"), *Path("app").rglob("*.[ch]pp")]):
        if layer_of(source) not in (*LAYERS, "app"):
            yield f"{source}: this file is in no layer"
            continue
        for number, line in enumerate(source.read_text().splitlines(), 1):
            include = INCLUDE.match(line)
            header = find_header(source, include[1]) if include else None
            if header and not may_include(source, header):
                yield f"{source}:{number}: may not include {header}"


if __name__ == "__main__":
    if found := list(faults()):
        sys.exit("\n".join([*found, "The rules are at the top of tests/lint/layers.py."]))
