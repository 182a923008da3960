"""Prometheus metrics. No label holds anything that a caller chose, so none names a student."""

import time
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# In seconds: from an answer to a refit.
_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    """The metrics of one application, in a `registry` of their own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "whykt_requests",
            "Requests that have ended.",
            ("method", "route", "status"),
            registry=registry,
        )
        self.durations = Histogram(
            "whykt_request_duration_seconds",
            "The time from a request to the end of its reply.",
            ("method", "route"),
            registry=registry,
            buckets=_BUCKETS,
        )
        self.in_progress = Gauge(
            "whykt_requests_in_progress", "Requests that have not ended.", registry=registry
        )
        self.answers = Counter("whykt_answers", "Answers that were stored.", registry=registry)


class MetricsMiddleware:
    """Counts and times every request, under its route's template.

    Args:
        app: The application behind it.
        metrics: Where to count.
    """

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, started = 500, time.perf_counter()  # an exception gets a 500 further out

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            with self._metrics.in_progress.track_inprogress():
                await self._app(scope, receive, send_and_note_status)
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(method, route, status).inc()
            self._metrics.durations.labels(method, route).observe(time.perf_counter() - started)
