"""Reading a package on a server, with as little of it fetched as the search allows."""

from pathlib import Path

from envsmith.binaries.contents import Contents, Search, read_package
from envsmith.frameworks.measuring import Measuring
from envsmith.scanning.index import File
from envsmith.system.files import scratch_in
from envsmith.system.http import download, open_session
from envsmith.system.remote_file import open_remote
from envsmith.system.settings import Settings

METADATA = Search(texts=r"\.dist-info/METADATA$", libraries="(?!)")


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._session = settings, open_session(settings)

    def read(self, file: File, search: Search) -> Contents:
        """A whole file is checked by its hash, and a part of one by the zip's checksums."""
        with scratch_in(self._settings.cache_dir) as scratch:
            path = Path(scratch, Path(file.filename).name)
            in_part = search.libraries and file.registry == "pypi"
            remote = open_remote(self._session, file.url) if in_part else None
            if remote is None:
                download(self._session, file.url, path, file.sha256)
            return read_package(path, search, scratch, stream=remote)

    def read_build(self, file: File, measuring: Measuring) -> Contents:
        contents = self.read(file, measuring.GLANCE)
        return contents if measuring.glance_is_enough(contents) else self.read(file, measuring.SEARCH)

    def metadata(self, file: File) -> Contents:
        return self._settings.once(("metadata", file.url), lambda: self.read(file, METADATA))
