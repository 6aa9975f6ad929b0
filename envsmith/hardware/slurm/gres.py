"""GPUs as Slurm sites spell them, in a node's GRES and features."""

import re
from dataclasses import dataclass
from functools import cache

from envsmith.hardware import catalog, matching, names
from envsmith.hardware.catalog import Model
from envsmith.model import Gpu

_OTHER_VENDOR = r"amd|radeon|instinct|intel|gaudi|(?<![a-z])(mi\d{2,3}[ax]?|gfx\w+|pvc)(?![a-z\d])"
_MIG_PROFILE = r"(mig[_-]?)?(?<![a-z\d])(\d+c\.)?\d+g[._]\d+gb.*|[_-](mig|mps|shard|shared)$"
_LABEL = r"^(gpu|gres)[_-]?(sku|type|model|name|gen|arch|cc)?[:=_-]?"
_PROCESSOR = r"^(amd|intel)[_-]|[_-](amd|intel)$"
# Sites mark a data-centre model's memory or node type with a word of their own: v100l, a100l.2, h100-47.
_SUFFIXED = r"(?:nvidia[_-])?(?:tesla[_-])?([pvahb][12]00)(?!\d)[_.-]?([a-z\d.]+)"
# Racks, servers and processors have names like A2, M620 and 1650 too.
_TOO_PLAIN = r"(?![tl]4)[a-z]\d|[mt][4-6][1-4]0|(?!10[5-8]0|[2-5]0[5-9]0)[\d.]+"


@dataclass(frozen=True, kw_only=True)
class GpuKind:
    """GPUs of one type, and how a job asks for them."""

    gpu: Gpu | None
    """None where the site's names do not tell."""
    gres_type: str | None = None
    feature: str | None = None
    """The node feature that told the model, for --constraint, where the GRES did not."""


@cache
def node_kinds(gres: str, features: str) -> tuple[GpuKind, ...]:
    """The NVIDIA GPUs of a node, from sinfo's %G and %f."""
    types = _gpu_types(gres)
    labels = feature_list(features)
    kinds = []
    for gres_type in types:
        candidates = _models(gres_type or "")
        if gpu := _gpu(gres_type or ""):
            kinds.append(GpuKind(gpu=gpu, gres_type=gres_type))
        elif not candidates and re.search(_OTHER_VENDOR, (gres_type or "").lower()):
            continue
        elif gres_type and re.match(_MIG_PROFILE, gres_type.lower()) and (whole := _sole_model(types)):
            kinds.append(GpuKind(gpu=whole, gres_type=gres_type))
        elif not candidates and _has_only_other_gpus(labels):
            continue
        else:
            # Features describe the node, so they cannot tell which of several GPU types is which.
            alone = len({re.sub(_MIG_PROFILE, "", (other or "").lower()) for other in types}) == 1
            gpu, feature = _from_features(labels if alone else (), candidates)
            kinds.append(GpuKind(gpu=gpu, gres_type=gres_type, feature=feature))
    return tuple(kinds)


def feature_list(features: str) -> tuple[str, ...]:
    return tuple(feature for feature in features.split(",") if feature not in ("", "(null)"))


def _gpu_types(gres: str) -> list[str | None]:
    """Each entry is name[:type][:no_consume][:count], perhaps with sockets: gpu:v100:4(S:0,1)."""
    types: list[str | None] = []
    for entry in re.sub(r"\([^)]*\)", "", gres).split(","):
        name, *rest = (part for part in entry.strip().split(":") if part != "no_consume")
        count = rest.pop() if rest and re.fullmatch(r"\d+[KMG]?", rest[-1]) else "1"
        if name.removeprefix("gres/").lower() == "gpu" and count != "0":
            types.append(rest[0] if rest else None)
    return list(dict.fromkeys(types))


def _models(label: str) -> list[Model]:
    name = re.sub(_MIG_PROFILE, "", re.sub(_LABEL, "", label.lower()))
    name = re.sub(_PROCESSOR, "", name).strip("._-")
    if found := matching.matches(name) or matching.of_architecture(name):
        return found
    suffixed = re.fullmatch(_SUFFIXED, name)
    # A suffix that is a model itself may mean either: p100_k80.
    return matching.matches(suffixed[1]) if suffixed and not matching.matches(suffixed[2]) else []


def _gpu(label: str) -> Gpu | None:
    name = re.sub(_LABEL, "", label.lower())
    capability = names.read_capability(name)
    # "7.9" alone is as likely to be an operating system's version.
    if capability and not label[0].isdigit():
        known = any(model.capability == capability for model in catalog.models())
        return names.reported_gpu(capability) if known else None
    found = _models(label)
    return matching.agreed(found, found[0].architecture if matching.of_architecture(name) else "")


def _sole_model(types: list[str | None]) -> Gpu | None:
    """The GPU that a bare MIG profile is a slice of, if the node's other GRES name just one."""
    gpus = {gpu for gres_type in types if (gpu := _gpu(gres_type or ""))}
    return gpus.pop() if len(gpus) == 1 else None


def _has_only_other_gpus(features: tuple[str, ...]) -> bool:
    """Any sign of NVIDIA keeps a node in, since leaving its GPU out could give a wrong yes."""
    ours = _gpus_in_features(features) or any(
        re.search("nvidia|cuda|tesla", feature.lower()) for feature in features
    )
    return not ours and any(map(_names_other_gpu, features))


def _names_other_gpu(feature: str) -> bool:
    """A feature "amd" or "intel" alone is about the processor."""
    match = re.search(_OTHER_VENDOR, feature.lower())
    return bool(match and (match[0] not in ("amd", "intel") or "gpu" in feature.lower()))


def _gpus_in_features(features: tuple[str, ...]) -> list[tuple[Gpu, str]]:
    return [
        (gpu, feature)
        for feature in features
        if not re.fullmatch(_TOO_PLAIN, feature.lower()) and (gpu := _gpu(feature))
    ]


def _from_features(features: tuple[str, ...], candidates: list[Model]) -> tuple[Gpu | None, str | None]:
    told = _gpus_in_features(features)
    capabilities = {gpu.compute_capability for gpu, _ in told}
    contradicted = candidates and not capabilities & {model.capability for model in candidates}
    if len(capabilities) != 1 or contradicted:
        return None, None
    # A model says more than an architecture or a capability.
    return max(told, key=lambda pair: bool(matching.matches(pair[0].name)))
