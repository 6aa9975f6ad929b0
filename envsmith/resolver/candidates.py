"""Changed requests that fare better than the one that was asked, and the nearest releases among them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Request, Target
from envsmith.resolver import wishes
from envsmith.resolver.judgement import Judgement, judge
from envsmith.resolver.kernels import knows
from envsmith.system.versions import at_least, numbers, series


@dataclass(frozen=True)
class Candidate:
    request: Request
    target: Target
    judgement: Judgement

    @property
    def version(self) -> str:
        return self.judgement.plan.version

    @property
    def channel(self) -> str | None:
        """The one that has its CUDA, if the request lacks it."""
        plan = self.judgement.plan
        needed = next((each.channel for each in (plan.cudnn, plan.toolkit) if each and each.channel), None)
        return None if needed in self.request.channels else needed

    @property
    def drawbacks(self) -> set[str]:
        present = {"jit": self.judgement.verdict == "jit", "channel": self.channel}
        present["declared"] = bool(self.judgement.plan.build and self.judgement.plan.build.declared)
        return {name for name, has in present.items() if has}


class Candidates:
    def __init__(self, request: Request, judgement: Judgement, matrix: Matrix) -> None:
        self._judgement, self._matrix = judgement, matrix
        self._version = judgement.plan.version
        self.stock = replace(request, flavor=None, wheel=None)

    def better(self, request: Request, target: Target) -> Candidate | None:
        """The request if it is better than what was asked, with another Python if only that is in the way."""
        judgement = judge(request, target, self._matrix)
        if not at_least(judgement.plan.python or "0", packaging_facts().oldest_python):
            return self.better(replace(request, python=None), target) if request.python else None
        better = judgement.works and (judgement.verdict != "jit" or not self._judgement.works)
        return Candidate(request, target, judgement) if better else None

    def flavors(self, target: Target) -> Iterator[Candidate]:
        for name, facts in self._matrix.flavors.items():
            versions = wishes.versions_of(name, self._matrix)
            same_api = versions and numbers(versions[-1])[0] == numbers(self._version)[0]
            if same_api and target.gpus and not facts.stands_in and facts.platform == target.platform:
                request = replace(self.stock.with_release(series(versions[-1])), flavor=name)
                if found := self.better(request, target):
                    yield found

    def variants(self, target: Target) -> Iterator[Candidate]:
        """The same release: the variant that would be taken unasked, then one that needs no further index."""
        release = (
            self.stock.release.partition("+")[0]
            if wishes.is_one_release(self.stock.release)
            else self._version
        )
        free, seen = replace(self.stock.with_release(release), cuda=None), set()
        for matrix in (self._matrix, self._matrix.without_own_indexes()):
            plan = judge(free, target, matrix).plan
            if plan.build and plan.build.variant not in seen:
                seen.add(plan.build.variant)
                named = f"{plan.version}" if plan.flavor else f"{plan.version}+{plan.build.variant}"
                yield from filter(
                    None, [self.better(replace(free.with_release(named), flavor=plan.flavor), target)]
                )

    def bridges(self, target: Target) -> Iterator[Candidate]:
        """The same release on another's binaries, which bring their own CUDA."""
        exact = wishes.is_one_release(self.stock.release)
        request = self.stock if exact else self.stock.with_release(series(self._version))
        for name, facts in self._matrix.flavors.items():
            if target.gpus and facts.bridge and self._version in wishes.versions_of(name, self._matrix):
                found = self.better(replace(request, flavor=name, cuda=None), target)
                yield from filter(None, [found])

    def nearest_releases(self, target: Target, *, upwards: bool) -> list[Candidate]:
        """The closest release whose toolkit knows the GPUs, then the closest without each of its drawbacks.

        A toolkit that is older than a GPU is taken only where no release has a better one.
        """
        nearest: list[Candidate] = []
        untested: list[Candidate] = []
        for found in self.releases(target, self._version, upwards=upwards):
            chosen = nearest if self.toolkit_knows_the_gpus(found) else untested
            if all(each.drawbacks - found.drawbacks for each in chosen):
                chosen.append(found)
            if chosen is nearest and not found.drawbacks:
                break
        return nearest or untested

    def releases(self, target: Target, start: str, *, upwards: bool) -> Iterator[Candidate]:
        """Those on one side of `start`, the closest series first."""
        everything, series = wishes.versions_of(None, self._matrix), self._matrix.framework.series
        newest = {series(version): version for version in everything}
        here = numbers(start)
        side = [v for v in everything if (numbers(v) > here if upwards else numbers(v) < here)]
        for name, patches in groupby(side if upwards else reversed(side), series):
            latest_first = sorted(patches, key=numbers, reverse=True)
            # Only within the release's own series is it worth naming a patch.
            for version in latest_first if name == series(self._version) else latest_first[:1]:
                request = self.stock.with_release(name if version == newest[name] else version)
                if found := self.better(request, target):
                    yield found

    def toolkit_knows_the_gpus(self, found: Candidate) -> bool:
        toolkit = found.judgement.plan.toolkit
        return not toolkit or all(
            knows(toolkit.version, gpu.compute_capability, self._matrix) for gpu in found.target.gpus
        )
