"""Writing conda-lock.yml through conda-lock's own models.

Importing them is slow, so only this module does.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from envsmith.locks import environment_file
from envsmith.locks.conda_lock_file import ENVIRONMENT_DIGEST, OWN_DIGEST, own_digest
from envsmith.locks.inputs import digest
from envsmith.locks.lock import CondaPackage, Lock, PypiPackage
from envsmith.locks.metadata import write_metadata

_HEADER = f"""{environment_file.MARK} Do not edit: `envsmith lock` writes it again.
# Build it with `envsmith create --lock FOLDER`. conda-lock and micromamba install it too, but then
# set the variables that environment.yml lists, or TensorFlow may not find its CUDA libraries.
"""


def _import_models() -> Any:
    """Without the packages around them, which load all of conda-lock and search PATH for a conda."""
    if "conda_lock" in sys.modules:
        return import_module("conda_lock.lockfile.v1.models")
    try:
        for package in ("conda_lock", "conda_lock.lockfile"):
            spec = find_spec(package)
            assert spec
            sys.modules[package] = module_from_spec(spec)
        return import_module("conda_lock.lockfile.v1.models")
    finally:
        # A program that uses both envsmith and conda-lock must get the whole of it.
        for name in list(sys.modules):
            if name.partition(".")[0] == "conda_lock":
                del sys.modules[name]


_models = _import_models()


def render_conda_lock(lock: Lock, folder: Path) -> str:
    platform = lock.target.platform
    custom = write_metadata(lock) | {ENVIRONMENT_DIGEST: digest(environment_file.environment_data(lock))}
    packages = [_conda(package, platform) for package in lock.conda]
    packages += [_pypi(package, platform, folder) for package in lock.pypi]
    data = _models.Lockfile(
        package=packages,
        metadata=_models.LockMeta(
            content_hash={platform: digest([[each.url, each.hash.sha256] for each in packages])},
            channels=[_models.Channel(url=channel, used_env_vars=()) for channel in lock.channels],
            platforms=[platform],
            sources=[environment_file.FILE_NAME],
            custom_metadata=custom,
        ),
    ).dict_for_output()
    data["metadata"]["custom_metadata"][OWN_DIGEST] = own_digest(data)
    return _HEADER + environment_file.as_yaml(data)


def _conda(package: CondaPackage, platform: str) -> Any:
    return _models.LockedDependency(
        name=package.name,
        version=package.version,
        manager="conda",
        platform=platform,
        dependencies=dict(package.depends),
        url=package.url,
        hash=_models.HashModel(md5=package.md5, sha256=package.sha256),
        category="main",
        optional=False,
    )


def _pypi(package: PypiPackage, platform: str, folder: Path) -> Any:
    url = f"file:{environment_file.relative_to(package.path, folder)}" if package.path else package.url
    return _models.LockedDependency(
        name=package.name,
        version=package.version,
        manager="pip",
        platform=platform,
        dependencies={},
        url=url,
        # conda-lock puts a git package's commit here, and micromamba wants some hash.
        hash=_models.HashModel(sha256=package.sha256 or package.commit or digest(url)),
        source=None if package.from_index else _models.DependencySource(type="url", url=url),
        category="main",
        optional=False,
    )
