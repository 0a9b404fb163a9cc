"""What turns sound into words. A request has one attachment, and a reply is JSON as OpenAI's endpoint gives it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Lock
from typing import Any, ClassVar

from judgeflow.errors import extra_needed, model_not_loaded
from judgeflow.media.kinds import MP3, MP4, WAV, WEBM
from judgeflow.project.sources import Sources
from judgeflow.providers.base import Ask, JudgeRequest, Provider, Reply
from judgeflow.providers.python_function import PythonProvider, result_of
from judgeflow.schemas.config import Price
from judgeflow.schemas.judges import CallSettings, JudgeConfig
from judgeflow.schemas.records import Call
from judgeflow.schemas.speech import TranscriberConfig
from judgeflow.traces.attachments import from_base64


class SpeechProvider(Provider):
    """`takes` are the types that it can be sent as they are. Any other is made a WAV of 16,000 samples a second."""

    takes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: TranscriberConfig, sources: Sources) -> None:
        of_calls = settings.model_dump(include={"provider", "model", *CallSettings.model_fields})
        super().__init__(JudgeConfig(kind="transcriber", **of_calls), sources)
        self.settings = settings


class SpeechEndpoint(SpeechProvider):
    takes = (WAV, MP3, MP4, WEBM, "audio/flac", "audio/ogg")

    def identity(self) -> object:
        return [self.config.model, self.response_format]

    @property
    def response_format(self) -> str:
        """The one with most in it, of those that OpenAI's models of such a name take."""
        model = self.config.model.lower()
        by_name = "diarized_json" if "diarize" in model else "json" if "gpt-" in model else "verbose_json"
        return self.settings.response_format or by_name

    def price(self, answered_by: str | None = None) -> Price | None:
        price = super().price(answered_by)
        return price if price and price.audio_minute is not None else None

    @property
    def price_to_add(self) -> str:
        return f'in dollars for a minute: `prices: {{"{self.config.model}": {{audio_minute: 0}}}}`'

    def likely_cost(self, request: JudgeRequest, reply_tokens: int | None = None) -> float | None:
        price = self.price()
        return (price.audio_minute or 0) * request.audio_seconds / 60 if price else None

    def most_cost(self, request: JudgeRequest) -> float | None:
        return self.likely_cost(request)

    @contextmanager
    def open(self) -> Iterator[Ask]:
        from judgeflow.providers.openai_client import OpenAIClient  # the SDK is slow to import

        parameters: dict[str, Any] = {"model": self.config.model, "response_format": self.response_format}
        if self.response_format == "diarized_json":
            parameters["chunking_strategy"] = "auto"  # which it needs past 30 seconds
        if language := self.settings.language:
            takes_a_list = self.config.model.startswith("gpt-transcribe")
            parameters |= {"languages": [language]} if takes_a_list else {"language": language}
        with closing(OpenAIClient(self)) as client:
            yield lambda request: client.transcribe(request, parameters)


class LocalWhisper(SpeechProvider):
    is_billed = False

    def identity(self) -> object:
        return (
            self.sources.fingerprint(self.config.model)
            if self.sources.is_folder(self.config.model)
            else self.config.model
        )

    @contextmanager
    def open(self) -> Iterator[Ask]:
        from judgeflow.media.sound import sound_of

        recognise, one_at_a_time = self._load(), Lock()  # it uses every core already

        def ask(request: JudgeRequest) -> Reply:
            sound = sound_of(_content(request))
            assert sound
            with one_at_a_time:
                heard = recognise(sound.mixed.astype("float32") / 2**15)
            segments = [
                {"start": chunk["timestamp"][0], "end": chunk["timestamp"][1], "text": chunk["text"]}
                for chunk in heard["chunks"]
            ]
            return Reply(json.dumps({"text": heard["text"], "segments": segments}), Call())

        yield ask

    def _load(self) -> Callable[[Any], Any]:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        with extra_needed("whisper", "A local Whisper"):
            import torch  # noqa: F401 - without it, transformers would fail only later
            import transformers
            from huggingface_hub import snapshot_download, try_to_load_from_cache
            from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        model, language = self.config.model, self.settings.language
        try:
            if self.sources.is_folder(model):
                folder = str(self.sources.path(model))
            else:
                # Once downloaded it is never checked for updates, which would change transcripts under one version.
                is_here = isinstance(try_to_load_from_cache(model, "model.safetensors"), str)
                wanted = ["*.json", "*.txt", "model.safetensors"]
                folder = snapshot_download(model, allow_patterns=wanted, local_files_only=is_here)
            pipeline = transformers.pipeline("automatic-speech-recognition", folder)
            known = pipeline.model.generation_config
        except Exception as error:  # these libraries fail in many ways, and all have the same remedy
            raise model_not_loaded(model, error) from error
        options: dict[str, Any] = {"num_beams": 1}
        if getattr(known, "is_multilingual", False):
            if language and f"<|{language}|>" not in known.lang_to_id:
                raise self.sources.error(f'Whisper knows no language "{language}". Write its code, such as en.')
            options |= {"task": "transcribe", "language": language}
        return lambda samples: pipeline(samples, return_timestamps=True, generate_kwargs=options)


class SpeechFunction(SpeechProvider, PythonProvider):
    """The function takes a WAV's bytes. It returns text, or a dict with `segments`."""

    def load(self) -> Callable[[JudgeRequest], object]:
        function = super().load()

        def transcribe(request: JudgeRequest) -> object:
            heard = result_of(function, _content(request))
            return {"text": heard} if isinstance(heard, str) else heard

        return transcribe


def speech_provider(settings: TranscriberConfig, sources: Sources) -> SpeechProvider:
    kinds: dict[str, Callable[[TranscriberConfig, Sources], SpeechProvider]] = {
        "openai-compatible": SpeechEndpoint,
        "whisper": LocalWhisper,
        "python": SpeechFunction,
    }
    return kinds[settings.provider](settings, sources)


def _content(request: JudgeRequest) -> bytes:
    return from_base64(request.attachments[0].data or "")
