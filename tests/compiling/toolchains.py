"""Small toolchains for the loopback channel, laid out as the real ones, and a project to compile with them.

Their gcc is this machine's cc. Their nvcc makes a real object file, with a fatbin for each -gencode.
"""

import shutil
import sys
from pathlib import Path

from tests import fatbins
from tests.conftest import ROOT
from tests.projects.support import write

CC = shutil.which("cc")
_GCC = f'#!/bin/sh\nexec {CC} "$@"\n'
_NVCC = """#!{python} -IS
import os, re, struct, subprocess, sys
words = sys.argv[1:]
if words == ["--version"]:
    sys.exit(print("Cuda compilation tools, release {version}, V{version}.1"))
assert os.path.exists(os.path.join(os.path.dirname(sys.argv[0]), "nvcc.profile"))
body = b"".join(
    struct.pack("<HHIQI8xI8xQ24x", 2, 0x101, 64, 8, 0, int(each), 0)
    for each in re.findall(r"code=sm_(\\d+)", " ".join(words))
)
data = ",".join(map(str, struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body))
source = next(word for word in words if word.endswith(".cu"))
text = '# 1 "%s"\\n%s\\n' % (source, open(source).read())
text += '__attribute__((section(".nv_fatbin"), used)) static const unsigned char fatbin[] = {{%s}};' % data
command = ["gcc", "-fPIC", "-c", "-x", "c", "-", "-o", source[:-2] + "o"]
sys.exit(subprocess.run(command, input=text.encode()).returncode)
"""
_BACKEND = """
import os, subprocess, sys
from pathlib import Path
import {framework} as framework
sys.path += {path!r}
from tests.fatbins import wheel

NEEDS = ["pandas" if framework.__version__.startswith("2") else "h5py"]

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    info = Path(folder, "op-1.0.dist-info")
    info.mkdir()
    lines = ["Metadata-Version: 2.1", "Name: op", "Version: 1.0", "Requires-Dist: " + NEEDS[0]]
    (info / "METADATA").write_text("\\n".join(lines))
    return info.name

def build_wheel(folder, config_settings=None, metadata_directory=None):
    assert not hasattr(framework, "cuda") or framework.cuda.is_available()
    with open({record!r}, "a") as record:
        print(os.environ["MAX_JOBS"], file=record)
    subprocess.run(["sh", "-e", "compile.sh"], check=True)
    files = {{"op/" + each.name: each.read_bytes() for each in Path().glob("*.so")}}
    tag = "py3-none-linux_x86_64"
    return wheel(Path(folder), "op", "1.0", files, requires=NEEDS + {more!r}, tag=tag).name

prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
build_editable = build_wheel
"""
KERNEL = "#include <cuda_runtime.h>\nint version(void) { return cudaRuntime(); }\n"
SCRIPT = "nvcc -c kernel.cu\necho '[1/2] nvcc'\ng++ -shared kernel.o -o op.so -lcudart\necho '[2/2] g++'\n"


def cudart(folder, version):
    """Its one function tells its version."""
    name = "libcudart.so." + ("11.0" if version.startswith("11") else version.partition(".")[0])
    code = f"int cudaRuntime(void) {{ return {version.replace('.', '')}; }}"
    return name, fatbins.library(folder / "built" / version / name, code=code).read_bytes()


def toolkit_files(version, programs="bin", cicc="nvvm/bin", libdevice="nvvm/libdevice", target=""):
    files = {
        f"{programs}/{name}": "" for name in ("cudafe++", "ptxas", "fatbinary", "nvlink", "crt/link.stub")
    }
    return files | {
        f"{programs}/nvcc": _NVCC.format(python=Path(sys.executable).resolve(), version=version),
        f"{cicc}/cicc": "",
        f"{libdevice}/libdevice.10.bc": "",
        f"{target}include/cuda_runtime.h": "int cudaRuntime(void);\n",
        f"{target}lib/libcudart_static.a": "!<arch>\n",
    }


def site_toolkit(root, version, **layout):
    for name, text in toolkit_files(version, **layout).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    return root


def publish(packages, compiler):
    """Each package that the compiler asks conda-forge for."""
    for spec in (each for each in compiler.conda if "::" not in each):
        name, _, version = spec.partition(" ")
        files = None
        if name.startswith("gxx_impl"):
            files = {
                f"bin/x86_64-conda-linux-gnu-{each}": _GCC
                for each in ("gcc", "g++", "ar", "nm", "ranlib", "strip")
            }
        elif name == "ninja":
            files = {"bin/ninja": ""}
        elif name == "cuda-nvcc-tools":
            files = toolkit_files(compiler.nvcc, target="targets/x86_64-linux/")
        packages.conda(name, version.strip(">=.*") or "1", files)


def project(framework="tensorflow", *, kernel=KERNEL, script=SCRIPT, more=(), folder="op"):
    """Its backend imports the framework, and notes the jobs of each compile in the file `compiled`."""
    path = [str(ROOT), *(each for each in sys.path if each.endswith("site-packages"))]
    backend = _BACKEND.format(
        framework=framework, path=path, record=str(Path("compiled").absolute()), more=[*more]
    )
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": system, "backend.py": backend, "kernel.cu": kernel, "compile.sh": script}
    write({f"{folder}/{name}": text for name, text in files.items()})
    return f"./{folder}"


def compiles():
    return Path("compiled").read_text().split() if Path("compiled").exists() else []
