"""Installing a lock's PyPI packages with uv: just those, each with its hash checked."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.utils import parse_wheel_filename

from envsmith.building.intact import damaged_wheels, distribution_of, linked_from, record_again, whole_copies
from envsmith.building.layout import Layout
from envsmith.errors import InputError, ToolError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.solving.uv_setup import uv_for
from envsmith.system.files import sha256_of, write_text
from envsmith.system.progress import Advance
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.tools.reports import explain_failure
from envsmith.tools.uv import cutoff_arguments, has_wheel, wheel_entries


def check_local_packages(lock: Lock) -> None:
    for package in lock.pypi:
        if package.path and not package.path.exists():
            hint = "the lock records its path relative to the lock's folder, so put it there or lock again"
            raise InputError(f"{package.path}, which the lock needs, does not exist", hint=hint)
        if package.path and package.sha256 and sha256_of(package.path) != package.sha256:
            raise InputError(
                f"{package.path} has changed since it was locked",
                hint="restore the file, or lock again to use it as it is now",
                code="hash-mismatch",
            )


class PypiInstaller:
    def __init__(
        self,
        lock: Lock,
        layout: Layout,
        settings: Settings,
        *,
        thorough: bool,
        variables: dict[str, str] | None = None,
        into: Layout | None = None,
    ) -> None:
        """Create this before any download. It notes the wheels already cached, to check them for damage.

        With `into`, the files are made for the environment and put into that other prefix.
        """
        self._site_packages = (into or layout).site_packages
        self._elsewhere = [f"--prefix={into.prefix}"] if into else []
        self._lock, self._layout, self._thorough = lock, layout, thorough
        self._uv, self._variables = uv_for(lock.stack, settings), variables
        self._has_failed = False
        self._cached = [each.name for each in lock.pypi if self._seems_cached(each)]

    @property
    def uncached_wheels(self) -> list[PypiPackage]:
        """Those that were not in the cache when this was created."""
        return [each for each in self._lock.pypi if each.kind == "wheel" and each.name not in self._cached]

    def install_locked(self, advance: Advance) -> None:
        # A source package builds best with the tools of its own time, and a project or URL with today's.
        then, now = cutoff_arguments(self._lock.cutoff, self._lock.lifted), list[str]()
        groups = {
            ("wheel",): [now],
            ("sdist",): [then, now],
            ("url", "file"): [now, then],
            ("git", "project", "editable"): [now, then],
        }
        indexed = [package for package in self._lock.pypi if package.from_index]
        if indexed and self._installs_from_cache(indexed, then):
            advance(len(indexed))
            del groups["wheel",], groups["sdist",]
        for kinds, attempts in groups.items():
            if packages := [package for package in self._lock.pypi if package.kind in kinds]:
                self._install_whole(packages, attempts)
                advance(len(packages))

    def install_wheels(self, wheels: Iterable[tuple[Path, str]]) -> None:
        """Local files, each with its sha256, all in one folder."""
        packages, folder = [], Path()
        for file, sha256 in wheels:
            name, version, _, _ = parse_wheel_filename(file.name)
            packages.append(PypiPackage(name=name, version=str(version), kind="wheel", sha256=sha256))
            folder = file.parent
        self._install(packages, [["--offline", "--no-index", "--find-links", folder.as_uri()]])

    def _installs_from_cache(self, packages: Sequence[PypiPackage], options: list[str]) -> bool:
        """uv would otherwise ask the index about each package, and so need a network."""
        if not all(each.name in self._cached or self._seems_cached(each) for each in packages):
            return False
        # Sizes are compared in the cache while uv links. Hashes wait for the installed files, since they
        # would be read twice wherever uv has to copy.
        early = [] if self._thorough else [each for each in packages if each.name in self._cached]
        with ThreadPoolExecutor(1) as pool:
            whole = pool.submit(whole_copies, (folder for each in early for folder in self._unpacked(each)))
            try:
                self._install(packages, [[*options, "--offline"]])
            except ToolError:
                return False
        checked = linked_from(whole.result(), self._site_packages)
        unchecked = [name for name in self._cached if name not in checked]
        return not damaged_wheels(self._site_packages, unchecked, thorough=self._thorough)

    def _seems_cached(self, package: PypiPackage) -> bool:
        return package.kind == "sdist" or (
            package.kind == "wheel" and has_wheel(package.name, package.version, self._uv.settings)
        )

    def _unpacked(self, package: PypiPackage) -> list[Path]:
        """The folders in uv's cache that may hold this wheel."""
        found = wheel_entries(package.name, package.version, self._uv.settings)
        return [path.resolve() for path in found if path.is_dir()]

    def _install_whole(self, packages: Sequence[PypiPackage], attempts: list[list[str]]) -> None:
        """Packages that are damaged in the cache are dropped from it, and installed again."""
        cached = [each.name for each in packages if each.name in self._cached]
        try:
            self._install(packages, attempts)
            damaged = damaged_wheels(self._site_packages, cached, thorough=self._thorough)
        except ToolError as error:
            damaged = cached if error.report.suspects_cache else []
            if not damaged:
                raise
        if damaged:
            self._uv.forget(damaged)
            again = [f"--reinstall-package={name}" for name in damaged]
            self._install(packages, [[*options, *again] for options in attempts])

    def _install(self, packages: Sequence[PypiPackage], attempts: list[list[str]]) -> None:
        """Tries with each list of options in turn, until one works."""
        if not packages:  # A framework from conda-forge may bring all that it needs.
            return
        failures = {}
        with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
            arguments = install_arguments(packages, self._layout.python, Path(scratch)) + self._elsewhere
            for options in attempts:
                outcome = self._uv.run(
                    [*arguments, *options, *self._again(packages)], Path(scratch), self._variables
                )
                if outcome.ok:
                    return
                self._has_failed = True
                failures[any(each.startswith("--exclude-newer") for each in options)] = outcome.tail
        # The attempt with no cut-off tells the real cause.
        raise explain_failure("installing PyPI packages", failures.get(False) or outcome.tail)

    def _again(self, packages: Sequence[PypiPackage]) -> list[str]:
        """uv leaves a wheel that it failed on half installed, and would then take it for whole."""
        infos = self._site_packages.glob("*.dist-info") if self._has_failed else ()
        present = {distribution_of(info) for info in infos}
        return [f"--reinstall-package={each.name}" for each in packages if each.name in present]


def redact_origins(site_packages: Path) -> None:
    """Installers note the URL that a package came from, token and all, and `pip freeze` prints it."""
    for note in site_packages.glob("*.dist-info/direct_url.json"):
        origin = json.loads(note.read_bytes())
        if (public := redact(origin.get("url", ""))) == origin.get("url", ""):
            continue
        write_text(note, json.dumps(origin | {"url": public}))
        record_again(note, site_packages)


def install_arguments(packages: Sequence[PypiPackage], python: Path, scratch: Path) -> list[str]:
    (scratch / "requirements.txt").write_text("\n".join(map(_line, packages)), encoding="utf-8")
    arguments = ["pip", "install", f"--python={python}", "--no-deps", "--no-sources"]
    arguments += ["-r", "requirements.txt"]
    # uv keeps the wheel that it built of a folder until setup.py or pyproject.toml changes.
    arguments += [f"--reinstall-package={each.name}" for each in packages if each.path and not each.sha256]
    return [*arguments, *(["--require-hashes"] if packages[0].sha256 else [])]


def _line(package: PypiPackage) -> str:
    if package.kind == "editable" and package.path:
        return f"-e {package.path.as_uri()}"
    return package.requirement + (f" --hash=sha256:{package.sha256}" if package.sha256 else "")
