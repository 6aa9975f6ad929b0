import envsmith as api
from tests.codes import posix_only, raised, said

pytestmark = posix_only

CLUSTER = """\
volta|v1|v1|idle|gpu:v100:4|(null)
volta|v2|v2|idle|gpu:v100:4|(null)
ampere|a1|a1|idle|gpu:a100:4|(null)
"""


def srun_beside(sinfo, script):
    sinfo.with_name("srun").write_text(f"#!/bin/sh\n{script}\n")
    sinfo.with_name("srun").chmod(0o755)


def test_a_cluster_that_cannot_be_read(sinfo):
    sinfo(then="echo 'no controller answers' >&2; exit 1")
    assert "no controller answers" in raised("no-cluster", api.find_target, gpu="slurm")


def test_a_partition_that_the_cluster_lacks(sinfo):
    sinfo(CLUSTER)
    assert 'no partition "hopper"' in raised("unknown-partition", api.find_target, gpu="slurm:hopper")


def test_a_refusal_names_the_partitions_that_would_do(sinfo):
    sinfo(CLUSTER)
    refusal = api.resolve("1.14", "slurm:ampere")
    assert refusal.stack is None and "partition volta." in said(refusal.warnings, "runs-on-other-partitions")


def test_a_probe_that_the_cluster_refuses(sinfo):
    srun_beside(sinfo(CLUSTER), "echo 'Invalid account' >&2; exit 1")
    assert "Invalid account" in raised("probe-failed", api.find_target, gpu="slurm:volta", probe=True)


def test_a_probe_says_that_it_read_only_some_nodes(sinfo):
    srun_beside(sinfo(CLUSTER), "echo '0: GPU 0: Tesla V100-PCIE-32GB (UUID: GPU-1)'")
    target = api.find_target(gpu="slurm:volta", probe=True)
    assert "read 1 of 2 GPU nodes" in said(target.warnings, "probe-sampled")
