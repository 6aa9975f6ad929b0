"""The compiler's wrapper, the number of jobs and the reading of logs, each alone."""

import os
import runpy
from pathlib import Path

import pytest

from envsmith.building.compiling import jobs
from envsmith.building.compiling.failures import explain_compile
from tests.codes import raised
from tests.projects.support import write

WRAPPER = runpy.run_path(str(Path(jobs.__file__).with_name("templates") / "wrapper.py"))
GIGABYTE = 1 << 30


@pytest.fixture
def command(tmp_path):
    write({"a.cu": "", "a.o": ""})
    framework = {
        "folder": str(tmp_path / "tensorflow"),
        "standards": [17, None],
        "abi": 1,
        "nvcc": ["--relaxed"],
    }
    facts = {"programs": {"nvcc": "nvcc", "g++": "g++"}, "frameworks": [framework], "static": ""}
    facts |= {"code": [86, 89], "ptx": [], "oldest": 50, "newest": 90}

    def run(line, **changed):
        program, *words = line.split()
        return WRAPPER["command"](program, words, facts | changed)[1:]

    return run


def machine_code(words):
    return [word.rpartition("_")[2] for word in words if "sm_" in word]


@pytest.mark.parametrize(
    ("flags", "by_hand", "in_a_build"),
    [
        ("", "86 89", "86 89"),
        ("-arch=sm_75", "75", "86 89"),
        ("-gencode arch=compute_37,code=sm_37 -gencode=arch=compute_75,code=sm_75", "86 89", "86 89"),
        ("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90", "80 90", "80"),
        ("-gencode arch=compute_90,code=sm_90", "90", "90"),
        ("-gencode arch=compute_90a,code=sm_90a", "90a", "90a"),
        ("--gpu-architecture=sm_120", "86 89", "86 89"),
        ("--preprocess", "86", "86"),
    ],
)
def test_architectures(command, monkeypatch, flags, by_hand, in_a_build):
    assert machine_code(command(f"nvcc a.cu {flags}")) == by_hand.split()
    monkeypatch.setenv("_ENVSMITH_BUILDING", "/room")
    assert machine_code(command(f"nvcc a.cu {flags}")) == in_a_build.split()


def test_a_gpu_that_nvcc_does_not_know_gets_ptx(command):
    words = command("nvcc a.cu -arch=sm_120", code=[90], ptx=[90])
    assert words == [
        "a.cu",
        "-gencode=arch=compute_90,code=sm_90",
        "-gencode=arch=compute_90,code=compute_90",
    ]


def test_only_code_that_includes_the_framework_gets_its_standard_and_abi(command):
    words = command("nvcc -std=c++11 -I tensorflow/include -c a.cu")
    assert {"-std=c++17", "-D_GLIBCXX_USE_CXX11_ABI=1", "--relaxed"} <= set(words)
    words = command("g++ -std=gnu++20 -Itensorflow/include -D_GLIBCXX_USE_CXX11_ABI=0 -c a.cu")
    assert "-std=gnu++20" in words and not {"-D_GLIBCXX_USE_CXX11_ABI=1", "--relaxed"} & set(words)
    assert "-std=c++11" in command("g++ -std=c++11 -c a.cu")
    assert command("g++ -v") == ["-v"]


@pytest.mark.parametrize("flag", ["", "-std=c++11", "-std=c++17", "-std=c++2a"])
def test_an_old_tensorflow_takes_no_later_standard_than_its_own(command, tmp_path, flag):
    old = {"folder": str(tmp_path / "tensorflow"), "standards": [14, 14], "abi": 0, "nvcc": []}
    words = command(f"nvcc --include-path tensorflow/include {flag} a.cu", frameworks=[old])
    assert [word for word in words if "std" in word] == ["-std=c++14"]


def test_a_newer_runtime_is_linked_before_the_framework_can_answer_for_it(command):
    words = command(
        "g++ -shared a.o -ltensorflow_framework -lcudart", static="^-lcudart|tensorflow_framework"
    )
    assert words.index("-lcudart_static") < words.index("-ltensorflow_framework") and "-lcudart" not in words


@pytest.mark.parametrize(
    ("free", "group", "limit", "wanted"),
    [
        (500, "", {}, 64),
        (16, "", {}, 5),
        (1, "", {}, 1),
        (500, "0::/slurm/job/step", {"slurm/job/memory.max": 8 * GIGABYTE, "slurm/memory.max": "max"}, 2),
        (500, "4:memory:/job\n3:cpu:/", {"memory/job/memory.limit_in_bytes": 12 * GIGABYTE}, 4),
    ],
)
def test_jobs_fit_the_memory(monkeypatch, tmp_path, free, group, limit, wanted):
    monkeypatch.delenv("MAX_JOBS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    write({"proc/meminfo": f"MemAvailable: {free << 20} kB", "proc/self/cgroup": group})
    write({f"sys/fs/cgroup/{name}": str(size) for name, size in limit.items()})
    assert jobs.job_count(tmp_path) == wanted


def test_a_bad_number_of_jobs(monkeypatch):
    monkeypatch.setenv("MAX_JOBS", "many")
    assert "MAX_JOBS" in raised("bad-input", jobs.job_count)


@pytest.mark.parametrize(
    ("line", "code", "in_hint"),
    [
        ('/tmp/x/a.cu(7): error: identifier "foo" is undefined', "compile-failed", "fix that error"),
        ("nvcc fatal   : Unknown option '-Wno-x'", "compile-failed", "fix that error"),
        ("/tmp/x/a.cu:1:10: fatal error: THC/THC.h: No such file or directory", "extension-too-old", "older"),
        ("/tmp/x/a.cu(3): error: texture is not a template", "extension-too-old", "CUDA 11"),
        ("/tmp/x/a.cc:1:10: fatal error: png.h: No such file or directory", "compile-needs-header", "png.h"),
        ("/env/bin/ld: cannot find -lopenblas: No such file", "compile-needs-library", "libopenblas"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "compile-out-of-memory", "pack"),
        ("ModuleNotFoundError: No module named 'Cython'", "compile-needs-package", "Cython"),
        ("error: [Errno 2] No such file or directory: '/env/bin/nvcc'", "compile-needs-nvcc", "--gpu"),
    ],
)
def test_the_first_real_error_and_its_cause(line, code, in_hint):
    before = [
        "No module named 'optional'",
        "b.h:3: warning: error: is only quoted",
        "FAILED: a.o",
        "nvcc -Werror",
    ]
    after = ["b.cu(9): error: a later one", "RuntimeError: Error compiling objects"] * (line[0] not in "Me")
    (log := Path("log")).write_text("\n".join([*before, line, *after]))
    error = explain_compile("op", log, {"/tmp/x": "/home/op"})
    assert error.message.splitlines()[1:] == [
        f"  {line.replace('/tmp/x', '/home/op')}",
        "The whole log is log",
    ]
    assert error.code == code and in_hint in error.hint
