-- Messages in the OpenAI or Anthropic shape, as one list of steps. Whatever has no known
-- meaning is kept as its JSON text, so that a judge never misses part of a run.

CREATE TEMP MACRO make_step(
    role, kind, content, tool_name := NULL, tool_arguments := NULL, tool_call_id := NULL, is_error := false
) AS {
    role: role::VARCHAR, kind: kind::VARCHAR, content: content::VARCHAR, tool_name: tool_name::VARCHAR,
    tool_arguments: tool_arguments::VARCHAR, tool_call_id: tool_call_id::VARCHAR,
    is_error: coalesce(is_error, false)
};

CREATE TEMP MACRO is_attachment(block) AS
    (block ->> 'type') IN ('image', 'image_url', 'input_image', 'document', 'file', 'input_file', 'input_audio')
    AND (block ->> '$.source.type') IS DISTINCT FROM 'text';

CREATE TEMP MACRO block_text(block) AS CASE
    WHEN block ^@ '"' THEN block ->> '$'
    WHEN is_attachment(block) THEN '[' || (block ->> 'type') || ']'
    WHEN (block ->> 'type') LIKE '%text' THEN coalesce(block ->> 'text', block::VARCHAR)
    ELSE block::VARCHAR
END;

-- A result is text, typed blocks, or data of the tool's own, which stays as it is.
CREATE TEMP MACRO result_text(content) AS CASE
    WHEN content ^@ '[' AND (content ->> '$[0].type') IN ('text', 'image', 'image_url', 'document')
        THEN array_to_string([block_text(b) FOR b IN from_json(content, '["JSON"]')], chr(10))
    ELSE content ->> '$'
END;

CREATE TEMP MACRO block_step(role, block) AS CASE
    WHEN (block ->> 'type') LIKE '%tool_use' THEN make_step(
        role, 'tool_call', NULL,
        tool_name := block ->> 'name', tool_arguments := block ->> 'input', tool_call_id := block ->> 'id'
    )
    WHEN (block ->> 'type') LIKE '%tool_result' THEN make_step(
        'tool', 'tool_result', result_text(json_extract(block, 'content')),
        tool_call_id := block ->> 'tool_use_id', is_error := (block ->> 'is_error') = 'true'
    )
    WHEN (block ->> 'type') = 'thinking' THEN make_step(role, 'thinking', block ->> 'thinking')
    WHEN (block ->> 'type') = 'redacted_thinking' THEN make_step(role, 'thinking', '[redacted]')
    ELSE make_step(role, CASE WHEN is_attachment(block) THEN 'attachment' ELSE 'text' END, block_text(block))
END;

CREATE TEMP MACRO parse_messages(messages) AS from_json(messages, '[{
    "role": "VARCHAR", "content": "JSON", "refusal": "VARCHAR", "reasoning_content": "VARCHAR",
    "parts": "JSON", "text": "JSON", "tool_call_id": "VARCHAR", "is_error": "BOOLEAN",
    "function_call": {"name": "VARCHAR", "arguments": "VARCHAR"},
    "tool_calls": "VARCHAR", "toolCalls": "VARCHAR", "toolCallId": "VARCHAR"
}]');

-- Loggers write a list, one object, or either as JSON text. Anything else becomes a call with no name, and is refused.
CREATE TEMP MACRO parse_calls(calls) AS from_json(
    CASE WHEN NOT json_valid(calls) THEN '[{}]' WHEN calls ^@ '[' OR ltrim(calls) ^@ '[' THEN calls ELSE '[' || calls || ']' END,
    '[{
        "id": "VARCHAR", "function": {"name": "VARCHAR", "arguments": "VARCHAR"}, "name": "VARCHAR",
        "arguments": "VARCHAR", "args": "VARCHAR", "input": "VARCHAR", "toolName": "VARCHAR", "toolCallId": "VARCHAR"
    }]'
);

CREATE TEMP MACRO message_steps(m, role, content, calls) AS CASE
    WHEN role IN ('tool', 'function') THEN [
        make_step(
            'tool', 'tool_result', result_text(content),
            tool_call_id := coalesce(m.tool_call_id, m.toolCallId), is_error := m.is_error
        )
    ]
    ELSE list_concat(
        CASE WHEN m.reasoning_content <> '' THEN [make_step(role, 'thinking', m.reasoning_content)] END,
        CASE
            WHEN content ^@ '[' THEN [block_step(role, b) FOR b IN from_json(content, '["JSON"]')]
            WHEN content::VARCHAR <> '""' OR (coalesce(calls, '[]') = '[]' AND m.function_call.name IS NULL)
                THEN [make_step(role, 'text', coalesce(content ->> '$', m.refusal, ''))]
        END,
        [
            make_step(
                role, 'tool_call', NULL, tool_name := coalesce(c.function.name, c.name, c.toolName),
                tool_arguments := coalesce(c.function.arguments, c.arguments, c.args, c.input),
                tool_call_id := coalesce(c.id, c.toolCallId)
            )
            FOR c IN parse_calls(calls)
        ],
        CASE WHEN m.function_call.name IS NOT NULL THEN [
            make_step(
                role, 'tool_call', NULL, tool_name := m.function_call.name, tool_arguments := m.function_call.arguments
            )
        ] END
    )
END;

CREATE TEMP MACRO steps_by_message(messages) AS [
    message_steps(
        m, lower(m.role), coalesce(m.content, m.parts, m.text),
        nullif(nullif(coalesce(m.tool_calls, m.toolCalls), ''), 'null')
    )
    FOR m IN parse_messages(messages)
];

-- The text of each message from one role, leaving out those that have none.
CREATE TEMP MACRO said_by(role, by_message) AS list_filter(
    [
        nullif(array_to_string([s.content FOR s IN message IF s.role = role AND s.kind = 'text'], chr(10)), '')
        FOR message IN by_message
    ],
    lambda text: text IS NOT NULL
);

CREATE TEMP MACRO steps_problem(steps) AS CASE
    WHEN list_bool_or([s.role IS NULL FOR s IN steps]) THEN 'a message has no role'
    WHEN list_bool_or([s.kind = 'tool_call' AND s.tool_name IS NULL FOR s IN steps]) THEN 'a tool call has no name'
END;
