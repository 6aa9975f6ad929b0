"""envsmith matrix: see the matrix, and measure releases into it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from envsmith.cli import inputs, output, progress
from envsmith.cli.options import AsJson, TargetOptions, grouped, option, output_option
from envsmith.errors import DownloadError, InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.platforms import platforms
from envsmith.released import FRAMEWORK, FRAMEWORKS
from envsmith.system.settings import load_settings

group = Typer(
    help="See which release runs on which GPU, and measure new releases.",
    epilog=output.examples(
        "envsmith matrix show",
        "envsmith matrix show --gpu 'RTX 3090'",
        "envsmith matrix show --torch any --gpu V100,A100",
        "envsmith matrix show --html matrix.html",
        "envsmith matrix scan --tf 2.22",
    ),
)
Releases = Annotated[str | None, option("--tf", "VERSION", "Only this TensorFlow series, version or range.")]
TorchReleases = Annotated[
    str | None, option("--torch", "VERSION", "These PyTorch releases; `any` means all.")
]
JaxReleases = Annotated[str | None, option("--jax", "VERSION", "These JAX releases; `any` means all.")]


def _named(*texts: str | None) -> dict[str, str]:
    named = {name: text for name, text in zip(FRAMEWORKS, texts, strict=True) if text is not None}
    return named or {FRAMEWORK: "any"}


@group.command("show")
@grouped
def show(
    where: TargetOptions,
    tf: Releases = None,
    torch: TorchReleases = None,
    jax: JaxReleases = None,
    page: Annotated[Path | None, Argument(metavar="[FILE]", help="With --html, where to write.")] = None,
    html: Annotated[
        bool, Option("--html", help="Write one self-contained HTML page, to FILE or to stdout.")
    ] = False,
    file: Annotated[Path | None, output_option("FILE", "The same as FILE.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show releases against GPU generations, or against the GPUs given."""
    from envsmith.cli import matrix_tables
    from envsmith.workflows.overview import generations, overview

    page = page or file
    if (page and not html) or (html and as_json):
        raise InputError("give either --html [FILE] or --json", hint="see `envsmith matrix show --help`")
    (framework, wanted), *more = _named(tf, torch, jax).items()
    if more:
        raise InputError(
            "the matrix shows one framework at a time", hint="give one of --tf, --torch and --jax"
        )
    base = inputs.target_from(where.without_detection(), require_gpu=where.names_gpus)
    gpus = list(dict.fromkeys(base.gpus)) or generations()
    if html:
        from envsmith.exports import sealed
        from envsmith.workflows.overview_page import MARK, render_page

        if page:
            sealed.check_file(page, MARK)
        offered = [base.platform] if where.platform or where.machine else list(platforms())
        others = tuple(pair for pair in base.options if pair[0] != "--platform")
        bases = [replace(base, platform=each, options=(*others, ("--platform", each))) for each in offered]
        text = sealed.seal(render_page(framework, wanted, gpus, bases), "<!-- {} -->")
        sealed.write_file(page, text, MARK, output.message) if page else output.result(text)
        return
    rows = overview(framework, wanted, gpus, base)
    if as_json:
        about = {"platform": base.platform, "gpus": [gpu.to_json() for gpu in gpus]}
        output.result_json(about | {"releases": [row.to_json() for row in rows]})
        return
    if len(gpus) == 1:
        output.result(matrix_tables.for_one_gpu(framework_named(framework), rows))
    else:
        output.result(matrix_tables.grid(framework_named(framework), rows, gpus, by_name=bool(base.gpus)))


@group.command("scan")
def scan(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Only print what these wheels, conda packages or libraries hold."),
    ] = None,
    tf: Releases = None,
    torch: TorchReleases = None,
    jax: JaxReleases = None,
    platform: Annotated[str | None, option("--platform", "NAME", "Only this platform.")] = None,
    folder: Annotated[
        Path | None, output_option("DIR", "Keep the results here, not in your data folder.")
    ] = None,
    names: Annotated[
        bool, Option("--names", help="Record each release's public API names instead, which --from uses.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be measured.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure the releases and CUDA libraries that the matrix lacks. It can be stopped and run again."""
    from envsmith.hardware.values import parse_platform
    from envsmith.resolver.wishes import accepts_release
    from envsmith.scanning.scan import Scanner, describe_file

    if files:
        described = list(map(describe_file, files))
        output.result_as(as_json, {"files": described}, "\n".join(map(json.dumps, described)))
        return
    scanner = Scanner(folder, load_settings(), progress.for_stderr(), dry_run=dry_run)
    chosen = [parse_platform(platform)] if platform else list(platforms())
    for name, text in _named(tf, torch, jax).items():
        wanted = accepts_release(text, framework_named(name))
        scanned = scanner.scan_names(name) if names else scanner.scan(chosen, wanted, name)
    done = "to measure" if dry_run else "measured"
    counts = f"{len(scanned.measured)} {done}, {scanned.known} already known"
    data = {"measured": scanned.measured, "known": scanned.known, "failures": scanned.failures}
    output.result_as(as_json, data, "\n".join([*scanned.measured, counts]))
    if scanned.unreached:
        output.message(
            f"warning: {scanned.unreached}. Its builds were not measured, so verdicts on them still rely on "
            "published tables."
        )
    for name, message in scanned.failures.items():
        output.message(f"error: {name}: {message}")
    if scanned.failures:
        output.message("hint: run it again; only the files that failed are tried again")
        raise Exit(DownloadError.exit_code)
