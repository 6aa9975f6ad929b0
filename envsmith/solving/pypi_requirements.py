"""What uv is asked for: the stack's packages and the user's, as lines of a requirements file."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.locks.lock import PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Request, Stack
from envsmith.system.credentials import with_credentials
from envsmith.system.requirements import PipRequirement, parse_pip, unpinned
from envsmith.system.secrets import redact


def stack_pins(stack: Stack, request: Request) -> dict[str, str]:
    """The frameworks and NVIDIA's wheels, by name. The resolver chose them, so no cut-off applies."""
    # The base of a bridge is solved apart.
    wheels = [build for build in stack.builds if not build.runs_on and build.origin != "conda"]
    pins = {build.distribution: f"{build.distribution}=={build.release}" for build in wheels}
    pins |= {each.name: f"{each.name}=={each.version}" for each in stack.packages if each.source == "pypi"}
    if request.wheel:
        pins[stack.build.distribution] = request.wheel.absolute().as_uri()
    return {canonicalize_name(name): pin for name, pin in pins.items()}


def shared_libraries(stack: Stack) -> list[Requirement]:
    """NVIDIA's wheels that the resolver chose for all frameworks, where one of them would pin older ones."""
    pins_its_own = any(framework_named(build.framework).wheels_bring_cuda for build in stack.builds)
    chosen = (each for each in stack.packages if each.source == "pypi" and each.name.startswith("nvidia-"))
    return [Requirement(f"{each.name}=={each.version}") for each in chosen if pins_its_own]


def user_requirements(request: Request) -> list[PipRequirement]:
    parsed = [parse_pip(spec, request.folder) for spec in request.pip]
    for each in parsed:
        if each.local_path and not each.local_path.exists():
            raise InputError(f"{each.local_path} does not exist", hint="check the path given to pip")
    return parsed


def index_requirements(parsed: list[PipRequirement]) -> list[Requirement]:
    return [each.requirement for each in parsed if each.requirement and not (each.url or each.path)]


def requirement_line(parsed: PipRequirement, kept: list[PypiPackage]) -> str:
    """`kept` holds git packages whose commits must not move."""
    place = parsed.path.as_uri() if parsed.path else parsed.url
    if place is None:
        return str(parsed.requirement)
    for package in kept:
        if package.kind == "git" and unpinned(package.url) == unpinned(redact(place)):
            repository, subdirectory = unpinned(place)
            place = f"{repository}@{package.commit}{subdirectory}"
    place = with_credentials(place)
    extras = f"[{','.join(parsed.extras)}]" if parsed.extras else ""
    line = f"{parsed.name}{extras} @ {place}" if parsed.name else f"{place}{extras}"
    return ("-e " if parsed.editable else "") + line + (f" ; {parsed.marker}" if parsed.marker else "")
