"""Errors that are the user's to mend. Anything else is our bug, and keeps its traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class JudgeflowError(Exception):
    """Bad input or set-up. The message says where, what, and what to do."""

    exit_code = 2


class RunStopped(JudgeflowError):
    """A run ended early. Its verdicts so far are stored, and the same command resumes it."""

    exit_code = 3


class CannotWrite(JudgeflowError):
    """The store could not be written to. What it held is whole."""

    def __init__(self, folder: object, error: Exception) -> None:
        said = shorten(str(getattr(error, "strerror", None) or error), 200)
        super().__init__(f"{folder} cannot be written to: {said}\nFree some disk space, or check its permissions.")


@contextmanager
def extra_needed(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise JudgeflowError(
            f"{purpose} needs {error.name}, which is not installed. Install judgeflow with its `{extra}` extra."
        ) from error


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or all of them when none is near."""
    choices = sorted(valid)
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[near[0]]}"?'
    return f"Choose from: {', '.join(choices)}." if choices else "There are none yet."


def shorten(text: str, width: int = 60) -> str:
    """One line of at most `width` characters, for quoting a value in a message."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
