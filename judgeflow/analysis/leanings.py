"""Biases that show in a judge's stored verdicts, with no further call."""

import re
from collections.abc import Sequence
from typing import Any

from judgeflow.analysis.runs import stated
from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.selection import column_sql
from judgeflow.schemas.results import ProbeResult
from judgeflow.stats.intervals import minus, share
from judgeflow.stats.paired import mean_change, mid_p
from judgeflow.sql import Connection, rows
from judgeflow.labels.items import Item
from judgeflow.labels.weights import weigh

_FAMILIES = "claude|gpt|gemini|gemma|llama|mistral|qwen|deepseek|grok"


def leniency(connection: Connection, judge: Judge[Any], dev: Sequence[Item]) -> ProbeResult:
    weighed = weigh(connection, judge, dev)
    if judge.criterion.pairwise or not dev or weighed.problem or any(item.weight != 1 for item in weighed.items):
        return _absent("leniency", "It needs passes and fails on labels that were not drawn by verdict.")
    changes = [(item.outcome == "pass") - (item.label_outcome == "pass") for item in dev]
    return _excess("leniency", changes, "It passed {} that people failed, and failed {} that they passed.")


def self_preference(
    connection: Connection, judge: Judge[Any], dev: Sequence[Item], column: str | None, own: str | None
) -> ProbeResult:
    """Its own model is any of the same family, unless `own` gives a part of the name."""
    family = re.search(_FAMILIES, judge.model.lower())
    word = (own or (family[0] if family else judge.model)).lower()
    writer = column_sql(connection, column) if column else "coalesce(metadata ->> 'model', metadata ->> 'system')"
    query = (
        f"SELECT trace_id, {writer} AS writer, system_1, system_2 FROM traces WHERE trace_id IN (SELECT "
        "unnest($ids::VARCHAR[]))"
    )
    named = {row["trace_id"]: row for row in rows(connection, query, ids=[item.trace_id for item in dev])}
    absent = _absent("self_preference", f'It needs runs by "{word}" and by other models. See --model-column and --own.')

    def is_own(item: Item, field: str) -> bool:
        return word in (named[item.trace_id][field] or "").lower()

    if judge.criterion.pairwise:
        sides = [(item, [n for n in "12" if is_own(item, f"system_{n}")]) for item in dev]
        changes = [
            (item.outcome == mine[0]) - (item.label_outcome == mine[0]) for item, mine in sides if len(mine) == 1
        ]
        said = "It preferred its own model in {} pairs where people did not, and the reverse in {}."
        return _excess("self_preference", changes, said) if changes else absent
    failed = [item for item in dev if item.label_outcome == "fail" and named[item.trace_id]["writer"]]
    mine, others = (
        [item.outcome == "pass" for item in failed if is_own(item, "writer") == flag] for flag in (True, False)
    )
    if not (mine and others):
        return absent
    from scipy.stats import fisher_exact

    table = [[sum(side), len(side) - sum(side)] for side in (mine, others)]
    return ProbeResult(
        name="self_preference",
        status="ok",
        reason=(
            f"Of runs that people failed, it passed {sum(mine)} of {len(mine)} by its own model and "
            f"{sum(others)} of {len(others)} by others."
        ),
        n=len(failed),
        rate=stated(minus(*(share(sum(s), len(s)) for s in (mine, others)))),
        p_value=float(fisher_exact(table, alternative="greater").pvalue),
    )


def _excess(name: str, changes: list[int], said: str) -> ProbeResult:
    more, fewer = changes.count(1), changes.count(-1)
    p_value = mid_p(more, fewer) / 2 if more > fewer else 1.0
    return ProbeResult(
        name=name,
        status="ok",
        reason=said.format(more, fewer),
        n=len(changes),
        rate=stated(mean_change(changes)),
        p_value=p_value,
    )


def _absent(name: str, reason: str) -> ProbeResult:
    return ProbeResult(name=name, status="not_applicable", reason=reason)
