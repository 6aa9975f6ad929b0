"""Large .tar.bz2 packages, which are unpacked on every core."""

import bz2
import io
import random

import pytest

from envsmith.system import bzip2
from tests.faults.support import add_bulk, assert_new_is_whole
from tests.mirror import CPU

NOISE = random.Random(0).randbytes(1_500_000)


def read(data):
    with bzip2.ParallelReader(io.BytesIO(data), 3) as reader:
        return reader.readall()


@pytest.mark.parametrize(
    "parts", [[b"a"], [NOISE], [bytes(6_000_000)], [NOISE[:size] for size in range(1, 40)]], ids=range(4)
)
def test_it_reads_what_bz2_wrote(parts, monkeypatch):
    monkeypatch.setattr(bzip2, "_CHUNK", 150_001)
    assert read(b"".join(bz2.compress(part, 1) for part in parts)) == b"".join(parts)


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-30], lambda data: data[:500] + data[501:], lambda data: NOISE]
)
def test_damage_is_noticed(spoil):
    with pytest.raises(ValueError):
        read(spoil(bz2.compress(NOISE[:300_000], 1)))


def test_a_large_package_is_fetched_once_and_kept_by_its_hash(envsmith, mirror):
    add_bulk(mirror.packages)
    create = ("create", *CPU, "--conda", "tool", "--pip", "bulk", "--no-verify", "-p")
    for prefix in ("one", "two"):
        envsmith(*create, prefix, code=0)
        assert_new_is_whole(prefix)
    assert sum("large-1.0" in path for path in mirror.requests) == 1
    mirror.packages.conda("large", "1.0", {"bin/large": "#!/bin/sh\necho rebuilt"})
    envsmith("lock", *CPU, "--conda", "large", "--upgrade", "-o", "lock", code=0)
    envsmith("create", "--lock", "lock", "-p", "three", "--no-verify", code=0)
    assert envsmith("run", "./three", "large", code=0).stdout == "rebuilt\n"


def test_the_cache_record_that_envsmith_writes_is_still_py_rattlers_own(envsmith, mirror, tmp_path):
    add_bulk(mirror.packages)
    record = mirror.packages.conda_records["linux-64"]["large-1.0-0.tar.bz2"]
    written = []
    # The same package, listed as large and then as small, so that each unpacks it once.
    for name, size, layer in (("own", 50 << 20, f"conda-by-hash/{record['sha256']}"), ("theirs", 1, "conda")):
        record["size"] = size
        cache = {"ENVSMITH_CACHE_DIR": tmp_path / f"{name}-cache"}
        envsmith(
            "create",
            *CPU,
            "--conda",
            "large",
            "--no-verify",
            "-p",
            name,
            "-o",
            f"{name}-lock",
            env=cache,
            code=0,
        )
        entries = sorted((tmp_path / f"{name}-cache" / layer).glob("large-*"))
        written.append([(each.name, each.is_dir() or each.read_bytes()) for each in entries])
    assert written[0] == written[1] and len(written[0]) == 2
