"""Whether a number is only a part of something larger, such as the 2 of 4√2, of 2:30 or of the list 1, 2, 3."""

import regex

from judgeflow.graders.code.notation import UNITS

WORDS_BEFORE = "sqrt|log|ln|sin|cos|tan|exp|mod|plus|divided by|multiplied by|root of|power of"
WORDS_BEFORE += "|not|less than|fewer than|more than|greater than"
WORDS_AFTER = "squared|cubed|factorial|pi|sqrt|mod|plus|divided by|multiplied by|to the power"
LARGER_UNITS = "hours?|hrs?|h|minutes?|mins?|feet|foot|ft|years?|weeks?|dollars?"
_SMALLER_UNITS = "min|sec|in$|inch|month|day|cent"

_VARIABLE = r"(?<![\w'’</])[a-z\p{Greek}](?![\w'’])"
_OPERAND_BEFORE = rf"(?:[\d)\]}}⟩%π]|{_VARIABLE}|(?<=\d)[a-z])"
_OPERAND_AFTER = rf"(?:\p{{Sc}}?-?\.?\d|[(⟨√π\\]|{_VARIABLE}(?!>))"
_ITEM = r"\p{Sc}?-?(?:\d[\d./]*|⟨[^⟩]*⟩)%?"
_OPENING = r"[ (\[]*"
_WHOLE = r"(?<![\d./])\p{Sc}?-?\d+(?:,\d{3})*(?![\d/%]|[.,]\d)"

_BEFORE = (
    rf"(?:[×÷±∓√∛∜⋅^≤≥≠]|[<>!]=|\+/-|根号|分之){_OPENING}",
    rf"\b(?i:{WORDS_BEFORE}){_OPENING}",
    rf"(?:\\[A-Za-z]+ ?|\blog)(?:[_^]\S*)?{_OPENING}",  # a LaTeX command that is not styling
    rf"{_OPERAND_BEFORE} *(?:[-/<>*·x]|times|minus){_OPENING}",
    rf"[\w)\]}}⟩%] *\+{_OPENING}|\w(?: \* |[*/])|[\d)]\*\*",
    rf"{_VARIABLE}\(|[\d)-]\(|[π⟩] *|[\^}}\p{{Lu}}\p{{Ll}}]|[^\W_]_",  # f(2), 3(2), π2 and x_2
    rf" [<>] ?|\b(?:between {_ITEM} and|(?:either|is|be) {_ITEM} or|(?<!from [\p{{Sc}}\d,.]*){_ITEM} to) ",
    r"\d(?:[:.,]| : )",  # 2:30, 1.2.3 and 1,2
    r"(?:\\[A-Za-z]+ ?|[\^_}√\]])\{(?:[^{}]|\{[^{}]*\})*",  # inside the braces of a fraction, a root or a power
    r"(?:\\\\|\d *&) *",  # a matrix
    rf"{_ITEM}[,;、] *{_ITEM}(?:,? (?:and|or) |[,;、] *)",
    rf"[(\[{{] *-?(?:{_ITEM}|∞)[,;] *",
)
_AFTER = (
    r"[)\]]* *[×÷±∓√∛∜⋅^≤≥≠π]|分之",
    rf" ?(?i:{WORDS_AFTER})\b",
    rf"[)\]%]* *(?:[-<>*·]|[<>]=|times|minus) *(?!\(\D|a ){_OPERAND_AFTER}",
    r"[)\]%]* *\+|\*\*\d| \*(?: |$)",
    r"[)\]]* */ *(?:[\d(√π\\]|[a-cknxyz]\b)",
    r" *(?:⟨|\\(?!end|mu|Omega)[A-Za-z]|\\\\ *-?\d|& *-?\d)|\([\d\\√a-z][^a-z]|_[\d{]",
    rf"(?!(?:{UNITS})(?![a-z]))[a-z\p{{Greek}}]{{1,2}}(?![a-z])|[MB]\b| [nxyz](?![\w'’-])",  # 2x and 2 x, but not 2m
    r"[:.,]\d| : \d|\.\\",
    rf"[,;、] *{_ITEM}(?:,? (?:and|or) |[,;、] *){_ITEM}|[,;、] *(?:{_ITEM}|∞) *(?:[)\]}}.$]|$)(?!\d)",
)
_ENDS_BEFORE = regex.compile("(?r)" + "|".join(_BEFORE))
_STARTS_AFTER = regex.compile("|".join(_AFTER))
# Each side alone is harmless: "On day 3, 82 were left" and "After 2 hours, 30 were left".
_BOTH_SIDES = [
    (regex.compile(f"(?r){before}"), regex.compile(after))
    for before, after in (
        (rf"{_ITEM}[,;、] *", r"[ *$.)\]}]*$"),
        (rf"\d ?(?:{LARGER_UNITS}) (?:and )?", rf" ?(?:{_SMALLER_UNITS})"),
        ("", rf" ?(?:{LARGER_UNITS}) (?:and )?[\d.]+ ?(?:{_SMALLER_UNITS})"),
        # "3 or 5" hedges, but "1 or 100%" and "1/2 or 0.5" say one number twice.
        (rf"{_WHOLE} or ", "(?!%)"),
        ("", rf" or {_WHOLE}"),
    )
]
# Where nothing but the answer stands, a letter is a variable and ! is a factorial.
_NOT_BESIDE_A_LONE_NUMBER = regex.compile(rf"^!|^ +(?!(?:{UNITS})\b)[a-z]{{1,2}}(?: *$|\W+[a-z]\b)|\bor\b|[×÷±√∞π^\\+]")


def is_fragment(before: str, after: str) -> bool:
    """`before` and `after` are the rest of the number's line, in plain notation."""
    if _ENDS_BEFORE.match(before) or _STARTS_AFTER.match(after):
        return True
    return any(ends.match(before) and starts.match(after) for ends, starts in _BOTH_SIDES)


def is_whole_answer(before: str, after: str) -> bool:
    """For a box or a reference, which holds no prose."""
    return not (
        before.rstrip().endswith(("<", ">")) or is_fragment(before, after) or _NOT_BESIDE_A_LONE_NUMBER.search(after)
    )
