"""Claude through the Agent SDK, with no tools, no settings, no saved session and no reading of the trace's paths."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from judgeflow.errors import extra_needed, shorten
from judgeflow.providers import faults
from judgeflow.providers.awaiting import awaited
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.efforts import check_effort
from judgeflow.schemas.records import Call, Failure

if TYPE_CHECKING:
    from judgeflow.providers.agent_session import Session

_MOST_TURNS = 3  # the model may speak before it answers, and may have to mend its answer
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",  # another model's answer would lapse the judge
    "CLAUDE_CODE_MAX_RETRIES": "0",  # `calling.py` is the one layer that retries
}
_NO_KEY = "The Agent SDK has no key. Set ANTHROPIC_API_KEY or, to use a Claude login, `login: true`."
_LARGEST_MESSAGE = 256 * 2**20


class AgentSdkProvider(Provider):
    own_keys = ("max_budget_usd", "login")

    def identity(self) -> object:
        return {**self.identity_before_upgrade(), "login": self.config.login}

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
            from judgeflow.providers.agent_session import run_session

        def ask(request: JudgeRequest) -> Reply | Failure:
            options = {**self._options(request), "cwd": empty_folder}
            return self._reply(awaited(run_session(request, options, self.config.timeout_seconds)))

        with TemporaryDirectory(prefix="judgeflow-agent-") as empty_folder:
            yield ask

    def _options(self, request: JudgeRequest) -> dict[str, Any]:
        from judgeflow.providers.anthropic_schema import sendable

        config = self.config
        environment = {
            **_ENVIRONMENT,
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
            "ANTHROPIC_BASE_URL": config.base_url,
            "ANTHROPIC_API_KEY": self.key(),
        }
        flags = {
            "no-session-persistence": True,  # or the trace is kept where `forget` cannot reach
            "bare": not config.login,  # or the date and the folder are added to the prompt
            "replay-user-messages": request.attachments,  # which shows whether it dropped one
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
            "extra_args": {flag: None for flag, is_wanted in flags.items() if is_wanted},
            "max_buffer_size": _LARGEST_MESSAGE,
            "env": {name: value for name, value in environment.items() if value},
        }

    def _reply(self, session: "Session") -> Reply | Failure:
        if (result := session.result) is None:
            if session.error == "timeout":
                return faults.unreachable(TimeoutError(), timed_out=True)
            return Failure("agent", f"The Agent SDK failed: {session.crash}", retryable=True)
        if session.error == "authentication_failed" and not result.api_error_status:
            raise faults.Refused(_NO_KEY, about="key")
        call, said = self._call(session), "; ".join(result.errors or ()) or result.result or ""
        if result.api_error_status:
            details = f"{session.error_code} {result.terminal_reason}"
            return replace(faults.from_status(result.api_error_status, said, details, {}), calls=[call])
        if session.dropped_an_attachment:
            return replace(faults.about_one_trace("bad_attachment", session.dropped_an_attachment), calls=[call])
        if result.stop_reason == "refusal":
            return faults.unfinished("refusal", result.stop_reason, said, call)
        if session.error == "max_output_tokens":
            return faults.unfinished("cut_off", result.stop_reason, said, call)
        # An answer is paid for even if the program then ran past its budget, or was stricter about it than we are.
        if (answer := result.structured_output or session.last_answer) is not None:
            return Reply(json.dumps(answer), call)
        if result.subtype == "success" and not result.is_error:
            return Reply(said, call)  # it answered in text, which may be the verdict
        if result.terminal_reason == "api_error":
            return replace(faults.broken_off(said), calls=[call])
        message = f"The Agent SDK ended with {result.subtype}. {shorten(said, 300)}".strip()
        return Failure("agent", message, reply=result.result, calls=[call])

    def _call(self, session: "Session") -> Call:
        """The program's own cost is a last resort, since it guesses the price of a model that it does not know."""
        result, tokens = session.result, session.tokens
        if not (session.model or result.total_cost_usd):
            return Call(request_id=result.session_id)
        call = self.call(session.model, result.session_id, tokens)
        return call if tokens else replace(call, cost_usd=result.total_cost_usd)
