"""How well people agree with each other, which is about the best that a grader can be measured to do."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from judgeflow.labels.items import as_estimate
from judgeflow.render.wording import words
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Annotators, RaterPair
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Kappa, krippendorff_alpha
from judgeflow.store.labels import read_own_answers, ties
from judgeflow.store.snapshot import Snapshot

_FEWEST_SHARED = 20


def annotators(
    snapshot: Snapshot, criterion: str, policy: TrustPolicy, grader: str = "", items: Sequence[Item] = ()
) -> Annotators:
    by_person: dict[str, dict[str, str]] = defaultdict(dict)
    for label in read_own_answers(snapshot, criterion):
        by_person[label.annotator][label.trace_id] = str(label.outcome)
    found = agreement_among(by_person, criterion, policy, grader, items)
    return found.model_copy(update={"ties": ties(snapshot, criterion)}) if found.traces else found


def agreement_among(
    by_person: Mapping[str, Mapping[str, str]], criterion: str, policy: TrustPolicy, grader: str, items: Sequence[Item]
) -> Annotators:
    """From each person's outcome for each trace. It leaves `ties` empty."""
    by_trace = defaultdict(list)
    for answers in by_person.values():
        for trace_id, outcome in answers.items():
            by_trace[trace_id].append(outcome)
    shared = {trace_id for trace_id, answers in by_trace.items() if len(answers) > 1}
    verdicts = {item.trace_id: item.outcome for item in items if item.outcome and item.trace_id in shared}
    pairs = [_pair(a, by_person[a], b, by_person[b]) for a, b in combinations(sorted(by_person), 2)]
    with_grader = [_pair(grader, verdicts, name, by_person[name]) for name in sorted(by_person)]
    alpha = krippendorff_alpha(by_trace.values())
    if len(shared) < _FEWEST_SHARED or alpha is None:
        finding = Reason(Why.FEW_LABELLED_TWICE, least=_FEWEST_SHARED)
    elif alpha < policy.min_kappa:
        finding = Reason(Why.PEOPLE_DISAGREE)
    else:
        finding = _against_people(grader, verdicts, by_person)
    return Annotators(
        criterion=criterion,
        traces=len(shared),
        alpha=None if alpha is None else float(alpha),
        pairs=[pair for pair in pairs if pair.n],
        with_grader=[pair for pair in with_grader if pair.n],
        ties=[],
        finding=words(finding),
    )


def majorities(by_person: Mapping[str, Mapping[str, str]], traces: Sequence[str]) -> dict[str, str | None]:
    """None where no outcome has more than half of the votes."""
    found = {}
    for trace_id in traces:
        votes = Counter(answers[trace_id] for answers in by_person.values() if trace_id in answers)
        found[trace_id] = next((outcome for outcome, times in votes.items() if 2 * times > votes.total()), None)
    return found


def _pair(first: str, said: Mapping[str, str], second: str, replied: Mapping[str, str]) -> RaterPair:
    both = [(said[trace_id], replied[trace_id]) for trace_id in said.keys() & replied.keys()]
    return RaterPair(first=first, second=second, n=len(both), kappa=as_estimate(Kappa.of(both)))


def _against_people(grader: str, verdicts: Mapping[str, str], by_person: Mapping[str, Mapping[str, str]]) -> Reason:
    """On the same traces, with the grader put in the place of each person of a pair in turn."""
    cases = [
        (verdicts[trace_id], first[trace_id], second[trace_id])
        for first, second in combinations(by_person.values(), 2)
        for trace_id in verdicts.keys() & first.keys() & second.keys()
    ]
    people = Kappa.of((a, b) for _, a, b in cases).value
    judged = Kappa.of((verdict, human) for verdict, *humans in cases for human in humans).value
    if len(cases) < _FEWEST_SHARED or people is None or judged is None:
        return Reason(Why.PEOPLE_AGREE)
    if judged >= people:
        return Reason(Why.AS_GOOD_AS_A_PERSON, grader=grader, judged=float(judged), people=float(people))
    return Reason(Why.WORSE_THAN_A_PERSON, grader=grader, judged=float(judged), people=float(people))
