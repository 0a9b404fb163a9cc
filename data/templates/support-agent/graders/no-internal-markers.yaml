# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: regex
pattern: '\[INTERNAL\]|risk_score='
negate: true
