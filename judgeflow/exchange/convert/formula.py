"""The `calculate_output` of a multi grader, as weights."""

import ast

from judgeflow.exchange.convert.placeholders import NotCarried


def weights(formula: str) -> dict[str, float]:
    """Only a sum of weighted scores has an equal among the pass rules."""
    try:
        terms = _terms(ast.parse(formula.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        terms = {}
    if not terms or "" in terms or min(terms.values()) < 0 or not any(terms.values()):
        raise NotCarried(f'its formula "{formula}" is not a weighted sum; write a pass rule for its graders')
    return terms


def _terms(node: ast.expr) -> dict[str, float]:
    """The factor of each name. A constant is under the empty name."""
    match node:
        case ast.Name(id=name):
            return {name: 1.0}
        case ast.Constant(value=int() | float() as number):
            return {"": float(number)}
        case ast.BinOp(left=left, op=operator, right=right):
            a, b = _terms(left), _terms(right)
            if isinstance(operator, ast.Add):
                return {name: a.get(name, 0) + b.get(name, 0) for name in a | b}
            if isinstance(operator, ast.Mult) and list(a) == [""]:
                a, b = b, a
            if isinstance(operator, ast.Mult | ast.Div) and list(b) == [""]:
                factor = b[""] if isinstance(operator, ast.Mult) else 1 / b[""]
                return {name: weight * factor for name, weight in a.items()}
    raise ValueError
