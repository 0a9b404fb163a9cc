# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: tools
require_before:
  issue_refund: {tool: verify_identity, succeeded: true}
