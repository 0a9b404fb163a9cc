"""Opening the labels or verdicts that a user named."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from judgeflow.errors import writing_to
from judgeflow.exchange.logs import as_sheets
from judgeflow.exchange.reading.finding import find_files
from judgeflow.exchange.reading.query import queried
from judgeflow.exchange.sheet import Answers
from judgeflow.schemas.options import CheckOptions, ImportLabelsOptions, ImportVerdictsOptions

_USUAL = ("trace_id", "outcome")


@contextmanager
def opened_answers(
    options: CheckOptions | ImportLabelsOptions | ImportVerdictsOptions,
    columns: Mapping[str, str],
    expected: Collection[str] = (),
) -> Iterator[Answers]:
    """`expected` are the names of other columns that will be read."""
    with TemporaryDirectory(prefix="judgeflow-") as folder:
        with writing_to(gettempdir()):
            scratch, is_chosen = Path(folder), bool(options.query or columns.keys() & {"outcome", "category"})
            names_answers = isinstance(options, ImportLabelsOptions) and not is_chosen
            files = find_files([options.file], scratch, options.encoding)
            files = as_sheets(files, scratch, names_answers=names_answers)
            if options.query:
                files = [queried(files, options.query, [*_USUAL, *columns.values(), *expected], scratch)]
        yield Answers(files, columns, options.values or {})
