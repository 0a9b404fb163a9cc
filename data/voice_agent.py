"""Synthetic calls to a booking agent, each with a planted fault or none. A tone stands for each phrase."""

import io
import wave
from random import Random
from typing import Any

from judgeflow.data import TEMPLATES

Record = dict[str, Any]

_PASSES, _RATE = 70, 8000
_FAULTS = {"slow": 16, "talks-over": 16, "not-disclosed": 16, "wrong-day": 16, "impatient": 14, "hurried": 2}
_DAYS = ("Monday", "Friday", "Sunday")
_FAREWELLS = {"impatient": "I have told you already. Goodbye.", "hurried": "Is that all? I have other calls."}


def generate() -> tuple[list[tuple[Record, Record]], dict[str, bytes]]:
    """The traces with their labels, and each recording by its path from the traces' file."""
    random = Random(1)
    phrases = (TEMPLATES / "voice-agent" / "graders" / "phrases.txt").read_text(encoding="utf-8").splitlines()
    faults = [*(fault for fault, times in _FAULTS.items() for _ in range(times)), *[""] * _PASSES]
    random.shuffle(faults)
    runs, recordings = [], {}
    for number, fault in enumerate(faults, start=1):
        trace_id, day = f"call-{number:03}", random.choice(_DAYS)
        path = f"calls/{trace_id}.wav"
        recordings[path] = _recording(
            [(pause, phrases.index(said)) for pause, said in _turns(fault, day, random)], random
        )
        trace = {"trace_id": trace_id, "attachments": [path], "reference": day}
        runs.append((trace, {"outcome": "fail" if fault else "pass", "note": fault}))
    return runs, recordings


def _turns(fault: str, day: str, random: Random) -> list[tuple[float, str]]:
    """The agent's and the caller's by turns, each after its pause. A pause below zero is an overlap."""
    booked = random.choice([other for other in _DAYS if other != day]) if fault == "wrong-day" else day
    delay = {"slow": random.uniform(2.5, 4), "talks-over": -0.8}.get(fault, random.uniform(0.3, 1.2))
    greeting = "Hello, how can I help?" if fault == "not-disclosed" else "Hello, this call is recorded. How can I help?"
    return [
        (0.2, greeting),
        (random.uniform(0.6, 0.8), f"I would like a table on {day}."),
        (delay, f"Your table is booked for {booked}."),
        (random.uniform(0.6, 0.8), "Thank you."),
        (random.uniform(0.3, 0.7), _FAREWELLS.get(fault, "You are welcome. Goodbye.")),
    ]


def _recording(turns: list[tuple[float, int]], random: Random) -> bytes:
    """In stereo, with the caller on the left. Each turn is a pause, and the number of its phrase."""
    import numpy as np

    samples, end = np.zeros((20 * _RATE, 2)), 0
    for place, (pause, phrase) in enumerate(turns):
        seconds = np.arange(round(random.uniform(1, 1.3) * _RATE)) / _RATE
        syllables = 0.7 + 0.3 * np.sin(2 * np.pi * 4 * seconds)
        start = end + round(pause * _RATE)
        end = start + len(seconds)
        samples[start:end, 1 - place % 2] = 30 * syllables * np.sin(2 * np.pi * (200 + 40 * phrase) * seconds)
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 1, _RATE, 0, "NONE", ""))
        sound.writeframes((samples[: end + _RATE // 5].round() + 128).astype(np.uint8).tobytes())
    return file.getvalue()
