"""Builds the envsmith-tf1 wheel from this folder and from TensorFlow 1.15's own wheels.

envsmith calls `assemble`, and so does pip through an environment.yml,
in Python 3.6 or later with nothing installed.
"""

import base64
import hashlib
import re
import runpy
import zipfile
from pathlib import Path
from typing import Any

NAME = "envsmith-tf1"

_HERE = Path(__file__).resolve().parent
_PACKAGE = "envsmith_tf1"
_ORIGINALS = f"{_PACKAGE}/originals"
_UNIX = 3
# TensorFlow's wheel has no licence file of its own. This one is the same licence's unaltered text.
_APACHE_LICENCE = "tensorflow_core/include/external/absl_py/absl/LICENSE"
_NOTICE = """The files in this folder are unchanged copies from the wheels named below.
They are copyright The TensorFlow Authors, under the Apache License 2.0, which is in LICENSE.

"""
# The releases of TensorBoard and Estimator that pip installs with each series of TensorFlow.
_TENSORBOARD = {6: "1.6.0", 7: "1.7.0", 8: "1.8.0", 9: "1.9.0", 10: "1.10.0", 11: "1.11.0", 12: "1.12.2"}
_TENSORBOARD.update({13: "1.13.1", 14: "1.14.0", 15: "1.15.0"})
_ESTIMATOR = {13: "1.13.0", 14: "1.14.0", 15: "1.15.1"}


def assemble(stack: "dict[str, Any]", wheels: "dict[str, Path]", folder: Path) -> Path:
    """Writes the wheel into `folder`. `wheels` has a checked file for each name in the stack's wheels."""
    release = stack["release"]
    files = {
        path.relative_to(_HERE).as_posix(): path.read_bytes().replace(b"\r\n", b"\n")
        for path in (_HERE / _PACKAGE).rglob("*.py")
    }
    files[f"{_PACKAGE}/release.py"] = f'RELEASE = "{release}"\n'.encode()
    files[f"{_PACKAGE}/py.typed"] = b""
    files[f"{_PACKAGE}.pth"] = f"import {_PACKAGE}.startup; {_PACKAGE}.startup.start()\n".encode()
    for name, version in answered_distributions(release).items():
        # With no RECORD beside these, pip refuses to uninstall or replace the distribution.
        info = f"{_PACKAGE}/installed/{_info_folder(name, version)}"
        files[f"{info}/METADATA"] = _metadata(name, version, f"Provided by {NAME}")
        files[f"{info}/INSTALLER"] = b"envsmith\n"
    files.update(_originals(wheels))
    sources = "".join(f"{wheel['filename']}\n" for wheel in stack["wheels"])
    files[f"{_ORIGINALS}/NOTICE"] = (_NOTICE + sources).encode()
    return _write_wheel(files, release, folder)


def answered_distributions(release: str) -> "dict[str, str]":
    """What pip and pkg_resources find installed, in front of the base's distributions."""
    series = re.fullmatch(r"1\.(\d+)\.\d+(rc\d+)?", release)
    if not series:
        raise ValueError(f"{release!r} is not a release of TensorFlow 1")
    found = {"tensorflow": release, "tensorflow-gpu": release}
    for name, versions in (("tensorboard", _TENSORBOARD), ("tensorflow-estimator", _ESTIMATOR)):
        if int(series.group(1)) in versions:
            found[name] = versions[int(series.group(1))]
    return found


def _originals(wheels: "dict[str, Path]") -> "dict[str, bytes]":
    tables = runpy.run_path(str(_HERE / _PACKAGE / "tables.py"))
    modules = {
        name.replace(".", "/") + ".py" for name in (*tables["OLD_MODULES"], *tables["OLD_DEFINITIONS"])
    }
    packages = tuple(name.replace(".", "/") + "/" for name in tables["OLD_PACKAGES"])
    files = {}
    for name in ("tensorflow", "tensorflow-estimator"):
        with zipfile.ZipFile(wheels[name]) as wheel:
            if name == "tensorflow":
                files[f"{_ORIGINALS}/LICENSE"] = wheel.read(_APACHE_LICENCE)
            for member in wheel.namelist():
                path = re.sub(r"^tensorflow_core/", "tensorflow/", member)
                if path in modules or (path.startswith(packages) and path.endswith((".py", ".csv"))):
                    files[f"{_ORIGINALS}/{path}"] = wheel.read(member)
    return files


def _info_folder(name: str, version: str) -> str:
    return f"{name.replace('-', '_')}-{version}.dist-info"


def _metadata(name: str, version: str, summary: str) -> bytes:
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: {summary}\n".encode()


def _write_wheel(contents: "dict[str, bytes]", version: str, folder: Path) -> Path:
    """The same bytes on every machine: sorted, undated, and not compressed, since zlibs differ."""
    info = _info_folder(NAME, version)
    files = dict(sorted(contents.items()))
    files[f"{info}/METADATA"] = _metadata(NAME, version, "TensorFlow 1's API on TensorFlow 2's binaries")
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = [f"{path},sha256={_digest(content)},{len(content)}\n" for path, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{_PACKAGE}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(target, "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = _UNIX, 0o100644 << 16
            wheel.writestr(entry, content)
    return target


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
