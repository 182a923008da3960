"""Fitting models without the students whom they will predict. Traces and evaluations share this."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from .. import models
from ..models import KnowledgeFilter, Predictor
from ..models.code.okt.checkpoints import clear_checkpoints
from ..models.evidence.model import EvidenceModel
from ..nodes.tasks.predictors import fitted_model, new_predictor, simplest_predictor
from ..records import Log, WhyktError
from ..records.folds import student_folds
from ..retrieval import Cohort
from ..utils.arrays import Ints
from ..utils.home import cache_folder
from ..utils.progress import progress
from .cluster import Workers
from .settings import Settings

WORTH_KEEPING = 20_000  # answers; a smaller cohort is fitted in about the time that a load takes
_KEPT_FILES = 20
_FITTED_ANSWERS = 40_000  # in all the folds of a class, which sets how many there are
_USUAL_FOLDS = 5
# A model gains next to nothing from more answers than these, in all and for each exercise.
_AMPLE_ANSWERS, _AMPLE_BY_EXERCISE = 200_000, 200


@dataclass(frozen=True, eq=False)
class Folds:
    """Which training students are learnt from for each test student.

    Test students whose id is also in `train` are dealt into folds; the rest join the first.
    A fold learns from every training student but its own, or from the first `limit` of those.
    With one log as both, that is cross-validation.
    """

    train: Log
    test: Log
    count: int
    seed: int = 0
    limit: int | None = None
    copies: tuple[Ints, Ints] | None = None  # test students, and training students who repeat them

    @classmethod
    def of_class(cls, log: Log) -> "Folds":
        """As many folds as are quick to fit: in a small class, one for each student."""
        ample = max(_AMPLE_ANSWERS, _AMPLE_BY_EXERCISE * len(log.bank))
        fewest = 2 if len(log) >= 2 * ample else _USUAL_FOLDS
        count = max(_FITTED_ANSWERS // max(len(log), 1), fewest)
        return cls(log, log, min(count, len(log.students)))

    @cached_property
    def in_train(self) -> Ints:
        """For each test student, the position of the training student with that id, or -1."""
        return pd.Index(self.train.students).get_indexer(pd.Index(self.test.students))

    @cached_property
    def of_student(self) -> Ints:
        """Each test student's fold."""
        shared, folds = self.in_train >= 0, np.zeros(len(self.test.students), np.int32)
        names = replace(self.test, students=self.test.students[shared])
        folds[shared] = student_folds(names, self.count, self.seed)
        return folds

    def learners(self, fold: int) -> Ints:
        """The training students of a fold, in file order."""
        own = self.in_train[self.of_student == fold]
        if self.copies is not None:
            own = np.r_[own, self.copies[1][self.of_student[self.copies[0]] == fold]]
        return np.setdiff1d(np.arange(len(self.train.students)), own)[: self.limit]

    def cohort(self, fold: int) -> Log:
        return self.train.of_students(self.learners(fold))


@dataclass(frozen=True)
class CohortModels:
    """All that a trace of one student takes from the class."""

    model: Predictor[Any]
    filter: KnowledgeFilter
    cohort: Cohort


@dataclass(frozen=True)
class TimedFit:
    model: Predictor[Any]
    seconds: float = 0


class HeldOutModels:
    """The model of `settings` for each fold, fitted when it is first needed.

    Args:
        folds: Who is learnt from for whom.
        settings: Name the task, the model, its embedder and the seed.
        shared: Where several of these keep their models, so that none is loaded or fitted twice.
        tracing: For traces of a class: large fits are cached, and mastery is the class's.
    """

    def __init__(
        self,
        folds: Folds,
        settings: Settings,
        shared: dict[object, Any] | None = None,
        tracing: bool = False,
    ) -> None:
        self.folds, self.task, self._tracing = folds, settings.task_type, tracing
        self._seed, self._embedder = settings.seed, settings.embedder
        self._shared = {} if shared is None else shared
        self._name = str(settings.model) if settings.uses_model else simplest_predictor(self.task)
        if (key := (type(self.task), settings.model)) not in self._shared:
            self._shared[key] = fitted_model(settings.model, self.task)
        self.given: Predictor[Any] | None = self._shared[key]  # a model that came fitted
        self.fits: dict[int, TimedFit] = {}
        self._filters: dict[int, KnowledgeFilter] = {}
        self._cohorts: dict[int, Cohort] = {}
        self._latest: tuple[str, Predictor[Any]] | None = None
        self._lock = Lock()

    @classmethod
    def of_class(
        cls, log: Log, settings: Settings, shared: dict[object, Any] | None = None
    ) -> "HeldOutModels":
        return cls(Folds.of_class(log), settings, shared, tracing=True)

    def __call__(self, student: str, sees_all: bool = False) -> CohortModels:
        """The models for a student. A trace that `sees_all` their answers gets `class_filter`."""
        code = self.folds.test.student_code(student)
        fold = int(self.folds.of_student[code])
        with self._lock:  # threads that need one fit wait for it
            model = self.model_for(student)
            filter = (
                self.class_filter if sees_all and self._tracing else self._held_out_filter(fold)
            )
            return CohortModels(model, filter, self.cohort_for(student))

    def cohort_for(self, student: str) -> Cohort:
        """The students whom their model has learnt from; with a given model, all the others."""
        log = self.folds.test
        code = log.student_code(student)
        if self._tracing and (self.given is not None or self.folds.count == len(log.students)):
            return self._whole_class.without(code)
        return self.cohort_of(int(self.folds.of_student[code]))

    def cohort_of(self, fold: int) -> Cohort:
        if fold not in self._cohorts:
            self._cohorts[fold] = Cohort(self.folds.cohort(fold))
        return self._cohorts[fold]

    def model_for(self, student: str) -> Predictor[Any]:
        """The model that has not learnt from this student, or that leaves them out."""
        log = self.folds.test
        code = log.student_code(student)
        model = self.fit(int(self.folds.of_student[code])).model
        if self.given is None or not self._tracing:
            return model
        if (latest := self._latest) is None or latest[0] != student:  # each node asks again
            latest = self._latest = student, model.for_student(log.of_students([code]))
        return latest[1]

    @cached_property
    def of_default_model(self) -> "HeldOutModels":
        """The same folds, with the task's default model."""
        settings = Settings(self.task, seed=self._seed, embedder=self._embedder)
        return HeldOutModels(self.folds, settings, self._shared, self._tracing)

    @cached_property
    def class_filter(self) -> KnowledgeFilter:
        """`knowledge_filter_for` the whole class."""
        return knowledge_filter_for(self.folds.train, self.given)

    def fit(self, fold: int) -> TimedFit:
        fit_folds([(self, fold)], Workers())
        self.fits[fold].model.embedder = self._embedder
        return self.fits[fold]

    def fit_all(self, workers: Workers) -> None:
        fit_folds([(self, fold) for fold in np.unique(self.folds.of_student).tolist()], workers)

    def _held_out_filter(self, fold: int) -> KnowledgeFilter:
        if fold not in self._filters:
            key = "filter", self.given, self.folds.learners(fold).tobytes()
            if key not in self._shared:
                self._shared[key] = knowledge_filter_for(
                    self.folds.cohort(fold), self.given, self._tracing
                )
            self._filters[fold] = self._shared[key]
        return self._filters[fold]

    @cached_property
    def _whole_class(self) -> Cohort:
        return Cohort(self.folds.train)

    def _key(self, fold: int) -> object:
        learners = self.folds.learners(fold).tobytes()
        return type(self.task), self._name, self._seed, self._embedder, learners

    def _job(self, fold: int) -> partial[TimedFit]:
        model = new_predictor(self.task, self._name)
        model.embedder, model.fits_knowledge = self._embedder, False  # few callers need it
        learners = self.folds.learners(fold)
        return partial(_fit, model, self.folds.train, learners, self._seed, self._tracing)

    def __getstate__(self) -> dict[str, Any]:
        """A Ray worker is sent this one's fits, and no other's."""
        return vars(self) | {"_shared": {}, "_cohorts": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())


