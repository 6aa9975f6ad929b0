"""The wheels of the packages that are built against the frameworks: from the cache, or compiled now."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from packaging.metadata import parse_email

from envsmith.binaries.fatbin import find_kernels
from envsmith.building.compiling.backend import Backend
from envsmith.building.compiling.relocation import relocate
from envsmith.building.compiling.source_tree import copy_to_build, digest_of
from envsmith.building.compiling.toolkit import variables_of
from envsmith.building.layout import Layout
from envsmith.locks.inputs import digest
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.locks.project_needs import lacks
from envsmith.model import Finding
from envsmith.solving.fetching import Fetcher
from envsmith.solving.sources import CUDA_SUFFIXES, needs_compiling, source_files, source_of
from envsmith.system.files import replacing, scratch_in, sha256_of, write_text
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.tools.rattler.repodata import name_of

_METHOD = 1
"""Raised whenever envsmith would compile the same source otherwise, so that no earlier wheel is reused."""
_NO_MATTER = ("MAX_JOBS", "NVCC_THREADS", "PATH", "HOME", "PWD")


def to_compile(lock: Lock) -> list[PypiPackage]:
    """A local project may have gained CUDA code since it was locked."""
    if not lock.stack.compiler:
        return []
    return [
        each
        for each in lock.pypi
        if each.name in lock.compiled
        or (each.path and each.path.is_dir() and needs_compiling(each.path, lock.stack.releases))
    ]


@dataclass(frozen=True)
class WheelMaker:
    lock: Lock
    settings: Settings
    progress: Progress
    environment: Callable[[], Layout]
    """Asked only when there is something to compile."""
    findings: list[Finding] = field(default_factory=list)
    """The warnings on the wheels so far."""

    def wheel(self, package: PypiPackage, folder: Path) -> tuple[Path, str]:
        """A file in `folder`, and its sha256."""
        with scratch_in(self.settings.cache_dir) as scratch:
            source = source_of(package, Fetcher(self.lock, scratch, self.settings, self.progress), scratch)
            kept = self._place_in_cache(package, source)
            if kept and (cached := _intact(kept)):
                self.progress.say(
                    f"Using the cached wheel of {package.name} that was compiled for this stack before."
                )
                wheel = Path(shutil.copy(cached, folder))
            else:
                wheel = self._compile(package, source, folder, scratch)
                if kept:
                    with replacing(kept / wheel.name) as temporary:
                        shutil.copy(wheel, temporary)
                    write_text(
                        kept / "wheel.json", json.dumps({"name": wheel.name, "sha256": sha256_of(wheel)})
                    )
            self.findings.extend(self._warnings(package, source, wheel))
        return wheel, sha256_of(wheel)

    def _compile(self, package: PypiPackage, source: Path, folder: Path, scratch: Path) -> Path:
        layout, editable = self.environment(), package.kind == "editable"
        is_users = not source.is_relative_to(scratch)
        tree = copy_to_build(source, scratch) if is_users and not editable else source
        shown = str(source) if is_users else package.name
        backend = Backend(package.name, tree, shown, self.lock, layout, scratch, self.settings)
        built = backend.build(self.progress, editable=editable)
        relocate(built, folder / built.name, layout, scratch)
        return folder / built.name

    def _place_in_cache(self, package: PypiPackage, source: Path) -> Path | None:
        if package.kind == "editable":
            return None  # Its libraries are written into the project's own folder.
        code = [package.sha256 or package.commit, package.url.partition("#")[2]]
        if code[0] is None and (code := [digest_of(source)]) == [None]:
            return None
        lock, stack = self.lock, self.lock.stack
        assert stack.compiler
        builds = {build.distribution for build in stack.builds}
        matters = {
            "python",
            "numpy",
            *builds,
            *map(name_of, [*stack.compiler.conda, *lock.inputs.get("conda", ())]),
        }
        files = [each.stem for each in lock.conda if each.name in matters]
        files += [each.sha256 or each.version for each in lock.pypi if each.name in matters]
        described = [stack.describe(), stack.compiler.describe(), lock.target.platform, lock.variables]
        key = digest([_METHOD, code, described, files, self._switches(source)])
        return self.settings.cache_dir / "compiled" / package.name / key[:32]

    def _switches(self, source: Path) -> dict[str, str]:
        """The shell's variables that its setup.py names, such as MMCV_WITH_OPS."""
        script = source / "setup.py"
        names = (
            re.findall(r"""["']([A-Z]\w+)["']""", script.read_text(errors="replace"))
            if script.is_file()
            else []
        )
        ours = (*_NO_MATTER, *variables_of(self.lock))
        return {name: os.environ[name] for name in names if name in os.environ and name not in ours}

    def _warnings(self, package: PypiPackage, source: Path, wheel: Path) -> Iterator[Finding]:
        with zipfile.ZipFile(wheel) as archive:
            names = archive.namelist()
            metadata = archive.read(min((each for each in names if each.endswith("-info/METADATA")), key=len))
            # Sources in a wheel are compiled at run time.
            has_cuda = any(
                name.endswith(CUDA_SUFFIXES) or (".so" in name and find_kernels(archive.read(name)))
                for name in names
            )
        # The lock was solved from what its setup.py said to stand-ins.
        needs = parse_email(metadata)[0].get("requires_dist", [])
        if unmet := [line for line in needs if "extra ==" not in line and lacks(self.lock, line)]:
            message = f"The compiled wheel of {package.name} needs {', '.join(unmet)}, which the lock lacks."
            yield Finding(
                code="unmet-after-compiling", severity="warning", message=message, fix="add it with --pip"
            )
        is_for_gpus = (
            self.lock.stack.compiler and self.lock.stack.compiler.nvcc and package.kind != "editable"
        )
        if is_for_gpus and not has_cuda and any(file.suffix == ".cu" for file in source_files(source)):
            yield Finding(
                code="cuda-code-left-out",
                severity="warning",
                message=f"{package.name} has CUDA sources, but its build compiled none of them.",
                fix="check whether its setup.py needs an environment variable, or the package has a "
                "separate build script",
            )


def _intact(folder: Path) -> Path | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        noted = json.loads((folder / "wheel.json").read_bytes())
        if sha256_of(wheel := folder / str(noted["name"])) == noted["sha256"]:
            return wheel
    return None
