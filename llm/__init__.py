"""Chat back ends, with their cache and budget. Heavy libraries load when they are first needed."""

from .cache import ReplyStore, clear_cache, erase_replies
from .chat import BudgetSpent, CallFailed, Chat, ContextOverflow, Prompt, Reply, ServerDown
from .concurrency import map_concurrently
from .options import LLMOptions
from .privacy import private, private_graph
from .specs import LLMSpec, connect, without_credentials

__all__ = [
    "BudgetSpent",
    "CallFailed",
    "Chat",
    "ContextOverflow",
    "LLMOptions",
    "LLMSpec",
    "Prompt",
    "Reply",
    "ReplyStore",
    "ServerDown",
    "clear_cache",
    "connect",
    "erase_replies",
    "map_concurrently",
    "private",
    "private_graph",
    "without_credentials",
]
