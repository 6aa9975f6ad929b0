"""What a program sees of the bridge itself."""

import json
import os
import subprocess
import textwrap

import pytest

from tests.compat.parity import warnings_in
from tests.real.support import run, under_standin

WAY_OUT = "envsmith create --tf 1.15 --gpu none"


def said(python, program, **variables):
    return run(python, "-c", textwrap.dedent(program), env={"PATH": os.defpath, **variables}).stdout


@pytest.mark.real
def test_python_starts_with_three_small_modules_of_it(bridge):
    loaded = said(
        bridge, "import sys; print(*sorted(n for n in sys.modules if 'tf1' in n or 'tensorflow' in n))"
    )
    assert loaded.split() == ["envsmith_tf1", "envsmith_tf1.release", "envsmith_tf1.startup"]


@pytest.mark.real
def test_it_looks_like_1_15(real, bridge):
    program = """
        from tensorflow.contrib.rnn import GRUCell
        import importlib, pickle, pkg_resources, sys
        import tensorflow as tf, tensorflow.compat.v1 as v1, tensorflow.keras.backend as K
        from tensorflow.estimator import Estimator
        from tensorflow.python.ops import array_ops
        from tensorflow.train import AdamOptimizer
        print(tf.__version__, tf.VERSION, tf.version.VERSION, v1.__version__, tf.keras.__version__)
        print([pkg_resources.get_distribution(name).version for name in ("tensorflow", "tensorboard")])
        print(importlib.import_module("tensorflow") is tf is sys.modules["tensorflow"], K is tf.keras.backend)
        print(GRUCell is tf.nn.rnn_cell.GRUCell, AdamOptimizer is v1.train.AdamOptimizer)
        print(pickle.loads(pickle.dumps(Estimator)) is tf.estimator.Estimator, array_ops.zeros is tf.zeros)
        print([bool(importlib.util.find_spec(f"tensorflow.{name}")) for name in ("contrib", "contrib.gone")])
        print(tf.executing_eagerly(), type(tf.Variable(1)).__name__, repr(tf.zeros([2]).shape))
        print(tf.while_loop(lambda n: n < 2, lambda n: n + 1, [0]).op.type, tf.zeros(1) == tf.zeros(1))
        print(hasattr(tf, "gone"), hasattr(tf.contrib, "gone"), importlib.reload(tf).Session is v1.Session)
    """
    assert said(bridge, program) == said(real, program)


@pytest.mark.real
def test_it_is_quiet_keeps_full_precision_and_refuses_what_it_lacks(bridge):
    program = """
        import tensorflow as tf
        from tensorflow.contrib import periodic_resample
        print(tf.config.experimental.tensor_float_32_execution_enabled())
        graph = tf.GraphDef(node=[tf.NodeDef(name="a", op="DecodeAudioV2")])
        for call in (
            lambda: periodic_resample.periodic_resample([[1.0]], [1, None]),
            lambda: tf.import_graph_def(graph),
        ):
            try:
                call()
            except NotImplementedError as error:
                print(error)
    """
    done = run(bridge, "-c", textwrap.dedent(program), env={})
    tf32, called, imported = done.stdout.splitlines()
    assert (tf32, done.stderr) == ("False", "")
    assert "PeriodicResample" in called and called.endswith(WAY_OUT)
    assert "DecodeAudioV2" in imported and imported.endswith(WAY_OUT)


@pytest.mark.heavy
def test_tf32_when_asked_for(bridge):
    program = "import tensorflow as tf; print(tf.config.experimental.tensor_float_32_execution_enabled())"
    assert said(bridge, program, ENVSMITH_TF32="1") == "True\n"


@pytest.mark.heavy
def test_every_compiled_op_is_served_or_refused_by_name(bridge):
    program = """
        import ast, importlib, json, pathlib
        import tensorflow as tf
        from envsmith_tf1.compiled import SERVED
        from envsmith_tf1.originals import ORIGINALS
        found = {}
        for path in pathlib.Path(ORIGINALS).rglob("gen_*.py"):
            module = importlib.import_module(".".join(path.relative_to(ORIGINALS).with_suffix("").parts))
            functions = {getattr(node, "name", 0): node for node in ast.parse(path.read_bytes()).body}
            for op in module._op_def_lib.op_defs:
                raw = getattr(module, op)
                arguments = {each.arg: 0 for each in functions[op].args.args}
                try:
                    found[op] = "served" if op in SERVED else raw(**arguments)
                except NotImplementedError as error:
                    found[op] = str(error)
        print(json.dumps(found))
    """
    found = json.loads(said(bridge, program))
    refused = {op: answer for op, answer in found.items() if answer != "served"}
    assert (len(found), len(refused)) == (118, 103)
    assert all(f" {op} " in answer and answer.endswith(WAY_OUT) for op, answer in refused.items())


