"""One column of a user's table, as SQL for its text or its JSON."""

from dataclasses import dataclass

_FLOATS = ("FLOAT", "DOUBLE")
# From these on, a float no longer tells one whole number from the next.
_LEAST_INEXACT = {"FLOAT": 2**24, "DOUBLE": 2**53}


@dataclass(frozen=True)
class Column:
    """`type` is a DuckDB type, or "CELL" for text from a sheet. `is_binary` is SQL: it holds bytes that are no text."""

    sql: str
    type: str
    is_binary: str = "false"

    @property
    def is_nested(self) -> bool:
        return self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP"))

    @property
    def text(self) -> str:
        if self.type == "JSON":
            return f"({self.sql} ->> '$')"
        return f"to_json({self.sql})::VARCHAR" if self.is_nested else f"({self._value})::VARCHAR"

    def without_point_zero(self, unless: str = "false") -> str:
        """The text, with 4.0 as 4. pandas holds whole numbers as floats once their column has a gap."""
        if self.type not in ("JSON", *_FLOATS):
            return self.text
        spelt = self.sql if self.type == "JSON" else self.text  # where JSON text ends in a quote
        return f"""CASE WHEN ends_with({spelt}, '.0') THEN if({unless}, {self.text}, left({spelt}, -2))
            ELSE {self.text} END"""

    @property
    def is_inexact(self) -> str:
        if self.type == "JSON":
            return rf"regexp_full_match({self.sql}, '-?(\d{{16,}}\.0|[\d.]+e\+?\d+)')"
        return f"abs({self._value}) >= {_LEAST_INEXACT[self.type]}" if self.type in _FLOATS else "false"

    @property
    def is_structure(self) -> str:
        return f"left({self.sql}, 1) IN ('{{', '[')" if self.type == "JSON" else str(self.is_nested)

    @property
    def json(self) -> str:
        return self.sql if self.type == "JSON" else f"to_json({self._value})"

    @property
    def filled(self) -> "Column":
        """The column with a sheet's empty cells as nulls."""
        return Column(f"nullif({self.sql}, '')", self.type) if self.type == "CELL" else self

    @property
    def _value(self) -> str:
        # NaN is how pandas writes "no value".
        return f"nullif({self.sql}, 'NaN')" if self.type in _FLOATS else self.sql
