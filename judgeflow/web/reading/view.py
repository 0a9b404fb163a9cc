"""A trace as every page shows it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from judgeflow.errors import shorten
from judgeflow.schemas.records import Trace
from judgeflow.traces.binary import text_without_binary
from judgeflow.traces.citations import Moment, citations, moments
from judgeflow.traces.rows import is_pair
from judgeflow.traces.transcript import Turn, turns
from judgeflow.web.reading.json_view import code_lines, is_json, laid_out
from judgeflow.web.reading.lines import as_they_are
from judgeflow.web.reading.markdown import rendered
from judgeflow.web.reading.media import Media, media_by_turn

_MOST_LINES_UNFOLDED, _MOST_CHARACTERS_UNFOLDED = 12, 900


@dataclass(frozen=True)
class TurnView:
    """`voice` is user, agent, or aside for all that is not said to the other."""

    turn: Turn
    voice: str
    html: Markup
    raw: Markup
    glimpse: str
    is_folded: bool
    media: list[Media]


@dataclass(frozen=True)
class EvidencePiece:
    """A citation has a `moment`, or `lines` as `3-7,11-11`, unless it `is_missing` from the transcript."""

    text: str
    lines: str = ""
    is_missing: bool = False
    moment: Moment | None = None


@dataclass(frozen=True)
class TraceView:
    """`sides` are a pair's outputs, which have no line numbers, and `extras` its reference, state and metadata."""

    trace_id: str
    content_hash: str
    turns: list[TurnView]
    media: list[Media]
    sides: dict[str, tuple[Markup, Markup]]
    extras: dict[str, str]

    @property
    def last_line(self) -> int:
        return self.turns[-1].turn.numbers[-1] if self.turns else 0

    @property
    def recordings(self) -> list[int]:
        """The numbers of those that can be played."""
        every = [*self.media, *(one for view in self.turns for one in view.media)]
        return [one.player.recording for one in every if one.player]

    def cited(self, evidence: str) -> Iterator[EvidencePiece]:
        end = 0
        for moment in moments(evidence, self.recordings):
            yield from self._lines_cited(evidence[end : moment.start])
            yield EvidencePiece(evidence[moment.start : moment.end], moment=moment)
            end = moment.end
        yield from self._lines_cited(evidence[end:])

    def _lines_cited(self, evidence: str) -> Iterator[EvidencePiece]:
        end = 0
        for citation in citations(evidence, [view.turn for view in self.turns]):
            text = evidence[citation.start : citation.end]
            yield EvidencePiece(evidence[end : citation.start])
            if all(span[0] >= 1 and span[-1] <= self.last_line for span in citation.lines):
                yield EvidencePiece(text, ",".join(f"{span[0]}-{span[-1]}" for span in citation.lines))
            else:
                yield EvidencePiece(text, is_missing=True)
            end = citation.end
        yield EvidencePiece(evidence[end:])


def trace_view(trace: Trace, files: str, first: str | None = None) -> TraceView:
    """`files` is the address of its attachments. With `first`, a pair's sides are A and B, and A is that output."""
    transcript = list(turns(trace))
    media = media_by_turn(trace, files)
    extras = {"Reference": "\n".join(trace.reference or ()), "Final state": trace.state, **trace.metadata}
    return TraceView(
        trace_id=trace.trace_id,
        content_hash=trace.content_hash,
        turns=[_turn_view(turn, media.get(turn.start, [])) for turn in transcript],
        media=media.get(None, []),
        sides=_sides(trace, first),
        extras={name: _extra(value) for name, value in extras.items() if value not in (None, "")},
    )


def _turn_view(turn: Turn, media: list[Media]) -> TurnView:
    text = "\n".join(turn.lines)
    is_data = turn.kind not in ("text", "thinking") or is_json(text)
    html = code_lines(turn.lines, turn.start) if is_data else rendered(turn.lines, turn.start)
    is_aside = turn.kind not in ("text", "attachment") or turn.role == "system"
    is_long = len(turn.lines) + html.count("\n") > _MOST_LINES_UNFOLDED or len(text) > _MOST_CHARACTERS_UNFOLDED
    return TurnView(
        turn=turn,
        voice="aside" if is_aside else "user" if turn.role == "user" else "agent",
        html=html,
        raw=as_they_are(turn.lines, turn.start, "code"),
        glimpse=shorten(text[:400], 160),
        is_folded=is_long and (is_aside or is_data) and not media,
        media=media,
    )


def _sides(trace: Trace, first: str | None) -> dict[str, tuple[Markup, Markup]]:
    if not is_pair(trace):
        return {}
    outputs = (trace.output_2, trace.output_1) if first == "2" else (trace.output_1, trace.output_2)
    titles = ("A", "B") if first else ("Output 1", "Output 2")
    lines = [text_without_binary(output or "(empty)").splitlines() for output in outputs]
    return {title: (rendered(own, 1), as_they_are(own, 1, "code")) for title, own in zip(titles, lines, strict=True)}


def _extra(value: object) -> str:
    return laid_out(text_without_binary(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)))
