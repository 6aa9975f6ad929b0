"""Ways out where several frameworks were asked for. Each is tried with all of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from envsmith.matrix.frameworks import Flavor
from envsmith.matrix.load import Matrix
from envsmith.model import Alternative, AlternativeKind, Evidence, Request, Target
from envsmith.resolver import wishes
from envsmith.resolver.alternatives import Alternatives
from envsmith.resolver.code_fit import fit_of, gaps_in
from envsmith.resolver.judgement import Judgement
from envsmith.resolver.plan import Plan
from envsmith.resolver.stacks import stack_of
from envsmith.resolver.together import Team, Together
from envsmith.system.versions import numbers

_OF_RELEASES = ("upgrade", "downgrade")


def ways_together(request: Request, alone: Team, target: Target, matrix: Matrix) -> tuple[Alternative, ...]:
    together = Together(request, target, matrix)
    refused = [each for each in alone if not each.works]
    own = [way for each in refused for way in _own_ways(request, each, together, target, matrix)]
    ways = list(_as_they_are(own, request, matrix))
    for judgement in reversed(refused or alone):
        ways += _nearest(request, judgement, target, matrix)
    ways = ways or list(_others_moved(own, alone, matrix)) or list(_any_releases(request, target, matrix))
    on_cpu = replace(request.with_releases(_without_variants(request)), cuda=None)
    if target.gpus and (team := Together(on_cpu, cpu := replace(target, gpus=()), matrix).best()):
        ways.append(_way("cpu", "Keep these releases, on the CPU", on_cpu, team, cpu, matrix))
    unique = {(way.request, way.target): way for way in reversed(ways)}
    levels = (*get_args(Evidence), None)
    ordered = list(reversed(unique.values()))
    return tuple(
        sorted(ordered, key=lambda w: (w.kind == "cpu", w.kind in _OF_RELEASES, levels.index(w.evidence)))
    )


def _own_ways(
    request: Request, refused: Judgement, together: Together, target: Target, matrix: Matrix
) -> Iterator[tuple[str, Alternative]]:
    """Those that one framework has alone, each with its name and as a request for all of them."""
    name = refused.plan.framework.name
    part = together.parts[name]
    for way in Alternatives(part, target, refused, matrix.of(name)).find():
        assert way.request and way.target
        if way.kind in ("source-build", "cpu"):
            continue
        kept = {
            key: getattr(request, key)
            for key in ("flavor", "wheel")
            if getattr(way.request, key) == getattr(part, key)
        }
        whole = replace(way.request.with_releases(request.releases | way.request.releases), **kept)
        summary = f"For {refused.plan.framework.title}: {way.summary.rpartition(' (')[0]}"
        yield name, replace(way, summary=summary, request=whole)


def _as_they_are(own: list[tuple[str, Alternative]], asked: Request, matrix: Matrix) -> Iterator[Alternative]:
    """Where they suit the others too. Another release is left to `_nearest`, which tries each in turn."""
    for _, way in own:
        assert way.request and way.target
        same = way.kind not in _OF_RELEASES or way.request.releases == asked.releases
        if same and (team := Together(way.request, way.target, matrix).best()):
            yield _way(way.kind, way.summary, way.request, team, way.target, matrix)


def _others_moved(own: list[tuple[str, Alternative]], alone: Team, matrix: Matrix) -> Iterator[Alternative]:
    """Each with the closest releases of the others that suit it, the later ones first."""
    for name, way in own:
        assert way.request and way.target
        if matrix.of(name).flavors.get(way.request.flavor or "", Flavor()).from_nvidia_index:
            continue  # That index is reported retired, so it is not worth changing another release for.
        closest = {}
        for plan in (each.plan for each in alone if each.plan.framework.name != name):
            sides = _sides(plan, matrix)
            closest[plan.framework.name] = [plan.version, *sides["upgrade"], *sides["downgrade"]]
        free = way.request.with_releases(dict.fromkeys(closest, "latest"))
        if team := Together(free, way.target, matrix).best(closest):
            moved = {e.plan.framework.name: e.plan for e in team if e.plan.framework.name != name}
            others = " and ".join(plan.title for plan in moved.values())
            summary = f"{way.summary}. Use {others} with it"
            if way.kind in _OF_RELEASES:
                summary = "Use the closest releases that work together"
            request = free.with_releases({other: plan.version for other, plan in moved.items()})
            yield _way(way.kind, summary, request, team, way.target, matrix)


def _sides(plan: Plan, matrix: Matrix) -> dict[AlternativeKind, list[str]]:
    """The newest patch of each series on either side of the plan's release, the closest first."""
    versions, here = wishes.versions_of(None, matrix.of(plan.framework.name)), numbers(plan.version)
    newest = {plan.framework.series(version): version for version in versions}.values()
    return {
        "upgrade": [version for version in newest if numbers(version) > here],
        "downgrade": [version for version in reversed(newest) if numbers(version) < here],
    }


def _nearest(request: Request, moved: Judgement, target: Target, matrix: Matrix) -> Iterator[Alternative]:
    """The closest release of one framework, in each direction, that works with the others as they are."""
    name, series = moved.plan.framework.name, moved.plan.framework.series
    if request.wheel and name == request.framework:
        return
    free = request.with_releases({name: "latest"})
    together = Together(free, target, matrix)
    for kind, side in _sides(moved.plan, matrix).items():
        if team := together.best({name: side}):
            found = next(each.plan for each in team if each.plan.framework.name == name)
            summary = f"{'Upgrade' if kind == 'upgrade' else 'Go back'} to {found.title}"
            yield _way(
                kind, summary, request.with_releases({name: series(found.version)}), team, target, matrix
            )


def _any_releases(request: Request, target: Target, matrix: Matrix) -> Iterator[Alternative]:
    free = replace(request.with_releases(dict.fromkeys(request.releases, "latest")), flavor=None, wheel=None)
    if team := Together(free, target, matrix).best():
        releases = {each.plan.framework.name: each.plan.version for each in team}
        yield _way(
            "upgrade",
            "Use the newest releases that work together",
            free.with_releases(releases),
            team,
            target,
            matrix,
        )


def _without_variants(request: Request) -> dict[str, str]:
    return {name: release.partition("+")[0] for name, release in request.releases.items()}


def _way(
    kind: AlternativeKind, summary: str, request: Request, team: Team, target: Target, matrix: Matrix
) -> Alternative:
    stack = stack_of([each.plan for each in team], target, matrix)
    builds = " with ".join(build.describe() for build in stack.builds)
    fit = fit_of(request, gaps_in(request, stack, matrix))
    return Alternative(
        kind=kind,
        fit=fit,
        summary=f"{summary} ({builds}; evidence: {stack.evidence})" + (f". {fit.summary}" if fit else ""),
        command="",
        request=request,
        target=target,
        evidence=stack.evidence,
    )
