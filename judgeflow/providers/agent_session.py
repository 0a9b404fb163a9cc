"""One run of the Agent SDK's program, and what it said."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import claude_agent_sdk as sdk

from judgeflow.errors import RunStopped, shorten
from judgeflow.providers.anthropic_content import content_blocks
from judgeflow.providers.base import JudgeRequest
from judgeflow.providers.prices import Tokens

_USAGE = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


@dataclass
class Session:
    """`dropped_an_attachment` is the note that the program puts in its place, before it goes on without it."""

    has_attachments: bool
    result: Any = None
    model: str | None = None
    last_answer: Any = None
    error: str | None = None
    error_code: str | None = None
    dropped_an_attachment: str | None = None
    crash: str = "it gave no result"

    @property
    def tokens(self) -> Tokens | None:
        used = (self.result.model_usage or {}).values()
        return Tokens(*(sum(one.get(name) or 0 for one in used) for name in _USAGE)) if used else None

    def hear(self, message: Any) -> None:
        if isinstance(message, sdk.ResultMessage):
            self.result = message
        elif isinstance(message, sdk.UserMessage) and self.has_attachments and not self.model:
            *notes, _ = _texts(message) or [""]
            self.dropped_an_attachment = self.dropped_an_attachment or next(iter(notes), None)
        elif isinstance(message, sdk.AssistantMessage):
            self.error = message.error
            # The program words its errors as messages from the model "<synthetic>".
            if not message.model.startswith("<"):
                self.model = message.model
                given = [block.input for block in message.content if isinstance(block, sdk.ToolUseBlock)]
                self.last_answer = given[-1] if given else self.last_answer
            elif self.has_attachments and message.error == "invalid_request" and message.stop_reason != "refusal":
                self.dropped_an_attachment = " ".join(_texts(message))


async def run_session(request: JudgeRequest, options: dict[str, Any], seconds: float) -> Session:
    session, printed = Session(bool(request.attachments)), deque[str](maxlen=3)
    try:
        async with asyncio.timeout(seconds):
            settings = sdk.ClaudeAgentOptions(**options, stderr=printed.append)
            async for message in sdk.query(prompt=_prompt(request), options=settings):
                session.hear(message)
    except sdk.CLINotFoundError as error:
        raise RunStopped(f"The Agent SDK cannot find its program: {error}") from error
    except sdk.ResultError as error:
        session.error_code = error.data.get("api_error_code")
    except TimeoutError:
        session.error = "timeout"
    except Exception as error:  # the SDK raises bare exceptions too
        session.crash = shorten(f"{type(error).__name__}: {' '.join(printed) or error}", 300)
    return session


def _texts(message: Any) -> list[str]:
    return [block.text for block in message.content if isinstance(block, sdk.TextBlock)]


async def _prompt(request: JudgeRequest) -> AsyncIterator[dict[str, Any]]:
    message = {"role": "user", "content": content_blocks(request)}
    yield {"type": "user", "session_id": "", "message": message, "parent_tool_use_id": None}
