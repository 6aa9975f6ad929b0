"""The command line that asks for a request on a target."""

from collections.abc import Iterable
from dataclasses import replace

from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.platforms import is_arm, is_windows
from envsmith.model import Alternative, Request, Resolution, Target
from envsmith.released import Options
from envsmith.system.secrets import redact
from envsmith.system.shell import command_line

NO_WHEEL = "none"
_CLEARED = {"--flavor": "none", "--wheel": NO_WHEEL, "--python": "any", "--cuda": "any"}
_COMPILER = {True: "--compiler", False: "--no-compiler"}


def request_options(request: Request) -> Options:
    single = {
        **{framework_named(name).option: release for name, release in request.releases.items()},
        "--flavor": request.flavor,
        "--wheel": request.wheel,
        "--python": request.python,
        "--cuda": request.cuda,
        "--exclude-newer": request.exclude_newer,
        "--nvcc": request.nvcc,
    }
    several = {"--pip": request.pip, "--conda": request.conda, "--channel": request.channels}
    return (
        *((option, str(value)) for option, value in single.items() if value),
        *((option, value) for option, values in several.items() for value in values),
        *([(_COMPILER[request.compiler], "")] if request.compiler is not None else []),
    )


def with_options(options: Options, changes: dict[str, str | None]) -> Options:
    """Each changed option is given once, with its new value, or not at all."""
    kept = tuple((option, value) for option, value in options if option not in changes)
    return kept + tuple((option, value) for option, value in changes.items() if value is not None)


def command_for(words: str, original: Request, changed: Request, target: Target) -> str:
    """`changed` is the original with another release, flavor, Python or toolkit, or with more channels."""
    options = request_options(changed) if original.options is None else _beside_file(original, changed)
    arguments = [redact(word) for pair in (*options, *target.options) for word in pair if word]
    # Double quotes suit WSL's shell too, unless they hold what it would expand.
    windows = is_windows(target.platform) or (target.wsl and not set("".join(arguments)) & set('$`\\!"'))
    return command_line(["envsmith", *words.split(), *arguments], windows=windows)


def add_words(pip: Iterable[str], conda: Iterable[str] = (), channels: Iterable[str] = ()) -> list[str]:
    """The arguments of `add` that ask for these."""
    pairs = [
        ("-e", spec[3:]) if spec.startswith("-e ") else ("--pip", spec) if spec[:1] == "-" else (spec,)
        for spec in pip
    ]
    pairs += [*(("--conda", spec) for spec in conda), *(("--channel", each) for each in channels)]
    return [word for pair in pairs for word in pair]


def with_commands(resolution: Resolution) -> Resolution:
    """Each of its ways out gets the command that asks for it."""

    def spelled(way: Alternative) -> Alternative:
        assert way.request and way.target
        words = "export source-build" if way.kind == "source-build" else "create"
        target = replace(way.target, options=_target_options(resolution.target, way.target))
        return replace(
            way, command=command_for(words, resolution.request, way.request, target), target=target
        )

    return replace(resolution, alternatives=tuple(map(spelled, resolution.alternatives)))


def _target_options(original: Target, changed: Target) -> Options:
    changes: dict[str, str | None] = {}
    if changed.driver != original.driver:
        changes = {"--driver": changed.driver}
    elif changed.platform != original.platform:
        # A driver's number is that of Windows, which only "wsl" tells the rules.
        changes = {"--platform": "wsl" if changed.driver else changed.platform, "--glibc": None}
    elif changed.gpus != original.gpus:
        changes = {"--gpu": "none", "--driver": None}
        if is_arm(changed.platform):
            changes["--platform"] = changed.platform  # The GPU that is dropped may have implied it.
    return with_options(original.options, changes)


def _beside_file(original: Request, changed: Request) -> Options:
    """A recipe or a project's file says the rest. What is given beside it wins."""
    before, after = dict(request_options(original)), dict(request_options(changed))
    releases = [framework_named(name).option for name in changed.releases]
    changes: dict[str, str | None] = {
        option: after.get(option) or _CLEARED[option]
        for option in (*releases, *_CLEARED)
        if before.get(option) != after.get(option)
    }
    if changes.keys() & set(releases) and changed.flavor:
        changes["--flavor"] = changed.flavor  # A release overrules all that a project says of its framework.
    if changed.leeway and not changed.leeway.strict:
        changes["--strict"] = None
    if changed.nvcc != original.nvcc:
        changes["--nvcc"] = None
    if changed.compiler is not None and changed.compiler != original.compiler:
        changes |= {_COMPILER[changed.compiler]: "", _COMPILER[not changed.compiler]: None}
    channels = (("--channel", each) for each in changed.channels if each not in original.channels)
    return (*with_options(original.options or (), changes), *channels)
