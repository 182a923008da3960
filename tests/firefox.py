"""Headless Firefox, driven over WebDriver BiDi. Playwright needs its own build of Firefox."""

import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from tenacity import retry, retry_if_exception_type, retry_if_result, stop_after_delay, wait_fixed
from websockets.sync.client import connect

PATIENCE = 60  # seconds
# Firefox's own requests, for updates and the like, go to no server.
PREFERENCES = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


class BrowserError(Exception):
    """A command failed, or an expression threw."""


class FirefoxTab:
    """One tab. `errors` holds what its pages have logged as errors."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        sent = next(self._ids)
        self._socket.send(json.dumps({"id": sent, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != sent:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        if message["type"] != "success":
            raise BrowserError(message)
        return message["result"]

    def open(self, path):
        self.send(
            "browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete"
        )

    def reload(self):
        """Firefox can report a reload as complete while it still shows the old page."""
        self.evaluate("window.beforeReload = true")
        self.send("browsingContext.reload", context=self.context, wait="complete")
        self.until("!window.beforeReload")

    def evaluate(self, expression):
        """The value of a JavaScript expression, in JSON's types."""
        outcome = self.send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.context},
            awaitPromise=False,
        )
        if outcome["type"] != "success":
            raise BrowserError(outcome)
        return json.loads(outcome["result"]["value"])

    def until(self, expression):
        """The expression's value, once it is true of a page that has loaded.

        While a page is being replaced, an element or the page itself can be missing.
        """
        loaded = f"document.readyState === 'complete' && ({expression})"
        return _once_true(lambda: self.evaluate(loaded))

    def click(self, selector):
        self.until(f"!!document.querySelector({selector!r})")
        self.evaluate(f"document.querySelector({selector!r}).click()")


@retry(
    retry=retry_if_result(lambda value: not value) | retry_if_exception_type(BrowserError),
    stop=stop_after_delay(PATIENCE),
    wait=wait_fixed(0.1),
    reraise=True,
)
def _once_true(check):
    return check()


@contextmanager
def firefox(profile):
    """A tab of the Firefox on PATH, with a new profile. The test is skipped if there is none."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    profile.mkdir()
    (profile / "user.js").write_text(PREFERENCES)
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        server = profile / "WebDriverBiDiServer.json"
        _once_true(lambda: process.poll() or (server.exists() and server.read_text()))
        if process.poll():
            pytest.skip(f"Firefox can't start here: it exited with {process.returncode}")
        port = json.loads(server.read_text())
        address = f"ws://127.0.0.1:{port['ws_port']}/session"
        with connect(address, proxy=None, max_size=None, open_timeout=PATIENCE) as socket:
            tab = FirefoxTab(socket)
            yield tab
            assert tab.errors == []
    finally:
        process.kill()
        process.wait()
