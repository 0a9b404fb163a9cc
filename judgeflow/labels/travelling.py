"""A trace's split and the looks at its label, as cells of an exported sheet, and back into another store."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.sheet import Answers, Cells, Entry, Sheet
from judgeflow.labels.looked_at import looked_at
from judgeflow.labels.sheet_identity import Vote
from judgeflow.labels.splits import SPLITS, linked_groups
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.rows import LookRow, SplitRow, TuningRow
from judgeflow.sql import ids_table
from judgeflow.store.calibrations import read_calibrations
from judgeflow.store.snapshot import Snapshot

TRAVELLING_FIELDS = ("split", "dealt", "looks", "exported_for", "rule_is_current", "carried_from")
# Only an export has one of these. Data sets often have a `split` column that means something else.
_OF_AN_EXPORT = ("dealt", "rule_is_current", "carried_from")
_MOMENT = "%Y%m%dT%H%M%S.%fZ"  # which no spreadsheet takes for a date
_DEALT = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)#(\d{1,18})")
_LOOK = re.compile(r"(\d{8}T\d{6}\.\d{6}Z):(\w+):(\w+):(train|dev|test|all):(pass|fail|insufficient):(\w+)")
_TWO_DEALS = (
    "A trace keeps its split, and these two stores dealt theirs apart. Import the file into a store that has no splits "
    "yet, or share one store. For the labels alone, pass --map split= and do not certify here."
)


def travelling_cells(snapshot: Snapshot, criterion: str, rule: str) -> pa.Table:
    """Every look at a test label. Of the other labels, the first calibration or search that showed each."""
    splits, looks = snapshot.read(SplitRow), defaultdict[str, list[str]](list)
    in_test = {row.trace_id for row in splits if row.split == "test"}
    query = "SELECT trace_id, outcome FROM labels WHERE criterion = $name AND rule_is_current"
    labels = {row["trace_id"]: row["outcome"] for row in snapshot.rows(query, name=criterion)}
    shown = [
        *looked_at(snapshot, criterion, rule, labels, only_test=False),
        *_tunings(snapshot, criterion, rule, labels),
    ]
    for look in sorted(shown, key=lambda look: look.created_at):
        if look.trace_id in in_test or not looks[look.trace_id]:
            parts = (look.calibration_id, look.version, look.split, look.gate, look.label_outcome)
            looks[look.trace_id].append(":".join([_spelt(look.created_at), *parts]))
    cells = [
        {
            "trace_id": row.trace_id,
            "dealt": f"{_spelt(row.assigned_at)}#{row.position}",
            "looks": " ".join(looks[row.trace_id]) or None,
        }
        for row in splits
    ]
    return pa.Table.from_pylist(cells, pa.schema(dict.fromkeys(("trace_id", "dealt", "looks"), pa.string())))


def _tunings(snapshot: Snapshot, criterion: str, rule: str, labels: Mapping[str, str]) -> list[LookRow]:
    """To another store, a search is a calibration on dev that decided nothing."""
    return [
        LookRow(
            calibration_id=_search_id(row),
            trace_id=row.trace_id,
            version=row.part,
            criterion=criterion,
            rule_hash=rule,
            split="dev",
            gate="insufficient",
            label_outcome=labels[row.trace_id],
            created_at=row.tuned_at,
        )
        for row in snapshot.read(TuningRow, criterion=criterion)
        if row.trace_id in labels
    ]


def _search_id(row: TuningRow) -> str:
    return digest([row.criterion, str(row.tuned_at)])


@dataclass
class Arriving:
    """What a sheet brings that this store lacks."""

    splits: dict[str, SplitRow] = field(default_factory=dict)
    looks: list[LookRow] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)


def arriving_with(
    snapshot: Snapshot, sheet: Sheet, answers: Answers, entries: Iterable[Entry[Vote]], criterion: str, rule: str
) -> Arriving:
    """It raises every conflict."""
    arriving, rows = (
        Arriving(),
        [(one, sheet.rows[one.place]) for one in entries if one.trace_id not in sheet.forgotten],
    )
    if outdated := sum((cells["rule_is_current"] or "").lower() in ("false", "0") for _, cells in rows):
        arriving.notes.append(Reason(Why.EXPORTED_UNDER_OTHER_RULE, labels=outdated))
    arriving.notes += _check_criterion(answers, (cells for _, cells in rows), criterion, rule)
    if "split" not in sheet.mapped:
        return arriving
    if sheet.mapped.keys().isdisjoint(_OF_AN_EXPORT) and "split" not in answers.columns:
        if answers.traces is None and any((cells["split"] or "").lower() in SPLITS["all"] for _, cells in rows):
            arriving.notes.append(Reason(Why.SPLIT_COLUMN_UNUSED, column=sheet.mapped["split"]))
        return arriving
    stored, moment = {row.trace_id: row for row in snapshot.read(SplitRow)}, now()
    known = {(look.calibration_id, look.trace_id) for look in snapshot.read(LookRow)}
    own = {row.calibration_id for row in snapshot.once(read_calibrations)}
    own.update(map(_search_id, snapshot.read(TuningRow, criterion=criterion)))
    for place, (entry, cells) in enumerate(rows):
        try:
            split, looks = _split(entry.trace_id, cells, moment, place), _looks(entry.trace_id, cells, criterion, rule)
        except BadRow as error:
            sheet.problems.add(*entry.place, str(error), "Leave the split, dealt and looks columns as they were.")
            continue
        first = split and (stored.get(entry.trace_id) or arriving.splits.setdefault(entry.trace_id, split))
        if split and first and first.split != split.split:
            where = "this store has it" if entry.trace_id in stored else "an earlier row has it"
            problem = f"it puts trace {entry.trace_id} in the {split.split} split, and {where} in {first.split}"
            sheet.problems.add(*entry.place, problem, _TWO_DEALS)
        for look in looks:
            if look.calibration_id not in own and (look.calibration_id, look.trace_id) not in known:
                arriving.looks.append(look)
    dealt_there = {entry.trace_id for entry, cells in rows if (cells["split"] or "").lower() in SPLITS["all"]}
    places = {entry.trace_id: entry.place for entry, _ in rows}
    for trace_id, other in _parted(
        snapshot, arriving.splits, {n: one for n, one in stored.items() if n not in dealt_there}
    ):
        problem = (
            f"it puts trace {trace_id} in the {arriving.splits[trace_id].split} split, and this store has "
            f"{other.trace_id}, of the same group or with the same text, in {other.split}"
        )
        sheet.problems.add(*places[trace_id], problem, _TWO_DEALS)
    sheet.problems.raise_any()
    if arriving.splits and "looks" not in sheet.mapped:
        arriving.notes.append(Reason(Why.EXPORT_LACKS_LOOKS))
    return arriving


def _check_criterion(answers: Answers, rows: Iterable[Cells], criterion: str, rule: str) -> list[Reason]:
    """Naming another criterion is meant. Leaving the flag out may be a slip, which would overwrite labels."""
    notes = []
    for exported_for in sorted({cells["exported_for"] or "" for cells in rows}):
        name, mark, under = exported_for.partition("@")
        if mark and name != criterion == DEFAULT_CRITERION:
            raise JudgeflowError(
                f"{answers.name} has answers for criterion {name}. Import them with --criterion {name} or, if they "
                f"are meant for {criterion}, with --map exported_for=."
            )
        if mark and under != rule:
            notes.append(Reason(Why.EXPORTED_FOR_ANOTHER_RULE, criterion=name))
    return notes


def _parted(
    snapshot: Snapshot, arriving: Mapping[str, SplitRow], only_here: Mapping[str, SplitRow]
) -> Iterator[tuple[str, SplitRow]]:
    """Each arriving trace that belongs with one in another split."""
    if not arriving or not only_here:
        return
    for members in linked_groups(snapshot, ids_table([*arriving, *only_here])).values():
        here = [only_here[name] for name in members if name in only_here]
        for name in (name for name in members if name in arriving):
            if other := next((row for row in here if row.split != arriving[name].split), None):
                yield name, other


def _split(trace_id: str, cells: Cells, moment: datetime, place: int) -> SplitRow | None:
    """An export from before format 5 does not say when, and so in what order, its traces were dealt."""
    if not (split := (cells["split"] or "").lower()) or split in ("nan", "null"):
        return None
    if split not in SPLITS["all"]:
        raise BadRow(f'split "{shorten(split)}" is not train, dev or test')
    for dealt in _parsed(_DEALT, cells, "dealt"):
        moment, place = _moment(dealt[1]), int(dealt[2])
    return SplitRow(trace_id=trace_id, split=split, position=place, assigned_at=moment)


def _looks(trace_id: str, cells: Cells, criterion: str, rule: str) -> list[LookRow]:
    return [
        LookRow(
            trace_id=trace_id,
            criterion=criterion,
            rule_hash=rule,
            created_at=_moment(look[1]),
            calibration_id=look[2],
            version=look[3],
            split=look[4],
            gate=look[5],
            label_outcome=look[6],
        )
        for look in _parsed(_LOOK, cells, "looks")
    ]


def _parsed(pattern: re.Pattern[str], cells: Mapping[str, str | None], column: str) -> list[re.Match[str]]:
    words = [word for word in (cells[column] or "").split() if word.lower() not in ("nan", "null")]
    if len(found := list(filter(None, map(pattern.fullmatch, words)))) < len(words):
        raise BadRow(f'{column} is "{shorten(cells[column] or "")}", which `labels export` did not write')
    return found


def _spelt(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(_MOMENT)


def _moment(text: str) -> datetime:
    try:
        return datetime.strptime(text, _MOMENT).replace(tzinfo=UTC)
    except ValueError:
        raise BadRow(f"{text} is not a time that `labels export` wrote") from None
