"""Reading one pip requirement, conda package or channel. Anything like an option is refused."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from envsmith.errors import InputError
from envsmith.system.credentials import withhold
from envsmith.system.secrets import escape_logins, redact

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_EDITABLE = re.compile(r"(?:-e\s+|--editable[\s=]+)")
_NAMED = re.compile(rf"(?P<name>{_NAME})\s*(?P<extras>\[[^\]]*\])?\s*@\s*(?P<place>.+)")
_TRAILING_EXTRAS = re.compile(r"(?P<rest>.+?)(?P<extras>\[[\w\s,.-]*\])?")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")
# What older pips wrote for a repository that was cloned as git@HOST:PATH.
_LIKE_SCP = re.compile(r"(?<![^\s@])git\+(?:ssh://)?([\w.-]+@[\w.-]+):(?!\d+/)/?")
_ROOTED = re.compile(r"[./\\~]|[A-Za-z]:[/\\]")
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".zip")
_PIP_SCHEMES = ("https", "http", "git+https", "git+http", "git+ssh", "git+git", "git+file")
_CHANNEL_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*/?", re.ASCII)
_CONDA_NAME = re.compile(r"\w[\w.-]*(?=$|[\s=<>!~\[])", re.ASCII)
_CONDA_BOUND = r"(?:[<>]=?|==?)\d+(?:\.\d+)*"
_PLAIN_CONDA = re.compile(
    rf"\w[\w.-]*(?: ?{_CONDA_BOUND}(?:,{_CONDA_BOUND})*| ?=\d+(?:\.\d+)*\.\*)?", re.ASCII
)
_PIP_FORMS = (
    "write one requirement, such as scikit-image, numpy<2, ./my-project or name @ git+https://HOST/REPO"
)
_CONDA_FORMS = "write one package, such as ffmpeg, ffmpeg=4.4 or CHANNEL::NAME"


@dataclass(frozen=True, kw_only=True)
class PipRequirement:
    name: str | None = None
    """As typed. None for a project folder, or a URL that does not tell."""
    requirement: "Requirement | None" = None
    """For index requirements and `name @ url`."""
    url: str | None = None
    """For git and http(s)."""
    path: Path | None = None
    """Absolute, for local projects, archives and wheels."""
    extras: tuple[str, ...] = ()
    editable: bool = False
    """Only ever true of a path."""
    marker: str | None = None

    @property
    def local_path(self) -> Path | None:
        """What it reads on this machine, which includes a git repository behind a git+file: URL."""
        if self.url and self.url.lower().startswith("git+file:"):
            return _path_of(re.sub(r"@[^/#]*(?=#|$)", "", self.url[len("git+") :]), None)
        return self.path

    def with_absolute_path(self, spec: str) -> str:
        """`spec`, from which this was read, in a form that means the same in any folder."""
        return self.at(str(self.path)) if self.path else spec

    def at(self, path: str) -> str:
        """This local requirement, with its path spelled so."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return f"{'-e ' * self.editable}{path}{extras}" + (f" ; {self.marker}" if self.marker else "")


def parse_pip(spec: str, folder: Path | None = None) -> PipRequirement:
    """Relative paths start from `folder`, or from the current folder. They need not exist."""
    text = spec.strip()
    editable = _EDITABLE.match(text)
    text = text[editable.end() :] if editable else text
    _check_one_value(text, "a pip requirement", _PIP_FORMS)
    text = escape_logins(_LIKE_SCP.sub(r"git+ssh://\1/", text))
    body, _, marker = (part.strip() for part in text.partition(";"))
    named = _NAMED.fullmatch(body)
    if re.search(r"\s#|\\$", text) or re.search(r"\s-", marker):
        raise _refusal(text, "is more than a requirement", _PIP_FORMS)
    if named:
        found = _parse_place(named["place"], folder)
        address = found.url or (found.path and found.path.as_uri())
        head = f"{named['name']}{named['extras'] or ''} @ {address}"
        found = _with_requirement(found, f"{head} ; {marker}" if marker else head, text)
    elif _SCHEME.match(body) or _is_path(body):
        found = _parse_place(body, folder)
        if marker:
            found = replace(found, marker=_with_requirement(found, f"name; {marker}", text).marker)
    elif editable:
        found = _parse_place(body, folder)
    else:
        found = _with_requirement(PipRequirement(), text, text)
    return replace(found, editable=bool(editable and found.path))


def check_conda(spec: str) -> str:
    text = spec.strip()
    _check_one_value(text, "a conda package", _CONDA_FORMS)
    channel, separator, package = text.rpartition("::")
    if separator and check_channel(channel):
        raise _refusal(text, "names a local channel", "list the folder among the channels instead")
    if not _CONDA_NAME.match(package) or package.endswith((".conda", ".tar.bz2")):
        raise _refusal(text, "is not a conda package", _CONDA_FORMS)
    if re.search(r"[/\\#;@$`]|\s-|\b(url|channel|fn)\s*=", package.partition("[")[2] or package):
        raise _refusal(text, "is more than a conda package", _CONDA_FORMS)
    if not _PLAIN_CONDA.fullmatch(package):
        # Imported only here: it would take a third of the time that `lock --check` has.
        from rattler import MatchSpec
        from rattler.exceptions import InvalidMatchSpecError

        try:
            MatchSpec(package)
        except InvalidMatchSpecError as error:
            raise _refusal(text, f"is not a conda package ({error})", _CONDA_FORMS) from None
    return spec


def conda_name(spec: str) -> str:
    return re.split(r"[\s=<>!~\[]", spec.rpartition("::")[2].strip().lower())[0]


