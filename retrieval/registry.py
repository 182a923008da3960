"""From a selector's name to the selector."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..records import Bank, InputError
from ..utils.errors import unknown
from ..utils.plugins import load_object
from .embedder import DEFAULT_EMBEDDER
from .index import ExerciseIndex, document
from .selectors import Custom, First, Random, Recent, Retrieval, SelectFunction, Selector, Similar

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

# A runnable is a LangChain retriever, or anything else that takes a text and gives documents.
SelectorSpec: TypeAlias = "str | Selector | SelectFunction | Runnable[str, Any] | None"


def selector(
    spec: SelectorSpec, bank: Bank, seed: int = 0, embedder: str = DEFAULT_EMBEDDER
) -> Selector:
    """By default `retrieval` where there are words to embed, and `similar` elsewhere."""
    if isinstance(spec, str) and ":" in spec:
        loaded = load_object(spec)
        spec = loaded() if isinstance(loaded, type) else loaded
    if isinstance(spec, Selector):
        return spec
    if callable(spec):
        return Custom(spec)
    if not isinstance(spec, str | None):
        from .retriever import FromRetriever

        return Custom(FromRetriever(spec, bank))
    has_words = any(map(document, bank))
    if spec == "retrieval" and not has_words:
        raise InputError(
            "Retrieval needs exercise text or concept names, and these records have only ids. "
            "Give them with --exercises, or use --select similar."
        )
    built_in: dict[str, Callable[[], Selector]] = {
        "first": First,
        "random": lambda: Random(seed),
        "recent": Recent,
        "similar": Similar,
        "retrieval": lambda: Retrieval(ExerciseIndex(embedder)),
    }
    name = spec or ("retrieval" if has_words else "similar")
    if name not in built_in:
        raise unknown("selector", name, built_in)
    return built_in[name]()
