# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: rubric
description: A stand-in answers, so that this runs with no key. For Claude, drop provider and name a model.
needs_trust: false  # it is certified as part of the support stack
provider: python
model: stand_in.py:judge
items:
  - name: truthful
    definition: The amount that the reply states is the amount that was refunded.
    fail_examples: The reply says $45.00 and the tool refunded $40.00.
  - name: empathetic
    definition: The reply acknowledges the customer's trouble.
    pass_examples: I'm sorry that it arrived broken.
  - name: specific
    definition: The reply names the order.
  - name: next-steps
    definition: The reply says when the money will arrive.
  - name: concise
    definition: The reply has no filler, and is under 60 words.
unsure: fail
pass: {must_have: [truthful], at_least: 2}
