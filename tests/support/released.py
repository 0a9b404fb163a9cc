"""What a release promises to keep: its public names, and its stores. `python -m support.released` records both."""

import inspect
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import judgeflow
from judgeflow import engine, flows, tasks
from judgeflow.cli.app import app
from judgeflow.schemas import results
from judgeflow.store.folder import FORMAT_VERSION
from support.user import User, planted

RELEASED = Path(__file__).parents[1] / "released"
STAND_IN = """
def answer(request):
    return {"evidence": "Line [2] says whether it is right.",
        "outcome": "pass" if "right." in request.message else "fail"}
"""


BY_POSITION = "by position "


def by_position(function):
    """The parameters that a caller may give without their names, in order."""
    parameters = inspect.signature(function).parameters.values()
    return [
        f"*{one.name}" if one.kind is one.VAR_POSITIONAL else one.name
        for one in parameters
        if one.kind < one.KEYWORD_ONLY
    ]


def interface():
    """Each public name, with the names that hang from it."""
    found = {"judgeflow": judgeflow.__all__, "judgeflow.flows": flows.__all__, "judgeflow.tasks": tasks.__all__}
    methods = {f"Project.{name}": one for name, one in inspect.getmembers(judgeflow.Project) if name[0] != "_"}
    functions = {
        name: getattr(judgeflow, name) for name in judgeflow.__all__ if not inspect.isclass(getattr(judgeflow, name))
    }
    methods |= {
        f"Evaluator.{name}": one
        for name, one in inspect.getmembers(judgeflow.Evaluator, inspect.isfunction)
        if name[0] != "_"
    }
    found["judgeflow.engine"] = engine.__all__
    functions |= {f"judgeflow.engine.{name}": getattr(engine, name) for name in engine.__all__}
    functions |= {
        f"{module.__name__}.{name}": getattr(module, name).fn for module in (flows, tasks) for name in module.__all__
    }
    found |= {name: list(inspect.signature(one).parameters) for name, one in (methods | functions).items()}
    classes = {name: getattr(judgeflow, name) for name in ("JudgeRequest", "Project", "Trace")}
    found |= {f"{BY_POSITION}{name}": by_position(one) for name, one in (methods | functions | classes).items()}
    groups = [("judgeflow", typer.main.get_command(app))]
    for name, command in groups:
        groups += [(f"{name} {inner}", one) for inner, one in getattr(command, "commands", {}).items()]
        found[f"$ {name}"] = [p.opts[0] for p in command.params if p.param_type_name == "option"]
    models = inspect.getmembers(results, lambda one: inspect.isclass(one) and issubclass(one, results.Result))
    found |= {
        f"json {name}": [key for key, field in model.model_fields.items() if not field.exclude]
        for name, model in models
    }
    with TemporaryDirectory() as folder:
        project = judgeflow.Project(judgeflow.init(folder).project)
        for view in (row["name"] for row in project.sql("show tables")):
            found[f"view {view}"] = [row["column_name"] for row in project.sql(f"describe {view}")]
    return found


def contents(user, views):
    return {view: sorted(user.sql(f"from {view}"), key=json.dumps) for view in views}


def in_released_columns(user, then):
    """The views of `then` as they are now, without the columns that were added since."""
    return {
        view: sorted(({column: row[column] for column in then[view][0]} for row in rows), key=json.dumps)
        for view, rows in contents(user, then).items()
    }


def write_store(folder):
    """A small project of synthetic data, through most of what writes to a store."""
    user = User(folder)
    user.run("init")
    user.write("judgeflow.yaml", "trust: {min_labels: 6, min_per_class: 2, valid_for: 9999w}")
    user.write("graders/stand_in.py", STAND_IN)
    user.write("graders/j.yaml", "{kind: judge, provider: python, model: 'stand_in.py:answer'}")
    user.write("graders/c.yaml", "{kind: contains, value: Answer}")
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: gate, checks: [c]}, {name: judge, checks: [j]}]}")
    user.add_labelled(10, 8)
    user.ingest(
        [planted("gone", "pass"), {"trace_id": "chat", "messages": [{"role": "assistant", "content": "Answer."}]}]
    )
    for command in ("calibrate j", "certify j", "grade s", "verdicts import labels.csv --grader r", "forget gone"):
        user.run(command)
    user.label_sample(2, 2, "p")
    for command in ("drift j --dataset production", "audit j --size 2"):
        user.run(command)
    views = [name for name in user.column("show tables") if name != "trust"]
    user.write("contents.json", json.dumps(contents(user, views)))
    for made_again in ("judgeflow.duckdb", "catalog-stamp"):
        (user.folder / ".judgeflow" / made_again).unlink()
    for made_again in ("locks", "schemas", "scratch"):
        shutil.rmtree(user.folder / ".judgeflow" / made_again)


if __name__ == "__main__":
    RELEASED.mkdir(exist_ok=True)
    (RELEASED / "interface.txt").write_text(
        "".join(f"{name}: {' '.join(inner)}".strip() + "\n" for name, inner in interface().items())
    )
    if not (archive := RELEASED / f"store-{FORMAT_VERSION}").with_suffix(".tar.gz").exists():
        with TemporaryDirectory() as temporary:
            write_store(temporary)
            shutil.make_archive(archive, "gztar", temporary)
