"""A scriptable OpenAI-compatible server on loopback.

    with MockServer(lambda body: "right") as server:
        connect(f"openai:mock@{server.url}").ask(prompt)
        server.requests  # the bodies received

`respond(body)` returns the reply's text, or a `completion(...)`, an `error(...)`, DROP or HANG.
Plain text has no logprobs, so a label in it is followed by a request for percentages; RIGHT isn't.
"""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()  # close the connection without a word
HANG = object()  # say nothing until the server stops


@dataclass
class Response:
    body: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, top=None, finish="stop", tokens=1, **message):
    """A reply. `top` maps the candidates for its first token to their probabilities."""
    choice = {"index": 0, "finish_reason": finish}
    choice["message"] = {"role": "assistant", "content": text, **message}
    if top:
        ranked = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
        choice["logprobs"] = {"content": [{**ranked[0], "top_logprobs": ranked}]}
    usage = {"prompt_tokens": 10, "completion_tokens": tokens, "total_tokens": 10 + tokens}
    return Response({"id": "1", "model": "mock-v1", "choices": [choice], "usage": usage})


RIGHT = completion("right", {"right": 0.8, "wrong": 0.2})  # a label with its logprobs


def error(status, message="failed", code=None, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Response({"error": {"message": message, "code": code}}, status, headers)


def in_turn(*responses):
    """A `respond` that gives these in order, and the last from then on."""
    waiting = list(responses)
    return lambda body: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.paths = [], [], []
        self.stopping = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ValueError):
            body = json.loads(body)
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        response = self.server.respond(body)
        if response is HANG:
            self.server.stopping.wait()
        elif response is not DROP:
            with suppress(ConnectionError):  # the client gave up
                self._send(completion(response) if isinstance(response, str) else response)

    do_GET = do_PATCH = do_POST

    def _send(self, response):
        body = response.body
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
