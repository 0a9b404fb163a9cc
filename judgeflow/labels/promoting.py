"""Turning a category of failure into a criterion of its own."""

import re
from dataclasses import replace

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.labels.carry import copies
from judgeflow.labels.evidence import HAND_PICKED
from judgeflow.labels.importing import keep_rule
from judgeflow.project.criterion_file import criterion_text, write_criterion
from judgeflow.project.files import validate
from judgeflow.project.folder import check_name
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsRecoded
from judgeflow.schemas.rows import LabelRow
from judgeflow.store.labels import present_votes
from judgeflow.store.store import retried


@retried
def promote_category(
    workspace: Workspace, source: str, category: str, name: str | None, rule: str | None
) -> LabelsRecoded:
    """A pass shows that a run is free of this failure. A fail for another reason does not, so it is not kept."""
    parent, wanted = workspace.criterion(source), Criterion.spelling(category)
    name = name or re.sub(r"[^\w.-]+", "", wanted)
    check_name(name, "criterion")
    if name in workspace.criterion_names():
        raise JudgeflowError(f"There is a criterion {name} already. Give the new one another with --name.")
    meaning = parent.definitions.get(parent.category_named(category) or "", "")
    rule = rule or f"A run passes unless it shows this failure: {category}. {meaning}"
    criterion = validate(Criterion, {"rule": rule}, "--rule")
    with workspace.editing(LabelRow) as snapshot:
        # A vote that was outvoted or overruled would otherwise be left to decide alone.
        query = f"FROM {snapshot.whole_labels()} WHERE criterion = $name AND rule_is_current"
        labels = snapshot.rows(query, name=source)
        fails = {one["trace_id"]: one["category"] for one in labels if one["outcome"] == "fail" and one["category"]}
        known = {*fails.values(), *(one for one, outcome in parent.categories.items() if outcome == "fail")}
        if wanted not in map(Criterion.spelling, known):
            raise JudgeflowError(f'"{category}" is no category of failure of {source}. {suggest(category, known)}')
        deciding = {label_id for one in labels for label_id in one["label_ids"]}
        given = present_votes(snapshot, source)
        votes = [vote for vote in given if vote.label_id in deciding]
        showing = [
            vote
            for vote in votes
            if Criterion.spelling(vote.category or "") == Criterion.spelling(fails.get(vote.trace_id, "")) == wanted
        ]
        kept = [*showing, *(vote for vote in votes if vote.outcome == "pass")]
        done = {row.carried_from for row in snapshot.read(LabelRow, criterion=name)}  # by a try that was cut short
        # Without the other fails they are no longer the sample that was drawn.
        picked = [
            replace(vote, criterion=name, sampling=HAND_PICKED, sample=None)
            for vote in kept
            if vote.label_id not in done
        ]
        keep_rule(workspace, name, criterion)
        snapshot.add(copies(picked, criterion, [None] * len(picked)))
    return LabelsRecoded(
        criterion=name,
        labels=len(kept),
        recoded=len(showing),
        promoted_from=source,
        unanswered=sorted({vote.trace_id for vote in given} - {vote.trace_id for vote in kept}),
        file=write_criterion(workspace, name, criterion_text(workspace, name, criterion)),
    )
