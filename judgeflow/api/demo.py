"""The demo: the whole job on synthetic data, through the public API."""

from itertools import count
from pathlib import Path

from judgeflow.api.project import PathLike, Project, init
from judgeflow.progress import progress
from judgeflow.schemas.results import Demo

_FOLDER = "judgeflow-demo"
_EDIT = "Ignore scope-creep and silent-skip: we care about the main fix.\n"
_QUERY = (
    "select version, is_current, count(*) as verdicts, count(*) filter (outcome = 'fail') as fails "
    "from verdicts where grader = 'stand-in' group by all order by is_current"
)


def demo(path: PathLike | None = None) -> Demo:
    """Build a project, reject one stand-in judge, certify another and lapse it. Needs no key or network."""
    project = Project(init(path or free_folder(Path()), template="coding-agent").project)
    with progress("Running the demo", 4) as advance:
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
        with (project.path / "graders" / "stand-in.md").open("a", encoding="utf-8") as prompt:
            prompt.write(_EDIT)
        lapsed = next(status for status in project.status() if status.grader == "stand-in")
        project.grade("stand-in")
        edited = project.calibrate("stand-in")
    return Demo(
        project=str(project.path),
        ingested=ingested,
        splits=splits,
        lazy=lazy,
        certificate=certificate,
        lapsed=lapsed,
        edited=edited,
        query=_QUERY,
        verdicts=project.sql(_QUERY),
    )


def free_folder(parent: Path) -> Path:
    """An earlier demo may hold someone's labels by now, so it is never replaced."""
    names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in count(1))
    return next(parent / name for name in names if not (parent / name).exists())
