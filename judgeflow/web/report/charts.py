"""Charts as inline SVG. They take the page's colours, so they work in light and dark."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from judgeflow.errors import shorten
from judgeflow.render.terminal import plain
from judgeflow.schemas.results import Estimate
from judgeflow.stats.drift import WARN_AT

_COLOURS = {"ink": "#000001", "quiet": "#000002", "line": "#000003", "accent": "#000004", "bad": "#000005"}
_INK, _QUIET, _LINE, _ACCENT, _BAD = _COLOURS.values()
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "judgeflow",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": _INK,
    "axes.labelcolor": _QUIET,
    "axes.edgecolor": _LINE,
    "xtick.color": _QUIET,
    "ytick.color": _INK,
    "ytick.major.size": 0,
    "xtick.major.size": 0,
    "grid.color": _LINE,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 9,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
}


@dataclass(frozen=True)
class Point:
    """`mark` is a second value on the same row, such as a threshold."""

    name: str
    estimate: Estimate
    mark: float | None = None


@rc_context(_STYLE)
def intervals(points: Sequence[Point], dot: str, mark: str = "", digits: str = ".3f") -> Markup:
    axes = _axes(0.85 + 0.36 * len(points))
    for row, point in enumerate(points):
        value, low, high = point.estimate.value, point.estimate.low, point.estimate.high
        if value is not None and low is not None and high is not None:
            axes.plot([low, high], [row, row], color=_ACCENT, linewidth=2)
            axes.plot(value, row, "o", color=_ACCENT, label=dot, clip_on=False)
        if point.mark is not None:
            axes.plot(point.mark, row, "|", color=_INK, markersize=17, markeredgewidth=1.6, label=mark, clip_on=False)
    shown = ["unknown" if point.estimate.value is None else format(point.estimate.value, digits) for point in points]
    _rows(axes, [point.name for point in points], shown)
    if digits != ".0f":
        axes.set_xlim(min(0, axes.get_xlim()[0]), 1)
    if "%" in digits:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes, dot)


@rc_context(_STYLE)
def bars(values: dict[str, float], title: str, *, shares: bool = False) -> Markup:
    axes = _axes(0.45 + 0.27 * len(values))
    axes.barh(range(len(values)), list(values.values()), height=0.6, color=_ACCENT)
    _rows(axes, list(values), [format(value, ".0%" if shares else ",") for value in values.values()])
    if shares:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    return _svg(axes, title)


@rc_context(_STYLE)
def over_time(days: Sequence[str], series: dict[str, list[float]], alarm: float | None = None) -> Markup:
    """With `alarm`, evidence on a log scale. Without it, shares."""
    axes = _axes(2.1)
    for (name, values), (shape, colour) in zip(series.items(), (("o-", _ACCENT), ("s:", _QUIET)), strict=False):
        held = [min(max(value, 0.1), 100 * alarm) for value in values] if alarm else values
        axes.plot(held, shape, color=colour, label=name, markersize=5, clip_on=False)
    if alarm:
        axes.axhline(alarm, color=_BAD, linestyle="--", linewidth=1.2, label="alarm")
        axes.set(yscale="log", ylim=(0.1, 100 * alarm))
        axes.set_yticks([0.1, WARN_AT, alarm], ["none", "warning", "alarm"])
        axes.minorticks_off()
    else:
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    ticks = range(0, len(days), -(-len(days) // 4))
    axes.set_xticks(ticks, [days[tick] for tick in ticks])
    axes.set_xlim(-0.5, len(days) - 0.5)
    axes.grid(axis="y")
    return _svg(axes, " and ".join(series))


def _axes(height: float) -> Axes:
    return Figure(figsize=(4.5, height), layout="constrained").add_subplot()


def _rows(axes: Axes, names: Sequence[str], values: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [shorten(plain(name), 24) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(values)), values, fontweight="bold")
    right.tick_params(pad=9)
    right.spines["right"].set_visible(False)


def _svg(axes: Axes, title: str) -> Markup:
    figure: Any = axes.figure
    handles, labels = axes.get_legend_handles_labels()
    if named := dict(zip(labels, handles, strict=True)):
        figure.legend(
            named.values(), named.keys(), loc="outside lower center", ncols=3, columnspacing=1, handletextpad=0.4
        )
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue().partition("<svg")[2]
    for name, colour in _COLOURS.items():
        svg = svg.replace(f": {colour}", f": var(--{name})")
    return Markup('<svg role="img" aria-label="{}"').format(title) + Markup(svg)
