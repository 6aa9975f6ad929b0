"""`python -m tests.install_tools NAME SPEC...` puts conda-forge's packages in .tools/NAME, for the
heavy tests.
"""

import sys

from envsmith.hardware.detect.host import detect_host
from envsmith.solving.conda_install import install_conda
from envsmith.solving.conda_solver import CondaSolver, locked
from envsmith.system.settings import CONDA_FORGE, load_settings
from tests.conftest import ROOT


def install(prefix, specs, platform="linux-64"):
    settings = load_settings()
    records = CondaSolver([CONDA_FORGE], platform, detect_host(with_gpus=False).glibc, settings).solve(specs)
    install_conda(
        list(map(locked, records)), prefix, platform=platform, channels=[CONDA_FORGE], settings=settings
    )


if __name__ == "__main__":
    install(ROOT / ".tools" / sys.argv[1], sys.argv[2:])
