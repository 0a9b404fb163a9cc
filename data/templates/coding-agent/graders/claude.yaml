# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: judge
description: A real judge. It needs ANTHROPIC_API_KEY, and each trace is a paid call.
model: claude-opus-5-5
effort: medium
prompt: claude.md
