"""`make sweep`: builds and trains every series with each set of libraries that a GPU generation gives it,
locks every patch, and records it in the framework's proven.csv.

What is recorded, and still has the same stack, is skipped. Arguments are spans of releases, such as 2.4..2.6.
With SINCE=DATE, GPU stacks that were trained before that day are built again.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from envsmith.hardware.target import find_target
from envsmith.matrix.frameworks import Proof
from envsmith.matrix.load import load_matrix
from envsmith.matrix.store import shipped_folder
from envsmith.model import Request
from envsmith.resolver.evidence import proven_release, proven_stack
from envsmith.resolver.resolve import resolve
from envsmith.resolver.stacks import plan_of
from envsmith.resolver.wishes import versions_of
from envsmith.system.file_locks import exclusive
from envsmith.system.settings import load_settings
from envsmith.system.versions import numbers, series, within
from envsmith.tools.uv import uv_cache
from tests.conftest import WITH_GPU
from tests.real import support

PROVEN = shipped_folder().parent / "frameworks" / "tensorflow" / "proven.csv"
ODD_PATCHES = ("1.15.0", "2.6.0", "2.8.0", "2.14.0", "2.15.0", "2.16.1")


def jobs(matrix):
    """Each proof that is wanted, with its stack and a GPU that gets it."""
    versions = versions_of(None, matrix)
    newest = {series(version): version for version in versions}.values()
    asked = [(version, None) for version in versions]
    # One release proves a bridge for all that it serves.
    asked += [(versions_of(name, matrix)[-1], name) for name, each in matrix.flavors.items() if each.bridge]
    generations = {str(each.capability): "gpu" for each in matrix.architectures}
    for version, flavor in asked:
        seen = set()
        for gpu, kind in ({"7.0": "gpu", "none": "cpu"} | (generations if version in newest else {})).items():
            target = find_target(gpu=gpu, platform="linux-64")
            answer = resolve(
                Request(tensorflow=f"=={version}", flavor=flavor), target, matrix, alternatives=False
            )
            stack = answer.stack
            if (
                not stack
                or stack.missing_channel
                or any(n.code == "python-out-of-reach" for n in answer.warnings)
            ):
                continue
            plan = plan_of(stack, "linux-64", matrix)
            name, parts = proven_release(plan.build), proven_stack(plan)
            built = version in newest or (kind == "gpu" and version in ODD_PATCHES)
            if parts not in seen and (built or kind == "gpu" or numbers(version) < (1, 13)):
                seen.add(parts)
                cutoff = str(min(stack.base_cutoff or stack.cutoff, date.today()))
                level = "trained" if built else "locked"
                yield Proof(name, "linux-64", kind, *parts, cutoff, level, str(date.today())), stack, gpu


def prove(proof, stack, gpu, folder):
    options = ["--tf", f"=={stack.tensorflow}", "--gpu", gpu, "--json"]
    options += ["--flavor", stack.flavor] if stack.flavor else ["--exclude-newer", proof.cutoff]
    env = os.environ | {"ENVSMITH_DATA_DIR": str(folder / "data")}
    if proof.level == "locked":
        support.run(sys.executable, "-m", "envsmith", "lock", *options, cwd=folder, env=env)
        return
    # A driver that, like WSL's, has only libcuda.so.1. It shows no GPU, since computing on one would fail.
    driver = [WITH_GPU, "Stand-in:7.0", "env", "CUDA_VISIBLE_DEVICES="] if proof.kind == "gpu" else []
    prefix = folder / "env"
    done = support.run(
        *driver, sys.executable, "-m", "envsmith", "create", *options, "-p", prefix, cwd=folder, env=env
    )
    findings = json.loads(done.stdout)["findings"]
    passed = {finding["code"] for finding in findings}
    if stack.runs_on:
        assert "bridge-works" in passed, findings
        passed.remove("bridge-works")
    if proof.kind == "cpu":
        assert passed == {"trains"}, findings
        return
    assert passed == {"trains", "libraries-load", "check-remaining"}, findings
    assert not any("without NVIDIA's driver" in finding["message"] for finding in findings), findings
    # A release that links its libraries has no call that lists GPUs, and importing it is the proof.
    if not stack.links_driver:
        assert support.listed_gpus(prefix, f"Stand-in:{gpu}") == 1, "the stand-in GPU is not listed"


def record(proof):
    with exclusive(PROVEN.with_name(".proven.lock")):
        with PROVEN.open(newline="") as file:
            rows = {tuple(row[:7]): row for row in list(csv.reader(file))[1:]} | {proof[:7]: proof}
        with PROVEN.open("w", newline="") as file:
            ordered = sorted(rows.values(), key=lambda row: (numbers(row[0]), *row[1:7]))
            csv.writer(file, lineterminator="\n").writerows([Proof._fields, *ordered])


def free_disk(version):
    """The toolkits serve the next release too; TensorFlow itself does not."""
    cache = uv_cache(load_settings())
    for link in cache.glob(f"wheels-*/**/tensorflow*/{version}-*"):
        if link.is_symlink():
            subprocess.run(["rm", "-rf", link.resolve(), *link.parent.glob(f"{version}-*")], check=True)


def main(spans):
    matrix = load_matrix([shipped_folder()])
    since = os.environ.get("SINCE", "")
    done = {
        proof[:-1]
        for proof in matrix.proofs
        if proof.date >= since or (proof.kind, proof.level) != ("gpu", "trained")
    }
    waiting = [
        (proof, stack, gpu)
        for proof, stack, gpu in jobs(matrix)
        if proof[:-1] not in done and any(within(proof.release, span) for span in spans or [".."])
    ]
    failed = 0
    for number, (proof, stack, gpu) in enumerate(waiting, 1):
        started, outcome = time.monotonic(), proof.level
        with tempfile.TemporaryDirectory(prefix="envsmith-sweep-") as folder:
            try:
                prove(proof, stack, gpu, Path(folder))
                record(proof)
            except AssertionError as error:
                failed, outcome = failed + 1, f"FAILED\n{error}\n"
        print(
            f"{proof.release} {' '.join(proof.stack)}: {outcome} ({time.monotonic() - started:.0f} s)",
            flush=True,
        )
        if number == len(waiting) or waiting[number][0].release != proof.release:
            free_disk(proof.release)
    print(f"{len(waiting) - failed} proven now, {len(done)} before, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
