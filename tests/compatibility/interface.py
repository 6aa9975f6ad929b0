"""What programs can rely on, a fact a line: the Python API, the options, JSON keys and exit codes."""

import dataclasses
import inspect
import json
import shutil
from pathlib import Path

import typer.main

import envsmith
from envsmith import errors
from envsmith.cli.app import build_app
from tests.conftest import run_envsmith
from tests.projects_on_disk import repository

LOG = "ImportError: libcublas.so.10.0: cannot open shared object file: No such file or directory\n"
RUNS = (
    "detect --machine team/machine.json",
    "resolve --tf 1.14 --gpu V100 --explain",
    "resolve --tf 1.14 --gpu A6000",
    "resolve --tf 1.14 --gpu nothing-known",
    "resolve --recipe tf-latest-mixed-lab",
    "lock --recipe team/recipes/stored.yml",
    "lock --recipe team/recipes/stored.yml --check",
    "lock --recipe team/recipes/stored.yml --check --pip six -o team/locks/stored/laptop",
    "create --pack team/stored.pack -p env --no-verify",
    "create --pack team/stored.pack -p checked",
    "list",
    "resolve --lock ./env --gpu none",
    "resolve --lock ./env --gpu V100",
    "drop ./env nothing",
    "cache size",
    "cache clean --dry-run",
    "verify ./env",
    "show ./env",
    "export docker ./env -o docker",
    "export apptainer ./env -o apptainer",
    "remove ./env",
    "diagnose error.log",
    "recipe init new --tf 2.10 --gpu T4",
    "recipe show team/recipes/stored.yml",
    "recipe add lab ./team",
    "recipe update",
    "recipe list",
    "recipe remove lab",
    "matrix show --tf 1.14 --gpu V100",
)
_KEYED_BY_USERS = ("targets", "variables")


def interface(stored):
    return {*python_api(), *options(typer.main.get_command(build_app()), "envsmith"), *answers(stored)}


def python_api():
    classes = [
        each for each in vars(errors).values() if inspect.isclass(each) and issubclass(each, Exception)
    ]
    yield from (f"errors.{c.__name__}({c.__base__.__name__}): {c.exit_code}, {c.code}" for c in classes)
    public = {name: getattr(envsmith, name) for name in envsmith.__all__}
    # Reached through the public ones.
    public |= {name: getattr(envsmith.model, name) for name in ("Gpu", "Note", "Alternative", "Package")}
    for name, found in public.items():
        yield from _signature(name, found)
        members = [each for each in vars(found) if not each.startswith("_")] if inspect.isclass(found) else []
        members += (
            [each.name for each in dataclasses.fields(found)] if dataclasses.is_dataclass(found) else []
        )
        for member in members:
            yield f"{name}.{member}"
            if inspect.isfunction(method := getattr(found, member, None)):
                yield from _signature(f"{name}.{member}", method)


def _signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    yield f"{name}() requires: {' '.join(required) or 'nothing'}"
    for position, each in enumerate(parameters):
        yield f"{name}({each.name}=)" + ("" if each.kind == each.KEYWORD_ONLY else f" at {position}")


def options(command, path):
    yield path
    for parameter in command.params:
        takes = (
            "a flag"
            if getattr(parameter, "is_flag", False)
            else "values"
            if parameter.multiple
            else "a value"
        )
        yield from (f"{path} {name}: {takes}" for name in parameter.opts if name.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from options(inner, f"{path} {name}")


def answers(stored):
    """Runs in the current folder."""
    repository(Path(shutil.copytree(stored, "team")))
    Path("error.log").write_text(LOG)
    for words in RUNS:
        ran = run_envsmith(*words.split(), "--json")
        yield f"{words} -> exit {ran.code}"
        yield from (f"{words} -> {path}" for path in keys_of(json.loads(ran.stdout), ""))


def keys_of(value, path):
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from keys_of(inner, f"{path}.{'*' if path.endswith(_KEYED_BY_USERS) else key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for inner in value:
            yield from keys_of(inner, f"{path}[]")
    elif value not in ([], {}):
        yield path
