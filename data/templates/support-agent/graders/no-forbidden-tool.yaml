# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: tools
forbid: [delete_customer]
