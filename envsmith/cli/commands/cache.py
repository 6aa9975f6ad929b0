"""envsmith cache: the space that downloaded packages take."""

import typer

from envsmith.cli import output
from envsmith.cli.options import AsJson
from envsmith.system.settings import load_settings

group = typer.Typer(help="Measure the cache of packages.", epilog=output.examples("envsmith cache size"))


@group.command("size")
def size(as_json: AsJson = False) -> None:
    """Show how much space the cache takes."""
    from envsmith.building.sizes import in_units, size_of

    cache = load_settings().cache_dir
    found = size_of(cache)
    output.result_as(
        as_json, {"path": str(cache)} | found.to_json(), f"{cache} takes {in_units(found.total)}."
    )
