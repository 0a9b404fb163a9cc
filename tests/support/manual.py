"""Following a page of the manual, as its reader would."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO

from support.reference import DOCS
from support.user import User

FENCE = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r'^\$ ((?:[^"\n]|"[^"]*")*)\n((?:(?!\$ ).*\n)*)', re.MULTILINE)
_SERVERS = ("review", "serve")


def read_page(page):
    return (DOCS / page).read_text(encoding="utf-8")


def follow(user, page, before=lambda user, arguments: None, env=None, with_python=True):
    """A fence with a file name is that file, and must be valid. In a console fence, `…` stands for any text.

    SAMPLE and PROPOSAL stand for the last that a command printed. With `env`, Python runs in a process of its own.
    Returns the user, in the folder where the page leaves them.
    """
    fences, names, scripts, scope = FENCE.findall(read_page(page)), {}, [], {}
    for language, name, text in fences:
        if name:
            _check_settings(user, replacing=name)
            user.write(name, text.encode())
        elif language == "python" and with_python and env:
            scripts.append(text)
        elif language == "python" and with_python:
            with chdir(user.folder), redirect_stdout(printed := StringIO()):
                exec(text, scope)
            _compare(re.findall("# prints (.*)", text), printed.getvalue())
        elif language == "console":
            for command, shown in _COMMAND.findall(text):
                user = _type(user, command, shown.splitlines(), names, before, env)
    if script := "\n".join(scripts):
        _compare(re.findall("# prints (.*)", script), _process(user, ["-c", script], env))
    _check_settings(user)
    assert fences
    return user


def _type(user, command, shown, names, before, env):
    program, *arguments = (names.get(word, word) for word in shlex.split(command, comments=True))
    if program == "cd":
        return User(user.folder / arguments[0])
    before(user, arguments)
    if program == "pytest":
        printed = _process(user, ["-m", "pytest", *arguments], env)
    elif arguments[0] in _SERVERS:
        printed = _started(user, arguments, env)
    else:
        result = user.run("", *arguments, code=int((re.search(r"# exits (\d)", command) or [0, 0])[1]))
        printed = result.out + result.err
    for word, flag in (("SAMPLE", "--sample"), ("PROPOSAL", "accept")):
        if named := re.search(rf"Next: .*{flag} (\S+)", printed):
            names[word] = named[1]
    _compare(shown, printed)
    return user


def _process(user, arguments, env):
    ran = subprocess.run([sys.executable, *arguments], cwd=user.folder, env=env, text=True, capture_output=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def _started(user, arguments, env):
    """What a server prints until it is ready. It takes free ports, and not the ones shown."""
    command = re.sub(r"-port \d+", "-port 0", shlex.join(arguments)) + " --port 0"
    with user.start(command, env=env or os.environ, stderr=subprocess.STDOUT) as server:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = server.stdout.readline()
                assert line, printed
                printed += line
            return printed
        finally:
            server.kill()


def _check_settings(user, replacing=None):
    """`status` reads every settings file. A file that is about to be replaced gets its turn first."""
    if (user.folder / "judgeflow.yaml").exists() and (replacing is None or (user.folder / replacing).exists()):
        user.run("status")


def _compare(shown, printed):
    for line in shown:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        assert re.search(pattern, " ".join(printed.split())), f"{line}\n\n{printed}"
