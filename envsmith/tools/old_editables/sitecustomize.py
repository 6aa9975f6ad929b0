"""Runs at the start of uv's builds in Python 3.6, whose last setuptools cannot build an editable wheel.

It gives that setuptools the hook of PEP 660, which does what `setup.py develop` did.
"""

import os
import re
import sys
import tempfile
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_WHEEL = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_editable(backend: Any, wheel_directory: str, *_: Any, **__: Any) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        info = Path(scratch, backend.prepare_metadata_for_build_wheel(scratch))
        metadata = {file.name: file.read_bytes() for file in info.iterdir() if file.is_file()}
    sys.argv = ["setup.py", "build_ext", "--inplace"]
    backend.run_setup()
    project = import_module("distutils.core")._setup_distribution
    stem = "-".join(re.sub(r"[^\w.+]+", "_", each) for each in (project.get_name(), project.get_version()))
    name = f"{stem}-py3-none-any.whl"
    with import_module("wheel.wheelfile").WheelFile(str(Path(wheel_directory, name)), "w") as wheel:
        for file, content in {**metadata, "WHEEL": _WHEEL}.items():
            wheel.writestr(f"{stem}.dist-info/{file}", content)
        wheel.writestr(f"__editable__.{stem}.pth", _roots(project.package_dir or {}))
    return name


def _roots(folders: Any) -> bytes:
    """A package may also be mapped by its own name, as in {"mine": "src/mine"}."""
    tops = {Path(path).parent if name else Path(path) for name, path in folders.items() if "." not in name}
    return b"".join(os.fsencode(str(each.resolve())) + b"\n" for each in sorted(tops) or [Path()])


class AddHooks:
    """Waits until setuptools' backend is imported, which most Pythons of a build never do."""

    @staticmethod
    def find_spec(name: str, path: Any = None, _: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "setuptools.build_meta" else None
        if spec:
            run = spec.loader.exec_module

            def run_and_add(module: Any) -> None:
                run(module)
                kind = module._BuildMetaBackend
                if hasattr(kind, "build_editable"):
                    return
                kind.build_editable = build_editable
                kind.get_requires_for_build_editable = kind.get_requires_for_build_wheel
                for hook in ("build_editable", "get_requires_for_build_editable"):
                    setattr(module, hook, getattr(kind(), hook))

            spec.loader.exec_module = run_and_add
        return spec


sys.meta_path.insert(0, AddHooks)
