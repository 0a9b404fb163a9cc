"""Normalising text in SQL, in any script. What tells two answers apart stays: a sign, a decimal point, the letter A."""

from judgeflow.graders.code.extraction import SPACE
from judgeflow.schemas.checks import Normalizing
from judgeflow.sql import literal

_MORE_DIGITS = r"(?:[-./:^+*]\d+|,\d\d?\b)"
_KEPT = (
    rf"\d{_MORE_DIGITS}+",  # 7.7, 1/2 and 2:30, but not the comma of 1,000
    rf"\B(?:-\.?|\.|[<>]=? ?)\d+{_MORE_DIGITS}*",  # -77, .5 and <5
    r"\b[A-Za-z](?:\+\+?|[#-])\B",  # C++, C# and A-
)
# A run stops before a sign, so that "(-5)" loses its brackets alone.
_PUNCTUATION = literal(rf"({'|'.join(_KEPT)})|\.\.+|--+|<<|>>|[^\P{{P}}.-]+|[+<=>^`|~.-]")
_ODD_SPACE = literal(rf"[{SPACE}]{{2,}}|[^\P{{Z}} ]|[\t-\r\x{{85}}]")
# "A" is an article only before a word: not alone, and not in "A, B" or "vitamin A".
_ARTICLES = literal(r"(?i)(?: an| the)* a ([^ ]{2}|\d)|(?: an| the)+ ")

_IN_A_WORD = r"[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\pN\pM_]"
_WORD = literal(rf"(?:\B[-.])?\d+(?:,\d\d\d)*(?:\.\d+)*(?:{_IN_A_WORD})*|(?:{_IN_A_WORD})+")


def folded(text: str) -> str:
    """Lower case, with the letters that have two lower forms made one."""
    return f"replace(replace(lower({text}), 'ς', 'σ'), 'ß', 'ss')"


def normalized(text: str, steps: Normalizing) -> str:
    text = f"nfc_normalize({text})"
    if steps.lowercase:
        text = folded(text)
    if steps.punctuation:
        with_plain_signs = f"regexp_replace(replace({text}, '$', ''), '[−–‐‑]', '-', 'g')"
        text = rf"regexp_replace({with_plain_signs}, {_PUNCTUATION}, '\1', 'g')"
    if steps.whitespace:
        text = f"regexp_replace({text}, {_ODD_SPACE}, ' ', 'g')"
    if steps.articles:
        # Between spaces, because RE2's word boundary would find an article inside "año".
        text = rf"regexp_replace(' ' || {text} || ' ', {_ARTICLES}, ' \1', 'g')"
    if steps.whitespace:
        return f"trim({text})"
    return f"({text})[2:-2]" if steps.articles else text


def normalized_unless_empty(text: str, steps: Normalizing) -> str:
    """ "The" and "+" would both normalise to nothing, and so to each other."""
    gentle = steps.model_copy(update={"punctuation": False, "articles": False})
    return f"coalesce(nullif({normalized(text, steps)}, ''), {normalized(text, gentle)})"


def with_words_marked(text: str) -> str:
    """One such text is inside another only as whole words. A number is one word, with its sign and decimals."""
    return rf"regexp_replace({text}, {_WORD}, chr(2) || '\0' || chr(3), 'g')"
