"""The sessions that Codex CLI keeps, as rollout-*.jsonl. A session is one trace."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, each_record, without_gaps
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.leftovers import holds_a_call
from judgeflow.traces.messages.writing import unread

# Codex itself sends these in the user's name.
_FROM_CODEX = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>")
_REPEATS = ("event_msg", "compacted", "session_meta", "turn_context")
_EXIT_CODE = re.compile(r"(?:.*\n){0,3}?(?:Process exited with code|Exit code:) (-?\d+)\n")


class Codex(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        is_older = "instructions" in first[0] and any(line.get("record_type") == "state" for line in first)
        return is_older or (first[0].get("type") == "session_meta" and isinstance(first[0].get("payload"), dict))

    def read(self, files: Sequence[File]) -> Iterator[Record]:
        for file in files:
            session: list[Record] = []
            for line in each_record([file]):
                if line.get("type") == "session_meta" and any(map(_messages, session[1:])):
                    yield _trace(session)
                    session = []
                session.append(line)
            yield _trace(session)


def _trace(lines: list[Record]) -> Record:
    about = lines[0].get("payload", lines[0])
    prompt = (about.get("base_instructions") or {}).get("text")
    messages = [message for line in lines[1:] for message in _messages(line)]
    return without_gaps(
        trace_id=about.get("id") or digest(messages),
        time=about.get("timestamp"),
        messages=[{"role": "system", "content": prompt}, *messages] if prompt else messages,
        model=next((line["payload"].get("model") for line in lines if line.get("type") == "turn_context"), None),
        **{key: about.get(key) for key in ("cwd", "cli_version", "git")},
    )


def _messages(line: Record) -> list[Any]:
    if line.get("type") == "response_item":
        item = line["payload"]
    elif "payload" in line:
        is_unknown = line.get("type") not in _REPEATS and holds_a_call(line["payload"])
        return [{"role": "assistant", "content": [unread(line)]}] if is_unknown else []
    else:
        item = line  # as the first releases wrote them
    if "record_type" in item or item.get("type") == "ghost_snapshot":
        return []
    if item.get("role") == "user" and all(str(one.get("text")).startswith(_FROM_CODEX) for one in item["content"]):
        return [item | {"role": "system"}]
    return [item | {"is_error": True} if _has_failed(item.get("output")) else item]


def _has_failed(output: Any) -> bool:
    if isinstance(parsed := unpacked(output), dict):
        return bool((parsed.get("metadata") or {}).get("exit_code")) or parsed.get("success") is False
    exited = _EXIT_CODE.match(output) if isinstance(output, str) else None
    return bool(exited and int(exited[1]))
