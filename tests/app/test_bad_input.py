"""Input that is refused with its name and the cause, and imperfect input that still works."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from support import (
    CPU,
    NARROW,
    SAMPLES,
    assert_ranked_first,
    candidates,
    messages,
    noise,
    raw,
    train,
    write_presto,
    write_sigproc,
)


@pytest.fixture
def refused(pleat):
    def check(*arguments, naming):
        error = messages(pleat("search", *arguments, "-o", "out", status=2), "error")
        for words in naming:
            assert str(words) in error
        assert not Path("out").exists()

    return check


@pytest.fixture
def warnings_from_finding(pleat):
    """Checks that the standard train is found at full strength, and returns the warnings."""

    def search(path, *flags):
        run = pleat("search", path, *NARROW, *flags, "-o", "out")
        assert_ranked_first()
        assert float(candidates()[0]["snr"]) == pytest.approx(30, rel=0.2)
        return messages(run, "warning")

    return search


@pytest.mark.parametrize("name", ["series.inf", "series.dat", "series.tim"])
@pytest.mark.parametrize(
    ("bytes_kept", "cause"),
    [(None, "No such file"), (0, "empty"), (9, "cut off"), (62, "cut off"), (402, "cut off")],
)
def test_missing_empty_or_cut_off_file(refused, series, name, bytes_kept, cause):
    tim = write_sigproc("series.tim", train())
    path = Path(name)
    if bytes_kept is None:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:bytes_kept])
    refused(tim if path == tim else series, *CPU, naming=[name, cause])


def test_inf_cut_off_at_or_before_its_dm(pleat, refused, series):
    text = series.read_text()
    series.write_text(text[: text.index("12.5") + 1])
    refused(series, *CPU, naming=[series, "cut off", "dispersion measure"])
    series.write_text(text[: text.index(" Beam diameter")])
    assert "series.inf: may be cut off" in messages(pleat("info", series), "warning")


def test_folder_in_place_of_a_file(refused):
    Path("beam.inf").mkdir()
    refused("beam.inf", *CPU, naming=["beam.inf", "not a regular file"])


def test_headerless_file_gets_advice(refused):
    noise().tofile("bare.dat")
    refused("bare.dat", *CPU, naming=["bare.dat", "--format raw"])
    refused("bare.dat", "--format", "raw", *CPU, naming=["bare.dat", "--dtype and --tsamp"])


@pytest.mark.parametrize("tsamp", [0.0, -0.01])
def test_impossible_sample_time(refused, tsamp):
    refused(write_presto("a.inf", noise(), tsamp=tsamp), *CPU, naming=["a.inf", "sample time"])
    refused(write_sigproc("a.tim", noise(), tsamp=tsamp), *CPU, naming=["a.tim", "sample time"])
    refused("a.dat", *raw("float32", tsamp), *CPU, naming=["a.dat", "sample time"])


@pytest.mark.parametrize(("value", "cause"), [(0, "constant"), (3.7, "constant"), (np.nan, "NaN")])
def test_data_that_never_vary(refused, backend, value, cause):
    path = write_presto("flat.inf", np.full(SAMPLES, value))
    refused(path, *NARROW, *backend, naming=[path, cause])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--period", "2:1"), "impossible"),
        (("--period", "0:1"), "outside the limits"),
        (("--period", "nan:1"), "not a number"),
        (("--period", "1"), "MIN:MAX"),
        (("--period", "100:200"), "half the observation"),
        (("--period", "0.001:0.01"), "under two samples"),
        (("--bins", "64:32"), "impossible"),
        (("--bins", "1:8"), "2 to 8192"),
        (("--bins", "8:8193"), "2 to 8192"),
    ],
)
def test_impossible_range(refused, series, flags, cause):
    refused(series, *flags, *CPU, naming=[series, cause])


def test_unknown_config_key(refused, series):
    Path("typo.yaml").write_text("method: ffa\ndetrend:\n  widht: 3\n")
    refused(series, "-c", "typo.yaml", *CPU, naming=["typo.yaml", "line 3", "'detrend.width'"])
    refused(series, "--set", "scale=exact", *CPU, naming=["unknown key", "'score.scale'"])
    refused(series, "--set", "detrend=3", *CPU, naming=["unknown key", "'detrend.width'"])


def test_search_that_cannot_fit_in_memory(refused, backend):
    path = write_presto("long.inf", noise(1 << 20))
    refused(path, "--set", "memory.limit_mb=1", *backend, naming=[path, "memory", "MiB"])


def test_very_long_direct_search_is_refused_with_advice(refused):
    with Path("long.bin").open("wb") as file:
        file.truncate(1 << 24)
    flags = (*raw("int8"), "--method", "direct", *CPU)
    refused("long.bin", *flags, naming=["long.bin", "direct.downsample", "direct.max_additions=0"])


def test_the_limit_on_a_direct_search_can_be_lifted(pleat, refused, series):
    flags = ("--method", "direct", "--period", "0.6:0.9", "--set", "direct.max_additions=1e6", *CPU)
    refused(series, *flags, naming=[series, "direct.max_additions=0"])
    pleat("search", series, *flags, "--set", "direct.max_additions=0", "-o", "out")
    assert_ranked_first()


def test_unknown_header_keys(warnings_from_finding):
    path = write_sigproc("odd.tim", train(), beam_gain=1.5, receiver="L-wide", dish=3)
    warnings = warnings_from_finding(path, *CPU)
    assert all(word in warnings for word in ("odd.tim", "beam_gain", "receiver", "dish"))


def test_samples_that_are_not_finite(warnings_from_finding, backend):
    data = train() + 50
    data[[0, 1000, -1]] = np.nan, np.inf, -np.inf
    data[3000:3100] = np.nan
    warnings = warnings_from_finding(write_presto("holes.inf", data), *backend)
    assert "holes.inf: 103 of 8192 samples are NaN or infinite" in warnings


def test_padding(warnings_from_finding, backend):
    data = np.concatenate([train(), np.full(2000, 1e4)])
    data[4000:4201] = 1e4
    on_off = [(0, 3999), (4200, SAMPLES - 1), (len(data) - 1, len(data) - 1)]
    warnings = warnings_from_finding(write_presto("padded.inf", data, on_off=on_off), *backend)
    assert "padded.inf: 2201 of 10192 samples are padding" in warnings


@pytest.mark.parametrize("detrend", ["auto", "0"])
def test_large_offset(warnings_from_finding, backend, detrend):
    path = write_presto("offset.inf", train() + 1e6)
    assert not warnings_from_finding(path, "--set", f"detrend.width={detrend}", *backend)


@pytest.mark.parametrize("stated", [SAMPLES - 100, SAMPLES + 100])
def test_inf_and_dat_disagree_on_length(warnings_from_finding, stated):
    warnings = warnings_from_finding(write_presto("a.inf", train(), stated=stated), *CPU)
    assert f"a.inf says {stated} samples but a.dat holds {SAMPLES}" in warnings


def test_window_narrower_than_a_peak(pleat, series, backend):
    pleat("search", series, "--period", "0.7370:0.7372", "--bins", "48:52", *backend, "-o", "out")
    assert_ranked_first()


def test_no_peak_at_all(pleat, backend):
    run = pleat("search", write_presto("noise.inf", noise()), *NARROW, *backend, "-o", "out")
    assert "No candidates" in run.stdout
    assert Path("out/candidates.csv").read_text().startswith("rank,period,")
    assert candidates() == []


def test_period_beyond_half_the_observation_is_capped(pleat, series):
    run = pleat("search", series, "--period", "0.6:500", *CPU, "-o", "out")
    assert "half the observation, 40.96 s" in messages(run, "warning")
    assert_ranked_first()


def test_unreadable_files_among_several_are_skipped(pleat, series, backend):
    files = ["missing.inf", write_presto("flat.inf", np.ones(SAMPLES)), series]
    run = pleat("search", *files, *NARROW, *backend, "-o", "out", status=3)
    assert "missing.inf: cannot be opened" in run.stderr
    assert "flat.inf: the data are constant" in run.stderr
    assert_ranked_first()
    with h5py.File("out/results.h5") as results:
        assert list(results["skipped/file"].asstr()) == ["missing.inf", "flat.inf"]
        assert set(results["candidates/series"]) == {2}


def test_no_readable_file_among_several(refused):
    refused("a.inf", "b.inf", *CPU, naming=["no file could be searched", "a.inf"])
