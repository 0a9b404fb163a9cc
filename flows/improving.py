"""The order of the steps that find why runs fail, and that make a grader better or cheaper."""

from dataclasses import replace

from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection, moment
from judgeflow.errors import JudgeflowError
from judgeflow.flows.deciding import made_ready
from judgeflow.flows.working import working
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.improve.agreement import AgreementSearch
from judgeflow.improve.conclusions import SearchEnd, as_result
from judgeflow.improve.cost import CostSearch
from judgeflow.improve.failures import rank_failures, window_before
from judgeflow.improve.people import look_at_people
from judgeflow.improve.themes import propose_themes
from judgeflow.improve.tuning_set import TuningSet, tuning_set_for
from judgeflow.labels.splits import assign_splits
from judgeflow.project.files import write_output
from judgeflow.project.workspace import Workspace
from judgeflow.providers.budget import Budget
from judgeflow.render.failures import failures_markdown
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.options import FailuresOptions, ImproveOptions, ThemesOptions
from judgeflow.schemas.results import FailureModes, Improved, Themes
from judgeflow.tasks.recording import step
from judgeflow.tasks.steps import grade_traces
from judgeflow.trust.leaks import DevQuotes, check_examples

# Labels to search on, and to hold out. Each round of a search for agreement pays for every one of the first.
_MOST_LABELS = {"agreement": (300, 1000), "cost": (3000, 3000)}


def failures(workspace: Workspace, options: FailuresOptions) -> FailureModes:
    """Rank the ways in which traces fail."""
    selection = Selection(dataset=options.dataset, since=moment(options.since), until=moment(options.until))
    earlier = window_before(selection)
    with working(workspace):
        grader = made_ready(workspace, options.grader, [selection, *filter(None, [earlier])])
        result = step(rank_failures)(workspace, grader, selection, earlier, options.examples)
    if options.markdown:
        write_output(options.markdown, failures_markdown(result))
    return result


def themes(workspace: Workspace, options: ThemesOptions) -> Themes:
    """Group notes or evidence into proposed categories of failure."""
    with working(workspace):
        if not options.dry_run:
            step(assign_splits)(workspace)  # or it could read a trace that then goes to test
        grader = load_grader(workspace, options.grader) if options.grader else None
        return step(propose_themes)(Run(workspace, budget=Budget.of(options.budget)), grader, options)


def improve(workspace: Workspace, options: ImproveOptions) -> Improved:
    """Propose a grader that agrees with people better, or costs less. It never sees the test split."""
    run = Run(workspace, options.concurrency, budget=Budget.of(options.budget))
    with working(workspace):
        step(assign_splits)(workspace)
        grader = load_grader(workspace, options.grader)
        if not grader.sources.live:
            raise JudgeflowError(
                f"A proposal edits the files as they stand. First run `judgeflow restore {options.grader}`."
            )
        check_examples(workspace, grader)
        DevQuotes(workspace).check(grader)
        tuning = step(tuning_set_for)(workspace, grader, *_MOST_LABELS[options.goal])
        search = _for_cost if options.goal == "cost" else _for_agreement
        return as_result(run, grader, tuning, options.goal, search(run, grader, tuning, options))


def _for_cost(run: Run, grader: AnyGrader, tuning: TuningSet, options: ImproveOptions) -> SearchEnd:
    searching = CostSearch(run, grader, tuning, options)
    if options.dry_run:
        return searching.plan()
    step(TuningSet.record)(tuning)
    return step(CostSearch.search)(searching)


def _for_agreement(run: Run, grader: AnyGrader, tuning: TuningSet, options: ImproveOptions) -> SearchEnd:
    searching = AgreementSearch(run, grader.judge, tuning, options) if grader.judge else None
    if searching and options.dry_run:
        return searching.plan()
    if searching:
        step(TuningSet.record)(tuning)
        step(grade_traces)(run, grader, Selection(trace_ids=tuple(tuning.trace_ids)))
    step(assign_splits)(run.workspace, with_ties_of=tuning.criterion)  # or one that it lists could later go to test
    people, second_look = step(look_at_people)(tuning, grader)
    if people and people.is_the_limit and not options.anyway:
        ending = SearchEnd("labels_are_the_limit", Reason(Why.LABELS_ARE_THE_LIMIT, people=people, grader=grader.name))
        ending.notes += [Reason(Why.SEARCH_ANYWAY)] if searching else []
    elif searching:
        ending = step(AgreementSearch.search)(searching)
    else:
        inside = NextStep(Action.IMPROVE, grader.judges[0].name) if grader.judges else None
        ending = SearchEnd("no_prompt", Reason(Why.NO_PROMPT, grader=grader.name), step=inside)
    if ending.proposal is None and second_look:
        showing = NextStep(Action.SHOW, grader.name, second_look[0].trace_id)
        ending = replace(ending, second_look=second_look, step=ending.step or showing)
    return replace(ending, people=people)
