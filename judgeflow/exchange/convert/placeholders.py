"""The `item` and `sample` placeholders, as fields of a trace."""

import json
import re
from collections.abc import Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_OWN_COLUMNS = ("input", "output", "reference", "state")


class NotCarried(Exception):
    """Why a criterion has no equal."""


class Placeholders:
    def __init__(self, columns: Mapping[str, str], *, nested: bool) -> None:
        """`nested`: the traces were ingested as OpenAI's rows, each with its `item` object."""
        self._prefix = "metadata.item." if nested else "metadata."
        named = {field: column.removeprefix("item.") for field, column in columns.items() if field in _OWN_COLUMNS}
        self.item_fields = {
            column: field for field, column in ({f: f for f in _OWN_COLUMNS if not nested} | named).items()
        }

    def field(self, placeholder: str) -> str:
        if placeholder == "sample.output_text":
            return "output"
        namespace, _, key = placeholder.partition(".")
        if namespace != "item" or not re.fullmatch(r"\w+(\.\w+|\[\d+\])*", key):
            raise NotCarried(f"no field of a trace is {{{{ {placeholder} }}}}")
        return self.item_fields.get(key) or self._prefix + re.sub(r"\[(\d+)\]", r".\1", key)

    def operands(self, criterion: dict[str, Any]) -> dict[str, Any]:
        """The settings for what a check reads, and what it compares with."""
        text, wanted = (_PLACEHOLDER.fullmatch(criterion[key].strip()) for key in ("input", "reference"))
        if (
            not text
            or "}}" in text[1]
            or (wanted and "}}" in wanted[1])
            or (not wanted and "{{" in criterion["reference"])
        ):
            raise NotCarried("its input or reference mixes text and placeholders; write a sql grader for it")
        if text[1].startswith("sample.output_json"):
            reads: dict[str, Any] = {"extract": {"json": "$" + text[1].removeprefix("sample.output_json")}}
        else:
            reads = {"field": self.field(text[1])}
        return reads | ({"against": self.field(wanted[1])} if wanted else {"value": criterion["reference"]})

    def prompt(self, messages: list[dict[str, Any]]) -> str:
        pieces = _PLACEHOLDER.split("\n\n".join(_text(message["content"]) for message in messages))
        return (
            "".join(self._jinja(piece) if number % 2 else _inert(piece) for number, piece in enumerate(pieces)) + "\n"
        )

    def _jinja(self, placeholder: str) -> str:
        name, *keys = self.field(placeholder).split(".")
        return "{{ " + name + "".join(f"[{key if key.isdecimal() else json.dumps(key)}]" for key in keys) + " }}"


def _inert(text: str) -> str:
    return re.sub(r"\{[{%#]", lambda opening: f"{{{{ '{opening[0]}' }}}}", text)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict) and "text" not in content:
        raise NotCarried(f"its prompt holds an {content.get('type')} block; put the file in the trace's attachments")
    return str(content["text"] if isinstance(content, dict) else content)
