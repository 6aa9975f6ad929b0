"""Every public name of 1.15 and of contrib is there, or missing.txt lists it."""

import json
from pathlib import Path

import pytest

from tests.compat.parity import run_program

MISSING = Path(__file__).with_name("missing.txt")


def lost(old, new):
    """Names, and `name(parameter)` for each parameter that a call can no longer name."""
    for path, parameters in old.items():
        parent = path.rpartition(".")[0]
        if path not in new:
            if not parent or parent in new:
                yield path
        elif parameters and new[path] and "**" not in new[path]:
            yield from (f"{path}({name})" for name in parameters if name not in (*new[path], "**"))


@pytest.mark.real
def test_public_names(real, bridge, tmp_path):
    run_program(real, "public_names.py", "old.json", cwd=tmp_path)
    run_program(bridge, "public_names.py", "new.json", "old.json", cwd=tmp_path)
    old, new = (json.loads((tmp_path / name).read_text()) for name in ("old.json", "new.json"))
    assert {"Session.run", "contrib.slim.conv2d", "estimator.Estimator", "keras.layers.LSTM"} < old.keys()
    listed = [line for line in MISSING.read_text().splitlines() if line and not line.startswith("#")]
    assert sorted(lost(old, new)) == sorted(listed)


@pytest.mark.heavy
def test_each_file_of_contrib_that_1_15_can_import(real, bridge, tmp_path):
    old, new = (
        json.loads(run_program(python, "import_contrib.py", cwd=tmp_path).stdout.splitlines()[-1])
        for python in (real, bridge)
    )
    assert len(old) > 800
    failed = {name: new.get(name, "absent") for name in old if old[name] is None and new.get(name, 1)}
    assert list(failed) == ["tensorflow.contrib.ignite.python.ops.igfs_ops"]
    assert "The IGFS file system is compiled code" in failed.popitem()[1]


@pytest.mark.heavy
def test_each_name_in_the_tables_is_one_that_1_15_had(real, bridge, tmp_path):
    names = run_program(bridge, "table_names.py", cwd=tmp_path).stdout.split()
    assert "tensorflow.python.pywrap_tensorflow:NewCheckpointReader" in names
    for python in (real, bridge):
        assert run_program(python, "table_names.py", *names, cwd=tmp_path).stdout.split() == names
