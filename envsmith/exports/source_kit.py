"""A kit with which to compile a framework for GPUs or processors that its wheels leave out."""

import shlex
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import yaml

from envsmith.errors import IncompatibleError
from envsmith.exports.folder import check_folder, exporting
from envsmith.exports.sealed import Say
from envsmith.frameworks import module_of
from envsmith.matrix import curated
from envsmith.matrix.frameworks import Tested
from envsmith.matrix.load import Matrix
from envsmith.model import Note, Request, Target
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


class Compiling(Protocol):
    def answers(self, *, python: str, avx: bool, gpu: bool) -> dict[str, str]: ...
    def cuda_answers(self, cuda: str, cudnn: str, gpus: str, hermetic: bool, xla: bool) -> dict[str, str]: ...
    def script(self, values: dict[str, str]) -> str: ...


class Hermetic(NamedTuple):
    cuda: str
    cudnn: str


class Era(NamedTuple):
    """How a span of releases is compiled. source-builds.toml explains the keys."""

    releases: str
    repository: str
    bazel_url: str
    gcc: int
    cuda: Literal["local", "hermetic"]
    hermetic: tuple[Hermetic, ...]
    capabilities: Literal["dotted", "named"]
    oldest_gpu_with_xla: str
    packages: tuple[str, ...]
    answers: dict[str, str]
    target: str
    flags: tuple[str, ...]
    cuda_flags: tuple[str, ...] = ()
    packager: bool = False
    tag: str = ""
    bazel: str = ""
    beside: tuple[list[str], ...] = ()


class Kit(NamedTuple):
    folder: Path
    warnings: tuple[Note, ...]


def export_kit(
    request: Request, target: Target, folder: Path | None, matrix: Matrix, settings: Settings, say: Say
) -> Kit:
    plan = judge(request, target, matrix).plan
    why = source_builds.obstacle(plan, target, matrix) or source_builds.kit_obstacle(plan, target, matrix)
    if why:
        hint = f"`{command_for('resolve', request, request, target)}` lists what does work"
        message = f"no kit for building {matrix.framework.title} {series(plan.version)} would help: {why}"
        raise IncompatibleError(message, hint=hint, code="source-build-would-not-help")
    assert plan.build
    framework, flavor = matrix.framework, plan.build.flavor
    compiling: Compiling = module_of(framework.name, "compiling")
    era = _era(plan.version, flavor, matrix)
    folder = folder or Path(f"build-{framework.short_name}{series(plan.version)}")
    check_folder(folder)

    solver = CondaSolver([CONDA_FORGE], matrix.source_builds.platform, None, settings)
    bazel = era.bazel or _tested(plan, matrix).bazel
    tools, warnings = _tools(plan, era, bazel, solver, matrix)
    bounds = bounds_of(plan.version, matrix)
    records = solver.solve_as_of(cutoff_of(plan.build, matrix), [*era.packages, *tools], bounds, ())
    answers = _answers(plan, era, target, compiling)
    wheel_request = Request.of(framework.name, series(plan.version), flavor=flavor)
    values = {
        "TITLE": f"{matrix.flavor(flavor).title or framework.title} {plan.version}",
        "REPOSITORY": shlex.quote(era.repository),
        "TAG": shlex.quote(era.tag or f"v{plan.version.partition('.post')[0]}"),
        "BESIDE": "".join(f"fetch {shlex.join(each)}\n" for each in era.beside),
        "BAZEL": shlex.quote(bazel),
        "BAZEL_URL": shlex.quote(era.bazel_url.format(version=bazel)),
        "LOCAL_CUDA": shlex.quote(plan.toolkit.version if plan.toolkit and era.cuda == "local" else ""),
        "ANSWERS": "\n".join(f"export {name}={shlex.quote(value)}" for name, value in answers.items()),
        "FLAGS": shlex.join([*era.flags, "--config=cuda", *era.cuda_flags] if target.gpus else era.flags),
        "TARGET": shlex.quote(era.target),
        "PACKAGER": "yes" if era.packager else "no",
        "CREATE": command_for("create --wheel WHEEL", wheel_request, wheel_request, target),
        "NOTES": "".join(f"- {note.message}\n" for note in warnings),
    }
    with exporting(folder, say) as draft:
        _write_environment(f"build-{framework.name}", records, draft)
        write_text(draft / "build.sh", compiling.script(values), executable=True)
        write_text(draft / "README.md", filled(__file__, "source-build.md", values))
    message = "No source-build kit has been compiled by envsmith, so expect to adjust the script."
    return Kit(folder, (Note(code="unproven-kit", message=message), *warnings))


