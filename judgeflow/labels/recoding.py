"""Changing a criterion's categories, with its labels following. The earlier labels stay in the history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.labels.carry import copies, earlier_rule, fitted
from judgeflow.labels.rules import declared_under, keep_rule
from judgeflow.labels.spellings import Spellings
from judgeflow.project.criterion_file import criterion_text, write_criterion
from judgeflow.project.files import validate
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.results import LabelsRecoded
from judgeflow.schemas.rows import AssignedCategoryRow, LabelRow, RuleRow
from judgeflow.store.labels import read_last_words, read_votes
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried


class _Renaming:
    """An empty new name takes the category away."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self._new = {Criterion.spelling(old): new.strip() or None for old, new in renames.items()}

    def __call__(self, category: str | None) -> str | None:
        return self._new.get(Criterion.spelling(category), category) if category else None


def rename_categories(
    workspace: Workspace, name: str, renames: Mapping[str, str], from_rule: str | None
) -> LabelsRecoded:
    before = workspace.criterion(name)
    after = _with_renamed(before, renames, name)
    return recode(workspace, name, after, renames, from_rule)


@retried
def recode(
    workspace: Workspace, name: str, after: Criterion, renames: Mapping[str, str], from_rule: str | None = None
) -> LabelsRecoded:
    """The labels are stored before the file is written, so that the same command finishes one that was cut short."""
    before, renamed = workspace.criterion(name), _Renaming(renames)
    text = criterion_text(workspace, name, after) if after != before else None
    with workspace.editing(LabelRow) as snapshot:
        votes, declared = read_votes(snapshot, name), declared_under(snapshot, name)
        rules = _with_the_same_words(snapshot, name, before)
        if from_rule:
            rules.add(earlier_rule(votes, rule_hash(before), from_rule) or from_rule)
        last_words = _last_words(snapshot, name, rules)
        answering = [one for one in last_words if one.outcome]
        if renames and votes and not answering:
            raise JudgeflowError(
                f"The rule of {name} has been reworded since its labels were given. If it means the same, add "
                f"--from {votes[-1].rule_hash}."
            )
        typed = _as_typed(snapshot, name, answering)
        assigned = snapshot.rows("FROM assigned_categories WHERE criterion = $name", name=name)
        in_use = {*before.categories, *filter(None, typed), *(row["category"] for row in assigned)}
        _check_renames(renames, in_use, after, name)
        spellings = Spellings(after, [*map(renamed, renames), *typed])
        given = [replace(vote, category=spellings.of(renamed(one))) for vote, one in zip(answering, typed, strict=True)]
        categories = [fitted(vote, after, declared[vote.rule_hash]) for vote in given]
        withdrawals = [one for one in last_words if not one.outcome]
        rows = _not_yet_there(
            copies([*given, *withdrawals], after, [*categories, *(None for _ in withdrawals)]),
            [vote for vote in votes if vote.rule_hash == rule_hash(after)],
        )
        if rows:
            keep_rule(workspace, name, after)
            snapshot.add(rows)
    moment = now()
    workspace.store.add(
        [
            replace(AssignedCategoryRow(**row), category=spellings.of(renamed(row["category"])), assigned_at=moment)
            for row in assigned
            if renamed(row["category"]) != row["category"]
        ]
    )
    reworded = {vote.trace_id for vote in votes if vote.rule_hash not in rules} - {one.trace_id for one in answering}
    carry = NextStep(Action.CARRY_LABELS, criterion=name)
    return LabelsRecoded(
        criterion=name,
        labels=len(answering),
        recoded=sum(vote.category != category for vote, category in zip(answering, categories, strict=True)),
        categories=dict(Counter(filter(None, categories)).most_common()),
        unlisted=sorted(
            {one.category for one, kept in zip(given, categories, strict=True) if one.category and not kept}
        ),
        file=write_criterion(workspace, name, text) if text else None,
        notes=sentences([Reason(Why.UNDER_ANOTHER_RULE, labels=len(reworded), carry=carry)] if reworded else []),
    )


def _with_the_same_words(snapshot: Snapshot, name: str, criterion: Criterion) -> set[str]:
    """The hashes of its rules that differ from this one in nothing but their categories."""
    stored = snapshot.read(RuleRow, criterion=name)
    return {rule_hash(criterion), *(row.rule_hash for row in stored if row.rule == criterion.rule)}


def _last_words(snapshot: Snapshot, name: str, rules: set[str]) -> list[LabelRow]:
    """Each person's on each trace, under any of these rules."""
    last = {(one.trace_id, one.annotator): one for one in read_last_words(snapshot, name) if one.rule_hash in rules}
    return list(last.values())


def _not_yet_there(rows: Sequence[LabelRow], votes: Sequence[LabelRow]) -> list[LabelRow]:
    """Those that say something else than their author's vote does. The rule may have been in use before."""

    def said(label: LabelRow) -> object:
        return label.outcome and replace(label, label_id="", carried_from=None, stored_at=label.labelled_at)

    standing = {(vote.trace_id, vote.annotator): said(vote) for vote in votes}
    return [row for row in rows if said(row) != standing.get((row.trace_id, row.annotator))]


def _as_typed(snapshot: Snapshot, name: str, votes: Sequence[LabelRow]) -> list[str | None]:
    """Each one's category or, where it was typed freely and a taxonomy then left it off, what was typed."""
    history = {row.label_id: row for row in snapshot.read(LabelRow, criterion=name)}
    declared = declared_under(snapshot, name)

    def typed(vote: LabelRow) -> str | None:
        while vote.category is None and declared[vote.rule_hash] and vote.carried_from in history:
            vote = history[vote.carried_from or ""]
            if declared[vote.rule_hash] and vote.category:
                return None  # someone took it away on purpose
        return vote.category

    return [typed(vote) for vote in votes]


def _with_renamed(criterion: Criterion, renames: Mapping[str, str], name: str) -> Criterion:
    renamed, categories, definitions = _Renaming(renames), dict[str, str](), dict[str, str]()
    staying = [one for one in criterion.categories if renamed(one) == one]
    spellings = Spellings(Criterion(rule=criterion.rule), staying)
    for old in dict.fromkeys([*staying, *criterion.categories]):
        if (new := spellings.of(renamed(old))) is None:
            continue
        if categories.setdefault(new, criterion.categories[old]) != criterion.categories[old]:
            raise JudgeflowError(f'"{old}" and "{new}" cannot be merged: one passes a run, and the other fails it.')
        if old in criterion.definitions:
            definitions[new] = " ".join(filter(None, [definitions.get(new), criterion.definitions[old]]))
    content = criterion.model_dump() | {"categories": categories, "definitions": definitions}
    return validate(Criterion, content, f"Criterion {name}, once recoded")


def _check_renames(renames: Mapping[str, str], in_use: set[str], after: Criterion, name: str) -> None:
    known, renamed = set(map(Criterion.spelling, in_use)), _Renaming(renames)
    for old, new in renames.items():
        # Repeating such a command to finish it would rename twice.
        if Criterion.spelling(renamed(new) or "") != Criterion.spelling(new):
            raise JudgeflowError(f'"{new}" is both a new name and one to be renamed. Use a command for each.')
        if Criterion.spelling(old) not in known:
            raise JudgeflowError(f'Criterion {name} and its labels have no category "{old}". {suggest(old, in_use)}')
        if new.strip() and after.categories and not after.category_named(new):
            raise JudgeflowError(
                f'"{new}" is not a category of {name}. Add it to the file first. {suggest(new, after.categories)}'
            )
