"""Claude through the Agent SDK, with no tools, no settings, no saved session and no reading of the trace's paths."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory
from typing import Any

from judgeflow.errors import RunStopped, extra_needed, shorten
from judgeflow.progress import warn
from judgeflow.providers import faults
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.content import content_blocks
from judgeflow.providers.efforts import check_effort
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Call, Failure

_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MOST_TURNS = 3  # the model may speak before it answers, and may have to mend its answer
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",  # another model's answer would lapse the judge
    "CLAUDE_CODE_MAX_RETRIES": "0",  # `calling.py` is the one layer that retries
}
_WITH_A_LOGIN = (
    "the Agent SDK found no key, so it uses your login. It then adds the date and a folder's name to every prompt, "
    "which are no part of the judge's version. Set ANTHROPIC_API_KEY to avoid that."
)


@dataclass
class _Session:
    """What one run of the SDK's program said."""

    result: Any = None
    model: str | None = None
    error: str | None = None
    error_code: str | None = None
    crash: str = "it gave no result"
    printed: deque[str] = field(default_factory=lambda: deque(maxlen=3))

    @property
    def has_no_key(self) -> bool:
        return self.error == "authentication_failed" and not (self.result and self.result.api_error_status)


class AgentSdkProvider(Provider):
    own_keys = ("max_budget_usd",)

    def identity(self) -> object:
        return {**self.identity_before_upgrade(), "bare": True}

    def identity_before_upgrade(self) -> dict[str, object]:
        return self.config.model_dump(include={"model", "max_tokens", "effort"})

    def check_settings(self) -> None:
        check_effort(self.config, self.sources)

    def most_cost(self, request: JudgeRequest) -> float | None:
        """The SDK's own limit trips only after the call that passes it."""
        one_call = super().most_cost(request)
        return None if one_call is None else self.config.max_budget_usd + one_call

    @contextmanager
    def open(self) -> Iterator[Ask]:
        with extra_needed("agent-sdk", "The agent-sdk provider"):
            import claude_agent_sdk  # noqa: F401
        is_bare = True

        def ask(request: JudgeRequest) -> Reply | Failure:
            nonlocal is_bare
            session = asyncio.run(self._run(request, empty_folder, is_bare=is_bare))
            # Bare mode reads no login. No call was made, so nothing is paid twice.
            if session.has_no_key:
                session = asyncio.run(self._run(request, empty_folder, is_bare=False))
                if session.has_no_key:
                    raise RunStopped("The Agent SDK has no key and no login. Set ANTHROPIC_API_KEY.")
                if is_bare:
                    is_bare = False
                    warn(_WITH_A_LOGIN)
            return self._reply(session)

        with TemporaryDirectory(prefix="judgeflow-agent-") as empty_folder:
            yield ask

    async def _run(self, request: JudgeRequest, folder: str, *, is_bare: bool) -> _Session:
        import claude_agent_sdk as sdk

        session = _Session()
        options = sdk.ClaudeAgentOptions(**self._options(request, is_bare), cwd=folder, stderr=session.printed.append)
        try:
            async with asyncio.timeout(self.config.timeout_seconds):
                async for message in sdk.query(prompt=_prompt(request), options=options):
                    if isinstance(message, sdk.ResultMessage):
                        session.result = message
                    elif isinstance(message, sdk.AssistantMessage):
                        session.error = message.error
                        # The program words its errors as messages from the model "<synthetic>".
                        session.model = session.model if message.model.startswith("<") else message.model
        except sdk.CLINotFoundError as error:
            raise RunStopped(f"The Agent SDK cannot find its program: {error}") from error
        except sdk.ResultError as error:
            session.error_code = error.data.get("api_error_code")
        except TimeoutError:
            session.error = "timeout"
        except Exception as error:  # the SDK raises bare exceptions too
            session.crash = shorten(f"{type(error).__name__}: {' '.join(session.printed) or error}", 300)
        return session

    def _options(self, request: JudgeRequest, is_bare: bool) -> dict[str, Any]:
        from judgeflow.providers.anthropic_schema import sendable

        config = self.config
        environment = {
            **_ENVIRONMENT,
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "ANTHROPIC_BASE_URL": config.base_url,
            "ANTHROPIC_API_KEY": self.key(),
        }
        # The program knows draft 7 alone, and crashes on any keyword that it does not know.
        schema = sendable({key: value for key, value in request.schema.items() if key != "$schema"}, self.sources)
        return {
            "model": config.model,
            "effort": config.effort,
            "system_prompt": request.system,
            "output_format": {"type": "json_schema", "schema": schema},
            "max_turns": _MOST_TURNS,
            "tools": [],
            "strict_mcp_config": True,
            "setting_sources": [],
            "verbatim_prompts": True,  # or an @/path in a trace would make it read that file
            "max_budget_usd": config.max_budget_usd,
            # A saved session would keep the trace where `forget` cannot reach. Bare mode adds no date or folder.
            "extra_args": dict.fromkeys(["no-session-persistence", *(["bare"] if is_bare else [])]),
            "env": {name: value for name, value in environment.items() if value},
        }

    def _reply(self, session: _Session) -> Reply | Failure:
        if (result := session.result) is None:
            if session.error == "timeout":
                return faults.unreachable(TimeoutError(), timed_out=True)
            return Failure("agent", f"The Agent SDK failed: {session.crash}", retryable=True)
        call, said = self._call(session), "; ".join(result.errors or ()) or result.result or ""
        if result.structured_output is not None and not result.is_error:
            return Reply(json.dumps(result.structured_output), call)
        if result.api_error_status:
            code = f"{session.error_code} {result.terminal_reason}"
            return replace(faults.from_status(result.api_error_status, said, code, {}), calls=[call])
        if result.stop_reason == "refusal":
            return faults.unfinished("refusal", result.stop_reason, said, call)
        if session.error == "max_output_tokens":
            return faults.unfinished("cut_off", result.stop_reason, said, call)
        if result.subtype == "success" and not result.is_error:
            return Reply(said, call)  # it answered in text, which may be the verdict
        if result.terminal_reason == "api_error":
            return replace(faults.broken_off(said), calls=[call])
        message = f"The Agent SDK ended with {result.subtype}. {shorten(said, 300)}".strip()
        return Failure("agent", message, reply=result.result, calls=[call])

    def _call(self, session: _Session) -> Call:
        result = session.result
        if not (session.model or result.total_cost_usd):
            return Call(request_id=result.session_id)
        tokens = Tokens(*(result.usage.get(name) or 0 for name in _USAGE)) if result.usage else None
        call = self.call(session.model, result.session_id, tokens)
        return call if result.total_cost_usd is None else replace(call, cost_usd=result.total_cost_usd)


async def _prompt(request: JudgeRequest) -> AsyncIterator[dict[str, Any]]:
    message = {"role": "user", "content": content_blocks(request)}
    yield {"type": "user", "session_id": "", "message": message, "parent_tool_use_id": None}
