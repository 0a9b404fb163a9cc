"""`judgeflow.yaml`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from judgeflow.schemas.config import AnyCase, Config, Duration, Price, Several, SplitShares, TrustPolicy, parse_duration
from judgeflow.schemas.names import NAME_PATTERN

# Intervals count from here, so that a restart does not move them. It is a Monday.
ANCHOR = datetime(2024, 1, 1, tzinfo=UTC)
# For each job: the keys that it needs, and those that it may have.
_JOBS: dict[str, tuple[set[str], set[str]]] = {
    "ingest": ({"source"}, set()),
    "grade": ({"grader"}, {"dataset", "since", "size"}),
    "calibrate": ({"grader"}, set()),
    "revalidate": (set(), {"grader"}),
    "sample": ({"dataset", "size"}, {"since", "criterion", "grader"}),
    "drift": ({"grader", "dataset"}, {"since", "size"}),
    "push": ({"grader", "to"}, {"dataset", "since", "url"}),
    "maintain": (set(), set()),
}
_Job = Literal["ingest", "grade", "calibrate", "revalidate", "sample", "drift", "push", "maintain"]
_SOURCE_KEYS = {
    None: ("map", "format", "allow_files", "query"),
    "langfuse": ("url", "since", "until", "overlap", "environment"),
    "mlflow": ("url", "since", "until", "overlap", "experiment"),
}


def _without_a_password(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("this file is shared, so give the user and the password in environment variables")
    return url


_Address = Annotated[str, AfterValidator(_without_a_password)]
_Moment = Annotated[str, BeforeValidator(str)]  # YAML reads a bare date as one


class Source(Config):
    path: str | None = Field(default=None, description="A file or a glob, from the project's folder")
    pull: Annotated[Literal["langfuse", "mlflow"], AnyCase] | None = Field(
        default=None, description="Instead of a path: `langfuse` or `mlflow`"
    )
    dataset: str = Field(default="default", description="The dataset that its traces join")
    map: dict[str, str] = Field(default={}, description="The column for each field")
    format: str | None = Field(default=None, description="As `ingest --format`")
    allow_files: Several = Field(default=[], description="As `ingest --allow-files`")
    query: str | None = Field(default=None, description="As `ingest --query`, over each file")
    url: _Address | None = Field(default=None, description="To pull from. Default: from its usual variable")
    experiment: str | int | None = Field(default=None, description="For MLflow: its name or its id")
    environment: str | None = Field(default=None, description="For Langfuse. Default: every one")
    since: _Moment = Field(default="7d", description="Where the first pull starts: a date, or how long ago")
    until: _Moment | None = Field(default=None, description="Where pulling ends. Default: now")
    overlap: Duration = Field(default="1h", description="How far back each pull looks for what came late")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.path is None) == (self.pull is None):
            raise ValueError("give either path, or pull with langfuse or mlflow")
        if key := min(self.model_fields_set - {"path", "pull", "dataset", *_SOURCE_KEYS[self.pull]}, default=None):
            raise ValueError(f"{f'pulling from {self.pull}' if self.pull else 'a path'} does not take {key}")
        if self.pull == "mlflow" and self.experiment is None:
            raise ValueError("pulling from mlflow needs experiment")
        return self


class Schedule(Config):
    run: Annotated[_Job, AnyCase] = Field(description=", ".join(_JOBS))
    name: str | None = Field(default=None, pattern=f"^{NAME_PATTERN}$", description="Default: from what it runs")
    cron: str | None = Field(default=None, description="Five fields, such as `0 6 * * 1`")
    timezone: str = Field(default="UTC", description="Of the cron line, such as `Europe/Paris`")
    interval: Duration | None = Field(default=None, description="Instead of cron, such as `6h`")
    source: str | None = Field(default=None, description="For ingest")
    grader: str | None = Field(default=None, description="For sample, draws equally by this grader's verdict")
    dataset: str | None = Field(default=None, description="For grade, sample, drift and push")
    criterion: str | None = Field(default=None, description="For sample")
    since: Duration | None = Field(default=None, description="Only traces this recent, such as `7d`")
    size: int | None = Field(default=None, ge=1, description="How many traces to draw, or the most to grade")
    to: Annotated[Literal["langfuse", "mlflow", "otlp"], AnyCase] | None = Field(
        default=None, description="For push: `langfuse`, `mlflow` or `otlp`"
    )
    url: _Address | None = Field(default=None, description="For push. Default: from the tool's usual variable")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return "UTC" if name.upper() == "UTC" else ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("name a time zone, such as UTC or Europe/Paris") from None

    @field_validator("cron")
    @classmethod
    def _fires(cls, line: str | None) -> str | None:
        try:
            if line is not None and (len(line.split()) != 5 or not next(CronSim(line, ANCHOR), None)):
                raise CronSimError("it needs five fields, and a date that exists")
        except CronSimError as error:
            raise ValueError(f'this is not a cron line ({error}); write one like "0 6 * * 1", in quotes') from None
        return line

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.cron is None) == (self.interval is None) or (self.interval and not parse_duration(self.interval)):
            raise ValueError("give either cron or an interval longer than zero")
        needed, optional = _JOBS[self.run]
        given = set(self.job_options)
        if key := min(needed - given, default=None):
            raise ValueError(f"{self.run} needs {key}")
        if key := min(given - needed - optional, default=None):
            raise ValueError(f"{self.run} does not take {key}")
        return self

    @property
    def job_options(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude={"run", "name", "cron", "timezone", "interval"})

    @property
    def title(self) -> str:
        return self.name or "-".join(filter(None, [self.run, self.source, self.grader, self.dataset, self.to]))

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        if self.cron:
            return iter(CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))))
        step = parse_duration(self.interval or "")
        return (ANCHOR + number * step for number in count((moment - ANCHOR) // step + 1))


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError("a URL holds a secret, so put it in an environment variable and write that variable's name")
    return name


class Notification(Config):
    url_env: Annotated[str, AfterValidator(_variable_name)] = Field(
        description="The variable that holds an Apprise URL"
    )


def _compiles(pattern: str) -> str:
    try:
        if re.search(pattern, ""):
            raise ValueError("it matches empty text; make it match at least one character")
    except re.error as error:
        raise ValueError(f"this is not a regular expression ({error})") from None
    return pattern


class Redaction(Config):
    keys: bool = Field(default=False, description="Redact API keys, tokens and private keys of well-known shapes")
    emails: bool = Field(default=False, description="Redact e-mail addresses")
    cards: bool = Field(default=False, description="Redact payment card numbers")
    patterns: dict[Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")], Annotated[str, AfterValidator(_compiles)]] = (
        Field(default={}, description="Your own regular expressions, by name")
    )


def _long_enough(text: str) -> str:
    if parse_duration(text).total_seconds() < 1:
        raise ValueError("give at least 1s")
    return text


def _an_https_origin(url: str) -> str:
    """As a browser writes it."""
    if not (found := re.fullmatch(r"(https://[a-z0-9.-]+(?::\d{1,5})?)/?", url.strip().lower())):
        raise ValueError("write https:// and a host name with no path after it, such as https://review.example.com")
    return found[1].removesuffix(":443")


class AssistantConfig(Config):
    model: str = Field(description="A model id. The other keys are as a judge's")
    provider: str | None = Field(default=None, description="Default: `anthropic`")
    platform: str | None = Field(default=None, description="For `anthropic`")
    server: str | None = Field(default=None, description="For `openai-compatible`")
    base_url: str | None = Field(default=None, description="The API's address")
    api_key_env: str | None = Field(default=None, description="The environment variable that holds the key")
    effort: str | None = Field(default=None, description="The model's effort")
    max_tokens: int = Field(default=8192, ge=1, description="Longest reply, thinking included")


class ProjectConfig(Config):
    store: str | None = Field(
        default=None, description="A bucket or a shared folder, such as `s3://evals/agent`. Default: `.judgeflow`"
    )
    store_lease: Annotated[Duration, AfterValidator(_long_enough)] = Field(
        default="30s", description="How long a shared store waits for a command that has died"
    )
    split: SplitShares = SplitShares()
    trust: TrustPolicy = TrustPolicy()
    prices: dict[str, Price] = Field(default={}, description="By model id. They override the built-in table")
    unattended_budget_usd: float = Field(default=5, ge=0, description="For each scheduled or triggered job")
    revalidate_on_change: bool = Field(default=True, description="Whether `serve` revalidates a grader that changes")
    report: str | None = Field(default=".judgeflow/report.html", description="The report that each such job rewrites")
    review_url: Annotated[str, AfterValidator(_an_https_origin)] | None = Field(
        default=None, description="Where your TLS proxy serves `review`, such as `https://review.example.com`"
    )
    dask_scheduler: str | None = Field(
        default=None, description="Where `grade` runs its shards, such as `tcp://HOST:8786`"
    )
    assistant: AssistantConfig | None = Field(
        default=None, description="The model that names themes and revises prompts"
    )
    redact: Redaction = Redaction()
    retention: Duration | None = Field(default=None, description="`maintain` forgets unlabelled traces older than this")
    sources: dict[str, Source] = Field(default={}, description="Where new traces appear, by name")
    schedules: list[Schedule] = Field(default=[], description="What `serve` runs")
    notifications: list[Notification] = Field(default=[], description="Where to say that a grader needs attention")

    @property
    def lease_seconds(self) -> float:
        return parse_duration(self.store_lease).total_seconds()

    @model_validator(mode="after")
    def _schedules_fit(self) -> Self:
        titles = [schedule.title for schedule in self.schedules]
        for schedule in self.schedules:
            if titles.count(schedule.title) > 1:
                raise ValueError(f"two schedules are called {schedule.title}; give one a name")
            if schedule.source and schedule.source not in self.sources:
                raise ValueError(f'schedule {schedule.title} names the source "{schedule.source}"; add it to sources')
        return self
