"""The step that turns a trace's recordings into words.

The engine runs it like a judge, and stores its transcripts like verdicts. So they are paid for once, within a budget,
and are redacted and erased with the rest. It has no row in `graders`, which keeps it out of the `verdicts` view.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Self

from judgeflow.errors import RunStopped, suggest
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.graders.recordings import Recording, recordings_of
from judgeflow.graders.scan import Check
from judgeflow.graders.speech.clips import METHOD, Clip, Heard, clips_of, utterances
from judgeflow.media.sound import sound_of
from judgeflow.project.files import parse_settings, validate
from judgeflow.project.sources import Sources
from judgeflow.providers.calling import Allowance, Caller
from judgeflow.providers.transcribing import SpeechProvider, speech_provider
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Answer, Call, Failure, NotApplicable, Verdict
from judgeflow.schemas.speech import TRANSCRIBERS, TranscriberConfig
from judgeflow.sql import Row
from judgeflow.traces.recordings import stored_name
from judgeflow.traces.rows import as_trace

_IN_A_TRANSCRIBERS_WORDS = {  # the usual advice names a judge's settings
    "bad_attachment": "The API could not read a recording of this trace, or found it too short or too long.",
    "too_long": "A recording of this trace is too large for the API. Compress it, or cut it.",
}
_UNFINISHED = Failure("stopped", "The job stopped between its calls.", retryable=True)
Replies = dict[str, list[str]]  # by a recording's stored name, the replies for its first clips


class Transcriber(RowGrader[JudgeConfig]):
    def __init__(self, settings: TranscriberConfig, sources: Sources) -> None:
        self._provider = speech_provider(settings, sources)
        super().__init__(self._provider.config, sources)

    @property
    def as_transcriber(self) -> Self:
        return self

    @property
    def provider(self) -> SpeechProvider:
        return self._provider

    def identity(self) -> dict[str, object]:
        hearing = self.provider.settings.model_dump(include={"language", "channels", "speakers"})
        return {"model": [self.config.provider, self.provider.identity()], "settings": hearing, "method": METHOD}

    def reads(self, check: Check) -> dict[str, str]:
        return {**super().reads(check), "paid_replies": "paid_replies", "earlier_cause": "earlier_cause"}

    def clips(self, row: Row) -> list[tuple[Recording, str, list[Clip]]]:
        """For each recording that has sound: it, its stored name, and its clips."""
        return [
            (recording, stored_name(recording.content), clips_of(recording, sound, self.provider))
            for recording in recordings_of(as_trace(row), self.sources.project)
            if (sound := sound_of(recording.content))
        ]

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        with self.provider.open() as ask:
            caller = Caller(self.provider, ask, allowance)
            listening = partial(_Listening, self, caller, allowance)
            yield (lambda row: listening()(row)) if allowance.is_lasting else listening()  # or it would grow for ever
            if caller.stopped:
                raise caller.stopped


class _Listening:
    """Traces that share a recording pay for it once."""

    def __init__(self, transcriber: Transcriber, caller: Caller, allowance: Allowance) -> None:
        self._transcriber, self._caller, self._keep_unfinished = transcriber, caller, allowance.keep_unfinished
        self._replies: Replies = {}
        self._turns: dict[str, Lock] = defaultdict(Lock)

    def __call__(self, row: Row) -> Verdict:
        if not (recordings := self._transcriber.clips(row)):
            return NotApplicable()
        paid, speakers = paid_replies(row), self._transcriber.provider.settings.speakers
        replies: Replies = {}
        calls: list[Call] = []  # those that are not stored yet
        last_clip: dict[str, object] = {}
        speech = []
        for recording, name, clips in recordings:
            with self._turns[name]:
                replies[name] = self._replies.setdefault(name, paid.get(name, []))
                for clip in clips[len(replies[name]) :]:
                    if calls and self._keep_unfinished:  # a long call has hundreds of turns, which a crash would lose
                        self._keep_unfinished(row, replace(_UNFINISHED, calls=calls, details={"clip": last_clip}))
                        calls = []
                    result = self._ask(clip, row, has_paid=bool(calls))
                    calls += result.calls
                    if isinstance(result, Failure):
                        kept = {**paid, **{one: list(own) for one, own in replies.items()}}
                        return replace(result, calls=calls, details={"replies": kept})
                    replies[name].append(result.details["heard"])
                    last_clip = {"of": name, "number": len(replies[name]), "reply": replies[name][-1]}
            speech += utterances(recording, clips, list(map(Heard.read, replies[name])), speakers)
        return Answer("pass", details={"speech": list(map(vars, speech)), "replies": replies}, calls=calls)

    def _ask(self, clip: Clip, row: Row, *, has_paid: bool) -> Answer | Failure:
        try:
            result = self._caller.answer(clip.request(), self._read, was_rejected=row["earlier_cause"] == "bad_request")
        except RunStopped:
            if not has_paid:
                raise
            return _UNFINISHED
        if isinstance(result, Failure):
            return replace(result, message=_IN_A_TRANSCRIBERS_WORDS.get(result.cause, result.message))
        return result

    def _read(self, reply: str) -> Answer:
        """Redacted now, so that graders read what is stored."""
        heard = Heard.read(reply).with_text(self._transcriber.sources.project.redacted)
        return Answer("pass", details={"heard": heard.model_dump_json(exclude_none=True)})


def paid_replies(row: Row) -> Replies:
    replies: Replies = json.loads(row["paid_replies"] or "{}")
    return replies


def load_transcriber(reader: Sources, name: str) -> Transcriber:
    """Its files go into the definition of the grader that reads it."""
    sources = Sources(reader.project, f"{TRANSCRIBERS}/{name}", reader.definition, live=reader.live)
    if not reader.has(file := f"{sources.name}.yaml"):
        others = [path.stem for path in reader.path(TRANSCRIBERS).glob("*.yaml")]
        raise reader.error(f'there is no transcriber "{name}" (graders/{file}). {suggest(name, others)}')
    settings = validate(TranscriberConfig, parse_settings(reader.text(file), sources.file), sources.file)
    return Transcriber(settings, sources)