@pytest.mark.heavy
@pytest.mark.parametrize(
    "first",
    [
        "import tensorflow_estimator",
        "import tensorflow_core.python.ops.nn",
        "import tensorflow.compat.v2",
        "from tensorflow import *",
        "from tensorflow.python.keras.utils import *; to_categorical",
        "from tensorboard.plugins import projector",
        "import keras",
    ],
)
def test_whatever_is_imported_first(bridge, first):
    then = "import tensorflow as tf; say(tf.__version__, tf.Session().run(tf.contrib.layers.flatten([[2]])))"
    # `import *` replaces print with tf.print.
    assert said(bridge, f"say = print; {first}; {then}") == "1.15.5 [[2]]\n"


@pytest.mark.heavy
def test_child_processes_and_modules_run_as_programs(bridge, tmp_path):
    program = """
        import multiprocessing, tensorflow as tf

        def save(settings):
            tf.Variable(settings.size, name="size")
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                return tf.train.Saver().save(session, "./saved"), tf.__version__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(*pool.apply(save, [tf.contrib.training.HParams(size=41)]))
    """
    (tmp_path / "parent.py").write_text(textwrap.dedent(program))
    assert run(bridge, "-m", "parent").stdout == "./saved 1.15.5\n"
    inspect = ("-m", "tensorflow.python.tools.inspect_checkpoint", "--file_name=saved", "--all_tensors")
    assert "41" in run(bridge, *inspect).stdout.split()


@pytest.mark.heavy
def test_tensorboard_reads_a_summary(bridge):
    program = """
        import tensorflow as tf
        with tf.summary.FileWriter("logs") as writer:
            writer.add_summary(tf.Session().run(tf.summary.scalar("loss", 0.5)), 3)
        from tensorboard import program
        import time, urllib.request
        board = program.TensorBoard()
        board.configure(logdir="logs", host="127.0.0.1", port=0, load_fast="false")
        opener, url = urllib.request.build_opener(urllib.request.ProxyHandler({})), board.launch()
        while b"loss" not in opener.open(url + "data/plugin/scalars/tags").read():
            time.sleep(0.2)
        print(opener.open(url + "data/plugin/scalars/scalars?run=.&tag=loss").read().decode())
    """
    done = run(bridge, "-c", textwrap.dedent(program), timeout=600)
    assert [point[1:] for point in json.loads(done.stdout)] == [[3, 0.5]]


@pytest.mark.heavy
def test_a_program_for_an_older_release_finds_what_left_contrib(build):
    program = """
        import pkg_resources, tensorflow as tf, tensorflow.contrib.nccl as nccl
        pkg_resources.require("tensorflow-gpu==1.12.*")
        print(tf.__version__[:5], nccl.all_sum.__name__, tf.contrib.lite.TFLiteConverter.__name__)
    """
    bridge = build("--tf", "1.12", "--flavor", "compat", packages=())
    assert said(bridge, program) == "1.12. all_sum TFLiteConverter\n"


@pytest.mark.heavy
def test_building_a_graph_takes_no_gpu_before_the_program_has_set_its_options(bridge):
    program = """
        import tensorflow as tf
        from tensorflow.python.eager import context
        inputs = tf.keras.Input((5, 4))
        tf.keras.Model(inputs, tf.keras.layers.CuDNNLSTM(2)(inputs))
        tf.contrib.cudnn_rnn.CudnnGRU(1, 2)(inputs)
        tf.contrib.slim.batch_norm(inputs)
        with tf.device("/gpu:0"):
            tf.contrib.memory_stats.MaxBytesInUse()
        print(context.context()._context_handle)
    """
    done = under_standin(bridge, "-c", textwrap.dedent(program), gpus="RTX A6000:8.6")
    assert (done.stdout, warnings_in(done.stderr)) == ("None\n", set())


@pytest.mark.heavy
def test_memory_stats_ask_the_allocator_of_the_device_that_the_program_named(bridge):
    program = """
        from types import SimpleNamespace
        from unittest import mock
        import tensorflow as tf
        stats = tf.contrib.memory_stats
        with tf.device("/gpu:1"):
            ops = [stats.BytesInUse(), stats.MaxBytesInUse(), stats.BytesLimit()]
        memory = {"GPU:1": {"current": 5, "peak": 7}}
        mock.patch("tensorflow.config.experimental.get_memory_info", memory.get).start()
        devices = [SimpleNamespace(name=f"/device:GPU:{n}", memory_limit=10 + n) for n in range(2)]
        mock.patch("tensorflow.python.client.device_lib.list_local_devices", lambda: devices).start()
        print(tf.Session(config=tf.ConfigProto(allow_soft_placement=True)).run(ops))
    """
    assert said(bridge, program) == "[5, 7, 11]\n"


@pytest.mark.heavy
def test_another_tensorflow_under_it_is_an_error_that_says_so(bridge, tmp_path):
    (tmp_path / "tensorflow").mkdir()
    (tmp_path / "tensorflow/__init__.py").touch()
    done = subprocess.run([bridge, "-c", "import tensorflow"], capture_output=True, text=True)
    assert "ImportError: TensorFlow 1.15.5 runs on TensorFlow 2.5 in this environment" in done.stderr
