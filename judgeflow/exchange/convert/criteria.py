"""Each of an eval's `testing_criteria` as a grader, and a stack that needs them all."""

import io
import json
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from judgeflow.errors import JudgeflowError
from judgeflow.exchange.convert.formula import weights
from judgeflow.exchange.convert.placeholders import NotCarried, Placeholders
from judgeflow.project.files import read_text
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Converted

Settings = dict[str, Any]

_OPERATIONS: dict[str, Settings] = {
    "eq": {"kind": "exact"},
    "ne": {"kind": "exact", "negate": True},
    "neq": {"kind": "exact", "negate": True},
    "like": {"kind": "contains"},
    "ilike": {"kind": "contains", "ignore_case": True},
}
_ADAPTER = '''

def grade_trace(trace):
    """Gives `grade` the sample and the item that it was written for."""
    import json

    try:
        output_json = json.loads(trace.output or "")
    except ValueError:
        output_json = None
    calls = [step for step in trace.steps if step.kind == "tool_call"]
    tools = [{{"function": {{"name": call.tool_name, "arguments": call.tool_arguments}}}} for call in calls]
    reference = trace.reference[0] if trace.reference and len(trace.reference) == 1 else trace.reference
    fields = {{"input": trace.input, "output": trace.output, "reference": reference, "state": trace.state}}
    item = {{key: fields[name] for key, name in {item_fields!r}.items() if fields[name] is not None}}
    sample = {{"output_text": trace.output, "output_json": output_json, "output_tools": tools}}
    return float(grade(sample, {{**trace.metadata.get("item", trace.metadata), **item}}))
'''


def convert_criteria(workspace: Workspace, path: Path, columns: Mapping[str, str]) -> Converted:
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise JudgeflowError(f"{path} is not valid JSON: {error}") from error
    criteria = document.get("testing_criteria", [document]) if isinstance(document, dict) else document
    if not isinstance(criteria, list) or not criteria or not all(isinstance(c, dict) and "type" in c for c in criteria):
        raise JudgeflowError(f"{path} should hold an eval with testing_criteria, a list of criteria, or one of them.")
    with workspace.snapshot() as snapshot:
        nested = snapshot.count("(FROM traces WHERE json_type(metadata, 'item') = 'OBJECT' LIMIT 1)")
    converter = _Converter(Placeholders(columns, nested=nested > 0))
    names = [converter.add(criterion) for criterion in criteria]
    if len(names) > 1 and all(names):
        converter.write(converter.free_name(path.stem), {"kind": "stack", "stages": [{"name": "all", "checks": names}]})
    elif len(names) > 1:
        converter.not_carried.append("The eval as a whole: a stack of the rest would pass more than it did.")
    files = {workspace.root / "graders" / name: text for name, text in converter.files.items()}
    if taken := [file.name for file, text in files.items() if file.exists() and read_text(file) != text]:
        raise JudgeflowError(f"graders/ already has {', '.join(taken)}. Rename or remove them; nothing was written.")
    for file, text in files.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
    return Converted(
        files=[f"graders/{name}" for name in converter.files],
        graders=[name.removesuffix(".yaml") for name in converter.files if name.endswith(".yaml")],
        not_carried=converter.not_carried,
    )


