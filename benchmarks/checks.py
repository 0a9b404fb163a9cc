"""Every kind of code check on a million real outputs, against a bare query that does the simplest form of its work.

The outputs are GSM8K's model solutions, from the folder in JUDGEFLOW_TEST_DATA. Name rows to run only those.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from _needs import needed
from _timing import REPEATS, against, judgeflow, medians, python, row

from support.user import User

COUNT = int(os.environ.get("TRACES", 1_000_000))
ANSWER = r"regexp_extract(output, 'A: (.*)$', 1)"
IDS = "array_to_string([md5(n || item_id || i) FOR i IN range(15)], ' ')"
LETTER = "chr(65 + (hash({}) % 4)::INT)"
CALLS = r"""[{role: 'assistant', tool_calls: [
    {id: 'c' || i, function: {name: 'calculate', arguments: to_json({expression: sum})::VARCHAR}}
    FOR sum, i IN regexp_extract_all(output, '<<(.*?)=', 1)
]}, {role: 'assistant', tool_calls: []}]"""
# Each is the solutions, in the form that some kinds are meant for.
FORMS = {
    "solutions": "output, reference",
    "ids": f"'It comes to ' || {ANSWER} || ' for the orders ' || {IDS} AS output, reference",
    "boxes": r"regexp_replace(output, 'A: (.*)$', 'So it is $\\boxed{\1}$.') AS output, reference",
    "calls": f"output, {CALLS} AS messages",
    "letters": f"output || chr(10) || 'The answer is (' || {LETTER.format(ANSWER)} || ').' AS output, "
    f"{LETTER.format('reference')} AS reference",
    "json": f"to_json({{working: output, answer: {ANSWER}}})::VARCHAR AS output, "
    "to_json({answer: reference})::VARCHAR AS reference",
}
SCHEMA = {"type": "object", "required": ["answer"], "properties": {"answer": {"type": "string"}}}
PLAIN = r"trim(regexp_replace(lower({}), '[[:punct:]]+', '', 'g'))"
LAST_NUMBER = r"try_cast(replace(regexp_extract(output, '(-?\d[\d,]*(?:\.\d+)?)\D*$', 1), ',', '') AS DOUBLE)"
LAST_WHOLE_NUMBER = r"try_cast(regexp_extract_all(output, '\b\d+\b')[-1] AS DOUBLE)"
LAST_BOX = r"regexp_extract_all(output, '\\boxed\{([^}]*)\}', 1)[-1]"
STACK = {"kind": "stack", "stages": [{"name": "all", "checks": ["number", "mentions"]}]}
# The form, the grader, and the bare query's test.
IN_SQL = {
    "exact": ("solutions", {"kind": "exact", "extract": {"regex": "A: (.*)"}}, f"{ANSWER} = reference"),
    "normalized": ("solutions", {"kind": "normalized"}, f"{PLAIN.format('output')} = {PLAIN.format('reference')}"),
    "contains": ("solutions", {"kind": "contains"}, "contains(output, reference)"),
    "contains, normalised": (
        "solutions",
        {"kind": "contains", "normalize": True},
        f"contains({PLAIN.format('output')}, {PLAIN.format('reference')})",
    ),
    "contains, whole words": (
        "solutions",
        {"kind": "contains", "whole_words": True},
        r"list_contains(regexp_split_to_array(output, '\W+'), reference)",
    ),
    "regex": ("solutions", {"kind": "regex", "pattern": r"A: \d+"}, r"regexp_extract(output, 'A: \d+') <> ''"),
    "numeric": ("solutions", {"kind": "numeric"}, f"{LAST_NUMBER} = try_cast(reference AS DOUBLE)"),
    "numeric, ids": ("ids", {"kind": "numeric"}, f"{LAST_WHOLE_NUMBER} = try_cast(reference AS DOUBLE)"),
    "a stack with numeric, ids": ("ids", STACK, f"{LAST_WHOLE_NUMBER} > 0 AND contains(output, 'orders')"),
    "numeric, boxed": ("boxes", {"kind": "numeric", "extract": "boxed"}, f"{LAST_BOX} = reference"),
    "numeric, first": (
        "solutions",
        {"kind": "numeric", "number": "first"},
        r"regexp_extract(output, '\d+') = reference",
    ),
    "normalized, ids": ("ids", {"kind": "normalized"}, f"{PLAIN.format('output')} = {PLAIN.format('reference')}"),
    "sql": ("solutions", {"kind": "sql", "expression": "length(output) < 400"}, "length(output) < 400"),
    "tools": ("calls", {"kind": "tools", "max_calls": 4}, "len(messages[1].tool_calls) <= 4"),
}
IN_PYTHON = {
    "choice": ("letters", {"kind": "choice"}),
    "math": ("solutions", {"kind": "math"}),
    "json": ("json", {"kind": "json", "schema": SCHEMA, "extra_keys": True}),
    "state": ("json", {"kind": "state", "field": "output", "ignore": "working"}),
    "similarity": ("solutions", {"kind": "similarity", "metric": "rouge_l", "threshold": 0.1}),
    "python": ("solutions", {"kind": "python", "function": "own.py:grade"}),
}
BARE = """
    SET preserve_insertion_order = false;
    COPY (
        SELECT trace_id, md5(trace_id) AS content_hash, 'g' AS grader, 'v' AS version, 0 AS attempt, 'ok' AS status,
            if({test}, 'pass', 'fail') AS outcome, right(output, 40) AS evidence, 'run' AS run_id, now() AS graded_at
        FROM 'traces.parquet'
    ) TO 'verdicts.parquet'
