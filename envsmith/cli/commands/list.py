"""envsmith list: the environments that envsmith built."""

from envsmith.cli import output
from envsmith.cli.options import AsJson
from envsmith.system.settings import load_settings

EXAMPLES = output.examples("envsmith list", "envsmith list --json")


def command(as_json: AsJson = False) -> None:
    """List the environments that envsmith built, with their sizes.

    Most of an environment's files are hard links, which it shares with the cache and with other
    environments. UNSHARED is the rest, and is what removing it frees before `envsmith cache clean`.
    """
    from envsmith.building.places import list_environments
    from envsmith.building.sizes import in_units, size_of

    environments = list_environments(load_settings())
    sized = [(each, size_of(each.prefix)) for each in environments]
    if as_json:
        output.result_json({"environments": [each.to_json() | size.to_json() for each, size in sized]})
    elif environments:
        rows = [
            [each.name, each.description, in_units(size.total), in_units(size.unshared), str(each.prefix)]
            for each, size in sized
        ]
        output.result(output.table([["NAME", "STACK", "SIZE", "UNSHARED", "PREFIX"], *rows]))
    else:
        output.message("There are no environments yet. `envsmith create` builds one.")
