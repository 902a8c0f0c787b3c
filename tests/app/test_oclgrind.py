"""The kernels run on a simulated device that reports races and accesses out of bounds."""

from pathlib import Path

import pytest

from support import OPENCL, train, write_presto

DIRECT = ("--method", "direct", "--period", "0.08:0.335", "--set", "direct.step=40")


def settings(prefix, **values):
    return [part for key, value in values.items() for part in ("--set", f"{prefix}.{key}={value}")]


@pytest.mark.parametrize(
    ("samples", "period", "flags", "stages"),
    [
        pytest.param(
            3000, 0.414, ("--period", "0.41:0.418", "--bins", "40:42"), {"fold"}, id="tiled"
        ),
        pytest.param(
            600, 0.073, ("--period", "0.07:0.08", "--bins", "7:8"), {"fold"}, id="general"
        ),
        pytest.param(500, 0.3, DIRECT, {"direct"}, id="direct"),
        pytest.param(
            500,
            0.3,
            (*DIRECT, *settings("opencl.direct", levels_per_launch=1, vector_width=4)),
            {"direct"},
            id="direct-unfused",
        ),
    ],
)
def test_kernels_are_clean(pleat, samples, period, flags, stages):
    path = write_presto("tiny.inf", train(period, samples, duty=0.1))
    oclgrind = ("oclgrind", "--data-races", "--check-api", "--log", "oclgrind.log")
    found = pleat.json("search", path, *flags, *OPENCL, "-o", "out", "--profile", under=oclgrind)
    assert "Oclgrind" in found["device"]
    assert Path("oclgrind.log").read_text() == ""
    assert stages <= {stage["name"] for stage in found["stages"]}
    assert found["candidates"][0]["period"] == pytest.approx(period, rel=0.05)
