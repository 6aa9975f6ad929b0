"""envsmith cache: the space that downloaded packages take, and freeing it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from envsmith.building.sizes import in_units
from envsmith.cli import output, progress
from envsmith.cli.options import AsJson
from envsmith.errors import BuildError
from envsmith.model import Json
from envsmith.system.settings import load_settings

if TYPE_CHECKING:
    from envsmith.building.cache.contents import Contents

group = Typer(
    help="Measure the cache of packages, and delete what no environment needs.",
    epilog=output.examples("envsmith cache size", "envsmith cache clean --dry-run", "envsmith cache clean"),
)


@group.command("size")
def size(as_json: AsJson = False) -> None:
    """Show how much space the cache takes, and how much of it can be freed."""
    from envsmith.building.cache.contents import read_contents

    contents = read_contents(load_settings())
    whole, spare = contents.size(), contents.freed_by(list(contents.unneeded))
    lines = [f"The cache in {contents.folder} takes {in_units(whole.total)}."]
    if shared := whole.total - whole.unshared:
        lines.append(
            f"Of that, {in_units(shared)} is shared with environments, and is on the disk only once."
        )
    lines.append(f"`envsmith cache clean` would free {in_units(spare)}.")
    _report(contents, as_json, whole.to_json() | {"reclaimable_bytes": spare}, lines)


@group.command("clean")
def clean(
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be deleted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete the cached packages that no environment needs. It first waits for any running build."""
    from envsmith.building.cache.cleaning import clean_cache

    cleaned = clean_cache(load_settings(), progress.for_stderr(), dry_run=dry_run)
    contents, removed = cleaned.before, cleaned.removed
    freed = contents.freed_by(removed)
    if cleaned.failed:
        path, reason = next(iter(cleaned.failed.items()))
        raise BuildError(
            f"freed {in_units(freed)}, but could not delete {len(cleaned.failed)} of the cache's paths, "
            f"such as {path}: {reason}",
            hint="check their permissions, and close any program that has them open",
        )
    remaining = contents.size_without(removed)
    lines = [f"{'Would free' if dry_run else 'Freed'} {in_units(freed)} in {contents.folder}."]
    lines += _by_kind(contents, removed)
    if remaining:
        lines.append(f"{in_units(remaining)} stays, since it is in use.")
    data = {"dry_run": dry_run, "freed_bytes": freed, "remaining_bytes": remaining}
    _report(contents, as_json, data | {"removed": list(map(str, removed))}, lines)


def _by_kind(contents: "Contents", removed: list[Path]) -> list[str]:
    kinds = {contents.unneeded[path] for path in removed}
    freed = {kind: contents.freed_by([p for p in removed if contents.unneeded[p] == kind]) for kind in kinds}
    rows = [
        ["", in_units(freed[kind]), kind] for kind in sorted(kinds, key=lambda kind: (-freed[kind], kind))
    ]
    return [output.table(rows)] if rows else []


def _report(contents: "Contents", as_json: bool, data: Json, lines: list[str]) -> None:
    for remark in contents.remarks:
        output.message(output.wrap(remark, "note: "))
    data = {"path": str(contents.folder)} | data | {"notes": list(contents.remarks)}
    output.result_as(as_json, data, "\n".join(lines))
