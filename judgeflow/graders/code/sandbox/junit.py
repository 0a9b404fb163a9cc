"""Reading a JUnit report."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from judgeflow.errors import shorten


@dataclass(frozen=True)
class Case:
    """`problem` is None for a test that passed. A skipped test did not."""

    name: str
    problem: str | None
    is_skipped: bool = False

    def is_named(self, wanted: str) -> bool:
        """By pytest's id, by its dotted form or by the end of either, with or without parameters."""
        wanted = re.sub(r"^(\w+) \(([\w.]+?)(?:\.\1)?\)$", r"\2.\1", wanted)  # unittest's "test (module.Class)"
        dotted = re.sub(r"\.py::|::|/", ".", wanted.partition("[")[0]) + "".join(wanted.partition("[")[1:])
        return any(f".{name}".endswith(f".{dotted}") for name in (self.name, self.name.partition("[")[0]))


def read_cases(report: str) -> list[Case]:
    try:
        root = ElementTree.fromstring(report)
    except ElementTree.ParseError:
        return []
    cases = []
    for case in root.iter("testcase"):
        said = [one.get("message") or one.tag for one in case if one.tag in ("failure", "error", "skipped")]
        name = ".".join(filter(None, [case.get("classname"), case.get("name")]))
        cases.append(Case(name, shorten(said[0], 300) if said else None, case.find("skipped") is not None))
    return cases
