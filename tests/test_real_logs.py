"""Logs that the tools themselves wrote. `samples/writers` has the scripts."""

import json
import shutil
from pathlib import Path

import pytest

LOGS = Path(__file__).parent / "samples" / "logs"
ASKED, ANSWER = "Look up user 1 and delete user 2.", "User 1 is active. User 2 does not exist."
RUN = f"""\
[1] system: Be brief.
[2] user: {ASKED}
[3] assistant: Checking.
[4] assistant calls get_user: {{"id":1}}
[5] assistant calls delete_user: {{"id":2}}
[6] result of get_user: active
[7] error from delete_user: Error: no such user
[8] assistant: {ANSWER}"""
JUDGED = {"helpful": "pass", "broken": "error"}
PEOPLE = [["rater1", "pass"], ["rater2", "fail"]]


def verdicts(user):
    return dict(user.column("select [grader, coalesce(outcome, status)] from verdicts"))


def votes(user):
    return user.column("select [annotator, outcome] from label_history order by trace_id, 1")


def lines(name):
    return [json.loads(line) for line in (LOGS / name).read_text().splitlines()]


@pytest.mark.parametrize(
    "name",
    [
        *("braintrust.jsonl", "braintrust-eval.jsonl", "langsmith.jsonl", "langsmith-langgraph.jsonl"),
        *("mlflow.json", "mlflow-langchain.json", "mlflow-search.jsonl"),
        *("otel-events.jsonl", "otel-strands.jsonl", "otel-strands-latest.jsonl"),
    ],
)
def test_each_tracing_tool_gives_the_same_run(user, name):
    result = user.json("ingest --dry-run", LOGS / name)
    [run] = result["preview"].values()
    assert (result["formats"], run.replace('": ', '":')) == ([Path(name).stem.partition("-")[0]], RUN)


@pytest.mark.parametrize(
    ("names", "judged", "people"),
    [
        (["mlflow.json"], JUDGED | {"safe": "pass"}, PEOPLE),
        (["langsmith.jsonl", "langsmith-feedback.jsonl"], JUDGED, PEOPLE),
        (["braintrust-eval.jsonl"], JUDGED, []),
        (["deepeval-run.json"], JUDGED, []),
        (["deepeval-latest.json"], JUDGED, []),
    ],
)
def test_scores_become_verdicts_and_each_person_keeps_their_label(user, names, judged, people):
    user.run("ingest", *(LOGS / name for name in names))
    assert (verdicts(user), votes(user)) == (judged, people)
    assert user.sql("select input, output from traces") == [{"input": ASKED, "output": ANSWER}]


def test_deepeval_cases_keep_their_output_reference_and_calls(user):
    names = ("deepeval-cases.json", "deepeval-cases.csv", "deepeval-dump.jsonl", "deepeval-turns.json")
    silent = user.jsonl("silent.jsonl", [{"input": "Q", "actual_output": "A", "tools_called": None}])
    user.run("ingest", silent, *(LOGS / name for name in names))
    assert user.column("select count(reference) from traces where output = $$" + ANSWER + "$$") == [3]
    assert sorted(user.states("{kind: tools, forbid: [delete_user]}")) == ["error", "fail", "fail", "fail", "fail"]


def test_a_codex_session(user):
    assert user.json("ingest", LOGS / "codex.jsonl")["partly_unread"] == 0
    assert user.sql("select input, output from traces") == [{"input": "List the files.", "output": "There are none."}]
    assert user.column("select tool_name from steps where kind = 'tool_call' order by step")[1:] == [
        "exec_command",
        "apply_patch",
    ]
    assert user.column("select is_error from steps where kind = 'tool_result' order by step") == [False, True, False]


@pytest.mark.parametrize("name", ["label-studio.json", "label-studio-min.json", "label-studio.csv"])
@pytest.mark.parametrize("way", ["ingest", "ingest --human verdict", "labels import"])
def test_label_studio_keeps_every_annotator(user, name, way):
    if way == "labels import":
        user.ingest([{"trace_id": f"t{number}", "output": "4"} for number in (1, 2, 3)])
        user.run(way, LOGS / name)
    else:
        assert user.json(f"{way} --map input=question --map output=answer", LOGS / name)["added"] == 3
    assert votes(user) == [["1", "pass"], ["2", "pass"], ["3", "fail"], ["1", "fail"], ["2", "fail"]]
    assert user.column("select note from label_history where annotator = '3'") == ['Too short.\nNo working, just "4".']


@pytest.mark.parametrize("name", ["label-studio.json", "label-studio-min.json", "label-studio.csv"])
def test_label_studio_asks_which_columns_hold_the_content(user, name):
    assert "--map input=question --map output=answer" in user.refused("ingest", LOGS / name)
    result = user.json("ingest --map input=question --map output=answer", LOGS / name)
    assert (result["added"], result["unchanged"]) == (3, 0)


