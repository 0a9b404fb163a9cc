"""Traces that people read in order to write a rule or a taxonomy. They go to train before they can go to test."""

from collections.abc import Collection

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.labels.splits import linked_groups, split_of_group
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Explored
from judgeflow.schemas.rows import SplitRow
from judgeflow.sql import ids_table
from judgeflow.store.labels import VOTED_ON
from judgeflow.store.store import retried
from judgeflow.store.traces import RUN_HASH, WHOLE_TRACES

_IN_TEST = "SELECT trace_id FROM splits WHERE split = 'test'"
_IN_OR_DRAWN_FOR_TEST = f"""(
    FROM {WHOLE_TRACES} SEMI JOIN (
        {_IN_TEST} UNION SELECT trace_id FROM samples ANTI JOIN splits USING (trace_id) WHERE for_certificate
    ) USING (trace_id)
)"""
# Whole runs are hashed only where the input and the output are the same.
_COPIES = f"""
    SELECT trace_id FROM {WHOLE_TRACES} SEMI JOIN (
        SELECT trace_id FROM traces ANTI JOIN splits USING (trace_id)
        WHERE hash(input, output) IN (SELECT hash(input, output) FROM {_IN_OR_DRAWN_FOR_TEST})
    ) USING (trace_id)
    WHERE {RUN_HASH} IN (SELECT {RUN_HASH} FROM {_IN_OR_DRAWN_FOR_TEST})
"""
# A condition on trace_id: it is not in the test split, and is not bound for it by its sample, by its group or as a
# copy. Nor has it a vote that waits to be dealt.
OPEN_TO_VIEW = f"""trace_id NOT IN (
    {_IN_TEST} UNION SELECT trace_id FROM (
        SELECT trace_id FROM samples WHERE for_certificate
        UNION SELECT trace_id FROM {VOTED_ON}
        UNION SELECT trace_id FROM traces SEMI JOIN {_IN_OR_DRAWN_FOR_TEST} USING ("group")
        UNION {_COPIES}
    ) ANTI JOIN splits USING (trace_id)
)"""


@retried
def keep_out_of_test(workspace: Workspace, trace_ids: Collection[str]) -> Explored:
    """A trace that has a split keeps it, and so does one whose group or sample has decided it."""
    with workspace.editing(SplitRow) as snapshot:
        splits = {row.trace_id: row.split for row in snapshot.read(SplitRow)}
        # Taking the interesting ones out of a sample for a certificate would flatter it.
        drawn_for_test = dict.fromkeys(snapshot.column("SELECT trace_id FROM samples WHERE for_certificate"), "test")
        found, wanted = dict(splits), set(trace_ids)
        for members in linked_groups(snapshot, ids_table({*wanted, *splits, *drawn_for_test})).values():
            split = split_of_group(members, splits) or split_of_group(members, drawn_for_test) or "train"
            found |= {name: split for name in members if name in wanted and name not in splits}
        if unknown := sorted(set(trace_ids) - found.keys()):
            raise JudgeflowError(f"These are not stored traces: {shorten(', '.join(unknown), 300)}. Ingest them first.")
        assigned_at = now()
        snapshot.add(
            [
                SplitRow(trace_id=name, split=found[name], position=position, assigned_at=assigned_at)
                for position, name in enumerate(sorted(found.keys() - splits.keys()), start=len(splits))
            ]
        )
    in_test = sorted({name for name in trace_ids if found[name] == "test"})
    return Explored(kept_out=len(set(trace_ids)) - len(in_test), in_test=in_test)


def too_late_for(explored: Explored) -> list[Reason]:
    return [Reason(Why.EXPLORED_IN_TEST, trace_ids=explored.in_test)] if explored.in_test else []
