"""NVIDIA's own reader, as a second opinion on files from each era."""

import re
import subprocess
import zipfile
from collections import Counter

import pytest

from envsmith.binaries.contents import read_binary
from envsmith.scanning.index import Index
from envsmith.system.http import download, open_session
from envsmith.system.settings import load_settings
from tests.conftest import tool

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("name", "version", "member"),
    [
        ("tensorflow-gpu", "1.12.3", "_pywrap_tensorflow_internal.so"),
        ("nvidia-curand-cu11", "10.3.0.86", "libcurand.so.10"),
        ("nvidia-cudnn-cu12", "9.10.2.21", "libcudnn_cnn.so.9"),
    ],
)
def test_both_count_the_same_kernels(tmp_path, name, version, member):
    settings = load_settings()
    session = open_session(settings)
    file = [f for f in Index(settings).wheels(name) if (f.version, f.platform) == (version, "linux-64")][-1]
    download(session, file.url, tmp_path / "wheel", file.sha256)
    with zipfile.ZipFile(tmp_path / "wheel") as archive:
        (library := tmp_path / member).write_bytes(
            archive.read(next(n for n in archive.namelist() if n.endswith(member)))
        )
    for option, kind in (("--list-elf", "code"), ("--list-ptx", "ptx")):
        listed = subprocess.run(
            [tool("cuobjdump"), "--all-fatbin", option, library], capture_output=True, text=True
        ).stdout
        ours = Counter()
        for group in read_binary(library).kernels:
            ours.update(dict.fromkeys(getattr(group, kind), group.count))
        assert ours and ours == Counter(re.findall(r"\.sm_(\w+)\.(?:cubin|ptx)", listed))
