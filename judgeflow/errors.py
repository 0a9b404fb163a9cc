"""Errors that are the user's to mend. Anything else is our bug, and keeps its traceback."""

import errno
import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class JudgeflowError(Exception):
    """Bad input or set-up. The message says where, what, and what to do."""

    exit_code = 2

    @property
    def headline(self) -> str:
        """What may leave the machine in a notice. Later lines can quote a trace."""
        return str(self).partition("\n")[0]


class RunStopped(JudgeflowError):
    """A run ended early. Its verdicts so far are stored, and the same command resumes it."""

    exit_code = 3

    def __init__(self, *args: object, quoting: str = "") -> None:
        """`quoting` is what an API said, which can hold a trace's text."""
        super().__init__(*args)
        self.quoting = quoting

    def __str__(self) -> str:
        return f"{self.why} {self.quoting}".strip()

    @property
    def why(self) -> str:
        return super().__str__()

    @property
    def headline(self) -> str:
        return self.why.partition("\n")[0]


class NotTrusted(JudgeflowError):
    """A grader that needs trust was asked for a verdict, and lacks it."""

    exit_code = 1


class NoKey(JudgeflowError):
    """A provider needs a key, and none is set."""


class CannotWrite(JudgeflowError):
    """A disk is full or read-only. What the store held is whole."""


class Unreachable(CannotWrite):
    """A shared store's server did not answer for as long as it was tried."""


class StoreDamaged(JudgeflowError):
    """Some of the store's files are missing or broken, so no answer from it can be relied on."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(where, problem)
        self.where, self.problem = where, problem

    def __str__(self) -> str:
        return (
            f"The store is damaged, in {self.where}: {self.problem}.\nRun `judgeflow doctor` to see what can be saved."
        )


class Overtaken(JudgeflowError):
    """Another writer changed what this work had read. Nothing of it was stored, so it can be done again."""

    def __str__(self) -> str:
        return "Other commands kept changing the store while this one read it. Run it again."


class Swept(Overtaken):
    """A writer that could not see this one's lock took its scratch folder for a dead one's, and deleted it."""


class LeaseLost(Overtaken):
    """This process was paused or cut off for longer than its lease, and another has ended the lease."""

    def __str__(self) -> str:
        return "This command was paused or cut off for longer than its lease, so another may have taken over its work."


_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NOT_ALLOWED = (errno.EROFS, errno.EACCES, errno.EPERM)


def is_out_of_room(error: BaseException) -> bool:
    return _system_said(error, _NO_ROOM) is not None


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    """Turns a full or read-only disk into `CannotWrite`, whichever library met it."""
    try:
        yield
    except JudgeflowError:
        raise
    except Exception as error:
        if said := _system_said(error, _NO_ROOM):
            raise CannotWrite(f"{place} cannot be written to: {said}. Free some disk space.") from error
        if said := _system_said(error, _NOT_ALLOWED):
            raise CannotWrite(f"{place} cannot be written to: {said}. Check its permissions.") from error
        raise


def _system_said(error: BaseException, codes: Iterable[int]) -> str | None:
    # DuckDB and Delta Lake pass on the system's words, and not its code.
    return next((os.strerror(code) for code in codes if os.strerror(code) in str(error)), None)


@contextmanager
def extra_needed(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except JudgeflowError:
        raise
    except Exception as error:
        missing = error if isinstance(error, ModuleNotFoundError) else error.__cause__  # an SDK may wrap it
        if not isinstance(missing, ModuleNotFoundError):
            raise
        raise missing_extra(extra, f"{purpose} needs {missing.name}, which is not installed.") from error


def missing_extra(extra: str, problem: str) -> JudgeflowError:
    """The command names the extra's own packages, since judgeflow is on no package index."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("judgeflow") or ())
    packages = [package.strip() for package, _, condition in listed if f'"{extra}"' in condition]
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return JudgeflowError(f"{problem} Add judgeflow's `{extra}` extra with:\n  {command}")


def model_not_loaded(model: str, error: Exception) -> JudgeflowError:
    return JudgeflowError(
        f"The model {model} could not be loaded: {shorten(str(error), 200)}\n"
        "Check its id on Hugging Face, or download it and set `model` to its folder."
    )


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
