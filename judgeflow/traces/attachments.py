"""The images and documents of a trace: in its messages, or listed beside them."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.schemas.records import Attachment
from judgeflow.traces.messages.media import from_address
from judgeflow.traces.messages.reader import read_messages


def attachments_in(messages: Any, listed: Sequence[str] | None, opened: Mapping[str, Any]) -> list[Attachment]:
    inside = read_messages(messages).attachments if isinstance(messages, list) else []
    found = [*map(from_address, listed or ()), *inside]
    return [Attachment(one.name, **opened[one.name]) if "data" in opened.get(one.name, ()) else one for one in found]
