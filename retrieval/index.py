"""The persistent Chroma index of exercise vectors."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from ..records import Exercise, InputError
from ..records.arrays import Floats
from ..records.home import cache_folder
from ..records.progress import progress
from .embedder import DEFAULT_EMBEDDER, Embedder
from .server import OnServer, ServerCollection, server_collection

if TYPE_CHECKING:
    from chromadb import Collection

_FORMAT = 1  # of documents and pooling
_BATCH = 32  # texts embedded between writes, so that Ctrl-C loses little
_READ = 5000  # Chroma refuses larger batches
# On unit vectors the inner product is the cosine, and Chroma stores them untouched.
_SPACE: Any = {"hnsw": {"space": "ip"}}

# From an embedder's name and documents to their vectors. A Ray worker gets its own this way.
Lender = Callable[[str, list[str]], Mapping[str, Floats]]
lender = ContextVar[Lender | None]("lender", default=None)


def document(exercise: Exercise) -> str:
    """The words to embed; empty when the exercise has only ids."""
    names = "; ".join(exercise.concepts) if exercise.has_named_concepts else ""
    return f"{names}\n{exercise.text}".strip()


class ExerciseIndex:
    """Vectors stored under a hash of their words, in one collection per embedder.

    So an edited exercise or another embedder can't be given a stale vector.
    """

    def __init__(self, embedder: str = DEFAULT_EMBEDDER, chroma: str | None = None) -> None:
        self._name = OnServer.at(embedder, chroma) if chroma else embedder
        self.embedder = Embedder(embedder)
        self._vectors: dict[str, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ExerciseIndex, (self._name,)  # without a loaded model

    def vectors(self, exercises: Sequence[Exercise]) -> Floats:
        """A unit vector an exercise, or zeros for one with no words."""
        documents = [document(exercise) for exercise in exercises]
        known = self.holding(documents)
        blank = np.zeros_like(next(iter(known.values()), [0]), dtype=np.float32)
        return np.array([known.get(text, blank) for text in documents], dtype=np.float32)

    def holding(self, documents: Sequence[str]) -> Mapping[str, Floats]:
        """Every vector fetched so far, with those of these documents."""
        if missing := sorted({text for text in documents if text and text not in self._vectors}):
            if lend := lender.get():
                self._vectors.update(lend(self._name, missing))
            elif isinstance(self._name, OnServer):
                name = f"whykt-v{_FORMAT}-{self.embedder.identity}"
                with server_collection(self._name.url, name, _SPACE) as collection:
                    self._load_or_embed(collection, missing)
            else:
                try:
                    self._fetch_from_disk(missing)
                except InputError:
                    raise
                except Exception as error:  # the index is only a cache
                    logging.getLogger(__name__).warning("Vectors are not being kept: %s", error)
                    self._vectors.update(zip(missing, self.embedder.embed(missing), strict=True))
        return self._vectors

    def _fetch_from_disk(self, documents: list[str]) -> None:
        import chromadb
        from chromadb.api.shared_system_client import SharedSystemClient
        from chromadb.errors import InternalError

        # Chroma's upgrades are one-way and it isn't safe across processes.
        version = ".".join(chromadb.__version__.split(".")[:2])
        folder = cache_folder("index") / f"v{_FORMAT}-chroma-{version}"
        with FileLock(f"{folder}.lock"):
            try:
                with self._collection(folder) as collection:
                    self._load_or_embed(collection, documents)
            except InternalError:  # damaged; it is only a cache
                SharedSystemClient.clear_system_cache()  # it holds on to the client that failed
                shutil.rmtree(folder)
                with self._collection(folder) as collection:
                    self._load_or_embed(collection, documents)

    def _load_or_embed(self, stored: "Collection | ServerCollection", documents: list[str]) -> None:
        for start in range(0, len(documents), _READ):
            self._load(stored, documents[start : start + _READ])
        new = sorted((text for text in documents if text not in self._vectors), key=len)
        for start in progress(range(0, len(new), _BATCH), "Embedding exercises"):
            batch = new[start : start + _BATCH]
            with self.embedder.precision_for(len(new)):
                vectors = self.embedder.embed(batch).astype(np.float32)
            stored.add(ids=[_key(text) for text in batch], embeddings=vectors)
            self._vectors.update(zip(batch, vectors, strict=True))
            # A vector's last bits depend on its batch, so every process uses the first one stored.
            self._load(stored, batch)

    def _load(self, stored: "Collection | ServerCollection", documents: list[str]) -> None:
        wanted = {_key(text): text for text in documents}
        found = stored.get(ids=list(wanted), include=["embeddings"])
        vectors = np.asarray(found["embeddings"], dtype=np.float32)
        self._vectors.update(zip(map(wanted.__getitem__, found["ids"]), vectors, strict=True))

    @contextmanager
    def _collection(self, folder: Path) -> Iterator["Collection"]:
        import chromadb
        from chromadb.config import Settings

        name = f"embedder-{self.embedder.identity}"
        client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
        with closing(client):  # pyright: ignore[reportArgumentType]
            yield client.get_or_create_collection(
                name, embedding_function=None, configuration=_SPACE
            )


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
