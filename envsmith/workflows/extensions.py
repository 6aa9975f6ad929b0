"""Checking the compiler and the CUDA extensions of an environment, after a build and in `verify`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import Distribution, distributions

from packaging.utils import canonicalize_name

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.platforms import is_windows
from envsmith.model import Finding, Target
from envsmith.verifying.built import subjects_of
from envsmith.verifying.extension_files import Extension, find_extensions
from envsmith.verifying.extensions import ExtensionChecks, Host
from envsmith.verifying.toolchain import check_compiler
from envsmith.workflows.resolving import current_matrix


def check_after_build(lock: Lock, layout: Layout) -> list[Finding]:
    """What was compiled here must be sound. A prebuilt wheel that is not gets a warning, and stays."""
    site = layout.site_packages
    packages = {
        str(canonicalize_name(each.metadata["Name"] or "")): each for each in distributions(path=[str(site)])
    }
    hosts = [Host(subject, site, subject.cuda) for subject in subjects_of(lock, layout)]
    checks, found = _checks(hosts, lock.target, lock), _extensions(packages, lock)
    findings = [check_compiler(lock, layout)] if lock.stack.compiler else []
    findings += checks.findings([each for each in found if each.compiled_here], load=True)
    prebuilt = checks.findings([each for each in found if not each.compiled_here], load=False)
    return findings + [replace(each, severity="warning") for each in prebuilt if each.severity == "error"]


def check_installed(
    packages: dict[str, Distribution], hosts: Sequence[Host], target: Target, lock: Lock | None, *, load: bool
) -> list[Finding]:
    """`lock` is None for an environment that envsmith did not build."""
    load = load and not is_windows(target.platform)
    return _checks(hosts, target, lock).findings(_extensions(packages, lock), load=load)


def _checks(hosts: Sequence[Host], target: Target, lock: Lock | None) -> ExtensionChecks:
    static = bool(lock and lock.stack.compiler and lock.stack.compiler.static_runtime)
    return ExtensionChecks(hosts=hosts, target=target, matrix=current_matrix(), static_runtime=static)


def _extensions(packages: dict[str, Distribution], lock: Lock | None) -> list[Extension]:
    if not (lock and lock.stack.compiler):
        return find_extensions(packages, [])
    from envsmith.building.compiling.wheels import to_compile

    return find_extensions(packages, [each.name for each in to_compile(lock)])
