"""From saving a prompt to its certificate, under `judgeflow serve`, with a model that answers at once."""

import os
import signal
import time
from tempfile import TemporaryDirectory

from support.model_server import KEY, ModelServer
from support.user import User, wait_for

EDITS = 3


def main(folder):
    server, user = ModelServer(), User(folder)
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    user.run("init")
    user.add_labelled(70, 50)
    user.add_judge()
    user.run("certify j")
    seconds = []
    with user.start("serve --port 0") as served:
        served.stdout.readline()
        for edit in range(EDITS):
            time.sleep(10)
            before, started = user.read("judgeflow.lock").count('"trusted"'), time.monotonic()
            user.write("graders/j.md", f"Decide whether the answer holds. Edit {edit}.")
            wait_for(lambda: user.read("judgeflow.lock").count('"trusted"') > before)  # noqa: B023
            seconds.append(time.monotonic() - started)
        served.send_signal(signal.SIGTERM)
    print(f"Edit to certificate, target under 60 s: {', '.join(f'{one:.0f}' for one in seconds)} s.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder)
