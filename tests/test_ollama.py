"""A real Ollama on loopback, serving a tiny model with a context of 512 tokens."""

import json
import os
import socket
import subprocess

import pytest

from support.user import wait_for

pytestmark = [
    pytest.mark.skipif(not os.environ.get("JUDGEFLOW_TEST_OLLAMA"), reason="JUDGEFLOW_TEST_OLLAMA names no ollama"),
    pytest.mark.xdist_group("ollama"),
]
SENTENCE = "The cat sat on a mat. "


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program, home = os.environ["JUDGEFLOW_TEST_OLLAMA"], tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"env": {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}, "stderr": subprocess.DEVNULL}
    parameters = "".join(f"PARAMETER {one}\n" for one in ("num_ctx 512", "num_thread 1"))
    (home / "Modelfile").write_text(f"FROM {os.environ['JUDGEFLOW_TEST_GGUF']}\n{parameters}")
    with subprocess.Popen([program, "serve"], stdout=subprocess.DEVNULL, **settings) as server:
        try:
            wait_for(lambda: subprocess.run([program, "list"], **settings).returncode == 0)
            subprocess.run([program, "create", "smol", "-f", home / "Modelfile"], check=True, **settings)
            yield f"http://{host}"
        finally:
            server.terminate()


@pytest.fixture
def judge(user, ollama):
    properties = {"evidence": {"type": "string", "maxLength": 30}, "outcome": {"enum": ["pass", "fail"]}}
    user.write("graders/short.json", json.dumps({"type": "object", "properties": properties}))
    server = {"base_url": f"{ollama}/v1", "concurrency": 1, "temperature": 0, "max_tokens": 100}
    return {"kind": "judge", "provider": "openai-compatible", "model": "smol", "schema": "short.json", **server}


@pytest.mark.parametrize("model", ["smol", "library/smol:latest"])
def test_a_prompt_that_it_cuts_is_an_error_however_little_is_cut(user, judge, model):
    user.add_outputs(SENTENCE, SENTENCE * 62, SENTENCE * 400)
    whole, barely, far = user.verdicts({**judge, "model": model}).values()
    assert (whole["status"], barely["error_cause"], far["error_cause"]) == ("ok", "too_long", "too_long")
    assert (barely["input_tokens"], "OLLAMA_CONTEXT_LENGTH" in barely["error"]) == (512, True)


def test_doctor_finds_its_context_and_a_model_that_it_lacks(user, judge):
    user.add_outputs(SENTENCE * 400)
    user.write("graders/g.yaml", json.dumps(judge))
    [found] = user.json("doctor g")["judges"]
    states = {check["name"]: check["state"] for check in found["checks"]}
    assert (found["context_limit"], states["context"], states["schema"]) == (512, "warning", "ok")
    user.write("graders/g.yaml", json.dumps({**judge, "model": "absent"}))
    assert "does not know this model" in user.run("doctor g", code=2).out
