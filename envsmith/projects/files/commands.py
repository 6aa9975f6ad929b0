"""The pip and conda commands in a shell script, a Dockerfile or a README."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

from envsmith.errors import InputError
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader
from envsmith.system.faults import MAX_VALUE_LENGTH

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?:(:?-|//?|%%?)([^}]*))?\})")
_SEPARATORS = ";&|()"
_PIP, _CONDA = re.compile(r"(.*/)?pip[\d.]*"), re.compile(r"(.*/)?(conda|mamba|micromamba)")
_PROSE = ("and", "for", "if", "in", "on", "or", "then", "to", "with")
"""A README goes on from a command in words, and each would be taken for a stranger's package."""
_OF_AN_INDEX = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")
_WITH_A_VALUE = {
    *_OF_AN_INDEX,
    *("-r", "--requirement", "-c", "--constraint", "-e", "--editable", "-t", "--target", "--prefix", "-p"),
    *("--root", "--trusted-host", "--timeout", "--default-timeout", "--retries", "--proxy", "--cache-dir"),
    *("--no-binary", "--only-binary", "--global-option", "--install-option", "--config-settings", "-C"),
    *("--src", "--upgrade-strategy", "--use-feature", "--use-deprecated", "--progress-bar", "--python"),
    *("--root-user-action", "--cert", "--log", "--index-strategy", "--torch-backend", "--group", "--extra"),
    *("--channel", "-n", "--name", "--file", "--clone", "--solver", "--platform", "--python-version"),
}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """As a shell would: $A, ${A}, ${A:-default}, ${A/old/new} and ${A%suffix}. An unknown one stays."""

    def value(found: re.Match[str]) -> str:
        known, sign, word = variables.get(found[1] or found[2]), found[3] or "", found[4] or ""
        if sign.endswith("-"):
            return known or word
        if known is None:
            return found[0]
        if sign.startswith("/"):
            old, _, new = word.replace("\\", "").partition("/")
            return known.replace(old, new, -1 if sign == "//" else 1)
        if sign and word.endswith("*") and word[:-1]:
            return known.split(word[:-1])[0] if sign == "%%" else known.rsplit(word[:-1], 1)[0]
        return known.removesuffix(word)

    return _VARIABLE.sub(lambda found: value(found)[:MAX_VALUE_LENGTH], text)


class CommandReader:
    def __init__(self, listing: Listing, *, follows_files: bool = True) -> None:
        self._listing, self._pip, self._follows_files = listing, PipReader(listing), follows_files
        self.variables: dict[str, str] = {}

    def read(self, script: str) -> None:
        for line in re.sub(r"\\[ \t]*\n", " ", script.replace("\xa0", " ")).split("\n"):
            if len(line) > 16 * MAX_VALUE_LENGTH:
                self._listing.ignored.append(f"a line of {len(line):,} characters")
                continue
            for words in _commands(line):
                self._command([part for word in words for part in self._expanded(word)])

    def finish(self) -> None:
        self._pip.finish()

    def assign(self, words: list[str]) -> None:
        pairs = (word.partition("=") for word in words if re.match(r"\w+=", word))
        self.variables |= {name: value[:MAX_VALUE_LENGTH] for name, _, value in pairs}

    def _expanded(self, word: str) -> list[str]:
        """A variable that stands alone may hold several words, as in $PIP_INSTALL numpy."""
        whole = expand(word, self.variables)
        return whole.split() if _VARIABLE.fullmatch(word) else [whole]

    def _command(self, words: list[str]) -> None:
        if words and (words[0] == "export" or all(re.match(r"\w+=", word) for word in words)):
            self.assign(words)
        verb = next((i for i, word in enumerate(words) if word in ("install", "create")), 0)
        if any(map(_PIP.fullmatch, words[:verb])):
            take = self._pip_argument
        elif any(map(_CONDA.fullmatch, words[:verb])) and "env" not in words[verb - 1 : verb]:
            take = self._conda_argument
        else:
            return
        for option, value in _arguments(words[verb + 1 :]):
            try:
                take(option, value)
            except InputError:
                self._listing.ignored.append(f"{option} {value}".strip())

    def _pip_argument(self, option: str, value: str) -> None:
        folder = self._listing.path.parent
        if option in ("-r", "--requirement", "-c", "--constraint") and self._follows_files:
            self._pip.read_line(f"{option} {self._file(value)}", folder)
        elif option in _OF_AN_INDEX:
            self._pip.read_line(f"{option} {value}", folder)
        elif option not in ("", "-e", "--editable") or re.fullmatch(r"\.[/\\]?(\[.*\])?", value):
            return
        elif "://" not in value and (option or re.search(r"^[.~]|[/\\]|\.(whl|gz|zip|txt)$", value)):
            self._listing.ignored.append(value)  # A path in the image, or on the author's machine.
        else:
            self._pip.read_line(self._without_unknown(value), folder)

    def _conda_argument(self, option: str, value: str) -> None:
        if option in ("-c", "--channel"):
            self._listing.channels.append(value)
        elif not option:
            self._listing.add_conda(self._without_unknown(value))

    def _without_unknown(self, spec: str) -> str:
        """A version that only the running image knows is left open."""
        if found := re.fullmatch(r"([\w.\[\],-]+)[=<>~]+.*\$.*", spec):
            self._listing.ignored.append(f"the version in {spec}")
        return found[1] if found else spec

    def _file(self, name: str) -> Path:
        """An image has the project's files under another folder, so only the end of the path is known."""
        parts, here = [part for part in name.split("/") if part], self._listing.path.absolute().parent
        folders = [here, *([] if (here / ".git").exists() else [here.parent])]
        tried = (folder.joinpath(*parts[start:]) for start in range(len(parts)) for folder in folders)
        if found := next((path for path in tried if path.is_file()), None):
            return found
        raise InputError(f"there is no file {name}")


def _commands(line: str) -> Iterator[list[str]]:
    # A shell takes the > of an unquoted numpy>=1.16 for a redirection, but its author meant a version.
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    try:
        for word in lexer:
            if word.startswith("#"):
                break
            words.append(word)
    except ValueError:
        return  # A quote that never closes, so this is prose.
    for is_separator, run in groupby(words, lambda word: not word.strip(_SEPARATORS)):
        if not is_separator:
            yield list(run)


def _arguments(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option that has a value, and each other word under the option ""."""
    rest = iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if re.match(r"\d?[<>]", word) or word in _PROSE:
            return
        if not word.startswith("-"):
            yield "", word
        elif option in _WITH_A_VALUE:
            yield option, value if equals else next(rest, "")
        elif re.fullmatch(r"-[a-zA-Z]*[re]", word):  # As in -qr requirements.txt.
            yield f"-{word[-1]}", next(rest, "")


def read_script(text: str, listing: Listing) -> None:
    reader = CommandReader(listing)
    reader.read(text)
    reader.finish()
    listing.keep_last_versions()
