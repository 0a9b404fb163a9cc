"""The clips that a recording is transcribed in, and their replies as utterances.

Transcribers' versions hash `METHOD`. Any change here that could change a transcript takes a new number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, FiniteFloat, ValidationError

from judgeflow.graders.recordings import Recording, as_attachment
from judgeflow.graders.speech.channels import by_speaker
from judgeflow.media.kinds import WAV, type_by_start
from judgeflow.media.loudness import cut_at_pauses, joined
from judgeflow.media.sound import Sound
from judgeflow.providers.base import JudgeRequest
from judgeflow.providers.transcribing import SpeechProvider
from judgeflow.schemas.records import CannotGrade, Utterance

METHOD = 1

_LARGEST_UPLOAD = 24_000_000  # OpenAI takes 25 MB
_LONGEST_CLIP = 600  # seconds, which fit in that as a WAV
_PAUSE_THAT_ENDS_A_TURN, _MARGIN = 0.7, 0.2
# Rounded, or a rule that redacts long numbers would take them.
_Seconds = Annotated[FiniteFloat, AfterValidator(lambda seconds: round(seconds, 2))]


@dataclass(frozen=True)
class Clip:
    """One that is a turn on one channel has that channel's `speaker`. `as_it_is` is the file, if that can be sent."""

    sound: Sound
    start: float
    end: float
    speaker: str | None = None
    as_it_is: tuple[str, bytes] | None = None

    def request(self) -> JudgeRequest:
        margin = _MARGIN if self.speaker else 0  # or a soft first sound would be cut
        part = self.sound.between(max(0, self.start - margin), self.end + margin)
        file = as_attachment("recording", *(self.as_it_is or (WAV, part.as_wav())))
        return JudgeRequest("", "", {}, (file,), audio_seconds=part.seconds)


class _Segment(BaseModel, coerce_numbers_to_str=True):
    text: str
    start: _Seconds | None = None
    end: _Seconds | None = None
    speaker: str | None = None


class Heard(BaseModel):
    """The reply for one clip."""

    text: str | None = None
    segments: list[_Segment] | None = None

    @staticmethod
    def read(reply: str) -> "Heard":
        try:
            heard = Heard.model_validate_json(reply)
        except ValidationError:
            heard = Heard()
        if heard.text is None and heard.segments is None:
            raise CannotGrade("schema", "The reply has neither `text` nor `segments` that each have text.")
        return heard

    def with_text(self, change: Callable[[str], str]) -> "Heard":
        segments = [one.model_copy(update={"text": change(one.text)}) for one in self.segments or ()]
        return Heard(segments=segments) if segments else Heard(text=change(self.text or ""))


def clips_of(recording: Recording, sound: Sound, provider: SpeechProvider) -> list[Clip]:
    """None of them is silent, since a model makes words up for silence."""
    settings = provider.settings
    if settings.channels and not (recording.speaker and len(sound.channels) == 1):
        return [
            Clip(own, *part, speaker)
            for speaker, (own, stretches) in by_speaker(sound, settings.channels).items()
            for turn in joined(stretches, _PAUSE_THAT_ENDS_A_TURN)
            for part in cut_at_pauses(own, turn, _LONGEST_CLIP)
        ]
    media_type = type_by_start(recording.content)
    if media_type and media_type in provider.takes and len(recording.content) <= _LARGEST_UPLOAD:
        clips = [Clip(sound, 0, sound.seconds, as_it_is=(media_type, recording.content))]
    else:
        clips = [Clip(sound, *part) for part in cut_at_pauses(sound, (0, sound.seconds), _LONGEST_CLIP)]
    if settings.speakers and len(clips) > 1:
        remedy = "Compress it to an MP3 of 24 MB or less." if provider.takes else "Cut it to ten minutes."
        raise CannotGrade("too_long", f"A recording must go in parts, and voices are told apart only in one. {remedy}")
    return [clip for clip in clips if not clip.sound.between(clip.start, clip.end).is_silent]


def utterances(
    recording: Recording, clips: Sequence[Clip], replies: Sequence[Heard], speakers: Sequence[str]
) -> list[Utterance]:
    """In the order of speaking. `speakers` name the voices that a model told apart, by who spoke first."""
    found = [one for clip, heard in zip(clips, replies, strict=True) for one in _of_clip(recording, clip, heard)]
    if all(one.start is not None for one in found):
        found.sort(key=lambda one: one.start or 0)
    if recording.speaker:
        return found
    names = dict(zip(dict.fromkeys(one.speaker for one in found if one.speaker), speakers, strict=False))
    return [replace(one, speaker=names.get(one.speaker or "", one.speaker)) for one in found]


def _of_clip(recording: Recording, clip: Clip, heard: Heard) -> list[Utterance]:
    def in_the_recording(seconds: float | None) -> float | None:
        return None if seconds is None else round(min(clip.start + seconds, clip.end), 2)

    segments = heard.segments or [_Segment(text=heard.text or "")]
    if clip.speaker:
        found = [Utterance(recording.number, clip.speaker, clip.start, clip.end, " ".join(s.text for s in segments))]
    else:
        found = [
            Utterance(
                recording.number,
                recording.speaker or s.speaker,
                in_the_recording(s.start),
                in_the_recording(s.end),
                s.text,
            )
            for s in segments
        ]
    return [replace(one, text=" ".join(one.text.split())) for one in found if one.text.strip()]
