import shutil
import time
from pathlib import Path

import pytest

from tests.conftest import ROOT, tool
from tests.real.support import LIST_GPUS, TF1_PROGRAM, run
from tests.windows.conftest import windows_path
from tests.windows.cuda_channel import write_channel
from tests.windows.set_up_wine import PYTHON

pytestmark = pytest.mark.heavy
A6000, RTX_4090 = "NVIDIA RTX A6000:8.6", "NVIDIA GeForce RTX 4090:8.9"
TRICKY = 'a&b "c" 100% it\'s (x)'


def codes(ran):
    return {finding["code"] for finding in ran.json["findings"]}


def test_the_quick_tests_that_need_no_posix(windows):
    assert (
        " passed"
        in windows.run(
            PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", windows_path(ROOT / "tests")
        ).stdout
    )


def test_detection_and_the_refusal(windows):
    detected = windows.envsmith("detect", "--json", gpus=f"{A6000},{A6000}").json
    assert (detected["platform"], len(detected["gpus"]), detected["avx"]) == ("win-64", 2, True)
    said = windows.envsmith("create", "--tf", "1.14", "--gpu", "auto", gpus=f"{A6000},{A6000}", code=3).stdout
    assert all(
        word in " ".join(said.split()) for word in ("2.10 is the last", "DirectML", "WSL2", "wsl --install")
    )
    assert (
        windows.envsmith("create", "--tf", "1.14", "--gpu", "none", "-p", "x" * 120, "--json", code=2).json[
            "error"
        ]["code"]
        == "path-too-long"
    )
    assert "Traceback" not in windows.envsmith("resolve", "--gpu", "\u663e\u5361", code=2).stderr


def test_1_14_on_the_cpu_from_building_to_removal(windows):
    recipe = (
        f"version: 1\ntensorflow: 1.14\nvariables:\n  TRICKY: {TRICKY}\n"
        f"targets: {{pc: {{gpu: none, platform: win-64}}}}\n"
    )
    (windows.folder / "old.yml").write_text(recipe, encoding="utf-16")
    prefix, create = (
        windows.folder / "Zoë's env",
        ("create", "--recipe", "old.yml", "-p", "Zoë's env", "--json"),
    )
    assert "trains" in codes(windows.envsmith(*create))
    show = "import os, sys; print(ascii(sys.prefix), os.environ['TRICKY'])"
    expected = f"{windows_path(prefix)!a} {TRICKY}\n"
    assert windows.envsmith("run", prefix.name, "--", "python", "-c", show).stdout == expected
    assert [each["name"] for each in windows.envsmith("list", "--json").json["environments"]] == [prefix.name]

    (added,) = windows.envsmith("add", prefix.name, "tabulate", "--json").json["changes"]
    windows.envsmith("run", prefix.name, "--", "python", "-m", "tabulate", "--help")
    assert "tabulate" in (windows.folder / "old.yml").read_text(encoding="utf-16")
    assert windows.envsmith("show", prefix.name, "--json").json["drift"] == {"added": [], "changed": []}
    assert windows.envsmith("drop", prefix.name, "tabulate", "--json").json["changes"] == [f"-{added[1:]}"]

    (windows.folder / "show.py").write_text(show)
    (prefix / "try.bat").write_text(
        '@call "%~dp0Scripts\\activate.bat"\n@python -S show.py\n@call deactivate\n@echo [%TRICKY%]\n',
        newline="\r\n",
    )
    assert windows.run("cmd", "/c", windows_path(prefix / "try.bat")).stdout == expected + "[]\n"
    # PowerShell does not run under Wine 8, so its Linux build reads the script.
    script = prefix / "Scripts" / "Activate.ps1"
    steps = (
        "& $env:SCRIPT; $env:TRICKY; $env:PATH.StartsWith($env:CONDA_PREFIX); deactivate; [bool]$env:TRICKY"
    )
    quiet = (
        "POWERSHELL_TELEMETRY_OPTOUT=1",
        "POWERSHELL_UPDATECHECK=Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
    )
    place = f"DOTNET_ROOT={ROOT}/.tools/powershell/lib/dotnet"
    assert (
        run("env", *quiet, place, f"SCRIPT={script}", tool("pwsh"), "-NoProfile", "-Command", steps).stdout
        == f"{TRICKY}\nTrue\nFalse\n"
    )

    hold = (
        "import sys, time; file = open(sys.prefix + '/LICENSE_PYTHON.txt'); open('held', 'w').close(); "
        "time.sleep(600)"
    )
    holder = windows.start(prefix / "python.exe", "-c", hold)
    while holder.poll() is None and not (windows.folder / "held").exists():
        time.sleep(0.2)
    try:
        refused = windows.envsmith("remove", prefix.name, "--json", code=4)
    finally:
        holder.kill()
    assert refused.json["error"]["code"] == "file-in-use"
    assert windows.envsmith(*create).json["environment"]["changed"] is False
    windows.envsmith("remove", prefix.name)
    assert [path.name for path in prefix.iterdir()] == ["try.bat"]


