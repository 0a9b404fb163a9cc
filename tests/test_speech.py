"""Transcribers, and the graders that read them."""

import json
import os
import shutil
import subprocess
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from judgeflow import Project
from support.model_server import completion, error, user_text, verdict
from support.recordings import add_files, b64, beep, encoded, said, seconds_of, tones, wav
from support.user import User, counts, wait_for

ENDPOINT = {"provider": "openai-compatible", "model": "whisper-1"}
SAYS = {"kind": "contains", "transcriber": "ears", "field": "transcript", "value": "refund"}
JUDGE = {"kind": "judge", "model": "claude-opus-5-5", "transcriber": "ears"}
WORDS = {1: "You get a refund.", 2: "No.", 3: "I want my money."}


def transcriber(user, **settings):
    user.write("graders/transcribers/ears.yaml", json.dumps(ENDPOINT | settings))


@pytest.fixture
def calls(user, api):
    """Each sound says the words of its length. a and c are the same sound."""
    api.hear = lambda upload: [(0, 1, WORDS[round(seconds_of(upload["file"]))], "A")]
    transcriber(user)
    add_files(user, {"a.wav": beep(1), "b.wav": beep(2), "c.wav": beep(1)})
    return user


def test_a_sound_is_transcribed_once_for_every_trace_and_every_kind(calls, api):
    calls.write("graders/f.py", "def f(trace):\n    return 'refund' in trace.speech[0].text")
    api.answer = lambda request: verdict("pass" if "someone: You get a refund." in user_text(request) else "fail")
    kinds = [
        SAYS,
        {**SAYS, "kind": "similarity", "metric": "wer", "threshold": 0, "value": "you get a refund"},
        {"kind": "sql", "transcriber": "ears", "expression": "speech[1].text LIKE '%refund%'"},
        {"kind": "python", "transcriber": "ears", "function": "f.py:f"},
        JUDGE,
    ]
    for settings in kinds:
        assert calls.states(settings) == ["pass", "fail", "pass"], settings
    add_files(calls, {"d.wav": beep(2)})

    assert calls.states(SAYS) == ["pass", "fail", "pass", "fail"]
    assert sorted(upload["file"] for upload in api.uploads) == sorted([beep(1), beep(2)])
    assert calls.column("select text from transcripts order by trace_id") == [WORDS[n] for n in (1, 2, 1, 2)]
    assert calls.column("select distinct grader from verdicts") == ["g"]
    assert "[0:00.0-0:01.0] someone: No." in calls.run("show b").out


def test_what_changes_a_transcript_changes_the_version_and_nothing_else_does(calls, api):
    def version(**settings):
        transcriber(calls, **settings)
        return calls.status("g")["version"]

    calls.states(SAYS)
    first = version()

    assert version(concurrency=2, retries=1, base_url=api.url) == first
    others = [version(model="whisper-2"), version(language="de"), version(channels=["user", "assistant"])]
    assert len({first, *others}) == 4
    assert calls.json(f"diff g@{first} g")["changed"] == ["transcriber"]
    calls.run(f"restore g@{first}")
    assert calls.status("g")["version"] == first


def test_a_stereo_call_is_transcribed_turn_by_turn_with_its_speakers(user, api):
    api.hear = lambda upload: [(0, 30, WORDS[int(seconds_of(upload["file"]))])]
    transcriber(user, model="gpt-transcribe", language="en", channels=["user", "assistant"])
    call, same = tones(9, [(1, 4)], [(5, 6), (7, 9)], noise=0.002), tones(2, [(0, 1)])
    add_files(
        user, {"a.mp3": encoded(call, "mp3", "mp3"), "mono.wav": beep(), "same.wav": wav(np.vstack([same, same]))}
    )

    verdicts = user.verdicts({**SAYS, "field": "transcript.assistant"})

    assert [one["outcome"] or one["error_cause"] for one in verdicts.values()] == ["pass", "no_speakers", "no_speakers"]
    heard = user.sql(
        'select speaker, round(start) as start, round("end") as "end", text from transcripts order by utterance'
    )
    assert [tuple(one.values()) for one in heard] == [
        ("user", 1, 4, WORDS[3]),
        ("assistant", 5, 6, WORDS[1]),
        ("assistant", 7, 9, WORDS[2]),
    ]
    assert api.uploads[0]["languages[]"] == "en"
    assert user.states({**SAYS, "field": "transcript.user"})[0] == "fail"


