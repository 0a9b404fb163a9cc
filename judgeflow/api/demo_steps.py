"""The demo: the whole job on synthetic data, through the public API."""

from pathlib import Path

from judgeflow.api.project import Project, init
from judgeflow.data import coding_agent
from judgeflow.data.starters import Record, as_files
from judgeflow.progress import progress
from judgeflow.schemas.options import PathLike
from judgeflow.schemas.results import Demo, Drift, Sampled

_EDIT = "Ignore scope-creep and silent-skip: we care about the main fix.\n"
_QUERY = (
    "select version, is_current, count(*) as verdicts, count(*) filter (outcome = 'fail') as fails "
    "from verdicts where grader = 'stand-in' group by all order by is_current"
)


def run_demo(path: PathLike) -> Demo:
    project = Project(init(path, template="coding-agent").project)
    with progress("Running the demo", 5) as advance:
        ingested = project.ingest(project.path / "data" / "traces.jsonl")
        project.import_labels(project.path / "data" / "labels.csv", sampling="by-label")
        splits = project.split()
        advance(1)
        lazy = project.certify("lazy")
        advance(1)
        project.calibrate("stand-in")
        certificate = project.certify("stand-in")
        project.grade("stand-in")
        advance(1)
        prompt = project.path / "graders" / "stand-in.md"
        original = prompt.read_text(encoding="utf-8")
        prompt.write_text(original + _EDIT, encoding="utf-8")
        lapsed = next(status for status in project.status() if status.grader == "stand-in")
        project.grade("stand-in")
        edited = project.calibrate("stand-in")
        verdicts = project.sql(_QUERY)
        advance(1)
        prompt.write_text(original, encoding="utf-8")
        weeks, sample = _weeks_in_production(project)
    return Demo(
        project=str(project.path),
        ingested=ingested,
        splits=splits,
        lazy=lazy,
        certificate=certificate,
        lapsed=lapsed,
        edited=edited,
        query=_QUERY,
        verdicts=verdicts,
        weeks=weeks,
        sample=sample,
        gate=project.gate_judges("stand-in"),
        report=project.report(project.path / "report.html").file,
    )


def _weeks_in_production(project: Project) -> tuple[list[Drift], Sampled]:
    """A week like the labelled runs, then one in which a new agent fails more, in ways that the judge cannot see."""

    def written(week: int, runs: list[tuple[Record, Record]]) -> list[Path]:
        files = {project.path / name: text for name, text in as_files(runs, f"data/week-{week}-").items()}
        for path, text in files.items():
            path.write_text(text, encoding="utf-8", newline="")
        return list(files)

    usual = coding_agent.generate(seed=3, first=1001)
    shifted = coding_agent.generate(passes=30, each_fault=40, seed=4, disguised=0.45, first=2001)
    weeks = []
    for week, runs in enumerate((usual, shifted), start=1):
        project.ingest(written(week, runs)[0], dataset="production")
        weeks.append(project.drift("stand-in", dataset="production"))
    sample = project.sample(dataset="production", size=80, since=shifted[0][0]["time"], seed=1)
    project.import_labels(written(3, [run for run in shifted if run[0]["trace_id"] in sample.trace_ids])[1])
    return [*weeks, project.drift("stand-in", dataset="production")], sample
