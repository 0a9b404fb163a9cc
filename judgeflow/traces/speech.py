"""What a transcriber heard, as the text that a judge and a person read."""

from itertools import groupby

from judgeflow.media.kinds import clock
from judgeflow.schemas.records import Trace, Utterance
from judgeflow.traces.attachments import is_recording, places_of_attachments


def speech_text(trace: Trace) -> str:
    """It has no line numbers, which must not depend on a transcriber. Evidence cites its times."""
    places = zip(trace.attachments, places_of_attachments(trace), strict=True) if trace.speech else ()
    lines = dict(enumerate((place and place[1] for one, place in places if is_recording(one)), start=1))
    found = []
    for number, said in groupby(trace.speech, lambda one: one.recording):
        found.append(f"Recording {number}, of {f'line [{lines[number]}]' if lines.get(number) else 'the whole run'}:")
        found += map(_as_line, said)
    return "\n".join(found)


def _as_line(said: Utterance) -> str:
    times = "-".join(clock(seconds) for seconds in (said.start, said.end) if seconds is not None)
    return f"{f'[{times}] ' if times else ''}{' '.join((said.speaker or 'someone').split())}: {said.text}"
