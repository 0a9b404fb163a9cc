"""Runs `solution.py`, then `hidden_tests.py` with its names in reach, and writes JUnit XML.

The report is written last, so code that exits early leaves none. Standard library only.
"""

import asyncio
import inspect
import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring


def cases(names: dict[str, Any], entry_point: str) -> Iterator[tuple[str, Callable[[], object]]]:
    if entry_point:
        yield "check", lambda: names["check"](names[entry_point])
    for name, value in list(names.items()):
        if getattr(value, "__module__", None) != "hidden_tests":
            continue
        if name.startswith("test") and inspect.isfunction(value):
            yield name, value
        elif inspect.isclass(value) and issubclass(value, unittest.TestCase):
            yield from ((test, value(test).debug) for test in unittest.TestLoader().getTestCaseNames(value))
        elif inspect.isclass(value) and name.startswith("Test"):
            yield from ((test, getattr(value(), test)) for test in dir(value) if test.startswith("test"))


def attempt(suite: Element, name: str, test: Callable[[], object]) -> bool:
    case = SubElement(suite, "testcase", name=name)
    try:
        if inspect.iscoroutine(result := test()):
            asyncio.run(result)
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
        where = f" at `{frames[-1].line}`" if frames else ""
        message = f"{error!r}"[:300] + where[:300]
        SubElement(case, "failure", message="".join(c if c.isprintable() else " " for c in message))
        return False
    return True


def main(report: str, entry_point: str = "") -> None:
    suite = Element("testsuite")
    solution = sys.modules["solution"] = ModuleType("solution")
    tests = sys.modules["hidden_tests"] = ModuleType("hidden_tests")
    # Read before the solution runs, which could rewrite them.
    sources = {module: Path(f"{module.__name__}.py").read_bytes() for module in (solution, tests)}

    def load(module: ModuleType) -> None:
        vars(module).update({k: v for k, v in vars(solution).items() if not k.startswith("__")})
        exec(compile(sources[module], f"{module.__name__}.py", "exec"), vars(module))

    if all(attempt(suite, f"loading {module.__name__}.py", partial(load, module)) for module in sources):
        for name, test in cases(vars(tests), entry_point):
            attempt(suite, name, test)
    Path(report).write_bytes(tostring(suite))
    os._exit(0)  # past any exit hook or thread that the solution left


if __name__ == "__main__":
    main(*sys.argv[1:])
