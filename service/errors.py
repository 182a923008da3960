"""The requests that the service turns down."""

from ..records import WhyktError


class Refusal(WhyktError):
    """Its message names the cause, and `status` is the HTTP status."""

    status = 422

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status or self.status


class Missing(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Busy(Refusal):
    status = 429
