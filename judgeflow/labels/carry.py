"""Carrying labels over an edit that changed a rule's wording and not its meaning."""

from dataclasses import replace
from uuid import uuid4

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.labels.importing import keep_rule
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsCarried
from judgeflow.schemas.rows import LabelRow, RuleRow
from judgeflow.store.labels import read_votes
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried


@retried
def carry_labels(workspace: Workspace, name: str, from_rule: str | None) -> LabelsCarried:
    """Only the latest earlier rule is carried unless one is named: an older one may have meant something else."""
    criterion = workspace.criterion(name)
    to_rule = rule_hash(criterion)
    with workspace.editing(LabelRow) as snapshot:
        votes = read_votes(snapshot, name)
        earlier = [vote.rule_hash for vote in votes if vote.rule_hash != to_rule]
        if from_rule is not None and from_rule not in earlier:
            raise JudgeflowError(
                f'No labels were given under an earlier rule "{from_rule}". {suggest("", set(earlier))}'
            )
        if from_rule is None and earlier and workspace.store.location.is_shared:
            _check_one_choice(snapshot, name, votes, to_rule)
        from_rule = from_rule or (earlier[-1] if earlier else None)
        answered = {(v.trace_id, v.annotator): v.labelled_at for v in votes if v.rule_hash == to_rule}

        def is_unanswered(vote: LabelRow) -> bool:
            since = answered.get((vote.trace_id, vote.annotator))
            return since is None or since < vote.labelled_at

        stored_at = now()
        carried = [
            replace(
                vote,
                label_id=uuid4().hex,
                carried_from=vote.label_id,
                stored_at=stored_at,
                rule_hash=to_rule,
                category=_category(vote, criterion),
            )
            for vote in votes
            if vote.rule_hash == from_rule and is_unanswered(vote)
        ]
        if carried:
            keep_rule(workspace, name)
            snapshot.add(carried)
    return LabelsCarried(criterion=name, carried=len(carried), from_rule=from_rule, to_rule=to_rule)


def _check_one_choice(snapshot: Snapshot, name: str, votes: list[LabelRow], to_rule: str) -> None:
    """In a shared store the latest other rule may be another branch's, and mean something else."""
    labelled = {vote.rule_hash for vote in votes}
    if len(labelled) > 1:
        rules = [row for row in snapshot.read(RuleRow, criterion=name) if row.rule_hash in labelled - {to_rule}]
        listed = "".join(f"\n  {row.rule_hash}  {shorten(row.rule, 100)}" for row in rules)
        raise JudgeflowError(
            f"This shared store has labels under several rules for {name}, and some may be another branch's. Name the "
            f"one that means the same as yours with --from RULE_HASH:{listed}"
        )


def _category(vote: LabelRow, criterion: Criterion) -> str | None:
    given = vote.category
    if given is None or not criterion.categories:
        return given
    category = criterion.category_named(given)
    if category is None or criterion.categories[category] != vote.outcome:
        raise JudgeflowError(
            f'Trace {vote.trace_id} is labelled {vote.outcome} with category "{given}", which the present '
            "rule does not allow, so the edit is more than wording. Nothing was carried. "
            "Restore that category, or export the labels, correct them and import them."
        )
    return category
