"""What a project's own code says of its framework, its release and its packages."""

import json
from pathlib import Path

import pytest

from envsmith.hardware.target import find_target
from envsmith.matrix.api_names import names_of
from envsmith.model import Finding
from envsmith.projects import tree
from envsmith.resolver.resolve import resolve
from envsmith.verifying.together import as_kept_apart
from tests.conftest import with_git
from tests.projects.support import read, told, write
from tests.projects_on_disk import repository

TF = "import tensorflow as tf\n"
JAX_WITH_TF = {"a.py": "import jax", "b.py": "import jax", "data.py": TF}


def answer(matrix, files, gpu="none"):
    return resolve(read(matrix, files), find_target(gpu=gpu, platform="linux-64"), matrix)


def notebook(*cells):
    return json.dumps(
        {"cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]}
    )


@pytest.mark.parametrize(
    ("name", "having", "lacking"),
    [
        ("tensorflow.contrib.slim.conv2d", "1.4 1.15", "2.0 2.22"),
        ("tensorflow.contrib", "1.15", "2.0"),
        ("tensorflow.compat.v2.summary.scalar", "1.15 2.0", ""),
        ("tensorflow.compat.v1.Session", "1.13 2.22", "1.12"),
        ("tensorflow.compat.v1.layers.dense", "1.15 2.5 2.13 2.15", "2.16"),
        ("tensorflow.keras.layers.MultiHeadAttention", "2.4 2.10 2.22", "1.15 2.3"),
        ("tensorflow.estimator.Estimator", "1.8 1.13 2.15", "2.16"),
        ("tensorflow.app.flags.DEFINE_string", "1.4 1.15", "2.0"),
        ("keras.engine.topology", "2.0 2.2", "2.13 3.0"),
        ("torch.compile", "2.0 2.9", "1.13"),
        ("torch.cuda.LongTensor", "1.0 1.7 2.9", ""),
        ("torch.spmm", "1.0 1.4 2.9", ""),
        ("torch._six", "1.4 1.13", "2.0"),
        ("torch.float32", "1.0 1.4 2.9", ""),
        ("jax.tree_map", "0.3.25 0.5.3", "0.6.0"),
        ("jax.tree.map", "0.4.25 0.8.0", "0.4.24"),
        ("tensorflow.never_was", "1.4 2.22", ""),
    ],
)
def test_the_measured_names_agree_with_the_release_notes(name, having, lacking):
    names = names_of(name.partition(".")[0])
    assert [each for each in f"{having} {lacking}".split() if names.lacking(name, each)] == lacking.split()


@pytest.mark.parametrize(
    ("code", "broken"),
    [
        (TF + "\ntf.Session()", "m.py:3 uses tf.Session"),
        ('"""a\nb"""\nfrom tensorflow.contrib import slim', "m.py:3 imports tf.contrib"),
        ("import os, tensorflow\nx = 1; tensorflow.placeholder(1)", "m.py:2 uses tf.placeholder"),
        ("from tensorflow import (\n  nn,  # a\n  train as t,\n)\nt.Saver()", "m.py:5 uses tf.train.Saver"),
        (TF + "training = tf.train\ntraining.Saver()", "m.py:3 uses tf.train.Saver"),
        (TF + "try:\n    tf.Session()\nfinally:\n    pass", "m.py:3 uses tf.Session"),
        (TF + "try:\n    pass\nexcept ImportError:\n    pass\ntf.Session()", "m.py:6 uses tf.Session"),
        ("import tensorflow.compat.v1 as tf\ntf.Session()", None),
        (TF + "tf = tf.compat.v1\ntf.Session()", None),
        (TF + "# tf.Session()\nprint('tf.Session', '''\ntf.contrib''')", None),
        (TF + "try:\n    tf.Session()\nexcept AttributeError:\n    tf.placeholder", None),
        (TF + "if tf.__version__ < '2':\n\n    tf.Session()\nelse:\n    pass", None),
        (TF + "tf.Session = tf.compat.v1.Session\ntf.Session()", None),
        (TF + "getattr(tf, name).Session; self.tf.Session; tf.unheard_of", None),
    ],
)
def test_a_pin_that_cannot_run_the_code(matrix, code, broken):
    found = answer(matrix, {"requirements.txt": "tensorflow==2.5.0", "m.py": code})
    assert told(found.warnings, "code-needs-other-release").splitlines()[1:] == ([broken] if broken else [])


def test_keras_is_judged_by_its_own_pin_and_a_module_by_being_one(matrix):
    files = {"requirements.txt": "tensorflow==1.12.0\nkeras==2.0.8", "m.py": "from keras.layers import ReLU"}
    assert "Keras 2.0 lacks" in told(answer(matrix, files).warnings, "code-needs-other-release")
    files["requirements.txt"] = "tensorflow==1.12.0"
    assert not told(answer(matrix, files).warnings, "code-needs-other-release")
    files = {"requirements.txt": "jax==0.4.30", "m.py": "from jax.config import config"}
    assert "imports jax.config" in told(answer(matrix, files).warnings, "code-needs-other-release")


@pytest.mark.parametrize(
    ("files", "releases"),
    [
        ({"m.py": TF + "tf.contrib.layers"}, {"tensorflow": "1.15"}),
        ({"m.py": TF + "tf.estimator; tf.function; tf.data.AUTOTUNE"}, {"tensorflow": "2.15"}),
        ({"m.py": "from keras.layers.core import Dense"}, {"tensorflow": "2.12"}),
        ({"m.py": "from torch._six import inf", "n.py": "import torch", "o.py": TF}, {"torch": "1.13"}),
        ({"m.py": "import jax\njax.tree_map"}, {"jax": "0.5.3"}),
        ({"m.py": TF + "tf.Session", "requirements.txt": "tensorflow>=1.4,<3"}, {"tensorflow": "1.15.5"}),
        ({"m.py": "import torch", "requirements.txt": "torch==1.4.0\ntensorflow"}, {"torch": "1.4.0"}),
        ({"m.py": "import jax", "requirements.txt": "jax>=0.2,<0.4.14\njaxlib==0.1.65"}, {"jax": "0.4.13"}),
        (JAX_WITH_TF | {"requirements.txt": "jax==0.4.30\ntensorflow>=2.3"}, {"jax": "0.4.30"}),
        (
            JAX_WITH_TF | {"requirements.txt": "jax==0.4.30\ntensorflow==2.16.2"},
            {"tensorflow": "2.16.2", "jax": "0.4.30"},
        ),
    ],
)
def test_the_code_tells_the_framework_and_the_release(matrix, files, releases):
    assert read(matrix, files).releases == releases


@with_git
def test_the_codes_age_narrows_it(matrix, monkeypatch):
    write({"m.py": TF + "tf.Session()"})
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2018-12-01T12:00:00")
    repository(Path())
    assert read(matrix, {}).tensorflow == "1.12"


def test_each_way_out_says_what_breaks(matrix):
    files = {"requirements.txt": "tensorflow-gpu==1.14.0", "src/model.py": "\n\nimport tensorflow.contrib"}
    ways = {way.request.flavor or way.kind: way for way in answer(matrix, files, "RTX 4090").alternatives}
    assert "should run as it is" in ways["compat"].summary and ways["compat"].to_json()["breaks"] == []
    assert "must change: src/model.py:3 imports tf.contrib" in ways["upgrade"].summary
    assert ways["upgrade"].to_json()["breaks"] == ["src/model.py:3 imports tf.contrib"]
    ways = answer(matrix, {"old.py": "print 'a'", "op.cu": ""}, "RTX 4090").alternatives
    assert all(
        "old.py is Python 2" in way.summary and "op.cu must be compiled" in way.summary for way in ways
    )


def test_a_pin_that_cannot_run_the_code_comes_with_the_nearest_that_can(matrix):
    found = answer(matrix, {"requirements.txt": "tensorflow==1.12.0", "m.py": TF + "tf.sort(tf.Session)"})
    assert "--tf 1.13 has all that it uses" in told(found.warnings, "code-needs-other-release")


def test_a_notebook(matrix):
    cells = [
        ("markdown", "import yaml"),
        ("code", "!ls\n" + TF),
        ("code", "%%bash\nimport cv2"),
        ("code", "tf.app"),
    ]
    found = answer(matrix, {"requirements.txt": "tensorflow==2.5.0", "a.ipynb": notebook(*cells)})
    assert "a.ipynb, cell 4, uses tf.app" in told(found.warnings, "code-needs-other-release")
    assert (found.request.pip, read(matrix, {}, "a.ipynb").tensorflow) == ((), "1.15")


def test_python_2_and_cuda_source(matrix):
    old = {"a.py": "print 'x'", "b.py": "import cPickle", "c.py": "for i in xrange(3): pass"}
    old["d.py"] = "try: pass\nexcept OSError, e: pass"
    both = {"e.py": "from six.moves import xrange\nxrange(3)", "f.py": "print('print x')"}
    both["g.py"] = "try:\n    import cPickle\nexcept ImportError:\n    import pickle"
    request = read(matrix, {"m.py": TF, "ops/bias.cu": ""} | old | both)
    message, *files = told(request, "python2-code").splitlines()
    assert "lib2to3" in message and files == list(old)
    assert "ops/bias.cu" in told(request, "cuda-source")


def test_imports_are_added_from_the_table_and_never_guessed(matrix):
    files = {
        "requirements.txt": "tensorflow==1.14.0\nopencv-contrib-python\nrare-thing",
        "train.py": TF
        + "import os, cv2, yaml, helpers, rare_thing\nfrom sklearn import svm\nimport mystery, tqdm",
        "convert.py": "import torchvision\ntry:\n    import pandas\nexcept ImportError:\n    pass",
        "lib/helpers.py": "from . import scipy",
        "lib/__init__.py": "",
        "lib/yaml.py": "",
        "tqdm.py": "",
        "tests/test_it.py": "import pytest",
    }
    request = read(matrix, files)
    assert request.pip == ("opencv-contrib-python", "rare-thing", "pyyaml", "scikit-learn")
    assert request.leeway.notes[0].code == "package-added"
    assert told(request, "import-unknown").splitlines()[1:] == [
        "convert.py:1 imports torchvision; --torch adds PyTorch",
        "train.py:4 imports mystery",
    ]


def test_no_code_is_run_and_data_and_environments_are_skipped(matrix, monkeypatch):
    write({f"images/{number}.png": "" for number in range(300)})
    files = {
        "m.py": "open('ran', 'w')\n" + TF,
        "data/loader.py": "import yaml",
        "images/deep/x.py": "import cv2",
    }
    files |= {"my-env/pyvenv.cfg": "", "my-env/lib/x.py": "import pandas", "big.py": "#" * (2 << 20)}
    Path("loop").symlink_to(".")
    request = read(matrix, files)
    assert (request.pip, Path("ran").exists()) == (("pyyaml",), False)
    assert "big.py" in told(request, "file-unread")
    monkeypatch.setattr(tree, "MOST_ENTRIES", 3)
    assert "were not looked at" in told(read(matrix, {}), "file-unread")


@pytest.mark.parametrize(
    ("files", "is_installed"),
    [
        ({"setup.py": "setup(name='mine')"}, True),
        ({"pyproject.toml": "[project]\nname = 'mine'"}, True),
        ({"pyproject.toml": "[tool.black]\nline-length = 99"}, False),
        ({"pyproject.toml": "[tool.poetry]\nname = 'mine'\npackage-mode = false"}, False),
    ],
)
def test_the_project_itself(matrix, files, is_installed):
    request = read(matrix, {"m.py": TF} | files)
    assert request.pip == (f"-e {Path.cwd()}",) * is_installed
    assert bool(told(request, "project-installed")) == is_installed
    assert read(matrix, {"requirements.txt": "-e ."}, installs_project=False).pip == ()


def test_a_framework_that_a_conda_file_lists_and_no_code_imports_is_one_wheel(matrix):
    listed = "dependencies: [pytorch=1.6.0, tensorflow=2.4.1, tensorflow-base=2.4.1]"
    request = read(matrix, {"environment.yml": listed, "m.py": "import torch"})
    assert (request.releases, request.pip, request.conda) == ({"torch": "1.6.0"}, ("tensorflow==2.4.1",), ())


def test_frameworks_need_to_share_a_process_only_if_a_file_imports_both(matrix):
    assert read(matrix, {"a.py": TF, "b.py": "import torch"}).leeway.code.frameworks_apart
    assert not read(matrix, {"c.py": TF + "import torch"}).leeway.code.frameworks_apart
    clash, other = (Finding(code=code, severity="error", message="") for code in ("import-order-failed", "x"))
    assert [as_kept_apart(each).severity for each in (clash, other)] == ["warning", "error"]


def test_unit_tests_beside_the_code_are_skipped_and_scripts_that_evaluate_are_not(matrix):
    files = {
        "model_test.py": TF + "import scipy\nclass Model(tf.test.TestCase): pass",
        "test_model.py": TF + "import yaml  # not pytest",
    }
    assert read(matrix, files).pip == ("pyyaml",)
    assert read(matrix, {}, "model_test.py").pip == ("scipy",)


def test_a_package_from_a_repository_is_not_taken_for_its_namesake(matrix):
    request = read(matrix, {"requirements.txt": "torch==1.7.1\nclip==1.0\napex==0.9.9"})
    assert request.pip == ("apex==0.9.9",)
    assert "other ones: clip" in told(request, "package-dropped")


def test_an_import_that_the_readme_installs_from_a_repository(matrix):
    address = "git+https://git.example/lab/Rare-Thing.git@v2"
    request = read(matrix, {"README.md": f"    pip install {address}", "m.py": TF + "import rare_thing"})
    assert request.pip == ()
    assert f"README.md installs it, as --pip {address} would" in told(request, "import-unknown")


@pytest.mark.parametrize(("pin", "release"), [("1.8.2", "1.8.1"), ("0.5.0", "1.0.0")])
def test_a_release_that_the_index_lacks_gives_way_within_its_series(matrix, pin, release):
    assert read(matrix, {"requirements.txt": f"torch=={pin}"}).releases == {"torch": release}
