"""What a name, a path or a variable from someone else's file may be."""

import os
import re
from pathlib import Path

from envsmith.errors import InputError

_NAME = re.compile(r"\w[\w.+-]{0,63}(?<!\.)")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_VARIABLES_THAT_RUN_CODE = {
    "the dynamic loader": r"LD_.*|DYLD_.*|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|NLSPATH|.*_PRELOAD",
    "Python": r"_?PYTHON(?!(HASHSEED|UNBUFFERED|DONTWRITEBYTECODE|IOENCODING|UTF8|NOUSERSITE|FAULTHANDLER"
    r"|OPTIMIZE|WARNINGS)$).*|IPYTHONDIR|JUPYTER_.*(PATH|DIR)|PYTEST_(PLUGINS|ADDOPTS)",
    "the shell": r"BASH.*|ENV|SHELL|SHELLOPTS|ZDOTDIR|PROMPT_COMMAND|PS[0-4]|IFS|CDPATH|FPATH|COMSPEC"
    r"|PATH|PATHEXT|PSMODULEPATH|HOME|USERPROFILE|(LOCAL)?APPDATA|XDG_(CONFIG|DATA)_.*",
    "another interpreter": r"PERL.*|RUBY.*|NODE_(OPTIONS|PATH)|_?(JDK_)?JAVA_(TOOL_)?OPTIONS|CLASSPATH"
    r"|R_(PROFILE|ENVIRON|LIBS|HOME).*|RETICULATE_PYTHON.*|LUA_.*|TCLLIBPATH",
    "a program that starts others": r"BROWSER|EDITOR|VISUAL|(MAN)?PAGER|LESS(OPEN|CLOSE)|VIMINIT|.*ASKPASS"
    r"|CC|CXX|LDSHARED|MAKEFLAGS|MAKEFILES|NVCC_.*",
    "a library that loads plugins": r"CUDA_INJECTION.*|NVTX_INJECTION.*|NCCL_.*PLUGIN|.*PLUGIN_PATH"
    r"|.*_LIBRARY_PATH|OMP_TOOL_LIBRARIES|OPENSSL_(CONF|ENGINES|MODULES)|GTK_MODULES",
    "git or an installer": r"(GIT|SSH|UV|PIP|CONDA|MAMBA|RATTLER|ENVSMITH|APPTAINER|SINGULARITY)(ENV)?_.*"
    r"|(CONDA|MAMBA|NET)RC|(HTTPS?|ALL|FTP)_PROXY|SSL_CERT_.*|.*_CA_BUNDLE",
}


def check_name(name: str, what: str) -> str:
    """A name that is one folder's name on every system."""
    if _NAME.fullmatch(name) and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    hint = "use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or a digit"
    if _WINDOWS_DEVICE.fullmatch(name):
        hint = "Windows keeps that name for a device, so choose another"
    raise InputError(f"{name!r} cannot name a {what}, since it becomes a folder", hint=hint)


def is_inside(path: Path, root: Path) -> bool:
    """Whether the path stays in `root` once its symlinks are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def check_inside(path: Path | None, root: Path | None, typed: str) -> None:
    """`root` is a repository's copy. None is the user's own file, which may point anywhere."""
    if path and root and not is_inside(path, root):
        raise InputError(
            f'"{typed}" is outside the repository', hint="commit it there, and give its path from the recipe"
        )


def check_variable(name: str, *, foreign: bool) -> None:
    """A `foreign` file is not the user's own, so it may not set a variable that makes programs run code."""
    if not _VARIABLE.fullmatch(name):
        hint = "use letters, digits and underscores, and do not start with a digit"
        raise InputError(f"{name!r} cannot name an environment variable", hint=hint)
    for reader, pattern in _VARIABLES_THAT_RUN_CODE.items() if foreign else ():
        if re.fullmatch(pattern, name.upper()):
            raise InputError(
                f"a repository's recipe may not set {name}, which can make {reader} run other code",
                hint="set it in your own shell, or in a copy of the recipe",
            )
