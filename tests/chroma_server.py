"""A real `chroma run`, on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from ray_nodes import free_port


@contextmanager
def chroma_run(folder):
    """Gives its URL and its process."""
    run = [Path(sys.executable).with_name("chroma"), "run", "--host", "127.0.0.1", "--path", "."]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "ANONYMIZED_TELEMETRY": "False"}
    port = free_port()
    process = subprocess.Popen(
        [*run, "--port", str(port)], cwd=folder, env=env, stdout=subprocess.DEVNULL
    )
    try:
        while not _answers(url := f"http://127.0.0.1:{port}"):
            assert process.poll() is None
            time.sleep(0.1)
        yield url, process
    finally:
        process.kill()
        process.wait()


def _answers(url):
    try:
        return httpx.get(f"{url}/api/v2/heartbeat", trust_env=False).is_success
    except httpx.TransportError:
        return False
