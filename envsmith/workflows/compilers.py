"""Resolving a request that asks for a compiler, and the ways out where none can be had."""

from collections.abc import Iterator
from dataclasses import replace

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import platforms
from envsmith.model import Alternative, AlternativeKind, Note, Request, Resolution, StackBuild, Target
from envsmith.resolver import wishes
from envsmith.resolver.compilers import Site, channel_for, served_build, with_compiler
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import with_commands
from envsmith.system.versions import numbers


def resolve_with_compiler(plain: Resolution, matrix: Matrix, *, alternatives: bool) -> Resolution:
    """`plain` is the answer that takes no compiler into account."""
    site = _site(plain.request)
    answer = with_compiler(plain, matrix, site) if plain.stack else plain
    ways, request = _Ways(matrix, site), plain.request
    if request.leeway and not (request.compiler or request.nvcc):
        return _for_project(plain, answer, ways, request.leeway.compiles)
    if not alternatives:
        return answer
    if plain.stack and not answer.stack:
        return replace(answer, alternatives=tuple(ways.to_compile(plain)))
    return replace(answer, alternatives=tuple(ways.among(plain)))


def _for_project(plain: Resolution, answer: Resolution, ways: "_Ways", why: str) -> Resolution:
    """Nobody asked for a compiler, so the lack of one refuses nothing. For the CPU, none is added."""
    if not (plain.stack and plain.target.gpus):
        return plain
    if answer.stack:
        message = f"A compiler is added, since {why}. --no-compiler leaves it out."
        note = Note(code="compiler-added", message=message)
        return replace(answer, warnings=(*answer.warnings, note))
    found = [way for way in ways.to_compile(plain) if way.request and way.request.wants_compiler]
    commands = tuple(
        way.command for way in with_commands(replace(plain, alternatives=tuple(found))).alternatives
    )
    message = (
        f"There is no compiler, although {why}. {answer.reasons[0].message}"
        + " These have one:" * bool(found)
    )
    note = Note(code="compiler-left-out", message=message, evidence=commands)
    return replace(plain, warnings=(*plain.warnings, note))


def _site(request: Request) -> Site | None:
    if request.nvcc is None:
        return None
    from envsmith.hardware.toolkits import site_toolkit

    root, version = site_toolkit(request.nvcc)
    return Site(str(root), version)


class _Ways:
    def __init__(self, matrix: Matrix, site: Site | None) -> None:
        self._matrix, self._site = matrix, site

    def among(self, plain: Resolution) -> Iterator[Alternative]:
        """The ways out of another refusal that can compile too, or else the nearest to the first of them."""
        ways = [way for way in plain.alternatives if way.request and way.target]
        kept = [way for way in ways if self._compiling(way.request, way.target)]  # type: ignore[arg-type]
        on_gpus = any(way.kind != "cpu" for way in kept)
        for way in [] if on_gpus else [way for way in ways if way not in kept][:1]:
            assert way.request and way.target
            runs = resolve(way.request, way.target, self._matrix, alternatives=False)
            for further in self.to_compile(runs) if runs.stack else ():
                if further.request and further.request.wants_compiler:
                    lead = f"{way.summary}. " if further.kind in ("toolkit", "wsl") else ""
                    yield replace(further, summary=lead + further.summary)
        yield from kept

    def to_compile(self, plain: Resolution) -> Iterator[Alternative]:
        request, target, stack = plain.request, plain.target, plain.stack
        assert stack
        if subsystem := platforms()[target.platform].subsystem:
            linux = replace(target, platform=subsystem, wsl=True)
            summary = "Build it in WSL2, with no code changes: run `wsl --install` as administrator"
            there = self._way("wsl", summary, request, linux)
            runs = resolve(request, linux, self._matrix, alternatives=False)
            further = self.to_compile(runs) if runs.stack and not there else ()
            yield from there or (replace(way, summary=f"In WSL2: {way.summary}") for way in further)
            return
        build = served_build(stack)
        assert build and build.cuda
        own = replace(request, nvcc=None, compiler=True)
        if request.nvcc:
            yield from self._way("toolkit", "Let envsmith install nvcc; no code changes", own, target)
        same = own.with_releases({build.framework: build.release})
        yield from self._other_cuda(same, target, numbers(build.cuda)[0] + 1)
        yield from self._bridges(own, target, build)
        if (channel := channel_for(build.cuda)) and channel not in request.channels:
            summary = f"Take nvcc from the channel {channel}, whose terms of service apply; no code changes"
            yield from self._way("toolkit", summary, replace(own, channels=(*own.channels, channel)), target)
        yield from self._nearest_release(own, target, build.framework, build.release)
        without = replace(own, compiler=False)
        yield Alternative(
            kind="toolkit",
            summary="Go without a compiler, so that nothing with CUDA code of its own can be built",
            command="",
            request=without,
            target=target,
            evidence=stack.evidence,
        )

    def _other_cuda(self, request: Request, target: Target, major: int) -> list[Alternative]:
        summary = f"Take the same release with CUDA {major}; no code changes"
        return self._way("variant", summary, replace(request, cuda=str(major)), target)

    def _bridges(self, request: Request, target: Target, build: StackBuild) -> Iterator[Alternative]:
        matrix = self._matrix.of(build.framework)
        for name, flavor in matrix.flavors.items():
            if flavor.bridge and not request.wheel and build.release in wishes.versions_of(name, matrix):
                summary = f"Take the flavor {name}, with which ops compile against a later release's binaries"
                yield from self._way("flavor", summary, replace(request, flavor=name, cuda=None), target)

    def _nearest_release(
        self, request: Request, target: Target, name: str, release: str
    ) -> list[Alternative]:
        matrix = self._matrix.of(name)
        series, stock = matrix.framework.series, replace(request, flavor=None, wheel=None, cuda=None)
        later = (
            series(each) for each in wishes.versions_of(None, matrix) if numbers(each) > numbers(release)
        )
        for each in dict.fromkeys(later):
            crossed = [
                c.up for c in matrix.changes if numbers(release) < numbers(c.release) <= (*numbers(each), 99)
            ]
            changes = "; ".join(crossed) or matrix.framework.on_upgrading
            summary = f"Upgrade to {matrix.framework.title} {each}, the nearest that can compile; {changes}"
            newer = stock.with_releases({name: each})
            for changed in dict.fromkeys([newer, replace(newer, python=None)]):
                if each != series(release) and (found := self._way("upgrade", summary, changed, target)):
                    return found
        return []

    def _way(
        self, kind: AlternativeKind, summary: str, request: Request, target: Target
    ) -> list[Alternative]:
        """Empty unless it runs and compiles."""
        answer = self._compiling(request, target)
        if not (answer and answer.stack and answer.stack.compiler):
            return []
        evidence = "declared" if answer.stack.compiler.declared else answer.stack.evidence
        remark = ""
        if answer.stack.compiler.static_runtime:
            evidence = "measured" if evidence == "proven" else evidence
            remark = f"by nvcc {answer.stack.compiler.nvcc}, which is newer than its CUDA; "
        summary += f" ({remark}evidence: {evidence})"
        return [
            Alternative(
                kind=kind, summary=summary, command="", request=request, target=target, evidence=evidence
            )
        ]

    def _compiling(self, request: Request, target: Target) -> Resolution | None:
        answer = resolve(request, target, self._matrix, alternatives=False)
        if answer.stack:
            answer = with_compiler(answer, self._matrix, self._site if request.nvcc else None)
        return answer if answer.stack else None
