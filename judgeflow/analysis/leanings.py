"""Biases that show in a judge's stored verdicts, with no further call."""

import re
from collections.abc import Sequence
from typing import Any

from judgeflow.analysis.runs import stated
from judgeflow.engine.columns import column_sql
from judgeflow.graders.judges.judge import Judge
from judgeflow.labels.reading import any_by_verdict
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import ProbeResult
from judgeflow.schemas.rows import Item
from judgeflow.sql import AMONG_IDS
from judgeflow.stats.intervals import minus, share
from judgeflow.stats.paired import mean_change, one_sided_mid_p
from judgeflow.store.snapshot import Snapshot

_FAMILIES = "claude|gpt|gemini|gemma|llama|mistral|qwen|deepseek|grok"


def leniency(snapshot: Snapshot, judge: Judge[Any], dev: Sequence[Item]) -> ProbeResult:
    is_skewed = any_by_verdict(snapshot, judge.config.criterion, [item.trace_id for item in dev])
    if judge.criterion.pairwise or not dev or is_skewed:
        return _absent("leniency", Reason(Why.LENIENCY_UNKNOWN))
    changes = [(item.outcome == "pass") - (item.label_outcome == "pass") for item in dev]
    return _excess("leniency", changes, Why.LENIENCY)


def self_preference(
    snapshot: Snapshot, judge: Judge[Any], dev: Sequence[Item], column: str | None, own: str | None
) -> ProbeResult:
    """Its own model is any of the same family, unless `own` gives a part of the name."""
    family = re.search(_FAMILIES, judge.model.lower())
    word = (own or (family[0] if family else judge.model)).lower()
    writer = column_sql(snapshot, column) if column else "coalesce(metadata ->> 'model', metadata ->> 'system')"
    query = f"SELECT trace_id, {writer} AS writer, system_1, system_2 FROM traces WHERE {AMONG_IDS}"
    named = {row["trace_id"]: row for row in snapshot.rows(query, ids=[item.trace_id for item in dev])}
    absent = _absent("self_preference", Reason(Why.OWN_MODEL_UNKNOWN, own=word))

    def is_own(item: Item, field: str) -> bool:
        return word in (named[item.trace_id][field] or "").lower()

    if judge.criterion.pairwise:
        sides = [(item, [n for n in "12" if is_own(item, f"system_{n}")]) for item in dev]
        changes = [
            (item.outcome == mine[0]) - (item.label_outcome == mine[0]) for item, mine in sides if len(mine) == 1
        ]

        return _excess("self_preference", changes, Why.OWN_MODEL_PREFERRED) if changes else absent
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
        reason=words(
            Reason(
                Why.OWN_MODEL_PASSED, own_passed=sum(mine), own=len(mine), others_passed=sum(others), others=len(others)
            )
        ),
        n=len(failed),
        rate=stated(minus(*(share(sum(s), len(s)) for s in (mine, others)))),
        p_value=float(fisher_exact(table, alternative="greater").pvalue),
    )


def _excess(name: str, changes: list[int], why: Why) -> ProbeResult:
    more, fewer = changes.count(1), changes.count(-1)
    p_value = one_sided_mid_p(more, fewer)
    return ProbeResult(
        name=name,
        status="ok",
        reason=words(Reason(why, more=more, fewer=fewer)),
        n=len(changes),
        rate=stated(mean_change(changes)),
        p_value=p_value,
    )


def _absent(name: str, reason: Reason) -> ProbeResult:
    return ProbeResult(name=name, status="not_applicable", reason=words(reason))
