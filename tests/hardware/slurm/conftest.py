"""Slurm for tests: `sinfo` replays a listing, and `cluster` is the real thing, on loopback."""

import contextlib
import getpass
import os
import shlex
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

SLURM = Path(__file__).parents[3] / ".tools" / "slurm" / "usr"
LIBRARIES = SLURM / "lib" / "x86_64-linux-gnu"
RUNNING_NODES = ("volta1", "plain1")
CONFIGURATION = """\
ClusterName=envsmith
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
PluginDir={libraries}/slurm-wlm
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=volta1 NodeAddr=127.0.0.1 Port={ports[1]} Gres=gpu:v100:1
NodeName=plain1 NodeAddr=127.0.0.1 Port={ports[2]} Gres=gpu:1
NodeName=ampere1 NodeAddr=127.0.0.1 Port={ports[3]} Gres=gpu:a100:1 State=DOWN
NodeName=turing1 NodeAddr=127.0.0.1 Port={ports[4]} Gres=gpu:1 Features=ib,t4 State=DOWN
PartitionName=v100 Nodes=volta1 Default=YES
PartitionName=mixed Nodes=volta1,ampere1
PartitionName=featured Nodes=turing1
PartitionName=unnamed Nodes=plain1
"""
GRES = """\
NodeName=volta1 Name=gpu Type=v100 File=/dev/null
NodeName=plain1 Name=gpu File=/dev/null
"""


@pytest.fixture
def sinfo(tmp_path, monkeypatch):
    """Call it with a listing, to put on PATH a sinfo that prints it. `then` is more shell to run."""

    def install(listing="", *, then=""):
        program = tmp_path / "slurm-bin" / "sinfo"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\nprintf %s {shlex.quote(listing)}\n{then}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
        monkeypatch.setenv("SLURM_CONF", os.devnull)
        return program

    return install


@dataclass
class Cluster:
    """Jobs run in v100, mixed (whose A100 node is down) and unnamed (whose GRES has no type).

    A job inherits its submitter's variables, so one submitted under with-gpu sees that driver.
    """

    variables: dict

    def run(self, *command, **options):
        return subprocess.run(
            list(map(str, command)),
            env=os.environ | self.variables,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )


@pytest.fixture
def cluster(running_cluster, monkeypatch):
    """The real cluster, with its programs on PATH for this test. Needs `make test-slurm`."""
    for name, value in running_cluster.variables.items():
        monkeypatch.setenv(name, value)
    return running_cluster


@pytest.fixture(scope="session")
def running_cluster():
    assert SLURM.is_dir(), "Slurm is not unpacked: run `make test-slurm`"
    # The daemons listen on whatever address this machine's name has.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("the cluster stays on loopback, and this machine's name resolves to another address")
    with contextlib.ExitStack() as stack:
        # Pytest's own folders are too deep for a socket's name.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        cluster = _configure(folder)

        def start(program, *arguments):
            log = stack.enter_context((folder / "daemons.log").open("a"))
            daemon = subprocess.Popen(
                [SLURM / "sbin" / program, *arguments],
                env=os.environ | cluster.variables,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            stack.callback(_stop, daemon)

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        _wait_for((folder / "munge.socket").exists, folder)
        start("slurmctld", "-D")
        for node in RUNNING_NODES:
            start("slurmd", "-D", "-N", node, "-d", SLURM / "sbin" / "slurmstepd")
        idle = ("sinfo", "--noheader", "--Node", "--responding", "--states=idle", "--format=%N")
        _wait_for(lambda: set(cluster.run(*idle).stdout.split()) == set(RUNNING_NODES), folder)
        stack.callback(cluster.run, "scancel", f"--user={getpass.getuser()}")
        yield cluster


def _configure(folder):
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(
            host=host, user=getpass.getuser(), folder=folder, libraries=LIBRARIES, ports=_free_ports(5)
        )
    )
    (folder / "gres.conf").write_text(GRES)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    return Cluster(
        {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{SLURM / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{LIBRARIES}:{LIBRARIES / 'slurm-wlm'}",
        }
    )


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def _wait_for(ready, folder):
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline, (folder / "daemons.log").read_text()
        time.sleep(0.2)


def _stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(10)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
