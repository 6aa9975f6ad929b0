"""Ways out of a refusal, or out of a slow first start. The same rules find each of them."""

from dataclasses import replace
from typing import NamedTuple, get_args

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows, platforms
from envsmith.model import Alternative, AlternativeKind, CodeFit, Evidence, Request, Target
from envsmith.resolver import source_builds, wishes
from envsmith.resolver.candidates import Candidate, Candidates
from envsmith.resolver.evidence import evidence_of
from envsmith.resolver.judgement import Judgement
from envsmith.resolver.rules.driver import oldest_driver
from envsmith.resolver.stacks import make_stack
from envsmith.system.versions import numbers

_WSL_STEPS = "run `wsl --install` as administrator, keep the Windows driver, and install envsmith inside"
_FIRST, _SAME_CODE, _OTHER_RELEASE, _COMPILING, _NO_GPU = range(5)


class _Rank(NamedTuple):
    """Ways out are sorted by these, in this order."""

    doubtful: bool
    """It needs a flavor that may no longer be obtainable."""
    cost: int
    breaks: int
    other_major: bool
    code_changes: int
    evidence: int
    another_channel: bool
    flavor: bool
    distance: int


class Alternatives:
    def __init__(self, request: Request, target: Target, judgement: Judgement, matrix: Matrix) -> None:
        self._request, self._target, self._judgement, self._matrix = request, target, judgement, matrix
        self._version = judgement.plan.version
        self._series = matrix.framework.series
        self._candidates = Candidates(request, judgement, matrix)
        self._found: list[tuple[_Rank, Alternative]] = []

    def find(self) -> tuple[Alternative, ...]:
        self._other_python()
        self._other_variant()
        self._other_toolkit()
        self._other_releases()
        self._bridges()
        self._flavors()
        self._source_build()
        if not self._judgement.works:
            self._other_driver()
            self._wsl()
            self._cpu()
        return tuple(alternative for _, alternative in sorted(self._found, key=lambda each: each[0]))

    def _add(self, kind: AlternativeKind, cost: int, summary: str, found: Candidate, *more: str) -> None:
        request, remarks = found.request, list(more)
        if self._request.python and not request.python:
            remarks.append(f"with Python {found.judgement.plan.python}")
        if found.judgement.verdict == "jit":
            remarks.append("the first start is slow, as the driver compiles kernels")
        if found.channel:
            remarks.append(f"its CUDA is on the channel {found.channel}, whose terms of service apply")
            request = replace(request, channels=(*request.channels, found.channel))
        if request.leeway and request.leeway.strict and self._pins_clash(found):
            remarks.append("without --strict, since some of the project's pins must change")
            request = replace(request, leeway=replace(request.leeway, strict=False))
        evidence = self._evidence(found)
        summary += f" ({'; '.join([*remarks, f'evidence: {evidence}'])})"
        self._list(kind, cost, summary, replace(found, request=request), evidence)

    def _list(
        self, kind: AlternativeKind, cost: int, summary: str, found: Candidate, evidence: Evidence | None
    ) -> None:
        asked = self._judgement.plan.flavor
        flavor = found.request.flavor if found.request.flavor not in (asked, self._request.flavor) else None
        doubt = self._matrix.flavor(flavor).doubt
        fit = self._fit(found)
        summary += f". {fit.summary}" if fit else ""
        rank = _Rank(
            doubtful=bool(doubt),
            cost=cost,
            breaks=len(fit.breaks) if fit else 0,
            other_major=numbers(found.version)[0] != numbers(self._version)[0],
            code_changes=len(self._crossed(found.version)),
            evidence=(*get_args(Evidence), None).index(evidence),
            another_channel=found.request.channels != self._request.channels,
            flavor=bool(flavor),
            distance=self._distance(found.version),
        )
        alternative = Alternative(
            kind=kind,
            fit=fit,
            summary=f"{summary}. Listed last, as {doubt}" if doubt else summary,
            command="",
            request=found.request,
            target=found.target,
            evidence=evidence,
        )
        self._found.append((rank, alternative))

    def _evidence(self, found: Candidate) -> Evidence:
        return evidence_of(found.judgement.plan, found.target, self._matrix)

    def _fit(self, found: Candidate) -> CodeFit | None:
        if not found.request.leeway:
            return None
        from envsmith.resolver.code_fit import fit_of, gaps_of

        request = found.request
        return fit_of(request, gaps_of(request, found.version, found.judgement.plan.flavor, self._matrix))

    def _pins_clash(self, found: Candidate) -> bool:
        from envsmith.resolver.project_pins import pin_notes

        stack = make_stack(found.judgement.plan, found.target, self._matrix)
        return any(pin_notes(found.request, stack, self._matrix))

    def _other_python(self) -> None:
        if not self._request.python or self._judgement.plan.build:
            return
        if found := self._candidates.better(self._request, self._target):
            newer = self._judgement.reasons[-1].code != "python-too-new"
            summary = f"Keep {self._series(found.version)}, and change Python"
            self._add("upgrade" if newer else "downgrade", _SAME_CODE, summary, found)

    def _other_variant(self) -> None:
        plan = self._judgement.plan
        fixed = plan.asked_variant or (plan.asked_cuda and plan.framework.wheels_bring_cuda)
        for found in self._candidates.variants(self._target) if fixed else ():
            build = found.judgement.plan.build
            assert build
            which = self._matrix.flavor(build.flavor).title or f"the {build.variant} build"
            self._add("variant", _SAME_CODE, f"Use {which} of the same release; no code changes", found)

    def _other_toolkit(self) -> None:
        if not self._request.cuda or self._matrix.framework.wheels_bring_cuda:
            return
        found = self._candidates.better(replace(self._request, cuda=None), self._target)
        if found and (toolkit := found.judgement.plan.toolkit):
            cuda = toolkit.version
            request = replace(found.request, cuda=cuda)
            summary = f"Use CUDA {cuda}, which envsmith installs inside the environment, without root"
            self._add("toolkit", _SAME_CODE, f"{summary}; no code changes", replace(found, request=request))

    def _other_driver(self) -> None:
        codes = {reason.code for reason in self._judgement.reasons}
        if not codes & {"driver-too-old", "driver-too-new"}:
            return
        architectures = [self._matrix.architecture(gpu.compute_capability) for gpu in self._target.gpus]
        last_drivers = [each.last_driver for each in architectures if each.last_driver]
        ceiling = min(last_drivers, key=numbers, default=None)
        floor = oldest_driver(self._judgement.plan, self._target, self._matrix)
        driver = ceiling if "driver-too-new" in codes else floor
        target = replace(self._target, driver=driver)
        if found := self._candidates.better(self._request, target):
            span = f"from {floor} to {ceiling}" if ceiling else f"{floor} or later"
            summary = f"Install an NVIDIA driver {span}, which needs an administrator; no code changes"
            self._add("driver", _SAME_CODE, summary, found)

    def _wsl(self) -> None:
        subsystem = platforms()[self._target.platform].subsystem
        if not (subsystem and self._target.gpus):
            return
        target = replace(self._target, platform=subsystem, wsl=True)
        if found := self._candidates.better(self._request, target):
            summary = f"Run the Linux build in WSL2, with no code changes: {_WSL_STEPS}"
            self._add("wsl", _SAME_CODE, summary, found)
            return
        for found in self._candidates.flavors(target):
            facts = self._matrix.flavor(found.request.flavor)
            summary = f"In WSL2, {facts.title} keeps {facts.keeps} ({facts.caveat}): {_WSL_STEPS}"
            self._add("wsl", _OTHER_RELEASE, summary, found)
        on_windows = self._candidates.nearest_releases(self._target, upwards=True)
        if not any(map(self._candidates.toolkit_knows_the_gpus, on_windows)):
            for found in self._candidates.nearest_releases(target, upwards=True)[:1]:
                changes = self._code_changes(found.version)
                summary = f"Run {found.request.release} in WSL2; {changes}: {_WSL_STEPS}"
                self._add("wsl", _OTHER_RELEASE, summary, found)

    def _bridges(self) -> None:
        if self._matrix.flavor(wishes.flavor_of(self._request, self._matrix)).bridge:
            return
        too_new = any(reason.code == "gpu-too-new" for reason in self._judgement.reasons)
        for found in self._candidates.bridges(self._target):
            bridge, base = self._matrix.flavor(found.request.flavor).bridge, found.judgement.plan.build
            assert bridge and base
            summary = bridge.offer.format(base=self._series(base.version))
            self._add("flavor", _FIRST if too_new else _OTHER_RELEASE, summary, found)

    def _flavors(self) -> None:
        for found in self._candidates.flavors(self._target):
            facts = self._matrix.flavor(found.request.flavor)
            gpus = "these GPUs" if len(set(self._target.gpus)) > 1 else "this GPU"
            summary = f"{facts.title} keeps {facts.keeps} and runs on {gpus}"
            self._add("flavor", _OTHER_RELEASE, summary, found, facts.caveat)
        if self._candidates.stock != self._request:
            stock = self._candidates.stock.with_release(self._series(self._version))
            known = self._series(self._version) in map(self._series, wishes.versions_of(None, self._matrix))
            if known and (published := self._candidates.better(stock, self._target)):
                summary = f"Use the published build of {stock.release}; no code changes"
                self._add("flavor", _SAME_CODE, summary, published)

    def _other_releases(self) -> None:
        has_variant = any(way.kind == "variant" for _, way in self._found)
        for upwards in (True, False):
            for found in self._candidates.nearest_releases(self._target, upwards=upwards):
                if has_variant and "declared" in found.drawbacks:
                    continue  # It changes more than the other variant does, and is no better known.
                verb = "Upgrade to" if upwards else "Go back to"
                summary = f"{verb} {found.request.release}"
                if upwards and (last := self._last_as_good(found)):
                    summary += f", or to any release up to {last}"
                summary += f"; {self._code_changes(found.version)}"
                if upwards and self._target.gpus and self._windows_was_dropped():
                    last = self._series(self._matrix.last_with_gpu(self._target.platform))
                    summary += f". On native Windows, {last} is the last with GPU support"
                cost = (
                    _SAME_CODE
                    if self._series(found.version) == self._series(self._version)
                    else _OTHER_RELEASE
                )
                self._add("upgrade" if upwards else "downgrade", cost, summary, found)

    def _windows_was_dropped(self) -> bool:
        platform, newest = self._target.platform, wishes.versions_of(None, self._matrix)[-1]
        return is_windows(platform) and self._matrix.last_with_gpu(platform) != newest

    def _last_as_good(self, found: Candidate) -> str | None:
        """The end of the run of later series that work as well as this one, with no more changes to code."""
        if found.drawbacks or self._series(found.version) == self._series(self._version):
            return None
        last = found
        for later in self._candidates.releases(self._target, found.version, upwards=True):
            if self._series(later.version) == self._series(last.version):
                continue
            if (
                later.drawbacks
                or self._evidence(later) != self._evidence(found)
                or self._fit(later) != self._fit(found)
                or later.request.python != found.request.python
                or self._distance(later.version) > self._distance(last.version) + 1
                or self._crossed(later.version) != self._crossed(found.version)
            ):
                break
            last = later
        return None if last is found else self._series(last.version)

    def _distance(self, version: str) -> int:
        """In series."""
        names = sorted({*map(self._series, (*self._matrix.builds, self._version))}, key=numbers)
        return abs(names.index(self._series(version)) - names.index(self._series(self._version)))

    def _crossed(self, version: str) -> list[str]:
        low, high = sorted((self._version, version), key=numbers)
        return [
            each.up if high == version else each.down
            for each in self._matrix.changes
            if numbers(low) < numbers(each.release) <= numbers(high)
        ]

    def _code_changes(self, version: str) -> str:
        if self._series(version) == self._series(self._version):
            return "it is only another patch release, so no code changes"
        newer = numbers(version) > numbers(self._version)
        otherwise = (
            self._matrix.framework.on_upgrading if newer else "features added after that release are missing"
        )
        return "; ".join(self._crossed(version)) or otherwise

    def _source_build(self) -> None:
        name = self._series(self._version)
        if self._request.wheel:
            return
        if source_builds.would_help(self._judgement, self._target, self._matrix):
            exact = wishes.is_one_release(self._request.release)
            request = self._request if exact else self._request.with_release(name)
            summary = f"Build {name} from source, which takes hours; no code changes"
            self._add_kit(summary, Candidate(request, self._target, self._judgement))
        elif any(reason.code == "gpu-too-new" for reason in self._judgement.reasons):
            for found in self._candidates.flavors(self._target):
                toolkit = found.judgement.plan.toolkit
                if toolkit and source_builds.would_help(found.judgement, self._target, self._matrix):
                    title, cuda = self._matrix.flavor(found.request.flavor).title, numbers(toolkit.version)[0]
                    why = f"Stock {name} does not compile against CUDA {cuda}; {title} does"
                    self._add_kit(f"Build from source. {why}", found)

    def _add_kit(self, summary: str, found: Candidate) -> None:
        self._list("source-build", _COMPILING, f"{summary} (not proven by envsmith)", found, None)

    def _cpu(self) -> None:
        request = replace(self._request, cuda=None)
        if self._judgement.plan.asked_variant:
            request = request.with_release(request.release.partition("+")[0])
        if request.flavor:
            request = replace(request, flavor=None).with_release(self._series(self._version))
        if self._target.gpus and (found := self._candidates.better(request, replace(self._target, gpus=()))):
            self._add("cpu", _NO_GPU, f"Keep {self._series(found.version)}, on the CPU", found)
