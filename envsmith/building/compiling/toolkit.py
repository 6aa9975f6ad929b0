"""Making one CUDA_HOME of nvcc, gcc, and the stack's own headers and libraries, which lie in many places."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from envsmith.binaries.linkage import mapped
from envsmith.binaries.symbols import cxx11_abi, of_namespaces, read_dynamic
from envsmith.building.layout import Layout
from envsmith.building.wiring import cuda_libraries
from envsmith.errors import BuildError, InputError
from envsmith.hardware.toolkits import ToolkitParts, parts_in, site_toolkit
from envsmith.locks.lock import Lock
from envsmith.matrix import curated
from envsmith.matrix.compilers import Compiling, compiling_of, for_version
from envsmith.model import Compiler, Json
from envsmith.solving.stand_ins import framework_variables
from envsmith.system.files import write_text
from envsmith.system.resources import filled
from envsmith.system.settings import Settings
from envsmith.system.versions import numbers

MARK = "_ENVSMITH_TOOLKIT"
_STARTUP = "_envsmith_toolkit"
_COMPILERS = {"gcc": "gcc", "cc": "gcc", "g++": "g++", "c++": "g++"}
_BINUTILS = ("ar", "nm", "ranlib", "strip")
# auditwheel puts a hash in the name of a library that it bundles.
_LIBRARY = re.compile(r"(lib\w+?)(?:[-.][0-9a-f]{8})?\.so(\.|$)")


def variables_of(lock: Lock) -> dict[str, str]:
    """They replace the shell's own. {home} stands for the toolkit's folder."""
    compiler = lock.stack.compiler
    assert compiler
    ours = dict.fromkeys((MARK, "CUDA_HOME", "CUDA_PATH"), "{home}")
    ours |= {"CC": "{home}/bin/gcc", "CXX": "{home}/bin/g++"}
    ours |= {"CUDACXX": "{home}/bin/nvcc", "CUDAHOSTCXX": "{home}/bin/g++"} if compiler.nvcc else {}
    ours |= framework_variables(lock.stack, compiler)
    return {name: value for name, value in ours.items() if name not in dict(lock.variables)}


def variables_in(lock: Lock, layout: Layout) -> dict[str, str]:
    return {name: value.replace("{home}", str(layout.toolkit)) for name, value in variables_of(lock).items()}


def check_prefix_suits_gcc(prefix: Path) -> None:
    if found := re.search(r"""[\s'"$\\,%`()&|<>*?#]""", str(prefix)):
        message = f"gcc and nvcc cannot work in {prefix}, since that path has the character {found[0]!r}"
        raise InputError(message, hint="choose another place with --prefix")


def find_site_toolkit(compiler: Compiler, settings: Settings) -> Path:
    """The lock names the toolkit of the machine that made it. This site may keep its own elsewhere."""
    hint = f"set ENVSMITH_NVCC to this site's CUDA {compiler.nvcc} toolkit, or lock again with --nvcc"
    try:
        root, version = site_toolkit(settings.nvcc or Path(str(compiler.root)))
    except InputError as error:
        raise InputError(error.message, hint=hint, code=error.code) from None
    if version != compiler.nvcc:
        message = f"the lock needs nvcc {compiler.nvcc}, and the one in {root} is {version}"
        raise InputError(message, hint=hint, code="wrong-nvcc")
    return root


def make_toolkit(lock: Lock, layout: Layout, site: Path | None) -> None:
    """Without the `site` toolkit that the lock names, it has no nvcc, but the libraries are still there."""
    compiler, home = lock.stack.compiler, layout.toolkit
    assert compiler
    programs = {name: _host_program(real, layout) for name, real in _COMPILERS.items()}
    links = {f"bin/{name}": _host_program(name, layout) for name in _BINUTILS}
    links |= {"bin/ninja": layout.scripts / "ninja", "lib": home / "lib64"}
    if compiler.nvcc:
        links |= _cuda_links(lock, layout, _parts(compiler, layout, site))
        programs["nvcc"] = home / "libexec" / "nvcc"
        write_text(home / "libexec" / "nvcc.profile", filled(__file__, "nvcc.profile", {}))
    frameworks = []
    for build in lock.stack.builds:
        facts = compiling_of(build.framework)
        if core := core_library(facts, layout.site_packages):
            top = layout.site_packages / core.relative_to(layout.site_packages).parts[0]
            links[f"lib64/{core.name.partition('.so')[0]}.so"] = core
            links |= dict(_header_links(facts, top, home))
            release = build.runs_on or build.release
            standards = [for_version(table, release) for table in (facts.standard, facts.newest_standard)]
            abi = int(bool(abi_of(core, facts)))
            frameworks.append(
                {
                    "folder": os.path.relpath(top, home),
                    "standards": standards,
                    "abi": abi,
                    "nvcc": facts.nvcc_flags,
                }
            )
    for name, original in links.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        inside = original.is_relative_to(layout.prefix)
        (home / name).symlink_to(os.path.relpath(original, (home / name).parent) if inside else original)
    for name in programs:
        write_text(home / "bin" / name, filled(__file__, "program.sh", {"PROGRAM": name}), executable=True)
    told: Json = {"programs": {name: os.path.relpath(path, home) for name, path in programs.items()}}
    told |= _targets(compiler) | {"frameworks": frameworks, "static": _static_pattern(lock, compiler)}
    write_text(home / "libexec" / "wrapper.py", filled(__file__, "wrapper.py", {}) + f"\n\nmain({told!a})\n")
    call = f"\n\nstart({os.path.relpath(home, layout.site_packages)!a}, {MARK!a}, {variables_of(lock)!a})\n"
    write_text(layout.site_packages / f"{_STARTUP}.py", filled(__file__, "startup.py", {}) + call)
    write_text(layout.site_packages / f"{_STARTUP}.pth", f"import {_STARTUP}\n")


def missing_from_toolkit(lock: Lock, layout: Layout) -> list[Path]:
    """A site's own nvcc is no part of the environment, and `verify` looks for it apart."""
    compiler, home = lock.stack.compiler, layout.toolkit
    assert compiler
    needed = [layout.site_packages / f"{_STARTUP}{suffix}" for suffix in (".py", ".pth")]
    needed += [home / "libexec" / "wrapper.py", *(home / "bin" / name for name in (*_COMPILERS, "ninja"))]
    if compiler.nvcc and not compiler.is_sites_own:
        needed += [home / "bin" / "nvcc", home / "libexec" / "nvcc", home / "include" / "cuda_runtime.h"]
    return [path for path in needed if not path.exists()]


def core_library(facts: Compiling, folder: Path) -> Path | None:
    return min(folder.glob(facts.core), default=None) if facts.core else None


def abi_of(core: Path, facts: Compiling) -> bool | None:
    try:
        with mapped(core) as image:
            dynamic = read_dynamic(image)
            return (
                cxx11_abi(of_namespaces(dynamic.symbols(defined=True), facts.namespaces)) if dynamic else None
            )
    except (OSError, ValueError):
        return None


def _host_program(name: str, layout: Layout) -> Path:
    if found := min(layout.scripts.glob(f"{layout.row.machine}-conda*-linux-gnu-{name}"), default=None):
        return found
    raise BuildError(f"none of the locked packages contains {name}", hint="lock again with --upgrade")


def _parts(compiler: Compiler, layout: Layout, site: Path | None) -> ToolkitParts:
    if compiler.is_sites_own and not site:
        return ToolkitParts(programs={}, headers={}, libraries={}, libdevice=None)
    parts = parts_in(site or layout.prefix / str(compiler.root).format(site_packages=layout.site_packages))
    if parts.missing:
        message = (
            f"the packages of nvcc {compiler.nvcc} from {compiler.source} lack {', '.join(parts.missing)}"
        )
        raise BuildError(message, hint="pass a complete CUDA toolkit to --nvcc", code="bad-toolkit")
    return parts


def _cuda_links(lock: Lock, layout: Layout, parts: ToolkitParts) -> dict[str, Path]:
    """Of several with one name the last wins: nvcc's own headers, and the stack's own libraries."""
    assert lock.stack.compiler
    of_wheels = sorted(layout.site_packages.glob("nvidia/*/include/*"))
    headers = {path.name: path for path in of_wheels if not path.name.startswith("__")} | parts.headers
    links = {f"include/{name}": path for name, path in headers.items()}
    links |= {f"libexec/{name}": path for name, path in parts.programs.items()}
    links |= {f"lib64/{name}": path for name, path in parts.libraries.items() if ".so." not in name}
    if stub := parts.libraries.get("stubs/libcuda.so"):
        links["lib64/stubs/libcuda.so.1"] = stub  # Triton links the driver by this name.
    patterns = filter(None, (compiling_of(name).bundled for name in lock.stack.releases))
    shared = [path for name, path in sorted(parts.libraries.items()) if ".so." in name]
    shared += [path for folder in layout.wheel_libraries for path in sorted(folder.glob("*.so*"))]
    shared += [path for pattern in patterns for path in sorted(layout.site_packages.glob(pattern))]
    for path in (*shared, *cuda_libraries(lock, layout)):
        if found := _LIBRARY.match(path.name):
            links |= dict.fromkeys((f"lib64/{path.name}", f"lib64/{found[1]}.so"), path)
    if lock.stack.compiler.static_runtime:
        links.pop("lib64/libcudart.so", None)
    return links | ({"nvvm/libdevice": parts.libdevice} if parts.libdevice else {})


def _header_links(facts: Compiling, top: Path, home: Path) -> Iterator[tuple[str, Path]]:
    """They are searched last, so a header that the framework has itself comes first."""
    if facts.cuda_headers_at:
        yield f"more-include/{facts.cuda_headers_at}", home / "include"
    for old, new in (facts.renamed_headers or {}).items():
        if (top / "include" / new).exists():
            yield f"more-include/{old}", top / "include" / new


def _targets(compiler: Compiler) -> Json:
    def number(text: str) -> int:
        return int(text.removesuffix("+PTX").replace(".", ""))

    rows = curated.table("cuda-toolkits")
    row = [each for each in rows if numbers(each["cuda"]) <= numbers(compiler.nvcc or "99")][-1]
    return {
        "code": list(map(number, compiler.architectures)),
        "ptx": [number(each) for each in compiler.architectures if each.endswith("+PTX")],
        "oldest": number(row["oldest_gpu"]),
        "newest": number(row["newest_gpu"]),
    }


def _static_pattern(lock: Lock, compiler: Compiler) -> str:
    """Matches a word of a link that needs the static runtime."""
    names = (name for each in lock.stack.releases for name in compiling_of(each).libraries)
    stems = [re.escape(name.removeprefix("lib").partition(".so")[0]) for name in names]
    return "|".join(["^-lcudart", *stems]) if compiler.static_runtime else ""
