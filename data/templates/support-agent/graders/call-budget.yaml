# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: tools
max_calls: 14
