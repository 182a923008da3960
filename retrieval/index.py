"""The persistent Chroma index of exercise vectors."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from ..records import Exercise
from ..records.arrays import Floats
from ..records.home import cache_folder
from ..records.progress import progress
from .embedder import DEFAULT_EMBEDDER, Embedder

if TYPE_CHECKING:
    from chromadb import Collection

_FORMAT = 1  # of documents and pooling
_BATCH = 32  # texts embedded between writes, so that Ctrl-C loses little
_READ = 5000  # Chroma refuses larger batches


def document(exercise: Exercise) -> str:
    """The words to embed; empty when the exercise has only ids."""
    names = "; ".join(exercise.concepts) if exercise.has_named_concepts else ""
    return f"{names}\n{exercise.text}".strip()


class ExerciseIndex:
    """Vectors stored under a hash of their words, in one collection per embedder.

    So an edited exercise or another embedder can't be given a stale vector.
    """

    def __init__(self, embedder: str = DEFAULT_EMBEDDER) -> None:
        self.embedder = Embedder(embedder)
        self._vectors: dict[str, Floats] = {}

    def vectors(self, exercises: Sequence[Exercise]) -> Floats:
        """A unit vector an exercise, or zeros for one with no words."""
        documents = [document(exercise) for exercise in exercises]
        if missing := sorted({text for text in documents if text and text not in self._vectors}):
            self._fetch(missing)
        blank = np.zeros_like(next(iter(self._vectors.values()), [0]), dtype=np.float32)
        return np.array([self._vectors.get(text, blank) for text in documents], dtype=np.float32)

    def _fetch(self, documents: list[str]) -> None:
        import chromadb
        from chromadb.api.shared_system_client import SharedSystemClient
        from chromadb.errors import InternalError

        # Chroma's upgrades are one-way and it isn't safe across processes.
        version = ".".join(chromadb.__version__.split(".")[:2])
        folder = cache_folder("index") / f"v{_FORMAT}-chroma-{version}"
        with FileLock(f"{folder}.lock"):
            try:
                self._load_or_embed(folder, documents)
            except InternalError:  # damaged; it is only a cache
                SharedSystemClient.clear_system_cache()  # it holds on to the client that failed
                shutil.rmtree(folder)
                self._load_or_embed(folder, documents)

    def _load_or_embed(self, folder: Path, documents: list[str]) -> None:
        with self._collection(folder) as collection:
            for start in range(0, len(documents), _READ):
                wanted = {_key(text): text for text in documents[start : start + _READ]}
                found = collection.get(ids=list(wanted), include=["embeddings"])
                vectors = np.asarray(found["embeddings"], dtype=np.float32)
                self._vectors.update(
                    zip(map(wanted.__getitem__, found["ids"]), vectors, strict=True)
                )
            new = sorted((text for text in documents if text not in self._vectors), key=len)
            for start in progress(range(0, len(new), _BATCH), "Embedding exercises"):
                batch = new[start : start + _BATCH]
                vectors = self.embedder.embed(batch).astype(np.float32)
                collection.upsert(ids=[_key(text) for text in batch], embeddings=vectors)
                self._vectors.update(zip(batch, vectors, strict=True))

    @contextmanager
    def _collection(self, folder: Path) -> Iterator["Collection"]:
        import chromadb
        from chromadb.config import Settings

        name = f"embedder-{self.embedder.identity}"
        client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
        with closing(client):  # pyright: ignore[reportArgumentType]
            # On unit vectors the inner product is the cosine, and Chroma stores them untouched.
            yield client.get_or_create_collection(
                name, embedding_function=None, configuration={"hnsw": {"space": "ip"}}
            )


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
