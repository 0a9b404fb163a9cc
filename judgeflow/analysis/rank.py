"""Ranking systems from pairwise verdicts or labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from judgeflow.analysis.findings import keep
from judgeflow.analysis.runs import distrust, stated
from judgeflow.engine.selection import Selection, select
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import RankOptions
from judgeflow.schemas.results import Fit, Ranked, Ranking
from judgeflow.sql import Row, literal
from judgeflow.stats import bradley_terry
from judgeflow.stats.intervals import Interval
from judgeflow.stats.pass_rate import Unanswerable
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.status import status_of

_ELO_MEAN, _ELO_POINTS = 1000, 400 / log(10)
_SCORES = {"1": 1.0, "2": 0.0, "tie": 0.5}
_MARKDOWN = r"(?m)^#{1,6} |^\s*([-*+]|\d+\.) |\*\*[^*\n]+\*\*|^```"
_STYLE = {"length": "length({})", "markdown": "len(regexp_extract_all({}, $markdown))"}


def rank(workspace: Workspace, options: RankOptions) -> Ranking:
    grader = load_grader(workspace, options.grader) if options.grader else None
    selection = Selection(dataset=options.dataset)

    name = grader.config.criterion if grader else options.criterion or _only_pairwise(workspace)
    if not workspace.criterion(name).pairwise:
        raise JudgeflowError(f"Criterion {name} is not pairwise. For pass rates, use `judgeflow compare runs`.")
    answers = verdicts_of(grader) if grader else f"(FROM labels WHERE criterion = {literal(name)} AND rule_is_current)"
    sizes = {feature: [sql.format(f"coalesce(output_{n}, '')") for n in "12"] for feature, sql in _STYLE.items()}
    style = ", ".join(f"({a} - {b}) / greatest(1, {a} + {b}) AS {feature}" for feature, (a, b) in sizes.items())
    with workspace.snapshot() as snapshot:
        snapshot.register("selected", select(snapshot, selection, name))
        found = snapshot.rows(
            f"""
            SELECT system_1, system_2, outcome, coalesce("group", md5(input), trace_id) AS prompt, {style}
            FROM traces SEMI JOIN selected USING (trace_id) JOIN {answers} USING (trace_id)
            """,
            markdown=_MARKDOWN,
        )
        warning = distrust(status_of(snapshot, workspace, grader)) if grader else None
    counted = ("1", "2", "tie") if options.ties == "half" else ("1", "2")
    votes = [
        r
        for r in found
        if r["outcome"] in counted and r["system_1"] and r["system_2"] and r["system_1"] != r["system_2"]
    ]
    if not votes:
        wanted = f"verdicts of {grader.name}" if grader else "labels"
        raise JudgeflowError(
            f"No pair has both {wanted} and two systems. "
            "Ingest pairs with system_1 and system_2, then grade or label them."
        )
    features = {feature: values for feature in _STYLE if any(values := [vote[feature] for vote in votes])}
    result = Ranking(
        **dict(_fit(votes, {})),
        source=grader.address if grader else f"labels of {name}",
        pairs=len(votes),
        left_out=len(found) - len(votes),
        warning=warning,
        style_controlled=_fit(votes, features),
    )
    keep(
        workspace,
        "ranking",
        " on ".join(filter(None, [grader.name if grader else result.source, selection.dataset])),
        result,
    )
    return result


def _only_pairwise(workspace: Workspace) -> str:
    names = [name for name in workspace.criterion_names() if workspace.criterion(name).pairwise]
    if len(names) != 1:
        raise JudgeflowError(
            f"Name a pairwise grader, or a criterion with `pairwise: true` as --criterion. {suggest('', names)}"
        )
    return names[0]


def _fit(votes: Sequence[Row], features: Mapping[str, list[float]]) -> Fit:
    pairs, scores = [(v["system_1"], v["system_2"]) for v in votes], [_SCORES[v["outcome"]] for v in votes]
    columns = np.column_stack(list(features.values())) if features else None
    try:
        fitted = bradley_terry.fit(pairs, scores, [vote["prompt"] for vote in votes], columns)
    except Unanswerable as refusal:
        return Fit(reason=str(refusal))
    record = Counter(side for (a, b), score in zip(pairs, scores, strict=True) for side in ((a, score), (b, 1 - score)))
    systems = [
        Ranked(
            system=name,
            strength=strength.value,
            elo=stated(Interval(*(_ELO_MEAN + _ELO_POINTS * one for one in strength))),
            wins=record[name, 1],
            losses=record[name, 0],
            ties=record[name, 0.5],
        )
        for name, strength in sorted(fitted.systems.items(), key=lambda entry: -entry[1].value)
    ]
    return Fit(systems=systems, style=dict(zip(features, map(stated, fitted.features), strict=True)))
