"""From what py-rattler or uv said to an error with a cause and a hint."""

import re

from envsmith.errors import CHECK_THE_NETWORK, FREE_SOME_SPACE, BuildError, DownloadError, EnvsmithError
from envsmith.system.credentials import refused_login

# Each sign is a phrase, since any one word may be the name of a package. The first that matches wins.
_CAUSES: tuple[tuple[str, type[EnvsmithError], str, str], ...] = (
    ("no space left|quota exceeded|not enough space", BuildError, "disk-full", FREE_SOME_SPACE),
    (
        "hash mismatch|checksum mismatch|(bad|invalid) checksum|match(ing)? checksum|checksum was",
        DownloadError,
        "hash-mismatch",
        "the server's file is not the one that was locked; check your mirror, or lock again with --upgrade",
    ),
    (
        "permission denied|read-only file system",
        BuildError,
        "",
        "check that you may write to the cache and to the environment's folder",
    ),
    (
        r"failed to fetch[: ]|error sending request|http status \w+ error|git operation failed"
        r"|error reading a body|network timeout|the download of .* stalled",
        DownloadError,
        "",
        CHECK_THE_NETWORK,
    ),
    (
        "failed to (download and )?build ",
        BuildError,
        "",
        "it has no wheel for this Python; pin a version that has one, or take it from conda with --conda",
    ),
    ("failed to download `", DownloadError, "", CHECK_THE_NETWORK),
    (
        "was not found in the package registry|there is no version of",
        BuildError,
        "",
        "the index lacks what was locked; check your mirror and its login, or lock again with --upgrade",
    ),
)
_UNKNOWN = "run the command again; if it fails the same way, delete envsmith's cache"


def explain_failure(doing: str, said: str) -> EnvsmithError:
    if refusal := refused_login(doing, said):
        return refusal
    message = f"{doing} failed:\n{said}"
    for signs, error, code, hint in _CAUSES:
        if re.search(signs, said, re.IGNORECASE):
            return error(message, hint=hint, code=code)
    return BuildError(message, hint=_UNKNOWN)


def blames_the_cache(error: EnvsmithError) -> bool:
    """Whether it names the cache, or no cause at all."""
    return error.hint == _UNKNOWN or "deserialize cache" in error.message.lower()
