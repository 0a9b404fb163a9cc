"""Writes the reference pages from the product itself. `make docs` runs this, and a test checks the result."""

import inspect
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import judgeflow
from judgeflow import engine
from judgeflow.cli.app import app

DOCS = Path(__file__).parents[2] / "docs"
MARK = "<!-- `make docs` writes the rest of this page. -->\n"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in line) + " |" for line in lines)


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
            continue
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p not in arguments and p.opts != ["--json"]]
        usage = [p.metavar if p.required else f"[{p.metavar}]" for p in arguments]
        yield f"## `{' '.join([prefix + name, *usage])}`\n\n{inspect.cleandoc(command.help)}"
        rows = [(f"`{p.metavar}`", p.help, _default(p)) for p in arguments]
        rows += [(f"`{' '.join(filter(None, [p.opts[0], p.metavar]))}`", p.help, _default(p)) for p in options]
        if rows:
            yield table(("", "Meaning", "Default"), rows)


def _default(parameter):
    return "required" if parameter.required else f"`{parameter.default}`" if parameter.default else ""


def settings(project):
    schemas = {path.stem: json.loads(path.read_text()) for path in project.schemas()}
    for title, name in (("judgeflow.yaml", "judgeflow"), ("criteria/NAME.yaml", "criterion")):
        yield f"## `{title}`\n\n" + _keys(schemas[name], schemas[name].get("$defs", {}))
    yield "## `graders/transcribers/NAME.yaml`\n\n" + _keys(schemas["transcriber"], {})
    definitions = schemas["grader"]["$defs"]
    kinds = {
        case["if"]["properties"]["kind"]["const"]: definitions[case["then"]["$ref"].rpartition("/")[2]]
        for case in schemas["grader"]["allOf"]
    }
    shared = {k: v for k, v in kinds["sql"]["properties"].items() if all(k in s["properties"] for s in kinds.values())}
    yield "## `graders/NAME.yaml`\n\nEvery kind takes these keys.\n\n" + _keys(
        {"properties": shared, "required": ["kind"]}, {}
    )
    # Each key stands once, under the kinds that take it.
    takers = {}
    for kind, schema in kinds.items():
        own = {key: value for key, value in schema["properties"].items() if key not in shared}
        for row in _key_rows({**schema, "properties": own}, definitions, ""):
            takers.setdefault(row, []).append(kind)
    for group in dict.fromkeys(map(tuple, takers.values())):
        rows = [row for row, names in takers.items() if tuple(names) == group]
        yield f"### {', '.join(f'`{kind}`' for kind in group)}\n\n" + table(("Key", "Meaning", "Default"), rows)


def _keys(schema, definitions):
    return table(("Key", "Meaning", "Default"), _key_rows(schema, definitions, ""))


def _key_rows(schema, definitions, prefix):
    for key, field in schema["properties"].items():
        nested = [definitions[name] for name in re.findall(r'"#/\$defs/(\w+)"', json.dumps(field))]
        nested = [model for model in nested if "properties" in model]
        default = field.get("default")
        shown = "" if nested or default in (None, "", [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        if "description" in field or not nested:
            required = key in schema.get("required", ())
            yield f"`{prefix}{key}`", field.get("description", ""), "required" if required else shown
        for model in nested:
            yield from _key_rows(model, definitions, f"{prefix}{key}.")


def views(project):
    names = [row["name"] for row in project.sql("show tables")]
    columns = {name: ", ".join(f"`{row['column_name']}`" for row in project.sql(f"describe {name}")) for name in names}
    yield "## Columns\n\n" + table(("View", "Columns"), [(f"`{name}`", listed) for name, listed in columns.items()])


def python():
    named = {f"judgeflow.{name}": getattr(judgeflow, name) for name in judgeflow.__all__}
    named |= {f"judgeflow.engine.{name}": getattr(engine, name) for name in engine.__all__}
    named |= {f"Project.{name}": value for name, value in inspect.getmembers(judgeflow.Project) if name[0] != "_"}
    rows = []
    for name, function in named.items():
        if inspect.isfunction(function):
            signature = inspect.signature(function)
            parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
            returns = re.sub(r"\b(?:\w+\.)+", "", inspect.formatannotation(signature.return_annotation)).strip("'")
            rows.append(
                (
                    f"`{name}{inspect.Signature(parameters)}`",
                    f"`{returns}`",
                    inspect.getdoc(function).partition("\n")[0],
                )
            )
    yield "## Functions and methods\n\n" + table(("Call", "Returns", "What it does"), rows)


def pages():
    with TemporaryDirectory() as folder:
        project = judgeflow.Project(judgeflow.init(folder).project)
        generated = {"commands": commands(), "settings": settings(project), "views": views(project), "python": python()}
        for name, sections in generated.items():
            path = DOCS / f"{name}.md"
            yield path, path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
