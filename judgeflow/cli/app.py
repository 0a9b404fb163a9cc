"""The `judgeflow` program: its commands, and how errors become exit codes."""

import atexit
import gc
import io
import json
import os
import signal
import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from judgeflow.cli import data, decide, look, start, validate, watch
from judgeflow.errors import JudgeflowError, RunStopped

_SECTIONS = ("Start", "Bring data", "Grade and validate", "Watch", "Decide", "Look")


class _ByJob(TyperGroup):
    """Plain help, in sections. Rich's takes longer to import than the rest of the command line."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section in _SECTIONS:
            own = {name: one for name, one in self.commands.items() if getattr(one, "rich_help_panel", "") == section}
            with formatter.section(section):
                formatter.write_dl([(name.ljust(10), one.get_short_help_str(200)) for name, one in own.items()])


app = typer.Typer(
    cls=_ByJob, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for commands in (start, data, validate, watch, decide, look):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"judgeflow {version('judgeflow')}")
        raise typer.Exit


@app.callback()
def judgeflow(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="The project's folder.")] = Path(),
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find out whether an LLM judge can be trusted, and whether that is still true."""
    context.obj = folder


@cache
def _command() -> Any:
    return typer.main.get_command(app)


def main() -> None:
    # Commands print their own result and errors; Prefect's log lines still reach its UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # Start-up is most of a short command, and these spare it a search of every package and of all that it imports.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character in a trace
    try:
        _command()(prog_name="judgeflow")
    except JudgeflowError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(
            f"{error.filename or 'A file'} could not be used: {error.strerror or error}.",
            JudgeflowError.exit_code,
        )
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            _fail("Interrupted. The same command goes on from what is stored.", RunStopped.exit_code)
        raise


def _fail(message: str, exit_code: int) -> None:
    from judgeflow.render.terminal import plain

    print(f"Error: {plain(message).replace(f'{Path.cwd()}{os.sep}', '')}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    sys.exit(exit_code)
