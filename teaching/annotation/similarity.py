"""Vectors whose dot products say how alike two exercises are, in text and in answers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.utils.extmath import randomized_svd

from ...records import Exercise, Log
from ...records.exercise import has_words
from ...retrieval.index import ExerciseIndex
from ...utils.arrays import Floats, Ints, Mask

CJK = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no spaces between words
_TOKEN = re.compile(rf"[{CJK}]|[^\W_{CJK}]+|[^\w\s]")
_TEXT_RANK = 256
_ANSWER_RANK = 64
_SESSION_GAP = 1800  # seconds
_NOISE_MARGIN = 1.03  # so that in a large class a slight misfit of the Rasch model is no topic
_SIMULATIONS = 15
_LEAST_Z = 4  # standard deviations above the simulations' mean
_RESIDUAL_WEIGHT = 0.25  # beside sessions; every other view has 1


@dataclass(frozen=True)
class ExerciseVectors:
    """A row for each exercise. Each row has unit length, or is zero where there is no evidence.

    Attributes:
        exercises: Sorted by text and answers, so that ids and file order affect nothing.
        embeddings: The embedder's vectors for the texts, as they are.
        text: From the embeddings and TF-IDF.
        answers: From residual correlations, and from being answered in the same session.
        combined: From all of these.
    """

    exercises: tuple[Exercise, ...]
    embeddings: Floats
    text: Floats
    answers: Floats
    combined: Floats

    @classmethod
    def of(cls, log: Log, index: ExerciseIndex) -> "ExerciseVectors":
        order = _content_order(log)
        exercises = tuple(log.bank[code] for code in order)
        texts = [exercise.text.strip() for exercise in exercises]
        if len({re.sub(r"\d+", "", text) for text in texts if text}) < 2:
            texts = [""] * len(texts)  # "Question 1" and "Question 2" are only ids
        embeddings = embed(texts, index)
        text = [_standardized(view) for view in (embeddings, _tfidf(texts))]
        answers = _answer_views(log, np.argsort(order), np.hstack(text))
        joined = (unit_rows(np.hstack(views)) for views in (text, answers, text + answers))
        return cls(exercises, embeddings, *joined)


@dataclass(frozen=True)
class Tags:
    """The concepts of some exercises.

    Attributes:
        names: The concepts, sorted.
        matrix: Exercises by concepts, with 1 for each tag.
        tagged: Whether each exercise has any.
    """

    names: list[str]
    matrix: sparse.csr_array
    tagged: Mask

    @classmethod
    def of(cls, exercises: Sequence[Exercise]) -> "Tags":
        concepts, binarizer = (
            [e.concepts for e in exercises],
            MultiLabelBinarizer(sparse_output=True),
        )
        matrix = sparse.csr_array(binarizer.fit_transform(concepts), dtype=np.float32)
        return cls(binarizer.classes_.tolist(), matrix, np.array(list(map(bool, concepts))))

    @property
    def worded_names(self) -> list[str]:
        """The names, with an empty one for each that is only an id."""
        return [name if has_words(name) else "" for name in self.names]

    def mentions(self, exercises: Sequence[Exercise]) -> Floats:
        """Exercises by concepts: how much of the name is in the text, weighting rare words more."""
        names, texts = self.worded_names, [exercise.text for exercise in exercises]
        if not any(names):
            return np.zeros((len(texts), len(names)), np.float32)
        vectorizer = TfidfVectorizer(analyzer=_name_terms, binary=True)  # pyright: ignore[reportArgumentType]
        matrix = sparse.csr_array(vectorizer.fit_transform(names + texts), dtype=np.float32)
        shares = (matrix[len(names) :] > 0) @ (matrix[: len(names)] ** 2).T
        return (shares**2).toarray()


def _name_terms(text: str) -> list[str]:
    return [token for token in tokens(text) if token.isalnum()]


def embed(texts: Sequence[str], index: ExerciseIndex) -> Floats:
    """The cached embedding of each text, or zeros for an empty one."""
    known = index.holding(texts)
    blank = np.zeros(max((len(known[text]) for text in texts if text), default=0))
    return np.array([known[text] if text else blank for text in texts], np.float32)


def has_evidence(vectors: Floats) -> Mask:
    return np.count_nonzero(vectors, axis=1) > 0


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 1e-6, lengths, np.inf)


def tokens(text: str) -> list[str]:
    """Words, symbols and Chinese characters, in lower case and without plural endings."""
    found = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    return [_singular(token) for token in found]


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith("ss"):
        return word
    return re.sub(r"(?<=ss|sh|ch|.x)es$|s$", "", re.sub("ies$", "y", word))


def _content_order(log: Log) -> Ints:
    """The bank's codes, sorted by text and then by a hash of who answered, when and how."""
    rows = pd.DataFrame({"student": log.student, "time": log.time, "credit": log.credit})
    hashes = np.zeros(len(log.bank), np.uint64)
    np.add.at(hashes, log.exercise, pd.util.hash_pandas_object(rows, index=False).to_numpy())
    keys = [(each.text, key, each.concepts) for each, key in zip(log.bank, hashes, strict=True)]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), int)


def _text_terms(text: str) -> list[str]:
    found = tokens(text)
    return found + [" ".join(pair) for pair in pairwise(found)]


