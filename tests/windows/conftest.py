"""envsmith on Windows Python, under Wine."""

import os
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from envsmith.system.files import remove_tree
from envsmith.system.http import open_session
from envsmith.system.settings import CONDA_FORGE, load_settings
from envsmith.tools.rattler.channels import channel_url
from tests.conftest import Ran
from tests.mirror import Mirror, Packages
from tests.windows.set_up_wine import DRIVE, PYTHON, VARIABLES


def windows_path(path):
    path = Path(path).absolute()
    return (f"C:/{path.relative_to(DRIVE)}" if path.is_relative_to(DRIVE) else f"Z:{path}").replace("/", "\\")


@pytest.fixture(scope="session")
def relay():
    """conda-forge on loopback, since py-rattler's certificate check fails inside Wine."""
    session = open_session(load_settings())

    def forward(handler, path):
        answer = session.get(channel_url(CONDA_FORGE) + path.removeprefix("/conda/"), timeout=300)
        handler.reply(answer.status_code, "application/octet-stream", answer.content)
        return True

    with Mirror(Packages(None)) as server:
        server.fault = forward
        yield server


class Windows:
    def __init__(self, folder, relay):
        self.folder = folder
        self.variables = VARIABLES | {
            "ENVSMITH_CONDA_MIRROR": f"{relay.url}/conda",
            "ENVSMITH_CACHE_DIR": "C:\\cache",
            "ENVSMITH_DATA_DIR": windows_path(folder / "data"),
            "SSL_CERT_FILE": windows_path(ssl.get_default_verify_paths().cafile),
            "PATH": os.defpath,
        }

    def start(self, *command, gpus="", env=None):
        # Windows Python under Wine takes nothing else for its standard streams.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        variables = self.variables | {"STANDIN_GPUS": gpus} | (env or {})
        return subprocess.Popen(["wine", *map(str, command)], env=variables, cwd=self.folder, **pipes)

    def run(self, *command, code=0, **options):
        child = self.start(*command, **options)
        said = child.communicate()
        status = child.returncode
        ran = Ran(status, *(data.decode("cp1252", "replace").replace("\r\n", "\n") for data in said))
        assert code is None or status == code, ran.stdout[-3000:] + ran.stderr[-3000:]
        return ran

    def envsmith(self, *arguments, **options):
        return self.run(PYTHON, "-m", "envsmith", *arguments, **options)


@pytest.fixture(scope="session")
def wine():
    """Started apart, since its services would hold a test's pipes open."""
    quiet = {"env": os.environ | VARIABLES, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent"], **quiet)
    subprocess.run(["wineboot"], check=True, **quiet)
    yield
    subprocess.run(["wineserver", "--kill"], **quiet)


@pytest.fixture
def windows(wine, relay):
    folder = Path(tempfile.mkdtemp(dir=DRIVE, prefix="t"))
    yield Windows(folder, relay)
    remove_tree(folder)
