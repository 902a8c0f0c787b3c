"""File systems without locks, disks that fill up or decay, and searches that would flood memory."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from filterbank_files import band, dispersed_train, write_hdf5
from support import (
    CPU,
    NARROW,
    TSAMP,
    assert_ranked_first,
    files_in,
    limit_memory,
    noise,
    preloading,
    train,
    write_presto,
)

FULL_DISK = """
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
static int is_full(int file, long end) {
  char link[64], name[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  readlink(link, name, sizeof name - 1);
  if (!strstr(name, "results.h5") || end <= atol(getenv("ROOM"))) return 0;
  return errno = ENOSPC;
}
ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  return is_full(file, at + size) ? -1 : syscall(SYS_pwrite64, file, bytes, size, at);
}
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t at) {
  return pwrite(file, bytes, size, at);
}
ssize_t write(int file, const void* bytes, size_t size) {
  long at = lseek(file, 0, SEEK_CUR);
  return is_full(file, at + size) ? -1 : syscall(SYS_write, file, bytes, size);
}
"""


@pytest.mark.parametrize("error", ["ENOLCK", "EOPNOTSUPP", "524"])
def test_a_file_system_without_locks(pleat, error):
    env = preloading(
        f"#include <errno.h>\nint flock(int a, int b) {{ errno = {error}; return -1; }}"
    )
    with h5py.File("series.h5", "w") as file:
        file["flux"] = train()
    search = ("search", "series.h5", "--tsamp", TSAMP, *NARROW, *CPU, "-o", "out")
    for flags in (("--periodogram",), ("--overwrite",), ("--resume",)):
        pleat(*search, *flags, env=env)
        assert_ranked_first()
        pleat("report", "out", env=env)
    write_hdf5("beam.h5", dispersed_train(band(4), 64, TSAMP, 0.1, 0), band(4), TSAMP)
    assert pleat.json("info", "beam.h5", env=env)["channels"] == 4


@pytest.mark.parametrize("flags", [(), ("--periodogram",)], ids=["tables", "periodograms"])
def test_a_disk_that_fills_at_any_point_of_the_results(pleat, series, flags):
    search = ("search", series, *NARROW, *CPU, *flags)
    pleat(*search, "-o", "whole")
    size = Path("whole/results.h5").stat().st_size
    env = preloading(FULL_DISK)
    for room in [*range(0, size, size // 16), *(size - 4**i for i in range(7))]:
        run = pleat(*search, "-o", "out", "--resume", status=1, env=env | {"ROOM": str(room)})
        assert "results.h5: cannot be written: No space left on device" in run.stderr
        assert files_in("out") == ["search.journal"]
    pleat(*search, "-o", "out", "--resume")
    assert_ranked_first()


@pytest.mark.parametrize("flags", [(), ("--periodogram",)], ids=["tables", "periodograms"])
def test_any_damage_to_results_is_noticed(pleat, series, flags):
    search = ("search", series, *NARROW, *CPU, *flags, "-o", "out")
    pleat(*search)
    path = Path("out/results.h5")
    whole = path.read_bytes()
    seal = f"pleat results\nbytes {len(whole) - 512}\ncrc32 {zlib.crc32(whole[512:]):08x}\n"
    assert whole[:512] == seal.encode().ljust(512, b"\0")

    random = np.random.default_rng(1)
    copies = [whole[:-1], whole[:600], whole + b"\0"]
    for at in (0, 20, 511, 512, len(whole) - 1, *random.integers(len(whole), size=15)):
        flipped, zeroed = bytearray(whole), bytearray(whole)
        flipped[at] ^= 1 << random.integers(8)
        sector = slice(at // 512 * 512, at // 512 * 512 + 512)
        zeroed[sector] = bytes(len(zeroed[sector]))
        copies += [flipped] if zeroed == whole else [flipped, zeroed]
    for copy in copies:
        path.write_bytes(copy)
        assert "out/results.h5: damaged" in pleat("report", "out", status=2).stderr
    assert "damaged" in pleat(*search, "--resume", status=2).stderr

    path.write_bytes(whole[512:])
    pleat("report", "out")


def test_a_flood_of_hits_is_refused_at_once(pleat):
    search = (
        "search",
        write_presto("a.inf", noise(2**16)),
        "--method",
        "direct",
        *CPU,
        "-o",
        "out",
    )
    run = pleat(*search, "--snr-min", 2, status=2, preexec_fn=lambda: limit_memory(2**30))
    assert "--snr-min" in run.stderr
    assert "--snr-min" in pleat("plan", *search[1:-2], "--snr-min", 2, status=2).stderr
    assert not Path("out").exists()
