"""How well people agree with each other, which is about the best that a grader can be measured to do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.results import Annotators, RaterPair
from judgeflow.stats.agreement import Kappa, krippendorff_alpha
from judgeflow.store.labels import ties
from judgeflow.sql import Connection, rows
from judgeflow.labels.items import Item
from judgeflow.trust.measure import as_estimate

_FEWEST_SHARED = 20
# Each person's last word that was their own: not an adjudication, and not given after seeing a verdict.
_OWN_ANSWERS = """
    SELECT DISTINCT ON (trace_id, annotator) trace_id, annotator, outcome
    FROM stored.labels JOIN files.rules USING (criterion, rule_hash) SEMI JOIN traces USING (trace_id, content_hash)
    WHERE criterion = $name AND NOT adjudicated AND saw_verdict IS NOT TRUE ORDER BY labelled_at DESC, stored_at DESC
"""


def annotators(
    connection: Connection, criterion: str, policy: TrustPolicy, grader: str = "", items: Sequence[Item] = ()
) -> Annotators:
    by_person: dict[str, dict[str, str]] = defaultdict(dict)
    by_trace = defaultdict(list)
    for row in rows(connection, f"FROM ({_OWN_ANSWERS}) WHERE outcome NOT NULL", name=criterion):
        by_person[row["annotator"]][row["trace_id"]] = row["outcome"]
        by_trace[row["trace_id"]].append(row["outcome"])
    shared = {trace_id for trace_id, answers in by_trace.items() if len(answers) > 1}
    verdicts = {item.trace_id: item.outcome for item in items if item.outcome and item.trace_id in shared}
    pairs = [_pair(a, by_person[a], b, by_person[b]) for a, b in combinations(sorted(by_person), 2)]
    with_grader = [_pair(grader, verdicts, name, by_person[name]) for name in sorted(by_person)]
    alpha = krippendorff_alpha(by_trace.values())
    if len(shared) < _FEWEST_SHARED or alpha is None:
        finding = f"Too few traces have varied answers from two people. Have {_FEWEST_SHARED} or more labelled twice."
    elif alpha < policy.min_kappa:
        finding = "People agree too little for any grader to be measured well. Make the rule clearer first."
    else:
        finding = _against_people(grader, verdicts, by_person)
    return Annotators(
        criterion=criterion,
        traces=len(shared),
        alpha=None if alpha is None else float(alpha),
        pairs=[pair for pair in pairs if pair.n],
        with_grader=[pair for pair in with_grader if pair.n],
        ties=ties(connection, criterion) if shared else [],
        finding=finding,
    )


def _pair(first: str, said: Mapping[str, str], second: str, replied: Mapping[str, str]) -> RaterPair:
    both = [(said[trace_id], replied[trace_id]) for trace_id in said.keys() & replied.keys()]
    return RaterPair(first=first, second=second, n=len(both), kappa=as_estimate(Kappa.of(both)))


def _against_people(grader: str, verdicts: Mapping[str, str], by_person: Mapping[str, Mapping[str, str]]) -> str:
    """On the same traces, with the grader put in the place of each person of a pair in turn."""
    cases = [
        (verdicts[trace_id], first[trace_id], second[trace_id])
        for first, second in combinations(by_person.values(), 2)
        for trace_id in verdicts.keys() & first.keys() & second.keys()
    ]
    people = Kappa.of((a, b) for _, a, b in cases).value
    judged = Kappa.of((verdict, human) for verdict, *humans in cases for human in humans).value
    if len(cases) < _FEWEST_SHARED or people is None or judged is None:
        return "People agree well enough for a grader to be measured against them."
    relation = "at least as well as" if judged >= people else "less well than"
    return (
        f"On these traces {grader} agrees with a person {relation} a second person does: "
        f"kappa {float(judged):.2f} against {float(people):.2f}."
    )
