"""Asking a built environment's own Python, with nothing of this shell's."""

import json
import shutil
import subprocess
from pathlib import Path

from envsmith.verifying.probing import probe_files
from tests.conftest import WITH_GPU

V100 = "Tesla V100:7.0"
LIST_GPUS = "import tensorflow as tf; print(len(tf.config.experimental.list_physical_devices('GPU')))"
# It needs a session, tf.contrib and standalone Keras.
TF1_PROGRAM = """
import keras, numpy as np, tensorflow as tf

inputs = np.random.RandomState(0).normal(size=(64, 4)).astype("float32")
wanted = inputs.sum(axis=1, keepdims=True)
hidden = tf.contrib.slim.fully_connected(tf.constant(inputs), 8)
loss = tf.losses.mean_squared_error(wanted, tf.layers.dense(hidden, 1))
step = tf.train.AdamOptimizer(0.05).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    losses = [session.run([loss, step])[0] for _ in range(40)]
model = keras.Sequential([keras.layers.Dense(1, input_shape=(4,))])
model.compile("sgd", "mse")
fitted = model.fit(inputs, wanted, epochs=20, verbose=0).history["loss"]
model.save("model.h5")
keras.models.load_model("model.h5")
print(tf.__version__, keras.__version__, losses[-1] < losses[0] / 2, fitted[-1] < fitted[0] / 2)
"""
# Keeps the two variables that the stand-in driver needs, and no other.
_BARE = ["sh", "-c", 'exec env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" STANDIN_GPUS="$STANDIN_GPUS" "$@"', "sh"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def under_standin(*command, gpus=V100, **options):
    return run(WITH_GPU, gpus, *_BARE, *command, **options)


def listed_gpus(prefix, gpus=V100):
    return int(under_standin(prefix / "bin/python", "-c", LIST_GPUS, gpus=gpus).stdout.split()[-1])


def probe(framework="tensorflow"):
    """The program, in one folder with its modules, as an image has it."""
    Path("probe").mkdir(exist_ok=True)
    for file in probe_files(framework):
        shutil.copy(file, "probe")
    return Path("probe/probe.py").resolve()


def probe_results(done):
    lines = [line.split(" ", 1)[1] for line in done.stdout.splitlines() if line.startswith("envsmith-probe ")]
    results = {result["step"]: result for result in map(json.loads, lines)}
    errors = [result["error"] for result in results.values() if "error" in result]
    assert not errors, errors[0]
    return results


def trains(*python, **options):
    first, last = probe_results(run(*python, probe(), "import", "train", **options))["train"]["losses"]
    return last < first
