"""A file's faults, gathered so that one run reports them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import NoReturn

from envsmith.errors import InputError
from envsmith.system.secrets import redact

MAX_VALUE_LENGTH = 4096
MAX_FAULTS = 50
_LONGEST_SHOWN = 300


class Faults:
    def __init__(self, origin: str, *, hint: str = "", code: str = "") -> None:
        self._origin = origin
        self._hint = hint
        self._code = code
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, key: str, message: str, hint: str = "") -> None:
        said = "; ".join(_printable(part) for part in (message, hint) if part)
        self._found.append((line, ": ".join(filter(None, (f"{self._origin}:{line}", _printable(key), said)))))
        if len(self._found) == MAX_FAULTS:
            raise self.error()

    def stop(self, line: int, key: str, message: str, hint: str) -> NoReturn:
        """For a fault after which the rest cannot be read."""
        self.add(line, key, message, hint)
        raise self.error()

    @contextmanager
    def at(self, line: int, key: str) -> Iterator[None]:
        """Records an InputError from the block as a fault of this line and key, and goes on."""
        try:
            yield
        except FaultsError:
            raise
        except InputError as error:
            self.add(line, key, error.message, error.hint)

    def error(self) -> "FaultsError":
        lines = [text for _, text in sorted(self._found, key=lambda fault: fault[0])]
        if len(lines) > 1:
            amount = f"{len(lines)} or more" if len(lines) == MAX_FAULTS else len(lines)
            lines.insert(0, f"{self._origin} has {amount} faults:")
        return FaultsError("\n  ".join(lines), hint=self._hint, code=self._code)

    def raise_any(self) -> None:
        if self._found:
            raise self.error()


class FaultsError(InputError):
    """The report on a whole file."""


def check_length(text: str) -> str:
    """Refuses text so long that a regular expression could take hours on it."""
    if len(text) > MAX_VALUE_LENGTH:
        raise InputError(f"a value is past the limit of {MAX_VALUE_LENGTH} characters", hint="shorten it")
    return text


def parse_day(text: str, lead: str = "") -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f'{lead}"{text}" is not a date', hint="write it like 2020-01-31") from None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A question that names the nearest known word, or nothing if none is near."""
    from difflib import get_close_matches

    spellings = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold(), spellings, n=1)
    return f'did you mean "{spellings[near[0]]}"?' if near else ""


def escaped(text: str) -> str:
    """Text from someone else's file, with nothing in it that a terminal would act on."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _printable(text: str) -> str:
    # Redacted first: a URL that is cut in two is no longer recognised, and its password would show.
    text = redact(text)
    half = _LONGEST_SHOWN // 2
    return escaped(text if len(text) <= _LONGEST_SHOWN else f"{text[:half]}...{text[-half:]}")
