"""From a selector's name to the selector."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..records import Bank, InputError
from ..utils.errors import unknown
from ..utils.plugins import load_object
from ..utils.specs import keywords, split_settings
from .base import Custom, SelectFunction, Selector
from .embedder import DEFAULT_EMBEDDER
from .index import ExerciseIndex, document
from .informative import Informative
from .selectors import First, Random, Recent, Retrieval, Similar

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

# A runnable is a LangChain retriever, or anything else that takes a text and gives documents.
SelectorSpec: TypeAlias = "str | Selector | SelectFunction | Runnable[str, Any] | None"


def selector(
    spec: SelectorSpec, bank: Bank, seed: int = 0, embedder: str = DEFAULT_EMBEDDER
) -> Selector:
    """By default `retrieval` where there are words to embed, and `similar` elsewhere."""
    if not isinstance(spec, str | None):
        return _own(spec, "", bank)
    name, settings = split_settings(spec or "")
    if ":" in name:
        found = _own(load_object(name), str(spec), bank)
    else:
        found = _built_in(spec or "", bank, seed, embedder)
    if settings:
        found.name = ":".join([found.name, *map("=".join, settings.items())])
    return found


def _own(given: Any, spec: str, bank: Bank) -> Selector:
    """From a user's class, selector, function or retriever, with any settings in `spec`."""
    if isinstance(given, type):
        given, spec = given(**keywords(spec, given)), ""
    if callable(given) and not isinstance(given, Selector):
        function: Any = given
        return Custom(function, **keywords(spec, given, reserved=["k", "context"]))
    keywords(spec, lambda: None)  # an object takes no settings
    if isinstance(given, Selector):
        return given
    from .retriever import FromRetriever

    return Custom(FromRetriever(given, bank))


def _built_in(spec: str, bank: Bank, seed: int, embedder: str) -> Selector:
    def retrieval(
        recency: float = Retrieval.recency, half_life: float = Retrieval.half_life
    ) -> Selector:
        if not any(map(document, bank)):
            raise InputError(
                "Retrieval needs exercise text or concept names, and these records have only ids. "
                "Give them with --exercises, or use --select similar."
            )
        return Retrieval(ExerciseIndex(embedder), recency, half_life)

    def informative(among: str = "", candidates: int = Informative.candidates) -> Selector:
        if among == Informative.name:
            raise InputError(f"{spec}: another selector has to find the candidates.")
        return Informative(_built_in(among, bank, seed, embedder), candidates)

    makers: dict[str, Callable[..., Selector]] = {
        "first": First,
        "random": lambda: Random(seed),
        "recent": Recent,
        "similar": Similar,
        "retrieval": retrieval,
        "informative": informative,
    }
    name = split_settings(spec)[0] or ("retrieval" if any(map(document, bank)) else "similar")
    if name not in makers:
        raise unknown("selector", name, makers)
    return makers[name](**keywords(spec, makers[name]))


def is_seeded(spec: SelectorSpec) -> bool:
    """Whether the seed may change its picks. That of a user's own selector can't be known."""
    if not isinstance(spec, str):
        return spec is not None
    name, settings = split_settings(spec)
    return "random" in (name, settings.get("among")) or ":" in name
