"""The first or last number of a text in SQL, where it stands plainly.

It must read what `reading.py` reads, which has the rest. The patterns are anchored and have no group, so that
DuckDB looks at a byte at most once, and stops early.
"""

from judgeflow.graders.code.boxes import OPENS_A_BOX
from judgeflow.graders.code.numeric.fragments import LARGER_UNITS, WORDS_AFTER, WORDS_BEFORE
from judgeflow.graders.code.numeric.reading import CURRENCY_CODES, MINUS_WORDS, SCALES, UUID
from judgeflow.graders.scan import Check
from judgeflow.sql import literal

_PLAIN = r"-?\$?(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?"
_LETTER = r"[A-Za-z\x{c0}-\x{d6}\x{d8}-\x{f6}\x{f8}-\x{17f}\x{400}-\x{45f}]"
_WORD = rf"{_LETTER}+(?:['’./-]{_LETTER}+)*"
# The letter before its digit is not one that could make it 1e5, 3x4 or USD18.
_NAME = rf"(?:(?:[A-Za-z]+[-_])*[A-Za-z0-9]*[ACF-LNOQS-WYZa-df-rt-wyz]\d|[A-Za-z]{{2,}}-\d)(?:-?[A-Za-z0-9])*|{UUID}"
_CLOSING = r"""[.,;:!?")。]*"""
_GAP = r"[\t\n\r !-,/:-@\[\]^`{-~\x{2010}-\x{2027}\x{2600}-\x{27bf}\x{1f300}-\x{1faff}。]|[-.] |\.\n"
# Only the gap next to the number can make it a part of something.
_WORDS = rf"(?:{_WORD}|{_NAME})(?:(?:{_GAP})+(?:{_WORD}|{_NAME}))*(?:{_GAP}|\.)*"
_NO_NUMBER = rf"""{_CLOSING}(?:[ \r\n][ \r\n"(`]*{_WORDS}|[ \r\n]*)"""
# The start of the text comes last, or the tail "5=15" would be read from its 5.
_LEAD = rf"(?:\n|#### |(?:{_LETTER}|\*): ?|:\*\* |[^<>!\n]= ?|>>|(?:^|[ \n]){_LETTER}{{2,}} |^)(?:\*\*)?"
_BOXED = rf"\\boxed\{{{_PLAIN}\}}(?:\.? ?\$\$?| ?\\[)\]]|\s*\n(?:\$\$|\\\]))?"
_IN_PROSE = rf"{_LEAD}{_PLAIN}[%$]?(?:\*\*)?"
_TAIL = rf"(?:(?:{_IN_PROSE}|{_BOXED}){_NO_NUMBER}|^(?:{_GAP})*{_WORDS})$"
_HEAD = rf"^(?:{_LEAD}|\\boxed\{{){_PLAIN}\b"

_WORD_BEFORE = "|".join(words.split()[-1] for words in f"{WORDS_BEFORE}|{MINUS_WORDS}".split("|"))
_WORD_AFTER = "|".join(words.split()[0] for words in [*WORDS_AFTER.split("|"), *SCALES])
_HAS_A_TELLING_WORD = (
    rf"^\s?(?i:{_WORD_BEFORE}|times|{CURRENCY_CODES}) "
    rf"|^{_LEAD}{_PLAIN}[%)]* +(?i:{_WORD_AFTER}|times|minus|[nxyz]\b)"
)
# These matter only after another number, as in "3 to 5" and "2 hours 30 minutes".
_JOINS = rf"^\s?(?:and|or|to|{LARGER_UNITS}) "
_ENDS_IN_A_NUMBER = r"[\pN%$}](?: ?[a-z]+)?,?$"
_OPENING = rf"^\PN*{_PLAIN}%?(?:,? {_WORD}[ .,\n]|\.? *(?:\n|$)|\. )"
_MAY_GO_ON = rf"\d%?,? (?:and|or|{LARGER_UNITS}|{CURRENCY_CODES})\W$|\d%?, \w\W$"


def last_plain_number(check: Check, text: str) -> tuple[str, str]:
    """SQL for whether it can tell, and for the number, which is NULL if the text has none."""
    tail = check.let(f"regexp_extract({text}, {literal(_TAIL)})")
    head = check.let(f"regexp_extract({tail}, {literal(_HEAD)})")
    can_tell = f"""CASE WHEN {head} = '' THEN {tail} <> ''
        WHEN {head} ^@ '\\' THEN NOT regexp_matches({text}, {literal(f"(?s){OPENS_A_BOX}.*{OPENS_A_BOX}")})
        WHEN regexp_matches({tail}, {literal(_HAS_A_TELLING_WORD)}) THEN false
        WHEN regexp_matches({tail}, {literal(_JOINS)})
            AND regexp_matches(left({text}, -length({tail})), {literal(_ENDS_IN_A_NUMBER)}) THEN false
        WHEN contains({text}, '\\') THEN NOT regexp_matches({text}, {literal(OPENS_A_BOX)}) ELSE true END"""
    return can_tell, _bare(check.let(f"nullif(regexp_extract({head}, {literal(_PLAIN + '$')}), '')"))


def first_plain_number(check: Check, text: str) -> tuple[str, str]:
    """The first number is the last of the text's opening, which ends one word after it."""
    opening = check.let(f"regexp_extract({text}, {literal(_OPENING)})")
    can_tell, number = last_plain_number(check, opening)
    goes_on = f"regexp_matches({opening}, {literal(_MAY_GO_ON)}) OR regexp_matches({text}, {literal(OPENS_A_BOX)})"
    return f"({can_tell}) AND {number} IS NOT NULL AND NOT ({goes_on})", number


def only_a_plain_number(text: str) -> tuple[str, str]:
    """The same for a text that should hold nothing else."""
    return f"regexp_full_match({text}, {literal(_PLAIN)})", _bare(text)


def _bare(number: str) -> str:
    trimmed = f"CASE WHEN contains({number}, '.') THEN rtrim(rtrim({number}, '0'), '.') ELSE {number} END"
    return f"replace(replace({trimmed}, ',', ''), '$', '')"
