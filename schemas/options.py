"""Every command's options, each declared once. Flows take them by position too, so add new ones at the end."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.schemas.declaring import (
    Option,
    Options,
    a_share,
    a_word_of,
    an_amount_of_dollars,
    argument,
    arguments,
    each_a_text,
    some_seconds,
    two_names,
    whole_number,
)
from judgeflow.schemas.names import DEFAULT_CRITERION, DEFAULT_PUBLISHED, LIVE_DATASET, REVIEW_PORT

if TYPE_CHECKING:
    from judgeflow.schemas.results import Reviewing, Serving

PathLike = str | os.PathLike[str]


_A_PORT = whole_number(0, 65535)


def _an_open_split(name: str, split: str) -> None:
    if split == "test":
        raise JudgeflowError("The test split is for certificates: run `judgeflow certify` to look at it.")
    if split not in (splits := ("train", "dev", "all")):
        raise JudgeflowError(f'There is no split "{split}". {suggest(split, splits)}')


_Grader = Annotated[str, argument("GRADER", "A name, or NAME@VERSION.")]
_Criterion = Annotated[str, Option("The criterion that the labels answer.", "NAME")]
_Concurrency = Annotated[int | None, Option("Calls at once.", "N", whole_number(1, 512))]
_Budget = Annotated[float | None, Option("Spend no more than this, then exit 3.", "USD", an_amount_of_dollars)]
_Dataset = Annotated[str, Option("The dataset.", "NAME")]
_AnyDataset = Annotated[str | None, Option("Default: every dataset.", "NAME")]
_Since = Annotated[str | None, Option("Only traces from then on: 2026-03-31, or 7d.", "TIME")]
_Until = Annotated[str | None, Option("Only traces before then.", "TIME")]
_Where = Annotated[str | None, Option("A condition on the traces view.", "SQL")]
_Sample = Annotated[int | None, Option("Only N traces, the same each time.", "N", whole_number(1))]
_RetryErrors = Annotated[bool, Option("Also retry refusals and bad replies.")]
_Batch = Annotated[bool, Option("Use the Batches API: half price, within a day.")]
_By = Annotated[str | None, Option("Break it down by a column, or by day, week or month.", "COLUMN")]
_Task = Annotated[str | None, Option("Names the task that a trace tries. Default: group, or else input.", "COLUMN")]
_Under = Annotated[str | None, Option("Default: the project's only one.", "GRADER")]
_RunsBy = Annotated[str | None, Option("The runs are values of this column, not datasets.", "COLUMN")]
_Within = Annotated[str | None, Option("Only this dataset's traces.", "NAME")]
_Markdown = Annotated[PathLike | None, Option("Write a summary for a pull request.", "FILE")]
_ReplaceLock = Annotated[bool, Option("Replace another store's certificate in judgeflow.lock.")]
_Explore = Annotated[bool, Option("Keep these traces out of the test split, to write a rule or a taxonomy from.")]
_DryRun = Annotated[bool, Option("Show the calls and their cost, and make none.")]
_Force = Annotated[bool, Option("Overwrite the file.")]
_Sheet = Annotated[PathLike, argument("FILE", "xlsx, CSV, JSON Lines, JSON or Parquet.")]
_Table = Annotated[Any, argument("FILE", "A table: a file, a folder, a glob, or - for standard input.")]
_Query = Annotated[str | None, Option("First reshape it with this SQL, in which it is the table `file`.", "SQL")]
_Columns = str | Sequence[str]
_Questions = Annotated[
    str | Sequence[str] | None, Option("A criterion, a rubric or RUBRIC.ITEM. Repeatable.", "NAME", typed_as="several")
]
_Notes = Annotated[bool, Option("Take notes alone, with no pass or fail.")]
_Encoding = Annotated[str | None, Option("If not UTF-8, UTF-16 or Windows-1252.", "NAME")]
_Values = Annotated[
    Mapping[str, str] | None, Option("Your own values that pass, such as 4,5.", "VALUES", typed_as="values")
]
_Map = Annotated[
    Mapping[str, str] | None,
    Option("The column that holds a field. Repeat for each field.", "FIELD=COLUMN", typed_as="pairs"),
]


class _NamesAnswers:
    """--human and --judge take one column or several."""

    @property
    def humans(self) -> list[str]:
        return _each(vars(self)["human"])

    @property
    def judges(self) -> list[str]:
        return _each(vars(self)["judge"])

    @property
    def answer_columns(self) -> list[str]:
        return [*self.humans, *self.judges]


def _each(columns: _Columns | None) -> list[str]:
    return [name for name in dict.fromkeys([columns] if isinstance(columns, str) else columns or ()) if name]


@dataclass(frozen=True)
class CheckOptions(Options, _NamesAnswers):
    file: _Table
    _: KW_ONLY
    human: Annotated[_Columns, Option("People's labels. Repeat for each person.", "COLUMN", typed_as="several")]
    judge: Annotated[
        _Columns,
        Option("A judge's verdicts, where an empty one is an error. Repeatable.", "COLUMN", typed_as="several"),
    ]
    values: _Values = None
    pairwise: Annotated[bool, Option("The answers are 1, 2 or tie.")] = False
    encoding: _Encoding = None
    report: Annotated[PathLike | None, Option("Also write an HTML report.", "FILE")] = None
    query: _Query = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.humans or not self.judges:
            raise JudgeflowError("Name a column of labels with --human, and one of verdicts with --judge.")
        if self.report and len(self.judges) > 1:
            raise JudgeflowError("A report is about one judge. With --report, give --judge once.")


@dataclass(frozen=True)
class InitOptions(Options):
    path: Annotated[PathLike, argument("DIR", "Where to start it.")] = "."
    _: KW_ONLY
    template: Annotated[str, Option("blank, coding-agent, support-agent or voice-agent.", "NAME")] = "blank"


@dataclass(frozen=True)
class DemoOptions(Options):
    path: Annotated[PathLike | None, argument("DIR", "Default: judgeflow-demo.")] = None


@dataclass(frozen=True)
class ConvertOptions(Options):
    file: Annotated[PathLike, argument("FILE", "JSON: an eval, its testing_criteria or one grader.")]
    _: KW_ONLY
    map: _Map = None


@dataclass(frozen=True)
class IngestOptions(Options, _NamesAnswers):
    files: Annotated[
        Sequence[Any], arguments("FILE...", "Tables or logs: files, folders, globs, or - for standard input.")
    ] = ()
    _: KW_ONLY
    dataset: Annotated[str, Option("The dataset that they join.", "NAME")] = "default"
    map: _Map = None
    format: Annotated[str | None, Option("table, or the tool that wrote the log. Default: by content.", "NAME")] = None
    replace: Annotated[bool, Option("Replace known traces that differ.")] = False
    dry_run: Annotated[bool, Option("Show how they would be read, and store nothing.")] = False
    allow_files: Annotated[
        Sequence[PathLike], Option("Read the attachments and SQLite files named in here.", "DIR")
    ] = ()
    human: Annotated[
        _Columns | None, Option("Import this column as labels. Repeat for each person.", "COLUMN", typed_as="several")
    ] = None
    judge: Annotated[
        _Columns | None, Option("Import this column as a recorded grader. Repeatable.", "COLUMN", typed_as="several")
    ] = None
    thresholds: Annotated[
        Mapping[str, float] | None,
        Option("The least value of a log's score that passes.", "SCORE=NUMBER", flag="--threshold", typed_as="numbers"),
    ] = None
    values: _Values = None
    encoding: _Encoding = None
    query: _Query = None


@dataclass(frozen=True)
class IngestSourceOptions(Options):
    source: str


@dataclass(frozen=True)
class ForgetOptions(Options):
    trace_ids: Annotated[
        Sequence[str], Option("The traces to remove.", "TRACE_ID...", each_a_text, typed_as="arguments")
    ]


@dataclass(frozen=True)
class MoveStoreOptions(Options):
    url: Annotated[PathLike, argument("URL", "s3://, gs://, az://, a shared folder, or `local` for the project's own.")]


@dataclass(frozen=True)
class PublishFilesOptions(Options):
    _: KW_ONLY
    name: Annotated[str, Option("What to call them, such as the branch.", "NAME")] = DEFAULT_PUBLISHED


@dataclass(frozen=True)
class DoctorOptions(Options):
    grader: Annotated[str | None, argument("GRADER", "Instead, try this grader's judges on a few tiny traces.")] = None
    _: KW_ONLY
    repair: Annotated[bool, Option("Rebuild damaged tables from the files that can be read.")] = False


@dataclass(frozen=True)
class ImportLabelsOptions(Options):
    file: _Table
    _: KW_ONLY
    criterion: _Criterion = DEFAULT_CRITERION
    map: _Map = None
    by: Annotated[str | None, Option("The annotator of rows that name none.", "NAME")] = None
    sampling: Annotated[
        str | None,
        Option(
            "How the traces were chosen: random, by-verdict, by-label or handpicked.",
            "HOW",
            a_word_of("random", "by-verdict", "by-label", "handpicked"),
        ),
    ] = None
    adjudicate: Annotated[bool, Option("These labels overrule other people's.")] = False
    again: Annotated[bool, Option("Store every row as newly given.")] = False
    values: _Values = None
    encoding: _Encoding = None
    query: _Query = None
    explore: _Explore = False


@dataclass(frozen=True)
class ExportLabelsOptions(Options):
    file: _Sheet = "labels-export.csv"
    _: KW_ONLY
    criterion: _Criterion = DEFAULT_CRITERION
    history: Annotated[bool, Option("Every label ever given.")] = False
    force: _Force = False
    sample: Annotated[str | None, Option("Instead, a blank sheet for this sample.", "NAME")] = None


@dataclass(frozen=True)
class CarryLabelsOptions(Options):
    _: KW_ONLY
    criterion: _Criterion = DEFAULT_CRITERION
    from_rule: Annotated[str | None, Option("Default: the latest earlier rule.", "RULE_HASH", flag="--from")] = None


@dataclass(frozen=True)
class RecodeLabelsOptions(Options):
    _: KW_ONLY
    criterion: _Criterion = DEFAULT_CRITERION
    rename: Annotated[
        Mapping[str, str] | None,
        Option("Repeatable. A name in use merges the two; an empty one drops it.", "OLD=NEW", typed_as="pairs"),
    ] = None
    promote: Annotated[str | None, Option("Make this category of failure a criterion of its own.", "CATEGORY")] = None
    name: Annotated[str | None, Option("Of that criterion. Default: the category's.", "NAME")] = None
    rule: Annotated[str | None, Option("Its rule. Default: a trace passes unless it shows this failure.", "TEXT")] = (
        None
    )
    from_rule: Annotated[
        str | None, Option("Also keep the labels of this earlier wording.", "RULE_HASH", flag="--from")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.promote and (self.rename or self.from_rule):
            raise JudgeflowError("Give --promote a command of its own, after any --rename or --from.")
        if not self.promote and (self.name or self.rule):
            raise JudgeflowError("--name and --rule are for a new criterion. Add --promote CATEGORY.")


@dataclass(frozen=True)
class ExploreOptions(Options):
    trace_ids: Annotated[Sequence[str], Option("The traces to read.", "TRACE_ID...", each_a_text, typed_as="arguments")]


@dataclass(frozen=True)
class LabelAgreementOptions(Options):
    _: KW_ONLY
    criterion: _Criterion = DEFAULT_CRITERION


@dataclass(frozen=True)
class ImportVerdictsOptions(Options):
    file: _Table
    _: KW_ONLY
    grader: Annotated[str, Option("What to call the judge.", "NAME")]
    revision: Annotated[str | None, Option("A new revision is a new version.", "TEXT")] = None
    criterion: Annotated[str | None, Option("The criterion that it answers.", "NAME")] = None
    map: _Map = None
    values: _Values = None
    encoding: _Encoding = None
    query: _Query = None


@dataclass(frozen=True)
class ExportVerdictsOptions(Options):
    file: Annotated[PathLike, argument("FILE", "Parquet, CSV, JSON Lines or JSON.")]
    _: KW_ONLY
    grader: Annotated[str | None, Option("Default: every grader's present version.", "NAME")] = None
    dataset: _AnyDataset = None
    force: _Force = False


@dataclass(frozen=True)
class PushVerdictsOptions(Options):
    grader: _Grader
    _: KW_ONLY
    to: Annotated[str, Option("langfuse, mlflow or otlp.", "TOOL", a_word_of("langfuse", "mlflow", "otlp"))]
    url: Annotated[str | None, Option("Its address. Default: from its usual environment variable.", "URL")] = None
    dataset: _AnyDataset = None
    since: _Since = None
    dry_run: Annotated[bool, Option("Count what would be pushed, and send no verdict.")] = False


@dataclass(frozen=True)
class GradeOptions(Options):
    grader: _Grader
    _: KW_ONLY
    dataset: _AnyDataset = None
    where: _Where = None
    sample: _Sample = None
    concurrency: _Concurrency = None
    retry_errors: _RetryErrors = False
    budget: _Budget = None
    batch: _Batch = False
    since: _Since = None


@dataclass(frozen=True)
class EvaluatorOptions(Options):
    grader: _Grader
    _: KW_ONLY
    map: _Map = None
    timeout: Annotated[float, Option("The longest wait for one verdict.", check=some_seconds)] = 120
    budget: _Budget = None
    concurrency: _Concurrency = None
    allow_untrusted: bool = False
    record: bool = False
    dataset: _Dataset = LIVE_DATASET
    refresh: Annotated[float | None, Option("How often to look for a lapse.", check=some_seconds)] = None


@dataclass(frozen=True)
class DryRunOptions(Options):
    grader: _Grader
    _: KW_ONLY
    dataset: _AnyDataset = None
    where: _Where = None
    sample: _Sample = None
    retry_errors: _RetryErrors = False
    batch: _Batch = False
    since: _Since = None


@dataclass(frozen=True)
class CalibrateOptions(Options):
    grader: _Grader
    _: KW_ONLY
    split: Annotated[str, Option("dev, train, or all, which is a test look.", "NAME", _an_open_split)] = "dev"
    concurrency: _Concurrency = None
    budget: _Budget = None
    by: _By = None


@dataclass(frozen=True)
class CertifyOptions(Options):
    grader: _Grader
    _: KW_ONLY
    renew: Annotated[bool, Option("Before expiry, use only labels given since the last certificate.")] = False
    concurrency: _Concurrency = None
    budget: _Budget = None
    replace_lock: _ReplaceLock = False


@dataclass(frozen=True)
class RevalidateOptions(Options):
    grader: Annotated[str | None, argument("GRADER", "Default: every lapsed grader.")] = None
    _: KW_ONLY
    concurrency: _Concurrency = None
    budget: _Budget = None
    replace_lock: _ReplaceLock = False


@dataclass(frozen=True)
class PinExamplesOptions(Options):
    grader: Annotated[str, argument("GRADER", "A judge with examples, or a stack that holds some.")]


@dataclass(frozen=True)
class AuditOptions(Options):
    grader: _Grader
    _: KW_ONLY
    size: Annotated[int, Option("Most dev traces to probe.", "N", whole_number(1))] = 60
    budget: _Budget = None
    dry_run: _DryRun = False
    model_column: Annotated[str | None, Option("Names each trace's model. Default: model.", "COLUMN")] = None
    own: Annotated[str | None, Option("In the name of the judge's own model. Default: its family.", "TEXT")] = None


@dataclass(frozen=True)
class SampleOptions(Options):
    _: KW_ONLY
    dataset: Annotated[str | None, Option("The dataset.", "NAME")] = None
    size: Annotated[
        int | None, Option("How many traces. Default: 100, or what a comparison needs.", "N", whole_number(1))
    ] = None
    since: _Since = None
    until: _Until = None
    criterion: Annotated[str | None, Option("What people will answer.", "NAME")] = None
    by_verdict: Annotated[str | None, Option("Half its passes, half its fails.", "GRADER")] = None
    seed: Annotated[int | None, Option("Default: a new one.", "N", whole_number(0, 2**62))] = None
    for_certificate: Annotated[bool, Option("Send every label to the test split.")] = False
    only: Annotated[str | None, Option("Only traces with this value, such as system=new.", "COLUMN=VALUE")] = None
    compare: Annotated[
        Sequence[str] | None, Option("Draw the same tasks from two runs.", "A B", two_names, typed_as="two")
    ] = None
    grader: Annotated[str | None, Option("With --compare. Default: the project's only one.", "GRADER")] = None
    by: _RunsBy = None
    task: _Task = None
    explore: _Explore = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.explore and self.for_certificate:
            raise JudgeflowError("--explore keeps traces out of test; --for-certificate sends them there. Give one.")
        given = [name for name, value in vars(self).items() if value]
        if self.compare:
            if name := min(
                {"since", "until", "by_verdict", "only", "for_certificate", "explore"}.intersection(given), default=None
            ):
                raise JudgeflowError(f"--compare draws from two whole runs. Leave out --{name.replace('_', '-')}.")
            return
        if name := min({"grader", "by", "task"}.intersection(given), default=None):
            raise JudgeflowError(f"--{name} is for a comparison. Add --compare A B, or leave it out.")
        if self.dataset is None:
            raise JudgeflowError("Say what to draw from: --dataset NAME, or --compare A B.")
        if self.only is not None and "=" not in self.only:
            raise JudgeflowError(f"--only {self.only}: write it as COLUMN=VALUE, such as system=new.")


@dataclass(frozen=True)
class DriftOptions(Options):
    grader: _Grader
    _: KW_ONLY
    dataset: _Dataset
    since: _Since = None
    size: Annotated[int, Option("Most traces to grade in each window.", "N", whole_number(1))] = 1000
    budget: _Budget = None


@dataclass(frozen=True)
class ServeOptions(Options):
    _: KW_ONLY
    port: Annotated[int, Option("For its own Prefect server.", "N", _A_PORT)] = 4200
    on_ready: Callable[["Serving"], None] | None = None
    otlp_port: Annotated[int | None, Option("Also receive OpenTelemetry's spans, over HTTP.", "N", _A_PORT)] = None
    otlp_host: Annotated[str, Option("Any other address needs JUDGEFLOW_OTLP_TOKEN.", "HOST")] = "127.0.0.1"
    otlp_dataset: Annotated[str, Option("The dataset that received traces join.", "NAME")] = LIVE_DATASET
    otlp_keep: Annotated[float, Option("Keep this random share of whole traces.", "SHARE", a_share)] = 1.0
    otlp_rate: Annotated[int, Option("The most spans that it takes in a second.", "N", whole_number(1))] = 10_000


@dataclass(frozen=True)
class ScheduledOptions(Options):
    schedule: str


@dataclass(frozen=True)
class OnChangeOptions(Options):
    grader: str


@dataclass(frozen=True)
class EstimateOptions(Options):
    grader: _Grader
    _: KW_ONLY
    dataset: _Dataset = "default"
    since: _Since = None
    until: _Until = None
    where: _Where = None
    by: _By = None
    task: _Task = None


@dataclass(frozen=True)
class CompareJudgesOptions(Options):
    a: Annotated[str, argument("A", "The old grader, as NAME or NAME@VERSION.")]
    b: Annotated[str, argument("B", "The new one.")]
    _: KW_ONLY
    budget: _Budget = None


@dataclass(frozen=True)
class CompareRunsOptions(Options):
    a: Annotated[str, argument("A", "The baseline: a dataset or a system.")]
    b: Annotated[str, argument("B", "The candidate.")]
    _: KW_ONLY
    grader: _Under = None
    by: _RunsBy = None
    dataset: _Within = None
    task: _Task = None


@dataclass(frozen=True)
class GateRunsOptions(Options):
    runs: Annotated[Sequence[str], arguments("[BASELINE] CANDIDATE", "Datasets or systems.")]
    _: KW_ONLY
    grader: _Under = None
    min_rate: Annotated[float | None, Option("The least pass rate.", "RATE", a_share)] = None
    margin: Annotated[float | None, Option("The largest fall allowed. Default: 0.05.", "RATE", a_share)] = None
    max_errors: Annotated[float, Option("With more errors it does not decide.", "RATE", a_share)] = 0.05
    by: _RunsBy = None
    dataset: _Within = None
    task: _Task = None
    junit: Annotated[PathLike | None, Option("Write JUnit XML.", "FILE")] = None
    markdown: _Markdown = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_one_against_a_rate = len(self.runs) == 1 and self.min_rate is not None and self.margin is None
        if len(self.runs) != 2 and not is_one_against_a_rate:
            raise JudgeflowError("Name a baseline and a candidate, or one run with --min-rate.")


@dataclass(frozen=True)
class GateJudgesOptions(Options):
    graders: Annotated[Sequence[str], arguments("GRADER...", "Default: all that need trust.")] = ()
    _: KW_ONLY
    markdown: _Markdown = None


@dataclass(frozen=True)
class RankOptions(Options):
    grader: Annotated[str | None, argument("GRADER", "Default: people's labels.")] = None
    _: KW_ONLY
    criterion: Annotated[str | None, Option("Default: the only pairwise one.", "NAME")] = None
    dataset: _Within = None
    ties: Annotated[str, Option("half a win each, or drop.", "HOW", a_word_of("half", "drop"))] = "half"


@dataclass(frozen=True)
class SqlOptions(Options):
    query: Annotated[str, argument("QUERY", "DuckDB SQL. `show tables` lists the views.")]
    _: KW_ONLY
    limit: int | None = None


@dataclass(frozen=True)
class ShowOptions(Options):
    trace_id: Annotated[str, argument("TRACE_ID", "The trace to show.")]
    _: KW_ONLY
    grader: Annotated[str | None, Option("Only this grader's verdicts.", "NAME")] = None


class _Asking(Options):
    """--criterion takes one name or several."""

    criterion: str | Sequence[str] | None
    notes: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.criterion and self.notes:
            raise JudgeflowError("--notes asks no question. Leave it out, or leave out --criterion.")

    @property
    def criteria(self) -> list[str]:
        given = [self.criterion] if isinstance(self.criterion, str) else self.criterion or ()
        return [name.strip() for names in given for name in names.split(",")]


@dataclass(frozen=True)
class ReviewOptions(_Asking):
    _: KW_ONLY
    port: Annotated[int, Option("Where it listens.", "N", _A_PORT)] = REVIEW_PORT
    by: Annotated[str | None, Option("The annotator. Default: the page asks.", "NAME")] = None
    criterion: _Questions = None
    sample: Annotated[str | None, Option("Start at this drawn sample.", "NAME")] = None
    dataset: Annotated[str | None, Option("Start at its unlabelled traces.", "NAME")] = None
    where: _Where = None
    show: Annotated[Sequence[str], Option("A metadata column to show.", "COLUMN")] = ()
    notes: _Notes = False
    host: Annotated[str, Option("For a proxy on another machine. It needs `review_url`.", "ADDRESS")] = "127.0.0.1"
    on_ready: Callable[["Reviewing"], None] | None = None


@dataclass(frozen=True)
class InviteOptions(_Asking):
    name: Annotated[str, argument("NAME", "Their labels are stored under it.")]
    _: KW_ONLY
    role: Annotated[str, Option("labeller or engineer.", "ROLE", a_word_of("labeller", "engineer"))] = "labeller"
    sample: Annotated[str | None, Option("A labeller's queue. Default: every drawn sample.", "NAME")] = None
    dataset: Annotated[str | None, Option("Instead, this dataset's unlabelled traces.", "NAME")] = None
    criterion: _Questions = None
    notes: _Notes = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.name.strip():
            raise JudgeflowError("Give the name of the person to invite.")
        if self.sample and self.dataset:
            raise JudgeflowError("A queue is a sample or a dataset. Give one of them.")
        if self.role == "engineer" and (self.sample or self.dataset or self.criterion or self.notes):
            raise JudgeflowError("An engineer's link reaches everything. Name a queue only for a labeller.")


@dataclass(frozen=True)
class RevokeOptions(Options):
    name: Annotated[str, argument("NAME", "Whose link is to stop working.")]


@dataclass(frozen=True)
class ReportOptions(Options):
    output: Annotated[PathLike, Option("Where to write it.", "FILE")] = "report.html"
    _: KW_ONLY
    traces: Annotated[bool, Option("Include the disagreements' text and evidence.")] = False


@dataclass(frozen=True)
class FailuresOptions(Options):
    grader: _Grader
    _: KW_ONLY
    dataset: _AnyDataset = None
    since: _Since = None
    until: _Until = None
    examples: Annotated[int, Option("Traces to show for each mode.", "N", whole_number(0, 100))] = 3
    markdown: Annotated[PathLike | None, Option("Write it up for the agent's developers.", "FILE")] = None


@dataclass(frozen=True)
class ThemesOptions(Options):
    grader: Annotated[str | None, argument("GRADER", "Group its evidence. Default: people's notes.")] = None
    _: KW_ONLY
    criterion: Annotated[str | None, Option("Default: the grader's, or overall.", "NAME")] = None
    dataset: _AnyDataset = None
    count: Annotated[int | None, Option("How many themes. Default: as many as fit.", "N", whole_number(1, 50))] = None
    size: Annotated[int, Option("Most texts to read.", "N", whole_number(4, 2000))] = 500
    method: Annotated[
        str | None,
        Option("model, embeddings or words: the first at hand.", "HOW", a_word_of("model", "embeddings", "words")),
    ] = None
    model: Annotated[str | None, Option("Default: the assistant in judgeflow.yaml.", "ID")] = None
    budget: _Budget = None
    dry_run: _DryRun = False


@dataclass(frozen=True)
class ImproveOptions(Options):
    grader: Annotated[str, argument("GRADER", "The grader to improve.")]
    _: KW_ONLY
    goal: Annotated[str, Option("agreement or cost.", "GOAL", flag="--for")] = "agreement"
    dry_run: _DryRun = False
    budget: _Budget = None
    concurrency: _Concurrency = None
    rounds: Annotated[int, Option("For agreement: most revisions to ask for.", "N", whole_number(0, 100))] = 8
    examples: Annotated[int, Option("For agreement: how many examples to try.", "N", whole_number(0, 50))] = 4
    writer: Annotated[
        str | None, Option("For agreement: the model that revises. Default: the assistant, or the judge's.", "ID")
    ] = None
    seed: Annotated[int, Option("For agreement: another seed is another search.", "N", whole_number(0, 2**31))] = 0
    anyway: Annotated[bool, Option("For agreement: search even if the labels are the limit.")] = False
    model: Annotated[
        _Columns | None,
        Option("For cost: a cheaper model or grader to pay for and try. Repeatable.", "NAME", typed_as="several"),
    ] = None
    margin: Annotated[float | None, Option("For cost: the most agreement to lose. Default: 0.05.", "RATE", a_share)] = (
        None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        a_word_of("agreement", "cost")("for", self.goal)
        if self.goal == "agreement" and (self.models or self.margin is not None):
            raise JudgeflowError(
                "--model and --margin go with --for cost. The model that revises a prompt is --writer."
            )
        if self.goal == "cost" and (self.writer or self.anyway):
            raise JudgeflowError("--writer and --anyway go with --for agreement. A cheaper model to try is --model.")

    @property
    def models(self) -> list[str]:
        return _each(self.model)

    @property
    def allowed_loss(self) -> float:
        return 0.05 if self.margin is None else self.margin


@dataclass(frozen=True)
class AcceptOptions(Options):
    proposal: Annotated[str, argument("PROPOSAL", "As `improve` or `themes` named it.")]


@dataclass(frozen=True)
class HistoryOptions(Options):
    grader: Annotated[str, argument("GRADER", "The grader whose versions to list.")]


@dataclass(frozen=True)
class NoteOptions(Options):
    grader: _Grader
    text: Annotated[str, argument("TEXT", "It takes the place of any earlier note.")]


@dataclass(frozen=True)
class DiffOptions(Options):
    a: Annotated[str, argument("A", "The old version, as NAME@VERSION or NAME.")]
    b: Annotated[str, argument("B", "The new one.")]


@dataclass(frozen=True)
class RestoreOptions(Options):
    version: Annotated[str, argument("NAME@VERSION", "A hash, or a number from `history` such as v2.")]
