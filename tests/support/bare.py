"""A grader over traces in memory, with no store and no command."""

import json
from pathlib import Path

from judgeflow import Trace, engine
from support.user import User


class Bare:
    write, read, states = User.write, User.read, User.states

    def __init__(self, folder):
        self.folder, self.traces = Path(folder), []
        self.write("judgeflow.yaml", "")
        self.write("criteria/overall.yaml", "rule: It does the job.")

    def add_outputs(self, *cases):
        """Each case is an output, or an output and its reference."""
        pairs = [case if isinstance(case, tuple) else (case, None) for case in cases]
        self.traces = [Trace(f"{number:04}", output=out, reference=ref) for number, (out, ref) in enumerate(pairs)]

    def load(self, name):
        return engine.load(self.folder, name)

    def verdicts(self, settings, name="g", limits=None):
        self.write(f"graders/{name}.yaml", settings if isinstance(settings, str) else json.dumps(settings))
        found = engine.evaluate(self.load(name), self.traces, limits)
        return {one.trace_id: vars(one) | {"details": json.loads(one.details or "null")} for one in found}
