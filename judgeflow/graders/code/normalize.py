"""Normalising text in SQL, in any script. What tells two answers apart stays: a sign, a decimal point, the letter A."""

from judgeflow.graders.code.extraction import SPACE
from judgeflow.graders.scan import Check
from judgeflow.schemas.checks import Normalizing
from judgeflow.sql import literal

_MORE_DIGITS = r"(?:(?:[-./:^+*]|e-)\d+|,\d\d?\b)"
_KEPT = (
    rf"\d{_MORE_DIGITS}+",  # 7.7, 1/2 and 2:30, but not the comma of 1,000
    rf"(?:\B-\.?|\B\.|[<>]=? ?)\d+{_MORE_DIGITS}*",  # -77, .5 and <5
    r"\b[A-Za-z](?:\+\+?|[#-])\B",  # C++, C# and A-
    r"\b ?\+ ?\b",  # x + y, which is not x - y
)
# A run stops before a sign, so that "(-5)" loses its brackets alone.
_PUNCTUATION = literal(rf"({'|'.join(_KEPT)})|\.\.+|--+|<<|>>|[^\P{{P}}.-]+|[+<=>^`|~.-]")
_ODD_SPACE = literal(rf"[{SPACE}]{{2,}}|[^\P{{Z}} ]|[\t-\r\x{{85}}]")
# "A" is an article only before a word: not alone, and not in "A, B" or "vitamin A".
_ARTICLES = literal(r"(?i)(?: an| the)* a ([^ ]{2}|\d)|(?: an| the)+ ")
# No step changes such a word, or removes it from a text.
_UNTOUCHED = literal("[a-z0-9]{4,}|[0-9]+")

_IN_A_WORD = r"[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\pN\pM]"
_WORD = literal(
    rf"(?:\B[-−]\$?|\B\.)?\d+(?:,\d\d\d)*(?:[./:]\d+)*(?:{_IN_A_WORD})*|(?:{_IN_A_WORD})+(?:_+(?:{_IN_A_WORD})+)*"
)


def folded(text: str) -> str:
    """Lower case, with the letters that have two lower forms made one."""
    return f"replace(replace(lower({text}), 'ς', 'σ'), 'ß', 'ss')"


def normalized(text: str, steps: Normalizing) -> str:
    text = _same_letters(text, steps)
    if steps.punctuation:
        with_plain_signs = f"regexp_replace(replace({text}, '$', ''), '[−–‐‑]', '-', 'g')"
        text = rf"regexp_replace({with_plain_signs}, {_PUNCTUATION}, '\1', 'g')"
    if steps.whitespace:
        text = f"regexp_replace(replace({text}, chr(10), ' '), {_ODD_SPACE}, ' ', 'g')"
    if steps.articles:
        # Between spaces, because RE2's word boundary would find an article inside "año".
        text = rf"regexp_replace(' ' || {text} || ' ', {_ARTICLES}, ' \1', 'g')"
    if steps.whitespace:
        return f"trim({text})"
    return f"({text})[2:-2]" if steps.articles else text


def normalized_unless_empty(text: str, steps: Normalizing) -> str:
    """ "The" and "+" would both normalise to nothing, and so to each other."""
    gentle = steps.model_copy(update={"punctuation": False, "articles": False})
    return f"""CASE WHEN regexp_full_match({text}, {_UNTOUCHED}) THEN {text}
        ELSE coalesce(nullif({normalized(text, steps)}, ''), {normalized(text, gentle)}) END"""


def normalized_for_search(check: Check, text: str, parts: str, steps: Normalizing, *, whole_words: bool) -> str:
    """Normalising a long text is slow. Where a cheaper form holds just the same of these parts, this gives that."""
    letters = check.let(_same_letters(text, steps))
    is_plain = f"regexp_full_match(p, {_UNTOUCHED}) AND contains({letters}, p)"
    has_all = check.let(f"{not whole_words} AND len(list_filter({parts}, lambda p: NOT ({is_plain}))) = 0")
    stripped = check.let(f"CASE WHEN NOT {has_all} THEN {_stripped(letters)} END")
    first_word = _stripped("split_part(p, ' ', 1)")
    may_have_one = f"len(list_filter({parts}, lambda p: contains({stripped}, {first_word}))) > 0"
    full = normalized(letters, steps)
    if whole_words:  # dropping the punctuation of "x=23" or "Paris-based" joins two words
        spaced = rf"regexp_replace({letters}, '[^\P{{P}}.,:/-]|[=<>]', ' ', 'g')"
        full = f"concat_ws(chr(10), {full}, {normalized(spaced, steps)}, {letters})"
    return f"CASE WHEN {has_all} THEN {letters} WHEN {may_have_one} THEN {full} ELSE '' END"


def has_whole_words(text: str, part: str) -> str:
    """A number is one word, with its sign and its decimals."""
    return f"""CASE WHEN NOT contains({text}, {part}) THEN false
        WHEN contains(' ' || {text} || ' ', ' ' || {part} || ' ') THEN true
        ELSE contains({_with_words_marked(text)}, {_with_words_marked(part)}) END"""


def _same_letters(text: str, steps: Normalizing) -> str:
    return folded(f"nfc_normalize({text})") if steps.lowercase else f"nfc_normalize({text})"


def _stripped(text: str) -> str:
    return rf"regexp_replace({text}, '[\pP$+<=>^`|~−]+', '', 'g')"


def _with_words_marked(text: str) -> str:
    return rf"regexp_replace({text}, {_WORD}, chr(2) || '\0' || chr(3), 'g')"
