"""Waits, silences and talking over, on calls whose times were planted."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgeflow.media.loudness import stretches_of_sound
from judgeflow.media.sound import sound_of
from support.recordings import RATE, add_files, encoded, tones, wav

LIMITS = {"kind": "timing", "max_reply_delay": 1.5, "max_silence": 3, "max_talk_over": 0.3}
STEREO = LIMITS | {"channels": ["user", "assistant"]}
# The user's times and the agent's, the call's length, and then its longest delay, silence and talking over.
CALLS = {
    "a-good": ([(2, 3), (6, 7)], [(0, 1), (4, 5), (7.5, 8)], 12, ("pass", 1, 1, 0)),
    "b-slow": ([(0, 1)], [(3, 4)], 4, ("fail", 2, 2, 0)),
    "c-cuts-in": ([(0, 3)], [(2, 4)], 4, ("fail", 0, 0, 1)),
    "d-is-cut-off": ([(2, 4)], [(0, 3), (4.5, 5)], 5, ("pass", 0.5, 0.5, 0)),
    "e-user-thinks": ([(0, 1), (7, 8)], [(1.5, 2), (8.5, 9)], 9, ("fail", 0.5, 5, 0)),
    "f-no-reply": ([(2, 3)], [(0, 1)], 3, ("fail", 0, 1, 0)),
}


def measured(verdicts):
    return [
        (one["outcome"], *(pytest.approx(n, abs=0.06) for n in one["details"].values())) for one in verdicts.values()
    ]


def turns(user_times, agent_times):
    return sorted([*((*one, "user") for one in user_times), *((*one, "assistant") for one in agent_times)])


@pytest.mark.parametrize("source", ["wav", "ogg", "messages", "transcriber"])
def test_every_source_of_times_gives_the_planted_ones(user, api, source):
    sounds = {name: tones(length, own, agents, noise=0.003) for name, (own, agents, length, _) in CALLS.items()}
    more = {"channels": ["user", "assistant"]}
    if source == "messages":
        more = {}
        user.ingest(
            [
                {
                    "trace_id": name,
                    "messages": [
                        {"role": "system", "content": "Be quick."},
                        *(
                            {"role": role, "content": "Hm", "start": start, "end": end}
                            for start, end, role in turns(*call[:2])
                        ),
                    ],
                }
                for name, call in CALLS.items()
            ]
        )
    elif source == "ogg":
        add_files(user, {f"{name}.ogg": encoded(sound, "ogg", "libopus") for name, sound in sounds.items()})
    else:
        add_files(user, {f"{name}.wav": wav(sound) for name, sound in sounds.items()})
    if source == "transcriber":
        heard = {
            wav(sounds[name]): [(start, end, "Hm", role) for start, end, role in turns(*call[:2])]
            for name, call in CALLS.items()
        }
        api.hear, more = lambda upload: heard[upload["file"]], {"transcriber": "ears"}
        user.write("graders/transcribers/ears.yaml", json.dumps({"provider": "openai-compatible", "model": "diarize"}))

    verdicts = user.verdicts(LIMITS | more)

    assert measured(verdicts) == [call[3] for call in CALLS.values()]
    assert "at [0:01.0]; the limit is 1.5 s." in verdicts["b-slow"]["evidence"]
    assert "never replies" in verdicts["f-no-reply"]["evidence"]


def test_dead_air_after_the_users_last_words_is_a_silence(user):
    add_files(user, {"a.wav": wav(tones(12, [(0, 1), (3, 4)], [(1.5, 2.5)]))})

    assert measured(user.verdicts(STEREO)) == [("fail", 8, 8, 0)]


def test_a_poor_line_or_an_agent_that_stops_answering_hides_no_wait(user):
    slow = tones(8, [(0, 1)], [(4, 7)], noise=0.006)
    echoed = tones(9, [(0, 1), (6, 7)], [(2, 5), (7.5, 9)])
    echoed += np.roll(echoed[::-1], 2400, axis=1) // 5
    calls = {
        "a-zeros-then-hiss": np.hstack([tones(2, [], []), slow]),
        "b-echo": echoed,
        "c-hello": tones(8, [(0, 1), (5, 6)], [(6.5, 8)]),
        "d-late-start": tones(8, [(6, 7)], [(4, 5), (7.5, 8)]),
    }
    add_files(user, {f"{name}.wav": wav(sound) for name, sound in calls.items()})

    assert measured(user.verdicts(STEREO)) == [
        ("fail", 3, 3, 0),
        ("pass", 1, 1, 0),
        ("fail", 4, 4, 0),
        ("fail", 0.5, 4, 0),
    ]


@pytest.mark.parametrize(("late", "softer"), [(0.4, 18), (0.7, 5), (1.8, 5)])
def test_an_echo_is_no_reply_however_late_and_even_from_an_agent_that_never_speaks(user, late, softer):
    calls = {
        "a-mute": tones(7, [(0.5, 3)], []),
        "b-slow": tones(9, [(0.5, 3)], [(5.5, 7)]),
        "c-good": tones(7, [(0.5, 3)], [(4, 7)]),
    }
    for sound in calls.values():
        sound[1] += np.roll(sound[0], round(late * RATE)) // softer
    add_files(user, {f"{name}.wav": wav(sound) for name, sound in calls.items()})

    assert measured(user.verdicts(STEREO)) == [("fail", 4, 4, 0), ("fail", 2.5, 2.5, 0), ("pass", 1, 1, 0)]


def test_a_message_that_is_not_understood_is_not_left_out_of_the_timing(user):
    def call(middle):
        turns = [("user", "Hi", 0), ("assistant", "Hello", 1), (*middle, 2), ("assistant", "Bye", 5)]
        return [{"role": role, "content": said, "start": at, "end": at + 0.5} for role, said, at in turns]

    middles = {"a": ("user", [{"type": "humming", "tune": "la la"}]), "b": ("user", "Well?"), "c": ("system", "Go on")}
    user.ingest([{"trace_id": name, "messages": call(middle)} for name, middle in middles.items()])

    found = user.verdicts({"kind": "timing", "max_reply_delay": 1})
    assert [one["outcome"] or one["error_cause"] for one in found.values()] == ["not_understood", "fail", "pass"]


def test_a_call_that_cannot_be_timed_does_not_pass(user):
    add_files(user, {"a.wav": wav(tones(8, [(0, 1)], [(4, 7)], noise=0.15)), "b.wav": wav(tones(4, [], [(1, 3)]))})
    named = [{"role": role, "content": "Hm", "start": 1, "end": 2} for role in ("caller", "desk")]
    user.ingest([{"trace_id": "c", "attachments": ["in/b.wav", "https://127.0.0.1/calls/2"]}], "--allow-files in")

    assert [one["error_cause"] for one in user.verdicts(STEREO).values()] == [
        "too_noisy",
        "no_speech",
        "file_not_opened",
    ]
    user.ingest([{"trace_id": "d", "messages": named}])
    assert "in place of caller, desk" in user.verdicts(LIMITS)["d"]["error"]


def test_times_that_are_not_known_are_errors(user, api):
    def timed(*times):
        return [{"role": role, "content": "Hm", **own} for role, own in zip(("user", "assistant"), times, strict=True)]

    add_files(user, {"mono.wav": wav(tones(6, [(0, 1), (5, 6)])), "silent.wav": wav(tones(2, []))})
    clock = {"start_time": "2026-01-01T10:00:00Z", "end_time": "2026-01-01T10:00:01Z"}
    user.ingest(
        [
            {
                "trace_id": "clock",
                "messages": timed(clock, {"start_time": "2026-01-01T10:00:02Z", "end_time": "2026-01-01T10:00:03Z"}),
            },
            {"trace_id": "half", "messages": timed({"start": 0, "end": 1}, {"start": 2})},
            {"trace_id": "in-ms", "messages": timed({"start": 0, "end": 1500}, {"start": 2000, "end": 4000})},
            {"trace_id": "text", "messages": timed({}, {})},
        ]
    )

    found = [one["outcome"] or one["error_cause"] for one in user.verdicts(LIMITS).values()]
    assert found == ["pass", "bad_times", "bad_times", "no_speakers", "no_speech", "missing_field"]
    assert user.verdicts({"kind": "timing", "max_silence": "3s"})["mono"]["details"] == {"silence": 4}
    user.write("graders/transcribers/ears.yaml", "{provider: openai-compatible, model: whisper-1}")
    assert (
        user.verdicts({"kind": "timing", "max_silence": 3, "transcriber": "ears"})["mono"]["error_cause"]
        == "no_speakers"
    )


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.4, 2), st.floats(0.2, 2)), min_size=1, max_size=4),
    st.sampled_from([8000, 16000, 44100]),
    st.floats(0, 0.02),
)
def test_sound_is_found_to_within_a_window_at_any_rate_and_hiss(parts, rate, noise):
    planted, end = [], 0
    for pause, length in parts:
        planted.append((end + pause, end := end + pause + length))

    found = stretches_of_sound(sound_of(wav(tones(end + 0.5, planted, noise=noise, rate=rate), rate)))

    assert found == [pytest.approx(one, abs=0.03) for one in planted]
