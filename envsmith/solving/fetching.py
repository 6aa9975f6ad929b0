"""Downloading a lock's packages as files, through the site's mirrors."""

import hashlib
import runpy
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from envsmith.errors import DownloadError, InputError
from envsmith.locks.bridge import bridge_folder, describe_for_backend
from envsmith.locks.lock import CondaPackage, Lock, PypiPackage
from envsmith.locks.pack_file import Unpacked
from envsmith.locks.withheld_tokens import hinting_at_tokens
from envsmith.matrix.frameworks import bridge_of
from envsmith.solving.own_wheels import as_served_here
from envsmith.solving.uv_setup import nvidia_index
from envsmith.solving.wheel_building import build_wheel, check_out
from envsmith.system.credentials import with_credentials
from envsmith.system.files import replacing, sha256_of
from envsmith.system.http import download, open_session
from envsmith.system.package_index import index_files
from envsmith.system.progress import Advance, Progress
from envsmith.system.settings import Settings
from envsmith.tools.rattler.channels import mirrored, mirrors_for

_AT_ONCE = 4


class Fetcher:
    def __init__(self, lock: Lock, folder: Path, settings: Settings, progress: Progress) -> None:
        self._lock, self._folder, self._settings, self._progress = lock, folder, settings, progress
        self._session = open_session(settings)

    def everything(self, *, portable: bool, but: Collection[str] = ()) -> Unpacked:
        lock = replace(self._lock, pypi=tuple(each for each in self._lock.pypi if each.name not in but))
        total = sum(lock.megabytes.values()) << 20
        with (
            self._progress.step("Downloading", total or None, in_bytes=True) as advance,
            hinting_at_tokens(lock),
            ThreadPoolExecutor(_AT_ONCE) as pool,
        ):
            conda = list(pool.map(lambda each: self.conda_file(each, advance), lock.conda))
            fetched = list(
                pool.map(lambda each: self.fetch(each, advance), as_served_here(lock, self._settings))
            )
        wheels = {}
        for package, file in zip(lock.pypi, fetched, strict=True):
            wheel = self.wheel_of(package, file, portable=portable)
            wheels[package.name] = wheel, sha256_of(wheel)
        if bridge := bridge_of(lock.stack.build):
            wheels[bridge.distribution] = self.bridge_wheel()
        return Unpacked({package.name: file for package, file in zip(lock.conda, conda, strict=True)}, wheels)

    def bridge_wheel(self) -> tuple[Path, str]:
        """The wheel of the lock's bridge, and its sha256."""
        build, sources = self._lock.stack.build, self._lock.bridge_sources
        with self._progress.step(f"Building the bridge to {build}"), hinting_at_tokens(self._lock):
            wheels = {each.name: self._cached(each) for each in sources}
            assemble = runpy.run_path(str(bridge_folder(build) / "backend.py"))["assemble"]
            wheel = assemble(describe_for_backend(build.release, sources), wheels, self._folder)
        return wheel, sha256_of(wheel)

    def _cached(self, package: PypiPackage) -> Path:
        """uv's cache keeps no wheel whole, so these have a folder of their own."""
        kept = self._settings.cache_dir / "bridge-sources" / package.file_name
        if not (kept.is_file() and sha256_of(kept) == package.sha256):
            with replacing(kept) as temporary:
                shutil.copyfile(self.fetch(package), temporary)
        return kept

    def wheel_of(self, package: PypiPackage, file: Path, *, portable: bool) -> Path:
        if file.suffix == ".whl":
            return file
        with self._progress.step(f"Building {package.name} into a wheel"):
            return build_wheel(
                package, file, self._folder, self._lock, self._settings, self._progress, portable=portable
            )

    def fetch(self, package: PypiPackage, advance: Advance | None = None) -> Path:
        """Its wheel, its source archive or its project's folder."""
        if package.path:
            if not package.path.exists() or (package.sha256 and sha256_of(package.path) != package.sha256):
                raise InputError(
                    f"{package.path} is gone, or has changed since it was locked",
                    hint="restore the file, or lock again",
                )
            return package.path
        if package.kind == "git":
            return check_out(package, self._folder / f"git-{package.name}", self._settings)
        url, _, subdirectory = next(self._urls(package)).partition("#subdirectory=")
        file = self._get(url, package.sha256, advance)
        if subdirectory:
            shutil.unpack_archive(file, unpacked := self._folder / f"archive-{package.name}")
            return next(unpacked.iterdir()) / subdirectory
        return file

    def _urls(self, package: PypiPackage) -> Iterator[str]:
        """The lock may be from behind another mirror, so this site's index is asked for the same file."""
        indexes = [self._settings]
        if self._lock.extra_index:
            indexes.append(replace(self._settings, pypi_index=nvidia_index(self._settings)))
        for settings in indexes if package.from_index else ():
            login = urlsplit(settings.pypi_index or "")
            for file in index_files(package.name, settings):
                if file.digests.get("sha256") == package.sha256:
                    place = urlsplit(file.url)
                    same_host = place.netloc == login.netloc.rpartition("@")[2]
                    yield place._replace(netloc=login.netloc).geturl() if same_host else file.url
        yield with_credentials(package.url)

    def conda_file(self, package: CondaPackage, advance: Advance) -> Path:
        mirrors = mirrors_for(self._lock.channels, self._settings.conda_mirrors, self._settings.channel_alias)
        file = self._get(mirrored(package.url, mirrors), package.sha256, advance)
        if not package.sha256 and hashlib.md5(file.read_bytes()).hexdigest() != package.md5:
            message = f"{package.file_name} is not the file that was locked"
            hint = "check that your conda mirror serves the same file as the channel does"
            raise DownloadError(message, hint=hint, code="hash-mismatch")
        return file

    def _get(self, url: str, sha256: str | None, advance: Advance | None) -> Path:
        place = urlsplit(url)
        if place.scheme == "file":
            return Path(url2pathname(place.path))
        file = self._folder / Path(unquote(place.path)).name
        download(self._session, url, file, sha256, advance)
        return file
