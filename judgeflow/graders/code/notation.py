"""One spelling for the many ways to write arithmetic: LaTeX, Unicode signs and the digits of every script."""

import unicodedata

import regex

UNITS = (
    "mm|cm|dm|km|m|in|ft|yd|mi|mg|kg|g|lbs?|oz|m[lL]|[lL]|ms|s|secs?|mins?|h|hrs?|mph|kph|[ap]m|[AP]M|"
    "[kMGT]?(?:B|W|Hz|J)|kWh|[VNKCF]|st|nd|rd|th|px|pts?"
)
_MEASURES = "mm|cm|dm|km|m|in|ft|yd|mi|s|units?|meters?|metres?|inches|feet"

_SAME_SIGN = str.maketrans(
    dict.fromkeys("−–‐‑－", "-")
    | dict.fromkeys("\u00a0\u2009\u202f\u3000\t", " ")
    | dict(zip("．％＋＝／：（）٫٬", ".%+=/:().,", strict=True))
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_COMMANDS = {
    "times": "×", "cdot": "×", "div": "÷", "pm": "±", "mp": "±", "sqrt": "√", "pi": "π", "infty": "∞", "approx": "≈",
    "le": "≤", "leq": "≤", "lt": "≤", "ge": "≥", "geq": "≥", "gt": "≥", "ne": "≠", "neq": "≠", "degree": "°",
    "to": "→", "rightarrow": "→", "Rightarrow": "→", "implies": "→", "therefore": "→",
    "quad": " ", "qquad": " ", "left": "", "right": "", "displaystyle": "", "rm": "", "bf": "",
}  # fmt: skip
_STYLES = r"text(?:bf|it|rm|normal)?|math(?:bf|rm|it)|mbox|underline|bm|boldsymbol"
_ARGUMENT = r"(?|\{ *(-?[\d.,]+) *\}|(\d))"


def replacements(*spellings: tuple[str, str]) -> "list[tuple[regex.Pattern[str], str]]":
    return [(regex.compile(pattern), replacement) for pattern, replacement in spellings]


_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_SUPERSCRIPT = regex.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_VULGAR_FRACTION = regex.compile("[¼-¾⅐-⅞]")
_COMMAND = regex.compile(r"\\([A-Za-z]+)")
_LATEX = replacements(
    (r"(?<=\d)(?:\{,\}|,\\! ?|\\,)(?=\d{3})", ","),
    (r"\^\{?\\circ\}?", "°"),
    (r"(?<!\\)\\[,;: ]|(?<=\d)~", " "),
    (r"\\!|\\(?=[$%])", ""),
    (r"(?<!\\)\\[()\[\]]", "$"),
    (rf"\\(?:{_STYLES}) *\{{((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}", r"\1"),
    (rf"\\[dtc]?frac *{_ARGUMENT} *{_ARGUMENT}", r"⟨\1⁄\2⟩"),
)
_POWERS = replacements(
    (r"\^(?|\{ *([-+]?\d+) *\}|\( *([-+]?\d+) *\))", r"^\1"),
    (rf"(?<=(?<![A-Za-z])(?:{_MEASURES}))\^-?\d\b|\^\{{?(?:st|nd|rd|th)\}}?", ""),
)


def plain_characters(text: str) -> str:
    """ASCII digits and signs, with ² as ^{2} and ½ as a LaTeX fraction."""
    if text.isascii():
        return text
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text.translate(_SAME_SIGN))
    text = regex.sub(r"(?<=\d)，(?=\d{3}(?!\d))", ",", text).replace("，", ", ")
    text = _SUPERSCRIPT.sub(lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}", text)
    return _VULGAR_FRACTION.sub(_as_latex, text)


def plain_notation(text: str) -> str:
    """Also without LaTeX's styling and the powers of units. A fraction of two numbers stands between ⟨ and ⟩."""
    text = plain_characters(text)
    if "\\" in text or "{,}" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
        text = _COMMAND.sub(lambda command: _COMMANDS.get(command[1], f"{command[0]} "), text)
        text = regex.sub("  +", " ", text)
    if "^" in text:
        for pattern, replacement in _POWERS:
            text = pattern.sub(replacement, text)
    return text


def _as_latex(fraction: "regex.Match[str]") -> str:
    above, below = unicodedata.normalize("NFKC", fraction[0]).split("⁄")
    return rf"\frac{{{above}}}{{{below}}}"
