"""Telling from a reply's token count that the server cut the prompt, as Ollama does without an error."""

import regex

from judgeflow.providers.base import JudgeRequest
from judgeflow.providers.prices import Tokens
from judgeflow.schemas.records import Call, Failure

# Tokenizers split text here before they merge anything, so each piece is at least one token.
_PIECE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|\p{Latin}{1,12}|[\pL\pM]{1,12}|\d{1,3}")
_SHARE_ALLOWED_FOR = 0.8
_SMALLEST_CONTEXT = 512
_BYTES_IN_A_LONG_TOKEN = 4.5  # a little more than in English prose


def was_cut(request: JudgeRequest, tokens: Tokens, *, context: int | None, is_local: bool) -> bool:
    """`context` is the server's limit, where it tells. One that fills up during the reply drops the start as well."""
    if context:
        return tokens.prompt >= context or tokens.prompt + tokens.output > context or _too_few(request, tokens)
    is_a_usual_limit = tokens.prompt >= _SMALLEST_CONTEXT and tokens.prompt.bit_count() == 1
    is_at_its_limit = is_local and is_a_usual_limit and tokens.prompt * _BYTES_IN_A_LONG_TOKEN < request.text_bytes
    return is_at_its_limit or _too_few(request, tokens)


def cut_prompt(tokens: Tokens, text: str, call: Call) -> Failure:
    message = (
        f"The server cut the prompt to fit its context: it counted {tokens.prompt:,} tokens, and {tokens.output:,} in "
        "the reply. Raise its limit (for Ollama, OLLAMA_CONTEXT_LENGTH) and use --retry-errors, or set `shorten_to`."
    )
    return Failure("too_long", message, reply=text, calls=[call])


def _too_few(request: JudgeRequest, tokens: Tokens) -> bool:
    if not tokens.prompt or 2 * tokens.prompt > request.text_bytes:
        return False  # no count was given, or there is no need to count the pieces
    return tokens.prompt < _SHARE_ALLOWED_FOR * len(_PIECE.findall(f"{request.system} {request.message}"))
