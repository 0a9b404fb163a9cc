r"""LaTeX's boxes around a final answer: \boxed{5}, \fbox{5} and \boxed 5."""

_DEPTH = 8
COMMANDS = ("\\boxed", "\\fbox", "\\framebox")


def _balanced() -> str:
    inside = r"(?:\\.|[^{}\\])*"
    for _ in range(_DEPTH):
        inside = rf"(?:\\.|[^{{}}\\]|\{{{inside}\}})*"
    return inside


# What follows the command, as Python and DuckDB both read it. Without braces, a box ends where its formula does.
INSIDE_BRACES = _balanced()
TOUCHING = rf"-?(?:\d|\\[A-Za-z]+)(?:\\[A-Za-z]+|\{{{INSIDE_BRACES}\}}|[.,]?\d|[-+/^A-Za-z])*"
WITHOUT_BRACES = rf"{TOUCHING}|[A-Z]\b"
# For the `regex` package. Its one group is what the box holds.
BOX = rf"\\(?:boxed|fbox|framebox)(?|\s*\{{({INSIDE_BRACES})\}}| +({WITHOUT_BRACES})|({TOUCHING}))"
