import importlib
import os
import signal
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import REPOSITORY, Program, train, write_presto  # noqa: E402

PROGRAM = Path(os.environ.get("PLEAT_PROGRAM", REPOSITORY / "build/bin/pleat")).resolve()
REAL_DATA = Path(folder).resolve() if (folder := os.environ.get("PLEAT_REAL_DATA")) else None

# A shell's background jobs ignore SIGINT, which would hang the tests of Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Each test starts in an empty folder, with no tuned config. Compiled kernels are shared."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    # With no home, pleat keeps no binaries, which PoCL makes by compiling every kernel twice.
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    if "POCL_CACHE_DIR" not in os.environ:
        monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))
    # Threads that spin while they wait would take the cores from PoCL.
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    # Fills new memory with rubbish, so that reading it unwritten fails every time and not by luck.
    monkeypatch.setenv("MALLOC_PERTURB_", "165")


@pytest.fixture
def pleat():
    assert PROGRAM.is_file(), "run ./dev build, or set PLEAT_PROGRAM"
    return Program(PROGRAM)


@pytest.fixture
def package(pleat, monkeypatch):
    folder = pleat.path.parents[1] / "python"
    if not any(folder.glob("pleat/_native*.so")):
        pytest.skip("the Python package was not built: configure with -DPLEAT_PYTHON=ON")
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    return importlib.import_module("pleat")


@pytest.fixture
def real_data():
    if REAL_DATA is None:
        pytest.skip("PLEAT_REAL_DATA is not set")
    return REAL_DATA


@pytest.fixture
def series(own_folders):
    """The standard train, as a PRESTO pair."""
    return write_presto("series.inf", train())


@pytest.fixture(params=["cpu", "opencl"])
def backend(request):
    return ("--backend", request.param)
