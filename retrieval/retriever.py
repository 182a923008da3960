"""LangChain retrievers: whykt's own on the Chroma index, and a user's as a selector."""

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from pydantic import SkipValidation

from ..records import Answer, Bank, Exercise, InputError, Target
from .index import ExerciseIndex, document


def exercise_document(exercise: Exercise) -> Document:
    """An exercise as a LangChain document, for a vector store of your own.

    Example:
        >>> store.add_documents([exercise_document(each) for each in log.bank])  # doctest: +SKIP
    """
    return Document(document(exercise), id=exercise.id, metadata={"exercise": exercise.id})


class ExerciseRetriever(BaseRetriever):
    """Ranks `exercises` by their likeness to a text, with a query of the Chroma index.

    Each document's metadata has the `exercise`'s id and its cosine `similarity`.

    Example:
        >>> own = ExerciseRetriever(index=ExerciseIndex(), exercises=log.bank)  # doctest: +SKIP
        >>> own.invoke("adding fractions")[0].metadata  # doctest: +SKIP
    """

    index: ExerciseIndex
    exercises: SkipValidation[Sequence[Exercise]]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        documents = [exercise_document(exercise) for exercise in self.exercises]
        cosines = self.index.similarities(query, [each.page_content for each in documents])
        found = [each for each in documents if each.page_content in cosines]
        for each in found:
            each.metadata["similarity"] = cosines[each.page_content]
        return sorted(found, key=lambda each: -each.metadata["similarity"])


class FromRetriever:
    """Selects a student's answers to the exercises that a retriever ranks highest for the target.

    The retriever is given the target's words, and never sees the student. A document names its
    exercise in `metadata["exercise"]`, or else in its id.
    """

    def __init__(self, retriever: object, bank: Bank) -> None:
        if not isinstance(retriever, Runnable):
            kind = type(retriever).__name__
            raise InputError(f"A selector is a name, a function or a retriever; not a {kind}.")
        self._retriever, self.__name__ = retriever, retriever.get_name()
        self._exercises = frozenset(bank.codes)

    def __call__(self, past: Sequence[Answer], target: Target, k: int) -> list[Answer]:
        if not (past and k):
            return []
        found = self._retriever.invoke(document(target.exercise) or target.exercise.id)
        ranks = {name: rank for rank, name in enumerate(self._exercise_ids(found))}
        answers = [answer for answer in past if answer.exercise.id in ranks]
        return sorted(answers, key=lambda each: (ranks[each.exercise.id], -each.number))[:k]

    def _exercise_ids(self, found: Any) -> list[str]:
        """In order. A store's own ids for its documents would match no answer, so they fail."""
        documents = found if isinstance(found, list | tuple) else [found]
        names = []
        for each in documents:
            if isinstance(each, Document) and "exercise" in each.metadata:
                names.append(str(each.metadata["exercise"]))
            elif isinstance(each, Document) and each.id in self._exercises:
                names.append(str(each.id))
        if documents and not names:
            raise InputError(
                f'The retriever {self.__name__} must give Documents with metadata["exercise"].'
            )
        return list(dict.fromkeys(names))
