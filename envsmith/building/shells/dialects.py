"""Activation for shells that cannot read sh: bash runs the script, and what it changed is written for them.

A new shell runs this file by its path once the user's own files have run, so it imports nothing of envsmith.
"""

import os
import re
import shutil
import subprocess
import sys

_BEFORE_AND_AFTER = '/usr/bin/env -0; printf "\\0"; enter() { . "$0"; }; enter >&2; /usr/bin/env -0'
_SHELLS_OWN = ("_", "SHLVL", "PWD", "OLDPWD", "PS1")
_SET = {"fish": "set -gx {} {};", "csh": "setenv {} {};", "powershell": "$env:{} = {};"}
_UNSET = {"fish": "set -e {};", "csh": "unsetenv {};", "powershell": "$env:{} = $null;"}
# The prompt is wrapped only once, so that activating again changes the name and does not add one.
_PROMPT = {
    "fish": """set -g _envsmith_label @LABEL@;
if not functions -q _envsmith_prompt; and functions -q fish_prompt;
    functions -c fish_prompt _envsmith_prompt;
    function fish_prompt;
        set -l lines (_envsmith_prompt);
        printf %s $_envsmith_label $lines[1];
        for line in $lines[2..]; printf '\\n%s' $line; end;
    end;
end;""",
    "csh": """if ($?prompt && ! $?_envsmith_prompt) eval 'set _envsmith_prompt = $prompt:q';
if ($?prompt) eval 'set prompt = "@PLAIN@"$_envsmith_prompt:q';
rehash;""",
    "powershell": """$global:EnvsmithLabel = @LABEL@;
if (-not (Test-Path variable:global:EnvsmithPrompt)) {
    $global:EnvsmithPrompt = $function:prompt;
    function global:prompt { $own = & $global:EnvsmithPrompt; $global:EnvsmithLabel + $own }
}""",
}


def quoted(text: str, dialect: str) -> str:
    if dialect == "fish":
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
    if dialect == "powershell":
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    # Between quotes, csh still expands "!", and what a backslash means depends on a setting.
    return re.sub(r"[^\w/.:\n\x80-\U0010ffff-]", r"\\\g<0>", text).replace("\n", "'\\\n'") or "''"


def translated(script: str, label: str, dialect: str) -> str:
    """Code that does to the present variables what sourcing `script` would. `label` must be plain text."""
    command = [shutil.which("bash") or "/bin/sh", "-c", _BEFORE_AND_AFTER, script]
    listed = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout
    before, after = map(_variables, os.fsdecode(listed).split("\0\0"))
    changed = {name: value for name, value in after.items() if before.get(name) != value}
    lines = [_SET[dialect].format(name, quoted(value, dialect)) for name, value in changed.items()]
    lines += [_UNSET[dialect].format(name) for name in before if name not in after]
    prompt = _PROMPT[dialect].replace("@LABEL@", quoted(label, dialect)).replace("@PLAIN@", label)
    return "\n".join([*lines, prompt]) + "\n"


def _variables(listed: str) -> dict[str, str]:
    pairs = (each.partition("=") for each in listed.split("\0"))
    return {name: value for name, _, value in pairs if name.isidentifier() and name not in _SHELLS_OWN}


if __name__ == "__main__":
    sys.stdout.buffer.write(os.fsencode(translated(*sys.argv[1:])))
