"""What the tracing writers share: one agent, a loopback server, and a way to save samples.

Call start() before importing any SDK. The model's replies, the scores and the raters are all scripted.
"""

import atexit
import json
import os
import re
import shutil
import socket
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOGS = Path(__file__).resolve().parent.parent / "logs"
MODEL = "gpt-4o-mini"
SYSTEM = "Be brief."
QUESTION = "Look up user 1 and delete user 2."
ANSWER = "User 1 is active. User 2 does not exist."
EXPECTED = "User 1 is active; there is no user 2."
REASON = "It answers both requests."
FAILURE = "Error: no such user"
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
NAMES = ["get_user", "delete_user"]
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in NAMES]
CALLS = [
    {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": f'{{"id":{n}}}'}}
    for n, name in enumerate(NAMES, 1)
]


def get_user(id: int) -> str:
    """Look up a user."""
    return "active"


def delete_user(id: int) -> str:
    """Delete a user."""
    raise ValueError("no such user")


def run_agent(client, question, wrap=lambda tool: tool):
    """Run the agent with an OpenAI client. `wrap` puts a span around a tool."""
    tools = {"get_user": wrap(get_user), "delete_user": wrap(delete_user)}
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    while True:
        reply = client.chat.completions.create(model=MODEL, messages=list(messages), tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            try:
                result = tools[call.function.name](**json.loads(call.function.arguments))
            except ValueError as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def run_graph():
    """Run the same agent in LangGraph."""
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import ToolNode, create_react_agent

    tools = ToolNode([get_user, delete_user], handle_tool_errors=FAILURE)
    graph = create_react_agent(ChatOpenAI(model=MODEL), tools, prompt=SYSTEM)
    graph.invoke({"messages": [{"role": "user", "content": QUESTION}]}, {"configurable": {"thread_id": "thread-1"}})


def complete(request):
    done = request["messages"][-1]["role"] == "tool"
    message = {"content": ANSWER} if done else {"content": "Checking.", "tool_calls": CALLS}
    reason = "stop" if done else "tool_calls"
    return {
        "id": f"chatcmpl-{1 + done}",
        "object": "chat.completion",
        "created": 1700000000,
        "model": MODEL,
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30},
    }


def stay_local(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise OSError(f"{args[0]} is not the loopback server")


def start(route=lambda method, path, body: {}):
    """Empty the environment, move to a scratch folder and serve. `route` answers all but the model calls."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            path = self.path.partition("?")[0]
            reply = complete(body) if path == "/v1/chat/completions" else route(self.command, path, body)
            data = json.dumps(reply).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = answer

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    home = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.chdir(home)
    os.environ.clear()
    os.environ.update(PATH=os.defpath, HOME=home, USER="someone", DO_NOT_TRACK="1")
    os.environ.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="dummy")
    sys.addaudithook(stay_local)
    return url


def save(name, text):
    """Write a sample, without its stack frames and the names of this machine."""
    text = re.sub(r'  File \\+".*?(\\+n)(?=[A-Za-z]|\\+n)', r"  [frames cut]\1", text)
    for private in (str(Path.cwd()), str(LOGS.parent), sys.prefix, sys.base_prefix):
        text = text.replace(private, "[path]").replace(private.replace("/", r"\/"), "[path]")  # pandas escapes /
    text = re.sub(r"http://127\.0\.0\.1:\d+", "[server]", text)
    text = re.sub(rf"\b{re.escape(socket.gethostname())}\b", "[host]", text)
    (LOGS / name).write_text(text if text.endswith("\n") else text + "\n", encoding="utf-8", newline="")
