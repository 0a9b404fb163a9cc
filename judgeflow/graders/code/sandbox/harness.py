"""Runs `solution.py`, then `hidden_tests.py` with its names in reach, and writes JUnit XML.

The report is written last, so code that exits early leaves none.
"""

import ast
import os
import sys
import traceback
import unittest
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

NOTHING_ASSERTED = "no assert ran"


class CountAsserts(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        return [*ast.parse("__asserted__.append(1)").body, node]


def failure(test: Callable[[], object]) -> str | None:
    try:
        test()
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        message = f"{error!r}"[:300] + (f" at `{frames[-1].line}`"[:300] if frames else "")
        return "".join(character if character.isprintable() else " " for character in message)
    return None


def run_script(tests: bytes, names: dict[str, Any], entry_point: str) -> tuple[str, str | None]:
    asserted: list[int] = []
    names |= {"__name__": "hidden_tests" if entry_point else "__main__", "__asserted__": asserted}

    def run() -> None:
        exec(compile(CountAsserts().visit(ast.parse(tests)), "hidden_tests.py", "exec"), names)
        if entry_point:
            names["check"](names[entry_point])

    problem = failure(run)
    return ("check" if problem or asserted or entry_point else NOTHING_ASSERTED), problem


def run_pytest(tests: bytes, names: dict[str, Any], report: str) -> None:
    import pytest

    unittest.main = lambda *args, **kwargs: None  # type: ignore[assignment]
    sys.modules["solution"].__dict__["__for_tests__"] = (names, compile(tests, "hidden_tests.py", "exec"))
    Path("test_hidden.py").write_text(
        "import solution as s\nglobals().update(s.__for_tests__[0])\nexec(s.__for_tests__[1])"
    )
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    pytest.main(["-qs", "--noconftest", "-c", os.devnull, "--rootdir=.", f"--junitxml={report}", "test_hidden.py"])


def main(report: str, runner: str, entry_point: str) -> None:
    tests = Path("hidden_tests.py").read_bytes()  # before the solution runs, which could rewrite it
    solution = sys.modules["solution"] = ModuleType("solution")
    name = "loading solution.py"
    problem = failure(lambda: exec(compile(Path("solution.py").read_bytes(), "solution.py", "exec"), vars(solution)))
    names = {key: value for key, value in vars(solution).items() if not key.lower().startswith(("__", "test"))}
    if not problem and runner == "pytest":
        run_pytest(tests, names, report)
    else:
        if not problem:
            name, problem = run_script(tests, dict(vars(solution)), entry_point)
        case = Element("testcase", name=name)
        if problem:
            SubElement(case, "failure", message=problem)
        Path(report).write_bytes(tostring(case))
    sys.stdout.flush()
    os._exit(0)  # past any exit hook or thread that the solution left


if __name__ == "__main__":
    main(*sys.argv[1:])
