"""Registries of grader kinds and providers: built in, or added by another package's entry points."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any


class Registry:
    """Maps names to `module:attribute`, and imports only the one that is asked for."""

    def __init__(self, group: str, built_in: dict[str, str]) -> None:
        self._group = group
        self._built_in = built_in

    def names(self) -> list[str]:
        return sorted({*self._built_in, *entry_points(group=self._group).names})

    def get(self, name: str) -> Any | None:
        if name in self._built_in:
            return EntryPoint(name, self._built_in[name], self._group).load()
        return next((point.load() for point in entry_points(group=self._group, name=name)), None)

    def __getitem__(self, name: str) -> Any:
        return self.get(name)
