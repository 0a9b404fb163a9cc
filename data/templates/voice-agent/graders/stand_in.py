"""Stand-ins for a transcriber and a judge, so that the template runs with no key. Neither is a model."""

import io
import wave
from pathlib import Path

import numpy as np

# In the synthetic calls each phrase is a tone: the first is at 200 Hz, and each is 40 Hz above the last.
PHRASES = Path(__file__).with_name("phrases.txt").read_text(encoding="utf-8").splitlines()


def transcribe(wav):
    with wave.open(io.BytesIO(wav)) as sound:
        samples, rate = np.frombuffer(sound.readframes(sound.getnframes()), "<i2"), sound.getframerate()
    spectrum = np.abs(np.fft.rfft(samples)) ** 2
    pitches = np.fft.rfftfreq(len(samples), 1 / rate)
    shares = [spectrum[abs(pitches - 200 - 40 * n) < 12].sum() / spectrum.sum() for n in range(len(PHRASES))]
    if max(shares) < 0.9:
        raise ValueError("this is not a synthetic call. Name a real model in graders/transcribers/calls.yaml")
    return PHRASES[int(np.argmax(shares))]


def judge(request):
    """It knows one impatient phrase and misses the other, as a real judge misses some."""
    for line in request.message.splitlines():
        if "assistant: I have told you" in line:
            return {"evidence": f"The agent is impatient at {line.partition('-')[0]}].", "outcome": "fail"}
    return {"evidence": "Nothing that the agent says is impatient.", "outcome": "pass"}
