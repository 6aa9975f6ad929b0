"""Written by envsmith. Gives this environment's Python (3.6 or later) its compiler, activated or not."""

import os


def start(home: str, mark: str, variables: "dict[str, str]") -> None:
    home = os.path.normpath(os.path.join(os.path.dirname(os.path.abspath(__file__)), home))
    # With the mark set, any other value is the user's own choice, made after these were given.
    if os.environ.get(mark) != home:
        os.environ.update({name: value.replace("{home}", home) for name, value in variables.items()})
    programs = os.path.join(home, "bin")
    others = [each for each in os.environ.get("PATH", os.defpath).split(os.pathsep) if each != programs]
    os.environ["PATH"] = os.pathsep.join([programs, *others])
