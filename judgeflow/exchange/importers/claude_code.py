"""Claude Code's transcripts and the Claude Agent SDK's messages. A session is one trace, with its subagents."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, each_record, grouped, without_gaps
from judgeflow.exchange.reading.files import File
from judgeflow.traces.messages.leftovers import tools_named
from judgeflow.traces.messages.writing import unread

# So that a subagent's last word is not taken for the run's output, nor its task for the user's.
_SUBAGENT_ROLES = {"assistant": "subagent", "user": "subagent task"}
# The SDK's own classes, saved with `asdict`, do not say what kind of block they are.
_BLOCK_BY_KEY = {"tool_use_id": "tool_result", "input": "tool_use", "thinking": "thinking", "text": "text"}


class ClaudeCode(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return any(
            (line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict) and _session(line))
            or {"content", "parent_tool_use_id"} <= line.keys()
            for line in first
        )

    def read(self, files: Sequence[File]) -> Iterator[Record]:
        for session, lines in grouped(pair for file in files for pair in _by_session(file)):
            lines = list({line.get("uuid") or number: line for number, line in enumerate(lines)}.values())
            said = [line for line in lines if _role(line)]
            if all(line.get("timestamp") for line in said):
                said.sort(key=lambda line: line["timestamp"])
            result = next((line for line in reversed(lines) if "num_turns" in line), {})
            replies = [line.get("message", line) for line in said if _role(line) == "assistant"]
            # Each line of a reply repeats its usage.
            usages = {reply.get("id") or number: reply.get("usage") or {} for number, reply in enumerate(replies)}
            tokens = (Counter({key: n for key, n in usage.items() if isinstance(n, int)}) for usage in usages.values())
            if said:
                yield without_gaps(
                    trace_id=session or digest(said),
                    time=said[0].get("timestamp"),
                    messages=[*_messages(said), *_calls_elsewhere(lines, said)],
                    output=result.get("result"),
                    model=next((reply["model"] for reply in replies if reply.get("model")), None),
                    usage=result.get("usage") or dict(sum(tokens, Counter())),
                    error=(result.get("is_error") and result.get("subtype")) or None,
                    **{key: said[0].get(key) for key in ("cwd", "version", "gitBranch")},
                    **{
                        key: result.get(key)
                        for key in ("total_cost_usd", "num_turns", "duration_ms", "structured_output")
                    },
                )


def _session(line: Record) -> Any:
    return line.get("sessionId") or line.get("session_id") or (line.get("data") or {}).get("session_id")


def _by_session(file: File) -> Iterator[tuple[str, Record]]:
    """A line that names no session belongs to the last one named or, after a result, to the next."""
    session, waiting = "", []
    for line in each_record([file]):
        waiting.append(line)
        if session := _session(line) or session:
            yield from ((session, one) for one in waiting)
            session, waiting = "" if "num_turns" in line else session, []
    yield from ((digest(waiting), one) for one in waiting)


def _role(line: Record) -> str | None:
    if "message" in line:
        return line["type"] if line.get("type") in _SUBAGENT_ROLES else None
    return ("assistant" if "model" in line else "user") if {"content", "parent_tool_use_id"} <= line.keys() else None


def _calls_elsewhere(lines: list[Record], said: list[Record]) -> Iterator[Record]:
    """A line of another type can show a call that no message does, as when a subagent's file was not given."""
    called = set(tools_named([line.get("message", line) for line in said]))
    for line in (line for line in lines if not _role(line) and "num_turns" not in line):
        if hidden := set(tools_named(line, only_marked=True)) - called:
            called |= hidden
            yield {"role": "system", "content": [unread(line)]}


def _messages(lines: list[Record]) -> list[Record]:
    """One reply is split over several lines that share its id."""
    merged: dict[object, Record] = {}
    for number, line in enumerate(lines):
        message, role = line.get("message", line), _role(line) or ""
        content = message.get("content") or []
        blocks = [{"text": content}] if isinstance(content, str) else content
        role = _SUBAGENT_ROLES[role] if line.get("isSidechain") or line.get("parent_tool_use_id") else role
        typed = [
            {"type": next((kind for key, kind in _BLOCK_BY_KEY.items() if key in block), None), **block}
            for block in blocks
        ]
        merged.setdefault(message.get("id") or number, {"role": role, "content": []})["content"] += typed
    return list(merged.values())
