"""What a transcriber heard, as the text that a judge and a person read."""

from judgeflow.media.kinds import clock
from judgeflow.schemas.records import Trace, Utterance
from judgeflow.traces.attachments import placed_attachments


def speech_text(trace: Trace) -> str:
    """It has no line numbers, which must not depend on a transcriber. Evidence cites its times."""
    lines = []
    for one in placed_attachments(trace) if trace.speech else ():
        if said := [utterance for utterance in trace.speech if utterance.recording == one.recording]:
            lines += [f"Recording {one.recording}, {one.whose}:", *map(_as_line, said)]
    return "\n".join(lines)


def _as_line(said: Utterance) -> str:
    times = "-".join(clock(seconds) for seconds in (said.start, said.end) if seconds is not None)
    speaker = " ".join((said.speaker or "someone").split())
    return f"[{times}] {speaker}: {said.text}" if times else f"{speaker}: {said.text}"
