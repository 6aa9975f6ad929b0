"""GPUs as people name them: a model, a compute capability or a cloud instance."""

import re
from collections.abc import Sequence

from envsmith.errors import InputError
from envsmith.hardware import catalog, matching
from envsmith.hardware.catalog import Model
from envsmith.model import Capability, Gpu

_FORMS = "give a name (V100, RTX 3090), a compute capability (8.6), a cloud instance (g4dn.xlarge) or none"
_CAPABILITY = (
    r"(?:sm|cc|compute(?:[ _]capability)?)?[ _:-]?(\d\d?)\.(\d)|(?:sm|cc|compute)[ _-]?(\d\d?)(\d)[af]?"
)
_COUNT = r"^\d{1,2} ?[x*\u00d7] ?(?=\w)|^\d (?=[a-z])|(?:(?<=[ \d])[x*]|\u00d7|:) ?\d{1,2}$"
_BOARD_MAKERS = r"asus|evga|gainward|galax|gigabyte|inno3d|msi|palit|pny|zotac"
# The model within a longer text: a line of lspci, a shop's title, a GCP machine with its accelerator.
_WRAPPED = (
    r".*\[([^]]+)\](?: \(rev \w+\))?",
    rf"(?:{_BOARD_MAKERS}) (?!.*(?:laptop|mobile|notebook)).*?([gr]tx ?a?\d{{3,4}}(?: ?ti| ?super)*)\b.*",
    r"n1\S* ?\+ ?(.+)",
)
_PLAUSIBLE_MAJORS_AHEAD = 3


def split_values(values: Sequence[str] | str) -> list[str]:
    """The single names in options that may each hold several, with commas between."""
    given = [values] if isinstance(values, str) else values
    found = [name for value in given for part in value.split(",") if (name := " ".join(part.split()))]
    if given and not found:
        raise InputError("the GPU's name is empty", hint=_FORMS, code="unknown-gpu")
    return found


def parse_gpus(values: Sequence[str] | str) -> tuple[Gpu, ...]:
    """The GPUs described. Nothing is detected; "none" alone gives no GPUs."""
    names = split_values(values)
    if any(means_none(name) for name in names):
        if not all(means_none(name) for name in names):
            raise InputError(
                '"none" cannot be combined with other GPUs',
                hint="drop it: a GPU environment also runs on the CPU",
            )
        return ()
    return tuple(_parse_gpu(name) for name in names)


def means_none(name: str) -> bool:
    return name.lower() in ("none", "cpu")


def lookup_gpu(name: str) -> Gpu | None:
    """The GPU that a driver or a log calls `name`. None if it is unknown or could be several."""
    return matching.agreed(reported_models(name), name.strip())


def as_typed(gpu: Gpu) -> str:
    """What --gpu takes for it: its name, unless that would be read as another GPU."""
    known = None if "," in gpu.name else lookup_gpu(gpu.name)
    same = known and known.compute_capability == gpu.compute_capability
    return gpu.name if same else str(gpu.compute_capability)


def reported_models(name: str) -> list[Model]:
    """The products that a name printed by a program, perhaps cut off, can be."""
    name = name.strip().replace("\u2026", "...")
    return matching.completions(name[:-3]) if name.endswith("...") else matching.matches(name)


def reported_gpu(capability: Capability, name: str = "") -> Gpu:
    """The capability is trusted over the name, since a virtual GPU may bear another model's name."""
    name = name or f"sm_{capability.major}{capability.minor}"
    known = [model for model in matching.matches(name) if model.capability == capability]
    known = known or [model for model in catalog.models() if model.capability == capability]
    arm_only = bool(known) and all(model.arm_only for model in known)
    return Gpu(name=name, compute_capability=capability, arm_only=arm_only)


def read_capability(text: str) -> Capability | None:
    """8.6, sm_86, compute_86 and the like."""
    match = re.fullmatch(_CAPABILITY, text.lower(), re.ASCII)
    return Capability(int(match[1] or match[3]), int(match[2] or match[4])) if match else None


def choices(found: Sequence[Model]) -> str:
    """One example for each capability among these products."""
    shortest = {model.capability: model for model in sorted(found, key=lambda model: -len(model.name))}
    return ", ".join(f"{matching.short_name(shortest[key].name)} ({key})" for key in sorted(shortest))