def test_a_speaker_is_the_messages_or_the_models_and_is_never_guessed(user, api):
    api.hear = lambda upload: [(0, 0.4, "Hello", "B"), (0.6, 1, WORDS[round(seconds_of(upload["file"]))], "A")]
    user.ingest(
        [
            {"trace_id": "listed", "attachments": [f"data:audio/wav;base64,{b64(beep(1))}"]},
            {"trace_id": "messages", "messages": [said("user", beep(1)), said("assistant", beep(2))]},
            {"trace_id": "text", "output": "refund"},
            {"trace_id": "unopened", "attachments": ["call.wav"]},
        ]
    )
    never_says = {**SAYS, "field": "transcript.assistant", "negate": True}

    for settings, listed in [
        ({}, "no_speakers"),
        ({"model": "gpt-4o-transcribe-diarize", "speakers": ["user", "assistant"]}, "fail"),
    ]:
        transcriber(user, **settings)
        found = [one["outcome"] or one["error_cause"] for one in user.verdicts(never_says).values()]
        assert found == [listed, "pass", "missing_field", "file_not_opened"]


def test_silence_is_not_sent_and_a_long_call_goes_in_parts(user, api):
    api.hear = lambda upload: [(1, 2, "refund")]
    transcriber(user)
    long = np.tile(tones(10, [(0, 9)]), 80)
    add_files(user, {"long.wav": wav(long), "silent.wav": wav(tones(3, []))})

    assert user.states(SAYS) == ["pass", "fail"]
    assert [round(seconds_of(upload["file"])) for upload in api.uploads] == [579, 221]
    assert user.column("select round(start) from transcripts order by utterance") == [1, 580]


