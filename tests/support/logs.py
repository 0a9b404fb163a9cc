"""One synthetic run, written after each format's specification."""

import json

ASK, ANSWER = {"role": "user", "content": "What is 1 + 1?"}, {"role": "assistant", "content": "It is 2."}
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "add", "arguments": '{"x": 1}'}}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "2"}
INSPECT_MESSAGES = [
    ASK,
    {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "add", "arguments": {"x": 1}}]},
    RESULT,
    ANSWER,
]
SCORES = {
    "unscored": {"value": float("nan")},
    "unparsed": {"value": "I", "explanation": "Grade not found in model output: Hm."},
    "edited": {"value": "C", "history": [{"value": "I"}, {"value": "C", "provenance": {"author": "synthetic"}}]},
}
PROMPTFOO = {
    "prompt": {"raw": "Say it."},
    "vars": {},
    "response": {"output": "It."},
    "success": True,
    "gradingResult": {
        "componentResults": [
            {"pass": False, "assertion": {"type": "llm-rubric"}, "metadata": {"graderError": True}},
            {"pass": True, "assertion": {"type": "human"}},
        ]
    },
}


def observation(number, kind, given, output):
    return {
        "id": f"o{number}",
        "trace_id": "t",
        "type": kind,
        "name": "add",
        "start_time": f"2026-03-01T10:00:0{number}Z",
        "input": given,
        "output": output,
    }


def span(number, kind, attributes):
    pairs = [
        {"key": key, "value": {"stringValue": value}}
        for key, value in {"openinference.span.kind": kind, **attributes}.items()
    ]
    return {
        "traceId": "ab" * 16,
        "spanId": number,
        "startTimeUnixNano": 1772359200000000000 + number,
        "attributes": pairs,
    }


def sdk(role, *blocks):
    return {"type": role, "session_id": "s", "parent_tool_use_id": None, "message": {"content": list(blocks)}}


BLOCKS = [
    ("user", {"type": "text", "text": ASK["content"]}),
    ("assistant", {"type": "tool_use", "id": "c", "name": "add", "input": '{"x": 1}'}),
    ("user", {"type": "tool_result", "tool_use_id": "c", "content": "2"}),
    ("assistant", {"type": "text", "text": ANSWER["content"]}),
]
OPENINFERENCE = [
    span(
        1,
        "LLM",
        {
            "llm.input_messages.0.message.content": ASK["content"],
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "add",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"x": 1}',
        },
    ),
    span(2, "TOOL", {"tool.name": "add", "input.value": '{"x": 1}', "output.value": "2"}),
    span(
        3,
        "LLM",
        {
            "llm.output_messages.0.message.contents.0.message_content.type": "text",
            "llm.output_messages.0.message.contents.0.message_content.text": ANSWER["content"],
        },
    ),
]
SAMPLES = {
    "inspect": [
        {
            "version": 2,
            "eval": {"task": "sums", "eval_id": "e"},
            "samples": [{"id": 1, "messages": INSPECT_MESSAGES, "scores": SCORES}],
        }
    ],
    "scout": [{"transcript_id": "t", "messages": json.dumps(INSPECT_MESSAGES)}],
    "langfuse": [
        observation(1, "GENERATION", [ASK], CALL),
        observation(2, "TOOL", {"x": 1}, 2),
        observation(3, "GENERATION", json.dumps({"messages": [ASK, CALL, RESULT]}), ANSWER),
    ],
    "otel openinference": [{"resourceSpans": [{"scopeSpans": [{"spans": OPENINFERENCE}]}]}],
    "claude-code sdk": [sdk(*pair) for pair in BLOCKS],
    "claude-code classes": [
        {"content": [{key: value for key, value in block.items() if key != "type"}], "parent_tool_use_id": None}
        | ({"model": "m"} if role == "assistant" else {})
        for role, block in BLOCKS
    ],
    "atif": [
        {
            "schema_version": "ATIF-v1.6",
            "session_id": "s",
            "steps": [
                {"source": "user", "message": ASK["content"]},
                {
                    "source": "agent",
                    "tool_calls": [{"tool_call_id": "c", "function_name": "add", "arguments": {"x": 1}}],
                    "observation": {"results": [{"source_call_id": "c", "content": "2"}]},
                },
                {"source": "agent", "message": ANSWER["content"]},
            ],
        }
    ],
}
