"""`make sweep`: builds and trains releases, and records that in each framework's proven.csv.

Every series of TensorFlow is built with each set of libraries that a GPU generation gives it, and every patch
is locked. PyTorch and JAX are built with their add-ons, from the package index and conda-forge alone.

What is recorded, and still has the same stack, is skipped. Arguments are spans of releases, such as 2.4..2.6
or torch=1.4..1.13. With SINCE=DATE, GPU stacks that were trained before that day are built again.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from envsmith.hardware.target import find_target
from envsmith.matrix.frameworks import Proof, framework_named
from envsmith.matrix.load import load_matrix
from envsmith.matrix.store import shipped_folder
from envsmith.model import Request
from envsmith.released import FRAMEWORK, FRAMEWORKS
from envsmith.resolver.evidence import proven_release, proven_stack
from envsmith.resolver.resolve import resolve
from envsmith.resolver.stacks import plan_of
from envsmith.resolver.wishes import versions_of
from envsmith.system.file_locks import exclusive
from envsmith.system.versions import numbers, series, within
from tests.conftest import KEPT_CACHE, WITH_GPU
from tests.real import support

ODD_PATCHES = ("1.15.0", "2.6.0", "2.8.0", "2.14.0", "2.15.0", "2.16.1")
ADD_ONS = {"torch": ("torchvision", "torchaudio"), "jax": ("flax", "optax")}
OLD_JAX = ("0.4.22", "0.4.23", "0.4.26", "0.4.30")
"""Its 0.4 lasted two years, and these stand for each way in which it was packaged."""


def answer_for(name, version, flavor, gpu, matrix):
    request = Request.of(name, f"=={version}", flavor=flavor)
    return resolve(request, find_target(gpu=gpu, platform="linux-64"), matrix, alternatives=False)


def proof_of(stack, kind, level, matrix):
    plan, cutoff = plan_of(stack, "linux-64", matrix), min(stack.base_cutoff or stack.cutoff, date.today())
    about = proven_release(plan.build), "linux-64", kind, *proven_stack(plan)
    return Proof(*about, str(cutoff), level, str(date.today()))


def tensorflow_jobs(matrix):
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
            answer = answer_for(FRAMEWORK, version, flavor, gpu, matrix)
            stack = answer.stack
            if (
                not stack
                or stack.missing_channel
                or any(n.code == "python-out-of-reach" for n in answer.warnings)
            ):
                continue
            built = version in newest or (kind == "gpu" and version in ODD_PATCHES)
            proof = proof_of(stack, kind, "trained" if built else "locked", matrix)
            if proof.stack not in seen and (built or kind == "gpu" or numbers(version) < (1, 13)):
                seen.add(proof.stack)
                yield proof, stack, gpu


def variant_jobs(matrix):
    """The newest patch of each series, in each build that a V100 or an A100 gets; the last for the CPU."""
    name, matrix, seen = matrix.framework.name, matrix.without_own_indexes(), set()
    for gpu in ("7.0", "8.0", "none"):
        versions = [v for v in versions_of(None, matrix) if answer_for(name, v, None, gpu, matrix).stack]
        versions = versions[-1:] if gpu == "none" else versions
        newest = {series(version): version for version in versions}.values()
        for version in (each for each in versions if each in newest or each in OLD_JAX):
            stack = answer_for(name, version, None, gpu, matrix).stack
            proof = proof_of(stack, "cpu" if gpu == "none" else "gpu", "trained", matrix)
            # A CUDA build that is asked to stay on the CPU has the files that were just proven.
            if proof.release not in seen:
                seen.add(proof.release)
                yield proof, stack, gpu


def is_on_conda_forge(add_on, options, folder, env):
    """It has torchvision for only some of its builds, and no torchaudio."""
    command = [sys.executable, "-m", "envsmith", "lock", *options, "--pip", add_on, "-o", add_on]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
    return json.loads(done.stdout).get("error", {}).get("code") != "companion-mismatch"


def prove(proof, stack, gpu, folder, cache):
    build = stack.build
    options = [framework_named(build.framework).option, f"=={build.release}", "--gpu", gpu, "--json"]
    options += ["--flavor", stack.flavor] if stack.flavor else ["--exclude-newer", proof.cutoff]
    settings = {"DATA_DIR": folder / "data", "CACHE_DIR": cache, "TORCH_INDEX": "none"}
    env = os.environ | {f"ENVSMITH_{key}": str(value) for key, value in settings.items()}
    add_ons = ADD_ONS.get(build.framework, ())
    if build.origin == "conda":
        add_ons = [name for name in add_ons if is_on_conda_forge(name, options, folder, env)]
    options += [word for name in add_ons for word in ("--pip", name)]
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
    wanted = {"trains"} | ({"bridge-works"} if stack.runs_on else set())
    wanted |= {"companions-work"} if build.framework in ADD_ONS else set()
    wanted |= {"check-remaining"} if proof.kind == "gpu" else set()
    passed = {finding["code"] for finding in findings}
    wanted |= {"libraries-load"} if build.libraries else set()
    # A wheel with its CUDA linked in names no library, but may still hold one.
    assert wanted <= passed <= wanted | {"libraries-load"}, findings
    assert not any("without NVIDIA's driver" in finding["message"] for finding in findings), findings
    # A release that links its libraries has no call that lists GPUs, and importing it is the proof.
    if proof.kind == "gpu" and build.framework == FRAMEWORK and not stack.links_driver:
        assert support.listed_gpus(prefix, f"Stand-in:{gpu}") == 1, "the stand-in GPU is not listed"


def record(name, proof):
    proven = shipped_folder().parent / "frameworks" / name / "proven.csv"
    with exclusive(proven.with_name(".proven.lock")):
        with proven.open(newline="") as file:
            rows = {tuple(row[:7]): row for row in list(csv.reader(file))[1:]} | {proof[:7]: proof}
        with proven.open("w", newline="") as file:
            ordered = sorted(rows.values(), key=lambda row: (numbers(row[0]), *row[:7]))
            csv.writer(file, lineterminator="\n").writerows([Proof._fields, *ordered])


def free_disk(cache):
    """Drops the large wheels that the last environment does not link. The others may serve the next too."""
    for wheel in cache.glob("uv/archive-*/*"):
        files = [file.stat() for file in wheel.rglob("*.so*")]
        if sum(each.st_size for each in files) > 50 << 20 and all(each.st_nlink == 1 for each in files):
            shutil.rmtree(wheel)


def waiting_jobs(arguments):
    """Those that the arguments name, and that are not recorded yet."""
    asked = [each.rpartition("=") for each in arguments or [f"{name}=.." for name in FRAMEWORKS]]
    since, matrices = os.environ.get("SINCE", ""), load_matrix([shipped_folder()])
    for name in dict.fromkeys(name or FRAMEWORK for name, _, _ in asked):
        matrix, spans = matrices.of(name), [span for each, _, span in asked if (each or FRAMEWORK) == name]
        done = {p[:-1] for p in matrix.proofs if p.date >= since or (p.kind, p.level) != ("gpu", "trained")}
        jobs = variant_jobs(matrix) if matrix.framework.has_variants else tensorflow_jobs(matrix)
        for proof, stack, gpu in sorted(jobs, key=lambda job: numbers(job[0].release)):
            if proof[:-1] not in done and any(within(proof.release, span) for span in spans):
                yield proof, stack, gpu


def main(arguments, cache):
    waiting, failed = list(waiting_jobs(arguments)), 0
    for proof, stack, gpu in waiting:
        started, outcome = time.monotonic(), proof.level
        with tempfile.TemporaryDirectory(prefix="envsmith-sweep-") as folder:
            try:
                prove(proof, stack, gpu, Path(folder), cache)
                record(stack.build.framework, proof)
            except AssertionError as error:
                failed, outcome = failed + 1, f"FAILED\n{error}\n"
            if Path(folder, "env").exists():
                free_disk(cache)
        about = f"{stack.build.title} {proof.release} {' '.join(proof.stack)}"
        print(f"{about}: {outcome} ({time.monotonic() - started:.0f} s)", flush=True)
    print(f"{len(waiting) - failed} proven now, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="envsmith-sweep-") as scratch:
        sys.exit(main(sys.argv[1:], Path(KEPT_CACHE or scratch)))
