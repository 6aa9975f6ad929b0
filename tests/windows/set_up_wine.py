"""`python -m tests.windows.set_up_wine` makes .tools/wine: a Windows with Python, envsmith and the
stand-in driver.
"""

import os
import sys

from tests.conftest import ROOT
from tests.install_tools import install
from tests.real.support import run

HOME = ROOT / ".tools" / "wine"
DRIVE = HOME / "drive_c"
PYTHON = DRIVE / "python" / "python.exe"
# Without the overrides, Wine tries to download Mono and Gecko.
VARIABLES = {
    "WINEPREFIX": str(HOME),
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
    "WINEDEBUG": "-all",
    "LC_ALL": "C.UTF-8",
}


def main():
    env = os.environ | VARIABLES
    HOME.mkdir(parents=True, exist_ok=True)
    run("wineboot", "-i", env=env)
    run("winecfg", "-v", "win10", env=env)
    sources = {"nvcuda.dll": "driver.c", "nvml.dll": "driver.c", "bcryptprimitives.dll": "wine-prng.c"}
    for name, source in sources.items():
        output = DRIVE / "windows" / "system32" / name
        run(
            "x86_64-w64-mingw32-gcc",
            "-shared",
            "-static-libgcc",  # Its thread-local variable would need a DLL of MinGW's.
            "-o",
            output,
            ROOT / "tests" / "standin" / source,
            "-ladvapi32",
        )
    install(PYTHON.parent, ["python 3.11.*"], "win-64")
    packages = PYTHON.parent / "Lib" / "site-packages"
    target = ("--target", packages, "--python-platform", "windows", "--python-version", "3.11")
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        *target,
        ROOT,
        "pytest",
        "hypothesis",
        "syrupy",
        "jsonschema",
        "lz4",
    )
    # The tests want this checkout, not a copy.
    run("rm", "-r", packages / "envsmith")
    (packages / "checkout.pth").write_text(f"Z:{ROOT}\n")


if __name__ == "__main__":
    main()
