"""Choosing a build of each of several frameworks, so that all can live in one environment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import combinations

from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Note, Request, Target
from envsmith.resolver import wishes
from envsmith.resolver.clashes import library_clash, requirement_clash
from envsmith.resolver.judgement import Judgement, judge, judge_plan, judge_release
from envsmith.resolver.plan import Plan
from envsmith.resolver.sharing import share
from envsmith.resolver.stacks import cutoff_of
from envsmith.resolver.wishes import flavor_among
from envsmith.system.versions import at_least, numbers

Team = tuple[Judgement, ...]
"""One for each framework, in the request's order."""


def parts_of(request: Request, matrix: Matrix) -> dict[str, Request]:
    """A request for each framework alone. The flavor goes to those that have it, the wheel to the first."""
    flavor = flavor_among(request, [each for name in request.releases for each in matrix.of(name).flavors])
    having = [name for name in request.releases if flavor in matrix.of(name).flavors]
    return {
        name: replace(
            request.only(name),
            flavor=request.flavor if name in having else None,
            wheel=request.wheel if name == request.framework else None,
        )
        for name in request.releases
    }


class Together:
    def __init__(self, request: Request, target: Target, matrix: Matrix, guests: Sequence[str] = ()) -> None:
        """`guests` are frameworks that packages pulled in. They prefer a release as old as the others."""
        self._request, self._target, self._matrix, self._guests = request, target, matrix, guests
        self.parts = parts_of(request, matrix)
        self._working = cache(self._find_working)

    def alone(self) -> Team:
        """What each would get by itself."""
        return tuple(judge(part, self._target, self._matrix.of(name)) for name, part in self.parts.items())

    def best(self, releases: dict[str, list[str]] | None = None) -> Team | None:
        """The newest release of the first framework, then of the next. `releases` replace those asked."""
        return next(self._teams((), releases or {}), None)

    def why_not(self, team: Team) -> Note | None:
        joined = self._join(team)
        return joined if isinstance(joined, Note) else None

    def _teams(self, chosen: Team, releases: dict[str, list[str]]) -> Iterator[Team]:
        if len(chosen) == len(self.parts):
            joined = self._join(chosen)
            yield from [] if isinstance(joined, Note) else [joined]
            return
        name = list(self.parts)[len(chosen)]
        for version in releases[name] if name in releases else self._releases(name, chosen):
            for judgement in self._working(name, version):
                if not any(library_clash(each.plan, judgement.plan) for each in chosen):
                    yield from self._teams((*chosen, judgement), releases)

    def _releases(self, name: str, chosen: Team) -> list[str]:
        matrix = self._matrix.of(name)
        versions = wishes.releases_for(self.parts[name], matrix)
        hosts = [each.plan for each in chosen if each.plan.framework.name not in self._guests]
        if name not in self._guests or not (hosts and hosts[0].build):
            return versions
        day = self._request.exclude_newer or cutoff_of(
            hosts[0].build, self._matrix.of(hosts[0].framework.name)
        )
        dated = [v for v in versions if v in matrix.builds]
        later = [v for v in dated if day and (matrix.builds[v][0].uploaded or date.min) >= day]
        return [*(version for version in dated if version not in later), *reversed(later)]

    def _find_working(self, name: str, version: str) -> list[Judgement]:
        judged = judge_release(version, self.parts[name], self._target, self._matrix.of(name))
        return [each for each in judged if each.works]

    def _join(self, team: Team) -> Team | Note:
        plans = [each.plan for each in team]
        python = self._python(plans)
        if python is None:
            offers = [f"{p.title} has builds for Python {', '.join(_pythons(p))}" for p in plans]
            return Note(
                code="no-common-python", message=f"{'; '.join(offers)}. No Python version suits all of them."
            )
        for one, other in combinations(plans, 2):
            if clash := library_clash(one, other) or requirement_clash(one, other, python, self._matrix):
                return clash
        shared = share(
            [replace(p, python=python) for p in plans], self._request.cuda, self._target, self._matrix
        )
        if shared is None:
            titles = " and ".join(f"{plan.title} (CUDA {plan.build.cuda})" for plan in plans if plan.build)
            message = (
                f"{titles} load the same CUDA libraries, and no version of those libraries suits all of "
                "them on this target."
            )
            return Note(code="libraries-clash", message=message)
        judged = tuple(
            judge_plan(plan, self._target, self._matrix.of(plan.framework.name)) for plan in shared
        )
        return next((reason for each in judged for reason in each.reasons), judged)

    def _python(self, plans: list[Plan]) -> str | None:
        """The oldest that any of them would take alone, or the nearest to it that all have."""
        wanted, oldest = wishes.accepts(self._request.python, "--python"), packaging_facts().oldest_python
        common = set.intersection(*(set(_pythons(plan)) for plan in plans))
        usable = [python for python in common if wanted(python) and at_least(python, oldest)]
        preferred = min(numbers(plan.python or "0") for plan in plans)
        return min(usable, key=lambda python: (abs(numbers(python)[1] - preferred[1]), python), default=None)


def _pythons(plan: Plan) -> tuple[str, ...]:
    return plan.build.pythons if plan.build else ()
