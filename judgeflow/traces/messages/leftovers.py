"""Which keys of a message can be passed over. Any other may hide a tool call, and so counts as unread."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from typing import Any

from judgeflow.json_text import unpacked

# What libraries and loggers say about a message, in lower case and with no underscores.
_ABOUT_A_MESSAGE = frozenset(
    """
    id name model modelname provider providername providerurl pricingprovider canonicalsystem agent author source
    user channel object role status state phase scope event.name index version language lang locale tags date created
    duration latency cost finishreason stopreason stopsequence stopdetails messagetype rating label feedback score
    metadata metrics usage usagemetadata responsemetadata provideroptions providermetadata providerdetails
    experimentalprovidermetadata callprovidermetadata resultprovidermetadata toolmetadata vendormetadata vendordetails
    partmetadata providerspecificfields extras extracontent extra annotations citations logprobs cachecontrol
    promptcachebreakpoint signature thoughtsignature geminifunctioncallthoughtsignatures encryptedcontent
    reasoningdetails thinkingblocks container contextmanagement diagnostics caller createdby namespace servername
    serverlabel toolsetname toolkind uivisibility dynamicref historydigest failedattempts workspaceref retry approval
    artifact parsed parsedarguments outputconfig clearat mediaresolution videometadata scheduling chunkposition
    internal internalchatmessagemetadatapassthrough
    """.split()  # noqa: SIM905
)
_AN_ID_OR_A_TIME = re.compile(r"(_id|Id|ID|_uuid|_at|At|[Tt]ime|[Tt]imestamp)$|^(uuid|ts)$")
_HOLDS_CALLS = re.compile(r"(tool|function)_?(call|use|invocation)s?$", re.IGNORECASE)
_NAMES_A_TOOL = ("tool_name", "toolName", "tool", "function", "function_name", "functionName")
_ARGUMENTS = {"arguments", "args", "input", "params", "parameters", "kwargs", "action_input"}


def is_harmless(key: str, value: Any, notes: Set[str], tools_called: Callable[[], set[str]]) -> bool:
    if value is None or isinstance(value, int | float) or value in ("", []):
        return True
    if key in notes or _is_about_a_message(key):
        named = set(tools_named(value))
        return not named or named <= tools_called()
    return isinstance(value, str) and bool(_AN_ID_OR_A_TIME.search(key))


def holds_a_call(value: Any) -> bool:
    """Whether it is marked as one. An answer may well have a name and an input without being a call."""
    return any(tools_named(value, only_marked=True))


@lru_cache(maxsize=1024)
def _is_about_a_message(key: str) -> bool:
    return key.replace("_", "").lower() in _ABOUT_A_MESSAGE


def _defines_a_tool(value: dict[str, Any]) -> bool:
    schema = value.get("parameters")
    return isinstance(schema, dict) and schema.get("type") == "object"


def tools_named(value: Any, *, only_marked: bool = False, is_marked: bool = False) -> Iterator[str]:
    if isinstance(value, str) and not only_marked:
        value = unpacked(value)
    if isinstance(value, list):
        for child in value:
            yield from tools_named(child, only_marked=only_marked, is_marked=is_marked)
    elif isinstance(value, dict) and (is_marked or not _defines_a_tool(value)):
        kind = str(value.get("type")).replace("-", "_")
        is_marked = is_marked or bool(_HOLDS_CALLS.search(kind)) or "toolCallId" in value
        if is_marked or not only_marked:
            is_a_call = is_marked or _ARGUMENTS & value.keys()
            names = ("name", "action", *_NAMES_A_TOOL) if is_a_call else _NAMES_A_TOOL
            yield from (value[key] for key in names if isinstance(value.get(key), str))
        for key, child in value.items():
            is_call = key == "function" and isinstance(child, dict) and (is_marked or "arguments" in child)
            if key in _NAMES_A_TOOL and isinstance(child, dict) and not only_marked:
                is_call = not _defines_a_tool(child)
            yield from tools_named(child, only_marked=only_marked, is_marked=is_call or bool(_HOLDS_CALLS.search(key)))
