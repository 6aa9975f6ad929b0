"""From what py-rattler or uv said to an error with a cause, a hint and a report."""

import re

from envsmith.errors import CHECK_THE_NETWORK, FREE_SOME_SPACE, NotFetched, NotInstalled, Report, ToolError
from envsmith.system.credentials import refused_login
from envsmith.system.secrets import urls_in

_NAME = r"\w(?:[\w.-]*\w)?"
_CLAUSE = r"(?:[<>=!]=|[<>])[\w.*]*[\w*]"
_DEPENDENCY = rf"(?:([\w.-]+(?:[<>=]=?[\w.,<>=!*]+)?) )?depends on ({_NAME})([<>=!~][\w.,<>=!~*]*\w)?"
_RANGE = rf"(?:depends? on|require|and) ({_NAME})(?:\{{[^}}]*\}})?({_CLAUSE}(?:, ?{_CLAUSE})*)"
# Each sign is a phrase, since any one word may be the name of a package. The first that matches wins.
_CAUSES: tuple[tuple[str, type[ToolError], str, str], ...] = (
    ("no space left|quota exceeded|not enough space", NotInstalled, "disk-full", FREE_SOME_SPACE),
    (
        "hash mismatch|checksum mismatch|(bad|invalid) checksum|match(ing)? checksum|checksum was",
        NotFetched,
        "hash-mismatch",
        "the server's file is not the one that was locked; check your mirror, or lock again with --upgrade",
    ),
    (
        "permission denied|read-only file system",
        NotInstalled,
        "",
        "check that you may write to the cache and to the environment's folder",
    ),
    (
        r"failed to fetch[: ]|error sending request|http status \w+ error|git operation failed"
        r"|error reading a body|network timeout|the download of .* stalled",
        NotFetched,
        "",
        CHECK_THE_NETWORK,
    ),
    (
        r"No module named '?(torch|tensorflow|jax)\b|CUDA_HOME environment variable is not set",
        NotInstalled,
        "needs-compiler",
        "its build needs a framework or CUDA; ask for that framework, and add --compiler to build it there",
    ),
    (
        "failed to (download and )?build ",
        NotInstalled,
        "",
        "it has no wheel for this Python; pin a version that has one, or take it from conda with --conda",
    ),
    ("failed to download `", NotFetched, "", CHECK_THE_NETWORK),
    (
        "was not found in the package registry|there is no version of",
        NotInstalled,
        "",
        "the index lacks what was locked; check your mirror and its login, or lock again with --upgrade",
    ),
)
_UNKNOWN = "run the command again; if it fails the same way, delete envsmith's cache"


def read_report(said: str, causes: str | None = None) -> Report:
    """`causes` is the part of `said` that explains a conflict, without the tool's own hints."""
    causes = causes or said
    unbuilt = re.search(r"Failed to (?:download and )?build `([\w.-]+)", said)
    return Report(
        packages=frozenset(re.findall(_NAME, causes)),
        dependencies=tuple(re.findall(_DEPENDENCY, causes)),
        ranges=tuple(re.findall(_RANGE, causes)),
        unbuilt=unbuilt[1] if unbuilt else "",
        too_new=tuple(dict.fromkeys(re.findall(r"`([\w.-]+)` was filtered by `exclude-newer", said))),
        wheelless=tuple(re.findall(rf"({_NAME})[<>=!~][\w.,<>=!~*]* has no usable wheels", causes)),
        lacks_dates="missing an upload date" in said,
        lacks_package="not found in the package registry" in causes,
        lacks_versions=bool(re.search(r"there are no versions of [\w.-]+ ", causes)),
        urls=urls_in(said),
        suspects_cache="deserialize cache" in said.lower(),
    )


def explain_failure(doing: str, said: str, report: Report | None = None) -> ToolError:
    report = report or read_report(said)
    if refusal := refused_login(doing, said):
        refusal.report = report._replace(status=refusal.report.status)
        return refusal
    message = f"{doing} failed:\n{said}"
    for signs, error, code, hint in _CAUSES:
        if re.search(signs, said, re.IGNORECASE):
            return error(message, report, hint=hint, code=code)
    return NotInstalled(message, report._replace(suspects_cache=True), hint=_UNKNOWN)
