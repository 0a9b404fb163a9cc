# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: tools
finished: true
