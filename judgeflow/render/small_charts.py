"""A result's estimates as a small SVG: a dot for each value, and a line for its 95% interval."""

from collections.abc import Sequence
from html import escape

from judgeflow.errors import shorten
from judgeflow.render.terminal import plain
from judgeflow.schemas import results
from judgeflow.schemas.results import Estimate

_Marks = Sequence[tuple[str, Estimate]]

_MOST_MARKS = 10
_LEFT, _WIDTH, _LINE = 170, 320, 22
_INK = "#3b82c4"  # which shows on a light theme and on a dark one
_SHARE, _DIFFERENCE = (0.0, 1.0), (0.0, 0.0)


def chart_of(result: object) -> str:
    """Empty if it has nothing to draw."""
    marks, covering = _marks(result)
    drawn = [(name, one.value, one.low, one.high) for name, one in marks if one.value is not None][:_MOST_MARKS]
    ends = [end for _, *three in drawn for end in three if end is not None]
    if not drawn or (low := min(*ends, *covering)) == (high := max(*ends, *covering)):
        return ""
    places = 2 if high - low <= 2 else 0

    def x(value: float) -> str:
        return f"{_LEFT + _WIDTH * (value - low) / (high - low):.1f}"

    bottom, parts = _LINE * len(drawn) + 4, []
    for tick in {low, high, *([0.0] if low < 0 < high and covering else [])}:
        parts.append(f'<path d="M{x(tick)} 0V{bottom}" stroke="currentColor" opacity="0.25"/>')
        if tick in (low, high) or min(-low, high) > (high - low) / 10:
            parts.append(f'<text x="{x(tick)}" y="{bottom + 14}" text-anchor="middle">{tick:.{places}f}</text>')
    for number, (name, value, start, end) in enumerate(drawn):
        y = _LINE * number + 13
        parts.append(f'<text x="{_LEFT - 12}" y="{y + 4}" text-anchor="end">{escape(shorten(plain(name), 24))}</text>')
        if start is not None and end is not None:
            parts.append(f'<path d="M{x(start)} {y}H{x(end)}" stroke="{_INK}" stroke-width="2"/>')
        parts.append(f'<circle cx="{x(value)}" cy="{y}" r="4" fill="{_INK}"/>')
        parts.append(f'<text x="{_LEFT + _WIDTH + 12}" y="{y + 4}">{value:.{places}f}</text>')
    size = f'viewBox="0 0 550 {bottom + 20}" width="550" style="max-width:100%;display:block;margin:8px 0"'
    style = 'role="img" aria-label="The figures as a chart" font-size="12" fill="currentColor"'
    return f"<svg {size} {style}>{''.join(parts)}</svg>"


def _marks(result: object) -> tuple[_Marks, tuple[float, ...]]:
    """With the values that the axis must cover."""
    match result:
        case results.Agreement():
            rates = [("TPR", result.tpr), ("TNR", result.tnr), ("accuracy", result.accuracy), ("kappa", result.kappa)]
            return rates, _SHARE
        case results.Estimated():
            return [("all", result.pass_rate), *((str(one.value), one.pass_rate) for one in result.slices)], _SHARE
        case results.Graded():
            return [(one.name, Estimate(value=one.pass_rate)) for one in result.checks], _SHARE
        case results.RunsCompared():
            corrected = [("as people would find", result.corrected_difference or Estimate())]
            return [("in verdicts", result.difference), *corrected], _DIFFERENCE
        case results.JudgesCompared():
            return [(f"labelled {one.label}", one.difference) for one in result.classes], _DIFFERENCE
        case results.Ranking():
            return [(one.system, one.elo) for one in result.systems], ()
        case results.Audit():
            return [(one.name, one.rate) for one in result.probes], _SHARE
        case results.FailureModes():
            return [(one.name, Estimate(value=one.share)) for one in result.modes], _SHARE
    return [], ()
