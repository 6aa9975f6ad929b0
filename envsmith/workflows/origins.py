"""What `create` notes of where an environment came from."""

from contextlib import suppress
from pathlib import Path

from envsmith.building.environment import read_environment
from envsmith.building.origin import Origin, read_origin, write_origin
from envsmith.errors import InputError
from envsmith.model import Target
from envsmith.spelling.commands import command_for
from envsmith.system.shell import command_line
from envsmith.workflows.asking import Asked
from envsmith.workflows.build import Built, Order


def note_request(built: Built, asked: Asked, target: Target, place: list[str], folder: Path | None) -> None:
    """`place` is the options that named the environment, and `folder` has its lock if that is the user's."""
    request, recipe, prefix = asked.request, asked.recipe, built.environment.prefix
    noted = read_origin(prefix)
    made_by = f"{command_for('create', request, request, target)} {command_line(place)}".strip()
    origin = Origin(
        commands=noted.commands if noted and not built.changed else (made_by,),
        folder=(request.folder or Path()).absolute(),
        lock_folder=folder and folder.absolute(),
        recipe=recipe.path if recipe and not recipe.read_only else None,
        glibc=target.glibc,
        frameworks_apart=bool(
            request.leeway and request.leeway.code and request.leeway.code.frameworks_apart
        ),
    )
    if origin != noted:
        write_origin(prefix, origin)


def note_source(built: Built | None, words: list[str]) -> None:
    """For an environment that is built from a lock or a pack, which `words` name."""
    if built and built.changed and not read_origin(built.environment.prefix):
        write_origin(
            built.environment.prefix, Origin(commands=(command_line(["envsmith", "create", *words]),))
        )


def kept_origin(order: Order) -> Origin | None:
    """An environment that is built again from its own lock still comes from where it did."""
    with suppress(InputError):
        old, origin = read_environment(order.prefix), read_origin(order.prefix)
        if old and origin and old.lock.inputs == order.lock.inputs and old.lock.same_environment(order.lock):
            return origin
    return None
