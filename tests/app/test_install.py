"""What `cmake --install` leaves, used from outside the build folder."""

import os
import subprocess
from pathlib import Path

import pytest

from support import CPU, SANITIZED, Program, assert_ranked_first, candidates


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="such a library cannot be linked by itself")
def test_the_installed_program_and_library_find_the_example_without_opencl(pleat):
    build = pleat.path.parents[1]
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the program is not in its build folder")
    prefix = Path("prefix").resolve()
    run("cmake", "--install", build, "--prefix", prefix)
    Path("no-drivers").mkdir()
    bare = os.environ | {"OCL_ICD_VENDORS": str(Path("no-drivers").resolve())}
    example = prefix / "share/pleat/data/example.inf"

    program = Program(prefix / "bin/pleat")
    search = program("search", example, "--period", "0.5:5", "-o", "out", env=bare)
    assert "back end: cpu" in search.stderr
    assert_ranked_first(1.2345, duration=131)
    program("plan", example, "-c", prefix / "share/pleat/configs/presets/coarse.yaml", *CPU)

    source = prefix / "share/doc/pleat/docs/examples/cpp"
    run("cmake", "-S", source, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    best = {name: float(candidates()[0][name]) for name in ("period", "snr")}
    expected = "period {period:.4f} s, S/N {snr:.1f}\n".format(**best)
    assert run("example/best_candidate", example, env=bare) == expected
