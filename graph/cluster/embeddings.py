"""Vectors for workers, from the caller's index. So workers need no embedder, and agree with it.

A job that lacks a vector ends with `MissingVectors`. The caller adds the vector to its
`WorkerVectors`, and sends the job again.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ...records import Bank, InputError
from ...retrieval.index import ExerciseIndex, document, vector_source
from ...utils.arrays import Floats

_MISSES_BEFORE_EMBEDDING_ALL = 2  # until then, a job is given only the vectors that it asks for

# For each embedder, the vectors of some documents or the reason why it can't be loaded.
VectorsByEmbedder = Mapping[str, Mapping[str, Floats] | InputError]


class MissingVectors(BaseException):
    """Ends a job that lacks vectors. It is no `Exception`, so that the job can't catch it."""

    def __init__(self, embedder: str, documents: list[str]) -> None:
        super().__init__(embedder, documents)
        self.embedder = embedder
        self.documents = documents


class WorkerVectors:
    """The vectors that workers have asked for so far.

    Attributes:
        banks: The exercises that jobs may ask about.
        vectors: What to send with each job. It is replaced when it grows, never changed, since
            a shared object is sent only once.
    """

    def __init__(self) -> None:
        self.banks: list[Bank] = []
        self.vectors: VectorsByEmbedder = {}
        self._indexes: dict[str, ExerciseIndex] = {}

    def add(self, missing: MissingVectors, misses: int) -> None:
        """Fetch or embed the vectors that a job lacked.

        Args:
            missing: What the job ended with.
            misses: How many times that job has ended so.
        """
        embedder, documents = missing.embedder, missing.documents
        known = self.vectors.get(embedder, {})
        if isinstance(known, InputError) or all(text in known for text in documents):
            return
        if misses > _MISSES_BEFORE_EMBEDDING_ALL:
            documents = [*documents, *(document(each) for bank in self.banks for each in bank)]
        index = self._indexes.setdefault(embedder, ExerciseIndex(embedder))
        try:
            found = dict(index.holding(documents))
        except InputError as error:  # some models can do without; their warning stays on the worker
            logging.getLogger(__name__).warning("Ray's workers get no vectors: %s", error)
            found = error
        self.vectors = {**self.vectors, embedder: found}


@contextmanager
def using_vectors(vectors: VectorsByEmbedder) -> Iterator[None]:
    """On a worker, make every `ExerciseIndex` read these vectors and embed nothing."""

    def look_up(embedder: str, documents: list[str]) -> dict[str, Floats]:
        known = vectors.get(embedder, {})
        if isinstance(known, InputError):
            raise InputError(*known.args)
        if any(text not in known for text in documents):
            raise MissingVectors(embedder, documents)
        return {text: known[text] for text in documents}

    token = vector_source.set(look_up)
    try:
        yield
    finally:
        vector_source.reset(token)
