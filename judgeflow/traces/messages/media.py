"""Images, sound, video and documents: inline in a message, or named by a path or URL."""

import mimetypes
import re
from dataclasses import replace
from typing import Any

from judgeflow.schemas.records import STORED_AS, Attachment
from judgeflow.traces.messages.pieces import Block, Reading, first, keys, type_of

_TYPES = keys(
    """
    image image_url input_image document file input_file input_audio output_audio audio audio_url video video_url
    document_url binary uploaded_file media blob uri reasoning_file file_data file_url file_id image_data image_file
    image_file_id computer_screenshot container_upload input_video_reference
    """
)
# Gemini and Bedrock give a block no type, and name its one key after what it holds.
KEYS_OF_MEDIA = keys("inlineData inline_data fileData file_data image document video audio")
_WRAPPERS = ("source", "s3Location", "content", "data", "audio")
_DATA = ("data", "base64", "bytes", "content")
_PLACES = (
    "url", "image_url", "file_data", "file_url", "file_id", "path", "image", "document", "file", "audio_url", "audio",
    "video", "uri", "fileUri", "file_uri", "fileId", "video_id", "input_audio",
)  # fmt: skip
_MEDIA_TYPE = ("media_type", "mimeType", "mime_type", "mediaType", "contentType")
_ABOUT = keys(
    """
    type part_kind kind format detail filename title context displayName display_name source_type modality identifier
    bucketOwner transformations transcript force_download execution
    """
)
_DATA_URL = re.compile(r"data:([^;,]*(?:(?:;(?:codec|channels)=\w+)*;rate=\d+(?:;channels=\d)?)?)[^,]*;base64,")
_STARTS_AS_BASE64 = re.compile(r"[\w+/=\s-]{100}|[\w+/=\s-]+$")
_BARE_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{60}")
_MAY_BE_BARE, _SHORTEST_BARE = ("image", "audio", "input_audio"), 64
_NAMED_AS_GIVEN = keys("image document file image_url input_image input_file input_audio")


def is_media(block: Block) -> bool:
    kind, source = type_of(block), block.get("source")
    if kind not in _TYPES or (isinstance(source, dict) and source.get("type") == "text"):
        return False
    text = first(block, "content", "text")
    is_quoted = kind in ("document", "file") and isinstance(text, str) and not _is_inline(text)
    return not is_quoted


def holds_a_file(block: Block) -> bool:
    """A tool's own data can have such a type too, as a listing of a folder or a search for videos does."""
    if not is_media(block) or "size" in block:
        return False
    kind = type_of(block)
    if isinstance(first(block, "source", kind), dict) or first(block, "base64", "file_data", "file_id", "image_url"):
        return True
    held = first(block, "data", "content", "url", kind)
    return held is not None and (first(block, *_MEDIA_TYPE) is not None or kind.endswith("_url") or _is_inline(held))


def _is_inline(value: Any) -> bool:
    return isinstance(value, str) and any(form.match(value) for form in (_DATA_URL, _BARE_BASE64, STORED_AS))


def read_media(reading: Reading, block: Block, key: str | None = None) -> str:
    """The word that stands for it in a transcript. `key` is the one that it was under, if it has no type."""
    kind = key or type_of(block)
    flat = _flattened(reading, block, kind)
    media_type = first(flat, *_MEDIA_TYPE) or mimetypes.types_map.get(f".{flat.get('format')}")
    if flat.get("format") == "webp":  # which Python 3.11 does not know
        media_type = "image/webp"
    if media_type and kind not in _NAMED_AS_GIVEN:
        family = str(media_type).partition("/")[0]
        kind = family if family in ("image", "audio", "video") else "document"
    attachment = _attachment(flat, kind, media_type)
    if attachment.media_type is None and (recorded := re.search("audio|video", kind)):
        attachment = replace(attachment, media_type=media_type or f"{recorded[0]}/{flat.get('format', 'unknown')}")
    reading.attachments.append(attachment)
    return f"[{kind}]"


def from_address(address: str) -> Attachment:
    inline = _DATA_URL.match(address)
    return Attachment("an inline file", inline[1], address[inline.end() :]) if inline else Attachment(address)


def in_standard_alphabet(data: str) -> str:
    """Gemini and Pydantic AI write base64 in the URL-safe one, which model APIs refuse."""
    return data.replace("-", "+").replace("_", "/")


def _flattened(reading: Reading, block: Block, kind: str) -> Block:
    flat = {key: value for key, value in block.items() if value is not None}
    while wrapper := next((key for key in (kind, *_WRAPPERS) if isinstance(flat.get(key), dict)), None):
        inner = flat.pop(wrapper)
        flat |= {key: value for key, value in inner.items() if value is not None}
    reading.keep_others(flat, {*_DATA, *_PLACES, *_MEDIA_TYPE, kind}, _ABOUT)
    return flat


def _attachment(flat: Block, kind: str, media_type: Any) -> Attachment:
    data, place = (
        next((flat[key] for key in names if isinstance(flat.get(key), str)), "") for names in (_DATA, _PLACES)
    )
    is_bare = len(place) >= _SHORTEST_BARE and not re.search("[.:]", place) and place in map(flat.get, _MAY_BE_BARE)
    if (data or is_bare) and _STARTS_AS_BASE64.match(data or place):
        return Attachment(f"an inline {kind}", media_type, in_standard_alphabet(data or place))
    return from_address(data if data.startswith(("data:", "http", "media:")) else place or f"a {kind}")
