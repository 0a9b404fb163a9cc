"""Normalising text in SQL, in any script."""

from judgeflow.graders.code.fields import SPACE
from judgeflow.schemas.checks import Normalizing
from judgeflow.sql import literal

_PUNCTUATION = literal(r"[\p{P}!-/:-@\[-`{-~]+")
_SPACES = literal(f"[{SPACE}]+")


def folded(text: str) -> str:
    """Lower case, with the letters that have two lower forms made one."""
    return f"replace(replace(lower({text}), 'ς', 'σ'), 'ß', 'ss')"


def normalized(text: str, steps: Normalizing) -> str:
    text = f"nfc_normalize({text})"
    if steps.lowercase:
        text = folded(text)
    if steps.punctuation:
        text = f"regexp_replace({text}, {_PUNCTUATION}, '', 'g')"
    dropped = [*(["'a'", "'an'", "'the'"] if steps.articles else []), *(["''"] if steps.whitespace else [])]
    if not dropped:
        return text
    # Split on space, because RE2's word boundary would find an article inside "año".
    words = f"regexp_split_to_array({text}, {_SPACES})" if steps.whitespace else f"string_split({text}, ' ')"
    return f"array_to_string(list_filter({words}, lambda w: lower(w) NOT IN ({', '.join(dropped)})), ' ')"


def normalized_unless_empty(text: str, steps: Normalizing) -> str:
    """ "A", "The" and "+" would all normalise to nothing, and so to each other."""
    gentle = steps.model_copy(update={"punctuation": False, "articles": False})
    return f"coalesce(nullif({normalized(text, steps)}, ''), {normalized(text, gentle)})"
