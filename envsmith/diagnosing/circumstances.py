"""The releases and the target that a log may come from, and what the rules say of them."""

from dataclasses import dataclass, replace

from envsmith.diagnosing.facts import Facts
from envsmith.diagnosing.signatures import Signature
from envsmith.hardware import names
from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.model import Capability, Gpu, Note, Request, Target
from envsmith.resolver import wishes
from envsmith.resolver.judgement import judge
from envsmith.resolver.rules.field import known_issues
from envsmith.system.versions import within

_ANY_GPU = Gpu(name="any GPU", compute_capability=Capability(0, 0))
_Seen = dict[Signature, list[str]]
"""The signatures that a log matches, with their lines."""


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    framework: Framework
    releases: list[str]
    """One for each series, oldest first."""
    narrowed: bool
    """The log says something of the release."""
    builds: list[str]
    """What was judged: each of those releases, or each of its variants that suits the log, as 2.1.2+cu118."""
    target: Target
    platform_known: bool
    refusals: dict[str, list[tuple[str, Note]]]
    """For each reason's code, the builds that the rules refuse with it."""
    only_suspected: set[str]
    """Codes among those that rest on a known issue, which strikes only some programs."""
    issues: set[str]
    """The codes of those known issues themselves."""

    def share(self, code: str) -> float:
        """The part of the builds that is refused with this code."""
        return len(self.refusals.get(code, ())) / len(self.builds)

    @property
    def release_text(self) -> str | None:
        first, last = map(self.framework.series, (self.releases[0], self.releases[-1]))
        return None if not self.narrowed else first if first == last else f"{first} to {last}"


def find_circumstances(
    facts: Facts, seen: _Seen, rare: str, asked: str | None, given: Target | None, matrix: Matrix
) -> Circumstances:
    """What the user says comes first, then what the log states, then what it hints at."""
    framework, series = matrix.framework.name, matrix.framework.series
    everything = wishes.versions_of(None, matrix)
    versions = wishes.releases_for(Request.of(framework, asked), matrix)[::-1] if asked else everything

    def narrow(kept: list[str]) -> list[str]:
        return kept or versions  # A clue that contradicts a better one is wrong.

    for stated in _stated(facts, seen)[:1]:
        versions = narrow(
            [v for v in versions if within(v, stated)] or [v for v in versions if within(v, series(stated))]
        )
        withdrawn = matrix.framework.withdrawn
        if withdrawn and not asked and stated not in matrix.builds and within(stated, withdrawn.releases):
            versions = [stated]
    for row in seen:
        versions = narrow([v for v in versions if for_release([row], v)])
    target = _target(facts, given)
    variant = wishes.variant_of(asked or "", matrix.framework) or facts.variant()

    def builds_of(version: str) -> list[Build]:
        return matrix.builds.get(version, [])

    # A wheel that brings its CUDA loads more than its row names, and other frameworks' lines name theirs.
    for name in () if matrix.framework.wheels_bring_cuda else facts.values("library"):
        versions = narrow([v for v in versions if any(name in build.loads for build in builds_of(v))])
    for cudnn in facts.values("cudnn"):
        versions = narrow([v for v in versions if any(within(cudnn, b.cudnn or "0") for b in builds_of(v))])

    def variants_of(version: str) -> list[str]:
        return _variants(builds_of(version), variant, facts.kernels(), target)

    if matrix.framework.wheels_bring_cuda and (facts.kernels() or variant not in (None, CPU)):
        versions = narrow([version for version in versions if variants_of(version)])
    narrowed = versions != everything
    versions = narrow([v for v in versions if not within(v, rare)])
    releases = list({series(version): version for version in versions}.values())
    builds = list(releases)
    if matrix.framework.has_variants:
        builds = [f"{version}+{each}" for version in releases for each in variants_of(version)]
        # Another variant's verdict says nothing of one that the matrix lacks.
        builds = builds or [f"{version}+{variant}" if variant else version for version in releases]

    refusals: dict[str, list[tuple[str, Note]]] = {}
    suspected, issues = set(), set()
    symptoms = "".join(word for lines in seen.values() for line in lines for word in line.split())
    # Whether a build has GPU support at all does not depend on which GPU it is.
    with_gpu = target if target.gpus else replace(target, gpus=(_ANY_GPU,))
    for version in builds:
        judgement = judge(Request.of(framework, version), with_gpu, matrix)
        reasons = [each for each in judgement.reasons if target.gpus or each.code == "windows-native-no-gpu"]
        for issue in known_issues(judgement.plan, target, matrix) if judgement.works else ():
            if (code := issue.diagnosed_as) and issue.symptom in symptoms:
                suspected.add(code)
                issues.add(issue.code)
                reasons.append(Note(code=code, message=issue.message))
        for reason in {each.code: each for each in reasons}.values():
            refusals.setdefault(reason.code, []).append((version, reason))
    known = bool(facts.platform() or (given and dict(given.options).get("--platform")))
    return Circumstances(
        framework=matrix.framework,
        releases=releases,
        builds=builds,
        narrowed=narrowed,
        target=target,
        platform_known=known,
        refusals=refusals,
        only_suspected=suspected,
        issues=issues,
    )


def _stated(facts: Facts, seen: _Seen) -> list[str]:
    """The releases that the text names. Where the log's own lines tell the release, those that agree."""
    named, clues = facts.statements("release"), [row for row in seen if not row.causes]
    agreeing = [each for each in named if all(within(each, row.releases) for row in clues)]
    return agreeing or facts.statements("release", only_surest=True)


def _variants(builds: list[Build], stated: str | None, kernels: set[str], target: Target) -> list[str]:
    """Those of one release's CUDA variants that the log may come from."""
    fitting = (
        build.variant
        for build in builds
        if build.kernels
        and build.platform == target.platform
        and (build.variant == stated or (build.confirmed and not stated))
        and (not kernels or kernels == set(build.kernels[0].code.split()))
    )
    return list(dict.fromkeys(filter(None, fitting)))


def _target(facts: Facts, given: Target | None) -> Target:
    own = dict(given.options) if given else {}
    base, default = given or Target(), Target().platform
    gpus = base.gpus or facts.gpus()
    platform = base.platform if {"--platform", "--machine"} & own.keys() else facts.platform() or default
    driver = base.driver or facts.driver()
    lacking = facts.values("glibc")
    glibc = base.glibc or (f"2.{int(min(lacking)) - 1}" if lacking else None)
    described = {
        "--driver": driver if gpus else None,
        "--platform": platform if platform != default else None,
        "--glibc": glibc,
    }
    options = [
        *(("--gpu", names.as_typed(gpu)) for gpu in gpus),
        *((key, value) for key, value in described.items() if value),
    ]
    return replace(
        base, gpus=gpus, platform=platform, driver=driver, glibc=glibc, options=tuple(options), warnings=()
    )
