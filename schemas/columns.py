"""What a stored column may hold. Every column of text says so, and redaction and erasure follow from it."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated


class Redact(Enum):
    NEVER = auto()
    MATCHES = auto()
    MATCHES_KEPT_APART = auto()  # a hash follows, so that two names do not become one
    KEYS_KEPT_APART = auto()  # a JSON object whose keys are such names
    UNLESS_DECLARED = auto()  # a category of a criterion is the project's own word
    AS_HASH = auto()


class Erase(Enum):
    """What `forget` does to the column, in the rows about the trace."""

    NEVER = auto()
    ALL = auto()
    UNLESS_DECLARED = auto()
    ALL_BUT_OUTCOMES = auto()  # a verdict's details
    EXAMPLES = auto()  # a grader's definition
    CATEGORY_COUNTS = auto()  # a calibration's result
    IF_IT_RANKS_THEM = auto()  # a finding that names a system which no other trace has


@dataclass(frozen=True)
class Holds:
    redact: Redact
    erase: Erase


NO_USERS_TEXT = Holds(Redact.NEVER, Erase.NEVER)

# An id, a hash, a name that rows are matched by, or judgeflow's own words.
Name = Annotated[str, NO_USERS_TEXT]
# Copied from the project's own files.
Setting = Annotated[str, NO_USERS_TEXT]

# Text from a trace, or about one. It may be JSON.
Text = Annotated[str, Holds(Redact.MATCHES, Erase.ALL)]
DistinctText = Annotated[str, Holds(Redact.MATCHES_KEPT_APART, Erase.ALL)]
TextByName = Annotated[str, Holds(Redact.KEYS_KEPT_APART, Erase.ALL)]
Group = Annotated[str, Holds(Redact.AS_HASH, Erase.ALL)]
Category = Annotated[str, Holds(Redact.UNLESS_DECLARED, Erase.UNLESS_DECLARED)]
Details = Annotated[str, Holds(Redact.MATCHES, Erase.ALL_BUT_OUTCOMES)]

# These quote rows that were redacted when they were stored.
QuotesTraces = Annotated[str, Holds(Redact.NEVER, Erase.ALL)]
QuotedCategory = Annotated[str, Holds(Redact.NEVER, Erase.UNLESS_DECLARED)]
QuotesExamples = Annotated[str, Holds(Redact.NEVER, Erase.EXAMPLES)]
QuotesCategories = Annotated[str, Holds(Redact.NEVER, Erase.CATEGORY_COUNTS)]
QuotesSystems = Annotated[str, Holds(Redact.NEVER, Erase.IF_IT_RANKS_THEM)]

Int32 = Annotated[int, "int32"]
