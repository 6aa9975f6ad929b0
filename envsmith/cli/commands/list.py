"""envsmith list: the environments that envsmith built."""

from envsmith.cli import output
from envsmith.cli.options import AsJson
from envsmith.system.settings import load_settings

EXAMPLES = output.examples("envsmith list", "envsmith list --json")


def command(as_json: AsJson = False) -> None:
    """List the environments that envsmith built."""
    from envsmith.building.places import list_environments

    environments = list_environments(load_settings())
    if as_json:
        output.result_json({"environments": [each.to_json() for each in environments]})
    elif environments:
        rows = [[each.name, each.description, str(each.prefix)] for each in environments]
        output.result(output.table([["NAME", "STACK", "PREFIX"], *rows]))
    else:
        output.message("There are no environments yet. `envsmith create` builds one.")
