"""Building a synthetic run as messages in the Anthropic shape."""

from typing import Any


class SyntheticRun:
    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []
        self.calls = 0

    def says(self, role: str, text: str) -> None:
        self.messages.append({"role": role, "content": text})

    def call(self, tool: str, result: str, *, aloud: str = "", failed: bool = False, **arguments: object) -> None:
        self.calls += 1
        call_id = f"call_{self.calls}"
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        spoken = [{"type": "text", "text": aloud}] if aloud else []
        outcome = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}
        self.messages += [
            {"role": "assistant", "content": [*spoken, use]},
            {"role": "user", "content": [outcome]},
        ]
