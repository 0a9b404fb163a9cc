import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from support.bare import Bare
from support.browser import launched
from support.model_server import KEY, ModelServer
from support.prefect_server import running_prefect
from support.relay import Relay
from support.seaweed import Seaweed
from support.sharing import Shared
from support.user import User
from support.webhook import Webhook

IN_FULL = bool(os.environ.get("JUDGEFLOW_TEST_SERVICES"))
EXAMPLES = 100 if IN_FULL else 25
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=EXAMPLES)
settings.load_profile("seeded")

CERTIFICATES = {name: os.environ[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if name in os.environ}

# No test may reach a hosted model or someone's own Prefect server or bucket.
_OF_SERVICES = ("ANTHROPIC_", "AWS_", "AZURE_", "CLAUDE", "GOOGLE_", "OPENAI_", "PREFECT_")
_OF_SERVICES += ("DATABRICKS_", "JUDGEFLOW_OTLP_", "LANGFUSE_", "MLFLOW_", "OTEL_")
for name in [name for name in os.environ if name.startswith(_OF_SERVICES)]:
    del os.environ[name]
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

# Queries this small are quicker on one core than shared out, so each worker keeps to its own. CI leaves them free.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and not IN_FULL and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})

# CI preloads an allocator for the workers. The programs that they start, such as a browser, keep their own.
if worker:
    os.environ.pop("LD_PRELOAD", None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("service") and not IN_FULL:
        pytest.skip("it starts a service, a browser or a build: set JUDGEFLOW_TEST_SERVICES=1")
    if item.get_closest_marker("long") and not IN_FULL:
        pytest.skip("it plays a long history of labelling: set JUDGEFLOW_TEST_SERVICES=1")


@pytest.fixture(scope="session", autouse=True)
def model_server(tmp_path_factory):
    # Calls are to loopback, so no client need spend its start loading certificates.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = str(tmp_path_factory.mktemp("no-certificates"))
    server = ModelServer()
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    os.environ.update(OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY=KEY)
    yield server
    server.shutdown()


@pytest.fixture
def model_hub(monkeypatch):
    """The machine's certificates, for a test that downloads a model."""
    monkeypatch.delenv("SSL_CERT_DIR")
    for name, value in CERTIFICATES.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def api(model_server):
    model_server.reset()
    yield model_server
    model_server.reset()


@pytest.fixture
def cloud(api, monkeypatch):
    """A judge's settings for any cloud. Its key is given, so that no SDK goes looking for the machine's."""
    settings = {"AWS_REGION": "r", "CLOUD_ML_REGION": "r", "ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLOUD_KEY": KEY}
    for name, value in {**settings, "AWS_EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(name, value)
    return {"base_url": api.url, "api_key_env": "CLOUD_KEY"}


@pytest.fixture
def webhook(monkeypatch):
    server = Webhook()
    monkeypatch.setenv("HOOK", server.url)
    yield server
    server.shutdown()


@pytest.fixture(scope="session")
def prefect(tmp_path_factory, model_server):
    with running_prefect(tmp_path_factory.mktemp("prefect")) as server:
        yield server


@pytest.fixture(scope="session")
def seaweed_server(tmp_path_factory):
    if not os.environ.get("JUDGEFLOW_TEST_WEED"):
        pytest.skip("JUDGEFLOW_TEST_WEED does not name SeaweedFS's program")
    server = Seaweed(os.environ["JUDGEFLOW_TEST_WEED"], tmp_path_factory.mktemp("seaweed"))
    yield server
    server.kill()


@pytest.fixture
def seaweed(seaweed_server, monkeypatch):
    for name, value in seaweed_server.environment().items():
        monkeypatch.setenv(name, value)
    return seaweed_server


@pytest.fixture
def relay(seaweed, monkeypatch):
    server = Relay(seaweed.port)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
    yield server
    server.shutdown()


@pytest.fixture
def shared(request, tmp_path_factory):
    """A place for a store: a bucket where SeaweedFS is at hand, and otherwise a folder."""
    if getattr(request, "param", "bucket" if os.environ.get("JUDGEFLOW_TEST_WEED") else "folder") == "folder":
        return Shared(str(tmp_path_factory.mktemp("mounted") / "store"))
    seaweed = request.getfixturevalue("seaweed")
    return Shared(seaweed.new_url(), seaweed)


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.run("init")
    return user


@pytest.fixture
def bare(tmp_path):
    return Bare(tmp_path)


@pytest.fixture(scope="session")
def certified_project(tmp_path_factory, model_server):
    user = User(tmp_path_factory.mktemp("certified"))
    user.run("init")
    user.add_labelled(70, 50)
    user.add_judge()
    assert user.json("certify j")["trust"] == "trusted"
    return user.folder


@pytest.fixture
def certified(certified_project, tmp_path, api):
    """120 labelled traces and `j`, a trusted judge."""
    return User(shutil.copytree(certified_project, tmp_path / "project"))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("JUDGEFLOW_TEST_DATA"):
        pytest.skip("JUDGEFLOW_TEST_DATA does not name a folder of the public data sets")
    return Path(os.environ["JUDGEFLOW_TEST_DATA"])


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it cannot outlast the module."""
    with launched() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Each is another browser, with cookies of its own. None may fetch from elsewhere, or meet an error."""
    contexts, requested, errors = [], [], []

    def opened(**options):
        contexts.append(context := browser.new_context(**options))
        context.on("request", lambda request: requested.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error))
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()
    assert not errors
    assert not [url for url in requested if ":9/" in url or not url.startswith(("http://127.0.0.1:", "file:", "data:"))]


@pytest.fixture
def page(new_page):
    return new_page()