def knowledge_filter_for(
    cohort: Log, given: Predictor[Any] | None = None, cached: bool = True
) -> KnowledgeFilter:
    """The filter that came with a `given` model, or else one that is fitted on `cohort`.

    Traces, mastery tables, reports and recommendations all get theirs here, so their levels agree.
    """
    if given is not None and (own := given.knowledge_filter()):
        return own
    if not cached or len(cohort) < WORTH_KEEPING:
        return KnowledgeFilter().fit(cohort)
    holder = models.create("majority")  # the cache holds model files, and this is the smallest
    holder.fits_knowledge = True
    return _load_or_fit(holder, cohort, 0).knowledge or KnowledgeFilter()


def fit_folds(wanted: Iterable[tuple[HeldOutModels, int]], workers: Workers) -> None:
    """Make each fit that these folds still lack. They share one training log and one `shared`."""
    lacking = [(each, fold) for each, fold in wanted if fold not in each.fits]
    keyed = [(each, fold, each._key(fold)) for each, fold in lacking if each.given is None]
    if jobs := {key: each._job(fold) for each, fold, key in keyed if key not in each._shared}:
        first = keyed[0][0]
        fits = workers.fit(list(jobs.values()), len(workers.share(first.folds.train)))
        first._shared.update(zip(jobs, progress(fits, "Fitting", len(jobs)), strict=True))
    for each, fold, key in keyed:
        each.fits[fold] = each._shared[key]
    for each, fold in lacking:
        if each.given is not None:
            each.fits[fold] = TimedFit(each.given)


def _fit(model: Predictor[Any], log: Log, learners: Ints, seed: int, keep: bool) -> TimedFit:
    started, cohort = perf_counter(), log.of_students(learners)
    if keep and type(model) is EvidenceModel and len(cohort) >= WORTH_KEEPING:
        return TimedFit(_load_or_fit(model, cohort, seed))
    return TimedFit(model.fit(cohort, seed), perf_counter() - started)


def _load_or_fit(model: Predictor[Any], cohort: Log, seed: int) -> Predictor[Any]:
    """A fit on disk is used only for the same data and code. Failing to keep one is no error."""
    key = hashlib.sha256(
        repr((_code(), model.name, seed, cohort.digest(), cohort.bank.links)).encode()
    ).hexdigest()
    with suppress(WhyktError):  # absent or damaged
        return models.load(cache_folder("fits") / f"{key}.whykt")
    model.fit(cohort, seed)
    with suppress(WhyktError, OSError):
        models.save(model, cache_folder("fits") / f"{key}.whykt", force=True)
        for old in sorted(_cached_fits(), key=lambda file: file.stat().st_mtime)[:-_KEPT_FILES]:
            old.unlink()
    return model


def clear_fits() -> None:
    """Erase the cached fits, and training checkpoints too: both derive from students' records."""
    try:
        clear_checkpoints()
        for path in _cached_fits():
            path.unlink(missing_ok=True)
    except OSError as error:
        raise WhyktError(f"{error.filename}: can't be erased ({error.strerror}).") from error


def _cached_fits() -> list[Path]:
    return list(cache_folder("fits").glob("*.whykt"))


@cache
def _code() -> str:
    sources = sorted(Path(models.__file__).parent.rglob("*.py"))
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return f"{code.hexdigest()} {version('lightgbm')}"
