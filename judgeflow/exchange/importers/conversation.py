"""One conversation from a series of model calls, each of which repeats what came before."""

import json
from collections import Counter

from judgeflow.exchange.importers.base import Record, as_text, tool_call, tool_result, unpacked


class Transcriber:
    def __init__(self) -> None:
        self.messages: list[Record] = []
        self._seen: Counter[str] = Counter()
        self._open_calls: list[Record] = []
        self._answered: Counter[object] = Counter()

    def model_call(self, inputs: list[Record], outputs: list[Record]) -> None:
        """Add the messages that are new. Spans nested around one call repeat it whole, and add nothing."""
        here: Counter[str] = Counter()
        results: Counter[object] = Counter()
        for number, message in enumerate([*inputs, *outputs]):
            if message["role"] == "tool":
                call_id = message.get("tool_call_id")
                results[call_id] += 1
                # A tool's own span may have given the result already, with no id or in another wording.
                if results[call_id] > self._answered[call_id] and (self._open_calls or not self._answered):
                    self._answer(call_id, message)
                continue
            calls = [
                [c["function"]["name"], unpacked(c["function"]["arguments"])] for c in message.get("tool_calls") or ()
            ]
            key = json.dumps([message["role"], _words(message.get("content")), calls], sort_keys=True)
            here[key] += 1
            if here[key] > self._seen[key] or (number >= len(inputs) and not inputs):
                self._seen[key] += 1
                self.messages.append(message)
                self._open_calls += message.get("tool_calls") or ()

    def tool_run(self, call_id: object, name: object, arguments: object, result: object, is_error: bool) -> None:
        asked = [c for c in self._open_calls if c["id"] == call_id and call_id] or [
            c for c in self._open_calls if c["function"]["name"] == name
        ]
        if not asked:
            asked = [tool_call(call_id, name, arguments)]
            self.messages.append({"role": "assistant", "content": "", "tool_calls": asked})
            self._open_calls += asked
        if result is not None:
            self._answer(asked[0]["id"], tool_result(asked[0]["id"], as_text(result), is_error))

    def _answer(self, call_id: object, message: Record) -> None:
        self._answered[call_id] += 1
        for call in [call for call in self._open_calls if call["id"] == call_id][:1] or self._open_calls[:1]:
            self._open_calls.remove(call)
        self.messages.append(message)


def _words(content: object) -> str:
    if isinstance(content, list):
        return "".join(str(block.get("text") or "") if isinstance(block, dict) else str(block) for block in content)
    return as_text(content) or ""