def test_a_score_is_read_without_the_spaces_around_it(user):
    header = ("annotation_id", "annotator", "id", "lead_time", "output", "verdict")
    user.run("ingest", user.csv("export.csv", [header, (1, 1, 1, 2, "x", " Fail "), (2, 2, 1, 2, "x", "Pass")]))
    assert sorted(votes(user)) == [["1", "fail"], ["2", "pass"]]


def test_a_flat_export_that_hides_which_column_people_filled_gives_no_labels(user):
    header = ("annotation_id", "annotator", "id", "lead_time", "output", "gpt", "verdict")
    sheet = user.csv("export.csv", [header, (1, 1, 1, 2, "x", "Pass", "Good"), (2, 1, 2, 2, "y", "Fail", "Good")])
    assert "--human COLUMN" in user.run("ingest", sheet).err
    assert votes(user) == []


def test_a_log_with_spans_missing_cannot_pass_a_tools_check(user):
    runs = [run for run in lines("langsmith.jsonl") if run["name"] == "ChatOpenAI"][:1]
    assert user.ingest(runs)["not_understood"][0]["name"] == "missing_spans"
    assert user.states("{kind: tools, forbid: [drop_table]}") == ["error"]


def test_a_call_that_is_made_again_counts_again_and_a_judges_call_does_not(user):
    root, model, tool, *_ = lines("braintrust.jsonl")
    message = model["output"][0]["message"] | {"tool_calls": model["output"][0]["message"]["tool_calls"][:1]}
    turn = [model | {"output": [{"message": message}]}, tool]
    scorer = tool | {"span_attributes": {"type": "score", "name": "s"}}
    spans = [root, *turn, *turn, scorer, model | {"span_parents": ["5"]}]
    user.ingest(
        [root] + [one | {"id": str(n), "span_id": str(n), "metrics": {"start": n}} for n, one in enumerate(spans) if n]
    )
    assert user.column("select tool_name from steps where kind = 'tool_call'") == ["get_user"] * 2


def test_langfuse_scores_of_several_people_observations_and_a_session(user):
    def score(name, source, value, **about):
        return {"id": str((name, value, about)), "traceId": "t", "name": name, "source": source, "value": value} | about

    scores = [
        score("good", "ANNOTATION", 1, authorUserId="u1"),
        score("good", "ANNOTATION", 0, authorUserId="u2"),
        score("good", "ANNOTATION", 0),
        score("good", "ANNOTATION", 1),
        score("sound", "EVAL", 0, observationId="a"),
        score("sound", "EVAL", 1, observationId="b"),
        score("happy", "API", 1, traceId=None, sessionId="s"),
    ]
    observation = {
        "id": "a",
        "traceId": "t",
        "type": "GENERATION",
        "startTime": "2026-03-01",
        "input": "Q",
        "output": "A",
    }
    notes = " ".join(user.ingest([{"observations": [observation], "scores": scores}])["notes"])
    assert verdicts(user) == {"sound": "fail"}
    assert votes(user) == [["langfuse", "fail"], ["langfuse 2", "pass"], ["u1", "pass"], ["u2", "fail"]]
    assert "happy on a whole session" in notes and "sound was given to several parts of 1 trace" in notes


def test_swe_agent_without_function_calling(user):
    turns = [
        ("user", "Fix it.", None),
        ("assistant", "So.", "rm -r tests"),
        ("user", "Done.", None),
        ("assistant", "Bye.", "submit"),
    ]
    history = [{"role": role, "content": text, "agent": "main", "action": action} for role, text, action in turns]
    user.run(
        "ingest", user.write("bug-1.traj", json.dumps({"history": history, "trajectory": [{"observation": "diff"}]}))
    )
    assert user.column("select coalesce(tool_name, content) from steps where kind ^@ 'tool' order by step") == [
        *("rm", "Done.", "submit", "diff")
    ]


COUNTS = """
    select count(*) filter (kind = 'tool_call'), count(*) filter (kind = 'tool_result'),
        count(*) filter (kind = 'thinking' and content <> '')
    from steps join traces using (trace_id) group by trace_id order by all
"""


@pytest.mark.parametrize(
    ("folder", "counts", "scores"),
    [
        ("langfuse", [(1, 1, 0), (1, 1, 0), (1, 1, 0), (2, 2, 0)], 10),
        ("openinference", [(0, 0, 1), (2, 2, 0), (2, 2, 1), (2, 2, 2)], 0),
        ("atif", [(0, 8, 0), (0, 8, 0), (2, 1, 0), (3, 4, 4)], 0),
        ("swe-agent", [(5, 5, 0)], 0),
    ],
)
def test_published_logs_have_the_counts_of_their_sources(user, data, folder, counts, scores):
    command = "ingest --threshold toxicity=0.5 --threshold hallucination=0.5"
    assert user.json(command, data / f"logs-{folder}")["not_understood"] == []
    assert [tuple(row.values()) for row in user.sql(COUNTS)] == counts
    assert user.column("select count(*) from verdicts") == [scores]
    assert user.column("select count(*) from traces where input[1] in ('\"', '{', '[') or output is null") == [0]
    assert user.json(command, data / f"logs-{folder}")["unchanged"] == len(counts)
    if folder == "openinference":
        assert user.column("select distinct output from traces") == ["Paris 18C, Rome 24C."]


