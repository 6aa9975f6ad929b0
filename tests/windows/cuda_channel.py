"""A channel whose CUDA packages are laid out like conda-forge's for Windows, and hold NVIDIA's real DLLs."""

import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path

import zstandard

from envsmith.scanning.index import Index
from envsmith.system.http import download, open_session
from envsmith.system.settings import load_settings


def write_channel(folder, matrix):
    """The feedstocks put the DLLs in Library/bin, and libdevice in DLLs."""
    toolkit = next(each for each in matrix.toolkits["win-64"] if each.registry == "pypi")
    cudnn = next(each for each in matrix.cudnns["win-64"] if each.registry == "pypi")
    records = {}
    for name, version, bundle in (("cudatoolkit", "11.2.2", toolkit), ("cudnn", "8.1.0.77", cudnn)):
        index = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "subdir": "win-64",
            "depends": [],
        }
        path = _package(folder / "win-64", index, _members(bundle.packages, folder))
        with path.open("rb") as file:
            digests = {
                kind: (file.seek(0), hashlib.file_digest(file, kind).hexdigest())[1]
                for kind in ("md5", "sha256")
            }
        records[path.name] = index | digests | {"size": path.stat().st_size}
    for subdir, packages in (("win-64", records), ("noarch", {})):
        (folder / subdir).mkdir(exist_ok=True)
        (folder / subdir / "repodata.json").write_text(
            json.dumps({"packages": {}, "packages.conda": packages})
        )


def _members(packages, scratch):
    settings = load_settings()
    session = open_session(settings)
    for package in packages:
        file = next(each for each in Index(settings).wheels(package.name) if each.sha256 == package.sha256)
        download(session, file.url, wheel := scratch / "one.whl", file.sha256)
        with zipfile.ZipFile(wheel) as archive:
            for entry in archive.infolist():
                if place := {".dll": "Library/bin", ".bc": "DLLs"}.get(Path(entry.filename).suffix):
                    yield f"{place}/{Path(entry.filename).name}", entry.file_size, archive.open(entry)
        wheel.unlink()


def _package(folder, index, members):
    folder.mkdir(parents=True, exist_ok=True)
    stem, paths = "{name}-{version}-{build}".format(**index), []

    def info():
        described = {"info/index.json": index, "info/paths.json": {"paths": paths, "paths_version": 1}}
        for name, data in ((name, json.dumps(value).encode()) for name, value in described.items()):
            yield name, len(data), io.BytesIO(data)

    with zipfile.ZipFile(path := folder / f"{stem}.conda", "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        for part, files in (("pkg", members), ("info", info())):
            with (
                archive.open(f"{part}-{stem}.tar.zst", "w") as inner,
                zstandard.ZstdCompressor(level=-1).stream_writer(inner) as stream,
                tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20) as tar,
            ):
                for name, size, file in files:
                    member = tarfile.TarInfo(name)
                    member.size = size
                    tar.addfile(member, file)
                    paths += [{"_path": name, "path_type": "hardlink"}] * (part == "pkg")
    return path
