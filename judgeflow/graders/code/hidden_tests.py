"""Hidden tests on generated code or a patch, run in a sandbox."""

import ast
import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

from judgeflow.errors import counted, shorten
from judgeflow.graders.base import Grade, RowGrader
from judgeflow.graders.code.fields import field, subject_with_blocks
from judgeflow.graders.code.paths import protecting
from judgeflow.graders.code.sandbox.harness import NOTHING_ASSERTED
from judgeflow.graders.code.sandbox.junit import Case, read_cases
from judgeflow.graders.code.sandbox.launch import Sandbox, script
from judgeflow.graders.code.solutions import parsed, patch, python_solution, syntax_tree
from judgeflow.graders.scan import Check
from judgeflow.project.sources import Sources
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import TestsConfig
from judgeflow.schemas.records import Answer, CannotGrade
from judgeflow.sql import Row, literal

# Tests, and the files through which a patch could change how they are run.
_PROTECTED = (
    "test", "tests", "test_*", "*_test.*", "*.test.*", "*.spec.*", "conftest.py", "pytest.ini", ".pytest.ini",
    "pytest.toml", "tox.ini", "pytest.py", "pytest", "_pytest", "sitecustomize.py", "usercustomize.py", "*.pth",
    "*.dist-info", "*.egg-info", "hidden_tests.py", "judgeflow_harness.py",
)  # fmt: skip
_LISTS = ("fail_to_pass", "pass_to_pass")
_MOST_NAMED = 3


