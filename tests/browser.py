"""Headless Chromium, for testing the pages that whykt writes."""

import base64
import gzip
import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@contextmanager
def chromium():
    """A window of the browser on PATH; the test is skipped if there is none.

    Pages open as its tabs, since each new window costs Chromium most of a second.
    """
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        window = browser.new_context()
        window.new_page()  # a window closes with its last tab
        yield window
        browser.close()


@contextmanager
def opened(browser, path, width=1280, height=900):
    """A page showing the file. It must log no error and request nothing but itself."""
    page, faults = browser.new_page(), []
    page.set_viewport_size({"width": width, "height": height})
    address = Path(path).resolve().as_uri()
    page.set_default_timeout(20_000)
    page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
        assert faults == []


def embedded(path):
    """A report's data, with `states` and the students' `pages` unpacked."""
    html = Path(path).read_text(encoding="utf-8")

    def part(name):
        return json.loads(re.search(f'id="{name}">(.*?)</script>', html)[1])

    def unpacked(text):
        return json.loads(gzip.decompress(base64.b64decode(text)))

    data = part("data")
    return data | {"states": unpacked(data["states"]), "pages": list(map(unpacked, part("pages")))}
