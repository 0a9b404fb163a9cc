"""Headless Chromium on `judgeflow review`."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


@contextmanager
def reviewing(user, options="--port 0"):
    """Yields the start-up link, and kills the server on the way out."""
    with user.start(f"review --json {options}") as server:
        try:
            lines = [server.stdout.readline() for _ in range(3)]
            assert lines[0], server.stderr.read()
            yield json.loads("".join(lines))["url"]
        finally:
            server.kill()


def press(page, key):
    """And wait for the page that it leads to."""
    page.evaluate("document.querySelector('main').dataset.old = 1")
    page.keyboard.press(key)
    page.wait_for_selector("main:not([data-old])")
