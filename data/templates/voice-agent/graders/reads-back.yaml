kind: contains
description: The trace's reference is the day that the caller asked for.
transcriber: calls
field: transcript.assistant
normalize: true
