"""From a key press to the next trace on screen, with 100,000 traces stored."""

import time
from statistics import median
from tempfile import TemporaryDirectory

from _traces import write_traces

from support.browser import chromium, reviewing
from support.user import User

TIMED = """() => new Promise((resolve) => {
    const started = performance.now();
    new MutationObserver((changes, observer) => {
        if (!changes.some((change) => change.addedNodes.length)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    }).observe(document.body, {childList: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "p", bubbles: true}));
})"""

with TemporaryDirectory() as folder, chromium() as browser:
    user = User(folder)
    user.run("init")
    user.run("ingest", write_traces(user.folder / "traces.parquet", 100_000))
    with reviewing(user, "--port 0 --by synthetic --dataset default") as link:
        page, times = browser.new_page(), []
        page.goto(link)
        for _ in range(110):
            time.sleep(1)
            times.append(page.evaluate(TIMED))
    assert user.column("select count(*) from labels") == [len(times)]
    over = sum(one > 200 for one in times)
    print(
        "Key press to next trace: "
        f"median {median(times):.0f} ms, worst {max(times):.0f}; {over} of {len(times)} over 200."
    )
