"""A kit with which to compile TensorFlow for GPUs or processors that its wheels leave out."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from envsmith.errors import IncompatibleError
from envsmith.exports.folder import check_folder, exporting
from envsmith.matrix import curated
from envsmith.matrix.frameworks import Tested
from envsmith.matrix.load import Matrix
from envsmith.model import Json, Note, Request, Target
from envsmith.resolver import source_builds
from envsmith.resolver.judgement import judge
from envsmith.resolver.plan import Plan
from envsmith.resolver.stacks import bounds_of, cutoff_of
from envsmith.solving.conda_solver import CondaSolver
from envsmith.spelling.commands import command_for
from envsmith.system.files import write_text
from envsmith.system.resources import filled
from envsmith.system.settings import CONDA_FORGE, Settings
from envsmith.system.versions import at_least, numbers, series, within
from envsmith.tools.rattler.repodata import Record


@dataclass(frozen=True)
class Kit:
    folder: Path
    warnings: tuple[Note, ...]


def export_kit(
    request: Request,
    target: Target,
    folder: Path | None,
    matrix: Matrix,
    settings: Settings,
    say: Callable[[str], None],
) -> Kit:
    plan = judge(request, target, matrix).plan
    why = source_builds.obstacle(plan, target, matrix) or source_builds.kit_obstacle(plan, target, matrix)
    if why:
        hint = f"`{command_for('resolve', request, request, target)}` lists what does work"
        message = f"no kit for building TensorFlow {series(plan.version)} would help: {why}"
        raise IncompatibleError(message, hint=hint, code="source-build-would-not-help")
    assert plan.build
    facts = curated.document(matrix.framework.data("source-builds"))
    # A fork says what it does differently from the release that it is of.
    era = (next(era for era in facts["eras"] if within(plan.version, era["releases"]))) | facts["forks"].get(
        plan.build.flavor, {}
    )
    folder = folder or Path(f"build-tf{series(plan.version)}")
    check_folder(folder)

    solver = CondaSolver([CONDA_FORGE], facts["platform"], None, settings)
    bazel = era.get("bazel") or _tested(plan, matrix).bazel
    tools, warnings = _tools(plan, era, bazel, solver, matrix)
    bounds = bounds_of(plan.version, matrix)
    records = solver.solve_as_of(
        cutoff_of(plan.build, matrix), [*facts["packages"], *era.get("packages", ()), *tools], bounds, ()
    )
    answers = _answers(plan, era, target, matrix)
    flags = [*era["flags"], *(["--config=cuda", *era.get("cuda_flags", ())] if target.gpus else [])]
    wheel_request = Request(tensorflow=series(plan.version), flavor=plan.build.flavor)
    values = {
        "TITLE": f"{matrix.flavor(plan.build.flavor).title or matrix.framework.title} {plan.version}",
        "REPOSITORY": shlex.quote(era.get("repository", facts["repository"])),
        "TAG": shlex.quote(era.get("tag", f"v{plan.version.partition('.post')[0]}")),
        "BESIDE": "".join(f"fetch {shlex.join(each)}\n" for each in era.get("beside", ())),
        "BAZEL": shlex.quote(bazel),
        "BAZEL_URL": shlex.quote(facts["bazel_url"].format(version=bazel)),
        "LOCAL_CUDA": shlex.quote(plan.toolkit.version if plan.toolkit and era["cuda"] == "local" else ""),
        "ANSWERS": "\n".join(f"export {name}={shlex.quote(value)}" for name, value in answers.items()),
        "FLAGS": shlex.join(flags),
        "TARGET": shlex.quote(f"//tensorflow/tools/pip_package:{era['target']}"),
        "PACKAGER": "yes" if era.get("packager") else "no",
        "CREATE": command_for("create --wheel WHEEL", wheel_request, wheel_request, target),
        "NOTES": "".join(f"- {note.message}\n" for note in warnings),
    }
    with exporting(folder, say) as draft:
        _write_environment(records, draft)
        write_text(draft / "build.sh", filled(__file__, "build-tensorflow.sh", values), executable=True)
        write_text(draft / "README.md", filled(__file__, "source-build.md", values))
    unproven = Note(
        code="unproven-kit", message="No such kit has been compiled by envsmith, so expect to adjust it."
    )
    return Kit(folder, (unproven, *warnings))


def _tested(plan: Plan, matrix: Matrix) -> Tested:
    """A release that is newer than TensorFlow's table takes its last row."""
    rows = [row for row in matrix.tested if row.platform == matrix.source_builds.platform]
    return max(
        (row for row in rows if at_least(plan.version, row.series)), key=lambda row: numbers(row.series)
    )


