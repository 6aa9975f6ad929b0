"""The cache of unpacked conda packages."""

from tests.faults.support import add_bulk, assert_new_is_whole
from tests.mirror import CPU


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
