"""Carrying labels over an edit that changed a rule's wording or its categories, and not its meaning."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.labels.rules import declared_under, keep_rule
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.results import LabelsCarried
from judgeflow.schemas.rows import LabelRow, RuleRow
from judgeflow.store.labels import read_last_words, read_votes
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried


@retried
def carry_labels(workspace: Workspace, name: str, from_rule: str | None) -> LabelsCarried:
    """Only the latest earlier rule is carried unless one is named: an older one may have meant something else."""
    criterion = workspace.criterion(name)
    to_rule = rule_hash(criterion)
    with workspace.editing(LabelRow) as snapshot:
        votes = read_votes(snapshot, name)
        if from_rule is None and workspace.store.location.is_shared:
            _check_one_choice(snapshot, name, votes, to_rule)
        from_rule = earlier_rule(votes, to_rule, from_rule)
        waiting, declared = (
            _unanswered(read_last_words(snapshot, name), from_rule, to_rule),
            declared_under(snapshot, name),
        )
        carried = copies(waiting, criterion, [fitted(one, criterion, declared[one.rule_hash]) for one in waiting])
        if carried:
            keep_rule(workspace, name, criterion)
            snapshot.add(carried)
    dropped = {old.category for old, new in zip(waiting, carried, strict=True) if old.category and not new.category}
    return LabelsCarried(
        criterion=name, carried=len(carried), from_rule=from_rule, to_rule=to_rule, unlisted=sorted(dropped)
    )


def earlier_rule(votes: Sequence[LabelRow], to_rule: str, named: str | None) -> str | None:
    earlier = [vote.rule_hash for vote in votes if vote.rule_hash != to_rule]
    if named is not None and named not in earlier:
        raise JudgeflowError(f'No labels were given under an earlier rule "{named}". {suggest("", set(earlier))}')
    return named or (earlier[-1] if earlier else None)


def _unanswered(votes: Sequence[LabelRow], from_rule: str | None, to_rule: str) -> list[LabelRow]:
    """The votes under one rule whose authors have said nothing later under the other, nor withdrawn them there."""
    answered = {(vote.trace_id, vote.annotator): vote.labelled_at for vote in votes if vote.rule_hash == to_rule}

    def is_unanswered(vote: LabelRow) -> bool:
        since = answered.get((vote.trace_id, vote.annotator))
        return since is None or since < vote.labelled_at

    return [vote for vote in votes if vote.rule_hash == from_rule and vote.outcome and is_unanswered(vote)]


def copies(votes: Sequence[LabelRow], criterion: Criterion, categories: Sequence[str | None]) -> list[LabelRow]:
    """Each keeps its author, its time and how its trace was chosen."""
    stored_at, to_rule = now(), rule_hash(criterion)
    return [
        replace(
            vote,
            label_id=uuid4().hex,
            carried_from=vote.label_id,
            stored_at=stored_at,
            rule_hash=to_rule,
            category=category,
        )
        for vote, category in zip(votes, categories, strict=True)
    ]


def fitted(vote: LabelRow, criterion: Criterion, declared_then: Sequence[str]) -> str | None:
    """Its category under another rule. One that people typed freely, and the rule does not list, is left off."""
    given = vote.category
    if given is None or not criterion.categories:
        return given
    category = criterion.category_named(given)
    if category is None and given not in declared_then:
        return None
    if category is None or criterion.categories[category] != vote.outcome:
        raise JudgeflowError(
            f'Trace {vote.trace_id} is labelled {vote.outcome} with category "{given}", which the present '
            "rule does not allow, so the edit is more than wording. Nothing was carried. If the category has "
            f'another name now, run `judgeflow labels recode --rename "{given}=NEW"`; with no NEW, only the outcome '
            "is kept."
        )
    return category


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