"""


def ingested(folder, form):
    if not (folder / form).exists():
        (folder / form).mkdir()
        solutions = Path(needed("JUDGEFLOW_TEST_DATA")) / "gsm8k-solutions/solutions.parquet"
        # With a dictionary, DuckDB would work out each repeated output only once.
        duckdb.execute(
            f"""
            COPY (
                SELECT item_id || '-' || n AS trace_id, {FORMS[form]}
                FROM range({COUNT // 5000 + 1}) t(n), '{solutions}' ORDER BY n LIMIT {COUNT}
            ) TO '{folder / form}/traces.parquet' (DICTIONARY_SIZE_LIMIT 0)
            """
        )
        User(folder / form).run("init")
        User(folder / form).write(
            "graders/own.py", "def grade(trace): return trace.output.endswith(trace.reference[0])"
        )
        User(folder / form).write("graders/number.yaml", "kind: numeric")
        User(folder / form).write("graders/mentions.yaml", "{kind: contains, value: orders}")
        judgeflow(folder / form, "ingest", "traces.parquet")
    return folder / form


def one_round(folder, form, settings, test="length(output) > 0"):
    project = shutil.copytree(ingested(folder, form), folder / "project")
    User(project).write("graders/g.yaml", json.dumps(settings))
    bare = python(f"import duckdb; duckdb.execute({BARE.format(test=test)!r})", project)
    ours = judgeflow(project, "grade", "g")
    assert User(project).column("select count(*) from verdicts where status = 'ok'")[0] >= 0.99 * COUNT
    shutil.rmtree(project)
    return {"bare": bare, "ours": ours}


with TemporaryDirectory() as temporary:
    for name, case in {**IN_SQL, **IN_PYTHON}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            took = medians([one_round(Path(temporary), *case) for _ in range(REPEATS)])
            ours = took["ours"]
            if name in IN_SQL:
                against(f"`{name}`", ours, took["bare"], 4)
            else:
                measured = f"{ours.seconds:.1f} s, {ours.seconds / took['bare'].seconds:.0f} times a bare query"
                row(f"`{name}`: cores in use", measured, ours.cpu_seconds / ours.seconds, 1.6, at_least=True)
