"""Groups of texts as named themes, and a criterion that has them as categories."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import regex

from judgeflow.errors import shorten
from judgeflow.labels.spellings import Spellings
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.names import numbered
from judgeflow.schemas.results import Quoted, Theme
from judgeflow.store.labels import present_votes
from judgeflow.trust.leaks import DevQuotes

_EXAMPLES, _LONGEST_NAME, _LONGEST_DEFINITION, _MOST_TYPED = 3, 60, 400, 30


@dataclass(frozen=True)
class Grouping:
    """`definitions` are best first, each with the trace that it quotes. `trace_ids` are most typical first."""

    name: str
    definitions: Mapping[str, str | None]
    trace_ids: Sequence[str]


def to_start_from(workspace: Workspace, name: str) -> Criterion:
    """The criterion or, if it lists no categories, one that lists those that people typed, so that none is lost."""
    criterion = workspace.criterion(name)
    if criterion.categories:
        return criterion
    with workspace.snapshot() as snapshot:
        votes = [vote for vote in present_votes(snapshot, name) if vote.category]
    spellings, outcomes = Spellings(criterion, ()), defaultdict(set)
    for vote in votes:
        outcomes[spellings.of(vote.category)].add(vote.outcome)
    typed = {category: min(map(str, said)) for category, said in outcomes.items() if len(said) == 1}
    categories = typed if len(typed) <= _MOST_TYPED else {}
    if "pass" not in categories.values():
        categories[spellings.of("success")] = "pass"
    # With `other`, a judge need not force a new kind of failure into an old category.
    categories.setdefault(spellings.of("other"), "fail")
    return Criterion.model_validate({"rule": criterion.rule, "categories": categories})


def as_themes(
    groups: Sequence[Grouping], texts: Mapping[str, str], criterion: Criterion, quotes: DevQuotes
) -> list[Theme]:
    """A judge will read the definitions, so none may quote a dev trace."""
    themes: dict[str, Theme] = {}
    passing = {Criterion.spelling(name) for name, outcome in criterion.categories.items() if outcome == "pass"}
    for group in sorted(groups, key=lambda group: -len(group.trace_ids)):
        stem = regex.sub(r"[\W_]+", "-", group.name.casefold())[:_LONGEST_NAME].strip("-") or "theme"
        stem = _defined_alike(group, criterion) or stem
        name = next(name for name in numbered(stem) if name not in themes and name not in passing)
        definition = next((one for one in group.definitions if not quotes.in_text(one)), "")
        themes[name] = Theme(
            name=criterion.category_named(name) or name,
            definition=shorten(definition, _LONGEST_DEFINITION),
            trace_ids=sorted(group.trace_ids),
            examples=[Quoted(trace_id=trace_id, text=texts[trace_id]) for trace_id in group.trace_ids[:_EXAMPLES]],
            quotes=group.definitions.get(definition),
        )
    return list(themes.values())


def _defined_alike(group: Grouping, criterion: Criterion) -> str | None:
    """A category that an earlier theme became, by one of the same texts."""
    for name, definition in criterion.definitions.items():
        if any(one and shorten(one, _LONGEST_DEFINITION) in definition for one in group.definitions):
            return Criterion.spelling(name)
    return None


def with_themes(criterion: Criterion, themes: Sequence[Theme]) -> Criterion:
    categories = {theme.name: "fail" for theme in themes} | criterion.categories
    definitions = {theme.name: theme.definition for theme in themes if theme.definition} | criterion.definitions
    return Criterion.model_validate({"rule": criterion.rule, "categories": categories, "definitions": definitions})
