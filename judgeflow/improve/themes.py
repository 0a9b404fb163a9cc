"""Grouping people's notes, or a grader's evidence, into proposed categories of failure."""

from dataclasses import dataclass

from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, select
from judgeflow.engine.summary import spending
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.improve import model_themes
from judgeflow.improve.assistant import Assistant
from judgeflow.improve.edits import as_diff, file_edits
from judgeflow.improve.local_themes import group_locally, has_embeddings
from judgeflow.improve.proposals import keep_proposal
from judgeflow.improve.taxonomy import as_themes, to_start_from, with_themes
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.project.criterion_file import criterion_path, criterion_text
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import ThemesOptions
from judgeflow.schemas.proposals import Edit, Taxonomy
from judgeflow.schemas.results import Themes
from judgeflow.sql import literal
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import stream_traces
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.leaks import DevQuotes

FEWEST_TEXTS, _LONGEST_TEXT, _PASSES_COMPARED = 4, 1000, 200
# A note with no outcome tells of a fault, unless a label passes the trace.
_NOT_IN_TEST = "trace_id NOT IN (SELECT trace_id FROM splits WHERE split = 'test')"
_SAID_BY_PEOPLE = """
    SELECT trace_id, coalesce(outcome, if(noticed IS NULL, 'pass', 'fail')) AS outcome,
        concat_ws(chr(10), note, noticed) AS text
    FROM (FROM labels WHERE criterion = {criterion}) FULL JOIN (
        SELECT trace_id, string_agg(note, chr(10) ORDER BY annotator) AS noticed FROM notes GROUP BY 1
    ) USING (trace_id)
"""


@dataclass(frozen=True)
class _Texts:
    """What was said of each failed trace that is open to view, and some such traces that passed."""

    texts: dict[str, str]
    passes: list[str]
    notes: list[Reason]


def propose_themes(run: Run, grader: AnyGrader | None, options: ThemesOptions) -> Themes:
    workspace = run.workspace
    name = options.criterion or (grader.config.criterion if grader else DEFAULT_CRITERION)
    criterion = workspace.criterion(name)
    if criterion.pairwise or name in workspace.rubric_items:
        raise JudgeflowError(f"Criterion {name} can have no categories. Name another with --criterion.")
    read = _read_texts(workspace, name, grader, options)
    texts, notes = read.texts, read.notes
    method = options.method or _best_method(workspace, options)
    assistant = _assistant(run, options) if method == "model" else None
    found = Themes(
        criterion=name,
        source=grader.address if grader else "notes",
        method=method,
        assigned_by=assistant.model if assistant else f"local {method}",
        texts=len(texts),
    )
    if options.dry_run:
        calls, cost = model_themes.plan(assistant, texts) if assistant else (0, None)
        return found.model_copy(update={"dry_run": True, "calls": calls, "estimated_cost_usd": cost})
    start = to_start_from(workspace, name)
    if assistant:
        groups = model_themes.group(assistant, texts, start, options.count)
    else:
        with workspace.snapshot() as snapshot:
            runs = stream_traces(snapshot, [*texts, *read.passes])
            groups, used_runs = group_locally(texts, runs, options.count, by_meaning=method == "embeddings")
        notes += [Reason(Why.RUNS_COMPARED_TOO)] if used_runs else []
        notes += [Reason(Why.THEMES_MAY_OVERLAP)] if criterion.categories else []
        notes += [Reason(Why.WORDS_ALONE)] if method == "words" else []
    themes = as_themes(groups, texts, start, DevQuotes(workspace))
    assigned = {trace_id: theme.name for theme in themes for trace_id in theme.trace_ids}
    with workspace.snapshot() as snapshot:
        spent = spending(snapshot, run.run_id)
    update = {"themes": themes, "ungrouped": sorted(texts.keys() - assigned.keys()), "notes": sentences(notes)}
    found = found.model_copy(update=update | {"calls": spent["calls"], "cost_usd": spent["cost_usd"]})
    if not themes:
        return found
    after = with_themes(start, themes)
    edit = Edit(
        files=file_edits(workspace, {criterion_path(workspace, name): criterion_text(workspace, name, after)}),
        taxonomy=Taxonomy(
            name=name,
            criterion=after,
            made_from=rule_hash(criterion),
            quoted=[theme.quotes for theme in themes if theme.quotes],
            assigned=assigned,
            assigned_by=found.assigned_by,
        ),
    )
    proposal = keep_proposal(workspace, name, edit, texts)
    step = NextStep(Action.ACCEPT, subject=proposal)
    return found.model_copy(update={"proposal": proposal, "diff": as_diff(edit.files), "next": command(step)})


def count_notes(snapshot: Snapshot, criterion: str) -> int:
    """Of the traces whose notes would be grouped, before any new label has its split."""
    said = _SAID_BY_PEOPLE.format(criterion=literal(criterion))
    return snapshot.count(f"({said}) WHERE outcome = 'fail' AND trim(text) <> '' AND {_NOT_IN_TEST}")


def _best_method(workspace: Workspace, options: ThemesOptions) -> str:
    if options.model or workspace.config.assistant:
        return "model"
    return "embeddings" if has_embeddings() else "words"


def _assistant(run: Run, options: ThemesOptions) -> Assistant:
    if not (options.model or run.workspace.config.assistant):
        raise JudgeflowError("No model is set. Give --model, or add `assistant: {model: ID}` to judgeflow.yaml.")
    return Assistant(run, options.model)


def _read_texts(workspace: Workspace, name: str, grader: AnyGrader | None, options: ThemesOptions) -> _Texts:
    if grader:
        said = f"SELECT *, evidence AS text FROM {verdicts_of(grader)} JOIN selected USING (trace_id, content_hash)"
    else:
        said = f"FROM ({_SAID_BY_PEOPLE.format(criterion=literal(name))}) JOIN selected USING (trace_id)"
    fails = f"(SELECT trace_id, text FROM ({said}) WHERE outcome = 'fail') WHERE trim(text) <> ''"
    # A dry run gives no label its split, so it counts those that have none.
    is_open = _NOT_IN_TEST if options.dry_run else OPEN_TO_VIEW
    with workspace.snapshot() as snapshot:
        snapshot.register("selected", select(snapshot, Selection(dataset=options.dataset), name))
        found = snapshot.rows(f"FROM {fails} AND {is_open} ORDER BY md5(trace_id) LIMIT {options.size}")
        passing = f"SELECT trace_id FROM ({said}) WHERE outcome = 'pass' AND {is_open}"
        passes = snapshot.column(f"{passing} ORDER BY md5(trace_id) LIMIT {_PASSES_COMPARED}")
        every, readable = snapshot.count(fails), snapshot.count(f"{fails} AND {is_open}")
    if len(found) < FEWEST_TEXTS:
        have = f"evidence from {grader.address}" if grader else "a note"
        remedy = (
            f"First run `judgeflow grade {grader.reference}`."
            if grader
            else "Read some with `judgeflow review --notes`, and say in a note what went wrong. "
            "Or name a grader, to group its evidence."
        )
        raise JudgeflowError(
            f"Themes need {FEWEST_TEXTS} failed traces with {have}, and there are {len(found)} "
            f"outside the test split. {remedy}"
        )
    notes = [Reason(Why.TEST_UNREAD, traces=every - readable)] if every > readable else []
    notes += [Reason(Why.SOME_READ, read=len(found), traces=readable)] if readable > len(found) else []
    return _Texts({row["trace_id"]: shorten(row["text"], _LONGEST_TEXT) for row in found}, passes, notes)
