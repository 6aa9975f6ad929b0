"""A request and its targets as a recipe, with a comment on every key."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from envsmith.errors import InputError
from envsmith.hardware.names import as_typed
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.platforms import is_windows
from envsmith.model import Request, Target
from envsmith.recipe.recipe import Recipe, parse_recipe
from envsmith.recipe.versions import examples_of, format_of
from envsmith.system.files import write_text
from envsmith.system.requirements import check_channel, parse_pip
from envsmith.system.secrets import redact

_PLAIN = re.compile(r"(?!(true|false|yes|no|on|off|null|y|n)$)[a-z][\w.<>=!~+ -]*(?<! )", re.I | re.ASCII)
_EXAMPLE_TARGETS = """\
# targets:
#   cluster: {gpu: [V100, A100], driver: "470.82"}
#   laptop: {gpu: none}"""


def write_recipe(path: Path, request: Request, targets: dict[str, Target], *, force: bool = False) -> Recipe:
    """Writes nothing unless the text reads back as a recipe."""
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists", hint="choose another name, or replace it with --force")
    text = render_recipe(request, targets, path.absolute().parent)
    recipe = parse_recipe(text, path, shown=str(path))
    write_text(path, text)
    return recipe


def render_recipe(request: Request, targets: dict[str, Target], folder: Path) -> str:
    """Paths are written as seen from `folder`."""
    framework = framework_named(request.framework)
    examples = examples_of(framework)
    has_flavor = examples.flavor or request.flavor
    pip = [moved_pip(spec, request, folder) for spec in request.pip]
    channels = [
        _relative(local, folder) if (local := check_channel(channel, request.folder)) else channel
        for channel in request.channels
    ]
    wheel = request.wheel and _relative(request.wheel, folder)
    day = request.exclude_newer.isoformat() if request.exclude_newer else None
    flexible = "flexible" if request.leeway and not request.leeway.strict else None
    variables = "".join(f"\n  {name}: {as_scalar(value)}" for name, value in request.variables)
    sections = [
        "# A recipe: `envsmith lock --recipe FILE` locks it, and `envsmith create --recipe FILE` builds it.",
        f"version: {format_of(request, targets.values())}\nname: {as_scalar(request.name or 'recipe')}\n"
        "# description: What it is for.",
        "# A series (its newest patch), a version, a range or latest.\n"
        + "\n".join(f"{name}: {as_scalar(release)}" for name, release in request.releases.items()),
        _one(
            "python",
            request.python,
            examples.python,
            "Without this, envsmith chooses one that the release supports.",
        ),
        _one("cuda", request.cuda, examples.cuda, examples.about_cuda),
        *([_one("flavor", request.flavor, examples.flavor, examples.about_flavors)] if has_flavor else []),
        *([_one("wheel", wheel, "", f"Your own build of {framework.title}.")] if wheel else []),
        _many("pip", pip, "scikit-image", "More packages from PyPI, as they stood in the release's time."),
        _many("conda", request.conda, "ffmpeg", "More packages from conda-forge."),
        _many("channels", channels, "bioconda", "conda channels to search after conda-forge."),
        _one("pins", flexible, "flexible", "flexible changes a pin above if it cannot be installed."),
        _one("exclude_newer", day, "2021-06-30", "Read PyPI as of this day, not the release's own time."),
        *(
            ["# Adds nvcc, g++ and headers that suit the stack.\ncompiler: true"]
            if request.wants_compiler
            else []
        ),
        "# Set in the environment.\n"
        + (f"variables:{variables}" if variables else f"# variables: {{{examples.variable}}}"),
        "# A lock is made for each kind of machine: gpu (or none), and perhaps driver, platform and glibc.\n"
        + (_targets(targets) if targets else _EXAMPLE_TARGETS),
    ]
    return "\n\n".join(sections) + "\n"


def target_name(target: Target) -> str:
    system = "windows-" if is_windows(target.platform) else ""
    return system + ("gpu" if target.gpus else "cpu")


def as_scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _one(key: str, value: str | None, example: str, comment: str) -> str:
    return f"# {comment}\n{'' if value else '# '}{key}: {as_scalar(value or example)}"


def _many(key: str, values: Iterable[str], example: str, comment: str) -> str:
    # Recipes get committed, so credentials stay out of them.
    items = "".join(f"\n  - {as_scalar(redact(value))}" for value in values)
    return f"# {comment}\n" + (f"{key}:{items}" if items else f"# {key}: [{example}]")


def _targets(targets: dict[str, Target]) -> str:
    lines = ["targets:"]
    for name, target in targets.items():
        gpus = ", ".join(dict.fromkeys(as_scalar(as_typed(gpu)) for gpu in target.gpus))
        lines += [f"  {as_scalar(name)}:", f"    gpu: {f'[{gpus}]' if gpus else 'none'}"]
        values = {"driver": target.driver, "platform": target.platform, "glibc": target.glibc}
        lines += [f"    {key}: {as_scalar(value)}" for key, value in values.items() if value]
    return "\n".join(lines)


def _relative(path: Path, folder: Path) -> str:
    try:
        text = Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # Another drive.
        return path.absolute().as_posix()
    return text if text.startswith(".") else f"./{text}"


def moved_pip(spec: str, request: Request, folder: Path) -> str:
    parsed = parse_pip(spec, request.folder)
    return parsed.at(_relative(parsed.path, folder)) if parsed.path else spec.strip()
