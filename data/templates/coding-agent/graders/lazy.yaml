# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: judge
description: The same stand-in, told to look only for what is obvious.
provider: python
model: stand_in.py:judge
prompt: lazy.md
