"""Errors as providers send them, from their documents and from users' public reports. None was seen first-hand."""

from support.model_server import Response, error


def _openai(status, text, code=None, **more):
    return Response({"error": {"message": text, "code": code, **more}}, status)


_FLAGGED = {"reasons": ["harassment"], "flagged_input": "my credit balance is over the usage limit"}
_IMAGE = "messages.0.content.0.image.source.base64: image exceeds 5 MB maximum: 5963056 bytes > 5242880 bytes"

# Each is about one trace: the cause that it should get, and the response.
ANTHROPIC = {
    "oversized image": ("bad_attachment", error(400, _IMAGE)),
    "image by its code": ("bad_attachment", error(400, code="image_dimensions_too_large")),
    "broken image": ("bad_attachment", error(400, "Could not process image")),
    "long PDF": ("bad_attachment", error(400, "A maximum of 100 PDF pages may be provided.")),
    "filtered output": ("refusal", error(400, "Output blocked by content filtering policy")),
    "no room to reply": ("too_long", error(400, "input length and `max_tokens` exceed context limit: 9 + 9 > 9")),
    "Bedrock": ("too_long", error(400, "Input is too long for requested model.")),
    "Vertex": ("too_long", error(400, "Prompt is too long")),
}
OPENAI = {
    "Azure": ("refusal", _openai(400, "The response was filtered due to the prompt.", "content_filter")),
    "OpenAI's filter": ("refusal", _openai(400, "Invalid prompt.", "invalid_prompt")),
    "OpenAI's image": ("bad_attachment", _openai(400, "You uploaded an unsupported image.", "image_parse_error")),
    "over a minute's tokens": ("too_long", _openai(429, "Request too large for gpt-4o", "rate_limit_exceeded")),
    "OpenRouter": ("refusal", _openai(403, "m requires moderation. Your input was flagged", 403, metadata=_FLAGGED)),
    "OpenRouter, in a 200": ("too_long", _openai(200, "This endpoint's maximum context length is 8192 tokens.", 400)),
    "OpenRouter's refusal": ("refusal", _openai(403, "No.", 403, metadata={"error_type": "refusal"})),
    "OpenRouter's image": ("bad_attachment", _openai(404, "No.", 404, metadata={"error_type": "image_not_found"})),
    "xAI": ("refusal", Response({"code": "denied", "error": "Content violates usage guidelines."}, 403)),
    "DeepSeek": ("refusal", _openai(400, "Content Exists Risk")),
    "DashScope": ("refusal", _openai(400, "Input data may contain inappropriate content.", "data_inspection_failed")),
    "Gemini": ("refusal", Response({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
    "Gemini's limit": ("too_long", _openai(400, "The input token count (1196265) exceeds the maximum")),
    "llama.cpp": ("too_long", _openai(400, "request (9214 tokens) exceeds the available context size (8192 tokens)")),
    "TGI": ("too_long", _openai(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 2048.")),
}

NO_FORMAT_ON_BEDROCK = error(400, "output_config.format: Extra inputs are not permitted")
NO_FORMAT_ON_VERTEX = Response(
    [
        {
            "error": {
                "code": 400,
                "message": "Organization Policy constraint violated: disallowed feature structured_outputs",
            }
        }
    ],
    400,
)
BLOCKED_ON_AZURE = _openai(403, "Your resource has been temporarily blocked: it may violate our content policy.")
