# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: state
against: metadata.goal
initial: metadata.initial
check: goals
ignore: [updated_at]
