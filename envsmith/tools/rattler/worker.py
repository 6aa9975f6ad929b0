"""The child of install.py. It reads a job as JSON, and prints a line with each count of bytes fetched."""

import asyncio
import json
import os
import sys
import time
from typing import Any

from rattler import BuildString, PackageRecord, RepoDataRecord, Subdir, install
from rattler.install import InstallerReporter
from rattler.package_cache import PackageCache, ValidationMode

from envsmith.tools.rattler.channels import mirrors_for, open_client

_REPORT_EVERY_BYTES = 1 << 20


class _Reporter(InstallerReporter):
    def __init__(self) -> None:
        self.downloading: set[int] = set()
        self.names: dict[int, str] = {}
        self.last_heard = time.monotonic()
        self._reported: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.names[operation] = package_name
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        self.last_heard = time.monotonic()
        self.downloading.add(cache_entry)
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.last_heard = time.monotonic()
        if progress == total:
            self.downloading.discard(download_idx)
        fresh = progress - self._reported.get(download_idx, 0)
        if fresh >= _REPORT_EVERY_BYTES or (progress == total and fresh > 0):
            self._reported[download_idx] = progress
            os.write(1, b"%d\n" % fresh)

    def on_download_completed(self, download_idx: int) -> None:
        self.downloading.discard(download_idx)


def _record(package: dict[str, Any], local: str | None) -> RepoDataRecord:
    channel, subdir, file_name = package["url"].rsplit("/", 2)
    number = package["build"].rpartition("_")[2]
    record = PackageRecord(
        package["name"],
        package["version"],
        BuildString(package["build"]),
        int(number) if number.isdecimal() else 0,
        subdir,
        depends=[" ".join(dependency).strip() for dependency in package["depends"]],
        sha256=bytes.fromhex(package["sha256"]) if package["sha256"] else None,
        md5=bytes.fromhex(package["md5"]),
    )
    return RepoDataRecord(record, file_name, local or package["url"], channel)


async def _install(job: dict[str, Any]) -> None:
    reporter = _Reporter()  # type: ignore[abstract]  # The other events default to nothing.
    validation = ValidationMode.full() if job["thorough"] else ValidationMode.skip()
    work = asyncio.ensure_future(
        install(
            [_record(package, job["files"].get(package["name"])) for package in job["packages"]],
            job["prefix"],
            platform=Subdir(job["platform"]),
            client=open_client(mirrors_for(job["channels"], job["mirrors"], job["channel_alias"]), {}),
            package_cache=PackageCache.new_layered(job["cache"], validation_mode=validation),
            execute_link_scripts=False,
            reporter=reporter,
        )
    )
    # py-rattler's own limit is on a whole request, which a large file on a slow line would pass.
    while not (await asyncio.wait([work], timeout=0.5))[0]:
        waiting = sorted(reporter.names[each] for each in reporter.downloading.copy())
        if waiting and not job["files"] and time.monotonic() - reporter.last_heard > job["patience"]:
            raise TimeoutError(f"the download of {', '.join(waiting)} stalled for {job['patience']:g} s")
    work.result()


async def _main() -> None:
    # A normal exit waits for stalled threads, and can crash while they still hold Python objects.
    try:
        await _install(json.loads(sys.stdin.buffer.read()))
    except BaseException as error:
        os.write(2, f"{error}\n".encode())
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(_main())
