"""The review app over a million graded traces: a filter's first results, and a key press to the next trace."""

import time
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import duckdb
from _traces import start_project, write_traces

from support.browser import at, launched, reviewing_until_killed
from support.user import User

TRACES, PRESSES = 1_000_000, 120
FILTERS = [
    "",
    "dataset=default&since=7d",
    "grader=all&outcome=fail",
    "grader=all&outcome=pass",
    "grader=all&outcome=fail&check=allowed",
    "outcome=fail",
    "category=none-such",
    "text=refund",
    "text=delete_user&grader=all&outcome=fail",
    "text=in+no+trace",
]
TIMED = """() => new Promise((resolve) => {
    const started = performance.now();
    new MutationObserver((changes, observer) => {
        if (!changes.some((change) => change.addedNodes.length)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    }).observe(document.body, {childList: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "p", code: "KeyP", bubbles: true}));
})"""


def time_filter(page, address):
    """Seconds until results are on screen, and until they are complete."""
    started = time.perf_counter()
    page.goto(address)
    first = time.perf_counter() - started
    page.wait_for_selector("[data-follow]", state="detached")
    return first, time.perf_counter() - started


def time_presses(page, address):
    page.goto(address)
    times = []
    for _ in range(PRESSES):
        time.sleep(1)
        times.append(page.evaluate(TIMED))
    return f"median {median(times):.0f} ms, 95th percentile {quantiles(times, n=20)[-1]:.0f}, worst {max(times):.0f}"


def measure(user, file, browser):
    started = time.perf_counter()
    duckdb.sql(f"SELECT count(*) FROM '{file}' WHERE output ILIKE '%in no trace%'").fetchall()
    bare = time.perf_counter() - started
    print(f"One bare DuckDB search of the outputs alone: {bare:.2f} s")
    before = user.column("select count(*) from labels")[0]
    with reviewing_until_killed(user, "--port 0 --by synthetic") as link:
        page = browser.new_page()
        for name, address in (("overview", link), ("grader", at(link, "/grader?name=all"))):
            print(f"{name}: {time_filter(page, address)[0]:.2f} s")
        for query in FILTERS:
            runs = [time_filter(page, at(link, f"/traces?{query}")) for _ in range(3)]
            first, whole = map(median, zip(*runs, strict=True))
            print(f"{query or 'no filter'}: {first:.2f} s ({first / bare:.1f} x bare), complete in {whole:.2f}")
        print("Next trace:", time_presses(page, at(link, "/label?dataset=default")))
    assert user.column("select count(*) from labels") == [before + PRESSES]


if __name__ == "__main__":
    with TemporaryDirectory() as folder, launched() as browser:
        user = User(folder)
        start_project(user)
        user.run("ingest", file := write_traces(user.folder / "traces.parquet", TRACES))
        user.run("grade all")
        measure(user, file, browser)
