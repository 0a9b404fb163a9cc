"""Claude through the Agent SDK, held to one turn with no tools, no settings and no reading of the trace's paths."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from judgeflow.errors import RunStopped, extra_needed, shorten
from judgeflow.providers import faults
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.content import content_blocks
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Call, Failure

_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AgentSdkProvider(Provider):
    own_keys = ("max_budget_usd",)

    def identity(self) -> object:
        return self.config.model_dump(include={"model", "max_tokens", "effort"})

    def most_cost(self, request: JudgeRequest) -> float | None:
        """The SDK's own limit trips only after the call that passes it."""
        one_call = super().most_cost(request)
        return None if one_call is None else self.config.max_budget_usd + one_call

    @contextmanager
    def open(self) -> Iterator[Ask]:
        with extra_needed("agent-sdk", "The agent-sdk provider"):
            import claude_agent_sdk as sdk

        async def ask(request: JudgeRequest) -> Reply | Failure:
            result, model, problem = None, None, "it gave no result"
            options = sdk.ClaudeAgentOptions(**self._options(request), cwd=empty_folder)
            try:
                async with asyncio.timeout(self.config.timeout_seconds):
                    async for message in sdk.query(prompt=_prompt(request), options=options):
                        model = message.model if isinstance(message, sdk.AssistantMessage) else model
                        result = message if isinstance(message, sdk.ResultMessage) else result
            except sdk.CLINotFoundError as error:
                raise RunStopped(f"The Agent SDK cannot find its program: {error}") from error
            except Exception as error:  # the SDK raises bare exceptions too
                problem = f"{type(error).__name__}: {shorten(str(error), 300)}"
            if result is None:
                return Failure("agent", f"The Agent SDK failed: {problem}", retryable=True)
            return self._reply(result, model)

        with TemporaryDirectory(prefix="judgeflow-agent-") as empty_folder:
            yield lambda request: asyncio.run(ask(request))

    def _options(self, request: JudgeRequest) -> dict[str, Any]:
        config = self.config
        environment = {
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "ANTHROPIC_BASE_URL": config.base_url,
            "ANTHROPIC_API_KEY": self.key(),
        }
        return {
            "model": config.model,
            "effort": config.effort,
            "system_prompt": request.system,
            "output_format": {"type": "json_schema", "schema": request.schema},
            "max_turns": 1,
            "tools": [],
            "strict_mcp_config": True,
            "setting_sources": [],
            "verbatim_prompts": True,  # or an @/path in a trace would make it read that file
            "max_budget_usd": config.max_budget_usd,
            "env": {name: value for name, value in environment.items() if value},
        }

    def _reply(self, result: Any, model: str | None) -> Reply | Failure:
        said = shorten("; ".join(result.errors or ()) or result.result or "", 300)
        if result.api_error_status:
            return faults.from_status(result.api_error_status, said, None, {})
        tokens = Tokens(*(result.usage.get(name) or 0 for name in _USAGE)) if result.usage else None
        call: Call = self.call(model, result.session_id, tokens)
        call = call if result.total_cost_usd is None else replace(call, cost_usd=result.total_cost_usd)
        if result.is_error or result.subtype != "success" or result.structured_output is None:
            what = result.subtype if result.subtype != "success" else "no structured output"
            return Failure(
                "agent", f"The Agent SDK ended with {what}. {said}".strip(), reply=result.result, calls=[call]
            )
        return Reply(json.dumps(result.structured_output), call)


async def _prompt(request: JudgeRequest) -> AsyncIterator[dict[str, Any]]:
    message = {"role": "user", "content": content_blocks(request)}
    yield {"type": "user", "session_id": "", "message": message, "parent_tool_use_id": None}
