"""Checks of the values that describe a target. Each returns the usual spelling, or raises InputError."""

import re
import sys
from collections.abc import Iterable

from envsmith.errors import InputError
from envsmith.matrix.platforms import platforms
from envsmith.model import Gpu, Platform

DRIVER_PATTERN = r"[1-9][0-9]{2,3}(?:\.[0-9]{1,3}){0,2}"


def parse_driver(text: str) -> str:
    version = text.strip().lower().lstrip("rv")
    # Windows' Device Manager shows driver 536.23 as 31.0.15.3623.
    if windows := re.fullmatch(r"[0-9]{2}\.[0-9]{1,2}\.1([0-9])\.([0-9]{1,4})", version):
        digits = windows[1] + windows[2].zfill(4)
        version = f"{digits[:3]}.{digits[3:]}"
    if re.fullmatch(DRIVER_PATTERN, version):
        return version
    hint = 'give what nvidia-smi prints as "Driver Version", such as 470.82'
    if re.fullmatch(r"[0-9]{1,2}\.[0-9.]+", version):
        hint += "; a CUDA version goes in --cuda"
    raise InputError(f'"{text}" is not an NVIDIA driver version', hint=hint)


def platform_called(text: str) -> Platform | None:
    word = text.strip().lower().replace("_", "-")
    return next((name for name, row in platforms().items() if word in (name, *row.aliases)), None)


def parse_platform(text: str) -> Platform:
    if platform := platform_called(text):
        return platform
    raise InputError(
        f'unsupported platform "{text}"', hint="give linux-64 (WSL too), linux-aarch64 or win-64"
    )


def platform_for(gpus: Iterable[Gpu], otherwise: Platform) -> Platform:
    """Some GPUs exist only in aarch64 machines, so naming one says which platform is meant."""
    return parse_platform("aarch64") if any(gpu.arm_only for gpu in gpus) else otherwise


def parse_glibc(text: str) -> str:
    if match := re.fullmatch(r"(?:glibc[ -]?)?(2\.[0-9]{1,2})(?:[.-][0-9][\w.+~-]*)?", text.strip().lower()):
        return match[1]
    raise InputError(
        f'"{text}" is not a glibc version', hint="give what `ldd --version` prints, such as 2.17"
    )


def default_platform() -> Platform:
    """The platform of a described target: Windows on Windows, and Linux anywhere else."""
    return parse_platform("windows" if sys.platform == "win32" else "linux")
