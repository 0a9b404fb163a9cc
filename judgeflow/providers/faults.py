"""What each way of failing means for a trace and for the run, whichever API it came from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from judgeflow.clock import now
from judgeflow.errors import RunStopped, shorten
from judgeflow.schemas.records import Call, Failure

_NO_CREDIT = "The account has no credit. Add some"
_STOPS_THE_RUN = {
    401: "The API refused the key. Check it",
    402: _NO_CREDIT,
    403: "The key may not make this call. Check its permissions",
    404: "The API does not know this model. Check `model` and `base_url`",
}
_STOPS_BY_WORDING = {
    r"spend_limit_reached|usage limits?\b": "The account has reached its spend limit. Raise it, or wait",
    r"insufficient_quota|credit balance": _NO_CREDIT,
}
_TOO_LONG = re.compile(r"prompt is too long|context.(length|window|size)", re.IGNORECASE)
_UNFINISHED = {
    "refusal": "The model refused to answer.",
    "cut_off": "The reply was cut off at max_tokens. Raise `max_tokens`.",
    "schema": "The API could not hold the reply to the schema.",
    "too_long": "The trace is too long for the model. To grade its start and end, set `shorten_to`.",
}


def from_status(status: int, text: str, code: str | None, headers: Mapping[str, str]) -> Failure:
    said = f"{status}: {shorten(text, 300)}"
    by_wording = (why for pattern, why in _STOPS_BY_WORDING.items() if re.search(pattern, f"{code} {text}"))
    if why := _STOPS_THE_RUN.get(status) or (status < 500 and next(by_wording, None)):
        raise RunStopped(f"{why}.", quoting=f"({said})")
    calls = [Call(request_id=headers.get("request-id") or headers.get("x-request-id"))]
    if status == 413 or (status == 400 and _TOO_LONG.search(f"{code} {text}")):
        return Failure("too_long", f"{_UNFINISHED['too_long']} ({said})", calls=calls)
    if status < 500 and status not in (408, 409, 429):
        return Failure("bad_request", f"The API rejected the request. ({said})", retryable=True, calls=calls)
    cause = "rate_limit" if status in (429, 529) else "api"
    return Failure(cause, f"The API failed. ({said})", retryable=True, calls=calls, retry_after=_retry_after(headers))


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


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers.get("retry-after", "")) - now()).total_seconds())
    return None
