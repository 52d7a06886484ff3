"""The errors that reach users, and help with the wording of any message."""

import difflib
import re
import traceback
from collections.abc import Iterable, Mapping
from enum import StrEnum


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class FailureKind(StrEnum):
    """Why a trial has no score."""

    ERROR = "error"
    HUNG = "hung"
    MEMORY = "memory"
    OUT_OF_TIME = "out of time"
    HOPELESS = "hopeless"


class FitError(RuntimeError):
    """A selector or model raised, hung or took its process down."""

    def __init__(self, message: str, kind: FailureKind = FailureKind.ERROR) -> None:
        super().__init__(message)
        self.kind = kind


class OutOfTime(FitError):
    """The deadline came before the work had finished."""

    def __init__(self, message: str = "the time ran out") -> None:
        super().__init__(message, FailureKind.OUT_OF_TIME)


def failure_kind(error: BaseException) -> FailureKind:
    if isinstance(error, FitError):
        return error.kind
    if isinstance(error, MemoryError):
        return FailureKind.MEMORY
    return FailureKind.HUNG if isinstance(error, TimeoutError) else FailureKind.ERROR


def as_fit_error(error: BaseException, about: str = "") -> FitError:
    """The error in a form that can be sent between processes, with its traceback as a note."""
    failure = FitError(f"{about}: " * bool(about) + describe(error), failure_kind(error))
    failure.add_note(redact("".join(traceback.format_exception(error))))
    return failure


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else some of the known names."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from: {listing(by_folded.values(), 25)}."


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def annotated(names: Iterable[str], annotations: Mapping[str, str]) -> list[str]:
    """Each column's name, with its gene symbol or the like if it has one."""
    return [f"{name} [{annotations[name]}]" if name in annotations else name for name in names]


def readable(number: float, digits: int = 4) -> str:
    return f"{number:.{digits}g}" if abs(number) < 10**digits - 0.5 else f"{number:,.0f}"


def redact(text: str) -> str:
    """The text without the passwords of any URLs in it."""
    text = re.sub(r"(://[^/\s:]*):\S*@", r"\1@", text)
    return re.sub(r"(?i)[?&]\w*(password|pwd|token|secret)=[^&\s]*", "", text)


def describe(error: BaseException) -> str:
    ours = isinstance(error, FitError | UserError)
    text = str(error) if ours else f"{type(error).__name__}: {error}"
    return redact(" ".join(text.split()))[:500]
