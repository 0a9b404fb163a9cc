"""Importing people's labels. A correction is a new row, so no label is ever lost."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, counted
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.sheet import Answers, Cells, Entry, Sheet, parse_category, parse_outcome
from judgeflow.labels.anonymous import NO_NAME, EarlierVotes, still_anonymous
from judgeflow.labels.evidence import HAND_PICKED
from judgeflow.labels.exploring import keep_out_of_test, too_late_for
from judgeflow.labels.names import Names
from judgeflow.labels.reading import Chosen, how_chosen
from judgeflow.labels.rules import keep_rule
from judgeflow.labels.sheet_identity import SheetIdentity, Vote, rules_behind
from judgeflow.labels.sides import note_with_sides
from judgeflow.labels.sightings import seen_among
from judgeflow.labels.skips import skips_of
from judgeflow.labels.spellings import Spellings
from judgeflow.labels.steps import check_steps, parse_step
from judgeflow.labels.travelling import TRAVELLING_FIELDS, arriving_with
from judgeflow.progress import warn
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import ImportLabelsOptions
from judgeflow.schemas.results import LabelsImported
from judgeflow.schemas.rows import LabelRow, SheetRow
from judgeflow.store.labels import read_annotators, read_votes, ties
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried

_DETAILS = ("category", "note", "first_wrong_step")
_ANSWER = ("outcome", *_DETAILS)

LABEL_FIELDS = ("trace_id", *_ANSWER, "annotator", "adjudicated", "criterion", *TRAVELLING_FIELDS)


def check_labels(
    workspace: Workspace, snapshot: Snapshot, answers: Answers, options: ImportLabelsOptions
) -> list[Entry[Vote]]:
    """Refuse what importing would refuse, and store nothing."""
    return _read(workspace, snapshot, answers, options)[1]


@retried
def import_labels(workspace: Workspace, answers: Answers, options: ImportLabelsOptions) -> LabelsImported:
    name, redactor = options.criterion, Redactor(workspace.store.privacy)
    criterion = workspace.criterion(name)
    rule = rule_hash(criterion)
    with workspace.editing(LabelRow) as snapshot:
        sheet, entries = _read(workspace, snapshot, answers, options)
        sheet.warn_of_forgotten()
        arriving = arriving_with(snapshot, sheet, answers, entries, name, rule)
        identity = SheetIdentity(sheet, entries, sheet.forgotten | _labelled_and_forgotten(snapshot), redactor)
        history = {label.label_id: label for label in snapshot.read(LabelRow, criterion=name)}
        is_known = _was_imported(identity, rule, [*history.values()], snapshot.read(SheetRow, criterion=name))
        seen_before = is_known and not options.again
        votes = read_votes(snapshot, name)
        standing = {(vote.trace_id, vote.annotator): vote for vote in votes if vote.rule_hash == rule}
        chosen, as_said = how_chosen(snapshot, name), Chosen(options.sampling or HAND_PICKED)
        declares = bool(options.sampling) and (is_known or _repeats_answers(entries, standing))
        spellings = Spellings(criterion, (vote.category for vote in votes))
        stored_at, tally, new_rows = now(), Counter[str](), []
        recoded: list[str] = []
        sighted = seen_among(snapshot, [(entry.trace_id, entry.value.annotator) for entry in entries])
        for entry in (entry for entry in entries if entry.trace_id not in sheet.forgotten):
            old = standing.get((entry.trace_id, entry.value.annotator))
            how = chosen.get(entry.trace_id, as_said)
            if declares and old and not how.sample:  # a draw is on record, whatever a flag says of the rest
                how = as_said
            given = LabelRow(
                trace_id=entry.trace_id,
                content_hash=entry.content_hash,
                criterion=name,
                rule_hash=rule,
                **vars(entry.value),
                **how._asdict(),
                source=Path(answers.name).name,
                source_hash=identity.hash,
                labelled_at=stored_at,
                stored_at=stored_at,
            )
            given = replace(given, category=spellings.of(given.category, before=old.category if old else None))
            given = redactor.row(given)
            is_new_answer = not old or (old.outcome, old.category) != (given.outcome, given.category)
            if (old and old.saw_verdict) or (is_new_answer and (given.trace_id, given.annotator) in sighted):
                given = replace(given, saw_verdict=True)
            is_from_before_recoding = bool(
                old and not options.again and _was_recoded_from(old, given, history, criterion)
            )
            if old and is_from_before_recoding:
                given = replace(given, category=old.category)
            change, row = _change(old, given, sheet.mapped, again=options.again, seen_before=seen_before)
            if is_from_before_recoding and seen_before and change == "unchanged":
                change = "superseded"
            elif is_from_before_recoding:
                recoded.append(entry.trace_id)
            tally[change] += 1
            if change in ("added", "corrected"):
                new_rows.append(row)
            elif old and old.sampling != how.sampling and declares:  # the correction stands, on a trace chosen so
                new_rows.append(replace(old, label_id=given.label_id, stored_at=stored_at, sampling=how.sampling))
        # Before the labels, or a kill could leave them to be dealt anew.
        snapshot.add(list(arriving.splits.values()))
        workspace.store.add(arriving.looks)
        notes = [Reason(Why.RECODING_STANDS, labels=len(recoded), first=recoded[0])] if recoded else []
        if noted := sheet.blank_but_for("note", "first_wrong_step"):
            notes.append(Reason(Why.NOTES_WITHOUT_OUTCOME, traces=len(noted)))
        if options.explore:
            explored = keep_out_of_test(workspace, ({entry.trace_id for entry in entries} | noted) - sheet.forgotten)
            notes += [Reason(Why.KEPT_OUT_OF_TEST, traces=explored.kept_out), *too_late_for(explored)]
        if options.sampling and (answered := {entry.trace_id for entry in entries} - sheet.forgotten):
            skips, about_skips = skips_of(
                snapshot,
                name,
                options.sampling,
                answered=answered,
                blank=sheet.blank_traces,
                at=stored_at,
                declares=declares,
            )
            notes += about_skips
            workspace.store.add(skips)  # first, so that a kill cannot leave the labels without them
        if new_rows:
            keep_rule(workspace, name, criterion)
            snapshot.add(new_rows)
            _warn_if_copied(new_rows, [vote for vote in votes if vote.rule_hash != rule], standing.keys())
        elif tally and not is_known:
            snapshot.add([SheetRow(criterion=name, rule_hash=rule, source_hash=identity.hash)])
    with workspace.snapshot() as snapshot:
        tied = ties(snapshot, name)
    return LabelsImported(
        criterion=name,
        **{kind: tally[kind] for kind in ("added", "corrected", "unchanged", "superseded")},
        blank=sheet.blank_rows,
        ties=tied,
        notes=sentences([*notes, *arriving.notes]),
        splits=len(arriving.splits),
        looks=len({look.calibration_id for look in arriving.looks}),
    )


def _read(
    workspace: Workspace, snapshot: Snapshot, answers: Answers, options: ImportLabelsOptions
) -> tuple[Sheet, list[Entry[Vote]]]:
    criterion = workspace.criterion(options.criterion)
    sheet = Sheet(snapshot, answers, LABEL_FIELDS, "labels import", guess_annotator=not options.by)
    named = {cells["criterion"] for cells in sheet.rows.values()}
    for other in workspace.criterion_names():
        if other in named and other != options.criterion:
            raise JudgeflowError(
                f"{answers.name} has answers for criterion {other}. Import them with --criterion {other}."
            )
    names = Names(read_annotators(snapshot))
    entries = sheet.entries(lambda cells: _vote(cells, criterion, options, names), lambda vote: vote.annotator)
    check_steps(snapshot, sheet, entries)
    sheet.problems.raise_any()
    if sheet.has_guessed_annotator:
        entries = still_anonymous(entries, EarlierVotes(snapshot, options.criterion), Path(answers.name).name)
    return sheet, entries


def _was_imported(identity: SheetIdentity, rule: str, history: list[LabelRow], sheets: list[SheetRow]) -> bool:
    rules = rules_behind(rule, history)
    return identity.is_among(
        [label for label in history if label.rule_hash in rules], [one for one in sheets if one.rule_hash in rules]
    )


def _was_recoded_from(old: LabelRow, given: LabelRow, history: Mapping[str, LabelRow], criterion: Criterion) -> bool:
    """Whether a row only repeats the category that its label had before `labels recode` changed it."""
    if old.outcome != given.outcome or not given.category or old.category == given.category:
        return False
    if not old.category and criterion.categories:
        return False  # it was left off while the criterion lacked it, and is listed now
    earlier = old
    while earlier.carried_from in history:
        earlier = history[earlier.carried_from or ""]
        if Criterion.spelling(earlier.category or "") == Criterion.spelling(given.category):
            return True
    return False


def _repeats_answers(entries: list[Entry[Vote]], standing: Mapping[tuple[str, str], LabelRow]) -> bool:
    """A sheet that is imported again says how its traces were chosen. Corrections and new labels cannot change that."""
    olds = ((standing.get((entry.trace_id, entry.value.annotator)), entry) for entry in entries)
    return 2 * sum(old is not None and old.outcome == entry.value.outcome for old, entry in olds) > len(entries)


def _labelled_and_forgotten(snapshot: Snapshot) -> set[str]:
    return set(snapshot.column("SELECT trace_id FROM forgotten SEMI JOIN label_history USING (trace_id)"))


def _vote(cells: Cells, criterion: Criterion, options: ImportLabelsOptions, names: Names) -> Vote | None:
    outcome, category = parse_outcome(cells["outcome"], criterion), parse_category(cells["category"], criterion)
    implied = criterion.categories.get(category or "")
    if outcome and implied and outcome != implied:
        raise BadRow(f'outcome is {outcome}, but category "{category}" means {implied}')
    if not (decided := outcome or implied):
        if category:
            raise BadRow(f'it has category "{category}" and no outcome')
        return None
    adjudicated = options.adjudicate or (cells["adjudicated"] or "").lower() in ("true", "yes", "1")
    step = parse_step(cells["first_wrong_step"], decided)
    annotator = names.of(cells["annotator"] or options.by or NO_NAME)
    return Vote(decided, category, cells["note"], annotator, adjudicated, step)


def _change(
    old: LabelRow | None, given: LabelRow, columns: Collection[str], *, again: bool, seen_before: bool
) -> tuple[Literal["added", "corrected", "unchanged", "superseded"], LabelRow]:
    """What a row of the sheet does to the same person's label, and the label that it would then be."""
    if old is None:
        return "added", given
    if old.shown_as_a and (given.note == note_with_sides(old) or "note" not in columns):
        given = replace(given, shown_as_a=old.shown_as_a, note=given.note and old.note)
    if old.outcome == given.outcome:
        # A sheet without these columns says nothing about them.
        given = replace(given, **{name: getattr(old, name) for name in _DETAILS if name not in columns})
    # Whoever settled a trace still has the last word when they amend their label.
    given = replace(given, adjudicated=given.adjudicated or old.adjudicated)
    if again:
        return "corrected", given

    def is_same(*names: str) -> bool:
        return all(getattr(old, name) == getattr(given, name) for name in names)

    is_drawn_alike = is_same("sampling") and given.sample in (None, old.sample)
    if is_same(*_ANSWER, "adjudicated", "content_hash") and is_drawn_alike:
        return "unchanged", given
    if seen_before and not is_same(*_ANSWER):
        return "superseded", given
    if is_same("outcome", "category"):  # a reworded note is not a fresh look at the trace
        return "corrected", replace(given, labelled_at=old.labelled_at)
    return "corrected", given


def _warn_if_copied(
    new_rows: list[LabelRow], under_other_rules: list[LabelRow], answered: Collection[tuple[str, str]]
) -> None:
    earlier = {(vote.trace_id, vote.annotator, vote.outcome) for vote in under_other_rules}
    first_answers = [row for row in new_rows if (row.trace_id, row.annotator) not in answered]
    if copied := sum((row.trace_id, row.annotator, row.outcome) in earlier for row in first_answers):
        warn(
            f"{counted(copied, 'label repeats', 'labels repeat')} an answer given under an earlier rule, and will "
            "count under the present one. If the rule's meaning changed, have them checked."
        )
