"""The command that mends a finding of verify or diagnose."""

from dataclasses import replace

from envsmith.errors import InputError
from envsmith.matrix.load import Matrix
from envsmith.model import Alternative, Request, Target
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import command_for, with_commands


def way_out(request: Request, target: Target, matrix: Matrix) -> str:
    """A `create` that resolves: of this request if it works, and else of the nearest that does."""
    try:
        resolution = resolve(request, target, matrix)
    except InputError:
        request = Request.of(request.framework, "latest")  # A nightly, or a release that the matrix lacks.
        resolution = resolve(request, target, matrix)
    if resolution.stack:
        if resolution.stack.missing_channel:
            request = replace(request, channels=(resolution.stack.missing_channel,))
        return command_for("create", request, request, target)
    creates = [each for each in with_commands(resolution).alternatives if each.kind != "source-build"]

    def is_bridged(way: Alternative) -> bool:
        return bool(way.request and matrix.flavor(way.request.flavor).bridge)

    # Published binaries on this machine's GPU come first. The rest keep their order.
    creates.sort(key=lambda each: each.kind in ("flavor", "wsl", "cpu") and not is_bridged(each))
    return creates[0].command if creates else command_for("resolve", request, request, target)
