"""Write logs/codex.jsonl: a session of Codex CLI 0.177.3 (npm @openai/codex) with a scripted model on loopback.

Usage: python write_codex.py PATH_TO_CODEX
Codex writes every line. Afterwards its own prompt texts become placeholders and its paths become /project.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

OUT = Path(__file__).resolve().parent.parent / "logs" / "codex.jsonl"
CONFIG = """
model = "gpt-5.5"
model_provider = "fake"
model_instructions_file = "{home}/instructions.md"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
model_providers.fake = {{ name = "fake", base_url = "http://127.0.0.1:{port}/v1", env_key = "FAKE_KEY" }}
[features]
"""
OFF = "apps plugins remote_plugin api_key_model_discovery model_catalog_lookup daemon_auto_start daemon_updates"
OFF += " in_app_updates workspace_dependencies shell_snapshot"
PATCH = "*** Begin Patch\n*** Add File: notes.txt\n+No files.\n*** End Patch\n"


def shell(number, command):
    call = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": "exec_command"}
    return call | {"arguments": json.dumps({"cmd": command, "login": False})}


THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Look first."}]}
ANSWER = [{"type": "output_text", "text": "There are none."}]
REPLIES = [
    [THOUGHT, shell(1, "echo hello"), shell(2, "ls missing")],
    [{"type": "custom_tool_call", "id": "ctc_3", "call_id": "call_3", "name": "apply_patch", "input": PATCH}],
    [{"type": "message", "id": "msg_1", "role": "assistant", "content": ANSWER}],
]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        response = {"id": f"resp_{4 - len(REPLIES)}", "usage": usage}
        events = [{"type": "response.created", "response": response}]
        events += [{"type": "response.output_item.done", "item": item} for item in REPLIES.pop(0)]
        events.append({"type": "response.completed", "response": response})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())


def shorten(value):
    if isinstance(value, dict):
        return {key: shorten(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shorten(item) for item in value]
    if isinstance(value, str) and (tag := re.match(r"\s*<([\w ]+)>", value)):
        return f"<{tag[1]}>[shortened]</{tag[1]}>"
    return "[shortened]" if isinstance(value, str) and len(value) > 300 else value


server = HTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as folder:
    home, project = Path(folder, "home"), Path(folder, "project")
    home.mkdir()
    project.mkdir()
    (home / "instructions.md").write_text("Be brief.")
    features = "".join(f"{name} = false\n" for name in OFF.split())
    (home / "config.toml").write_text(CONFIG.format(home=home, port=server.server_port) + features)
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CODEX_HOME": str(home), "FAKE_KEY": "dummy"}
    command = [sys.argv[1], "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "List the files."]
    subprocess.run(command, cwd=project, env=env, stdin=subprocess.DEVNULL, check=True, timeout=90)
    text = next(home.rglob("rollout-*.jsonl")).read_text()
    text = text.replace(str(project), "/project").replace(str(home), "/project/.codex")
lines = [json.dumps(shorten(json.loads(line)), separators=(",", ":")) for line in text.splitlines()]
OUT.write_text("\n".join(lines) + "\n")
