"""What a lock knows beyond its packages: the strings of conda-lock.yml's custom_metadata.

Each key is written and read by name, so the model can change while the files stay. docs/locks.md describes
them. A lock may come from anyone, so each value's type is checked as it is read.
"""

import json
from collections.abc import Mapping
from datetime import date
from typing import Any, TypeVar, get_args

from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import bridge_of, framework_named
from envsmith.matrix.platforms import is_arm, platforms
from envsmith.model import (
    Capability,
    Compiler,
    Gpu,
    Json,
    Note,
    Origin,
    Package,
    Registry,
    Stack,
    StackBuild,
    Target,
    Verdict,
)
from envsmith.released import FRAMEWORK, FRAMEWORKS, released_fields

FORMAT = 2
"""The newest. A lock is written in the oldest format that can hold it, so that older releases read it."""
FORMAT_KEY = "envsmith_format"
_PREFIX = "envsmith_"
T = TypeVar("T")


def write_metadata(lock: Lock) -> dict[str, str]:
    values = {
        "name": lock.name,
        "verdict": lock.verdict,
        "target": {
            "platform": lock.target.platform,
            "driver": lock.target.driver,
            "gpus": [gpu.to_json() for gpu in lock.target.gpus],
        },
        "stack": _write_stack(lock.stack),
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
    if lock.stack.compiler:
        values["compiling"] = {"compiled": lock.compiled, "for_compiler": lock.for_compiler}
    if lock.bridge_sources:
        values["bridge_sources"] = [
            {"name": each.name, "version": each.version, "url": each.url, "sha256": each.sha256}
            for each in lock.bridge_sources
        ]
    encoded = {_PREFIX + key: json.dumps(value, sort_keys=True, default=str) for key, value in values.items()}
    return {"created_by": "envsmith", FORMAT_KEY: str(_format_of(lock))} | encoded


def _format_of(lock: Lock) -> int:
    is_plain = list(lock.stack.releases) == [FRAMEWORK] and not lock.stack.build.runs_on
    return 1 if is_plain and not (is_arm(lock.target.platform) or lock.stack.compiler) else 2


def read_metadata(custom: Mapping[str, str]) -> tuple[Lock, dict[str, Any]]:
    """A lock that still lacks its channels and packages, and each PyPI package's kind."""

    def value(key: str) -> Any:
        return json.loads(custom[_PREFIX + key])

    pypi, compiling = value("pypi"), json.loads(custom.get(f"{_PREFIX}compiling", "{}"))
    lock = Lock(
        name=str(value("name")),
        verdict=_one_of(get_args(Verdict), value("verdict")),
        target=_read_target(value("target")),
        stack=_read_stack(value("stack")),
        inputs=dict(value("inputs")),
        channels=(),
        conda=(),
        pypi=(),
        bridge_sources=tuple(map(_read_wheel, json.loads(custom.get(f"{_PREFIX}bridge_sources", "[]")))),
        variables=tuple((name, _as(str, text)) for name, text in value("variables").items()),
        cutoff=_day(pypi["cutoff"]),
        lifted={name: _day(day) for name, day in pypi["lifted"].items()},
        beyond_pip=_texts(pypi["beyond_pip"]),
        extra_index=_text_or_none(pypi["extra_index"]),
        megabytes={name: int(size) for name, size in value("megabytes").items()},
        warnings=tuple(
            Note(code=_as(str, note["code"]), message=_as(str, note["message"])) for note in value("warnings")
        ),
        projects={
            name: list(map(str, lines))
            for name, lines in json.loads(custom.get(f"{_PREFIX}projects", "{}")).items()
        },
        compiled=_texts(compiling.get("compiled", [])),
        for_compiler=_texts(compiling.get("for_compiler", [])),
    )
    return lock, dict(pypi["kinds"])


def _write_stack(stack: Stack) -> Json:
    """Format 1 has its one framework's build among the stack's own keys. The others go under `builds`."""
    builds = {build.framework: _write_build(build) for build in stack.builds}
    written = {
        **builds.pop(FRAMEWORK, {}),
        "builds": builds,
        "python": stack.python,
        "min_driver": stack.min_driver,
        "packages": [
            {"source": p.source, "name": p.name, "version": p.version, "build": p.build, "sha256": p.sha256}
            for p in stack.packages
        ],
        "compiles_kernels": stack.compiles_kernels,
        "glibc": stack.glibc,
        "cutoff": stack.cutoff,
        "base_cutoff": stack.base_cutoff,
        "bounds": stack.bounds,
        "companions": stack.companions,
        "requirements": stack.requirements,
        "variables": stack.variables,
        "missing_channel": stack.missing_channel,
        "compiler": stack.compiler and _write_compiler(stack.compiler),
    }
    return {key: value for key, value in written.items() if value}


def _write_build(build: StackBuild) -> Json:
    written = {
        build.framework: build.release,
        "distribution": build.distribution,
        "variant": build.variant,
        "origin": build.origin != "pypi" and build.origin,
        "flavor": build.flavor,
        "runs_on": build.runs_on,
        "own_wheel": build.own_wheel,
        "cuda": build.cuda,
        "cudnn": build.cudnn,
        "libraries": build.libraries,
        "kernels": build.kernels,
        "links_driver": build.links_driver,
        "needs_avx": build.needs_avx,
    }
    return {key: value for key, value in written.items() if value}


def _read_build(name: str, data: Json) -> StackBuild:
    framework = framework_named(name)
    build = StackBuild(
        framework=name,
        title=framework.title,
        release=_as(str, data[name]),
        distribution=_as(str, data["distribution"]),
        variant=_text_or_none(data.get("variant")),
        origin=_one_of(get_args(Origin), data.get("origin", "pypi")),
        flavor=_text_or_none(data.get("flavor")),
        runs_on=_text_or_none(data.get("runs_on")),
        own_wheel=_as(bool, data.get("own_wheel", False)),
        cuda=_text_or_none(data.get("cuda")),
        cudnn=_text_or_none(data.get("cudnn")),
        libraries=_texts(data.get("libraries", [])),
        kernels=tuple((code, ptx, isa) for code, ptx, isa in map(_texts, data.get("kernels", []))),
        links_driver=_as(bool, data.get("links_driver", False)),
        needs_avx=_as(bool, data.get("needs_avx", False)),
    )
    if bool(build.runs_on) != bool(bridge_of(build)):
        raise ValueError(f"unexpected flavor {build.flavor!r}")
    if build.origin == "index" and not (framework.own_index and build.variant):
        raise ValueError(f"unexpected origin {build.origin!r}")
    return build


def _read_stack(data: Json) -> Stack:
    others = data.get("builds", {})
    described = others | ({FRAMEWORK: data} if FRAMEWORK in data or not others else {})
    builds = tuple(_read_build(name, described[name]) for name in sorted(described, key=FRAMEWORKS.index))
    return Stack(
        builds=builds,
        python=_as(str, data["python"]),
        min_driver=_text_or_none(data.get("min_driver")),
        packages=tuple(map(_read_package, data.get("packages", []))),
        compiles_kernels=_as(bool, data.get("compiles_kernels", False)),
        glibc=_text_or_none(data.get("glibc")),
        cutoff=_day(data.get("cutoff")),
        base_cutoff=_day(data.get("base_cutoff")),
        bounds=_texts(data.get("bounds", [])),
        companions=_texts(data.get("companions", [])),
        requirements=_texts(data.get("requirements", [])),
        variables=tuple((name, text) for name, text in map(_texts, data.get("variables", []))),
        missing_channel=_text_or_none(data.get("missing_channel")),
        compiler=_read_compiler(data["compiler"]) if "compiler" in data else None,
        **released_fields(builds),
    )


def _write_compiler(compiler: Compiler) -> Json:
    return compiler.to_json() | {"root": compiler.root, "conda": compiler.conda, "wheels": compiler.wheels}


def _read_compiler(data: Json) -> Compiler:
    compiler = Compiler(
        gcc=_as(str, data["gcc"]),
        nvcc=_text_or_none(data["nvcc"]),
        source=_text_or_none(data["source"]),
        declared=_as(bool, data["declared"]),
        root=_text_or_none(data["root"]),
        static_runtime=_as(bool, data["static_runtime"]),
        architectures=_texts(data["architectures"]),
        conda=_texts(data["conda"]),
        wheels=_texts(data["wheels"]),
    )
    for each in compiler.architectures:
        Capability.parse(each.removesuffix("+PTX"))
    if compiler.nvcc and not (compiler.root and compiler.architectures):
        raise ValueError("the compiler lacks its root or its architectures")
    return compiler


def _read_package(data: Json) -> Package:
    return Package(
        source=_one_of(get_args(Registry), data["source"]),
        name=_as(str, data["name"]),
        version=_as(str, data["version"]),
        build=_text_or_none(data.get("build")),
        sha256=_text_or_none(data.get("sha256")),
    )


def _read_wheel(data: Json) -> PypiPackage:
    name, version, url, sha256 = (_as(str, data[key]) for key in ("name", "version", "url", "sha256"))
    return PypiPackage(name=name, version=version, kind="wheel", url=url, sha256=sha256)


def _read_target(data: Json) -> Target:
    gpus = tuple(
        Gpu(
            name=_as(str, gpu["name"]),
            compute_capability=Capability.parse(gpu["compute_capability"]),
            arm_only=_as(bool, gpu.get("arm_only", False)),
        )
        for gpu in data["gpus"]
    )
    platform = _one_of(tuple(platforms()), data["platform"])
    return Target(platform=platform, driver=_text_or_none(data["driver"]), gpus=gpus)


def _as(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise ValueError(f"unexpected value {value!r}")
    return value


def _one_of(allowed: tuple[str, ...], value: Any) -> Any:
    if value not in allowed:
        raise ValueError(f"unexpected value {value!r}")
    return value


def _text_or_none(value: object) -> str | None:
    return None if value is None else _as(str, value)


def _texts(values: object) -> tuple[str, ...]:
    return tuple(_as(str, each) for each in _as(list, values))


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