def _tools(
    plan: Plan, era: Json, bazel: str, solver: CondaSolver, matrix: Matrix
) -> tuple[list[str], list[Note]]:
    def oldest(name: str, span: str) -> list[str]:
        found = [
            str(record.version) for record in solver.records([name]) if within(str(record.version), span)
        ]
        return [f"{name} =={min(found, key=numbers)}"] if found else []

    tested, toolkit = _tested(plan, matrix), plan.toolkit
    assert plan.build
    gcc = min(int(matrix.cuda(toolkit.version if toolkit else plan.build.cuda or "0").newest_gcc), era["gcc"])
    specs = [f"python {plan.python}.*", f"gxx_linux-64 {gcc}.*"]
    if era["cuda"] == "hermetic":
        specs.append(f"clangxx {numbers(tested.compiler.split()[1])[0]}.*")
    notes = []
    own_bazel = oldest("bazel", f"{bazel}..{numbers(bazel)[0]}" if numbers(bazel)[0] else bazel)
    if not own_bazel:
        message = (
            f"conda-forge has no Bazel {bazel} here, so build.sh downloads it from Bazel's own releases."
        )
        notes.append(Note(code="kit-not-locked", message=message))
    if toolkit and plan.cudnn and era["cuda"] == "local":
        major = numbers(toolkit.version)[0]
        compiler = oldest("cuda-toolkit", f"{toolkit.version}..{major}") or oldest(
            "cudatoolkit-dev", toolkit.version
        )
        specs += [*compiler, *oldest("cudnn", f"{plan.cudnn.version}..{numbers(plan.cudnn.version)[0]}")]
        specs.append(
            f"cuda-version {major}.*"
            if any("cuda-toolkit" in each for each in compiler)
            else f"cudatoolkit {toolkit.version}.*"
        )
        if not compiler:
            message = (
                f"conda-forge has no nvcc for CUDA {toolkit.version}. Install NVIDIA's toolkit, and "
                "set CUDA_HOME."
            )
            notes.append(Note(code="kit-not-locked", message=message))
    return [*specs, *own_bazel], notes


def _answers(plan: Plan, era: Json, target: Target, matrix: Matrix) -> dict[str, str]:
    facts = curated.document(matrix.framework.data("source-builds"))
    answers = {name: value for name, value in (facts["answers"] | era["answers"]).items() if name != "source"}
    # The machine that compiles is often not the one that runs.
    answers["CC_OPT_FLAGS"] = "-march=x86-64" if target.avx is False else "-mavx"
    answers["TF_NEED_CUDA"] = str(int(bool(target.gpus)))
    answers["TF_PYTHON_VERSION"] = answers["HERMETIC_PYTHON_VERSION"] = str(plan.python)
    if not (plan.toolkit and plan.cudnn):
        return answers
    capabilities = sorted({gpu.compute_capability for gpu in target.gpus})
    # compute_86 is machine code and PTX.
    spelled = ",".join(
        str(each) if era["capabilities"] == "dotted" else f"compute_{each.major}{each.minor}"
        for each in capabilities
    )
    answers["TF_ENABLE_XLA"] = str(int(at_least(str(capabilities[0]), facts["oldest_gpu_with_xla"])))
    if era["cuda"] == "local":
        versions = {
            "TF_CUDA_VERSION": str(numbers(plan.toolkit.version)[0]),
            "TF_CUDNN_VERSION": str(numbers(plan.cudnn.version)[0]),
        }
        return answers | versions | {"TF_CUDA_COMPUTE_CAPABILITIES": spelled}
    offered = [each for each in facts["hermetic"] if at_least(each["cuda"], plan.toolkit.version)] or facts[
        "hermetic"
    ][-1:]
    cudnn = max(
        offered[0]["cudnn"], ".".join(map(str, numbers(plan.cudnn.packages[0].version)[:3])), key=numbers
    )
    return answers | {
        "HERMETIC_CUDA_VERSION": offered[0]["cuda"],
        "HERMETIC_CUDNN_VERSION": cudnn,
        "HERMETIC_CUDA_COMPUTE_CAPABILITIES": spelled,
    }


def _write_environment(records: list[Record], folder: Path) -> None:
    records = sorted(records, key=lambda record: record.name.normalized)
    pins = [f"{record.name.normalized}={record.version}={record.build}" for record in records]
    environment = {"name": "build-tensorflow", "channels": [CONDA_FORGE], "dependencies": pins}
    write_text(folder / "environment.yml", yaml.safe_dump(environment, sort_keys=False))
    urls = [f"{record.url}#{(record.sha256 or record.md5 or b'').hex()}" for record in records]
    write_text(folder / "explicit.txt", "\n".join(["@EXPLICIT", *urls, ""]))
