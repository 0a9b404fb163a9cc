"""Write logs/label-studio*: exports of Label Studio 1.23.2 (label-studio-sdk 2.1.2), byte for byte.

Run with the Python that has label-studio. Its own API is called in process. The raters and their labels are made up.
"""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import django
from django.core.management import call_command

LOGS = Path(__file__).resolve().parent.parent / "logs"
CONFIG = """<View><Text name="question" value="$question"/><Text name="answer" value="$answer"/>
<Choices name="verdict" toName="answer"><Choice value="Pass"/><Choice value="Fail"/></Choices>
<TextArea name="notes" toName="answer"/></View>"""
TASKS = [
    {"trace_id": "t1", "question": "What is 2 + 2?", "answer": "4"},
    {"trace_id": "t2", "question": "What is the capital of France?", "answer": "Lyon"},
    {"trace_id": "t3", "question": "List the files.", "answer": "There are none."},
]
LABELS = {  # task: each rater's verdict and notes; no verdict is a skip
    1: [("Pass", "Correct."), ("Pass",), ("Fail", "Too short.", 'No working, just "4".')],
    2: [("Fail", "Wrong city."), ("Fail",), ()],
}
EXPORTS = {"JSON": "label-studio.json", "JSON_MIN": "label-studio-min.json", "CSV": "label-studio.csv"}


def result(verdict, *notes):
    parts = [{"from_name": "verdict", "type": "choices", "value": {"choices": [verdict]}}]
    if notes:
        parts.append({"from_name": "notes", "type": "textarea", "value": {"text": notes}})
    return [{"id": f"r{n}", "to_name": "answer", "origin": "manual"} | part for n, part in enumerate(parts)]


def post(client, path, body):
    response = client.post(path, body, content_type="application/json")
    assert response.status_code == 201, response.content


def main():
    from django.test import Client
    from organizations.models import Organization
    from users.models import User

    users = [User.objects.create_user(email=f"rater{n}@example.com", username=f"rater{n}") for n in (1, 2, 3)]
    organization = Organization.create_organization(created_by=users[0], title="Sample")
    clients = [Client(SERVER_NAME="127.0.0.1") for _ in users]
    for user, client in zip(users, clients, strict=True):
        organization.add_user(user)
        user.active_organization = organization
        user.set_password("dummy-password")
        user.save()
        token = client.get("/user/login/").cookies["csrftoken"].value
        client.post("/user/login/", {"email": user.email, "password": "dummy-password", "csrfmiddlewaretoken": token})
    owner = clients[0]
    post(owner, "/api/projects/", {"title": "Sample", "label_config": CONFIG, "maximum_annotations": 3})
    post(owner, "/api/projects/1/import", TASKS)
    post(owner, "/api/predictions/", {"task": 1, "result": result("Pass"), "score": 0.9, "model_version": "judge-1"})
    for task, labels in LABELS.items():
        for client, label in zip(clients, labels, strict=True):
            body = {"result": result(*label) if label else [], "was_cancelled": not label, "lead_time": 4.5}
            post(client, f"/api/tasks/{task}/annotations/", body)
    for kind, name in EXPORTS.items():
        response = owner.get("/api/projects/1/export", {"exportType": kind, "download_all_tasks": "true"})
        (LOGS / name).write_bytes(b"".join(response.streaming_content))


with tempfile.TemporaryDirectory() as home:
    os.environ.clear()
    os.environ.update(HOME=home, BASE_DATA_DIR=home, DJANGO_SETTINGS_MODULE="label_studio.core.settings.label_studio")
    os.environ.update(COLLECT_ANALYTICS="0", LATEST_VERSION_CHECK="0", SENTRY_DSN="", FRONTEND_SENTRY_DSN="")
    sys.path.insert(0, str(Path(find_spec("label_studio").origin).parent))
    django.setup()
    call_command("migrate", verbosity=0)
    main()
