"""The images and documents of a trace: inline in its messages, or named by a path or URL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from judgeflow.schemas.records import Attachment

_BLOCK_TYPES = ("image", "image_url", "input_image", "document", "file", "input_file", "input_audio")
_PLACES = ("url", "image_url", "file_data", "file_url", "file_id", "path", "image", "document", "file")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")


def attachments_in(messages: Any, listed: Sequence[str] | None, opened: Mapping[str, Any]) -> list[Attachment]:
    found = [*map(_from_address, listed or ()), *_in_blocks(messages)]
    return [Attachment(one.name, **opened[one.name]) if "data" in opened.get(one.name, ()) else one for one in found]


def _in_blocks(node: Any) -> Iterator[Attachment]:
    if isinstance(node, list):
        for child in node:
            yield from _in_blocks(child)
    elif isinstance(node, dict):
        source = node["source"] if isinstance(node.get("source"), dict) else {}
        if node.get("type") not in _BLOCK_TYPES:
            yield from _in_blocks(node.get("content") or node.get("parts"))
        elif source.get("type") != "text":
            inner = node.get(node["type"])
            yield _from_block(node["type"], {**node, **source, **(inner if isinstance(inner, dict) else {})})


def _from_block(kind: str, block: dict[str, Any]) -> Attachment:
    if isinstance(block.get("data"), str):
        return Attachment(f"an inline {kind}", block.get("media_type") or block.get("mimeType"), block["data"])
    return _from_address(next((block[key] for key in _PLACES if isinstance(block.get(key), str)), f"a {kind}"))


def _from_address(address: str) -> Attachment:
    inline = _DATA_URL.match(address)
    return Attachment("an inline file", inline[1], address[inline.end() :]) if inline else Attachment(address)