def check_channel(name: str, folder: Path | None = None) -> Path | None:
    """The folder of a local channel, or None for a name or a server."""
    forms = "write a channel's name, its http(s) URL or a path that starts with ./"
    _check_one_value(name, "a channel", forms)
    if _ROOTED.match(name) or name.lower().startswith("file:"):
        return _path_of(name, folder)
    if _SCHEME.match(name):
        _check_url(escape_logins(name), ("https", "http"))
    elif not _CHANNEL_NAME.fullmatch(name):
        raise _refusal(name, "is not a channel", forms)
    return None


def unpinned(url: str) -> tuple[str, str]:
    """A git URL's repository and subdirectory, without its revision."""
    address, _, fragment = url.partition("#")
    scheme, _, rest = address.partition("://")
    host, _, path = rest.partition("/")
    subdirectory = [f"#{part}" for part in fragment.split("&") if part.startswith("subdirectory=")]
    return f"{scheme}://{host}/{path.partition('@')[0]}", "".join(subdirectory)


def absolute_path(text: str, folder: Path | None) -> Path:
    """A path as typed on any system, with its symlinks left as they are."""
    typed = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (Path's raises on an unknown user)
    return Path(os.path.normpath((folder or Path()).absolute() / typed))


def _refusal(text: str, problem: str, hint: str) -> InputError:
    return InputError(f'"{redact(text)}" {problem}', hint=hint)


def _check_one_value(text: str, what: str, forms: str) -> None:
    if not text:
        raise InputError(f"{what} cannot be empty", hint=forms)
    if not unquote(text).replace("\t", " ").isprintable():
        raise InputError(f"{redact(text)!r} has a line break or an invisible character", hint=forms)
    if text.startswith("-"):
        raise _refusal(text, f"is an option, not {what}", f"{forms}; indexes belong in envsmith's settings")
    # A path may hold a plain dollar, since uv gets it as a URL and does not expand it there.
    if re.search(r"\$\{" if _is_path(text) else r"\$[{(A-Za-z_]", text):
        hint = "write the value out, and keep credentials in .netrc or a git credential helper"
        raise _refusal(text, "would expand an environment variable", hint)


def _is_path(text: str) -> bool:
    bare = text.partition("[")[0]
    return bool(_ROOTED.match(bare) or re.match(r"[\w.-]+[/\\]", bare)) or bare.lower().endswith(_ARCHIVES)


def _with_requirement(found: PipRequirement, text: str, typed: str) -> PipRequirement:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        pinned = re.fullmatch(rf"({_NAME})\s*[= ]\s*(\d[\w.*]*)", typed)
        hint = f'did you mean "{pinned[1]}=={pinned[2]}"?' if pinned else _PIP_FORMS
        raise _refusal(typed, "is not a pip requirement", hint) from None
    return replace(
        found,
        name=requirement.name,
        requirement=requirement,
        extras=tuple(sorted(requirement.extras)) or found.extras,
        marker=str(requirement.marker) if requirement.marker else None,
    )


def _parse_place(text: str, folder: Path | None) -> PipRequirement:
    """A URL or a path, perhaps with extras after it."""
    parts = _TRAILING_EXTRAS.fullmatch(text)
    if parts is None or re.search(r"\s--?\w|^-", text):
        raise _refusal(text, "is more than a requirement", _PIP_FORMS)
    place = parts["rest"]
    extras = tuple(sorted(set(re.findall(_NAME, parts["extras"] or ""))))
    if _SCHEME.match(place) and not place.lower().startswith("file:"):
        address = _check_url(place, _PIP_SCHEMES)
        egg = re.match(_NAME, parse_qs(address.fragment).get("egg", [""])[0])
        name = egg[0] if egg else _wheel_name(unquote(address.path).rpartition("/")[2])
        return PipRequirement(name=name, url=place, extras=extras)
    path = _path_of(place, folder)
    return PipRequirement(name=_wheel_name(path.name), path=path, extras=extras)


def _wheel_name(file_name: str) -> str | None:
    return file_name.partition("-")[0] if file_name.endswith(".whl") and "-" in file_name else None


def _split(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        _ = address.port
    except ValueError:
        raise _refusal(url, "is not a URL", "write it as SCHEME://HOST/PATH") from None
    return address


def _check_url(url: str, schemes: tuple[str, ...]) -> SplitResult:
    address = _split(url)
    if address.scheme not in schemes:
        raise _refusal(url, "is not a kind of URL that envsmith takes", f"use {', '.join(schemes)} or a path")
    if re.search(r"[\s\\]", url) or not (address.hostname or address.scheme == "git+file"):
        raise _refusal(url, "is not a URL", "write it as SCHEME://HOST/PATH, with %20 for a space")
    if re.search(r"^-|@-", unquote(address.netloc)) or "@-" in unquote(address.path):
        raise _refusal(url, "has a part that git or ssh would take for an option", "remove the leading dash")
    _subdirectory(address, url)
    withhold(url)  # Locks hold no logins, so this one is kept in memory for the download.
    return address


def _subdirectory(address: SplitResult, url: str) -> str:
    given = parse_qs(address.fragment).get("subdirectory", [""])
    if any(re.search(r"^[/\\]|:|(^|[/\\])\.\.($|[/\\])", inner) for inner in given):
        raise _refusal(url, "has a subdirectory outside its project", "name a folder inside it")
    return given[0]


def _path_of(place: str, folder: Path | None) -> Path:
    if not place.lower().startswith("file:"):
        return absolute_path(place, folder)
    address = _split(place)
    if address.netloc not in ("", "localhost"):
        raise _refusal(place, "names a host", "write file:///ABSOLUTE/PATH, or a plain path")
    path = re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(address.path))
    return absolute_path(path, folder) / _subdirectory(address, place)
