"""Written by envsmith. pip calls this to build the package, in Python 3.6 or later."""

import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# pip sets these to hide the environment's packages from a build, itself included.
_ISOLATING = ("PYTHONPATH", "PYTHONNOUSERSITE")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    stack = json.loads(Path("stack.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        wheels = {each["name"]: _download(each, Path(scratch)) for each in stack["wheels"]}
        wheel: Path = import_module("backend").assemble(stack, wheels, Path(wheel_directory))
    return wheel.name


def _download(wheel: "dict[str, str]", folder: Path) -> Path:
    """pip knows the site's index, proxy and certificates, and checks the hash."""
    python, abi, platform = (tag.split(".")[-1] for tag in Path(wheel["filename"]).stem.split("-")[-3:])
    listing = folder / "requirements.txt"
    listing.write_text("{name}=={version} --hash=sha256:{sha256}".format(**wheel), encoding="utf-8")
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--quiet"]
    if platform != "any":
        command += ["--python-version", python[2:], "--abi", abi, "--platform", platform]
    env = {name: value for name, value in os.environ.items() if name not in _ISOLATING}
    subprocess.run([*command, "--requirement", str(listing), "--dest", str(folder)], env=env, check=True)
    return folder / wheel["filename"]
