"""What programs pass to the API, in the types that the model has. Anything else is an InputError."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import TypeVar

from envsmith.errors import InputError
from envsmith.hardware import names, values
from envsmith.hardware.target import is_wsl
from envsmith.model import Capability, Gpu, Request, Target

_Value = TypeVar("_Value")


def wrong(name: str, value: object, wanted: str) -> InputError:
    shown = repr(value) if isinstance(value, int | float | None) else f"this {type(value).__name__}"
    return InputError(f"{name} cannot be {shown}", hint=f"give {wanted}")


def optional(convert: Callable[[object, str], _Value], value: object, name: str) -> _Value | None:
    return None if value is None else convert(value, name)


def several(convert: Callable[[object, str], _Value], value: object, name: str) -> tuple[_Value, ...]:
    """One value counts as a list of one."""
    listed = value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    return () if value is None else tuple(convert(each, name) for each in listed)


def as_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise wrong(name, value, 'text; a version needs quotes too, since the number 2.10 is "2.1"')
    return value


def as_path(value: object, name: str) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or "\0" in text:
        raise wrong(name, value, "a path, as text or a Path")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)


def as_request(value: object, name: str) -> Request:
    if isinstance(value, str):
        return Request().with_release(value)
    if not isinstance(value, Request):
        raise wrong(name, value, 'a Request, or a version as text, such as "2.10"')
    variables = value.variables.items() if isinstance(value.variables, Mapping) else value.variables
    releases = {name: as_text(text, f"Request.{name}") for name, text in value.releases.items()}
    return replace(
        value.with_releases(releases),
        python=optional(as_text, value.python, "Request.python"),
        cuda=optional(as_text, value.cuda, "Request.cuda"),
        flavor=optional(as_text, value.flavor, "Request.flavor"),
        wheel=optional(as_path, value.wheel, "Request.wheel"),
        pip=several(_as_text_or_path, value.pip, "Request.pip"),
        conda=several(as_text, value.conda, "Request.conda"),
        channels=several(_as_text_or_path, value.channels, "Request.channels"),
        exclude_newer=optional(_as_day, value.exclude_newer, "Request.exclude_newer"),
        variables=several(_as_variable, variables, "Request.variables"),
        name=optional(as_text, value.name, "Request.name"),
        folder=optional(as_path, value.folder, "Request.folder"),
        compiler=optional(_as_flag, value.compiler, "Request.compiler"),
        nvcc=optional(as_path, value.nvcc, "Request.nvcc"),
    )


def checked_target(target: Target) -> Target:
    driver = optional(as_text, target.driver, "Target.driver")
    glibc = optional(as_text, target.glibc, "Target.glibc")
    platform = as_text(target.platform, "Target.platform")
    return replace(
        target,
        platform=values.parse_platform(platform),
        gpus=as_gpus(target.gpus, "Target.gpus"),
        driver=driver and values.parse_driver(driver),
        glibc=glibc and values.parse_glibc(glibc),
        wsl=target.wsl or is_wsl(platform),
        options=target.options if isinstance(target.options, tuple) else tuple(target.options),
        warnings=tuple(target.warnings),
    )


def as_gpu_or_name(value: object, name: str) -> Gpu | str:
    if isinstance(value, str):
        return value
    if not isinstance(value, Gpu):
        raise wrong(name, value, 'a GPU as text, such as "V100" or "8.6", a Gpu, or a list of those')
    capability = _as_capability(value.compute_capability, "Gpu.compute_capability")
    return replace(value, name=as_text(value.name, "Gpu.name"), compute_capability=capability)


def as_gpus(value: object, name: str) -> tuple[Gpu, ...]:
    given = several(as_gpu_or_name, value, name)
    return tuple(chain.from_iterable(names.parse_gpus(g) if isinstance(g, str) else [g] for g in given))


def _as_capability(value: object, name: str) -> Capability:
    match value:
        case [int(major), int(minor)]:
            return Capability(major, minor)
        case str() | float() if capability := names.read_capability(str(value)):
            return capability
    raise wrong(name, value, 'a Capability, or text such as "8.6"')


def _as_text_or_path(value: object, name: str) -> str:
    # A bare folder's name would be taken for that of a package or a channel.
    return str(as_path(value, name).absolute()) if isinstance(value, os.PathLike) else as_text(value, name)


def _as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise wrong(name, value, "True or False")
    return value


def _as_day(value: object, name: str) -> date:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value.strip())
    raise wrong(name, value, 'a date, or text such as "2020-01-31"')


def _as_variable(value: object, name: str) -> tuple[str, str]:
    match value:
        case [str(variable), str(text)]:
            return variable, text
    raise wrong(name, value, 'names and values as text, such as {"TF_CPP_MIN_LOG_LEVEL": "1"}')
