"""Write one conversation to ../messages/ in the shape of each Python library, through that library's own code.

Written with openai 3.76.1, anthropic 2.25.0, google-genai 3.12.0, botocore 1.45.9, langchain-core 1.9.7,
langchain-openai 1.8.11, langchain-anthropic 1.9.3, langgraph 1.3.6 and pydantic-ai-slim 2.84.0.
The model's replies are scripted: they come from a loopback server or a fake model. Run with an empty environment:
env -i python messages.py
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import anthropic
import botocore.session
import openai
from botocore.validate import validate_parameters
from google import genai
from langchain_anthropic import ChatAnthropic
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, messages_to_dict
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

OUT = Path(__file__).parent.parent / "messages"
SYSTEM, USER = "Be brief.", "Look up user 1 and delete user 2."
FIRST, LAST = "Checking.", "User 1 is active. User 2 does not exist."
ERROR = "Error: no such user"
CALLS = [("call_1", "get_user", {"id": 1}), ("call_2", "delete_user", {"id": 2})]
RESULTS = [("call_1", "active"), ("call_2", ERROR)]
FUNCTIONS = [{"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for i, n, a in CALLS]
OPENING = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": USER}]
REPLIES = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(REPLIES.pop(0)).encode())

    def log_message(self, *args):
        pass


def get_user(id: int) -> str:
    """Look up a user."""
    return "active"


def delete_user(id: int) -> str:
    """Delete a user."""
    raise LookupError(ERROR)


def write(name, messages, **rest):
    (OUT / f"{name}.json").write_text(json.dumps({**rest, "messages": messages}, indent=1) + "\n")


def script_chat(calls=FUNCTIONS):
    for n, (reason, body) in enumerate(
        [("tool_calls", {"content": FIRST, "tool_calls": calls}), ("stop", {"content": LAST})]
    ):
        choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", **body}}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        head = {"id": f"chatcmpl-{n}", "object": "chat.completion", "created": 0, "model": "fake"}
        REPLIES.append({**head, "choices": [choice], "usage": usage})


def script_anthropic():
    uses = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in CALLS]
    for n, (reason, text, more) in enumerate([("tool_use", FIRST, uses), ("end_turn", LAST, [])]):
        head = {"id": f"msg_{n}", "type": "message", "role": "assistant", "model": "fake", "stop_reason": reason}
        usage = {"input_tokens": 10, "output_tokens": 5}
        REPLIES.append({**head, "content": [{"type": "text", "text": text}, *more], "usage": usage})


def openai_chat(url):
    client = openai.OpenAI(base_url=url, api_key="dummy")
    custom = [{"id": i, "type": "custom", "custom": {"name": n, "input": json.dumps(a)}} for i, n, a in CALLS]
    for name, calls in [("openai-chat", FUNCTIONS), ("openai-chat-custom", custom)]:
        script_chat(calls)
        messages = list(OPENING)
        for results in (RESULTS, []):
            messages.append(
                client.chat.completions.create(model="fake", messages=messages).choices[0].message.model_dump()
            )
            messages += [{"role": "tool", "tool_call_id": i, "content": r} for i, r in results]
        write(name, messages)


def openai_responses(url):
    client = openai.OpenAI(base_url=url, api_key="dummy")
    calls = [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": json.dumps(a)}
        for i, n, a in CALLS
    ]
    items = list(OPENING)
    for n, (text, more, results) in enumerate([(FIRST, calls, RESULTS), (LAST, [], [])]):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": content}
        REPLIES.append({"output": [{**item, "status": "completed"} for item in [message, *more]]})
        items += [item.model_dump() for item in client.responses.create(model="fake", input=items).output]
        items += [{"type": "function_call_output", "call_id": i, "output": r} for i, r in results]
    write("openai-responses", items)


def anthropic_messages(url):
    client = anthropic.Anthropic(base_url=url, api_key="dummy")
    script_anthropic()
    messages = [{"role": "user", "content": USER}]

    def turn():
        reply = client.messages.create(model="fake", max_tokens=99, system=SYSTEM, messages=messages)
        messages.append({"role": reply.role, "content": [block.model_dump() for block in reply.content]})

    turn()
    results = [{"type": "tool_result", "tool_use_id": i, "content": r} for i, r in RESULTS]
    results[1]["is_error"] = True
    messages.append({"role": "user", "content": results})
    turn()
    write("anthropic", messages, system=SYSTEM)


def gemini(url):
    client = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url})
    calls = [{"functionCall": {"id": i, "name": n, "args": a}} for i, n, a in CALLS]
    for parts in ([{"text": FIRST}, *calls], [{"text": LAST}]):
        REPLIES.append({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})
    chat = client.chats.create(model="fake", config={"system_instruction": SYSTEM, "tools": [get_user, delete_user]})
    chat.send_message(USER)
    system = genai.types.Content(parts=[genai.types.Part(text=SYSTEM)])
    for name, how in [("gemini", {"by_alias": True, "exclude_none": True}), ("gemini-snake", {})]:
        messages = [content.model_dump(mode="json", **how) for content in chat.get_history()]
        write(name, messages, system=system.model_dump(mode="json", **how))


def bedrock():
    uses = [{"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in CALLS]
    results = [
        {"toolResult": {"toolUseId": i, "content": [{"text": r}], "status": "error" if r == ERROR else "success"}}
        for i, r in RESULTS
    ]
    request = {
        "system": [{"text": SYSTEM}],
        "messages": [
            {"role": "user", "content": [{"text": USER}]},
            {"role": "assistant", "content": [{"text": FIRST}, *uses]},
            {"role": "user", "content": results},
            {"role": "assistant", "content": [{"text": LAST}]},
        ],
    }
    converse = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters({"modelId": "fake", **request}, converse.input_shape)
    write("bedrock", **request)


def run_graph(model):
    tools = [get_user, delete_user]
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=ERROR))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile().invoke({"messages": [SystemMessage(SYSTEM), HumanMessage(USER)]})["messages"]


def langchain(url):
    options = {"model": "fake", "base_url": url, "api_key": "dummy"}
    script_chat()
    messages = run_graph(ChatOpenAI(**options))
    write("langchain-dict", messages_to_dict(messages))
    write("langchain-dumpd", dumpd(messages))
    write("langchain-model-dump", [message.model_dump() for message in messages])
    # The constructor copies such calls into tool_calls, so they are set afterwards to get the older form.
    messages[2] = AIMessage(FIRST)
    messages[2].additional_kwargs["tool_calls"] = FUNCTIONS
    write("langchain-kwargs", messages_to_dict(messages))
    script_anthropic()
    write("langchain-anthropic", messages_to_dict(run_graph(ChatAnthropic(**options, max_tokens=99))))
    script_chat()
    write("langchain-v1", messages_to_dict(run_graph(ChatOpenAI(**options, output_version="v1"))))


def pydantic_ai():
    replies = [[TextPart(FIRST), *(ToolCallPart(n, a, i) for i, n, a in CALLS)], [TextPart(LAST)]]
    agent = Agent(FunctionModel(lambda *_: ModelResponse(replies.pop(0))), system_prompt=SYSTEM, tools=[get_user])

    @agent.tool_plain
    def delete_user(id: int) -> str:
        raise ModelRetry(ERROR)

    write("pydantic-ai", json.loads(agent.run_sync(USER).all_messages_json()))


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for writer in (openai_chat, openai_responses, anthropic_messages, gemini, langchain):
        writer(f"http://127.0.0.1:{server.server_port}")
    bedrock()
    pydantic_ai()
