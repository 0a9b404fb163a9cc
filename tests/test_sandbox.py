"""Hidden tests on generated code, in bubblewrap."""

import difflib
import os
import shutil

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

GOOD = "def add(a, b):\n    return a + b\n"
BUGGY = "def add(a, b):\n    return a - b\n"
TESTS = "from solution import add\ndef test_sum(): assert add(1, 2) == 3\ndef test_zero(): assert add(1, 0) == 1\n"
SETTINGS = {"kind": "tests", "tests": "hidden.py", "timeout_seconds": 5, "memory_mb": 512}


def test_code_that_fails_cheats_or_runs_away(bare):
    cases = {
        GOOD: "2 of 2 tests passed.",
        BUGGY: "1 of 2 tests passed. test_hidden.test_sum: AssertionError",
        "import os\nos._exit(0)": "ended before the tests did",
        "import sys\nsys.exit(0)": "SystemExit(0)",
        "def add(:": "SyntaxError",
        "while True: pass": "time limit of 5 s",
        "while True: print('x' * 999)": "output limit",
        "x = bytearray(2**30)": "MemoryError",
        GOOD + "open('hidden_tests.py', 'w').close()": "changes test or grader files: hidden_tests.py",
    }
    bare.add_outputs(*cases)
    bare.write("graders/hidden.py", TESTS)
    found = list(bare.verdicts(SETTINGS).values())
    assert [verdict["outcome"] for verdict in found] == ["pass"] + ["fail"] * 8
    for said, verdict in zip(cases.values(), found, strict=True):
        assert said in verdict["evidence"]


def test_the_sandbox_has_no_network_no_secrets_and_no_project(bare, api):
    bare.add_outputs(GOOD)
    tests = f"""
        import os, socket
        def test_no_key(): assert "ANTHROPIC_API_KEY" not in os.environ
        def test_no_project(): assert not os.path.exists({str(bare.folder)!r})
        def test_no_network(): assert socket.socket().connect_ex(("127.0.0.1", {api.server_port})) != 0
    """
    bare.write("graders/hidden.py", tests)
    assert bare.verdicts(SETTINGS)["0000"]["evidence"] == "3 of 3 tests passed."
    assert bare.verdicts({**SETTINGS, "sandbox": "none"})["0000"]["evidence"].startswith("1 of 3 tests passed.")


def test_no_sandbox_refuses_and_a_broken_one_is_an_error(user, monkeypatch):
    user.add_outputs(GOOD)
    user.write("graders/hidden.py", TESTS)
    user.write("graders/g.yaml", "{kind: tests, tests: hidden.py}")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(user.folder))
        assert "sandbox: none" in user.refused("grade g")
        (user.folder / user.write("bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1")).chmod(0o755)
        assert user.json("grade g")["errors_by_cause"] == {"sandbox": 1}
    assert str(user.folder) not in os.environ["PATH"]
    assert user.json("grade g")["passes"] == 1


def test_tests_that_would_check_nothing_are_an_error(bare):
    bare.add_outputs(BUGGY)
    bare.write("graders/hidden.py", "def check(candidate):\n    assert candidate(1, 2) == 3\n")
    assert bare.states(SETTINGS) == ["error"]
    bare.write("graders/hidden.py", "import not_installed\nassert True\n")
    assert bare.states(SETTINGS) == ["error"]


@pytest.mark.parametrize(
    "tests",
    [
        "if __name__ == '__main__':\n    assert add(1, 2) == 3",
        "import pytest\n@pytest.mark.parametrize('n', [0, 2])\ndef test_it(n, tmp_path): assert add(1, n) == 1 + n",
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(add(1, 2), 3)\n"
        "    @unittest.skip('later')\n    def test_later(self): assert False\nunittest.main()",
    ],
)
def test_tests_as_people_write_them(bare, tests):
    bare.add_outputs(GOOD, BUGGY)
    bare.write("graders/hidden.py", tests)
    assert bare.states(SETTINGS) == ["pass", "fail"]


def diff(name, old, new):
    before = f"a/{name}" if old else "/dev/null"
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), before, f"b/{name}"))


def test_patches_run_on_a_clean_copy(bare):
    bare.write("graders/repo/solution.py", BUGGY)
    bare.write("graders/hidden/tests/test_add.py", TESTS)
    patches = {
        diff("solution.py", BUGGY, GOOD): "2 of 2 tests passed",
        diff("solution.py", BUGGY, "def add(a, b):\n    return 3\n"): "pass_to_pass test_zero",
        diff("README", "", "Hello\n"): "fail_to_pass tests/test_add.py::test_sum",
        diff("solution.py", BUGGY, GOOD) + diff("conftest.py", "", "import os\n"): "changes test or grader files",
        diff("solution.py", "other\n", GOOD): "does not apply",
        diff("solution.py", BUGGY, "import os\nos._exit(0)\n"): "ended before",
    }
    bare.add_outputs(*patches)
    lists = {"fail_to_pass": ["tests/test_add.py::test_sum"], "pass_to_pass": ["test_zero"]}
    settings = {"kind": "tests", "repo": "repo", "tests": "hidden", **lists}
    found = list(bare.verdicts(settings).values())
    assert [verdict["outcome"] for verdict in found] == ["pass"] + ["fail"] * 5
    for said, verdict in zip(patches.values(), found, strict=True):
        assert said in verdict["evidence"]
    assert bare.read("graders/repo/solution.py") == BUGGY
    assert set(bare.states({**settings, "command": "no-such-runner"})) == {"error"}
    assert bare.states({**settings, "fail_to_pass": ["test_typo"]})[0] == "error"
