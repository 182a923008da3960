"""The persistent Chroma index of exercise vectors."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from filelock import FileLock

from ..records import Exercise, InputError, WhyktError
from ..utils.arrays import Floats
from ..utils.home import cache_folder
from ..utils.progress import progress
from .embedder import DEFAULT_EMBEDDER, Embedder
from .server import OnServer, server_collection

if TYPE_CHECKING:
    from chromadb import Collection

_FORMAT = 1  # of documents and pooling
_BATCH = 32  # texts embedded between writes, so that Ctrl-C loses little
_READ = 5000  # Chroma refuses larger batches
# On unit vectors the inner product is the cosine, and Chroma stores them untouched.
_SPACE: Any = {"hnsw": {"space": "ip"}}

# From an embedder's name and documents to their vectors. A Ray worker gets its own this way.
VectorSource = Callable[[str, list[str]], Mapping[str, Floats]]
vector_source = ContextVar[VectorSource | None]("vector_source", default=None)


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
        if missing := self._missing(documents):
            if source := vector_source.get():
                self._vectors.update(source(self._name, missing))
            else:
                self._with_collection(lambda stored: self._load_or_embed(stored, missing))
        if missing := self._missing(documents):  # the index can't be used
            self._vectors.update(zip(missing, self.embedder.embed(missing), strict=True))
        return self._vectors

    def similarities(self, query: str, documents: Sequence[str]) -> dict[str, float]:
        """The cosine of each of `documents` to the text `query`, from a query of Chroma."""
        texts = {_key(text): text for text in documents if text}
        if not (query and texts):
            return {}
        found: dict[str, float] = {}

        def search(stored: "Collection") -> None:
            self._load_or_embed(stored, sorted({query, *texts.values()}))
            keys, vector = list(texts), self._vectors[query][None]
            for start in range(0, len(keys), _READ):
                batch = keys[start : start + _READ]
                hits = stored.query(vector, ids=batch, n_results=len(batch), include=["distances"])
                for key, distance in zip(
                    hits["ids"][0], (hits["distances"] or [[]])[0], strict=True
                ):
                    found[texts[key]] = 1 - distance

        self._with_collection(search)
        # The search is approximate, so in a large collection it may pass over a few.
        missed = [text for text in texts.values() if text not in found]
        vectors = self.holding([query, *missed])
        return found | {text: float(vectors[text] @ vectors[query]) for text in missed}

    def _missing(self, documents: Sequence[str]) -> list[str]:
        return sorted({text for text in documents if text and text not in self._vectors})

    def _with_collection(self, work: Callable[["Collection"], None]) -> None:
        """Do some work on the collection. One on disk is only a cache, so it may be left undone."""
        identity = self.embedder.identity
        if isinstance(self._name, OnServer):
            with server_collection(
                self._name.url, f"whykt-v{_FORMAT}-{identity}", _SPACE
            ) as stored:
                return work(stored)
        from chromadb.errors import ChromaError

        for _ in range(2):  # a damaged one is deleted, and the second try makes a new one
            try:
                with _local_collection(f"embedder-{identity}") as stored:
                    return work(stored)
            except InputError:
                raise
            except (ChromaError, WhyktError, OSError) as error:
                cause = error
        logging.getLogger(__name__).warning("Exercises' vectors are not being kept: %s", cause)  # pyright: ignore

    def _load_or_embed(self, stored: "Collection", documents: list[str]) -> None:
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

    def _load(self, stored: "Collection", documents: list[str]) -> None:
        wanted = {_key(text): text for text in documents}
        found = stored.get(ids=list(wanted), include=["embeddings"])
        vectors = np.asarray(found["embeddings"], dtype=np.float32)
        self._vectors.update(zip(map(wanted.__getitem__, found["ids"]), vectors, strict=True))


@contextmanager
def _local_collection(name: str) -> Iterator["Collection"]:
    """Chroma isn't safe across processes, so it is open only under a lock."""
    import chromadb
    from chromadb.config import Settings
    from chromadb.errors import InternalError

    # Chroma's upgrades are one-way, so each of its versions has a folder.
    version = ".".join(chromadb.__version__.split(".")[:2])
    root, prefix = cache_folder("index"), f"v{_FORMAT}-chroma-{version}"
    with FileLock(root / f"{prefix}.lock"):
        # Chroma remembers a path that failed to open, so a rebuilt index takes a new one.
        known = [*root.glob(f"{prefix}/"), *root.glob(f"{prefix}-*/")]
        folder = known[0] if known else root / f"{prefix}-{uuid4().hex[:8]}"
        try:
            client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
            with closing(client):  # pyright: ignore[reportArgumentType]
                yield client.get_or_create_collection(
                    name, embedding_function=None, configuration=_SPACE
                )
        except InternalError:
            shutil.rmtree(folder)
            raise


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
