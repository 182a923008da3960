"""Keeps prompts and states from LangSmith, whatever variables are left in the user's shell.

Nothing here changes the environment, or the tracing of the program that whykt runs in.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from langchain_core.callbacks import BaseCallbackHandler
    from langgraph.pregel import Pregel
    from langsmith import Client

Graph = TypeVar("Graph", bound="Pregel[Any, Any, Any, Any]")

_OBSOLETE_VARIABLES = ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER")


@contextmanager
def private() -> Iterator[None]:
    """Switch LangSmith tracing off in this thread or task, until the block ends.

    Example:
        >>> with private():
        ...     graph.invoke(state)  # doctest: +SKIP
    """
    from langsmith import tracing_context

    with ExitStack() as stack:
        stack.enter_context(tracing_context(enabled=False))
        if any(map(os.environ.get, _OBSOLETE_VARIABLES)):
            # With one of these set, LangChain raises unless it has a tracer. This one is mute.
            from langchain_core.tracers.context import tracing_v2_enabled

            stack.enter_context(tracing_v2_enabled(client=_offline_client()))
        yield


def private_graph(graph: Graph) -> Graph:
    """A copy of a compiled graph that LangSmith's variables don't trace, whoever runs it.

    LangChain adds its tracer only to a run that has none, so the copy carries one that ignores
    every event. A tracer that the caller passes, or that a parent graph has, still sees the run.

    Args:
        graph: What `StateGraph.compile` returned.

    Example:
        >>> graph = private_graph(builder.compile())  # doctest: +SKIP
    """
    return graph.with_config(callbacks=[_idle_tracer()])


@cache
def _offline_client() -> "Client":
    from langsmith import Client

    class OfflineClient(Client):
        def create_run(self, *args: Any, **kwargs: Any) -> None:
            """Send nothing."""

        def update_run(self, *args: Any, **kwargs: Any) -> None:
            """Send nothing."""

    # Without batching there is no background thread, which would ask the server for its version.
    return OfflineClient(api_key="none", auto_batch_tracing=False)


@cache
def _idle_tracer() -> "BaseCallbackHandler":
    from langchain_core.tracers import LangChainTracer

    class IdleTracer(LangChainTracer):
        ignore_agent = ignore_chain = ignore_chat_model = ignore_llm = True  # pyright: ignore
        ignore_custom_event = ignore_retriever = ignore_retry = True  # pyright: ignore

    return IdleTracer(client=_offline_client())
