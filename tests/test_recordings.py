"""Sound and video in the store."""

import base64
import hashlib
import json
import os

import duckdb
import numpy as np
import pytest

from judgeflow import Project
from judgeflow.exchange.allowed_files import AllowedFiles
from judgeflow.exchange.recordings import StagedRecordings
from support.recordings import add_files, b64, beep, encoded, said, stored_files, tones, wav

SOUND, OTHER = beep(1), beep(0.5)
NAME = hashlib.sha256(SOUND).hexdigest()
LENGTH = """
import base64
def size(trace):
    return {"outcome": True, "evidence": [len(base64.b64decode(one.data)) for one in trace.attachments]}
"""


def test_every_shape_of_one_sound_is_one_file_outside_the_tables(user):
    data, url_safe = b64(SOUND), base64.urlsafe_b64encode(SOUND).decode()
    blocks = [
        {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}},
        {"inlineData": {"mimeType": "audio/wav", "data": url_safe}},
        {"type": "audio", "base64": data, "mime_type": "audio/x-wav"},
        {"type": "file", "mediaType": "audio/wav", "url": f"data:audio/wav;base64,{data}"},
        {"audio": {"format": "wav", "source": {"bytes": data}}},
        {"kind": "binary", "media_type": "audio/wav", "data": url_safe},
    ]
    rows = [{"messages": [{"role": "user", "content": [block]}]} for block in blocks]
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "speak", "input": {}}]}
    result = {
        "type": "tool_result",
        "tool_use_id": "c",
        "content": [{"type": "audio", "mimeType": "audio/wav", "data": data}],
    }
    rows += [
        {"messages": [call, {"role": "user", "content": [result]}]},
        {"messages": [{"role": "assistant", "audio": {"id": "a", "data": data, "transcript": "Hi"}}]},
        {"attachments": [f"data:audio/wav;base64,{data}"]},
        {"attachments": [user.write("in/call.WAV", SOUND)]},
        {"attachments": [user.write("in/no-suffix", SOUND)]},
    ]
    rows = [{"trace_id": f"t{number:02}", **row} for number, row in enumerate(rows)]
    user.write("judgeflow.yaml", "redact: {keys: true, patterns: {number: '[a-d]\\d{2}'}}")

    assert user.ingest(rows, "--allow-files in")["partly_unread"] == 0
    assert stored_files(user) == [NAME]
    assert user.column("select file from recordings") == [f"media/{NAME}"] * len(rows)
    stored = duckdb.sql(f"from '{user.folder}/.judgeflow/tables/traces/*.parquet'").fetchall()
    assert len(str(stored)) < len(data)
    assert user.ingest(rows, "--allow-files in")["unchanged"] == len(rows)
    user.write("graders/size.py", LENGTH)
    verdicts = user.verdicts({"kind": "python", "function": "size.py:size"})
    assert {one["evidence"] for one in verdicts.values()} == {str([len(SOUND)])}


def test_other_sound_is_other_content(user):
    user.ingest([{"trace_id": "inline", "messages": [said("user", SOUND)]}])
    add_files(user, {"file.wav": SOUND})
    user.write("in/file.wav", OTHER)
    user.jsonl("inline.jsonl", [{"trace_id": "inline", "messages": [said("user", OTHER)]}])

    assert "different content (files)" in user.refused("ingest traces.jsonl --allow-files in")
    assert "different content" in user.refused("ingest inline.jsonl")
    assert stored_files(user) == [NAME]


def test_sound_that_an_earlier_release_kept_in_the_row_is_unchanged_and_can_be_graded(user, monkeypatch):
    rows = [
        {"trace_id": "inline", "messages": [said("user", SOUND)]},
        {"trace_id": "file", "attachments": [user.write("in/call.wav", SOUND)]},
    ]
    with monkeypatch.context() as earlier:
        earlier.setattr(StagedRecordings, "moved_out", lambda self, connection, query: query)
        earlier.setattr(AllowedFiles, "_recording", lambda *given: None)
        user.ingest(rows, "--allow-files in")

    assert user.ingest(rows, "--allow-files in")["unchanged"] == 2
    assert stored_files(user) == []
    assert user.states({"kind": "timing", "max_silence": 1}) == ["pass", "pass"]


