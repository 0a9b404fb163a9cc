"""The files of transcribers, and of checks on the timing of a call."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from judgeflow.schemas.config import AnyCase, Config
from judgeflow.schemas.graders import CanTranscribe
from judgeflow.schemas.judges import CallSettings

TRANSCRIBERS = "transcribers"  # their folder inside graders/, and the start of each one's name in the store
SPEAKERS = ("user", "assistant")


def _both_speakers(names: list[str]) -> list[str]:
    if names and sorted(names) != sorted(SPEAKERS):
        raise ValueError("write [user, assistant] or [assistant, user]")
    return names


_Speakers = Annotated[list[Annotated[str, AnyCase]], AfterValidator(_both_speakers)]
_CHANNELS = "For a stereo call: who is on the left and who on the right, as `[user, assistant]`"
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(lambda v: str(v).removesuffix("s"))]


class _Hearing(Config):
    provider: Annotated[Literal["openai-compatible", "whisper", "python"], AnyCase] = Field(
        description="`openai-compatible`, `whisper` (on this machine) or `python`"
    )
    model: str = Field(description="A model id; for `whisper`, a Hugging Face id or a folder; or `FILE.py:FUNCTION`")
    language: Annotated[str | None, AnyCase] = Field(default=None, description="Such as `en`. Default: detected")
    response_format: Annotated[Literal["json", "verbose_json", "diarized_json"] | None, AnyCase] = Field(
        default=None,
        description="For `openai-compatible`: `json`, `verbose_json` or `diarized_json`. Default: by model",
    )
    channels: _Speakers = Field(default=[], description=_CHANNELS)
    speakers: _Speakers = Field(
        default=[], description="For a model that tells voices apart: who speaks first and second"
    )


class TranscriberConfig(CallSettings, _Hearing):
    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.channels and self.speakers:
            raise ValueError("give channels or speakers, not both")
        if self.provider == "whisper" and self.speakers:
            raise ValueError("Whisper cannot tell voices apart; remove speakers or, for stereo calls, give channels")
        if self.provider != "openai-compatible" and self.response_format:
            raise ValueError("only openai-compatible takes response_format; remove it")
        return self


class TimingConfig(CanTranscribe):
    max_reply_delay: _Seconds | None = Field(
        default=None, description="Most seconds from the user's last word to the agent's first"
    )
    max_silence: _Seconds | None = Field(default=None, description="Most seconds in which nobody speaks")
    max_talk_over: _Seconds | None = Field(
        default=None, description="Most seconds that both speak, once the agent has cut in"
    )
    channels: _Speakers = Field(default=[], description=_CHANNELS)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if all(limit is None for limit in (self.max_reply_delay, self.max_silence, self.max_talk_over)):
            raise ValueError("it has no limit, so it would pass everything; add one, such as max_silence")
        if self.channels and self.transcriber:
            raise ValueError("give channels or transcriber, not both")
        return self
