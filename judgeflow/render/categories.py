"""Making a taxonomy: exploring, themes and recoding."""

from judgeflow.errors import counted, shorten
from judgeflow.render.terminal import Block, bold, dollars, next_step, spent, table
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Explored, LabelsRecoded, Themes


def themes(result: Themes) -> list[Block]:
    read = (
        counted(result.texts, "note")
        if result.source == "notes"
        else f"the evidence on {counted(result.texts, 'fail')}"
    )
    if result.dry_run:
        cost = "" if result.estimated_cost_usd is None else f", for about {dollars(result.estimated_cost_usd)}"
        return [
            bold(f"Grouping {read} with {result.assigned_by} would make at most {counted(result.calls, 'call')}{cost}.")
        ]
    blocks: list[Block] = [
        bold(f"Found {counted(len(result.themes), 'theme')} in {read}."),
        f"They were assigned by {result.assigned_by}, and are not people's labels. Counts are of the texts read.",
    ]
    for theme in result.themes:
        blocks += ["", bold(f"{theme.name} ({len(theme.trace_ids):,})"), f"  {theme.definition}"]
        blocks += [f"  {one.trace_id}: {shorten(one.text or '', 160)}" for one in theme.examples]
    blocks += ["", *([f"In no theme: {len(result.ungrouped):,}."] if result.ungrouped else []), *result.notes]
    blocks += spent(result.calls, result.cost_usd)
    if not result.proposal:
        return blocks
    advice = (
        f"Nothing has changed yet. Accepting adds these categories to criterion {result.criterion} and keeps its "
        "labels. `labels recode` can then rename and merge them. Its graders will need new certificates."
    )
    return [*blocks, *next_step(result.next, advice)]


def explored(result: Explored) -> list[Block]:
    late = [words(Reason(Why.EXPLORED_IN_TEST, trace_ids=result.in_test))] if result.in_test else []
    return [bold(words(Reason(Why.KEPT_OUT_OF_TEST, traces=result.kept_out))), *late]


def recoded(result: LabelsRecoded) -> list[Block]:
    if result.promoted_from:
        return _promoted(result)
    return [*recoding(result), *next_step("judgeflow status")]


def recoding(result: LabelsRecoded) -> list[Block]:
    changed = f"{result.recoded:,} changed category" if result.recoded else "none changed category"
    blocks: list[Block] = [bold(f"Criterion {result.criterion} has {counted(result.labels, 'label')}; {changed}.")]
    if result.file:
        blocks.append(f"Wrote {result.file}. Its graders need a new certificate, since their rule has changed.")
    if result.categories:
        blocks += ["", table(("category", "labels"), [(name, f"{n:,}") for name, n in result.categories.items()], (1,))]
    return [*blocks, *unlisted(result.unlisted), *result.notes]


def unlisted(categories: list[str]) -> list[Block]:
    if not categories:
        return []
    return [
        f"The criterion lacks these, so their labels keep only their outcome: {shorten(', '.join(categories), 300)}. "
        '`judgeflow labels recode --rename "OLD=NEW"` gives them a category.'
    ]


def _promoted(result: LabelsRecoded) -> list[Block]:
    return [
        bold(f"Wrote {result.file}, with {counted(result.labels, 'label')}, of which {result.recoded:,} fail."),
        f"Criterion {result.promoted_from} is as it was. Its passes pass here too.",
        f"Traces with no label here: {len(result.unanswered):,}. People failed them with another category or none, or "
        "differ on them. A category that `themes` assigned is no label.",
        "Without those the labels are no random sample, so they count as hand-picked.",
        *next_step(
            f"judgeflow review --criterion {result.criterion}",
            "Read its rule first; `labels carry` follows a rewording.",
        ),
    ]
