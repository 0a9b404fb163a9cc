"""Inspect AI and promptfoo, as `make peers` installs them, where nothing but loopback can be reached."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

PEERS = Path(os.environ.get("PEERS", ".peers")).resolve()
PYTHON, PROMPTFOO = PEERS / "venv/bin/python", PEERS / "node_modules/.bin/promptfoo"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def isolate():
    """Start this script again in a network namespace of its own: promptfoo sends an event even with telemetry off."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] and "ISOLATED" not in os.environ:
        os.execvpe(
            "unshare",
            ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv],
            {**os.environ, "ISOLATED": "1"},
        )
    if "ISOLATED" in os.environ:
        with socket.socket() as control:
            fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", _UP))
    for name in [
        name
        for name in os.environ
        if name.upper().startswith(("ANTHROPIC_", "OPENAI_")) or name.upper().endswith("_PROXY")
    ]:
        del os.environ[name]
    os.environ.update(
        HOME=str(PEERS / "home"),
        PATH=f"{PEERS}/node/bin:{os.environ['PATH']}",
        PROMPTFOO_DISABLE_TELEMETRY="1",
        PROMPTFOO_DISABLE_UPDATE="1",
    )