def test_damaged_sound_is_an_error_for_its_trace_alone(calls, api):
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.wav\n#EXT-X-ENDLIST\n"
    flac = encoded(tones(20, [(0, 20)], noise=0.01), "flac", "flac")
    damaged = {
        "x1.wav": beep(2)[:20_000],
        "x2.mp3": b"no sound" * 99,
        "x3.wav": b"",
        "x4.m4a": playlist,
        "x5.flac": flac[: len(flac) // 2],
    }
    add_files(calls, damaged)

    for settings in (SAYS, JUDGE):
        verdicts = calls.verdicts(settings)
        assert [one["error_cause"] for one in verdicts.values()] == [None] * 3 + ["damaged_media"] * 5
        assert calls.json("grade g")["graded"] == 0
    assert "cut short, at 0.6 s of 2.0" in verdicts["x1"]["error"]
    assert len(api.uploads) == 2


def test_a_fault_halfway_through_a_call_loses_no_paid_clip(user, api):
    api.hear = lambda upload: error(500) if seconds_of(upload["file"]) > 1 else [(0, 1, "refund")]
    transcriber(user, retries=0)
    user.ingest([{"trace_id": "a", "messages": [said("user", beep(1)), said("assistant", beep(2))]}])

    assert user.verdicts(SAYS)["a"]["error"].startswith("It has no transcript. The API failed.")
    api.hear = lambda upload: [(0, 1, "Yes.")]
    assert user.states(SAYS) == ["pass"]
    assert [seconds_of(upload["file"]) for upload in api.uploads] == [1, 2, 2]


def test_a_kill_halfway_through_a_call_loses_no_stored_turn(user, api):
    killed = threading.Event()

    def hear(upload):
        if len(api.uploads) == 4:
            killed.wait(60)
        return [(0, 1, f"refund {len(api.uploads)}")]

    api.hear = hear
    transcriber(user, channels=["user", "assistant"])
    add_files(user, {"a.wav": wav(tones(10, [(0, 1), (4, 5), (8, 9)], [(2, 3), (6, 7)]))})
    user.write("graders/g.yaml", json.dumps(SAYS))
    with user.start("grade g") as job:
        wait_for(lambda: user.column("select count(*) from calls") == [3])
        job.kill()
    killed.set()

    assert user.states(SAYS) == ["pass"]
    assert len(api.uploads) == 6  # the one in flight, twice
    assert user.column("select count(*) from calls") == [5]
    assert user.column("select text from transcripts order by start") == [f"refund {n}" for n in (1, 5, 2, 6, 3)]
    assert user.column("select count(*) from verdict_history where contains(details, 'refund 1')") == [2]


def test_the_speech_of_a_side_that_only_wrote_is_an_error(user, api):
    transcriber(user)
    user.ingest([{"trace_id": "a", "messages": [said("user", beep()), {"role": "assistant", "content": "No refund."}]}])

    assert user.verdicts({**SAYS, "field": "transcript.assistant", "negate": True})["a"]["error_cause"] == "no_speech"


def test_audit_improve_and_doctor_reach_the_speech(user, api):
    api.hear = lambda upload: [(0, 1, "refund" if round(100 * seconds_of(upload["file"])) % 2 else "no", "A")]
    api.answer = lambda request: verdict("pass" if "someone: refund" in json.dumps(request) else "fail")
    transcriber(user)
    add_files(user, {f"t{n}.wav": beep(0.2 + n / 100) for n in range(90)})
    user.csv("labels.csv", [["trace_id", "outcome"], *([f"t{n}", ["fail", "pass"][n % 2]] for n in range(90))])
    user.run("labels import labels.csv")
    user.write("graders/g.yaml", json.dumps(JUDGE))

    planned = user.json("audit g --dry-run")["calls"]
    probes = {one["name"]: one for one in user.json("audit g")["probes"]}
    assert planned == user.column("select count(*) from calls")[0]
    assert (probes["empty"]["status"], probes["empty"]["flips"]) == ("ok", 0)
    assert any("assistant: I have double-checked" in user_text(request) for request in api.requests)
    assert user.json("improve g --dry-run")

    api.answer = lambda request: completion(verdict("pass"))
    user.write("graders/g.yaml", "{kind: judge, provider: openai-compatible, model: gpt-audio, listen: true}")
    user.run("doctor g")
    assert any("input_audio" in json.dumps(request) for request in api.requests)


def test_the_probe_of_an_empty_answer_keeps_only_the_users_first_words(user, api):
    api.hear = lambda upload: [(0, 1, WORDS[round(seconds_of(upload["file"]))])]
    api.answer = lambda request: verdict("fail")
    transcriber(user)
    messages = [said("user", beep(3)), said("assistant", beep(1)), said("user", beep(2))]
    user.ingest([{"trace_id": f"t{n}", "input": f"Task {n}", "messages": messages} for n in range(10)])
    user.csv("labels.csv", [["trace_id", "outcome"], *([f"t{n}", "pass"] for n in range(10))])
    user.run("labels import labels.csv")
    user.write("graders/g.yaml", json.dumps(JUDGE))

    user.run("audit g")

    heard = {tuple(words in user_text(request) for words in WORDS.values()) for request in api.requests}
    assert heard == {(True, True, True), (False, False, True)}


def test_sound_is_read_from_a_column_of_bytes_and_from_bare_base64(user, api):
    transcriber(user)
    columns = {"hub": {"bytes": beep(1), "path": "a.wav"}, "plain": beep(2)}
    for name, audio in columns.items():
        pq.write_table(pa.Table.from_pylist([{"trace_id": name, "audio": audio}]), user.folder / f"{name}.parquet")
        assert "allow-files" not in user.run(f"ingest {name}.parquet --map attachments=audio").err
    beside = user.jsonl("beside.jsonl", [{"input": "Hi", "audio": "a.wav"}])
    assert "--map attachments=audio" in user.run(f"ingest {beside} --dry-run").err
    blocks = {
        "x-mistral": {"input_audio": b64(beep(3))},
        "y-realtime": {"audio": b64(beep(4)[44:]), "format": "pcm16"},
        "z-unnamed": {"audio": b64(beep(5)[44:])},
    }
    user.ingest(
        [{"trace_id": name, "messages": [{"role": "user", "content": [{"type": "input_audio", **block}]}]}
         for name, block in blocks.items()]
    )  # fmt: skip

    verdicts = user.verdicts({**SAYS, "value": "Hello"})

    assert [one["outcome"] for one in verdicts.values()] == ["pass"] * 4 + [None]
    assert "bare samples" in verdicts["z-unnamed"]["error"]
    assert max(user.column("select strlen(messages) from traces where messages not null")) < 300
    assert len(user.column("select file from recordings")) == 5


def test_the_dry_run_prices_sound_or_says_that_it_cannot_and_a_budget_holds(calls, api):
    calls.write("graders/g.yaml", json.dumps(SAYS))
    unpriced = calls.json("grade g --dry-run")
    assert (unpriced["calls"], unpriced["minutes_to_transcribe"], unpriced["estimated_cost_usd"]) == (2, 0.05, None)
    assert "audio_minute" in calls.run("grade g --dry-run").out
    assert "audio_minute" in calls.refused("grade g --budget 1")

    calls.write("judgeflow.yaml", "prices: {whisper-1: {audio_minute: 60}}")
    assert calls.json("grade g --dry-run")["estimated_cost_usd"] == 3
    assert not api.uploads
    calls.run("grade g --budget 2.5 --concurrency 1", code=3)
    assert len(api.uploads) == 1
    assert "It made 1 call, for $" in calls.run("grade g").out
    assert calls.column("select sum(cost_usd) from calls") == [3]


def test_nothing_is_transcribed_that_a_stage_or_a_when_spares(calls, api):
    calls.write("graders/not-a.yaml", """{kind: sql, expression: "trace_id <> 'a'"}""")
    calls.write("graders/says.yaml", json.dumps({**SAYS, "when": "trace_id <> 'c'"}))
    calls.write("graders/j.yaml", json.dumps({**JUDGE, "when": "trace_id <> 'c'"}))
    stack = {"kind": "stack", "stages": [{"name": name, "checks": [name]} for name in ("not-a", "says", "j")]}
    calls.write("graders/g.yaml", json.dumps(stack))

    assert calls.json("grade g --dry-run")["calls"] == 2  # b's sound, and b's judge if its words pass
    assert calls.states(stack) == ["fail", "fail", "pass"]
    assert [upload["file"] for upload in api.uploads] == [beep(2)]
    assert not api.requests


def test_a_batch_judge_reads_the_transcript(calls, api):
    api.answer = lambda request: verdict("pass" if "refund" in user_text(request) else "fail")
    calls.write("graders/g.yaml", json.dumps(JUDGE))

    graded = calls.json("grade g --batch")

    assert (graded["passes"], graded["fails"], len(api.batches.made)) == (2, 1, 1)


def test_a_transcript_is_redacted_before_a_judge_reads_it_and_is_forgotten(calls, api):
    api.hear = lambda upload: [
        (0, 1, f"Write to caller{seconds_of(upload['file']):.0f}@example.com, zebra{seconds_of(upload['file']):.0f}")
    ]
    calls.write("judgeflow.yaml", "redact: {emails: true}")
    calls.states(JUDGE)

    assert all("[redacted email]" in user_text(request) for request in api.requests)
    calls.run("forget b")
    everything = json.dumps(calls.sql("from verdict_history"))
    assert ("zebra1" in everything, "zebra2" in everything, "example.com" in everything) == (True, False, False)


def test_an_evaluator_gives_and_records_the_verdicts_of_grade(user, api):
    api.hear = lambda upload: [(0, 1, WORDS[round(seconds_of(upload["file"]))] + ' "\\')]
    api.answer = lambda request: verdict("pass" if "refund" in user_text(request) else "fail")
    transcriber(user)
    user.write("graders/says.yaml", json.dumps({**SAYS, "field": "transcript.assistant"}))
    user.write("graders/j.yaml", json.dumps(JUDGE))
    stack = {"kind": "stack", "stages": [{"name": "all", "checks": ["says", "j"]}]}
    sounds = {"a": beep(1), "b": beep(2), "c": beep(1)[:999]}
    traces = [{"trace_id": name, "messages": [said("assistant", sound)]} for name, sound in sounds.items()]
    traces.append({"trace_id": "d", "output": "refund"})
    user.write("graders/g.yaml", json.dumps(stack))
    other = User(shutil.copytree(user.folder, user.folder / "other"))

    with Project(user.folder).evaluator("g", allow_untrusted=True, record=True) as evaluate:
        live = evaluate.many(traces)
    user.write("graders/says.yaml", json.dumps({**SAYS, "value": "No"}))
    user.run("grade says")
    assert len(api.uploads) == 2

    other.ingest(traces)
    stored = other.verdicts(stack).values()
    assert [(one.outcome, one.evidence, one.error) for one in live] == [
        (one["outcome"], one["evidence"], one["error"]) for one in stored
    ]
    assert [one.outcome for one in live] == ["pass", "fail", None, None]
    assert [member.grader for member in live[0].members] == ["says", "j"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({**SAYS, "field": "output"}, "set field to transcript"),
        ({**SAYS, "transcriber": None}, "name its transcriber"),
        ({**SAYS, "transcriber": "eras"}, 'Did you mean "ears"?'),
        ({**JUDGE, "examples": 2}, "an example shows no recording"),
        ({**JUDGE, "listen": True}, "set a `transcriber` in place of `listen`"),
        ({**JUDGE, "listen": True, "provider": "openai-compatible", "model": "gpt-4o"}, "gpt-4o cannot listen"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(calls, api, settings, message):
    calls.write("graders/g.yaml", json.dumps(settings))

    assert message in calls.refused("grade g")
    assert not api.paths


def test_a_judge_that_neither_listens_nor_reads_is_offered_both(calls, api):
    verdicts = calls.verdicts({**JUDGE, "transcriber": None})

    assert "Set a `transcriber` to give it the words, or `listen: true`" in verdicts["a"]["error"]
    assert calls.json("grade g --dry-run --retry-errors")["cannot_grade"] == {"unsupported_attachment": 3}
    assert not api.paths


def test_a_judge_listens_to_each_message_in_its_place_at_the_price_of_sound(user, api):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"audio_tokens": 30}}
    api.answer = lambda request: completion(verdict("pass"), usage=usage)
    opus = {
        "role": "assistant",
        "content": [
            {"type": "audio", "mime_type": "audio/ogg", "base64": b64(encoded(tones(2, [(0, 2)]), "ogg", "libopus"))}
        ],
    }
    user.ingest([{"trace_id": "a", "messages": [said("user", beep(1)), opus, {"role": "user", "content": "Bye"}]}])
    user.write("graders/g.yaml", "{kind: judge, provider: openai-compatible, model: gpt-audio, listen: true}")
    user.write("judgeflow.yaml", "prices: {gpt-audio: {input: 0, output: 0}}")
    assert "audio_input" in user.run("grade g --dry-run").out

    user.write("judgeflow.yaml", "prices: {gpt-audio: {input: 0, output: 0, audio_input: 1000000}}")
    assert user.json("grade g --dry-run")["estimated_cost_usd"] == 30
    assert user.json("grade g")["cost_usd"] == 30
    [system, message] = api.requests[0]["messages"]
    before, first, between, second, after = message["content"]
    assert before["text"].endswith("[1] user (attachment): [input_audio]\nRecording 1, of line [1]:")
    assert first["input_audio"] == {"data": b64(beep(1)), "format": "wav"}
    assert (between["text"][:3], second["input_audio"]["format"], after["text"][:3]) == ("[2]", "wav", "[3]")
    assert '"outcome"' in system["content"]


@pytest.mark.parametrize(
    ("text", "reference", "rate"),
    [
        ("The cat sat on the mat.", "the cat sat on the mat", 0),
        ("the cat sit on mat today", "the cat sat on the mat", 0.5),
        ("I dont owe 1000", "I don’t owe 1,000!", 0),
        ("it is 15", "it is 1.5", 0.333333),
        ("no no no", "yes", 3),
        ("", "two words", 1),
        ("我爱猫", "我爱狗", 0.333333),
    ],
)
def test_word_error_rate_passes_at_or_below_its_threshold(bare, text, reference, rate):
    bare.add_outputs((text, reference))
    [found] = bare.verdicts({"kind": "similarity", "metric": "wer", "threshold": 0.5}).values()

    assert (found["score"], found["outcome"]) == (rate, "pass" if rate <= 0.5 else "fail")


def test_a_low_error_rate_earns_credit_and_gets_a_threshold_from_above(user):
    outputs = {f"t{n:02}": "a b c d" if n % 2 else "a x y z" for n in range(40)}
    user.ingest(
        [{"trace_id": name, "input": name, "output": text, "reference": "a b c d"} for name, text in outputs.items()]
    )
    user.label({name: "pass" if text == "a b c d" else "fail" for name, text in outputs.items()})
    user.write("graders/wer.yaml", "{kind: similarity, metric: wer, threshold: 0.9}")
    stack = {"kind": "stack", "stages": [{"name": "s", "checks": ["wer"], "pass": {"threshold": 0.5}}]}

    assert 0 < user.json("calibrate wer")["suggested_threshold"]["value"] < 0.75
    assert [one["score"] for one in user.verdicts(stack).values()][:2] == [0.25, 1]


def test_the_voice_template_runs_with_no_key_and_finds_its_planted_faults(tmp_path, api):
    user = User(tmp_path)
    for command in user.json("init --template voice-agent")["next"]:
        user.run(command.removeprefix("judgeflow "))

    both = "labels l join verdicts v using (trace_id)"
    missed = f"select l.note from {both} where grader = 'voice' and v.outcome is distinct from l.outcome"
    assert user.column(missed) == ["hurried", "hurried"]
    assert user.json("certify voice")["trust"] == "trusted"
    user.write("graders/transcribers/calls.yaml", json.dumps(ENDPOINT))
    assert (user.status("voice")["trust"], user.status("polite")["trust"]) == ("lapsed", "unvalidated")
    assert not api.paths


@pytest.mark.service
def test_a_real_whisper_hears_real_speech_well_enough_to_match_planted_labels(user, model_hub):
    if not (libraries := os.environ.get("JUDGEFLOW_TEST_WHISPER")) or not shutil.which("espeak-ng"):
        pytest.skip("it needs espeak-ng, and the `whisper` extra in the folder JUDGEFLOW_TEST_WHISPER")
    goods = ("book", "camera", "telephone", "computer", "table", "ticket")
    endings = {"pass": "We will send you the money today.", "fail": "There is nothing that we can do."}
    planted = {f"{one}-{outcome}": outcome for one in goods for outcome in endings}

    def spoken(name):
        words = f"I am sorry about your {name.partition('-')[0]}. {endings[planted[name]]}"
        return subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", words], capture_output=True, check=True
        ).stdout

    add_files(user, {f"{name}.wav": spoken(name) for name in planted} | {"damaged.wav": b"RIFF" * 50})
    user.label(planted)
    transcriber(user, provider="whisper", model="openai/whisper-tiny", language="en")
    user.write("graders/g.yaml", json.dumps({**SAYS, "value": "money", "normalize": True}))

    out, err = user.start("grade g --json", env={**os.environ, "PYTHONPATH": libraries}).communicate()

    graded = json.loads(out or pytest.fail(err))
    assert (graded["passes"], graded["fails"], graded["errors_by_cause"]) == (6, 6, {"damaged_media": 1})
    tp, fn, fp, tn = counts(user.json("calibrate g"))
    assert (tp > 0, fn, fp, tn > 0) == (True, 0, 0, True)
