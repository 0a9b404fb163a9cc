"""The command line. Commands call the Python API and print what it returns."""

from judgeflow.cli.app import main

__all__ = ["main"]
