"""Options that mean the same on every command that takes them."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from typer import Argument, Option

from envsmith.released import FRAMEWORKS

AsJson = Annotated[bool, Option("--json", help="Print one JSON object, also on failure.")]
NewName = Annotated[str | None, Option("--name", "-n", metavar="NAME", help="The environment's name.")]
EnvironmentReference = Annotated[str, Argument(metavar="ENV", help="The environment's name, or its folder.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Answer yes to every question.")]


def option(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text)


def output_option(metavar: str, text: str) -> Any:
    return Option("--output", "-o", metavar=metavar, help=text)


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    gpu: Annotated[
        list[str] | None,
        option(
            "--gpu",
            "GPU",
            "auto (the default), none, a name (V100, rtx3090), a compute capability (8.6, sm_86), a cloud "
            "instance (g4dn.xlarge) or slurm[:PARTITION]. Repeat it, or use commas, for several.",
        ),
    ] = None
    driver: Annotated[
        str | None, option("--driver", "VERSION", "The target's NVIDIA driver, such as 470.82.")
    ] = None
    platform: Annotated[
        str | None, option("--platform", "NAME", "linux-64 (WSL too), linux-aarch64 or win-64.")
    ] = None
    glibc: Annotated[str | None, option("--glibc", "VERSION", "The target's glibc, such as 2.17.")] = None
    machine: Annotated[
        Path | None,
        option(
            "--machine", "FILE", "Read the target from saved `envsmith detect --json` or nvidia-smi output."
        ),
    ] = None
    require_gpu: Annotated[bool, Option("--require-gpu", help="Fail if no GPU is found.")] = False

    @property
    def names_gpus(self) -> bool:
        return bool(self.gpu or self.machine)

    def without_detection(self) -> Self:
        """Naming no GPU then means none, and not this machine's."""
        return self if self.names_gpus else replace(self, gpu=["none"])


@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    tf: Annotated[
        str | None,
        option(
            "--tf",
            "VERSION",
            "The TensorFlow release: 1.14 (its newest patch), 2.5.0, a range or latest. TensorFlow is the "
            "default framework.",
        ),
    ] = None
    torch: Annotated[
        str | None,
        option(
            "--torch",
            "VERSION",
            "The PyTorch release, in the same forms. 1.10.1+cu111 also chooses the CUDA build.",
        ),
    ] = None
    jax: Annotated[
        str | None,
        option(
            "--jax", "VERSION", "The JAX release, in the same forms. You can combine --tf, --torch and --jax."
        ),
    ] = None
    python: Annotated[str | None, option("--python", "VERSION", "A Python version or range.")] = None
    cuda: Annotated[
        str | None, option("--cuda", "VERSION", "Require this CUDA version. By default envsmith chooses it.")
    ] = None
    flavor: Annotated[
        str | None,
        option(
            "--flavor",
            "NAME",
            "Another build of the release: compat (TensorFlow 1 code on today's GPUs), nvidia or directml; "
            "for PyTorch, conda-forge.",
        ),
    ] = None
    wheel: Annotated[
        Path | None,
        option("--wheel", "FILE", "Your own wheel of the framework, or none to ignore a recipe's wheel."),
    ] = None
    pip: Annotated[list[str] | None, option("--pip", "SPEC", "One more PyPI package. Repeatable.")] = None
    conda: Annotated[list[str] | None, option("--conda", "SPEC", "One more conda package. Repeatable.")] = (
        None
    )
    channel: Annotated[
        list[str] | None,
        option("--channel", "NAME|URL", "A conda channel to search after conda-forge. Repeatable."),
    ] = None
    exclude_newer: Annotated[
        str | None,
        option(
            "--exclude-newer",
            "DATE",
            "Ignore packages uploaded after this date. By default, a few weeks after the framework's "
            "release.",
        ),
    ] = None
    compiler: Annotated[
        bool | None,
        Option(
            "--compiler/--no-compiler",
            help="Install a matching nvcc, g++ and headers, and compile source packages against the "
            "framework.",
        ),
    ] = None
    nvcc: Annotated[
        Path | None,
        option(
            "--nvcc",
            "PATH",
            "Compile with a CUDA toolkit that is already installed: its folder, or its nvcc.",
        ),
    ] = None
    project: Annotated[
        str | None,
        option(
            "--from",
            "FOLDER|FILE|URL",
            "Read the requirements from a project: its folder, one of its files, or its git repository.",
        ),
    ] = None
    no_install_project: Annotated[
        bool, Option("--no-install-project", help="With --from, leave out the project's own package.")
    ] = False
    strict: Annotated[bool, Option("--strict", help="Refuse instead of changing a project's pin.")] = False

    @property
    def releases(self) -> dict[str, str]:
        """Of the frameworks that an option names, or else of the one that the wheel's name tells."""
        given = zip(FRAMEWORKS, (self.tf, self.torch, self.jax), strict=True)
        named = {name: text for name, text in given if text is not None}
        of_wheel = self.wheel.name.partition("-")[0] if self.wheel else None
        return named or {name: "latest" for name in FRAMEWORKS[1:] if name == of_wheel}


@dataclass(frozen=True, kw_only=True)
class RecipeOptions:
    recipe: Annotated[
        str | None,
        option("--recipe", "NAME|FILE", "Start from a recipe. Other options override or add to it."),
    ] = None
    target: Annotated[str | None, option("--target", "NAME", "One of the recipe's targets.")] = None


@dataclass(frozen=True, kw_only=True)
class StackOptions:
    what: RequestOptions = RequestOptions()
    where: TargetOptions = TargetOptions()
    named: RecipeOptions = RecipeOptions()


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Turns each dataclass parameter of a command into that class's options. Typer has no groups."""

    @functools.wraps(command)
    def ungrouped(**values: Any) -> None:
        _call(command, values)

    parameters = list(_flattened(command))
    ungrouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    ungrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return ungrouped


def _flattened(function: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call(function: Any, values: dict[str, Any]) -> Any:
    arguments = {
        name: _call(each.annotation, values) if is_dataclass(each.annotation) else values[name]
        for name, each in inspect.signature(function).parameters.items()
    }
    return function(**arguments)
