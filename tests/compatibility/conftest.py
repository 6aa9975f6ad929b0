"""Stored locks name their own Python versions. Whichever Python runs the tests takes their place."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.mirror import PYTHON

# Gives the environment's lib/pythonX.Y a second name, under which this Python finds its packages.
# It is in C because a script is not told the name that it was started under, which holds the prefix.
LAUNCHER = """
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words) {
  char path[8192];
  glob_t found;
  int folder = strrchr(words[0], '/') - words[0];
  snprintf(path, sizeof path, "%.*s/../lib/python3.*", folder, words[0]);
  if (glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1) {
    snprintf(path, sizeof path, "%.*s/../lib/python" VERSION, folder, words[0]);
    if (access(path, F_OK) && symlink(strrchr(found.gl_pathv[0], '/') + 1, path)) perror(path);
  }
  return execv(REAL, words);
}
"""


@pytest.fixture(scope="session")
def launcher(tmp_path_factory):
    path = tmp_path_factory.mktemp("launcher") / "python"
    values = {"VERSION": PYTHON, "REAL": str(Path(sys.executable).resolve())}
    defines = [f"-D{name}={json.dumps(value)}" for name, value in values.items()]
    subprocess.run(["cc", *defines, "-x", "c", "-", "-o", path], input=LAUNCHER, text=True, check=True)
    return path


@pytest.fixture
def any_python(launcher, monkeypatch):
    monkeypatch.setenv("STORED_PYTHON", str(launcher))
