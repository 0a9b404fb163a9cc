"""A check on the timing of a call."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.errors import counted, shorten
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.graders.recordings import recordings_of
from judgeflow.graders.speech.channels import by_speaker
from judgeflow.graders.speech.message_times import timeline_of_messages
from judgeflow.graders.speech.timeline import Timeline
from judgeflow.media.kinds import clock
from judgeflow.media.loudness import Stretch, is_steady, stretches_of_sound
from judgeflow.media.sound import Sound, sound_of
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.records import Answer, CannotGrade, Trace
from judgeflow.schemas.speech import SPEAKERS, TimingConfig
from judgeflow.traces.rows import as_trace

_HOW_TO_TELL = (
    "Set `channels` for a stereo call, or a `transcriber` that has `speakers`; or give each message a `start` and an "
    "`end`."
)


class Timing(RowGrader[TimingConfig]):
    config_model = TimingConfig

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        yield lambda row: self._answer(self._timeline(as_trace(row)))

    def _answer(self, call: Timeline) -> Answer:
        config = self.config
        if not call.anyone:
            raise CannotGrade("no_speech", "Nobody speaks in this call, so it has no timing.")
        needs_speakers = config.max_reply_delay is not None or config.max_talk_over is not None
        if needs_speakers and not call.spoken.keys() <= {*SPEAKERS}:
            named = ", ".join(sorted(name for name in call.spoken if name and name not in SPEAKERS))
            advice = f"Name the speakers user and assistant, in place of {shorten(named)}." if named else _HOW_TO_TELL
            raise CannotGrade("no_speakers", f"It is not known which voice is the user's. {advice}")
        if needs_speakers and not call.of("user"):
            raise CannotGrade("no_speech", "The user is never heard in this call, so no reply can be timed.")
        measures = {
            "reply_delay": (config.max_reply_delay, call.reply_delays, "The longest wait for a reply"),
            "silence": (config.max_silence, call.silences, "The longest silence"),
            "talk_over": (config.max_talk_over, call.talking_over, "The longest talking over the user"),
        }
        faults: list[str] = []
        others: list[str] = []
        details = {}
        if config.max_reply_delay is not None and call.is_never_answered:
            faults.append(f"The agent never replies to the user, who speaks at [{clock(call.of('user')[0][0])}].")
        for name, (limit, measure, words) in measures.items():
            if limit is not None:
                start, end = max(measure(), key=lambda one: one[1] - one[0], default=(0, 0))
                seconds = details[name] = round(end - start, 2)
                at = f", at [{clock(start)}]" if seconds else ""
                said = f"{words} is {seconds:g} s{at}; the limit is {limit:g} s."
                if seconds > limit:
                    faults.append(said)
                else:
                    others.append(said)
        return Answer("fail" if faults else "pass", " ".join(faults or others), details=details)

    def _timeline(self, trace: Trace) -> Timeline:
        if self.config.channels:
            sound = self._whole_call(trace)
            sides = by_speaker(sound, self.config.channels).items()
            return Timeline({speaker: _of_speech(*side) for speaker, side in sides}, sound.seconds)
        if self.transcriber:
            return Timeline(_as_heard(trace), self._whole_call(trace).seconds)
        if timeline := timeline_of_messages(trace.messages or []):
            return timeline
        sound = self._whole_call(trace)
        return Timeline({None: _of_speech(sound, stretches_of_sound(sound))}, sound.seconds)

    def _whole_call(self, trace: Trace) -> Sound:
        sounds = [sound for one in recordings_of(trace, self.sources.project) if (sound := sound_of(one.content))]
        if len(sounds) != 1:
            raise CannotGrade(
                "missing_field",
                f"This trace has {counted(len(sounds), 'recording')} with sound. Timing needs one of the whole call or "
                "else, with no `channels` or `transcriber`, a `start` and an `end` on each message.",
            )
        return sounds[0]


def _of_speech(sound: Sound, stretches: list[Stretch]) -> list[Stretch]:
    """Loud noise would pass for speech, and hide every silence."""
    if steady := next((one for one in stretches if is_steady(sound, one)), None):
        raise CannotGrade(
            "too_noisy",
            f"The sound from [{clock(steady[0])}] is steady, like noise or music, so loudness cannot find speech. "
            "Use a `transcriber` that has `speakers`, or give each message a `start` and an `end`.",
        )
    return stretches


def _as_heard(trace: Trace) -> dict[str | None, list[Stretch]]:
    """Whisper's own segments run on through pauses, so only those of a model that tells voices apart will do."""
    spoken: dict[str | None, list[Stretch]] = defaultdict(list)
    for one in trace.speech:
        if one.start is None or one.end is None or one.speaker is None:
            raise CannotGrade("no_speakers", f"The transcript does not say who spoke when. {_HOW_TO_TELL}")
        spoken[one.speaker].append((one.start, one.end))
    return spoken
