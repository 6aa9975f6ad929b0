"""What sinfo prints for --Node --format=%P|%N|%n|%t|%G|%f, in the spellings of several versions and sites."""

import subprocess
from pathlib import Path

import pytest

from envsmith.hardware.slurm.cluster import parse_sinfo
from envsmith.hardware.slurm.placement import job_options
from tests.conftest import WITH_GPU, tool
from tests.mirror import PYTHON, RELEASE
from tests.resolver.asking import ask

CLUSTER = """\
cpu*|c1|c1|idle|(null)|(null)
volta|v1|v1|alloc|gpu:v100:4(S:0-1)|(null)
mixed|v2|v2|idle|gpu:tesla_v100-sxm2-32gb:2(S:0)|(null)
mixed|a1|a1|down*|gpu:a100:4|(null)
"""


@pytest.mark.parametrize(
    ("gres", "features", "expected"),
    [
        ("gpu:k80:2", "(null)", ["3.7"]),
        ("gpu:v100:4(S:0-1),mps:v100:400(S:0-1)", "(null)", ["7.0"]),
        ("gpu:tesla_v100-sxm2-32gb:4(S:0,1)", "(null)", ["7.0"]),
        ("gpu:a100:2(S:1),gpu:nvidia_a100_3g.20gb:4(S:0),shard:8", "(null)", ["8.0"]),
        ("gpu:rtx_2080_ti:no_consume:1,gpu:t4:1", "(null)", ["7.5", "7.5"]),
        ("gpu:4", "skylake,ib,p100", ["6.0"]),
        ("gpu:mi250:8", "(null)", []),
    ],
)
def test_gres(gres, features, expected):
    (partition,) = parse_sinfo(f"gpu|n1|n1|mix|{gres}|{features}\n")
    assert ([str(gpu.compute_capability) for gpu in partition.gpus], partition.unidentified) == (expected, ())


def test_one_environment_must_serve_every_node(envsmith, sinfo):
    sinfo(CLUSTER)
    asked = [(release, partition) for release in ("1.14", "2.10") for partition in ("volta", "mixed")]
    answers = [
        envsmith("resolve", "--tf", release, "--gpu", f"slurm:{name}", "--json").json
        for release, name in asked
    ]
    assert [answer["verdict"] for answer in answers] == ["native", "incompatible", "native", "native"]
    assert (
        "envsmith create --tf 1.14 --gpu slurm:volta"
        in envsmith("resolve", "--tf", "1.14", "--gpu", "slurm", code=3).stdout
    )


def test_a_login_node_stops_and_a_failing_sinfo_means_no_cluster(envsmith, sinfo):
    sinfo(CLUSTER)
    assert envsmith("resolve", "--json", gpus="", code=2).json["error"]["code"] == "login-node"
    sinfo(then="exit 1")
    assert envsmith("resolve", "--json", gpus="", code=0).json["verdict"] == "cpu"


def test_names_that_do_not_tell_offer_a_probe(envsmith, sinfo):
    sinfo("gpu|n1|n1|idle|gpu:2|(null)\n")
    assert "--probe" in envsmith("resolve", "--gpu", "slurm", code=2).stderr


def test_a_constraint_is_used_where_the_gres_has_no_type():
    (partition,) = parse_sinfo("gpu|n1|n1|idle|gpu:2|v100\ngpu|n2|n2|idle|gpu:2|a100\n")
    assert job_options(partition, lambda gpu: gpu.compute_capability.major == 7) == (
        "--partition=gpu",
        "--gres=gpu:1",
        "--constraint=v100",
    )


def test_a_job_script_checks_the_gpu_and_keeps_its_words(envsmith, sinfo, mirror, matrix):
    for package in ask(f"--tf {RELEASE} --gpu V100", matrix).stack.packages:
        mirror.packages.wheel(package.name, package.version)
    envsmith(
        "create",
        "--tf",
        RELEASE,
        "--python",
        PYTHON,
        "--gpu",
        "V100",
        "-p",
        "it's $an env",
        "--no-verify",
        code=0,
    )
    sinfo("old*|k1|k1|idle|gpu:k80:2|(null)\n" + CLUSTER.replace("cpu*", "cpu"))
    words = ["$HOME", "a 'b' \"c\"", "`id`; @CHECK@\n#SBATCH --x"]
    command = ("--", "python", "-c", "import sys; print(sys.argv[1:])", *words)
    envsmith("export", "sbatch", "./it's $an env", "-o", "job.sh", "--sbatch=--comment=a b", *command, code=0)
    assert (
        '#SBATCH --partition=volta\n#SBATCH --gres=gpu:v100:1\n#SBATCH --comment="a b"\n'
        in Path("job.sh").read_text()
    )
    subprocess.run([tool("shellcheck"), "--exclude=SC2016", "job.sh"], check=True)
    ran = [
        subprocess.run([WITH_GPU, gpus, "./job.sh"], capture_output=True, text=True)
        for gpus in ("V:7.0", "K:3.7", "")
    ]
    assert [(each.returncode, each.stdout) for each in ran] == [(0, f"{words}\n"), (1, ""), (1, "")]
    assert (
        envsmith("export", "sbatch", "./it's $an env", "--gpu", "slurm:old", "--json", code=3).json["error"][
            "code"
        ]
        == "no-partition-fits"
    )
