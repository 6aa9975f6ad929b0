"""GPU locks that release 0.1.0 wrote stay fresh, read whole, are written back unchanged, and build."""

import json
import re
import shutil
from datetime import date
from pathlib import Path

import pytest
import yaml

from envsmith.locks.folder import read_lock, write_lock

STORED = Path(__file__).with_name("stored")
LOCKS = sorted(STORED.glob("0.1.0*/locks/*/*"))
STACK_FIELDS = (
    *("tensorflow", "python", "cuda", "cudnn", "min_driver", "flavor", "distribution", "own_wheel"),
    *("packages", "libraries", "kernels", "links_driver", "compiles_kernels", "glibc", "needs_avx"),
    *("cutoff", "bounds", "companions", "requirements", "variables", "missing_channel"),
)
PACKAGE_FIELDS = ("source", "name", "version", "build", "sha256")
GPU_LOCKS = sorted(path.name for path in (STORED / "0.1.0-gpu/locks").iterdir())
# Since 0.1.0, a lock with cuDNN 8's wheel has a wheel of links beside it. Only these lines change for it.
WITH_LINK_WHEEL = ("cuda-wheels", "flavor")
LINK_WHEEL = "envsmith_links-1-py3-none-linux_x86_64.whl"
LINES_OF_LINK_WHEEL = re.compile(
    rb"# Keep envsmith_links.*\n# aborts.\n#\n"
    rb"|  - \./envsmith_links.*\n|    envsmith_(environment_)?digest: .*\n"
)


def metadata(folder, key):
    lock = yaml.safe_load((folder / "conda-lock.yml").read_text())
    return json.loads(lock["metadata"]["custom_metadata"][f"envsmith_{key}"])


def as_stored(value):
    if isinstance(value, tuple):
        return [as_stored(each) for each in value]
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "sha256"):
        return {name: getattr(value, name) for name in PACKAGE_FIELDS}
    return value


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_stored_locks_use_every_field_of_a_stack():
    assert {name for folder in LOCKS for name in metadata(folder, "stack")} >= set(STACK_FIELDS)


def test_they_are_fresh(envsmith):
    team = shutil.copytree(STORED / "0.1.0-gpu", "team")
    locks = envsmith("lock", "--all", "--check", "--json", cwd=team, code=0).json["locks"]
    assert [each["status"] for each in locks] == ["fresh"] * 7


@pytest.mark.parametrize("folder", LOCKS, ids=lambda path: path.parent.name)
def test_it_reads_whole(folder):
    lock = read_lock(folder)
    read = {name: as_stored(value) for name in STACK_FIELDS if (value := getattr(lock.stack, name))}
    assert read == metadata(folder, "stack")
    target = metadata(folder, "target")
    assert {key: lock.target.to_json()[key] for key in target} == target
    for key in ("name", "verdict", "inputs"):
        assert getattr(lock, key) == metadata(folder, key)
    assert dict(lock.variables) == metadata(folder, "variables")
    assert lock.extra_index == metadata(folder, "pypi")["extra_index"]
    listed = yaml.safe_load((folder / "conda-lock.yml").read_text())["package"]
    assert [(each.name, each.version, each.sha256) for each in (*lock.conda, *lock.pypi)] == [
        (each["name"], each["version"], each["hash"]["sha256"]) for each in listed
    ]


def assert_same_lock(written, stored):
    written, expected = contents(written), contents(stored)
    if stored.parent.name in WITH_LINK_WHEEL:
        assert written.pop(LINK_WHEEL) and LINK_WHEEL.encode() in written["environment.yml"]
        written, expected = (
            {name: LINES_OF_LINK_WHEEL.sub(b"", data) for name, data in files.items()}
            for files in (written, expected)
        )
    assert written == expected


@pytest.mark.parametrize("name", GPU_LOCKS)
def test_it_is_written_back_byte_for_byte(name):
    # In the same place among the other files, since a lock names the user's own wheel by a relative path.
    copy = Path(shutil.copytree(STORED / "0.1.0-gpu", "team")).absolute() / "locks" / name / "lab"
    lock = read_lock(copy)
    shutil.rmtree(copy)
    write_lock(lock, copy)
    assert_same_lock(copy, STORED / "0.1.0-gpu/locks" / name / "lab")


@pytest.mark.parametrize(("name", "cache_size"), [("conda-toolkit", "None"), ("cuda-wheels", "4294967296")])
def test_it_builds_and_is_wired(envsmith, any_python, name, cache_size):
    folder = STORED / "0.1.0-gpu/locks" / name / "lab"
    envsmith("create", "--pack", STORED / f"0.1.0-gpu/{name}.pack", "-p", "env", "--no-verify", code=0)
    copy = shutil.copytree("env/.envsmith", "copy", ignore=shutil.ignore_patterns("*.json"))
    assert_same_lock(Path(copy), folder)

    names = ("TF_CPP_MIN_LOG_LEVEL", "TF_FORCE_GPU_ALLOW_GROWTH", "CUDA_CACHE_MAXSIZE", "XLA_FLAGS")
    shown = envsmith("run", "./env", "python", "-c", f"import os; print(*map(os.getenv, {names}))", code=0)
    *values, xla_flags = shown.stdout.split()
    assert values == ["1", "true", cache_size]
    cuda_root = Path(xla_flags.removeprefix("--xla_gpu_cuda_data_dir="))
    wired = [cuda_root / "bin/ptxas", cuda_root / "nvvm/libdevice/libdevice.10.bc"]
    for library in metadata(folder, "stack")["libraries"]:
        wired += [cuda_root / "lib" / library, Path("env/lib", library)]
    assert all(path.resolve(strict=True).is_relative_to(Path("env").resolve()) for path in wired)