def test_bare_samples_are_stored_as_a_wav(user):
    samples = tones(2, [(0, 0.5), (1.5, 2)], rate=24_000).tobytes()
    gemini = {
        "role": "model",
        "parts": [{"inlineData": {"mimeType": "audio/L16;codec=pcm;rate=24000", "data": b64(samples)}}],
    }
    phone = encoded(tones(1, [(0, 0.25), (0.75, 1)]), "mulaw", "pcm_mulaw")  # 2 s at the phone's half rate
    stereo = f"data:audio/L16;rate=16000;channels=2;base64,{b64(tones(2, [(0, 0.5)], [(1.5, 2)]).T.tobytes())}"
    messages = {
        "gemini": gemini,
        "openai": said("assistant", samples, "pcm16"),
        "phone": said("user", phone, "g711_ulaw"),
        "stereo": {"role": "user", "content": [{"type": "audio_url", "audio_url": {"url": stereo}}]},
    }
    user.ingest([{"trace_id": name, "messages": [message]} for name, message in messages.items()])

    verdicts = user.verdicts({"kind": "timing", "max_silence": 5})
    assert [one["details"] for one in verdicts.values()] == [{"silence": 1.0}] * 4


def test_a_recording_past_a_limit_refuses_its_file(user):
    user.write("in/long.wav", wav(np.zeros((1, 3601 * 1000), np.int16), rate=1000))
    os.truncate(user.folder / user.write("in/large.mp3", b""), 201 * 2**20)
    names = ["in/long.wav", "in/large.mp3", user.write("in/fine.wav", SOUND)]
    rows = [{"trace_id": name, "attachments": [name]} for name in names]
    rows.append({"trace_id": "inline", "messages": [said("user", (user.folder / names[0]).read_bytes())]})

    message = user.refused("ingest --allow-files in", user.jsonl("traces.jsonl", rows))

    assert "in/long.wav is over the limit of one hour" in message
    assert "in/large.mp3 is over the limit of 200 MB" in message
    assert "an inline recording is over the limit of one hour" in message
    assert stored_files(user) == []


@pytest.mark.parametrize("is_moved", [False, True])
def test_forget_removes_a_recording_once_no_trace_has_it(user, shared, is_moved):
    add_files(user, {"a.wav": SOUND, "b.wav": SOUND, "c.wav": OTHER})
    if is_moved:
        user.run("store move", shared.url)
    bucket = Project(user.folder)._open().store.folder.bucket

    user.run("forget a c")
    assert list(bucket.listing("media")) == [NAME]
    assert user.states({"kind": "timing", "max_silence": 1}) == ["pass"]
    user.run("forget b")
    user.run("ingest traces.jsonl --allow-files in --replace")
    assert not bucket.listing("media")
    assert stored_files(user) == []


def test_a_recording_that_the_store_lost_is_an_error_until_it_is_ingested_again(user):
    add_files(user, {"a.wav": SOUND, "b.wav": OTHER})
    user.label({"a": "pass"})
    user.write(f".judgeflow/media/{NAME}", OTHER)
    check = {"kind": "timing", "max_silence": 1}

    assert user.states(check) == ["error", "pass"]
    assert json.loads(user.run("doctor --json", code=None).out)["traces_with_lost_recordings"] == ["a"]
    assert "missing or broken in 1 trace: a" in user.run("doctor", code=None).out
    user.run("ingest traces.jsonl --allow-files in --replace")
    assert user.states(check) == ["pass", "pass"]
    assert user.json("doctor")["status"] == "ok"
    assert user.column("select trace_id from labels") == ["a"]


def test_an_evaluator_records_sound_as_ingest_does(user):
    trace = {"trace_id": "a", "messages": [said("user", SOUND)]}
    user.write("graders/g.yaml", "{kind: timing, max_silence: 1}")
    with Project(user.folder).evaluator("g", record=True, dataset="default") as evaluate:
        assert evaluate(trace).passed

    assert stored_files(user) == [NAME]
    assert user.ingest([trace])["unchanged"] == 1
    assert user.json("grade g")["reused"] == 1