def _tfidf(texts: Sequence[str]) -> Floats:
    """Latent semantic analysis of the tokens, and pairs of them, that several texts have."""
    vectorizer = TfidfVectorizer(analyzer=_text_terms, sublinear_tf=True, min_df=2)  # pyright: ignore[reportArgumentType]
    try:
        return _components(vectorizer.fit_transform(texts), _TEXT_RANK)
    except ValueError:  # no token recurs
        return np.zeros((len(texts), 0), np.float32)


def _components(matrix: sparse.csr_array, rank: int) -> Floats:
    """The rows' coordinates on the leading singular vectors, once scaled to unit length."""
    left, values, _ = randomized_svd(normalize(matrix), rank, random_state=0)
    return (left * values).astype(np.float32)


def _standardized(view: Floats) -> Floats:
    """Centred, and scaled so that every view's similarities have the same spread."""
    present = has_evidence(view)
    if present.sum() < 2:
        return view[:, :0]
    view = unit_rows(np.where(present[:, None], view - view[present].mean(axis=0), 0))
    spread = np.linalg.norm(view.T @ view) / float(present.sum())
    return view / np.sqrt(spread) if spread else view


def _answer_views(log: Log, row_of: Ints, text: Floats) -> list[Floats]:
    """The factors of the residuals and of the sessions, from first attempts."""
    size, random = len(row_of), np.random.default_rng(0)
    first = np.flatnonzero(~log.again)
    if not len(first):
        return [text[:, :0]]
    first = first[np.lexsort((row_of[log.exercise[first]], log.student[first]))]
    student, exercise = log.student[first], row_of[log.exercise[first]]

    def matrix(values: Floats, rows: Ints, columns: Ints) -> sparse.csr_array:
        return sparse.csr_array((values, (rows, columns)), (size, columns.max() + 1))

    def residuals(credit: Floats) -> sparse.csr_array:
        return matrix(_fit_rasch(student, exercise, credit)[1], exercise, student)

    chance, _ = _fit_rasch(student, exercise, log.credit[first])
    simulated = (residuals(1.0 * random.binomial(1, chance)) for _ in range(_SIMULATIONS))
    residual = _factors(residuals(log.credit[first]), simulated)

    new_session = log.position == 0
    if log.clock != "order":  # without times, the rows' order may be only that of the file
        new_session[1:] |= np.diff(log.time) > _SESSION_GAP
    session, ones = np.cumsum(new_session)[first], np.ones(len(first))
    shuffled = (matrix(ones, random.permutation(exercise), session) for _ in range(_SIMULATIONS))
    together = _factors(matrix(ones, exercise, session), shuffled, skip=1)
    # A session may mix topics, so sessions count only if the texts or the residuals agree.
    if not any(_agree(together, other) for other in (text, residual)):
        return [residual]
    return [residual * _RESIDUAL_WEIGHT**0.5, together]


def _fit_rasch(student: Ints, exercise: Ints, credit: Floats) -> tuple[Floats, Floats]:
    """Each answer's chance under a Rasch model that knows no tags, and its residual.

    The residual has its exercise's linear trend in ability removed, since exercises that merely
    discriminate alike would otherwise correlate.
    """
    ease, ability = np.zeros(exercise.max() + 1), np.zeros(student.max() + 1)
    for _ in range(10):
        for effect, index, precision in ((ease, exercise, 0.25), (ability, student, 1.0)):
            chance = expit(ease[exercise] + ability[student])
            gradient = np.bincount(index, credit - chance) - precision * effect
            effect += gradient / (np.bincount(index, chance * (1 - chance)) + precision)
    chance = expit(ease[exercise] + ability[student])
    trend = ability[student] * chance * (1 - chance)
    slope = np.bincount(exercise, trend * (credit - chance)) / (
        np.bincount(exercise, trend**2) + 0.1
    )
    return chance, credit - chance - slope[exercise] * trend


def _factors(observed: sparse.csr_array, null: Iterable[sparse.csr_array], skip: int = 0) -> Floats:
    """The components of `observed`, each less the noise, or none if it is like the `null` ones.

    This is Horn's parallel analysis. It leaves out of the test the first `skip` components.
    """
    components = _components(observed, _ANSWER_RANK)
    variances = (components**2).sum(axis=0)
    if len(variances) <= skip:
        return components[:, :0]
    largest = [(_components(each, skip + 1)[:, skip] ** 2).sum() for each in null]
    if not _exceeds(variances[skip] / _NOISE_MARGIN, largest):
        return components[:, :0]
    answered = np.diff(observed.indptr) > 0
    noise = max(
        1, answered.sum() / (observed.indices.max() + 1)
    )  # the mean variance of a component
    strong = variances > noise
    shrunk = components[:, strong] * np.sqrt(1 - noise / variances[strong])
    return _standardized(shrunk * answered[:, None])


def _agree(first: Floats, second: Floats) -> bool:
    """Mantel's permutation test, of whether exercises alike in one view are so in the other."""
    random = np.random.default_rng(0)
    shuffled = [np.linalg.norm(random.permutation(first).T @ second) for _ in range(_SIMULATIONS)]
    return _exceeds(np.linalg.norm(first.T @ second), shuffled)


def _exceeds(value: float | np.floating, null: Sequence[np.floating]) -> bool:
    return bool(value > np.mean(null) + _LEAST_Z * np.std(null, ddof=1))
