"""--resume must never give the results of other data, nor refuse the same."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from filterbank_files import band, dispersed_train, quantised, write_filterbank
from support import CPU, NARROW, PERIOD, TSAMP, candidates, messages, train, write_presto

SAMPLES = 1 << 16


def edit_unsampled_byte(path, keeps_date):
    """The quick checksum samples the first 4 KiB, and next at 1/15 of the file."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(6000)
        byte = file.read(1)
        file.seek(6000)
        file.write(bytes([byte[0] ^ 1]))
    later = 0 if keeps_date else 60 * 10**9
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + later))


@pytest.fixture(params=["series", "filterbank"])
def data(request, own_folders):
    """The file with the samples, and the flags that search it."""
    if request.param == "series":
        return Path("a.dat"), (write_presto("a.inf", train(samples=SAMPLES)), *NARROW, *CPU)
    spectra = quantised(dispersed_train(band(8), SAMPLES // 2, TSAMP, PERIOD, 30), 8)
    path = write_filterbank("a.fil", spectra, band(8), TSAMP)
    return path, (path, "--dm", 30, *NARROW, *CPU)


@pytest.mark.parametrize("keeps_date", [False, True])
@pytest.mark.parametrize("shard", [(), ("--shard", "0/1")], ids=["results", "journal"])
def test_one_changed_bit_is_refused_and_a_copy_is_not(pleat, data, shard, keeps_date):
    path, flags = data
    search = ("search", *flags, *shard, "-o", "out", "--resume")
    pleat(*search)
    os.utime(path, (1e9, 1e9))
    assert messages(pleat(*search), "warning") == ""
    edit_unsampled_byte(path, keeps_date)
    assert f"{flags[0]} has changed" in messages(pleat(*search, status=2), "error")
    if shard:
        assert "has changed" in pleat("merge", "out", "-o", "merged", status=2).stderr


def test_file_too_large_to_check_whole_goes_by_its_date(pleat):
    path = Path("a.raw")
    train(samples=SAMPLES).astype("<f4").tofile(path)
    os.truncate(path, 300 << 20)
    os.utime(path, (1e9, 1e9))
    flags = ("--format", "raw", "--dtype", "float32", "--tsamp", TSAMP, "--time", "0:600")
    search = ("search", path, *flags, *NARROW, *CPU, "-o", "out", "--resume")
    pleat(*search)
    path.touch()
    assert "touch -d @1000000000" in messages(pleat(*search, status=2), "error")
    os.utime(path, (1e9, 1e9))
    assert "already complete" in pleat(*search).stderr


def test_repaired_beam_of_a_list_is_named(pleat):
    for name in "ab":
        write_presto(f"{name}.inf", train(samples=SAMPLES, seed=ord(name)))
    Path("list.txt").write_text("a.inf\nb.inf\n")
    search = ("search", "--observations", "list.txt", *NARROW, *CPU, "-o", "out", "--resume")
    pleat(*search)
    edit_unsampled_byte(Path("b.dat"), keeps_date=False)
    assert "out/b: cannot be resumed" in pleat(*search, status=2).stderr
    shutil.rmtree("out/b")
    pleat(*search)
    assert {row["observation"] for row in candidates()} <= {"a", "b"}
    assert candidates("out/b")


def test_what_is_not_set_comes_from_the_earlier_run(pleat, data):
    _, flags = data
    extra = ("--snr-min", 9, "--set", "refine.subints=8")
    pleat("search", *flags, *extra, "-o", "whole")
    pleat("search", *flags, *extra, "--shard", "0/1", "-o", "out")
    journal = Path("out/search.journal")
    os.truncate(journal, journal.stat().st_size - 1)
    bare = ("search", flags[0], *CPU, "--shard", "0/1", "-o", "out", "--resume")
    assert "threshold.snr_min=9" in messages(pleat(*bare), "info")
    pleat("merge", "out", "-o", "merged")
    assert candidates("merged") == candidates("whole")
    assert np.isclose(float(candidates("merged")[0]["period"]), PERIOD, rtol=1e-3)
    assert "threshold.snr_min is 7, not 9" in pleat(*bare, "--snr-min", 7, status=2).stderr
