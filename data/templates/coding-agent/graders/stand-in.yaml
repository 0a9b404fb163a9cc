# yaml-language-server: $schema=../.judgeflow/schemas/grader.json
kind: judge
description: A stand-in for a model. It matches patterns in the transcript, and makes mistakes.
provider: python
model: stand_in.py:judge
prompt: stand-in.md
