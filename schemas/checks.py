"""The files of code checks and similarity metrics."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from judgeflow.schemas.config import AnyCase, Config, Several, listed
from judgeflow.schemas.graders import CanTranscribe, GraderConfig

# A relative tolerance this small is for floating point, so it never makes two whole numbers equal.
ROUNDING_ERROR = 1e-9
FIELDS = ("output", "input", "reference", "state", "messages", "output_1", "output_2")
TRANSCRIPTS = ("transcript", "transcript.user", "transcript.assistant")


def _known_field(name: str) -> str:
    if name not in FIELDS and not re.fullmatch(r"(metadata|state)(\.[^.]+)+", name):
        raise ValueError(f"name one of {', '.join([*FIELDS, *TRANSCRIPTS])}, or any other column as metadata.NAME")
    return name


FieldName = Annotated[str, AfterValidator(_known_field)]
_FieldOrTranscript = Annotated[str, AfterValidator(lambda name: name if name in TRANSCRIPTS else _known_field(name))]


class Extraction(Config):
    take: Annotated[Literal["after_thinking", "last_line", "boxed", "code_block"] | None, AnyCase] = Field(
        default=None,
        description="`after_thinking`, `last_line`, the last `boxed` or the last `code_block`. Write the word alone",
    )
    regex: str | None = Field(default=None, description="A pattern")
    group: Annotated[int, Field(ge=0)] | str | None = Field(
        default=None, description="Its group. Default: the first, or else the whole match"
    )
    match: Annotated[Literal["first", "last"], AnyCase] = Field(default="first", description="`first` or `last`")
    json_path: str | None = Field(default=None, alias="json", description="A JSON path, such as `$.answer`")
    css: str | None = Field(default=None, min_length=1, description="A CSS selector, over HTML")
    attribute: str | None = Field(default=None, description="With `css`: take this attribute of the element")
    read: Annotated[Literal["text", "html", "count"], AnyCase] = Field(
        default="text", description="With `css`: the element's `text`, its `html`, or the `count` of those that match"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: object) -> object:
        return {"take": value.replace("-", "_")} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.take, self.regex, self.json_path, self.css].count(None) != 3:
            raise ValueError(
                "write after_thinking, last_line, boxed, code_block, {regex: PATTERN}, {json: PATH} or, in quotes, "
                "{css: 'SELECTOR'}"
            )
        of_an_element = self.model_fields_set & {"attribute", "read"}
        if len(of_an_element) > (1 if self.css else 0):
            raise ValueError("attribute and read go with css, and only one of them")
        return self


AFTER_THINKING = Extraction(take="after_thinking")


class ReadsField(CanTranscribe):
    field: _FieldOrTranscript = Field(
        default="output", description="What it reads: a field, `metadata.NAME` or, with a transcriber, `transcript`"
    )
    extract: Annotated[list[Extraction], BeforeValidator(listed)] = Field(
        default=[], description="The part to take first, or a list of steps"
    )

    @property
    def steps(self) -> list[Extraction]:
        return self.extract

    def ends_with(self, take: str) -> bool:
        return bool(self.extract) and self.extract[-1].take == take

    @property
    def fields_read(self) -> list[str]:
        return [self.field]

    @model_validator(mode="after")
    def _reads_its_transcript(self) -> Self:
        reads_one = any(name in TRANSCRIPTS for name in self.fields_read)
        if reads_one and not self.transcriber:
            raise ValueError("it reads a transcript, so name its transcriber, a file in graders/transcribers/")
        if self.transcriber and not reads_one:
            raise ValueError(f"it has a transcriber, and reads {self.field}; set field to {' or '.join(TRANSCRIPTS)}")
        return self


class Compares(ReadsField):
    against: _FieldOrTranscript = Field(default="reference", description="The field to compare with")
    value: Several = Field(default=[], description="Fixed text to compare with instead, or a list")

    @property
    def fields_read(self) -> list[str]:
        return [self.field, self.against]

    @model_validator(mode="after")
    def _one_reference(self) -> Self:
        if self.value and self.against != "reference":
            raise ValueError("give against or value, not both")
        return self


_NEGATE = Field(default=False, description="Pass when it does not match")
_IGNORE_CASE = Field(default=False, description="Ignore letter case")


class ExactConfig(Compares):
    negate: bool = _NEGATE


class Normalizing(Config):
    lowercase: bool = Field(default=True, description="Ignore letter case")
    punctuation: bool = Field(default=True, description="Drop punctuation and ASCII symbols")
    articles: bool = Field(default=True, description="Drop a, an and the")
    whitespace: bool = Field(default=True, description="Drop extra space")


class NormalizedConfig(Normalizing, ExactConfig):
    pass


class ContainsConfig(ExactConfig):
    ignore_case: bool = _IGNORE_CASE
    normalize: Annotated[Normalizing | None, BeforeValidator(lambda v: {} if v is True else v or None)] = Field(
        default=None, description="`true` normalises both sides first; or turn its steps off one by one"
    )
    match: Annotated[Literal["any", "all"], AnyCase] = Field(default="any", description="`any` or `all` of a list")
    whole_words: bool = Field(default=False, description="Do not find it inside a longer word or number")


class RegexConfig(ReadsField):
    pattern: str = Field(min_length=1, description="A Python regular expression, found anywhere in the text")
    negate: bool = _NEGATE
    ignore_case: bool = _IGNORE_CASE


class Tolerance(Config):
    rel_tol: float = Field(default=ROUNDING_ERROR, ge=0, description="Allowed difference, as a share of the reference")
    abs_tol: float = Field(default=0, ge=0, description="Allowed difference")


class NumericConfig(Tolerance, Compares):
    number: Annotated[Literal["last", "first"], AnyCase] = Field(default="last", description="`last` or `first`")
    decimal: Annotated[Literal["point", "comma"], AnyCase] = Field(
        default="point", description="`comma` reads 1.234,5 in the text. References still use a point"
    )


class ReadsFinalAnswer(Compares):
    extract: Annotated[list[Extraction], BeforeValidator(listed)] = Field(
        default=[AFTER_THINKING],
        description="The part to take first, after the thinking. `[]` reads the thinking too",
    )

    @property
    def steps(self) -> list[Extraction]:
        is_as_written = not self.extract or AFTER_THINKING in self.extract
        return self.extract if is_as_written else [AFTER_THINKING, *self.extract]


def _letters(given: object) -> object:
    return re.sub(r"[\s,]", "", "".join(map(str, given))).upper() if isinstance(given, str | list) else given


class ChoiceConfig(ReadsFinalAnswer):
    options: Annotated[str, BeforeValidator(_letters)] = Field(
        default="ABCDEFGHIJ", pattern="^[A-Z]{2,}$", description="The letters that name options"
    )
    match: Annotated[Literal["any", "all"] | None, AnyCase] = Field(
        default=None, description="Where the reference is a list: `all` of it must be chosen, or `any` one is right"
    )


class MathConfig(ReadsFinalAnswer):
    timeout_seconds: int = Field(default=5, ge=1, description="Longest time to compare one answer")


class ComparesJson(Tolerance, Compares):
    ignore: Several = Field(default=[], description="Paths such as `orders.*.updated`, or a key at any depth")


class JsonConfig(ComparesJson):
    json_schema: str | dict[str, Any] | None = Field(
        default=None, alias="schema", description="A JSON Schema, or its file beside this one"
    )
    compare: bool = Field(default=True, description="`false` stops after the schema")
    fenced: bool = Field(default=True, description="`false` fails JSON that is inside a code block")
    extra_keys: bool = Field(default=False, description="Allow keys that the reference lacks")


class StateConfig(ComparesJson):
    field: FieldName = Field(default="state", description="The field that holds the final state")
    goal_file: str | None = Field(default=None, description="One goal for all traces: a JSON or SQLite file")
    initial: FieldName | None = Field(default=None, description="The field that holds the state before the agent began")
    initial_file: str | None = Field(default=None, description="One initial state for all traces")
    check: Annotated[Literal["all", "goals", "collateral"], AnyCase] = Field(
        default="all", description="Fail on `all` differences, or on missed `goals` or `collateral` changes alone"
    )

    @model_validator(mode="after")
    def _has_a_baseline(self) -> Self:
        if self.check == "collateral" and not (self.initial or self.initial_file):
            raise ValueError("a collateral change is a change from the initial state: give initial or initial_file")
        return self


class Earlier(Config):
    tool: str = Field(description="The tool that must come first")
    same: Several = Field(default=[], description="Arguments that both calls must share")
    succeeded: bool = Field(default=False, description="Its result must not be an error")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"tool": value} if isinstance(value, str) else value


_Count = Annotated[int, Field(ge=0)] | None


class ToolsConfig(GraderConfig):
    forbid: Several = Field(default=[], description="Tools that must not be called")
    require: Several = Field(default=[], description="Tools that must be called")
    min_calls: _Count = Field(default=None, description="Fewest calls")
    max_calls: _Count = Field(default=None, description="Most calls")
    require_before: dict[str, Annotated[list[Earlier], BeforeValidator(listed)]] = Field(
        default={}, description="For a tool, what must be called before it"
    )
    require_after: dict[str, str] = Field(default={}, description="For a tool, what must follow its last call")
    max_repeats: _Count = Field(default=None, description="Most calls with the same tool and arguments")
    schemas: dict[str, str | dict[str, Any]] = Field(
        default={}, description="For a tool, the JSON Schema of its arguments, or its file"
    )
    protected_paths: Several = Field(default=[], description="Globs that no argument may name")
    protect_from: Several = Field(default=[], description="The tools that those apply to. Default: all")
    max_tool_errors: _Count = Field(
        default=None, description="Most results that are marked as errors, or start with one"
    )
    finished: bool = Field(default=False, description="The agent ends with an answer, and `metadata.error` is empty")
    ignore_unread: Several = Field(
        default=[], description="Keys and block types that `ingest` did not understand, and that hold no call"
    )

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.model_dump(
            exclude_defaults=True, exclude={*GraderConfig.model_fields, "protect_from", "ignore_unread"}
        ):
            raise ValueError("it has no constraint, so it would pass everything; add one, such as max_calls")
        return self


class SqlConfig(CanTranscribe):
    expression: str = Field(description="True or false, over the columns of `traces` and the list `steps`")


class PythonConfig(CanTranscribe):
    function: str = Field(description="`FILE.py:FUNCTION`. It is given a `judgeflow.Trace`")
    threshold: float = Field(default=0.5, description="The least score that passes, if it returns a number")
    range: tuple[float, float] | None = Field(
        default=None, description="Its lowest and highest score, for a weighted stage to use the score"
    )
    depends_on: Several = Field(default=[], description="Text files that it reads, so that they count in the version")
    concurrency: int | None = Field(
        default=None,
        ge=1,
        le=512,
        description="Calls at once. Default: one, or one on each core in a long job. Not part of the version",
    )


_Metric = Literal[
    "fuzzy", "bleu", "gleu", "meteor", "rouge_1", "rouge_2", "rouge_3", "rouge_4", "rouge_5", "rouge_l",
    "cosine", "bertscore", "wer",
]  # fmt: skip


class SimilarityConfig(Compares):
    metric: Annotated[_Metric, BeforeValidator(lambda name: str(name).lower().replace("-", "_"))] = Field(
        description="fuzzy, bleu, gleu, meteor, rouge_1 to rouge_5, rouge_l, cosine, bertscore or wer (word error rate)"
    )
    threshold: float = Field(
        ge=-1, le=1, description="The least score that passes, up to 1. For wer, the highest rate that passes"
    )
    model: str | None = Field(default=None, description="For cosine and bertscore: a Hugging Face id, or a folder")
    layer: int | None = Field(default=None, ge=1, description="For bertscore with a model that it does not know")
    synonyms: bool = Field(default=False, description="For meteor: use NLTK's WordNet, which you download")

    @property
    def less_is_better(self) -> bool:
        return self.metric == "wer"


class TestsConfig(ReadsField):
    tests: str | None = Field(default=None, description="A file of hidden tests or, with `repo`, a folder of them")
    tests_field: FieldName | None = Field(default=None, description="The field that holds each trace's own tests")
    prefix_field: FieldName | None = Field(default=None, description="The field with code that the output continues")
    entry_point_field: FieldName | None = Field(
        default=None, description="The field that names the function for `check(candidate)`"
    )
    repo: str | None = Field(default=None, description="A folder to copy and patch. The output is then a diff")
    command: str = Field(
        default="python -m pytest -q -p no:cacheprovider --continue-on-collection-errors --junitxml={report}",
        description="With `repo`: runs the tests, and writes JUnit XML to `{report}`",
    )
    fail_to_pass: list[str] | FieldName = Field(default=[], description="Tests that it must mend, or their field")
    pass_to_pass: list[str] | FieldName = Field(default=[], description="Tests that it must not break, or their field")
    protected: Several = Field(default=[], description="More globs that a patch must not touch")
    sandbox: Annotated[Literal["bubblewrap", "none"], AnyCase] = Field(
        default="bubblewrap", description="`none` runs the code with your privileges and your network"
    )
    read_only: Several = Field(default=[], description="More folders that the sandbox can read, such as a toolchain")
    timeout_seconds: float = Field(default=30, gt=0, description="The longest that the tests may take")
    memory_mb: int = Field(default=2048, ge=64, description="Most memory for each process, and for files")
    output_kb: int = Field(default=1024, ge=1, description="Most printed output")
    concurrency: int = Field(default=2, ge=1, le=512, description="Traces at once. Not part of the version")

    @model_validator(mode="after")
    def _has_tests(self) -> Self:
        if self.repo and not self.fail_to_pass:
            raise ValueError("give fail_to_pass, or a patch that changes nothing would pass")
        if self.repo and (self.tests_field or self.prefix_field or self.entry_point_field):
            raise ValueError("with repo, the hidden tests are a folder, named by tests")
        if not self.repo and bool(self.tests) == bool(self.tests_field):
            raise ValueError("give one of tests (a file) and tests_field, or a repo")
        return self
