"""Bad rows, gathered so that one message lists them all."""

from typing import NamedTuple

from judgeflow.errors import JudgeflowError, counted
from judgeflow.exchange.reading.files import File

MOST_LISTED = 10_000


class BadRow(Exception):
    """Why one row cannot be imported."""


class RowOf(NamedTuple):
    file: File
    row: int

    def seen_from(self, other: "RowOf") -> str:
        return f"row {self.row}" if self.file == other.file else f"row {self.row} of {self.file}"


class Problems:
    def __init__(self) -> None:
        self._by_file: dict[str, list[tuple[int, str]]] = {}
        self._remedies: dict[str, None] = {}
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._count)

    def add(self, file: object, row: int, problem: str, remedy: str | None = None) -> None:
        self._by_file.setdefault(str(file), []).append((row, problem))
        if remedy:
            self.advise(remedy)
        self._count += 1
        if self._count >= MOST_LISTED:
            self._remedies[f"Checking stopped after {MOST_LISTED:,} problems."] = None
            self.raise_any()

    def advise(self, remedy: str) -> None:
        self._remedies[remedy] = None

    def raise_any(self) -> None:
        lines = []
        for path, problems in self._by_file.items():
            bad_rows = len({row for row, _ in problems})
            lines.append(f"{path}: {counted(bad_rows, 'row needs', 'rows need')} attention; nothing was imported.")
            lines.extend(f"  row {row}: {problem}" for row, problem in sorted(problems))
        if lines:
            raise JudgeflowError("\n".join([*lines, *(self._remedies or ["Correct the file and import it again."])]))