def test_2_10_lists_the_gpu_from_a_bare_python(windows):
    ran = windows.envsmith("create", "--tf", "2.10", "--gpu", "RTX 4090", "-p", "my env", "--json")
    assert {"trains", "libraries-load"} <= codes(ran)
    other = windows.folder / "CUDA" / "v11.0" / "bin"
    other.mkdir(parents=True)
    (other / "cudart64_110.dll").write_text("not a library")
    user = {"WINEPATH": windows_path(other), "CUDA_PATH": windows_path(other.parent)}
    assert (
        windows.run("my env/python.exe", "-c", LIST_GPUS, gpus=RTX_4090, env=user).stdout.split()[-1] == "1"
    )
    assert (windows.folder / "my env/Library/bin/zlibwapi.dll").exists()
    found = codes(windows.envsmith("verify", "my env", "--json", env=user))
    assert "cuda-installations" in found and not found & {
        "ptxas-not-found",
        "libdevice-not-found",
        "lock-drift",
    }


def test_condas_layout_of_cuda_is_wired_too(windows, matrix):
    write_channel(channel := windows.folder / "channel", matrix)
    ran = windows.envsmith(
        "create",
        "--tf",
        "2.10",
        "--gpu",
        "RTX 2070",
        "--channel",
        windows_path(channel),
        "-p",
        "env",
        "--json",
    )
    assert (ran.json["stack"]["cuda"], "libraries-load" in codes(ran)) == ("11.2", True)
    for cached in (windows.folder.parent / "cache" / "conda").glob("cud*"):
        shutil.rmtree(cached, ignore_errors=True)


def test_the_compat_flavor_runs_a_tensorflow_1_program(windows):
    asked = ("--tf", "1.14", "--flavor", "compat", "--pip", "keras", "--gpu", "none")
    assert "bridge-works" in codes(windows.envsmith("create", *asked, "-p", "my env", "--json"))
    (windows.folder / "program.py").write_text(TF1_PROGRAM)
    assert windows.run("my env/python.exe", "program.py").stdout == "1.14.0 2.2.4 True True\n"


def test_directml(windows):
    ran = windows.envsmith(
        "create", "--tf", "1.15", "--flavor", "directml", "--gpu", "RTX 4090", "-p", "env", "--json"
    )
    assert (ran.json["stack"]["cuda"], "trains" in codes(ran)) == (None, True)


def test_a_pack_from_linux_and_the_cpu_build_over_the_gpu_one(windows, envsmith, shared_cache):
    envsmith(
        "pack",
        "--tf",
        "1.14",
        "--gpu",
        "none",
        "--platform",
        "win-64",
        "-o",
        windows.folder / "one.pack",
        code=0,
    )
    offline = {
        "ENVSMITH_CACHE_DIR": windows_path(windows.folder / "cache"),
        "ENVSMITH_CONDA_MIRROR": "",
        "SSL_CERT_FILE": "",
    }
    assert "trains" in codes(
        windows.envsmith("create", "--pack", "one.pack", "-p", "env", "--json", env=offline)
    )
    shutil.rmtree(windows.folder / "env" / ".envsmith")
    for name in ("tensorflow-gpu", "tensorflow"):
        options = (
            "--no-config",
            "--cache-dir",
            "C:\\cache\\uv",
            "--no-deps",
            "--reinstall",
            "--python",
            "env\\python.exe",
        )
        windows.run(PYTHON, "-m", "uv", "pip", "install", *options, f"{name}==1.14.0")
    findings = windows.envsmith("verify", "env", "--gpu", "RTX 2070", "--json", code=1).json["findings"]
    assert (findings[0]["code"], "installed over tensorflow-gpu" in findings[0]["message"]) == (
        "cpu-only-build",
        True,
    )


def test_a_package_that_needs_a_compiler_is_reported_when_locking(envsmith, shared_cache):
    asked = (
        "lock",
        "--tf",
        "1.14",
        "--gpu",
        "none",
        "--platform",
        "win-64",
        "--pip",
        "pycocotools==2.0.0",
        "--json",
    )
    error = envsmith(*asked, code=4).json["error"]
    assert "pycocotools" in error["message"] and not Path("locks").exists()


def test_actionlint_accepts_the_workflow_for_a_real_runner():
    assert run(tool("actionlint"), ROOT / ".github/workflows/windows.yml").stdout == ""
