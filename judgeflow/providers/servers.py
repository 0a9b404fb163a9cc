"""The three kinds of OpenAI-compatible server, and the schema that each can enforce."""

import re
from ipaddress import ip_address
from typing import Any, Literal
from urllib.parse import urlsplit

from judgeflow.schemas.judges import JudgeConfig

Server = Literal["openai", "hosted", "local"]

_OPENAI_OR_AZURE = re.compile(r"(^|\.)(openai\.com|azure\.(com|us|cn)|azure-api\.net)$")
_AZURE_PATH = re.compile(r"^/openai/(v1|deployments)\b")
_REASONING_MODEL = re.compile(r"(^|/)(o\d|gpt-[5-9])")
_PRIVATE_NAME = re.compile(r"^[^.]*$|\.(localhost|local|internal|lan|svc)$")
_NOT_IN_STRICT_MODE = ("minLength", "maxLength", "default", "uniqueItems", "minProperties", "maxProperties", "not")
_LONGEST_LOCAL_STRING = 600  # a small model loops in a string that has no limit


def server_of(config: JudgeConfig) -> Server:
    if config.server:
        return config.server
    address = urlsplit(config.base_url or "https://api.openai.com")
    host = address.hostname or ""
    if _OPENAI_OR_AZURE.search(host) or _AZURE_PATH.match(address.path) or _REASONING_MODEL.search(config.model):
        return "openai"
    try:
        is_private = not ip_address(host).is_global
    except ValueError:
        is_private = bool(_PRIVATE_NAME.search(host))
    return "local" if is_private else "hosted"


def adapted(schema: Any, server: Server) -> Any:
    """Narrowed to what the server can enforce. Replies are checked against the original."""
    if isinstance(schema, list):
        return [adapted(one, server) for one in schema]
    if not isinstance(schema, dict):
        return schema
    node = {"anyOf" if key == "oneOf" else key: value for key, value in schema.items()}
    for key in node.keys() & {"properties", "$defs", "definitions"}:
        node[key] = {name: adapted(child, server) for name, child in node[key].items()}
    for key in node.keys() & {"items", "anyOf", "allOf"}:
        node[key] = adapted(node[key], server)
    if "properties" in node:
        node |= {"type": "object", "required": list(node["properties"]), "additionalProperties": False}
    if "enum" in node and all(isinstance(value, str) for value in node["enum"]):
        node.setdefault("type", "string")
    elif server == "local" and node.get("type") == "string":
        node.setdefault("maxLength", max(_LONGEST_LOCAL_STRING, node.get("minLength", 0)))
    return {key: value for key, value in node.items() if server == "local" or key not in _NOT_IN_STRICT_MODE}
