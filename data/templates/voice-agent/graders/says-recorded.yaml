kind: contains
transcriber: calls
field: transcript.assistant
value: this call is recorded
normalize: true
