import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envsmith.binaries.contents import read_binary, read_package
from envsmith.binaries.fatbin import Kernels, find_kernels
from envsmith.errors import InputError
from envsmith.frameworks.measuring import describe_build
from envsmith.frameworks.tensorflow import cudnn_check, measuring
from tests.fatbins import LZ4, ZSTD, cubin, fatbin, kernels, library, ptx, tensorflow_wheel

SAMPLE = fatbin(cubin(70), ptx("80", packing=LZ4), ptx("90a", packing=ZSTD))


def test_fatbins_are_grouped_by_their_targets():
    data = b"junk" + kernels("75 70", "80") * 3 + b"\x50\xed\x55\xba" + kernels("70")
    assert find_kernels(data) == (
        Kernels(code=("70", "75"), ptx=("80",), isa="7.0", count=3),
        Kernels(code=("70",)),
    )


@pytest.mark.parametrize("packing", [0, LZ4, ZSTD])
def test_only_the_ptx_text_tells_a_target_that_runs_on_one_gpu(packing):
    assert find_kernels(fatbin(ptx("90a", "8.5", packing))) == (Kernels(ptx=("90a",), isa="8.5"),)


def test_a_fatbin_that_is_cut_short_anywhere_counts_for_nothing():
    assert {find_kernels(SAMPLE[:length]) for length in range(len(SAMPLE))} == {()}


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255)), max_size=6))
def test_damage_never_hides_the_next_fatbin(changes):
    data = bytearray(SAMPLE)
    for position, value in changes:
        data[position] = value
    assert Kernels(code=("35",)) in find_kernels(bytes(data) + kernels("35"))


def test_a_library_tells_its_name_needs_and_search_path(tmp_path):
    library(tmp_path / "libcublas.so.10", code="int cublas;")
    flags = [f"-L{tmp_path}", "-l:libcublas.so.10", "-Wl,-rpath,$ORIGIN/..,--enable-new-dtags"]
    code = 'extern int cublas; int puts(const char *); int f(void) { return puts("") + cublas; }'
    binary = read_binary(library(tmp_path / "libuser.so.1", kernels("60"), code=code, flags=flags))
    assert (binary.name, binary.runpath, binary.kernels) == (
        "libuser.so.1",
        "$ORIGIN/..",
        (Kernels(code=("60",)),),
    )
    assert "libcublas.so.10" in binary.needed
    assert binary.glibc.startswith("2.")


def test_the_cudnn_minor_is_read_from_the_code_that_checks_it(tmp_path):
    code = """struct version { int major, minor, patch; };
    void report(const char *, struct version *);
    void check(void) { struct version v; v.major = 7; v.minor = 6; v.patch = 5;
        report("Loaded runtime CuDNN library: ", &v); }"""
    (use,) = read_binary(library(tmp_path / "libtf.so", code=code), measuring.SEARCH).code
    assert cudnn_check.minor_in_struct(use[0], 7) == 6


def test_a_wheel_is_described_by_its_kernels_and_its_header(tmp_path):
    wheel = tensorflow_wheel(tmp_path, "2.21.0", kernels("120", "120", "8.7"), "cp312-cp312-linux_x86_64")
    described = describe_build("tensorflow", read_package(wheel, measuring.SEARCH), "lib{name}.so.{version}")
    assert (described["cuda"], described["cudnn"]) == ("12.8", "9")
    assert described["kernels"] == [{"count": 1, "code": "120", "ptx": "120", "isa": "8.7"}]
    assert "libcusolver.so.11" in described["loads"].split()


def test_a_conda_package_is_read_without_unpacking_it_whole(tmp_path):
    with tarfile.open(package := tmp_path / "cudnn-7-0.tar.bz2", "w:bz2") as archive:
        archive.add(library(tmp_path / "libcudnn.so.7", kernels("75")), "lib/libcudnn.so.7.6.5")
    assert [(each.name, each.kernels[0].code) for each in read_package(package).binaries] == [
        ("libcudnn.so.7", ("75",))
    ]


@pytest.mark.parametrize(
    ("name", "data"), [("a.whl", b"PK junk"), ("a.so", b"\x7fELF" + b"\xff" * 80), ("a.dll", b"MZ junk")]
)
def test_a_damaged_file_is_a_clear_error(tmp_path, name, data):
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=name):
        read_package(path) if name.endswith(".whl") else read_binary(path)
