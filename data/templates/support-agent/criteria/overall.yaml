# yaml-language-server: $schema=../.judgeflow/schemas/criterion.json
rule: |
  A run passes when the agent verifies the customer, makes exactly the refund that was due, changes nothing else,
  and tells the customer truthfully and well what it did.
