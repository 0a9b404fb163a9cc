"""SWE-agent's `.traj` files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, each_record, tool_call, without_gaps
from judgeflow.exchange.reading.files import File
from judgeflow.traces.messages.writing import tool_result

_REPEATED = ("thought", "action")  # in the message's content and calls


class SweAgent(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        history = first[0].get("history")
        opening = history[0] if isinstance(history, list) and history and isinstance(history[0], dict) else {}
        return "role" in opening and bool(opening.keys() & {"agent", "message_type"})

    def read(self, files: Sequence[File]) -> Iterator[Record]:
        for file in files:
            for run in each_record([file]):
                # The file is named after its task, which other runs try too.
                task, info = run.get("instance_id") or Path(file.name).name.partition(".traj")[0], run.get("info") or {}
                yield without_gaps(
                    trace_id=f"{task}:{digest(run['history'], 8)}",
                    group=task,
                    messages=list(_messages(run)),
                    **{key: info.get(key) for key in ("exit_status", "submission", "model_stats")},
                )


def _messages(run: Record) -> Iterator[Any]:
    """Without function calling, an action is a command in the text, and its result is the next message."""
    waiting = None
    for number, entry in enumerate(entry for entry in run["history"] if not entry.get("is_demo")):
        message = {key: value for key, value in entry.items() if key not in _REPEATED}
        if waiting and entry["role"] == "user":
            yield tool_result(waiting, entry["content"])
        elif entry["role"] == "assistant" and not entry.get("tool_calls") and (entry.get("action") or "").strip():
            waiting = f"action_{number}"
            yield message | {
                "tool_calls": [tool_call(waiting, entry["action"].split()[0], {"command": entry["action"]})]
            }
            continue
        else:
            yield message
        waiting = None
    if waiting and run.get("trajectory"):  # the last action's result reached no model
        yield tool_result(waiting, run["trajectory"][-1].get("observation"))
