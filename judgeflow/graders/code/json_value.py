"""JSON in the output: parsed, checked against a schema, then compared with the reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.code.differences import ABSENT, at, differences, listing
from judgeflow.graders.code.fields import references, subject_with_blocks
from judgeflow.graders.fences import code_blocks
from judgeflow.graders.scan import Check
from judgeflow.json_text import strict_json
from judgeflow.project.json_schema import compile_schema, first_problem, read_schema
from judgeflow.project.sources import Sources
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import JsonConfig
from judgeflow.schemas.records import Answer, CannotGrade
from judgeflow.sql import Row


class JsonValue(ComputingGrader[JsonConfig]):
    config_model = JsonConfig
    is_quick = True

    def __init__(self, config: JsonConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._schema = read_schema(config.json_schema or {}, sources)

    def identity(self) -> dict[str, object]:
        return {"settings": self.settings("json_schema"), "schema": self._schema}

    def is_corrected(self) -> bool:
        return True

    def reads(self, check: Check) -> dict[str, str]:
        wanted = references(check, self.config, lists_are_several=False) if self.config.compare else "NULL"
        text, answer = subject_with_blocks(check, self.config)
        return {"text": text, "answer": answer, "wanted": wanted}

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        validator = compile_schema(self._schema, self.sources)

        def grade(row: Row) -> Answer:
            try:
                value = self._parsed(row)
            except ValueError as error:
                return _failed("parse", f"it is not JSON: {error}")
            if problem := first_problem(validator, value):
                return _failed("schema", problem)
            if not row["wanted"]:
                return Answer("pass", "It is JSON" + (", and fits the schema." if self._schema else "."))
            return self._compared(value, _readings(row["wanted"], value))

        yield grade

    def _parsed(self, row: Row) -> Any:
        """The text, or else its last block of JSON."""
        try:
            return strict_json(row["text"])
        except ValueError:
            may_be_fenced = self.config.fenced or self.config.ends_with("code_block")
            if not (may_be_fenced and (blocks := [one for one in code_blocks(row["answer"]) if one.code.strip()])):
                raise
        tagged = [block for block in blocks if block.language.startswith("json")]
        alike = [block for block in blocks if block.code.lstrip().startswith(("{", "["))]
        return strict_json((tagged or alike or blocks)[-1].code)

    def _compared(self, value: Any, wanted: list[Any]) -> Answer:
        config = self.config
        each = (
            [d for d in differences(value, one, config) if not (config.extra_keys and _is_extra_key(d.path, d.wanted))]
            for one in wanted
        )
        nearest = min(each, key=len)
        return _failed("values", listing(nearest)) if nearest else Answer("pass", "Its values match the reference.")


def _is_extra_key(path: tuple[str, ...], wanted: Any) -> bool:
    return wanted is ABSENT and not path[-1].isdecimal()


def _readings(references: list[str], value: Any) -> list[Any]:
    """Ingest takes a list to be several references. Here it is one, an array, whose texts have lost their quotes."""
    if not isinstance(value, list):
        return [_reference(references[0]) if len(references) == 1 else references]
    array = [text if isinstance(at(value, (str(n),)), str) else _or_text(text) for n, text in enumerate(references)]
    return [array, *array[:1]] if len(array) == 1 else [array]


def _or_text(text: str) -> Any:
    try:
        return strict_json(text)
    except ValueError:
        return text


def _reference(text: str) -> Any:
    try:
        return strict_json(text)
    except ValueError as error:
        raise CannotGrade("bad_reference", f"The reference is not JSON: {error}") from error


def _failed(stage: str, problem: str) -> Answer:
    return Answer("fail", f"Failed at {stage}: {problem}.", details={"stage": stage})