class _Converter:
    def __init__(self, placeholders: Placeholders) -> None:
        self.files: dict[str, str] = {}
        self.not_carried: list[str] = []
        self._placeholders = placeholders
        self._names: set[str] = set()

    def free_name(self, title: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60] or "grader"
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in self._names)
        self._names.add(name)
        return name

    def write(self, name: str, settings: Settings) -> None:
        text = io.StringIO()
        YAML().dump(settings, text)
        self.files[f"{name}.yaml"] = text.getvalue()

    def add(self, criterion: Settings) -> str | None:
        name = self.free_name(str(criterion.get("name") or criterion.get("type")))
        try:
            self.write(name, self._settings(name, criterion))
        except NotCarried as error:
            self.not_carried.append(f"{name}: {error}.")
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            self.not_carried.append(f"{name}: a key is missing or has a value that is not known ({error}).")
        return name if f"{name}.yaml" in self.files else None

    def _settings(self, name: str, criterion: Settings) -> Settings:
        match criterion["type"]:
            case "string_check":
                return _OPERATIONS[criterion["operation"]] | self._placeholders.operands(criterion)
            case "text_similarity":
                metric = criterion["evaluation_metric"].removesuffix("_match")
                settings = {"kind": "similarity", "metric": metric, **self._placeholders.operands(criterion)}
                self.not_carried.append(
                    f"{name}: the exact scores, since the tokenizer or model differs. Calibrate it."
                )
                return settings | {"threshold": self._threshold(name, criterion, 0.5)}
            case "label_model":
                labels = {"labels": criterion["labels"], "passing": criterion["passing_labels"]}
                return {"kind": "label", **labels, **self._judge(name, criterion)}
            case "score_model":
                low, high = criterion.get("range") or (0, 1)
                settings = {"kind": "score", "range": [low, high], **self._judge(name, criterion)}
                return settings | {"threshold": self._threshold(name, criterion, (low + high) / 2)}
            case "python":
                file = f"{name.replace('-', '_')}_grader.py"
                adapter = _ADAPTER.format(item_fields=self._placeholders.item_fields)
                self.files[file] = criterion["source"].rstrip() + "\n" + adapter
                self.not_carried.append(f"{name}: its sandbox and packages. Read {file}: it runs with your privileges.")
                threshold = self._threshold(name, criterion, 0.5)
                return {"kind": "python", "function": f"{file}:grade_trace", "threshold": threshold, "range": [0, 1]}
            case "multi":
                return self._multi(name, criterion)
        raise NotCarried(f'the type "{criterion["type"]}" is not known')

    def _judge(self, name: str, criterion: Settings) -> Settings:
        self.files[f"{name}.md"] = self._placeholders.prompt(criterion["input"])
        self.not_carried.append(
            f"{name}: the roles of its messages. They are one prompt, sent with the criterion's rule."
        )
        given = {key: value for key, value in (criterion.get("sampling_params") or {}).items() if value is not None}
        ours = {"max_completions_tokens": "max_tokens", "reasoning_effort": "effort", "temperature": "temperature"}
        if lost := [key for key in given if key not in ours]:
            self.not_carried.append(f"{name}: {', '.join(lost)}.")
        settings = {"provider": "openai-compatible", "model": criterion["model"], "prompt": f"{name}.md"}
        return settings | {ours[key]: value for key, value in given.items() if key in ours}

    def _multi(self, name: str, criterion: Settings) -> Settings:
        members = {key: self.add({**inner, "name": f"{name} {key}"}) for key, inner in criterion["graders"].items()}
        factors = weights(criterion["calculate_output"])
        if lost := [key for key in factors if not members.get(key)]:
            raise NotCarried(f"its formula needs {', '.join(lost)}")
        if scaled := [key for key in factors if list(criterion["graders"][key].get("range") or (0, 1)) != [0, 1]]:
            raise NotCarried(f"a stack weighs scores from 0 to 1, and {', '.join(scaled)} has another range")
        total = sum(factors.values())
        threshold = round(self._threshold(name, criterion, total / 2) / total, 9)
        by_name = {members[key]: round(factor, 9) for key, factor in factors.items()}
        stage = {"name": "weighted", "checks": list(by_name), "pass": {"weights": by_name, "threshold": threshold}}
        return {"kind": "stack", "stages": [stage]}

    def _threshold(self, name: str, criterion: Settings, middle: float) -> float:
        if criterion.get("pass_threshold") is None:
            self.not_carried.append(f"{name}: it had no pass_threshold, so it passes from the middle of its range.")
            return middle
        return float(criterion["pass_threshold"])
