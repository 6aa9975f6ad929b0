"""The lines of the activation hooks that bring the compiler, and take it away again."""

import shlex

from envsmith.building.compiling.toolkit import variables_in
from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock


def compiler_hooks(lock: Lock, layout: Layout) -> tuple[list[str], list[str]]:
    programs = shlex.quote(str(layout.toolkit / "bin"))
    on = [f'export PATH={programs}:"$PATH"']
    off = [
        f'case ":$PATH" in *:{programs}:*) PATH=":$PATH"; '
        f"PATH=${{PATH%%:{programs}:*}}:${{PATH#*:{programs}:}}; "
        "PATH=${PATH#:} ;; esac"
    ]
    for name, value in variables_in(lock, layout).items():
        old, ours = f"_envsmith_old_{name}", shlex.quote(value)
        on.append(f'if [ -n "${{{name}+set}}" ]; then {old}=${name}; fi; export {name}={ours}')
        off.append(f'if [ -n "${{{old}+set}}" ]; then {name}=${old}; unset {old}; else unset {name}; fi')
    return on, off
