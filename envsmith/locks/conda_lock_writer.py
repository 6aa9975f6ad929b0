"""Writing conda-lock.yml, with its keys in the order that conda-lock gives them.

conda-lock itself takes longer to import than a lock takes to solve, so only the tests ask its models.
"""

from pathlib import Path

from envsmith.locks import environment_file
from envsmith.locks.conda_lock_file import ENVIRONMENT_DIGEST, OWN_DIGEST, own_digest
from envsmith.locks.inputs import digest
from envsmith.locks.lock import CondaPackage, Lock, PypiPackage
from envsmith.locks.metadata import write_metadata
from envsmith.model import Json

_HEADER = """{mark} Do not edit: `envsmith lock` writes it again.
# Build it with `envsmith create --lock FOLDER`. conda-lock and micromamba install it too, but then
# set the variables that environment.yml lists, or {title} may not find its CUDA libraries.
"""
_NO_BRIDGE = "# From this file they install {base} alone. For {build} on it, give them environment.yml.\n"
_ALWAYS_INSTALLED = {"category": "main", "optional": False}


def render_conda_lock(lock: Lock, folder: Path) -> str:
    platform = lock.target.platform
    packages = [_conda(package, platform) for package in lock.conda]
    packages += [_pypi(package, platform, folder) for package in lock.pypi]
    custom = write_metadata(lock) | {ENVIRONMENT_DIGEST: digest(environment_file.environment_data(lock))}
    metadata = {
        "content_hash": {platform: digest([[each["url"], each["hash"].get("sha256")] for each in packages])},
        "channels": [{"url": channel, "used_env_vars": []} for channel in lock.channels],
        "platforms": [platform],
        "sources": [environment_file.FILE_NAME],
        "custom_metadata": custom,
    }
    data = {"version": 1, "metadata": metadata, "package": [each | _ALWAYS_INSTALLED for each in packages]}
    custom[OWN_DIGEST] = own_digest(data)
    header = _HEADER.format(mark=environment_file.MARK, title=lock.stack.build.title)
    if lock.stack.build.runs_on:
        header += _NO_BRIDGE.format(build=lock.stack.build, base=lock.stack.build.runs_on)
    return header + environment_file.as_yaml(data)


def _conda(package: CondaPackage, platform: str) -> Json:
    return {
        "name": package.name,
        "version": package.version,
        "manager": "conda",
        "platform": platform,
        "dependencies": dict(package.depends),
        "url": package.url,
        "hash": {"md5": package.md5} | ({"sha256": package.sha256} if package.sha256 else {}),
    }


def _pypi(package: PypiPackage, platform: str, folder: Path) -> Json:
    url = f"file:{environment_file.relative_to(package.path, folder)}" if package.path else package.url
    return {
        "name": package.name,
        "version": package.version,
        "manager": "pip",
        "platform": platform,
        "dependencies": {},
        "url": url,
        # conda-lock puts a git package's commit here, and micromamba wants some hash.
        "hash": {"sha256": package.sha256 or package.commit or digest(url)},
        **({} if package.from_index else {"source": {"type": "url", "url": url}}),
    }
