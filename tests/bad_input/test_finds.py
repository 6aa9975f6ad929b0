"""The inputs that the fuzzer starts from, and each one with which it found a fault."""

import json
from pathlib import Path

import pytest
import yaml

from envsmith.locks.metadata import _write_stack
from envsmith.model import Request
from envsmith.workflows.resolving import resolve_request
from tests.bad_input.readers import READERS, V100, read, seeds


@pytest.mark.parametrize("kind", READERS)
def test_the_seeds_are_sound(kind):
    assert [error.message for seed in seeds(kind) if (error := read(kind, seed))] == []


@pytest.mark.parametrize(
    "find", sorted(Path(__file__).with_name("finds").iterdir()), ids=lambda path: path.name
)
def test_a_find_is_read_or_refused_with_a_hint(find):
    error = read(find.name.partition("-")[0], find.read_bytes())
    assert error is None or (error.exit_code in (2, 3) and error.hint)


def _spoilt(value):
    """The value, with each of its parts in turn replaced by something of another shape."""
    yield from (None, 1, "x (y", [], [[1]], {"a": 1})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for other in _spoilt(value[key]):
            yield (
                value | {key: other} if isinstance(value, dict) else [*value[:key], other, *value[key + 1 :]]
            )


def test_a_lock_with_a_value_of_the_wrong_shape():
    """A fuzzer seldom gets through both YAML and JSON to these."""
    sound = yaml.safe_load(seeds("lock")[0])
    custom = sound["metadata"]["custom_metadata"]
    stack = resolve_request(Request(tensorflow="2.10", torch="1.13"), V100).stack
    custom["envsmith_stack"] = json.dumps(_write_stack(stack), default=str)
    custom["envsmith_target"] = json.dumps(V100.to_json())
    sound["package"] = [sound["package"][0], sound["package"][-1]]
    locks = [sound | {"package": packages} for packages in _spoilt(sound["package"])]
    for key, text in custom.items():
        for other in _spoilt(json.loads(text)) if text[0] in '[{"' else ():
            locks.append(
                sound
                | {"metadata": sound["metadata"] | {"custom_metadata": custom | {key: json.dumps(other)}}}
            )
    assert read("lock", json.dumps(sound).encode()) is None
    assert sum(read("lock", json.dumps(lock).encode()) is not None for lock in locks) > len(locks) / 2
