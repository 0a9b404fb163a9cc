"""Whether a grader's mistakes are its own, or come from labels that people do not agree on."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from judgeflow.graders.base import AnyGrader
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.labels.items import is_right
from judgeflow.schemas.results import PeopleAndGrader, SecondLook
from judgeflow.schemas.rows import Item
from judgeflow.store.labels import read_own_answers, ties

_FEWEST_SHARED, _FEWEST_DISPUTES, _MOST_LISTED = 20, 3, 20
# A grader that is never wrong still disagrees with people half as often as they do with each other.
_ABOUT_AS_OFTEN = 0.6
_NEXT_TO_NEVER = 0.1

Votes = Mapping[str, Mapping[str, str]]  # by trace, then by annotator


def look_at_people(tuning: TuningSet, grader: AnyGrader) -> tuple[PeopleAndGrader | None, list[SecondLook]]:
    """Tied traces count too, since leaving them out would hide the very disagreements that are asked about."""
    items = tuning.items(grader, tuning.labels)
    votes, verdicts = defaultdict[str, dict[str, str]](dict), {item.trace_id: item.outcome for item in items}
    with tuning.workspace.snapshot() as snapshot:
        outside_test = snapshot.column("SELECT trace_id FROM splits WHERE split <> 'test'")
        tied = set(ties(snapshot, tuning.criterion)).intersection(outside_test)
        for label in read_own_answers(snapshot, tuning.criterion):
            if label.trace_id in tuning.labels or label.trace_id in tied:
                votes[label.trace_id][label.annotator] = str(label.outcome)
    return _compared(votes, verdicts, tied), _worth_a_look(votes, items, tied)


def _compared(votes: Votes, verdicts: Mapping[str, str | None], tied_ids: set[str]) -> PeopleAndGrader | None:
    order = _independent_first(votes)
    pairs = {
        trace_id: [own[name] for name in sorted(own, key=order.index)[:2]]
        for trace_id, own in votes.items()
        if len(own) > 1
    }
    judged = {trace_id: pair for trace_id, pair in pairs.items() if verdicts.get(trace_id)}
    if len(judged) < _FEWEST_SHARED:
        return None
    tied = sum(len(set(pairs.get(trace_id, ()))) > 1 for trace_id in tied_ids)
    disputes, traces = tied + sum(first != second for first, second in judged.values()), tied + len(judged)
    # Whatever it says of a tie, it agrees with one of the two.
    agreeing = tied + sum(pair.count(verdicts[trace_id] or "") for trace_id, pair in judged.items())
    with_each_other, with_grader = 1 - disputes / traces, agreeing / 2 / traces
    return PeopleAndGrader(
        traces=traces,
        with_each_other=with_each_other,
        with_grader=with_grader,
        is_the_limit=disputes >= _FEWEST_DISPUTES and 1 - with_each_other >= _ABOUT_AS_OFTEN * (1 - with_grader),
    )


def _independent_first(votes: Votes) -> list[str]:
    """The annotators, busiest first. Last come those who next to never stand alone.

    They are a tie-breaker, or a column of final labels. Either would misstate how often two people agree.
    """
    labelled, alone = Counter(name for own in votes.values() for name in own), Counter[str]()
    for own in (own for own in votes.values() if len(own) > 2):
        alone.update(name for name, said in own.items() if list(own.values()).count(said) == 1)
    seldom = _NEXT_TO_NEVER * max(alone.values(), default=0)
    return sorted(labelled, key=lambda name: (alone[name] < seldom, -labelled[name], name))


def _worth_a_look(votes: Votes, items: Sequence[Item], tied: set[str]) -> list[SecondLook]:
    """First where the grader sides with a dissenter, then ties, then where it stands against the fewest people."""
    against = [item for item in items if item.outcome and not is_right(item)]
    looks = [
        SecondLook(
            trace_id=one.trace_id, label=one.label_outcome, verdict=one.outcome, votes=votes.get(one.trace_id, {})
        )
        for one in against
    ]
    looks += [SecondLook(trace_id=name, label=None, verdict=None, votes=votes.get(name, {})) for name in sorted(tied)]
    looks.sort(key=lambda one: (one.verdict not in one.votes.values(), one.label is not None, len(one.votes)))
    return looks[:_MOST_LISTED]
