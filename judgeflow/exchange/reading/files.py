"""A user's file: telling its container, and opening it within the limits."""

import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.project.files import detect_encoding

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

MB = 2**20
LARGEST_TRACE, LARGEST_DOCUMENT = 64 * MB, 256 * MB
_ANY_EXPANSION_UP_TO, _MOST_EXPANSION = 256 * MB, 200
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_ENCODING_SAMPLE = 16 * MB

Container = Literal["parquet", "arrow", "xlsx", "zip", "json", "jsonl", "csv"]


@dataclass(frozen=True)
class File:
    """`name` is what messages call it. `path` may be a copy, and `folder` is where the user's own file is."""

    path: Path
    name: str
    encoding: str | None = None
    partitions: tuple[tuple[str, str | None], ...] = ()
    folder: Path = Path()
    is_queried: bool = False
    has_cells: bool = False  # it is Parquet, but its text came from a sheet

    def __str__(self) -> str:
        return f"{self.name} after --query" if self.is_queried else self.name

    @cached_property
    def container(self) -> Container:
        """By content. The name decides only between kinds of text that can start alike."""
        with self.binary() as stream:
            head = stream.read(4096)
        if head.startswith(b"PAR1"):
            return "parquet"
        if head.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            return "arrow"
        if head.startswith(b"PK\x03\x04"):
            with self.archive() as archive:
                return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
        suffix = suffix_of(self.path)
        if suffix in (".parquet", ".pq", ".arrow", ".feather", ".xlsx", ".xls", ".eval"):
            raise JudgeflowError(
                f"{self} is damaged, encrypted or of an old kind. Save it again as Parquet, xlsx or CSV."
            )
        if suffix in (".jsonl", ".ndjson"):
            return "json" if head.lstrip().startswith(b"[") else "jsonl"
        if suffix in (".csv", ".tsv") or not head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"[")):
            return "json" if suffix == ".json" else "csv"
        with self.text() as text:
            first, second = (text.readline(LARGEST_TRACE).strip() for _ in range(2))
        return "jsonl" if first.endswith("}") and second.startswith("{") else "json"

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                compression = _COMPRESSIONS.get(raw.read(2))
            with pa.input_stream(str(self.path), compression=compression) as stream:
                yield _Buffered(_Limited(stream, self), MB)
        except (OSError, pa.ArrowException) as error:
            raise JudgeflowError(f"{self} cannot be read: {shorten(str(error), 200)}") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with self.binary() as stream:
                yield io.TextIOWrapper(stream, self._encoding)
        except UnicodeError as error:
            raise JudgeflowError(
                f"{self} is not all {self._encoding}. Save it as UTF-8, or pass --encoding."
            ) from error

    @cached_property
    def _encoding(self) -> str:
        with self.binary() as stream:
            sample = stream.read(_ENCODING_SAMPLE)
        if len(sample) == _ENCODING_SAMPLE:
            sample = sample[: max(0, sample.rfind(b"\n"))]
        return detect_encoding(sample, self.name, self.encoding)

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                self.check_expansion(sum(member.file_size for member in archive.infolist()))
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise JudgeflowError(f"{self} is a damaged or unfinished archive: {shorten(str(error), 200)}") from error

    def check_expansion(self, size: int) -> None:
        if size > _ANY_EXPANSION_UP_TO and size > _MOST_EXPANSION * self.path.stat().st_size:
            raise JudgeflowError(
                f"{self} expands to over {_MOST_EXPANSION} times its size, which is the limit past "
                f"{_ANY_EXPANSION_UP_TO // MB} MB. If that is right, decompress it first."
            )


class _Buffered(io.BufferedReader):
    def read1(self, size: int = -1, /) -> bytes:
        """Text is read through this. The usual one passes the buffer by, and waits for other threads every 8 KB."""
        return self.read(size)


class _Limited(io.RawIOBase):
    def __init__(self, stream: Any, file: File) -> None:
        self._stream, self._file, self._size = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = int(self._stream.readinto(buffer))
        self._size += size
        self._file.check_expansion(self._size)
        return size


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".zst").removesuffix(".zstd")).suffix


def name_of(files: Sequence[File]) -> str:
    return files[0].name if len(files) == 1 else f"{files[0].name} and {len(files) - 1} more"
