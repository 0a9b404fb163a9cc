"""A headless browser on `judgeflow review`: Chromium, or the Firefox that JUDGEFLOW_TEST_FIREFOX names."""

import json
import os
import re
import shutil
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import sync_playwright

from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ReviewOptions
from judgeflow.web.server import listening

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = os.environ.get("JUDGEFLOW_TEST_FIREFOX")
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_READING_MS = 330  # the page takes no answer sooner than a trace can be read


@contextmanager
def launched():
    if not (FIREFOX or CHROMIUM):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        if FIREFOX:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


@contextmanager
def reviewing(user, port=0, **options):
    """The app on a thread of this process, which saves its imports. Yields the start-up link."""
    with listening(Workspace(user.folder), ReviewOptions(port=port, **options)) as (server, listener, link):
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield link
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def reviewing_until_killed(user, options="--port 0"):
    with user.start(f"review --json {options}") as server:
        try:
            lines = [server.stdout.readline() for _ in range(3)]
            assert lines[0], server.stderr.read()
            yield json.loads("".join(lines))["url"]
        finally:
            server.kill()


def port_of(link):
    return urlsplit(link).port


def at(link, path):
    return f"http://127.0.0.1:{port_of(link)}{path}"


@contextmanager
def client(link):
    """For what needs no script: it has followed the link, and keeps its cookies."""
    origin = at(link, "")
    with httpx.Client(base_url=origin, headers={"Origin": origin}, follow_redirects=True, trust_env=False) as found:
        found.timeout = 60
        found.get(link).raise_for_status()
        yield found


def shown(page):
    return json.loads(page.get_attribute("#answer", "data-trace"))


def read(page):
    page.wait_for_timeout(_READING_MS)


@contextmanager
def moving_on(page):
    """Waits for the page that the action leads to."""
    read(page)
    page.evaluate("document.querySelector('main').dataset.old = 1")
    yield
    page.wait_for_selector("main:not([data-old])")
    page.wait_for_load_state()


def press(page, key):
    with moving_on(page):
        page.keyboard.press(key)


def follow(page, text):
    """By keyboard."""
    page.bring_to_front()
    page.locator("main :is(a, button)", has_text=re.compile(re.escape(text))).first.focus()
    press(page, "Enter")


def write_note(page, text):
    page.keyboard.press("n")
    page.keyboard.insert_text(text)
    page.keyboard.press("Escape")


def refused(page, key):
    read(page)
    page.keyboard.press(key)
    return page.wait_for_selector("#failure:not([hidden])").inner_text()
