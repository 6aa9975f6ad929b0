"""Each parser of ours as a function of bytes, with sound inputs to start from.

A reader may return or raise one of envsmith's own errors. Anything else is a fault.
"""

import io
import json
import zipfile
from functools import cache
from pathlib import Path

from envsmith.binaries.fatbin import find_kernels
from envsmith.diagnosing.diagnosis import diagnose
from envsmith.errors import EnvsmithError
from envsmith.hardware.detect.host import Host
from envsmith.hardware.machine_file import parse_machine
from envsmith.hardware.slurm.cluster import parse_sinfo
from envsmith.hardware.slurm.placement import job_options
from envsmith.locks.environment_file import render_environment
from envsmith.locks.folder import read_lock
from envsmith.locks.inputs import changed_inputs, describe_inputs
from envsmith.locks.pack_file import Pack
from envsmith.model import Capability, Gpu, Target
from envsmith.projects.request import request_from_project
from envsmith.recipe.recipe import read_recipe
from envsmith.system.files import decode
from envsmith.system.progress import SILENT
from envsmith.workflows.host import check_host
from envsmith.workflows.resolving import current_matrix, objections, resolve_request
from tests import fatbins
from tests.conftest import ROOT

STORED = ROOT / "tests/compatibility/stored/0.1.0"
V100 = Target(gpus=(Gpu(name="V100", compute_capability=Capability(7, 0)),))
matrix = cache(current_matrix)


def saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def machine(data):
    target = parse_machine(decode(data, "machine"), "machine")
    json.dumps(target.to_json())


def sinfo(data):
    for partition in parse_sinfo(data.decode(errors="replace")):
        job_options(partition)


def project(data):
    """The first line is the file's name."""
    name, _, content = data.partition(b"\n")
    known = [each.partition(b"\n")[0] for each in PROJECTS]
    file = saved((name if name in known else known[0]).decode(), content)
    request = request_from_project(file, matrix())
    describe_inputs(request, V100)
    resolve_request(request, V100, alternatives=False)


def log(data):
    diagnose(io.BytesIO(data), matrix())


def recipe(data):
    found = read_recipe(saved("recipe.yml", data))
    json.dumps(found.to_json())
    for target in list(found.targets.values())[:2]:
        resolve_request(found.request, target, alternatives=False)


def lock(data):
    saved("conda-lock.yml", data)
    found = read_lock(Path())
    objections(found.stack, V100)
    changed_inputs(found.inputs, {"pip": ["six"]})
    render_environment(found, Path())
    check_host(found.stack, found.target, Host(platform="linux-64", description="", glibc="2.36"))


def pack(data):
    """A zip file, or else a manifest to put into a sound one: a zip's checksums stop nearly every change."""
    if not data.startswith(b"PK"):
        with (
            zipfile.ZipFile(STORED / "stored.pack") as sound,
            zipfile.ZipFile(made := io.BytesIO(), "w") as new,
        ):
            for name in sound.namelist():
                new.writestr(name, data if name == "pack.json" else sound.read(name))
        data = made.getvalue()
    found = Pack(saved("one.pack", data))
    found.check_hashes(SILENT)
    with found.unpacked(Path("cache")) as files:
        assert all(path.resolve().is_relative_to(Path("cache").resolve()) for path in files.conda.values())


READERS = {"fatbin": find_kernels} | {
    each.__name__: each for each in (machine, sinfo, project, log, recipe, lock, pack)
}


def read(kind, data):
    """The error, if the input is refused."""
    try:
        READERS[kind](data)
    except EnvsmithError as error:
        return error
    return None


