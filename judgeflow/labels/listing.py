"""Reading from the store the traces that sheets are held against."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from judgeflow.engine.columns import column_sql
from judgeflow.errors import JudgeflowError
from judgeflow.labels.evidence import Choice
from judgeflow.labels.sheets import CodedColumn, Listing, in_sheets
from judgeflow.sql import ids_table, literal
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import ARRIVED_TRACES

_MOST_VALUES, _MOST_COLUMNS, _LONGEST_VALUE = 30, 30, 200
_NEARLY_ALL = 0.9


def read_listings(snapshot: Snapshot, choices: Mapping[str, Choice]) -> dict[str, Listing]:
    """For each dataset that has a sheet."""
    by_dataset = defaultdict(list)
    for choice in in_sheets(choices):
        by_dataset[choice.frame.dataset].append(choice.trace_id)
    return {dataset: _listing(snapshot, dataset, trace_ids) for dataset, trace_ids in by_dataset.items()}


def _listing(snapshot: Snapshot, dataset: str, trace_ids: list[str]) -> Listing:
    snapshot.register("in_sheets", ids_table(trace_ids))
    columns = _columns_of_few_values(snapshot)
    values = "".join(f", coalesce({sql}, '')" for sql in columns.values())
    ids, arrived, time, *others = snapshot.arrow(
        f"""
        SELECT CASE WHEN trace_id IN (SELECT trace_id FROM in_sheets) THEN trace_id END,
            epoch_us(arrived_at), epoch_us(coalesce("time", ingested_at)){values}
        FROM {ARRIVED_TRACES} WHERE dataset = {literal(dataset)}
        """
    ).columns
    rows = dict(zip(ids.drop_null().to_pylist(), np.flatnonzero(ids.is_valid()).tolist(), strict=True))
    encoded = {name: one.combine_chunks().dictionary_encode() for name, one in zip(columns, others, strict=True)}
    few_valued = {
        name: CodedColumn(one.dictionary.to_pylist(), one.indices.to_numpy())
        for name, one in encoded.items()
        if 1 < len(one.dictionary) <= _MOST_VALUES
    }
    kept = {name: one for name, one in few_valued.items() if not _came_with_the_labels(one, list(rows.values()))}
    return Listing(arrived.to_numpy(), time.to_numpy(), rows, kept)


def _came_with_the_labels(column: CodedColumn, labelled: list[int]) -> bool:
    """A column that only the sheets' traces have, such as people's answer, did not decide which were drawn."""
    is_filled = np.array([bool(value) for value in column.values])[column.codes]
    return bool(not is_filled.all() and is_filled[labelled].sum() >= _NEARLY_ALL * is_filled.sum())


def _columns_of_few_values(snapshot: Snapshot) -> dict[str, str]:
    """The name and SQL of each metadata column that the sheets could have been drawn by."""
    keys = snapshot.column(
        f"""
        SELECT entry.key FROM (FROM traces SEMI JOIN in_sheets USING (trace_id)), json_each(metadata) entry
        GROUP BY 1 HAVING count(DISTINCT entry.value) <= {_MOST_VALUES} AND max(length(entry.value)) <= {_LONGEST_VALUE}
        ORDER BY 1 LIMIT {_MOST_COLUMNS}
        """
    )
    found = {}
    for name in (f"metadata.{key}" for key in keys):
        with suppress(JudgeflowError):  # no option could name it either
            found[name] = column_sql(snapshot, name)
    return found
