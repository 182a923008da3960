"""The settings of a connection."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..utils.errors import InputError

_LEAST = {"temperature": 0, "concurrency": 1, "context_tokens": 1, "max_calls": 0, "repeat": 0}
_RESERVED = {"messages", "model", "stream"}


@dataclass(frozen=True)
class LLMOptions:
    """How to call a model. `None` leaves the choice to the back end.

    Attributes:
        base_url: The server for an `openai:` model that names none. It may end in `#VARIABLE`,
            the environment variable that holds the server's key.
        temperature: The sampling temperature.
        extra: Further request fields for a server. They override whykt's; None removes one.
        concurrency: How many calls to make at a time.
        timeout: Seconds of silence from a server before an attempt is given up.
        context_tokens: The most that a prompt and its reply may take together.
        max_calls: How many calls to pay for. Cached replies are free.
        cache: Whether to store replies and reuse them.
        repeat: Another number asks again, with another seed.
        seed: The seed for sampling.

    Example:
        >>> options = LLMOptions(base_url="https://example.org/v1#EXAMPLE_KEY", max_calls=500)
    """

    base_url: str | None = field(default=None, repr=False)  # may hold credentials, as may `extra`
    temperature: float = 0.0
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    concurrency: int | None = None
    timeout: float = 120.0
    context_tokens: int | None = None
    max_calls: int | None = None
    cache: bool = True
    repeat: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is not None and not least <= value < math.inf:
                raise InputError(f"{name.replace('_', ' ')} must be {least} or more, not {value}.")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"timeout must be a positive number of seconds, not {self.timeout}.")
        try:
            json.dumps({**self.extra})
        except (TypeError, ValueError):
            raise InputError('extra must be a JSON object, such as {"top_p": 0.9}.') from None
        if reserved := sorted(_RESERVED.intersection(self.extra)):
            raise InputError(f"extra can't set {', '.join(reserved)}: whykt does.")

    @property
    def sampling_seed(self) -> int:
        """One seed for each pair of `seed` and `repeat`."""
        return (self.seed + 1_000_003 * self.repeat) % 2**31