PROJECTS = [
    b"requirements.txt\ntensorflow-gpu>=1.13,<2 ; python_version<'3.8'\nnumpy==1.16.4 \\\n --hash=sha256:0\n"
    b"-e git+https://git.example/a.git@v1#egg=a\n-c requirements.txt\nkeras[x]~=2.2 # why\nb @ file:///tmp/b\n",
    b"environment.yml\nname: a\nchannels: [x]\ndependencies:\n- python=3.6.9=h1_0\n- x::tensorflow-gpu 1.15\n"
    b"- numpy[version='>=1.1']\n- pip:\n  - h5py==3.1\nvariables: {A: b}\n",
    b"list.txt\n# packages in environment at /a:\nnumpy  1.15.1  py36h3b04361_0\ntensorflow  1.10.0  <pip>\n",
    b'Pipfile\n[packages]\ntensorflow = "==2.3.0"\n'
    b'a = {git = "https://git.example/a", ref = "b", extras = ["c"]}\n'
    b'b = [{version = "*"}]\n[requires]\npython_version = "3.7"\n',
    b'pyproject.toml\n[project]\nrequires-python = ">=3.8"\ndependencies = ["six"]\n'
    b"[tool.poetry.dependencies]\n"
    b'python = "^3.8"\ntensorflow = {version = "~2.4", optional = true}\n',
    b"setup.cfg\n[options]\npython_requires = >=3.6\ninstall_requires =\n  six\n"
    b"[options.extras_require]\ng = tensorflow\n",
    b"setup.py\nA = ['tensorflow==1.14.0']\nsetup(install_requires=A, extras_require={'a': ['b']}, "
    b"python_requires='>3')\n",
    b"Dockerfile\nARG V=1.14\nFROM tensorflow/tensorflow:${V}.0-gpu\nRUN pip install a==${V/./} && \\\n a\n",
    b"README.md\n## Requirements\n- TensorFlow 1.14 or 1.15\n\n| numpy | 1.16 |\n\n    pip install six\n",
    b'uv.lock\nversion = 1\n[[package]]\nname = "torch"\nversion = "2.3.1"\nsource = {registry = "r"}\n',
    b'poetry.lock\n[[package]]\nname = "jax"\nversion = "0.4.30"\n[metadata]\npython-versions = "^3.9"\n',
    b"model.py\nimport tensorflow as tf\ntry:\n  from a import (b as c)\nexcept:\n  print tf.contrib\n",
]
MACHINES = [
    b"| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4 |\n"
    b"| GPU  Name  Persistence-M|\n"
    b"|   0  Tesla V100-PCIE...  Off  | 00000000:3B:00.0 Off |   0 |\n",
    b"GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-1)\n  MIG 1g.5gb Device 0: (UUID: MIG-2)\n",
    b"index, name, compute_cap, driver_version, pci.device_id\n0, Tesla T4, 7.5, 535.54, 0x1EB810DE\n",
    b"Driver Version : 390.1\n Product Name : Tesla K80\n GPU UUID : GPU-1\n Device Id : 0x102D10DE\n",
]
SINFO = (
    b"gpu*|n1|n1|idle|gpu:tesla_v100-sxm2-32gb:4(S:0,1),mps:100|avx,v100\n"
    b"b|n2|n2|down*|gpu:1g.5gb:7,gpu:a100:1|cc_8.0\n"
)
LOG = (
    b"tensorflow-gpu 1.14.0\nname: NVIDIA RTX A6000 major: 8 minor: 6 memoryClockRate(GHz): 1.8\n"
    b"Driver Version: 470.82\n0: \x1b[31mInternalError: Blas GEMM launch failed\x1b[0m\n"
    b"Could not load dynamic library 'libcudart.so.10.0'; dlerror: cudart64_100.dll not found\n"
    b"Loaded runtime CuDNN library: 7.4.2 but source was compiled with: 7.6.0. compute capability: 8.6\n"
)


def seeds(kind):
    sound = STORED / "stored.pack"
    with zipfile.ZipFile(sound) as archive:
        manifest = archive.read("pack.json")
    return {
        "fatbin": [
            fatbins.fatbin(fatbins.cubin(70), fatbins.ptx("90a", packing=each))
            for each in (0, fatbins.LZ4, fatbins.ZSTD)
        ],
        "machine": [*MACHINES, (STORED / "machine.json").read_bytes()],
        "sinfo": [SINFO],
        "project": PROJECTS,
        "log": [LOG],
        "recipe": [
            path.read_bytes() for path in (*ROOT.glob("recipes/*.yml"), STORED / "recipes/stored.yml")
        ],
        "lock": [(STORED / "locks/stored/laptop/conda-lock.yml").read_bytes()],
        "pack": [sound.read_bytes(), manifest],
    }[kind]
