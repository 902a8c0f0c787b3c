"""Runs the program, and makes its input without any help from it."""

import csv
import json
import os
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import cbor2
import h5py
import numpy as np
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SANITIZED = "PLEAT_SANITIZED" in os.environ  # the program was built with ASan and UBSan
TIMEOUT = 600  # seconds; only there to end a hang

# The standard train, which most tests search.
TSAMP = 0.01
SAMPLES = 8192
PERIOD = 0.7371

CPU = ("--backend", "cpu")
OPENCL = ("--backend", "opencl")
# Each new range of bins costs an OpenCL compile, so the tests share this one where they can.
NARROW = ("--period", "0.6:0.9", "--bins", "48:52")
DIRECT = ("--method", "direct", "--period", "0.04:1.28")


def limit_memory(size):
    """Of this process, in bytes. ASan maps terabytes, so it cannot start under a limit."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def with_room(room):
    """Options for a run whose disk is full once a file has `room` bytes."""
    # With less, LLVM's OpenMP leaves an empty file that crashes the next process of the same ID.
    assert room >= 1024
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}


class Program:
    def __init__(self, path):
        self.path = path

    def command(self, *arguments):
        words = [str(part) for part in (self.path, *arguments)]
        if SANITIZED and {"opencl", "tune", "--device"} & set(words):
            pytest.skip("the sanitizers do not see into OpenCL")
        return words

    def __call__(self, *arguments, status=0, under=(), **options):
        """Runs to the end, and checks the exit status."""
        run = subprocess.run(
            [*under, *self.command(*arguments)],
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            **options,
        )
        assert run.returncode == status, run.stdout + run.stderr
        return run

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


def noise(samples=SAMPLES, seed=1):
    return np.random.default_rng(seed).standard_normal(samples)


def train(period=PERIOD, samples=SAMPLES, tsamp=TSAMP, snr=30, duty=0.05, seed=1):
    """Gaussian pulses, a third of a turn in, on white noise of unit variance."""
    turns = (np.arange(samples) + 0.5) * tsamp / period - 1 / 3
    pulses = np.exp(-4 * np.log(2) * ((turns - np.round(turns)) / duty) ** 2)
    return noise(samples, seed) + snr * pulses / np.linalg.norm(pulses - pulses.mean())


def inf_text(samples, tsamp=TSAMP, dm=12.5, on_off=()):
    fields = [
        ("Data file name without suffix", "series"),
        ("Telescope used", "Parkes"),
        ("Instrument used", "Multibeam"),
        ("Object being observed", "Train"),
        ("J2000 Right Ascension (hh:mm:ss.ssss)", "00:00:01.0000"),
        ("J2000 Declination     (dd:mm:ss.ssss)", "-00:00:01.0000"),
        ("Data observed by", "Nobody"),
        ("Epoch of observation (MJD)", "59000.500000000000000"),
        ("Barycentered?           (1=yes, 0=no)", 1),
        ("Number of bins in the time series", samples),
        ("Width of each time series bin (sec)", tsamp),
        ("Any breaks in the data? (1=yes, 0=no)", int(bool(on_off))),
        *((f"On/Off bin pair #{i:3}", f"{on}, {off}") for i, (on, off) in enumerate(on_off, 1)),
        ("Type of observation (EM band)", "Radio"),
        ("Beam diameter (arcsec)", 981),
        ("Dispersion measure (cm-3 pc)", dm),
        ("Central freq of low channel (Mhz)", 1182.2),
        ("Total bandwidth (Mhz)", 400),
        ("Number of channels", 1024),
        ("Channel bandwidth (Mhz)", 0.390625),
        ("Data analyzed by", "Nobody"),
    ]
    lines = [f" {label:<39}=  {value}\n" for label, value in fields]
    return "".join(lines) + " Any additional notes:\n    None.\n"


def write_presto(name, data, stated=None, **header):
    path = Path(name)
    path.write_text(inf_text(stated or len(data), **header))
    np.asarray(data, "<f4").tofile(path.with_suffix(".dat"))
    return path


def write_sigproc(name, data, **keys):
    def encoded(value):
        if isinstance(value, str):
            return encoded(len(value)) + value.encode()
        return struct.pack("<i" if isinstance(value, int) else "<d", value)

    keys = {"source_name": "Train", **keys, "data_type": 2}
    keys = keys | {"nchans": 1, "nbits": 32, "tsamp": TSAMP} | keys
    words = ["HEADER_START", *(word for entry in keys.items() for word in entry), "HEADER_END"]
    path = Path(name)
    path.write_bytes(b"".join(map(encoded, words)) + np.asarray(data, "<f4").tobytes())
    return path


def raw(dtype, tsamp=TSAMP):
    return ("--format", "raw", "--dtype", dtype, "--tsamp", tsamp)


def candidates(folder="out"):
    with Path(folder, "candidates.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def records(journal):
    """The kind and the end of each, read as docs/developers/stored-formats.md describes."""
    assert journal.startswith(b"pleat journal 2\n")
    end = 16
    while end < len(journal):
        length, checksum = struct.unpack_from("<qq", journal, end)
        record = journal[end + 16 : (end := end + 16 + length)]
        assert zlib.crc32(record) == checksum
        yield cbor2.loads(record)["record"], end


def edit_results(path="out/results.h5"):
    """Opens the file for writing, without the block that holds its checksum."""
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[512:] if content.startswith(b"pleat results") else content)
    return h5py.File(path, "r+")


def preloading(source, **environment):
    """An environment in which the functions of this C text replace the system's."""
    library = Path("preloaded.so").resolve()
    compiler = ["cc", "-shared", "-fPIC", "-w", "-x", "c", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    others = environment.pop("LD_PRELOAD", "")
    return os.environ | environment | {"LD_PRELOAD": f"{library} {others}"}


def assert_ranked_first(period=PERIOD, duration=SAMPLES * TSAMP, folder="out"):
    """The best candidate must stay within a tenth of a turn of the truth from start to end."""
    found = float(candidates(folder)[0]["period"])
    assert abs(duration / found - duration / period) < 0.1, f"found {found}, not {period}"


def messages(run, level):
    return "\n".join(line for line in run.stderr.splitlines() if line.startswith(f"{level}: "))


def bytes_under(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def files_in(folder):
    return sorted(path.name for path in Path(folder).glob("*"))


def unflagged(folder="out"):
    return [row for row in candidates(folder) if not row["flags"]]


def assert_only_source(period, rel=1e-3, snr=0, others=0, folder="out"):
    """Returns its row."""
    rows = unflagged(folder)
    assert 0 < len(rows) <= 1 + others, [(row["period"], row["snr"]) for row in rows]
    assert abs(float(rows[0]["period"]) / period - 1) < rel, rows[0]["period"]
    assert float(rows[0]["snr"]) > snr
    return rows[0]
