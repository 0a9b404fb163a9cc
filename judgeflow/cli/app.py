"""The `judgeflow` program: its commands, and how errors become exit codes."""

import atexit
import gc
import io
import json
import os
import re
import signal
import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from judgeflow.cli.commands import GROUPS, SECTIONS
from judgeflow.errors import JudgeflowError, RunStopped
from judgeflow.interrupts import HANG_UP, interruptible

_STARTS_A_WORD = r"""(?<![^\s"'(`])"""
_INTERRUPTED = "Interrupted. The same command goes on from what is stored."


def _refuse_repeats(command: Any, context: Any, words: list[str]) -> None:
    """Of a flag that takes one value, the parser would keep the last without a word."""
    _, _, typed = command.make_parser(context).parse_args(list(words))
    for flag in typed:
        if flag.param_type_name == "option" and not flag.multiple and not flag.is_flag and typed.count(flag) > 1:
            raise JudgeflowError(f"{flag.opts[0]} is given more than once, and takes one value. Keep one.")


class _EachFlagOnce(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class _ByJob(TyperGroup):
    """Plain help, in sections. Rich's takes longer to import than the rest of the command line."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section, commands in SECTIONS.items():
            names = dict.fromkeys(command.name.split()[0] for command in commands)
            with formatter.section(section):
                formatter.write_dl([(name.ljust(10), self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=_ByJob, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _add_commands() -> None:
    groups = {"": app} | {name: typer.Typer(no_args_is_help=True, help=text) for name, text in GROUPS.items()}
    for commands in SECTIONS.values():
        for command in commands:
            group, _, name = command.name.rpartition(" ")
            groups[group].command(name, cls=_EachFlagOnce)(command.for_typer())
    for name in GROUPS:
        app.add_typer(groups[name], name=name)


_add_commands()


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
    if HANG_UP and signal.getsignal(HANG_UP) is signal.SIG_DFL:  # under nohup it stays ignored
        signal.signal(HANG_UP, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character in a trace
    try:
        with interruptible():
            _command()(prog_name="judgeflow")
    except JudgeflowError as error:
        _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        _fail(_INTERRUPTED, RunStopped.exit_code)
    except OSError as error:
        _fail(
            f"{error.filename or 'A file'} could not be used: {error.strerror or error}.",
            JudgeflowError.exit_code,
        )
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            _fail(_INTERRUPTED, RunStopped.exit_code)
        raise


def _fail(message: str, exit_code: int) -> None:
    from judgeflow.render.terminal import plain

    this_folder = _STARTS_A_WORD + re.escape(f"{Path.cwd()}{os.sep}")  # which a path is shorter without
    print(f"Error: {re.sub(this_folder, '', plain(message))}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    sys.exit(exit_code)
