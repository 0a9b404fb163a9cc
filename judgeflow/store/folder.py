"""The store's folder, and the one cache of what has been read from it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from judgeflow.errors import JudgeflowError, StoreDamaged, Swept, writing_to
from judgeflow.sql import Connection, open_streaming_duckdb, session
from judgeflow.store.atomic import replace_file
from judgeflow.store.locks import Locks
from judgeflow.store.log import TableLog
from judgeflow.store.tables import TABLES, StoredTable

FORMAT_VERSION = 4


@dataclass
class Database:
    """A DuckDB, with the query behind each of the source views that it has."""

    connection: Connection
    sources: dict[str, str] = field(default_factory=dict)
    keeps_labels: bool = False


class StoreFolder:
    """Reading writes nothing. The folder is made by the first write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.set_aside = path / "set-aside"
        self.locks = Locks(path)
        self._format_file = path / "format"
        self._logs = {
            table.name: TableLog(table, path / "tables" / table.name, path / "heads" / f"{table.name}.json")
            for table in TABLES
        }
        self._idle: list[Database] = []

    def log(self, table: StoredTable) -> TableLog:
        return self._logs[table.name]

    def files(self, table: StoredTable) -> list[Path]:
        """Its present files. A glob would count merged rows twice."""
        log = self.log(table)
        return log.paths(log.head().files)

    @contextmanager
    def database(self) -> Iterator[Database]:
        """One that nobody else is using. It is kept, since opening one and defining its views is most of a query."""
        try:
            database = self._idle.pop()
        except IndexError:
            database = Database(open_streaming_duckdb())
        yield database
        self._idle.append(database)  # not after an error, which may have left it half defined

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self.database() as database, session(database.connection) as connection:
            yield connection

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Where everything is drafted. A full or read-only disk is reported from here."""
        with writing_to(self.path):
            self.create()
            with self.locks.lease() as scratch:
                sign = scratch / "in-use"  # of a sweep, since DuckDB makes a missing folder again
                sign.mkdir(parents=True)
                try:
                    yield scratch
                except Exception as error:
                    if sign.exists():
                        raise
                    raise Swept from error

    def format(self) -> int | None:
        """None for a store that has not been made yet."""
        has_tables = any((self.path / "tables").glob("*"))  # first, since the format is written before any table
        try:
            text = self._format_file.read_text(errors="replace").strip()
        except FileNotFoundError:
            if has_tables:
                raise StoreDamaged(str(self._format_file), "the file is missing") from None
            return None
        if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
            raise StoreDamaged(
                str(self._format_file), "it does not hold a format's number" if text else "the file is empty"
            )
        if int(text) > FORMAT_VERSION:
            raise JudgeflowError(
                f"{self.path} has store format {text}, and this judgeflow reads up to format {FORMAT_VERSION}. "
                "A newer judgeflow wrote it: upgrade judgeflow. Nothing was changed."
            )
        return int(text)

    def set_format(self, number: int) -> None:
        replace_file(self._format_file, f"{number}\n")

    def create(self) -> None:
        if self.format() is None:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / ".gitignore").write_text("*\n")
            self.set_format(FORMAT_VERSION)
