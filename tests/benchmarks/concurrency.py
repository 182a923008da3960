"""Times 16 calls at a time against one, on a 200 ms mock. Fails below 10 times faster."""

import os
import sys
import tempfile
import time
from pathlib import Path

from whykt.llm import LLMOptions, Prompt, connect, map_concurrently

sys.path.insert(0, str(Path(__file__).parents[1]))
from mock_server import RIGHT, MockServer

CALLS = 160


def respond(body):
    time.sleep(0.2)
    return RIGHT


def seconds(url, concurrency):
    """With the cache on and empty, and the libraries already imported."""
    chat = connect(f"openai:mock-{concurrency}@{url}", LLMOptions(concurrency=concurrency))
    warm_up, *prompts = (Prompt("", str(n), ("right", "wrong")) for n in range(CALLS + 1))
    chat.ask(warm_up)
    start = time.perf_counter()
    list(map_concurrently(chat.ask, prompts, chat.concurrency))
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, MockServer(respond) as server:
        os.environ["WHYKT_HOME"] = home
        one, many = seconds(server.url, 1), seconds(server.url, 16)
    print(f"{CALLS} calls: {one:.1f} s singly, {many:.1f} s 16 at a time, {one / many:.1f} times")
    sys.exit(one / many < 10)
