"""Synthetic recordings, with known times."""

import base64
import io
import wave

import av
import numpy as np
from PIL import Image

RATE = 16_000


def tones(seconds, *channels, noise=0.0, rate=RATE):
    """Each channel is a list of the start and end of its sounds. Each has a pitch of its own."""
    times, random = np.arange(round(seconds * rate)) / rate, np.random.default_rng(0)
    samples = random.normal(0, noise, (len(channels), len(times)))
    for number, spoken in enumerate(channels):
        for start, end in spoken:
            samples[number] += (
                0.3 * np.sin(2 * np.pi * (220 + 130 * number) * times) * ((start <= times) & (times < end))
            )
    return (samples * 32767).astype(np.int16)


def wav(samples, rate=RATE):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((len(samples), 2, rate, 0, "NONE", ""))
        sound.writeframes(samples.T.tobytes())
    return file.getvalue()


def beep(seconds=1.0):
    return wav(tones(seconds, [(0, seconds)]))


def seconds_of(content):
    with wave.open(io.BytesIO(content)) as sound:
        return sound.getnframes() / sound.getframerate()


def encoded(samples, container, codec):
    file, layout = io.BytesIO(), "stereo" if len(samples) == 2 else "mono"
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "s16p", layout)
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def video(draw, seconds, container="matroska", codec="libvpx", rate=10):
    """`draw` paints, on a white screen of 320 by 180, the frame of each moment."""
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, width=320, height=180, pix_fmt="yuv420p")
        for number in range(round(seconds * rate)):
            screen = np.full((180, 320, 3), 255, np.uint8)
            draw(screen, number / rate)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(screen, "rgb24")))
        output.mux(stream.encode(None))
    return file.getvalue()


def has_red(image_block):
    data = base64.b64decode(image_block["source"]["data"])
    pixels = np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)
    return bool(((pixels[..., 0] > 150) & (pixels[..., 1:].max(axis=2) < 90)).sum() > 30)


def b64(content):
    return base64.b64encode(content).decode()


def said(role, content, format="wav"):
    return {"role": role, "content": [{"type": "input_audio", "input_audio": {"data": b64(content), "format": format}}]}


def add_files(user, files, **columns):
    """A trace for each file, with the file's stem as its id."""
    rows = [
        {"trace_id": name.partition(".")[0], "attachments": [user.write(f"in/{name}", content)], **columns}
        for name, content in files.items()
    ]
    return user.ingest(rows, "--allow-files in")


def stored_files(user):
    return sorted(path.name for path in (user.folder / ".judgeflow/media").glob("*"))
