"""The same package in the other registry. A name alone proves nothing, as a stranger may hold it there."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from envsmith.matrix.packaging import conda_renames
from envsmith.solving.conda_request import CondaRequest
from envsmith.solving.conda_solver import python_distributions
from envsmith.solving.recent import keep_answer, recent_answer
from envsmith.system.http import download, open_session
from envsmith.system.package_index import index_files
from envsmith.system.settings import Settings
from envsmith.tools.rattler.channels import mirrored, mirrors_for
from envsmith.tools.rattler.recipes import recipe_in
from envsmith.tools.rattler.repodata import Record

_LARGEST = 30 << 20
_SOURCE = re.compile(r"/packages/source/\w/([\w.-]+)/")


class Twins:
    def __init__(self, conda: CondaRequest, settings: Settings) -> None:
        self._conda, self._settings = conda, settings

    def on_pypi(self, name: str) -> str | None:
        """From the curated table, or else the project whose source archive conda's recipe builds."""
        key = ("twin", name, *self._conda.channels)
        return conda_renames().get(name) or self._settings.once(key, lambda: self._proven(name))

    def on_conda(self, name: str) -> str | None:
        """One that has a build for the stack's Python."""
        name = canonicalize_name(name)
        known = [conda for conda, pypi in conda_renames().items() if pypi == name]
        spellings = (*known, name, name.replace("-", "_"), f"{name}-python", f"python-{name}")
        return next((n for n in spellings if self._conda.versions(n) and self.on_pypi(n) == name), None)

    def _proven(self, name: str) -> str | None:
        records = [each for each in self._conda.records(name) if python_distributions([each])]
        if not (small := [each for each in records if (each.size or 0) <= _LARGEST]):
            return None
        newest = max(small, key=lambda each: each.version)
        if (twin := recent_answer(self._settings, "twin", newest.url)) is None:
            twin = self._built_from(newest) or ""
            keep_answer(self._settings, "twin", newest.url, answer=twin)
        return twin or None

    def _built_from(self, record: Record) -> str | None:
        recipe = self._recipe(record, self._conda.channels)
        hashes = set(re.findall(r"\b[0-9a-f]{64}\b", recipe))
        for candidate in map(canonicalize_name, [*_SOURCE.findall(recipe)[:1], record.name.normalized]):
            if any(file.digests.get("sha256") in hashes for file in index_files(candidate, self._settings)):
                return candidate
        return None

    def _recipe(self, record: Record, channels: Sequence[str]) -> str:
        settings = self._settings
        url = mirrored(record.url, mirrors_for(channels, settings.conda_mirrors, settings.channel_alias))
        with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
            if urlsplit(url).scheme == "file":
                file = Path(url2pathname(urlsplit(url).path))
            else:
                file = Path(scratch, Path(record.file_name).name)
                download(open_session(settings), url, file, record.sha256.hex() if record.sha256 else None)
            return recipe_in(file, Path(scratch, "unpacked"))
