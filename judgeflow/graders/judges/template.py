"""A user's prompt as a sandboxed Jinja template, with its placeholders known before any call."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, UndefinedError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.schemas.records import CannotGrade
from judgeflow.traces.binary import text_without_binary

_RAW_BLOCK_OR_COMMENT = re.compile(
    r"(\{%[-+]?\s*raw\b.*?\bendraw\s*[-+]?%\})|^[ \t]*\{#(?:(?!#\}).)*#\}[ \t]*(?:\n|\Z)|[ \t]*\{#.*?#\}",
    re.DOTALL | re.MULTILINE,
)
_TAG = re.compile(r"</?([A-Za-z_][\w.-]*)")


class _Absent(StrictUndefined):
    """Printing a field that the trace lacks is an error, but `{% if reference %}` may test for it."""

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


class Several(list[str]):
    """References print one to a line, and can still be looped over."""

    def __str__(self) -> str:
        return "\n".join(self)


def as_text(value: object) -> str:
    if isinstance(value, dict | list) and not isinstance(value, Several):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def tag_guard(tags: set[str]) -> Callable[[object], str]:
    """A function that prints a value with no base64, and so that it cannot open or close any of these tags."""
    names = "|".join(map(re.escape, sorted(tags)))
    opening = re.compile(rf"<(?=\s*(?:/\s*)?(?:{names})(?![\w.-]))", re.IGNORECASE)
    return lambda value: opening.sub("&lt;", text_without_binary(as_text(value)))


class Template:
    """`text` is the prompt without its comments: what is hashed is exactly what is rendered."""

    def __init__(self, source: str, where: str, placeholders: Sequence[str], own_tags: set[str]) -> None:
        self.text = _RAW_BLOCK_OR_COMMENT.sub(lambda match: match[1] or "", source).strip()
        self.guard = tag_guard(own_tags | set(_TAG.findall(self.text)))
        environment = ImmutableSandboxedEnvironment(
            undefined=_Absent, finalize=self.guard, trim_blocks=True, lstrip_blocks=True
        )
        environment.globals.clear()
        try:
            tree = environment.parse(source)  # with its comments, so that line numbers are the file's
            self.fields = meta.find_undeclared_variables(tree)
            self._template = environment.from_string(self.text)
        except TemplateSyntaxError as error:
            raise JudgeflowError(
                f"{where}, line {error.lineno}: {error.message}\n"
                "A prompt is a Jinja template. Put braces that are plain text between {% raw %} and {% endraw %}."
            ) from error
        if name := min(self.fields - set(placeholders), default=None):
            raise JudgeflowError(f'{where}: there is no placeholder "{name}". {suggest(name, placeholders)}')
        self.metadata_fields = _named_metadata(tree, where)

    def render(self, values: Mapping[str, object], metadata: Mapping[str, Any]) -> str:
        """Only the metadata fields that the template names are in its reach."""
        named = {name: metadata[name] for name in self.metadata_fields if metadata.get(name) is not None}
        present = {name: value for name, value in values.items() if value is not None}
        try:
            return self._template.render(present, metadata=SimpleNamespace(**named))
        except UndefinedError as error:
            absent = sorted(self.fields - {"metadata", *present})
            absent += [f"metadata.{name}" for name in self.metadata_fields if name not in named]
            raise CannotGrade(
                "missing_field", f"The prompt needs {' or '.join(absent) or error}, which this trace lacks."
            ) from error
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise CannotGrade("template", f"The prompt failed on this trace: {error}") from error


def _named_metadata(tree: nodes.Template, where: str) -> list[str]:
    def is_metadata(node: nodes.Node) -> bool:
        return isinstance(node, nodes.Name) and node.name == "metadata"

    names = [node.attr for node in tree.find_all(nodes.Getattr) if is_metadata(node.node)]
    names += [
        str(node.arg.value)
        for node in tree.find_all(nodes.Getitem)
        if is_metadata(node.node) and isinstance(node.arg, nodes.Const)
    ]
    if len(names) < sum(map(is_metadata, tree.find_all(nodes.Name))):
        raise JudgeflowError(
            f"{where}: metadata may hold the human label, so a prompt cannot take all of it. "
            "Name each field, as in {{ metadata.policy }}."
        )
    return sorted(set(names))
