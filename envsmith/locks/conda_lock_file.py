"""Reading conda-lock.yml, quickly and without conda-lock."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote

import yaml

from envsmith.errors import InputError
from envsmith.locks.inputs import digest
from envsmith.locks.lock import CondaPackage, Lock, PypiKind, PypiPackage
from envsmith.locks.metadata import FORMAT, FORMAT_KEY, read_metadata
from envsmith.matrix.frameworks import bridge_of
from envsmith.model import Json
from envsmith.system.credentials import withhold
from envsmith.system.files import read_text
from envsmith.system.safety import check_name, check_variable
from envsmith.system.secrets import redact_all

FILE_NAME = "conda-lock.yml"
OWN_DIGEST = "envsmith_digest"
ENVIRONMENT_DIGEST = "envsmith_environment_digest"
MOST_BYTES = 8 << 20
_DEEPEST = 16
_MOST_VALUES = 200_000
_WORD = re.compile(r"\w[\w.+!-]*", re.ASCII)
_NUMBER = re.compile(r"\d{1,5}(\.\d{1,5})*", re.ASCII)
_REQUIREMENT = re.compile(r"\w[\w .,<>=!~*-]*")
_AGAIN = "write it again with `envsmith lock`"


def load_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MOST_BYTES), path)


def parse_yaml(text: str, path: Path) -> Any:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        depth = 0
        for count, event in enumerate(yaml.parse(text, loader)):
            if count > _MOST_VALUES:
                raise InputError(f"{path} has over {_MOST_VALUES:,} values, which no lock has", hint=_AGAIN)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                raise InputError(f"{path} has YAML aliases or deep nesting, which no lock has", hint=_AGAIN)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        raise InputError(
            f"{where}: this is not valid YAML", hint=f"if a merge conflict caused this, {_AGAIN}"
        ) from None


def own_digest(data: Json) -> str:
    """Of the content, not the bytes, so that git's line endings and a formatter change nothing."""
    custom = {key: value for key, value in data["metadata"]["custom_metadata"].items() if key != OWN_DIGEST}
    return digest(data | {"metadata": data["metadata"] | {"custom_metadata": custom}})


def parse_conda_lock(data: Any, path: Path) -> Lock:
    try:
        custom = data["metadata"]["custom_metadata"]
        version = int(custom[FORMAT_KEY])
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a lock that envsmith wrote", hint="make one with `envsmith lock`"
        ) from None
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a newer envsmith", hint="upgrade envsmith")
    try:
        known, kinds = read_metadata(custom)
        # Release 0.1.0 left tokens in locks. They are used for downloads, and left out of any copy.
        inputs = known.inputs | {
            key: sorted(set(redact_all(specs))) if key != "channels" else redact_all(specs)
            for key, specs in known.inputs.items()
            if key in ("pip", "conda", "channels")
        }
        lock = replace(
            known,
            inputs=inputs,
            extra_index=redact_all(known.extra_index),
            channels=tuple(
                withhold(_checked(channel["url"], re.compile(r"\S+")), from_lock=True)
                for channel in data["metadata"]["channels"]
            ),
            conda=tuple(_conda(entry) for entry in data["package"] if entry["manager"] == "conda"),
            pypi=tuple(
                _pypi(entry, kinds, path.parent) for entry in data["package"] if entry["manager"] == "pip"
            ),
        )
        check_name(lock.name, "lock")
        _check_bridge(lock)
        for name, _ in lock.variables:
            check_variable(name, foreign=False)
        for line in (*lock.stack.bounds, *lock.stack.companions):
            _checked(line, _REQUIREMENT)
        stack = lock.stack
        for number in (stack.python, *filter(None, (stack.glibc, stack.min_driver, lock.target.driver))):
            _checked(number, _NUMBER)
        names = [word for build in stack.builds for word in (build.release, build.distribution)]
        names += [word for b in stack.builds for word in (b.variant, b.cuda, b.cudnn) if word]
        for word in (*names, *lock.lifted):
            _checked(word, _WORD)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}", hint=_AGAIN) from None
    return lock


def _checked(text: str, pattern: re.Pattern[str]) -> str:
    """These values become file names and lines for uv, and a lock may come from anyone."""
    if not pattern.fullmatch(text):
        raise ValueError(f"unexpected value {text!r}")
    return text


def _check_bridge(lock: Lock) -> None:
    build = lock.stack.build
    if not (bridge := bridge_of(build)):
        return
    _checked(str(build.runs_on), _WORD)
    if not any((each.name, each.kind) == (build.distribution, "wheel") for each in lock.pypi):
        raise ValueError(f"it has no wheel of {build.distribution}")
    if len(lock.bridge_sources) != len(bridge.takes_from):
        raise ValueError("it lacks the wheels that its flavor is built from")
    for line in lock.stack.requirements:
        _checked(line, _REQUIREMENT)
    for wheel in lock.bridge_sources:
        _url({"url": wheel.url})
        _hash({"hash": {"sha256": wheel.sha256}}, "sha256", 64)
        for word in (wheel.name, wheel.version, wheel.file_name):
            _checked(word, _WORD)


def _url(entry: Json) -> str:
    url = _checked(entry["url"], re.compile(r"(git\+)?(https?|file|ssh|git)://((?!\$\{)\S)+"))
    return withhold(url, from_lock=True)


def _hash(entry: Json, name: str, length: int) -> str:
    return _checked(str(entry["hash"][name]), re.compile(f"[0-9a-f]{{{length}}}"))


def _conda(entry: Json) -> CondaPackage:
    url = _url(entry)
    stem = unquote(url.rpartition("/")[2]).removesuffix(".conda").removesuffix(".tar.bz2")
    return CondaPackage(
        name=_checked(entry["name"], _WORD),
        version=_checked(entry["version"], _WORD),
        build=_checked(stem.rpartition("-")[2], _WORD),
        url=url,
        sha256=_hash(entry, "sha256", 64) if "sha256" in entry["hash"] else None,
        md5=_hash(entry, "md5", 32),
        depends=tuple(sorted((str(name), str(spec)) for name, spec in entry["dependencies"].items())),
    )


def _pypi(entry: Json, kinds: dict[str, Any], folder: Path) -> PypiPackage:
    name, version = _checked(entry["name"], _WORD), _checked(entry["version"], _WORD)
    kind = kinds.get(name, "wheel")
    if kind not in get_args(PypiKind):
        raise ValueError(f"unexpected value {kind!r}")
    sha256 = None if kind in ("git", "project", "editable") else _hash(entry, "sha256", 64)
    if kind in ("file", "project", "editable"):
        path = (folder / entry["url"].removeprefix("file:")).resolve()
        return PypiPackage(name=name, version=version, kind=kind, path=path, sha256=sha256)
    return PypiPackage(name=name, version=version, kind=kind, url=_url(entry), sha256=sha256)
