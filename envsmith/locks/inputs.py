"""The inputs of a lock, in a form that ignores order, spelling and the machine. docs/locks.md fixes it."""

import hashlib
import json
import os
from pathlib import Path

from envsmith.model import Json, Request, Target
from envsmith.released import FRAMEWORKS
from envsmith.system.credentials import withhold
from envsmith.system.files import sha256_of
from envsmith.system.requirements import parse_pip
from envsmith.system.secrets import redact

_CLEARING_WORDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(FRAMEWORKS, ()),
    "python": ("any", "latest"),
    "cuda": ("any", "latest"),
    "flavor": ("none",),
}
"""The inputs whose case does not matter, and for each the words that mean the same as leaving it out."""


def describe_inputs(request: Request, target: Target) -> Json:
    described = {
        **{name: _compact(release) for name, release in request.releases.items()},
        "python": _compact(request.python),
        "cuda": _compact(request.cuda),
        "flavor": request.flavor,
        "wheel": request.wheel and sha256_of(request.wheel),
        "pip": sorted({_pip(spec, request.folder) for spec in request.pip}),
        "conda": sorted({redact(" ".join(spec.split())) for spec in request.conda}),
        "channels": [withhold(channel).rstrip("/") for channel in request.channels],
        "exclude_newer": request.exclude_newer and request.exclude_newer.isoformat(),
        "variables": dict(sorted(request.variables)),
        "pins": request.leeway
        and {"python": request.leeway.python or "any", "strict": str(request.leeway.strict).lower()},
        "compiler": request.wants_compiler and ("yes" if request.compiler or request.nvcc else "if possible"),
        "nvcc": request.wants_compiler and request.nvcc and str(request.nvcc),
        "platform": target.platform,
        "capabilities": [str(each) for each in sorted({gpu.compute_capability for gpu in target.gpus})],
        "driver": target.driver if target.gpus else None,
    }
    # Leaving out what is empty lets later versions add keys without making every lock stale.
    return {key: value for key, value in described.items() if value}


def digest(data: object) -> str:
    text = json.dumps(data, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def meaning_of(inputs: Json) -> Json:
    """The inputs in a form to compare. Locks hold them as they were typed, as 0.1.0 expects that."""
    words = {key: str(inputs[key]).strip().lower() for key in _CLEARING_WORDS if key in inputs}
    cleared = {key for key, word in words.items() if word in _CLEARING_WORDS[key]}
    pins = inputs.get("pins")
    if isinstance(pins, dict) and pins.get("python") != "any":
        cleared.discard("python")  # It overrides the project's own Python.
    return {key: value for key, value in (inputs | words).items() if key not in cleared}


def changed_inputs(old: Json, new: Json) -> list[str]:
    old, new, changes = meaning_of(old), meaning_of(new), []
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if key in ("pip", "conda") and isinstance(before or [], list):
            changes += [f"{key}: added {spec}" for spec in after or () if spec not in (before or ())]
            changes += [f"{key}: removed {spec}" for spec in before or () if spec not in (after or ())]
        else:
            changes.append(f"{key}: {_shown(before)} is now {_shown(after)}")
    return changes


def _shown(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name}={text}" for name, text in value.items()]
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value or "none")


def _compact(text: str | None) -> str | None:
    return text and "".join(text.split())


def _pip(spec: str, folder: Path | None) -> str:
    from packaging.utils import canonicalize_name

    parsed = parse_pip(spec, folder)
    if parsed.path:
        relative = Path(os.path.relpath(parsed.path, folder or Path.cwd())).as_posix()
        extras = f"[{','.join(sorted(parsed.extras))}]" if parsed.extras else ""
        content = f" #{sha256_of(parsed.path)}" if parsed.path.is_file() else ""
        return f"{'-e ' if parsed.editable else ''}./{relative}{extras}{content}"
    if parsed.requirement:
        parsed.requirement.name = canonicalize_name(parsed.requirement.name)
        return redact(str(parsed.requirement))
    return redact(spec.strip())
