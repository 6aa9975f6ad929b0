"""What a lock knows beyond its packages, as the strings of conda-lock.yml's custom_metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from datetime import date
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from envsmith.locks.lock import Lock
from envsmith.model import Capability, Gpu, Json, Note, Package, Stack, Target

FORMAT = 1
FORMAT_KEY = "envsmith_format"
_PREFIX = "envsmith_"


def write_metadata(lock: Lock) -> dict[str, str]:
    target = {key: lock.target.to_json()[key] for key in ("platform", "driver", "gpus")}
    values = {
        "name": lock.name,
        "verdict": lock.verdict,
        "target": target,
        "stack": {key: value for key, value in asdict(lock.stack).items() if value},
        "inputs": lock.inputs,
        "variables": dict(lock.variables),
        "pypi": {
            "cutoff": lock.cutoff,
            "lifted": lock.lifted,
            "kinds": {package.name: package.kind for package in lock.pypi if package.kind != "wheel"},
            "beyond_pip": lock.beyond_pip,
            "extra_index": lock.extra_index,
        },
        "megabytes": lock.megabytes,
        "warnings": [note.to_json() for note in lock.warnings],
    }
    if lock.projects:
        values["projects"] = lock.projects
    encoded = {_PREFIX + key: json.dumps(value, sort_keys=True, default=str) for key, value in values.items()}
    return {"created_by": "envsmith", FORMAT_KEY: str(FORMAT)} | encoded


def read_metadata(custom: Mapping[str, str]) -> tuple[Json, dict[str, Any]]:
    """The fields of a Lock other than its channels and packages, and each PyPI package's kind."""

    def value(key: str) -> Any:
        return json.loads(custom[_PREFIX + key])

    pypi = value("pypi")
    known = {
        "name": str(value("name")),
        "verdict": value("verdict"),
        "target": _target(value("target")),
        "stack": _stack(value("stack")),
        "inputs": dict(value("inputs")),
        "variables": tuple(value("variables").items()),
        "cutoff": _day(pypi["cutoff"]),
        "lifted": {name: _day(day) for name, day in pypi["lifted"].items()},
        "beyond_pip": tuple(pypi["beyond_pip"]),
        "extra_index": pypi["extra_index"],
        "megabytes": {name: int(size) for name, size in value("megabytes").items()},
        "warnings": tuple(Note(code=note["code"], message=note["message"]) for note in value("warnings")),
        "projects": {
            name: list(map(str, lines))
            for name, lines in json.loads(custom.get(f"{_PREFIX}projects", "{}")).items()
        },
    }
    for name, each in known.items():
        if not _fits(each, Lock.__annotations__[name]):
            raise ValueError(f"unexpected {name}")
    return known, dict(pypi["kinds"])


def _fits(value: Any, annotation: Any) -> bool:
    """Whether a value is as its field is annotated. A lock may come from anyone."""
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Literal:
        return value in inner
    if kind in (Union, UnionType):
        return any(_fits(value, each) for each in inner)
    if kind is tuple and isinstance(value, tuple):
        shapes = inner[:1] * len(value) if Ellipsis in inner else inner
        return len(shapes) == len(value) and all(map(_fits, value, shapes))
    if is_dataclass(value):
        return all(_fits(getattr(value, each.name), each.type) for each in fields(value))
    return isinstance(value, kind)


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


def _target(data: Json) -> Target:
    gpus = [
        Gpu(name=gpu["name"], compute_capability=Capability.parse(gpu["compute_capability"]))
        for gpu in data["gpus"]
    ]
    return Target(platform=data["platform"], driver=data["driver"], gpus=tuple(gpus))


def _stack(data: Json) -> Stack:
    values = {each.name: data[each.name] for each in fields(Stack) if each.name in data}
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
    values["packages"] = tuple(Package(**package) for package in data.get("packages", ()))
    values |= {key: tuple(map(tuple, data.get(key, ()))) for key in ("variables", "kernels")}
    values["cutoff"] = _day(data.get("cutoff"))
    return Stack(**values)