def _era(release: str, flavor: str | None, matrix: Matrix) -> Era:
    """The file's own keys hold in every era. A fork lists only what it does differently."""
    common = curated.document(matrix.framework.data("source-builds"))
    answers = {name: value for name, value in common["answers"].items() if name != "source"}
    eras = (
        curated.row(
            Era,
            common | era | common["forks"].get(flavor, {}),
            hermetic=curated.rows(Hermetic, common["hermetic"]),
            packages=(*common["packages"], *era.get("packages", ())),
            answers=answers | era["answers"],
        )
        for era in common["eras"]
    )
    return curated.for_release(eras, release)[0]


def _tested(plan: Plan, matrix: Matrix) -> Tested:
    """A release that is newer than its makers' table takes the last row."""
    rows = [row for row in matrix.tested if row.platform == matrix.source_builds.platform]
    return max((row for row in rows if at_least(plan.version, row.series)), key=lambda r: numbers(r.series))


def _tools(
    plan: Plan, era: Era, bazel: str, solver: CondaSolver, matrix: Matrix
) -> tuple[list[str], list[Note]]:
    def oldest(name: str, span: str) -> list[str]:
        found = [version for each in solver.records([name]) if within(version := str(each.version), span)]
        return [f"{name} =={min(found, key=numbers)}"] if found else []

    tested, toolkit = _tested(plan, matrix), plan.toolkit
    assert plan.build
    gcc = min(int(matrix.cuda(toolkit.version if toolkit else plan.build.cuda or "0").newest_gcc), era.gcc)
    specs = [f"python {plan.python}.*", f"gxx_{matrix.source_builds.platform} {gcc}.*"]
    if era.cuda == "hermetic":
        specs.append(f"clangxx {numbers(tested.compiler.split()[1])[0]}.*")
    notes = []
    own_bazel = oldest("bazel", f"{bazel}..{numbers(bazel)[0]}" if numbers(bazel)[0] else bazel)
    if not own_bazel:
        message = (
            f"conda-forge has no Bazel {bazel} here, so build.sh downloads it from Bazel's own releases."
        )
        notes.append(Note(code="kit-not-locked", message=message))
    if toolkit and plan.cudnn and era.cuda == "local":
        cuda, cudnn, major = toolkit.version, plan.cudnn.version, numbers(toolkit.version)[0]
        whole_toolkit = oldest("cuda-toolkit", f"{cuda}..{major}")
        compiler = whole_toolkit or oldest("cudatoolkit-dev", cuda)
        specs += [*compiler, *oldest("cudnn", f"{cudnn}..{numbers(cudnn)[0]}")]
        specs.append(f"cuda-version {major}.*" if whole_toolkit else f"cudatoolkit {cuda}.*")
        if not compiler:
            message = f"conda-forge has no nvcc for CUDA {cuda}. Install NVIDIA's toolkit, and set CUDA_HOME."
            notes.append(Note(code="kit-not-locked", message=message))
    return [*specs, *own_bazel], notes


def _answers(plan: Plan, era: Era, target: Target, compiling: Compiling) -> dict[str, str]:
    general = compiling.answers(python=str(plan.python), avx=target.avx is not False, gpu=bool(target.gpus))
    if not (plan.toolkit and plan.cudnn):
        return era.answers | general
    capabilities = sorted({gpu.compute_capability for gpu in target.gpus})
    # compute_86 asks for both machine code and PTX.
    spelling = "{}.{}" if era.capabilities == "dotted" else "compute_{}{}"
    gpus = ",".join(spelling.format(*each) for each in capabilities)
    cuda, cudnn = str(numbers(plan.toolkit.version)[0]), str(numbers(plan.cudnn.version)[0])
    if hermetic := era.cuda == "hermetic":
        new_enough = (each for each in era.hermetic if at_least(each.cuda, plan.toolkit.version))
        cuda, cudnn = next(new_enough, era.hermetic[-1])
        cudnn = max(cudnn, ".".join(map(str, numbers(plan.cudnn.packages[0].version)[:3])), key=numbers)
    xla = at_least(str(capabilities[0]), era.oldest_gpu_with_xla)
    return era.answers | general | compiling.cuda_answers(cuda, cudnn, gpus, hermetic=hermetic, xla=xla)


def _write_environment(name: str, records: list[Record], folder: Path) -> None:
    records = sorted(records, key=lambda record: record.name.normalized)
    pins = [f"{record.name.normalized}={record.version}={record.build}" for record in records]
    environment = {"name": name, "channels": [CONDA_FORGE], "dependencies": pins}
    write_text(folder / "environment.yml", yaml.safe_dump(environment, sort_keys=False))
    urls = [f"{record.url}#{(record.sha256 or record.md5 or b'').hex()}" for record in records]
    write_text(folder / "explicit.txt", "\n".join(["@EXPLICIT", *urls, ""]))