class HiddenTests(RowGrader[TestsConfig]):
    config_model = TestsConfig
    score_range = (0.0, 1.0)

    def __init__(self, config: TestsConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._folders = [name for name in (config.repo, config.tests) if name and config.repo]
        self._tests = sources.text(config.tests) if config.tests and not config.repo else None

    def identity(self) -> dict[str, object]:
        tests = [self._tests, *map(self.sources.fingerprint, self._folders)]
        return {"settings": self.settings("tests", "repo", "read_only"), "tests": tests}

    def is_corrected(self) -> bool:
        return True

    def reads(self, check: Check) -> dict[str, str]:
        config = self.config
        fields = {"tests": config.tests_field, "prefix": config.prefix_field, "entry_point": config.entry_point_field}
        read = {key: field(check, name) if name else "''" for key, name in fields.items()}
        for key in _LISTS:
            given = getattr(config, key)
            read[key] = field(check, given) if isinstance(given, str) else literal(json.dumps(given))
        text, answer = subject_with_blocks(check, config)
        return {**read, "text": text, "answer": answer}

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        for folder in self._folders:
            if not self.sources.path(folder).is_dir():
                raise self.sources.error(f"with repo, {folder} must be a folder.")
        sandbox = Sandbox(self.config, self.sources.path(""))
        unpatched = cache(lambda: sandbox.run(self.config.command, {}))

        def grade(row: Row) -> Answer:
            wanted = {key: _names(row[key], key) for key in _LISTS}
            if not self.config.repo:
                return self._answer(sandbox.run(*self._program(row)), wanted)
            if not wanted["fail_to_pass"]:
                raise CannotGrade("bad_tests", "This trace's fail_to_pass is empty, so nothing would be tested.")
            diff = patch(row["answer"]) or row["text"]
            if not diff.strip():
                return Answer("fail", "The patch is empty.", score=0)
            result = sandbox.run(self.config.command, {}, diff.removesuffix("\n") + "\n")
            answer = self._answer(result, wanted)
            if answer.outcome == "fail":
                _check_set_up(unpatched(), result, wanted)
            return answer

        yield grade

    def _program(self, row: Row) -> tuple[str, dict[str, str]]:
        tests = self._tests or row["tests"]
        arguments = shlex.join([_runner(tests, row["entry_point"]), row["entry_point"]])
        files = {"solution.py": _solution(row, tests), "hidden_tests.py": tests}
        command = f"{shlex.quote(sys.executable)} judgeflow_harness.py {{report}} {arguments}"
        return command, {**files, "judgeflow_harness.py": script("harness.py")}

    def _answer(self, result: dict[str, Any], wanted: dict[str, list[str]]) -> Answer:
        config = self.config
        cases = read_cases(result.get("report", ""))
        if touched := [
            path for path in result.get("changed", ()) if protecting(path, [*_PROTECTED, *config.protected])
        ]:
            return Answer("fail", f"It changes test or grader files: {', '.join(touched[:_MOST_NAMED])}.", score=0)
        if "patch_problem" in result:
            return Answer("fail", f"The patch does not apply: {shorten(result['patch_problem'], 300)}", score=0)
        if result["limit"]:
            limit = f"{config.timeout_seconds:g} s" if result["limit"] == "time" else f"{config.output_kb} kB"
            return Answer("fail", f"It went past the {result['limit']} limit of {limit}.", score=0)
        if not cases:
            return Answer(
                "fail", f"It ended before the tests did. {shorten(result['output'][-300:], 300)}".strip(), score=0
            )
        if any(wanted.values()):
            cases = [Case(f"{key} {name}", _problem(cases, name)) for key, names in wanted.items() for name in names]
        elif cases[0].name == NOTHING_ASSERTED:
            raise CannotGrade("bad_tests", "No assert ran. For check(candidate), set entry_point_field.")
        else:
            cases = [case for case in cases if not case.is_skipped] or cases
        failed = [case for case in cases if case.problem]
        said = [f"{len(cases) - len(failed):,} of {counted(len(cases), 'test')} passed."]
        said += [f"{case.name}: {case.problem}" for case in failed[:_MOST_NAMED]]
        details = {"failed": [case.name for case in failed]} if failed else {}
        return Answer("fail" if failed else "pass", " ".join(said), score=1 - len(failed) / len(cases), details=details)


def _solution(row: Row, tests: str) -> str:
    """A program may have a code block inside a string, so text that is Python as it stands is left whole."""
    whole: str = row["prefix"] + row["text"]
    if parsed(whole) is not None:
        return whole
    try:
        return python_solution(row["answer"], row["prefix"], tests, row["entry_point"]) or whole
    except RecursionError:  # code that is nested too deeply to walk
        return whole


def _problem(cases: list[Case], name: str) -> str | None:
    problems = [case.problem for case in cases if case.is_named(name)]
    return next(filter(None, problems), None) if problems else "it did not run"


def _names(text: str, key: str) -> list[str]:
    try:
        names = json.loads(text)
    except ValueError:
        names = None
    if not isinstance(names, list):
        raise CannotGrade("bad_tests", f'This trace\'s {key} is not a JSON list: "{shorten(text)}"')
    return list(map(str, names))


def _check_set_up(unpatched: dict[str, Any], patched: dict[str, Any], wanted: dict[str, list[str]]) -> None:
    """A patch is not at fault for what fails without it, or for a test that does not exist."""
    if not (before := read_cases(unpatched.get("report", ""))):
        output = shorten(unpatched.get("output", "")[-300:], 300)
        raise CannotGrade("bad_tests", f"Even with no patch, `command` reports no test. {output}", retryable=True)
    for name in wanted["pass_to_pass"]:
        if problem := _problem(before, name):
            raise CannotGrade("bad_tests", f"Even with no patch, {name} fails: {problem}", retryable=True)
    after = read_cases(patched.get("report", ""))
    if after and not any("collection" in (case.problem or "") for case in after):
        for name in wanted["fail_to_pass"]:
            if not any(case.is_named(name) for case in [*before, *after]):
                raise CannotGrade("bad_tests", f"No test is named {name}. One that ran is {after[0].name}.")


def _runner(tests: str, entry_point: str) -> str:
    try:
        tree = syntax_tree(tests)
    except (SyntaxError, ValueError) as error:
        raise CannotGrade("bad_tests", f"The tests are not valid Python: {error}") from error
    imported = [alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module or "" for node in tree.body if isinstance(node, ast.ImportFrom)]
    for module in {name.partition(".")[0] for name in imported} - {"solution", ""}:
        if not find_spec(module):
            message = f"The tests import {module}, which is not installed. The output is the module `solution`."
            raise CannotGrade("bad_tests", message, retryable=True)
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    if entry_point and "check" not in defined:
        raise CannotGrade("bad_tests", "There is an entry point, and the tests define no check(candidate).")
    return "pytest" if not entry_point and any(name.startswith("test") for name in defined) else "script"
