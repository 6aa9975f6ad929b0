"""The shipped matrix is complete, and says where each curated fact is from."""

import csv
import re
import tomllib
from dataclasses import replace

import pytest

from envsmith.hardware.target import find_target
from envsmith.matrix.store import read_rows, shipped_folder
from envsmith.model import Gpu, Request, Target
from envsmith.resolver.library_choice import cudnn_floor, meets, supplies
from envsmith.resolver.resolve import resolve
from envsmith.resolver.stacks import with_evidence
from envsmith.system.versions import numbers, series, within
from tests.conftest import ROOT

MATRICES = ROOT / "matrices"
TABLES = sorted(
    str(path.relative_to(MATRICES)) for path in MATRICES.rglob("*.csv") if path.name != "proven.csv"
)


def gpu_builds(matrix):
    return [
        build for builds in matrix.builds.values() for build in builds if build.kernels and not build.flavor
    ]


def test_every_series_has_a_gpu_build_and_a_cpu_stack(matrix):
    last = numbers(max(matrix.builds, key=numbers))[1]
    expected = {*(f"1.{minor}" for minor in range(16)), *(f"2.{minor}" for minor in range(last + 1))}
    on = {
        platform: {series(b.version) for b in gpu_builds(matrix) if b.platform == platform}
        for platform in matrix.toolkits
    }
    assert on["linux-64"] == expected
    assert on["win-64"] == {name for name in expected if within(name, "..2.10")}
    assert {
        series(v)
        for v, builds in matrix.builds.items()
        if any(b.distribution == "tensorflow" for b in builds)
    } == expected


def test_each_gpu_build_is_whole_and_has_libraries(matrix):
    for build in gpu_builds(matrix):
        floor = cudnn_floor(build, matrix)
        assert build.pythons and build.uploaded and build.cuda and "." in floor, build
        assert build.glibc or build.platform == "win-64", build
        assert any(group.code and group.ptx and group.isa for group in build.kernels), build
        assert {"cublas", "cudnn", "cufft", "curand"} <= {
            re.search(r"cu[a-z]+", name)[0] for name in build.loads
        }, build
        assert any(supplies(toolkit, build) for toolkit in matrix.toolkits[build.platform]), build
        assert any(meets(cudnn, build, floor) for cudnn in matrix.cudnns[build.platform]), build


@pytest.mark.parametrize("table", ["releases", "libraries"])
def test_each_measured_row_names_its_file(table):
    for row in read_rows([shipped_folder()], table).values():
        assert re.fullmatch("[0-9a-f]{64}", row["sha256"]) and row["file"] and row["uploaded"], row


@pytest.mark.parametrize("name", TABLES)
def test_each_curated_row_has_a_source(name):
    with (MATRICES / name).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows and all(row["source"] and None not in row for row in rows)


@pytest.mark.parametrize("name", sorted(str(path.relative_to(MATRICES)) for path in MATRICES.rglob("*.toml")))
def test_each_curated_entry_has_a_source(name):
    document = tomllib.loads((MATRICES / name).read_text())
    # A source at the top is that of the short tables there.
    of_compiling = (
        "stand_in",
        "variables",
        "standard",
        "newest_standard",
        "pretend",
        "newer_nvcc",
        "renamed_headers",
    )
    inline = ("scanned", "gpu_variables", "companions", *of_compiling) if document.get("source") else ()
    for key, value in document.items():
        # Causes are our own words, and each fork is a table of its own.
        entries = (
            list(value.values())
            if key == "forks"
            else []
            if key in ("causes", *inline)
            else value
            if isinstance(value, list)
            else [value]
        )
        assert all(entry["source"] for entry in entries if isinstance(entry, dict)), key


@pytest.mark.parametrize(
    ("version", "code", "ptx", "count"),
    [
        ("1.14.0", "35 37 52 60 61 70", "35 37 52 60 61 70", 259),
        ("1.12.3", "37", "37", 181),
        ("2.3.0", "35 37 52 60 61 70", "70", 240),
        ("2.10.1", "35 50 60 70 75", "80", 1883),
        ("2.20.0", "60 70 80 89", "90a", 1149),
    ],
)
def test_the_scan_agrees_with_an_earlier_independent_one(matrix, version, code, ptx, count):
    build = next(
        each for each in gpu_builds(matrix) if (each.version, each.platform) == (version, "linux-64")
    )
    assert (build.kernels[0].code, build.kernels[0].ptx, build.kernels[0].fatbins) == (code, ptx, count)


def test_every_series_from_1_13_is_proven_with_the_libraries_that_each_gpu_gets(matrix):
    newest = {series(build.version) for build in gpu_builds(matrix) if within(build.version, "1.13..")}
    gpus = [(Gpu(name=each.example, compute_capability=each.capability),) for each in matrix.architectures]
    answers = [
        resolve(Request(tensorflow=name), Target(gpus=each), matrix, alternatives=False)
        for name in newest
        for each in (*gpus, ())
    ]
    assert [each.summary for each in answers if each.stack and each.stack.evidence != "proven"] == []


@pytest.mark.parametrize(
    ("asked", "platform", "evidence"),
    [
        (Request(tensorflow="2.10"), "linux-64", "proven"),
        (Request(tensorflow="2.10", cuda="11.6"), "linux-64", "measured"),
        (Request(tensorflow="2.10", python="3.8"), "linux-64", "measured"),
        (Request(tensorflow="2.10.0"), "linux-64", "measured"),
        (Request(tensorflow="2.10", cuda="11.4"), "linux-64", "declared"),
        (Request(tensorflow="1.12.0"), "linux-64", "declared"),
        (Request(tensorflow="1.15", flavor="nvidia"), "linux-64", "declared"),
        (Request(tensorflow="1.15", flavor="directml"), "win-64", "declared"),
    ],
)
def test_only_the_very_stack_that_was_built_is_proven(matrix, asked, platform, evidence):
    target = find_target(gpu="V100", platform=platform)
    stack = resolve(asked, target, matrix).stack
    assert (stack.evidence, bool(stack.proven)) == (evidence, evidence == "proven")
    assert with_evidence(replace(stack, proven=None, evidence=None), target, matrix) == stack
