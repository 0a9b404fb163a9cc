"""What each way of failing means for a trace and for the run, whichever API it came from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime

from judgeflow.clock import now
from judgeflow.errors import RunStopped, shorten
from judgeflow.schemas.records import Call, Failure
from judgeflow.schemas.results.grading import HealthCheckName

_Stop = tuple[HealthCheckName, str]  # what it is about, and what to do
_NO_CREDIT: _Stop = ("key", "The account has no credit. Add some")
_BAD_KEY: _Stop = ("key", "The API refused the key. Check it")
_STOPS_THE_RUN: dict[int, _Stop] = {
    401: _BAD_KEY,
    402: _NO_CREDIT,
    403: ("key", "The key may not make this call. Check its permissions"),
    404: ("model", "The API does not know this model. Check `model` and `base_url`"),
}
# APIs have no common codes for the rest, so their own words are matched. `tests/support/rejections.py` has samples.
_STOPS_BY_WORDING: dict[str, _Stop] = {
    r"spend_limit_reached|usage limits?\b|Key limit exceeded": (
        "key",
        "The account has reached its spend limit. Raise it, or wait",
    ),
    r"insufficient_quota|[Cc]redit balance": _NO_CREDIT,
    "API key not valid|Incorrect API key": _BAD_KEY,
    r"output_config(\.format)?: Extra|feature structured_outputs|not support structured outputs": (
        "schema",
        "This platform rejects structured output. Set `schema_as: tool`",
    ),
    r"Use \W+max_completion_tokens|(min|max)Length\W+ is not permitted": (
        "reply",
        "This is OpenAI's API. Set `server: openai`",
    ),
    r"(?s)extra_forbidden.*max_completion_tokens": ("reply", "This is not OpenAI's API. Set `server: hosted`"),
    r"either text or image_url|audio input is not supported|support (input )?audio": (
        "model",
        "This model cannot listen. Choose one that can or, in place of `listen`, set a `transcriber`",
    ),
    r"response_format \W?\w+\W? is not compatible": ("reply", "Set the transcriber's `response_format` to `json`"),
    r"not support (the )?effort": ("reply", "The model does not take this effort. Change or remove `effort`"),
}
_ABOUT_ONE_TRACE = {
    "too_long": (
        r"(prompt|input) (is )?too long|context.(length|window|size|limit)|too many total text bytes|request too large"
        r"|string_above_max_length|string_too_long|maximum prompt length|input token count|range of input length"
        r"|reduce the length of the messages|tokens \+ .max_new_tokens"
        r"|(document_text|json_values)_limit_exceeded|prompt_too_long"
    ),
    "refusal": (
        r"content_filter|content (filtering|management) policy|content_policy_violation|invalid_prompt"
        r"|input was flagged|flagged_input|our safety system|prompt injection patterns|violates usage guidelines"
        r"|data_inspection_failed|content exists risk|error_type\W+refusal"
    ),
    "bad_attachment": (
        r"image exceeds|image.dimensions|could not process (image|pdf)|image (was specified|does not match)"
        r"|(image|pdf)\.source\.|pdf (pages|specified)|too much media|media_(processing|download)_failed"
        r"|unsupported.image|invalid_image|image_(not_found|download_failed|parse_error|too_large|too_small|error)"
        r"|audio (file|duration).{0,40}(too short|corrupted|longer than|decoded)|invalid file format"
    ),
}
_REJECTED = {
    "refusal": "The provider's content filter rejected this trace.",
    "bad_attachment": "The API rejected an attachment of this trace. Mend it, or set `attachments: ignore`.",
}
_UNFINISHED = {
    "refusal": "The model refused to answer.",
    "cut_off": "The reply was cut off at max_tokens. Raise `max_tokens`.",
    "schema": "The API could not hold the reply to the schema.",
    "too_long": (
        "The trace is too long for the model. To grade its start and end, set `shorten_to`. "
        "Some servers also keep room for all of `max_tokens`."
    ),
}


class Refused(RunStopped):
    """No trace will escape it. It is `about` the key, the model, the schema or else the reply."""

    def __init__(self, *args: object, quoting: str = "", about: HealthCheckName = "reply") -> None:
        super().__init__(*args, quoting=quoting)
        self.about = about


def from_status(status: int, text: str, details: str, headers: Mapping[str, str]) -> Failure:
    """`text` is for people. `details` is all else that the API said, such as its codes."""
    told = re.sub(rf"^(Error code: )?{status}( - | |$)", "", text) or details
    said, words = f"{status}: {shorten(told, 300)}", f"{details} {text}"
    calls = [Call(request_id=headers.get("request-id") or headers.get("x-request-id"))]
    # First, because such an error may quote the trace, which could hold any of the words below.
    if cause := _cause_in_the_trace(status, words):
        return replace(about_one_trace(cause, said), calls=calls)
    if status == 402 and "in_flight_budget" in words:
        status = 429  # OpenRouter holds credit for the calls in flight, and hands it back
    _stop_if_no_trace_escapes(status, words, said)
    if status < 500 and status not in (408, 409, 429):
        return Failure("bad_request", f"The API rejected the request. ({said})", retryable=True, calls=calls)
    cause = "rate_limit" if status in (429, 529) else "api"
    return Failure(cause, f"The API failed. ({said})", retryable=True, calls=calls, retry_after=_retry_after(headers))


def about_one_trace(cause: str, said: str) -> Failure:
    return Failure(cause, f"{(_UNFINISHED | _REJECTED)[cause]} ({shorten(said, 300)})")


def inside_a_reply(error: object) -> Failure:
    """OpenRouter answers 200 before it has heard from the model's provider."""
    status = error.get("code") if isinstance(error, dict) else None
    return from_status(status if isinstance(status, int) and status >= 400 else 502, str(error), "", {})


