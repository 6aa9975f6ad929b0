"""Folders in settings, where ~cache is an easy slip for ~/cache."""

import os
from pathlib import Path

import pytest

from envsmith.errors import InputError
from envsmith.system.other_tools import conda_envs_dirs
from envsmith.system.settings import load_settings

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows guesses any user's home folder")


@pytest.mark.parametrize(
    ("variable", "read"),
    [
        ("ENVSMITH_CACHE_DIR", load_settings),
        ("ENVSMITH_DATA_DIR", load_settings),
        ("ENVSMITH_CONFIG", load_settings),
        ("CONDA_ENVS_PATH", conda_envs_dirs),
    ],
)
def test_a_variable_under_an_unknown_users_home_is_refused(monkeypatch, variable, read):
    monkeypatch.setenv(variable, "~no-such-user/folder")
    with pytest.raises(InputError, match='no home folder is known for "~no-such-user/folder"'):
        read()


def test_a_configured_folder_under_an_unknown_users_home_is_refused(monkeypatch):
    Path("config.toml").write_text("envs_dir = '~no-such-user/envs'\n")
    monkeypatch.setenv("ENVSMITH_CONFIG", "config.toml")
    with pytest.raises(InputError, match='no home folder is known for "~no-such-user/envs"'):
        load_settings()
