"""Against Debian's Slurm. Only the GPU driver is a stand-in."""

import json
import sys

import pytest

from envsmith.hardware.slurm.cluster import gpu_partitions, partition_targets
from envsmith.hardware.slurm.placement import job_options
from tests.conftest import WITH_GPU

pytestmark = pytest.mark.heavy
TWO_GPUS = "Tesla V100-PCIE-32GB:7.0,Tesla T4:7.5"
DETECT = (sys.executable, "-m", "envsmith", "detect", "--json")


def capabilities(target):
    return sorted(gpu["compute_capability"] for gpu in target["gpus"])


def jobs(cluster):
    return set(cluster.run("squeue", "--noheader", "--states=all", "--format=%i %j").stdout.splitlines())


@pytest.mark.parametrize(
    ("partition", "expected"), [("v100", ["7.0"]), ("mixed", ["7.0", "8.0"]), ("featured", ["7.5"])]
)
def test_a_partition_counts_its_down_nodes_too(cluster, envsmith, monkeypatch, partition, expected):
    monkeypatch.setenv("SINFO_PARTITION", "unnamed")
    assert capabilities(envsmith("detect", "--gpu", f"slurm:{partition}", "--json", code=0).json) == expected


def test_partition_targets_leave_out_what_the_names_do_not_tell(cluster):
    assert set(partition_targets()) == {"v100", "mixed", "featured"}


def test_a_job_is_submitted_only_with_probe(cluster, envsmith, tmp_path):
    before = jobs(cluster)
    refused = envsmith("detect", "--gpu", "slurm", code=2)
    assert "envsmith detect --gpu slurm:unnamed --probe" in refused.stderr
    assert jobs(cluster) <= before

    probe = ("detect", "--gpu", "slurm:unnamed", "--probe", "--json")
    probed = envsmith(*probe, gpus=TWO_GPUS, env={"STANDIN_DRIVER": "470.82.01"}, code=0)
    assert (capabilities(probed.json), probed.json["driver"]) == (["7.0", "7.5"], "470.82.01")
    assert [job.split()[1] for job in jobs(cluster) - before] == ["envsmith-probe"]
    (tmp_path / "machine.json").write_text(probed.stdout)
    assert envsmith("detect", "--machine", "machine.json", "--json", code=0).json == probed.json


def test_a_probe_that_slurm_rejects_repeats_its_words(cluster, envsmith):
    ran = envsmith(
        "detect", "--gpu", "slurm:v100", "--probe", "--json", env={"SLURM_CONSTRAINT": "absent"}, code=2
    )
    assert ran.json["error"]["code"] == "probe-failed"
    assert "Invalid feature" in ran.stderr


def test_auto_stops_on_the_login_node(cluster, envsmith):
    ran = envsmith("detect", "--json", gpus="", code=2)
    assert ran.json["error"]["code"] == "login-node"
    assert "--gpu slurm" in ran.stderr


@pytest.mark.parametrize(("request_", "expected"), [(["--gres=gpu:1"], ["7.0"]), ([], [])])
def test_auto_in_a_job_sees_that_jobs_gpus(cluster, request_, expected):
    done = cluster.run(WITH_GPU, TWO_GPUS, "srun", "--partition=v100", *request_, *DETECT, check=True)
    assert capabilities(json.loads(done.stdout)) == expected


def test_job_options_put_a_batch_job_on_a_gpu_that_is_served(cluster, tmp_path):
    (mixed,) = gpu_partitions("mixed")
    options = job_options(mixed, lambda gpu: gpu.compute_capability.major == 7)
    assert options == ("--partition=mixed", "--gres=gpu:v100:1")
    cluster.run("sbatch", "--wait", *options, "--output=node", "--wrap=echo $SLURMD_NODENAME", check=True)
    assert (tmp_path / "node").read_text() == "volta1\n"


def test_verdicts_for_real_partitions(cluster, envsmith):
    asked = [(release, partition) for release in ("1.14", "2.10") for partition in ("v100", "mixed")]
    verdicts = [
        envsmith("resolve", "--tf", tf, "--gpu", f"slurm:{name}", "--json").json["verdict"]
        for tf, name in asked
    ]
    assert verdicts == ["native", "incompatible", "native", "native"]


def test_an_exported_job_runs_its_command_or_fails_early(cluster, envsmith, shared_cache, tmp_path):
    envsmith("create", "--tf", "1.14", "--gpu", "slurm:v100", "-p", "it's 5$ env", "--no-verify", code=0)
    command = ("--", "python", "-c", "import sys; open('ran', 'w').write(sys.prefix + sys.argv[1])", " $x")
    options = ("--gpu", "slurm:mixed", '--sbatch=--output=my "log" #1', "-o", "job.sh")
    envsmith("export", "sbatch", "./it's 5$ env", *options, *command, code=0)
    for gpus, said in (("", "has no GPU"), ("NVIDIA A100:8.0", "has no code")):
        assert cluster.run(WITH_GPU, gpus, "sbatch", "--wait", "job.sh").returncode == 1
        assert said in (tmp_path / 'my "log" #1').read_text() and not (tmp_path / "ran").exists()
    cluster.run(WITH_GPU, "Tesla V100:7.0", "sbatch", "--wait", "job.sh", check=True)
    assert (tmp_path / "ran").read_text() == f"{tmp_path}/it's 5$ env $x"
