"""The final state of the environment against its goal."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.code.differences import ABSENT, Difference, at, differences, listing
from judgeflow.graders.code.fields import field, references, subject
from judgeflow.graders.scan import Check
from judgeflow.json_text import strict_json
from judgeflow.project.sources import Sources
from judgeflow.project.sqlite_dump import dump_sqlite, is_sqlite_name
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import StateConfig
from judgeflow.schemas.records import Answer, CannotGrade
from judgeflow.sql import Row


class FinalState(ComputingGrader[StateConfig]):
    config_model = StateConfig
    is_quick = True

    def __init__(self, config: StateConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        named = {"goal": config.goal_file, "initial": config.initial_file}
        self._files = {role: name for role, name in named.items() if name}

    def identity(self) -> dict[str, object]:
        states = {
            role: self.sources.fingerprint(name) if is_sqlite_name(name) else self._from_file(name)
            for role, name in self._files.items()
        }
        return {"settings": self.settings("goal_file", "initial_file"), "states": states}

    def reads(self, check: Check) -> dict[str, str]:
        config = self.config
        return {
            "goals": "NULL" if config.goal_file else references(check, config, lists_are_several=False),
            "initial": field(check, config.initial) if config.initial else "NULL",
            "final": subject(check, config),
            "files": "files",
        }

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        fixed = {role: self._from_file(name) for role, name in self._files.items()}

        def grade(row: Row) -> Answer:
            files = json.loads(row["files"] or "{}")
            final = _state(row["final"], files, "final")
            initial = _state(row["initial"], files, "initial") if row["initial"] else fixed.get("initial", ABSENT)
            goals = [_state(text, files, "goal") for text in row["goals"]] if row["goals"] else [fixed["goal"]]
            return self._answer(min((list(differences(final, g, self.config)) for g in goals), key=len), initial)

        yield grade

    def _answer(self, found: list[Difference], initial: Any) -> Answer:
        def is_collateral(difference: Difference) -> bool:
            """The goal leaves it as it was. With no initial state, only what the goal lacks is known to be."""
            before = at(initial, difference.path)
            return not any(differences(before, difference.wanted, self.config, difference.path))

        kinds = {"goals": [d for d in found if not is_collateral(d)], "collateral": list(filter(is_collateral, found))}
        titles = {"goals": "Missed goals", "collateral": "Collateral changes"}
        counted = [kind for kind in kinds if self.config.check in ("all", kind)]
        said = " ".join(f"{titles[kind]}: {listing(kinds[kind]) or 'none'}." for kind in counted)
        details = {"missed_goals": kinds["goals"], "collateral_changes": kinds["collateral"]}
        paths = {name: [".".join(d.path) for d in listed] for name, listed in details.items()}
        return Answer("fail" if any(kinds[kind] for kind in counted) else "pass", said, details=paths)

    def _from_file(self, name: str) -> Any:
        try:
            if is_sqlite_name(name):
                return dump_sqlite(self.sources.path(name))
            return strict_json(self.sources.text(name))
        except (ValueError, sqlite3.Error) as error:
            raise self.sources.error(f"{name} cannot be read as JSON or SQLite: {error}") from error


def _state(text: str, files: dict[str, Any], role: str) -> Any:
    if text in files:
        return files[text]["tables"]
    try:
        return strict_json(text)
    except ValueError as error:
        if is_sqlite_name(text):
            message = f"The {role} state names {text}, which was not opened. Ingest with --allow-files DIR --replace."
            raise CannotGrade("file_not_opened", message) from error
        raise CannotGrade("bad_state", f"The {role} state is not JSON: {error}") from error
