"""What conda's Python needs in order to work in any prefix, and inside R."""

import ast
import pprint
import re
import shlex
from pathlib import Path

from envsmith.building.layout import Layout
from envsmith.errors import BuildError, InputError
from envsmith.system import process
from envsmith.system.files import write_text
from envsmith.system.versions import series, within

_INSTALLS_BY_DISTUTILS = "..3.9"
_LONGEST_SCRIPT = 1 << 16
_SITECUSTOMIZE = '''\
"""Written by envsmith. R puts the packages' folder on PYTHONPATH, where .pth files are not read."""

import site

site.addsitedir({!a})
'''


def check_prefix_suits(layout: Layout) -> None:
    prefix, python = layout.prefix, layout.python_version
    if within(python, _INSTALLS_BY_DISTUTILS) and re.search(r"\$[A-Za-z_]", str(prefix)):
        message = f"Python {python} would read the $ in {prefix} as a variable, so it cannot install there"
        raise InputError(message, hint="choose another place with --prefix")


def quote_prefix(layout: Layout) -> None:
    """conda pastes the prefix into scripts and build settings as it is, where a quote breaks them."""
    prefix = str(layout.prefix)
    if layout.windows or shlex.quote(prefix) == prefix:
        return
    for script in layout.scripts.iterdir():
        if not script.is_symlink() and script.is_file() and script.stat().st_size < _LONGEST_SCRIPT:
            _quote_interpreter(script, prefix)
    for path in layout.site_packages.parent.glob("_sysconfigdata*.py"):
        escaped = re.sub(r"['\"\\]", lambda sign: f"\\x{ord(sign[0]):02x}", prefix)
        try:
            (statement,) = ast.parse(path.read_text(encoding="utf-8").replace(prefix, escaped)).body
            settings = ast.literal_eval(statement.value)  # type: ignore[attr-defined]
        except (SyntaxError, ValueError, AttributeError):
            continue  # Not the plain table that Python writes.
        for name, value in settings.items():
            # Compilers' options are split as a shell would; folders are not.
            if isinstance(value, str) and re.search(r"(^| )-", value.replace(prefix, "")):
                settings[name] = value.replace(prefix, shlex.quote(prefix))
        write_text(path, f"build_time_vars = {pprint.pformat(settings)}\n")


def _quote_interpreter(script: Path, prefix: str) -> None:
    """A prefix that is unfit for a #! line is put in a shell line, whose double quotes still expand $."""
    text = script.read_bytes().decode(errors="replace")
    start = re.match(rf"""(#!/bin/sh\n'''exec' )"({re.escape(prefix)}/bin/[\w.]+)\"""", text)
    if start:
        write_text(script, start[1] + shlex.quote(start[2]) + text[start.end() :], executable=True)


def make_python_for_r(layout: Layout) -> None:
    """reticulate asks conda about any prefix that has conda-meta, and there may be no conda.

    A venv in front of the environment hides that folder.
    """
    venv = Layout(layout.python_for_r.parents[1], layout.platform, layout.python_version)
    if layout.windows:  # There a venv needs a launcher, which only Python's own module can find.
        options = ["-I", "-m", "venv", "--without-pip", "--system-site-packages"]
        process.check(
            process.run([layout.python, *options, venv.prefix]), BuildError, "making a Python for R"
        )
    else:
        _link_venv(venv, layout)
    write_text(venv.site_packages / "sitecustomize.py", _SITECUSTOMIZE.format(str(layout.site_packages)))


def _link_venv(venv: Layout, base: Layout) -> None:
    """All that PEP 405 asks for. `python -m venv` would take a tenth of a build from a full cache."""
    values = {"home": base.scripts, "include-system-site-packages": "true", "version": base.python_version}
    write_text(venv.prefix / "pyvenv.cfg", "".join(f"{key} = {value}\n" for key, value in values.items()))
    venv.scripts.mkdir(exist_ok=True)
    for name in ("python", "python3", f"python{series(base.python_version)}"):
        (venv.scripts / name).unlink(missing_ok=True)
        (venv.scripts / name).symlink_to(base.python)