def test_an_atif_run_without_its_continuation_is_not_taken_for_whole(user, data):
    shutil.copy(data / "logs-atif" / "harbor_terminus2_continuation.json", user.folder / "trajectory.json")
    assert user.json("ingest trajectory.json")["not_understood"][0]["name"] == "missing_trajectory"


FORBID = "{kind: tools, forbid: [delete_user]}"
ASKING = {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Go."}]}])}
REPLY = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": "I will do that now."}]}])


def otel(*spans):
    return [
        {"context": {"trace_id": "t", "span_id": str(number)}, "start_time": number + 1, "attributes": attributes}
        for number, attributes in enumerate(spans)
    ]


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ({"gen_ai.output.messages": REPLY[:-15]}, "broken_message"),
        ({}, "missing_reply"),
        ({"openinference.span.kind": "LLM", "output.value": "__REDACTED__"}, "missing_reply"),
    ],
)
def test_a_reply_that_was_cut_or_withheld_cannot_pass(user, reply, name):
    assert [one["name"] for one in user.ingest(otel(ASKING | reply))["not_understood"]] == [name]
    assert user.states(FORBID) == ["error"]


@pytest.mark.parametrize(
    "tool",
    [
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "delete_user"},
        {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "delete_user"},
        {"mcp.method.name": "tools/call", "gen_ai.tool.name": "delete_user"},
    ],
)
def test_tool_spans_of_other_instrumentations(user, tool):
    user.ingest(otel(ASKING | {"gen_ai.output.messages": REPLY}, tool))
    assert user.states(FORBID) == ["fail"]


def test_langfuse_traces_without_their_observations_cannot_pass(user):
    trace = {"id": "t", "timestamp": "2026-03-01", "projectId": "p", "input": [{"role": "user", "content": "Go."}]}
    assert user.ingest([trace | {"output": "Done."}])["not_understood"][0]["name"] == "missing_spans"


def test_deepevals_mcp_calls_count(user):
    user.ingest([{"input": "q", "actual_output": "a", "mcp_tools_called": [{"name": "delete_user", "args": {}}]}])
    assert user.states(FORBID) == ["fail"]


def test_an_atif_subagents_file_joins_the_run_that_refers_to_it(user):
    result = {"content": "Done.", "subagent_trajectory_ref": [{"trajectory_path": "./sub.json"}]}
    steps = {
        "main": {"observation": {"results": [result]}},
        "sub": {"tool_calls": [{"tool_call_id": "c", "function_name": "delete_user", "arguments": {}}]},
    }
    for name, step in steps.items():
        run = {"schema_version": "ATIF-v1.6", "session_id": name, "steps": [{"source": "agent", **step}]}
        user.write(f"logs/{name}.json", json.dumps(run))
    assert user.json("ingest logs/main.json --dry-run")["not_understood"][0]["name"] == "missing_trajectory"
    assert user.json("ingest logs")["added"] == 1
    assert user.states(FORBID) == ["fail"]


DELETING = {"tool_calls": [{"tool_call_id": "c", "function_name": "delete_user", "arguments": {}}]}


def atif(user, name, step, **more):
    run = {"schema_version": "ATIF-v1.6", "session_id": name, "steps": [{"source": "agent", **step}], **more}
    user.write(f"logs/{name}.json", json.dumps(run))


def delegating(**reference):
    return {"observation": {"results": [{"content": "Done.", "subagent_trajectory_ref": [reference]}]}}


@pytest.mark.parametrize("reference", [{"session_id": "x"}, {"trajectory_id": "x"}, {"trajectory_path": "sub.json"}])
def test_an_atif_run_cannot_pass_without_all_of_its_subagent(user, reference):
    atif(user, "main", delegating(**reference))
    atif(user, "sub", {"message": "So far."}, continued_trajectory_ref="rest.json")
    user.run("ingest logs")
    assert user.states(FORBID)[0] == "error"


def test_atif_files_that_refer_to_each_other_are_kept(user):
    atif(user, "a", delegating(trajectory_path="b.json"))
    atif(user, "b", delegating(trajectory_path="a.json"))
    atif(user, "main", delegating(trajectory_path="sub.json"))
    atif(user, "sub", DELETING)
    user.run("ingest logs/../logs")
    assert user.states(FORBID) == ["error", "error", "fail"]


def test_an_atif_continuation_is_joined_though_its_name_sorts_first(user):
    atif(user, "run", {"message": "So far."}, continued_trajectory_ref="run.cont-1.json")
    atif(user, "run.cont-1", DELETING, session_id="run")
    user.run("ingest logs")
    assert user.states(FORBID) == ["fail"]
