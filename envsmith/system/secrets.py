"""Telling the credentials in a URL from the rest, to keep them out of locks, logs and errors."""

import re
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "REDACTED"
"""Stands for a token in a URL's path."""

_SCHEME = r"(?<![a-z+])[a-z][a-z+]{1,15}"
# A URL ends at a space or at the next URL, less the extras, quotes and punctuation that follow it.
_AFTER = r"(?:\[[\w,.-]{1,99}\])?(?:[)'\"`>]{1,3}\.?)?[,:;]?"
_URL = re.compile(rf"(?P<scheme>{_SCHEME})://(?P<rest>\S*?)(?={_AFTER}(?:\s|$|{_SCHEME}://))", re.I)
_PARTS = re.compile(r"(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?(.*)", re.DOTALL)
_HOST = re.compile(r"(?:\[[\w:.%]+\]|[^:]*)(?::\d*)?")
_SERVER = r"(?:localhost|\d+(?:\.\d+){3}|(?:[\w-]+\.)+[A-Za-z]{2,})(?::\d+)?"
_CONDA_TOKEN = re.compile(r"^(/conda)?/t/[^/]+(?=/)")
_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|signature|auth(?!or$)|session|ticket|^x-(amz|goog)-|accessid"
    r"|(key|keyid|sig|jwt|pwd)$|^(pass|pat|code|sas|hmac|policy|expires|key-pair-id)$",
    re.I,
)
_NAMES_A_FILE = re.compile(
    r"ref|rev|at|tag|branch|commit|sha\d*|md5|hash|id|job|path|file(name)?|version(id)?"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%~-]{16,}|eyJ[\w.-]+")
_WORD = re.compile(r"(?:[a-z]{1,15}|(?:[A-Z][a-z]{1,14}){1,3}|[A-Z]{1,5}|PyPI)?\d{0,2}|\d{1,10}")
_SHORTEST_TOKEN = 6
_TOKEN_ON_ANY_HOST = 16

_path_tokens: dict[str, str] = {}
"""The tokens in the paths of this site's servers, each with its host."""


def urls_in(text: str) -> tuple[str, ...]:
    """Without their credentials."""
    return tuple(re.findall(r"\w+://\S+", redact(text)))


def redact(text: str) -> str:
    """The text without the logins and tokens of its URLs. An SSH user stays."""
    return _URL.sub(_redacted, text) if "://" in text else text


def redact_all(data: Any) -> Any:
    """Of JSON's kinds of data."""
    if isinstance(data, dict):
        return {key: redact_all(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(redact_all, data))
    return redact(data) if isinstance(data, str) else data


def escape_logins(text: str) -> str:
    """The text with the characters escaped that would end a login of its URLs too soon."""
    return _URL.sub(lambda url: f"{url['scheme']}://{_escaped(url['rest'])}", text)


def hide_path_tokens(url: str) -> None:
    """Each part of this server's path that does not read as words is a token from now on."""
    _, host, path, _, _ = split_address(url)
    for part in _CONDA_TOKEN.sub("", path).split("/"):
        words = re.split(r"[-_.+ ]", unquote(part))
        plain = all(map(_WORD.fullmatch, words)) and not re.search("token|secret", part, re.I)
        if len(part) >= _SHORTEST_TOKEN and not plain:
            _path_tokens[part] = host.lower()


def split_address(url: str) -> tuple[str, str, str, str, str]:
    """The login, host and port, path, query, and fragment with its #. Unlike urlsplit, it refuses nothing."""
    parts = _PARTS.fullmatch(_escaped(url.partition("://")[2]))
    assert parts
    login, host, path, query, fragment = parts.groups("")
    return login, host, path, query, fragment


def join_address(scheme: str, login: str, host: str, path: str, query: list[str], fragment: str) -> str:
    return f"{scheme}://{login}{'@' * bool(login)}{host}{path}{'?' * bool(query)}{'&'.join(query)}{fragment}"


def is_secret(parameter: str) -> bool:
    """Whether a query's NAME=VALUE is a credential, by its name or because its value looks random."""
    name, separator, value = parameter.partition("=")
    if _SECRET_NAME.search(unquote(name)):
        return True
    return not _NAMES_A_FILE.fullmatch(name.lower()) and bool(_RANDOM.fullmatch(value if separator else name))


def _redacted(url: re.Match[str]) -> str:
    scheme = url["scheme"]
    login, host, path, query, fragment = split_address(url[0])
    parameters = query.split("&") if query else []
    if scheme.lower().endswith(("http", "https")):
        login, parameters = "", [each for each in parameters if not is_secret(each)]
        parts = _CONDA_TOKEN.sub(r"\1", path).split("/")
        path = "/".join(HIDDEN if _is_path_token(part, host) else part for part in parts)
    if url[0].endswith("?") and not (query or fragment):  # It ends a question.
        fragment = "?"
    return join_address(scheme, login.partition(":")[0], host, path, parameters, fragment)


def _is_path_token(part: str, host: str) -> bool:
    # An index may keep its files on another host, under the same token.
    return part in _path_tokens and (_path_tokens[part] == host.lower() or len(part) >= _TOKEN_ON_ANY_HOST)


def _escaped(rest: str) -> str:
    """`rest` follows the ://. A later @ ends the login only if what seems to be the host cannot be it."""
    authority = re.split("[/?#]", rest, maxsplit=1)[0]
    end = authority.rfind("@")
    host = authority[end + 1 :]
    if host and not re.fullmatch(_SERVER, host):
        later = [at.start() for at in re.finditer(rf"@(?={_SERVER}/)", rest) if at.start() > end]
        end = max(later, default=end if _HOST.fullmatch(host) else rest.rfind("@"))
    return rest if end < 0 else quote(rest[:end], safe="%:!$&*+,=", errors="replace") + rest[end:]
