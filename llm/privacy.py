"""Keeps prompts from going anywhere that the user didn't name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def private() -> Iterator[None]:
    """Switch LangSmith tracing off in this thread or task, whatever the environment says."""
    from langsmith.run_helpers import tracing_context

    # LangChain no longer acts on these two, except to raise when they are set and tracing is off.
    for obsolete in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):
        os.environ.pop(obsolete, None)
    with tracing_context(enabled=False):
        yield
