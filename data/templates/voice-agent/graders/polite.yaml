kind: judge
description: A stand-in that needs no key. For a real judge, remove provider and name a model, such as claude-opus-5-5.
provider: python
model: stand_in.py:judge
transcriber: calls
