"""Huge sparse files and headers that lie are refused before they are read or given room."""

import os
import re
import resource
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from filterbank_files import (
    MJD,
    band,
    quantised,
    write_filterbank,
    write_hdf5,
    write_mask,
    write_psrfits,
)
from support import (
    CPU,
    SANITIZED,
    files_in,
    limit_memory,
    messages,
    noise,
    write_presto,
    write_sigproc,
)

GIB = 2**30
TSAMP = 1e-3
BAND = band(64)
DATA = quantised(noise(512 * 64).reshape(512, 64), 8)

COMMANDS = {
    "search": ("search", *CPU, "-o", "out"),
    "plan": ("plan", *CPU),
    "validate": ("validate", *CPU),
    "fold": ("fold", *CPU, "--period", 1, "-o", "out"),
    "dedisperse": ("dedisperse", *CPU, "--dm", 10, "-o", "out"),
    "inject": ("simulate", "--period", 1, "--snr", 10, "-o", "out/a.inf", "--inject"),
    "inject-fil": ("simulate", "--period", 1, "--snr", 10, "-o", "out/a.fil", "--inject"),
}


def capped():
    limit_memory(2 * GIB)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))  # ends a run that reads it all


def refusal(pleat, *arguments):
    run = pleat(*arguments, status=2, preexec_fn=capped)
    assert files_in("out") == []
    return messages(run, "error")


def grown(path, more):
    os.truncate(path, Path(path).stat().st_size + more)
    return path


def sparse_npy(shape):
    with Path("a.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    return grown("a.npy", 4 * int(np.prod(shape)))


def hdf5_series(length, **layout):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (length,), "f4", maxshape=(None,), **layout).attrs["tsamp"] = TSAMP
    return "a.h5"


def hdf5_spectra(length):
    with h5py.File(write_hdf5("a.h5", DATA, BAND, TSAMP), "a") as file:
        keys = dict(file.pop("data").attrs)
        file.create_dataset("data", (length, 1, 64), "u1", chunks=(64, 1, 64)).attrs.update(keys)
    return "a.h5"


def psrfits(rows):
    path = write_psrfits("a.sf", DATA[:2], BAND, TSAMP, row=2, NSTOT=0)
    path.write_bytes(path.read_bytes().replace(b"NAXIS2  = %20d" % 1, b"NAXIS2  = %20d" % rows))
    return grown(path, 2048 * rows)


def filterbank(**keys):
    return write_filterbank("a.fil", DATA, BAND, TSAMP, **keys)


def presto(samples):
    grown(write_presto("a.inf", [], stated=samples).with_suffix(".dat"), 4 * samples)
    return "a.inf"


SERIES = "search plan validate fold inject"
SPECTRA = "search plan validate dedisperse"
NO_ROOM = "memory|over the limit|the disk has"
FILES = {
    "presto": (lambda: [presto(GIB)], SERIES, "memory"),
    "tim": (lambda: [grown(write_sigproc("a.tim", []), 1024 * GIB)], "search fold", NO_ROOM),
    "raw": (
        lambda: [presto(GIB)[:-3] + "dat", "--format", "raw", "--dtype", "int8", "--tsamp", TSAMP],
        "search fold",
        NO_ROOM,
    ),
    "npy": (lambda: [sparse_npy((256 * GIB,)), "--tsamp", TSAMP], "search fold", NO_ROOM),
    "npy-times": (lambda: [sparse_npy((2**26, 2))], "plan", "its rows in time needs"),
    "hdf5-series": (lambda: [hdf5_series(2**45, chunks=(64,))], "search fold", NO_ROOM),
    "hdf5-chunk": (
        lambda: [hdf5_series(8192, chunks=(2**29,), compression="gzip")],
        "search",
        "one of its chunks",
    ),
    "fil": (lambda: [grown(filterbank(), 64 * GIB)], SPECTRA, NO_ROOM),
    "fil-channels": (lambda: [filterbank(nchans=2**31 - 1)], "search", "from 1 to 1048576"),
    "fil-ifs": (lambda: [filterbank(nifs=2**31 - 1)], "search", "from 1 to 16"),
    "hdf5-spectra": (lambda: [hdf5_spectra(2**36)], SPECTRA + " inject-fil", NO_ROOM),
    "hdf5-length": (lambda: [hdf5_spectra(2**50)], "search", r"limit is 2\^36"),
    "psrfits": (lambda: [psrfits(2**28)], "search", r"limit is 2\^22"),
}


@pytest.mark.parametrize(
    ("kind", "command"), [(kind, name) for kind in FILES for name in FILES[kind][1].split()]
)
def test_huge_input_is_refused(pleat, kind, command):
    make, _, cause = FILES[kind]
    if SANITIZED and kind in ("presto", "npy-times", "hdf5-chunk", "fil"):
        pytest.skip("these fit in a large memory, and ASan cannot start under a limit")
    assert re.search(cause, refusal(pleat, *COMMANDS[command], *make()))


@pytest.mark.parametrize(
    ("intervals", "listed", "cause"), [(2**31 - 1, 0, "other data"), (2, 2**31 - 1, "damaged")]
)
def test_huge_mask_is_refused(pleat, intervals, listed, cause):
    reals = struct.pack("<6d", 10, 4, MJD, 256 * TSAMP, BAND.min(), BAND[0] - BAND[1])
    Path("a.mask").write_bytes(reals + struct.pack("<4i", 64, intervals, 256, listed))
    mask = grown("a.mask", 64 * GIB)
    assert cause in refusal(pleat, *COMMANDS["search"], filterbank(), "--mask", mask)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--dm", "0:10:1e-9"), "200000 DM trials"),
        (("--dm", 1e6), "longer than the data"),
        (("--accel", "0:100:1e-9"), "1000000 acceleration trials"),
        (("--dm", "0:10:1e-3", "--accel", "0:100:1e-3"), "1e+08 trials"),
        (("--bins", "2:1000000"), "8192"),
        (("--mains", 1e-6), "a million harmonics"),
        (("--zap", "many.birds"), "a million frequencies"),
        (("--catalogue", "endless.txt"), "longer than 64 KiB"),
        (("-c", "endless.txt"), "MiB"),
        (("--mask", "all.mask"), "all data are flagged"),
    ],
)
def test_too_much_asked_is_refused(pleat, flags, cause):
    Path("many.birds").write_text("50 0.1 1e12\n")
    Path("endless.txt").write_text("x" * 2**19)
    grown("endless.txt", 64 * GIB)
    write_mask("all.mask", np.ones((2, 64)), BAND, TSAMP, 256)
    assert cause in refusal(pleat, *COMMANDS["search"], filterbank(), *flags)