def _parse_gpu(text: str) -> Gpu:
    if capability := read_capability(text.lower().removesuffix("+ptx")):
        return reported_gpu(_existing(capability, text))
    name = re.sub(_COUNT, "", text.strip("\"'").lower())
    name = next((inner[1] for pattern in _WRAPPED if (inner := re.fullmatch(pattern, name))), name)
    found = reported_models(name)
    if not found and (instance := catalog.cloud_instance(name)):
        if not instance.gpu:
            raise InputError(f'the instance "{text}" {instance.note}', hint=_FORMS, code="unknown-gpu")
        found = matching.matches(instance.gpu)
    if gpu := matching.agreed(found):
        return gpu
    found = found or matching.of_architecture(name)
    if not found:
        raise _unknown(text)
    if gpu := matching.agreed(found, found[0].architecture):
        return gpu
    raise InputError(
        f'the GPU name "{text}" is ambiguous: {choices(found)}',
        hint="give its full name or its compute capability; `envsmith detect` on that machine prints both",
        code="ambiguous-gpu",
    )


def _existing(capability: Capability, text: str) -> Capability:
    known = sorted({model.capability for model in catalog.models()})
    # A generation newer than the table is accepted. Another unknown number is likely a CUDA version.
    if capability in known or 0 < capability.major - known[-1].major <= _PLAUSIBLE_MAJORS_AHEAD:
        return capability
    raise InputError(
        f'unknown GPU "{text}": none has compute capability {capability}',
        hint=f"the capabilities are {', '.join(map(str, known))}; a CUDA version goes in --cuda",
        code="unknown-gpu",
    )


def _unknown(text: str) -> InputError:
    message, hint = f'unknown GPU "{text}"', _FORMS
    if re.search(r"radeon|\b(amd|intel|arc|apple|rx ?\d+|mi\d+x?)\b", text.lower()):
        hint = "CUDA runs on NVIDIA's GPUs only; --gpu none builds for the CPU"
    elif re.fullmatch(r"[0-9]", text):
        hint = "--gpu takes a model, not an index; CUDA_VISIBLE_DEVICES chooses among this machine's GPUs"
    elif len(parts := re.split(r" ?[;+/&] ?| and | ", text)) > 1 and all(map(matching.matches, parts)):
        hint = f"put commas between several GPUs: {','.join(parts)}"
    elif close := _suggestions(text):
        message += f'; did you mean "{close[0]}"?'
        if close[1:]:
            hint = f"also close: {', '.join(close[1:])}. Otherwise {_FORMS}"
    return InputError(message, hint=hint, code="unknown-gpu")


def _suggestions(text: str) -> list[str]:
    typed = "".join(catalog.words(re.sub("nvidia|geforce", "", text.lower())))[:60]
    spellings = {word: word for word in ("auto", "none", "slurm")}
    if typed.isdigit():
        spellings |= {f"{c.major}{c.minor}": str(c) for c in sorted({m.capability for m in catalog.models()})}
    # A family stands for all its sizes, so the size that was typed is left out of the comparison.
    if re.fullmatch(r"[a-z][\w-]*\.\w+", text.lower()):
        typed = "".join(catalog.words(text.partition(".")[0]))
        return _closest(typed, {"".join(catalog.words(name)): name for name in catalog.cloud_families()})
    spellings |= {"".join(catalog.words(name)): name for name in catalog.cloud_families() if "*" not in name}
    for model in catalog.models():
        name = re.sub(r"-[A-Z]{2}.*", "", matching.short_name(model.name))
        own = catalog.words(name)
        for skipped in range(min(3, len(own))):
            if not (skipped and own[skipped] in ("gpu", "laptop", "embedded")):
                spellings.setdefault("".join(own[skipped:]), name)
    return _closest(typed, spellings)


def _closest(typed: str, spellings: dict[str, str]) -> list[str]:
    from difflib import SequenceMatcher

    def closeness(spelling: str) -> tuple[float, bool]:
        # Among equals, a missing last character is the likelier slip.
        return SequenceMatcher(None, typed, spelling).ratio(), spelling.startswith(typed)

    ranked = sorted(((closeness(key), name) for key, name in spellings.items()), key=lambda pair: pair[0])
    return list(dict.fromkeys(name for (ratio, _), name in reversed(ranked) if ratio >= 0.66))[:3]
