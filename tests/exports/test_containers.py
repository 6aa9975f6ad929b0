import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock_and_edits
from tests.conftest import tool
from tests.mirror import CPU
from tests.projects_on_disk import project
from tests.real.support import run


@pytest.mark.parametrize("engine", ["docker", "apptainer"])
def test_a_build_folder_holds_all_that_it_needs(envsmith, mirror, tmp_path, engine):
    project(tmp_path / "it's $mine")
    envsmith("export", engine, *CPU, "--pip", "./it's $mine", "-o", "image", code=0)
    Path("image/notes.txt").write_text("mine")
    envsmith("export", engine, *CPU, "--pip", "./it's $mine", "-o", "image", code=0)
    shutil.move("image", "moved")
    lock, edits = read_lock_and_edits(Path("moved/build/lock"))
    assert (edits, [each.path for each in lock.pypi if each.path]) == (
        [],
        [tmp_path / "moved/build/packages/mine/source"],
    )
    needed = Path("moved/build/requirements.txt").read_text()
    assert re.search(r"backports.tarfile.*python_full_version", needed) and "pytest" not in needed
    assert Path("moved/notes.txt").exists() and Path("moved/build/envsmith/matrices/gpus.csv").exists()
    subprocess.run([tool("shellcheck"), "moved/build/build.sh", "moved/checks/check.sh"], check=True)


@pytest.fixture
def fresh_root(tmp_path):
    """Makes a copy of a new Debian root that reaches the same package servers as this machine."""
    archive = re.search(r"https?://\S+", run("apt-get", "indextargets", "--format", "$(REPO_URI)").stdout)[0]
    run(tool("debootstrap"), "--variant=minbase", "bookworm", base := tmp_path / "base", archive)

    def copy(name):
        run("cp", "-a", base, root := tmp_path / name)
        return root

    return copy


def inside(root, *command, user="0", variables=()):
    mounted = 'mount -t proc proc "$0/proc" && exec chroot "$@"'
    settings = ("PATH=/usr/sbin:/usr/bin", "HOME=/tmp", *variables)
    return run(
        "unshare",
        "--mount",
        "sh",
        "-c",
        mounted,
        root,
        f"--userspec={user}",
        root,
        "env",
        "-i",
        *settings,
        *command,
    )


@pytest.mark.heavy
@pytest.mark.parametrize("flavor", ["none", "compat"])
def test_the_dockerfile_passes_hadolint_and_its_steps_run(envsmith, shared_cache, fresh_root, flavor):
    import ssl

    envsmith("export", "docker", "--tf", "1.14", "--flavor", flavor, "--gpu", "V100", "-o", "image", code=0)
    run(tool("hadolint"), "image/Dockerfile")
    stages, user, variables = [], "0", []
    for line in Path("image/Dockerfile").read_text().replace("\\\n", " ").splitlines():
        word, _, rest = line.partition(" ")
        if word == "FROM":
            stages.append(fresh_root(f"stage{len(stages)}"))
            # This machine may reach the indexes through a certificate authority of its own.
            shutil.copy(ssl.get_default_verify_paths().cafile, stages[-1] / "ca.pem")
            shutil.copy("/etc/hosts", stages[-1] / "etc")
            variables = ["SSL_CERT_FILE=/ca.pem", "PIP_CERT=/ca.pem"]
        elif word == "COPY":
            *options, source, destination = rest.split()
            origin = stages[0] / source[1:] if options else Path("image", source)
            run("cp", "-a", origin, stages[-1] / destination[1:])
        elif word == "RUN":
            inside(stages[-1], "sh", "-c", rest, user=user, variables=variables)
        elif word == "USER":
            user = rest
        elif word == "ENV":
            variables += shlex.split(rest.replace("$PATH", "/usr/bin"))
    assert user != "0" and "NVIDIA_DRIVER_CAPABILITIES=compute,utility" in variables
    assert not (stages[-1] / "usr/local/cuda").exists()
    code = "import os, tensorflow.contrib.rnn; print(os.access('/opt/env', os.W_OK))"
    assert inside(stages[-1], "python", "-c", code, user=user, variables=variables).stdout.strip() == "False"


@pytest.mark.heavy
def test_apptainer_reads_the_definition(envsmith, mirror):
    envsmith("export", "apptainer", *CPU, "-o", "image", code=0)
    definition = Path("image/apptainer.def")
    # With its base swapped for one that is not there, a build stops right after parsing, and asks no
    # registry.
    definition.write_text(
        definition.read_text().replace("docker\nFrom: debian:12-slim", "localimage\nFrom: absent.sif")
    )
    said = subprocess.run(
        [tool("apptainer"), "build", "image.sif", definition.name],
        cwd="image",
        env=os.environ | {"PATH": f"{Path(tool('apptainer')).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    ).stderr
    assert "absent.sif" in said, said
