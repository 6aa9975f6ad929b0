"""The build of an installed framework as its files are now, whatever the package records claim."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.binaries.contents import Binary, Contents, Search, is_library, read_binary
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.verifying.habits import habits_of
from envsmith.verifying.installation import Installation, distributions_in

# What a variant or conda-forge adds to a release's number. A nightly's a0 or .dev stays.
_SAME_RELEASE = re.compile(r"(\d+(?:\.\d+)*)(?:\.post\d{3})?(?:\+(?:cpu|cu\d+)[\w.]*)?")


@dataclass(frozen=True, kw_only=True)
class InstalledBuild:
    installation: Installation
    build: Build
    binaries: list[Binary]


def read_build(installation: Installation, matrix: Matrix) -> InstalledBuild:
    folder, framework = installation.folder, installation.framework
    assert folder
    search, habits = measuring_of(framework.name).SEARCH, habits_of(framework)
    tops = [top for pattern in habits.folders for top in sorted(folder.glob(pattern))]
    files = {path.relative_to(folder).as_posix(): path for top in tops for path in sorted(top.rglob("*"))}
    binaries = dict(_binaries(files.items(), search))
    if not any(each.name.startswith(habits.opener) for each in binaries.values()):
        shared = installation.prefix / installation.platform.conda_libraries
        moved = (path for pattern in habits.conda_libraries for path in sorted(shared.glob(pattern)))
        binaries |= _binaries(((f"lib/{path.name}", path) for path in moved), search)
    # A wheel may hold one library under several file names.
    binaries = dict({each.name: (name, each) for name, each in binaries.items()}.values())
    texts = {
        name: path.read_text(errors="replace")
        for name, path in files.items()
        if re.search(search.texts, name) and _counts(name, path, search)
    }
    name = _owner(installation, folder)
    distribution = installation.packages.get(name)
    texts[f"{name}.dist-info/METADATA"] = (distribution and distribution.read_text("METADATA")) or ""
    # With the paths of a wheel, so that the name of the environment's folder says nothing of the build.
    inside = tuple(replace(each, path=name) for name, each in binaries.items())
    contents = Contents(binaries=inside, texts=texts)
    version = distribution.version if distribution else "0"
    plain = _SAME_RELEASE.fullmatch(version) if framework.has_variants else None
    row = {
        "name": name,
        "version": plain[1] if plain else version,
        "platform": installation.platform.name,
        "pythons": installation.python_version,
        "glibc": contents.newest_glibc(),
        "variant": CPU if framework.has_variants else None,
    }
    described = describe_build(framework.name, contents, installation.platform.library_name)
    build = _completed(Build.from_row(row | described), matrix)
    return InstalledBuild(installation=installation, build=build, binaries=list(binaries.values()))


def _counts(name: str, path: Path, search: Search) -> bool:
    return not (re.search(search.skip, name) or path.is_symlink()) and path.is_file()


def _binaries(files: Iterable[tuple[str, Path]], search: Search) -> Iterator[tuple[str, Binary]]:
    for name, path in files:
        wanted = is_library(name) and _counts(name, path, search)
        if wanted and (binary := read_binary(path, search, path=str(path))):
            yield name, binary


def _completed(build: Build, matrix: Matrix) -> Build:
    """The installed files do not say which of NVIDIA's wheels it asks for, but the matrix's row does."""
    build = build._replace(flavor=matrix.flavor_of(build.distribution))
    published = matrix.builds.get(build.version, ())
    twin = next((b for b in published if (b.platform, b.cuda) == (build.platform, build.cuda)), None)
    return build._replace(and_cuda=twin.and_cuda, floors=twin.floors) if twin else build._replace(own=True)


def _owner(installation: Installation, folder: Path) -> str:
    """Of several distributions that write the same module, the one that was installed last."""

    def installed(name: str) -> float:
        files = installation.packages[name].files or ()
        record = next((Path(str(f.locate())) for f in files if f.name in ("RECORD", "PKG-INFO")), None)
        return record.stat().st_ctime if record and record.exists() else 0

    names = distributions_in(folder, installation.framework) or installation.recorded
    return max(names, key=installed, default=installation.framework.plain)
