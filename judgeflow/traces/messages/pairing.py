"""Which result answers which call."""

from judgeflow.traces.messages.pieces import Piece


def pair_results(pieces: list[Piece]) -> None:
    """Give ids to the calls and results that lack them. A result answers the first waiting call of its tool."""
    waiting: dict[Piece, int] = {}
    calls, is_answering = 0, False
    for piece in pieces:
        if piece.kind == "tool_call":
            if is_answering:  # a call that had no result by the next turn never gets one
                waiting, is_answering = {}, False
            waiting[piece] = calls = calls + 1
        elif piece.kind == "tool_result":
            is_answering = True
            same_id = (call for call in waiting if piece.tool_call_id and call.tool_call_id == piece.tool_call_id)
            if call := next(same_id, None) or next((call for call in waiting if may_answer(piece, call)), None):
                number = waiting.pop(call)
                call.tool_call_id = piece.tool_call_id = call.tool_call_id or piece.tool_call_id or f"call_{number}"


def may_answer(result: Piece, call: Piece) -> bool:
    """Where one of them has no id."""
    return not (result.tool_call_id and call.tool_call_id) and result.result_of in (None, call.tool_name)
