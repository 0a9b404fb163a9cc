"""A release gate as JUnit XML, for a CI system to show."""

from xml.etree import ElementTree

from judgeflow.render.terminal import plain
from judgeflow.schemas.results import RunsGate

# "Cannot tell" is an error and not a skip, which CI systems show as green.
_ELEMENTS = {"fail": "failure", "inconclusive": "error", "pass": "system-out"}


def runs_gate_junit(result: RunsGate) -> str:
    gates = [check.gate for check in result.checks]
    totals = {"tests": len(gates), "failures": gates.count("fail"), "errors": gates.count("inconclusive")}
    suite = ElementTree.Element("testsuite", {key: str(n) for key, n in totals.items()}, name="judgeflow gate runs")
    for check in result.checks:
        case = ElementTree.SubElement(suite, "testcase", classname=f"{result.grader}@{result.version}", name=check.name)
        message = {} if check.gate == "pass" else {"message": plain(check.reason)}
        ElementTree.SubElement(case, _ELEMENTS[check.gate], message).text = plain(check.reason)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=True) + "\n"
