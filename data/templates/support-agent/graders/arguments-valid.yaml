# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: tools
schemas:
  issue_refund:
    type: object
    required: [order_id, amount]
    properties:
      order_id: {type: string, pattern: '^ORD-\d{6}$'}
      amount: {type: number, exclusiveMinimum: 0}
