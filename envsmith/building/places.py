"""Where environments live, and finding one by its name or prefix."""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from envsmith.building import known_prefixes
from envsmith.building.environment import OWN_FOLDER, Environment, read_environment
from envsmith.errors import InputError
from envsmith.system.faults import did_you_mean
from envsmith.system.other_tools import conda_envs_dirs
from envsmith.system.safety import check_name
from envsmith.system.settings import Settings

Choose = Callable[[str, list[Path]], Path | None]
"""Asked which of those folders a name stands for. None is no answer."""
_MARKS_OF_ENVIRONMENTS = (OWN_FOLDER, "conda-meta", "pyvenv.cfg", "bin/python", "Scripts/python.exe")
_LONGEST_ON_WINDOWS = 250
"""Its limit of 260 characters for a path, with some to spare."""
_FILE_SYSTEM_KEY = r"SYSTEM\CurrentControlSet\Control\FileSystem"


def envs_folders(settings: Settings) -> list[Path]:
    """Where named environments may be. New ones go into the first that is writable."""
    chosen = [settings.envs_dir] if settings.envs_dir else []
    return [*chosen, *(folder.absolute() for folder in conda_envs_dirs()), settings.data_dir / "envs"]


def prefix_for(name: str, settings: Settings) -> Path:
    check_name(name, "environment")
    if settings.envs_dir:
        return settings.envs_dir / name
    folders = envs_folders(settings)
    taken = [folder for folder in folders if (folder / name).exists()]
    return [*taken, *filter(is_writable, folders), folders[-1]][0] / name


def absolute_prefix(path: Path | str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111 (symlinks stay as typed)


def longest_prefix(longest_path: int) -> int:
    """The longest in which a file with a path of that length can still be opened."""
    if sys.platform == "win32":
        import winreg

        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _FILE_SYSTEM_KEY) as key:
            if winreg.QueryValueEx(key, "LongPathsEnabled")[0]:
                return sys.maxsize
        return _LONGEST_ON_WINDOWS - longest_path
    return sys.maxsize


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if os.path.exists(each))  # noqa: PTH110


def is_writable(folder: Path) -> bool:
    existing = nearest_existing(folder)
    return existing.is_dir() and os.access(existing, os.W_OK)


def list_environments(settings: Settings) -> list[Environment]:
    prefixes = known_prefixes.remembered("built")
    for folder in envs_folders(settings):
        with contextlib.suppress(OSError):
            prefixes += folder.iterdir()
    found: dict[Path, Environment] = {}
    for prefix in prefixes:
        with contextlib.suppress(OSError, InputError):
            if environment := read_environment(prefix):
                found.setdefault(prefix.resolve(), environment)
    return sorted(found.values(), key=lambda each: (each.name, each.prefix))


def find_environment(reference: str | Path, settings: Settings, choose: Choose | None = None) -> Environment:
    prefix = find_prefix(reference, settings, choose)
    if environment := read_environment(prefix):
        return environment
    hint = "`envsmith list` shows those that it did; `envsmith verify` takes any environment"
    raise InputError(f"envsmith did not build {prefix}", hint=hint, code="not-ours")


def find_prefix(reference: str | Path, settings: Settings, choose: Choose | None = None) -> Path:
    """The folder that a name or a prefix stands for. It need not be envsmith's."""
    text = os.fspath(reference)
    path = absolute_prefix(text)
    if isinstance(reference, str) and is_name(text):
        named = named_prefixes(text, settings)
        if os.path.isdir(path) and (not named or path.resolve() in map(Path.resolve, named)):  # noqa: PTH112
            return path
        # A project's folder often has the name of its environment, and is not meant.
        here = [path] if any(os.path.lexists(path / mark) for mark in _MARKS_OF_ENVIRONMENTS) else []
        if named:
            return one_of(text, [*here, *named], choose)
        known = [each.name for each in list_environments(settings)]
        hint = did_you_mean(text, known) or "`envsmith list` shows them"
        raise InputError(f'there is no environment "{text}"', hint=hint, code="unknown-environment")
    if not text or not os.path.isdir(path):  # noqa: PTH112
        hint = "`envsmith list` shows the environments"
        raise InputError(f'there is no environment at "{text}"', hint=hint, code="unknown-environment")
    return path


def is_name(text: str) -> bool:
    return text == Path(text).name and text not in ("", "..", "~")


def named_prefixes(name: str, settings: Settings) -> list[Path]:
    """The one in the folders for named environments, or else those of that name anywhere."""
    named = [folder / name for folder in envs_folders(settings) if os.path.isdir(folder / name)]  # noqa: PTH112
    return named[:1] or [each.prefix for each in list_environments(settings) if each.name == name]


def is_far_guess(reference: str, prefix: Path, settings: Settings) -> bool:
    """Whether a name led to an environment that is neither here nor in a folder for named ones."""
    meant = [absolute_prefix(reference), *(folder / reference for folder in envs_folders(settings))]
    return is_name(reference) and prefix.resolve() not in map(Path.resolve, meant)


def one_of(name: str, folders: list[Path], choose: Choose | None) -> Path:
    if chosen := folders[0] if len(folders) == 1 else choose and choose(name, folders):
        return chosen
    hint = f"give the path: {' or '.join(map(str, folders))}"
    raise InputError(f'"{name}" could mean {len(folders)} folders', hint=hint)
