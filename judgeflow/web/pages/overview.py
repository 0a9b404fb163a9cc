"""The first page: which graders can be trusted, and what is waiting."""

from collections.abc import Iterator

from judgeflow.graders.load import load_grader
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.labels.queues import Wanted, items_by_rubric, own_labels
from judgeflow.labels.samples import to_label
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.results import Invited
from judgeflow.schemas.rows import SampleRow
from judgeflow.sql import Row
from judgeflow.store.labels import STANDING_VOTES, among_labelled, ties
from judgeflow.store.snapshot import Snapshot
from judgeflow.trust.settlements import unsettled
from judgeflow.trust.status import by_urgency, statuses
from judgeflow.web.invitations import queues_of
from judgeflow.web.links import queue_address
from judgeflow.web.sitting import sitting_of
from judgeflow.web.visit import Page, PageVisit

_MOST_QUEUES = 10
_VOTED_ON_OR_DRAWN = f"SELECT trace_id FROM {STANDING_VOTES} UNION SELECT trace_id FROM samples"

Voters = dict[tuple[str, str], list[str]]  # by trace and criterion
QuestionSets = dict[bool, dict[str, tuple[str, ...]]]  # by whether they are for pairs, and then by title


def overview(visit: PageVisit) -> Page:
    if visit.visitor.is_labeller and visit.visitor.invitation:
        return _own_queues(visit, visit.visitor.invitation)
    workspace = visit.workspace
    with workspace.snapshot() as snapshot:
        graders = by_urgency(statuses(snapshot, workspace))
        to_settle = {
            status.grader: len(unsettled(snapshot, load_grader(workspace, status.grader)))
            for status in graders
            if status.version and (status.needs_trust or status.trust != "unvalidated")
        }
        votes = f"SELECT trace_id, criterion, list(annotator) AS names FROM {STANDING_VOTES} GROUP BY ALL"
        voters = {(row["trace_id"], row["criterion"]): row["names"] for row in snapshot.rows(votes)}
        with among_labelled(snapshot):
            placed = snapshot.rows(f"SELECT trace_id, dataset FROM traces WHERE trace_id IN ({_VOTED_ON_OR_DRAWN})")
        dataset_of = {row["trace_id"]: row["dataset"] for row in placed}
        sets = _question_sets(workspace)
        return "overview.html", {
            "judges": [status for status in graders if status.needs_trust],
            "checks": [status for status in graders if not status.needs_trust],
            "to_settle": {name: count for name, count in to_settle.items() if count},
            "ties": {name: len(tied) for name in workspace.criterion_names() if (tied := ties(snapshot, name))},
            "samples": list(_samples(snapshot, visit.name, voters, dataset_of, sets)),
            "datasets": list(_datasets(snapshot, voters, dataset_of, sets)),
        }


def _own_queues(visit: PageVisit, invited: Invited) -> Page:
    """Those that wait for this person come first."""
    criteria = set(visit.workspace.criterion_names())
    with visit.workspace.snapshot() as snapshot:
        queues = [wanted for wanted in queues_of(snapshot, invited) if criteria.issuperset(wanted.criteria)]
        drawn = {one.sample: one.traces for one in snapshot.read(SampleRow)}
        own = own_labels(snapshot, {name for wanted in queues for name in wanted.criteria}, visit.name)

    def is_finished(wanted: Wanted) -> bool:
        return all(
            (one.trace_id, name) in own for one in drawn.get(wanted.sample or "", ()) for name in wanted.criteria
        )

    sittings = [sitting_of(visit, wanted, afresh=True) for wanted in sorted(queues, key=is_finished)[:_MOST_QUEUES]]
    return "own_queues.html", {"sittings": [one for one in sittings if one.entries]}


def _question_sets(workspace: Workspace) -> QuestionSets:
    """For pairs and for single runs: what one reading can answer, by its title."""
    readable = workspace.readable_criteria()
    found: QuestionSets = {True: {}, False: {}}
    for name in sorted(readable.keys() - workspace.rubric_items, key=lambda name: (name != DEFAULT_CRITERION, name)):
        found[readable[name].pairwise][name] = (name,)
    for rubric, items in items_by_rubric(workspace).items():
        found[False][f"{rubric}, all its items"] = tuple(items)
    for sets in found.values():
        if len(sets) > 1:
            sets["everything at once"] = tuple(name for names in sets.values() for name in names)
    return found


def _samples(
    snapshot: Snapshot,
    name: str,
    voters: Voters,
    dataset_of: dict[str, str],
    sets: QuestionSets,
) -> Iterator[Row]:
    """Newest first. Each has the choices of question that would give this person something to do."""
    for sample in reversed(snapshot.read(SampleRow)):
        drawn = [trace_id for trace_id in to_label(snapshot, sample) if trace_id in dataset_of]
        alike = next((one for one in sets.values() if any(sample.criterion in names for names in one.values())), None)
        if not drawn or alike is None:
            continue
        choices = {sample.criterion: (sample.criterion,), **alike}
        labelled = sum((trace_id, sample.criterion) in voters for trace_id in drawn)
        yield {
            "sample": sample,
            "size": len(drawn),
            "labelled": labelled,
            "is_waiting": labelled < len(drawn),
            "choices": {
                title: ",".join(criteria)
                for title, criteria in choices.items()
                if any(name not in voters.get((trace_id, one), ()) for trace_id in drawn for one in criteria)
            },
        }


def _datasets(snapshot: Snapshot, voters: Voters, dataset_of: dict[str, str], sets: QuestionSets) -> Iterator[Row]:
    query = f"""
        SELECT dataset, count(*) AS traces, count(coalesce(output_1, output_2)) > 0 AS has_pairs,
            count(*) FILTER ({OPEN_TO_VIEW} AND trace_id NOT IN (SELECT trace_id FROM notes)) AS unread,
            count(*) FILTER (trace_id IN (SELECT trace_id FROM notes WHERE note NOT NULL)) AS noted
        FROM traces GROUP BY 1 ORDER BY 1
    """
    for row in snapshot.rows(query):
        labelled = {trace_id for trace_id, _ in voters if dataset_of.get(trace_id) == row["dataset"]}
        choices = {}
        for title, criteria in sets[row["has_pairs"]].items():
            if left := row["traces"] - sum(all((one, name) in voters for name in criteria) for one in labelled):
                choices[f"{title} ({left:,} left)"] = ",".join(criteria)
        to_note = row["unread"] and queue_address(Wanted((), dataset=row["dataset"]))
        row["lacks_criterion"] = not sets[row["has_pairs"]]
        yield row | {"labelled": len(labelled), "choices": choices, "to_note": to_note}