def broken_off(said: str) -> Failure:
    if cause := _cause_in_the_trace(400, said):
        return about_one_trace(cause, said)
    _stop_if_no_trace_escapes(400, said, shorten(said, 300))
    return Failure("connection", f"The reply broke off. {shorten(said, 300)}".strip(), retryable=True)


def after_more_room(failure: Failure) -> Failure:
    """For the try after a cut-off reply. If the API rejects the larger max_tokens, a retry would pay for the same."""
    if failure.cause not in ("bad_request", "too_long"):
        return failure
    message = "The reply was cut off, and the model takes no larger max_tokens."
    return Failure("cut_off", message, calls=failure.calls, details=failure.details)


def unreachable(error: Exception, *, timed_out: bool) -> Failure:
    if timed_out:
        return Failure("timeout", "No reply came within timeout_seconds.", retryable=True)
    return Failure("connection", f"The API could not be reached: {error.__cause__ or error}", retryable=True)


def not_a_reply(body: object) -> Failure:
    """The SDKs do not validate responses: a proxy's HTML page comes back as a string."""
    return Failure("bad_response", "The response is not a model's reply.", retryable=True, reply=str(body))


def unfinished(cause: str | None, stop_reason: object, text: str, call: Call, detail: str | None = None) -> Failure:
    message = _UNFINISHED[cause] if cause else f'The reply stopped with "{stop_reason}".'
    return Failure(cause or "stop_reason", f"{message} ({detail})" if detail else message, reply=text, calls=[call])


def _stop_if_no_trace_escapes(status: int, words: str, said: str) -> None:
    worded = [stop for pattern, stop in _STOPS_BY_WORDING.items() if status < 500 and re.search(pattern, words)]
    if status == 422:  # which echoes the request, and is never about the account
        worded = [(about, why) for about, why in worded if about != "key"]
    if stop := next(iter(worded), None) or _STOPS_THE_RUN.get(status):
        about, why = stop
        raise Refused(f"{why}.", quoting=f"({said})", about=about)


def _cause_in_the_trace(status: int, words: str) -> str | None:
    if status == 413:
        return "too_long"
    # A 403 is otherwise about the key, a 404 about the model, and a 429 about the pace.
    possible = {
        403: ["refusal"],
        404: ["bad_attachment"],
        400: list(_ABOUT_ONE_TRACE),
        422: list(_ABOUT_ONE_TRACE),
    }.get(status, [])
    if status == 429 and "Request too large" in words:
        return "too_long"
    return next((cause for cause in possible if re.search(_ABOUT_ONE_TRACE[cause], words, re.IGNORECASE)), None)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers.get("retry-after", "")) - now()).total_seconds())
    return None
