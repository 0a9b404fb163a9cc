"""The SQL macros that turn a trace's messages into steps."""

from importlib.resources import files

from judgeflow.sql import Connection


def define_macros(connection: Connection) -> None:
    connection.execute(files("judgeflow.traces").joinpath("messages.sql").read_text(encoding="utf-8"))
