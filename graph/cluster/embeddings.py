"""Vectors for workers, from this machine's index. So they need no embedder, and agree with it."""

import logging

from ...records import Bank, InputError
from ...retrieval.index import ExerciseIndex, document
from .job import Lent

_PIECEMEAL = 2  # times that one job is given just what it lacks, before every exercise is embedded


class Library:
    def __init__(self) -> None:
        self.banks: list[Bank] = []
        self.lent: Lent = {}  # replaced when it grows, since a shared object is sent only once
        self._indexes: dict[str, ExerciseIndex] = {}

    def lend(self, embedder: str, documents: list[str], misses: int) -> None:
        lent = self.lent.get(embedder, {})
        if isinstance(lent, InputError) or all(text in lent for text in documents):
            return
        if misses > _PIECEMEAL:
            documents = [*documents, *(document(each) for bank in self.banks for each in bank)]
        index = self._indexes.setdefault(embedder, ExerciseIndex(embedder))
        try:
            found = dict(index.holding(documents))
        except InputError as error:  # some models can do without; their warning stays on the worker
            logging.getLogger(__name__).warning("Ray's workers get no vectors: %s", error)
            found = error
        self.lent = {**self.lent, embedder: found}
