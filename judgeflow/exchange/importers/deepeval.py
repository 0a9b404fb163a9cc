"""DeepEval's test cases, saved as a dataset or with their metrics as a test run."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, Score, each_record, without_gaps
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.records import spelling
from judgeflow.json_text import unpacked

_LISTS = ("testCases", "conversationalTestCases")
_NAMES = ("input", "actual_output", "turns", "testRunData", *_LISTS)
_READ = {"input", "actualoutput", "expectedoutput", "toolscalled", "turns", "metricsdata", "additionalmetadata"}
_OF_THE_RUN = {"success", "runduration", "evaluationcost", "order"}  # which would tell a label's author the verdict


class Deepeval(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        record = first[0].get("testRunData", first[0])
        names = set(map(spelling, record)) if isinstance(record, dict) else set()
        is_case = {"input", "actualoutput"} <= names or {"turns", "scenario"} <= names
        return {"testcases", "conversationaltestcases"} <= names or (is_case and not names & {"output", "messages"})

    def keeps(self, columns: Collection[str]) -> bool:
        return not set(map(spelling, columns)) & (_READ - {"input"})

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for record in each_record(files, _NAMES):
            run = record.get("testRunData", record)
            if not run.keys() & _LISTS:
                yield _trace(record)
                continue
            run_id = digest(run)
            for number, case in enumerate((case for key in _LISTS for case in run.get(key) or ()), start=1):
                trace_id = f"{run_id}:{number}"
                yield {
                    "trace_id": trace_id,
                    **_trace({k: v for k, v in case.items() if spelling(k) not in _OF_THE_RUN}),
                }
                for metric in case.get("metricsData") or ():
                    error = metric.get("error")
                    value = None if error else metric.get("success")
                    yield Score(trace_id, metric["name"], value, error or metric.get("reason"), metric.get("score"))


def _trace(case: Record) -> Record:
    named = {spelling(key): value for key, value in case.items()}
    given, output, calls = named.get("input"), named.get("actualoutput"), unpacked(named.get("toolscalled"))
    mcp_calls = unpacked(named.get("mcptoolscalled"))
    if turns := unpacked(named.get("turns")):
        messages = [message for turn in turns for message in _turn(turn)]
    elif calls in (None, "") and not mcp_calls:
        messages = []  # it does not say that no tool was called
    else:
        messages = [
            {"role": "user", "content": given},
            *_turn({"role": "assistant", "content": output, "tools_called": calls, "mcp_tools_called": mcp_calls}),
        ]
    others = {key: value for key, value in case.items() if spelling(key) not in _READ}
    return (
        without_gaps(
            **others | {"metadata": unpacked(named.get("additionalmetadata") or named.get("metadata"))},
        )
        | without_gaps(input=given, reference=named.get("expectedoutput"), messages=messages)
        | {"output": output}
    )


def _turn(turn: Record) -> list[Any]:
    """A turn's calls came before its words."""
    named = {spelling(key): value for key, value in turn.items()}
    calls = [named[key] for key in ("toolscalled", "mcptoolscalled") if named.get(key)]
    said = [{"role": turn["role"], "content": turn["content"]}] if turn.get("content") is not None else []
    return [*({"role": "assistant", "tools_called": one} for one in calls), *said]
