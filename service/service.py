"""All that the routes can do, apart from HTTP."""

import json
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Unpack, cast

from .. import models
from ..graph import Settings, Tracer
from ..graph.held_out import HeldOutModels
from ..graph.request import RequestOptions, trace_request
from ..graph.settings import TraceOptions
from ..models.online import Follower, follow
from ..nodes.tasks import DEFAULT_TASK
from ..nodes.types import outcome
from ..records import Bank, Exercise, InputError, Log
from ..records.moments import Moment
from ..teaching.progress import is_mastered
from .answer_store import AnswerStore, StudentVersion, class_version, read_histories
from .catalog import Link
from .class_cache import ClassCache, ClassSnapshot
from .course_store import CourseStore, CourseUpdate, read_catalog
from .database import Database, Location
from .errors import STORAGE_ERRORS, ConflictError, NotFoundError, RequestError, first_line
from .explaining import TraceEvent, TraceThreads
from .history import as_file_rows, as_log, empty_log
from .jobs import JobQueue
from .request_schemas import AnswerRow, ExerciseRow
from .student_cache import CachedStudent, StudentCache, warm_up
from .token_store import TokenStore
from .trace_store import TraceStore

Json = dict[str, Any]

_ANY_BANK = Bank([Exercise("1", text="Settings are checked before there is any exercise.")])


class Service:
    """The service on one database. `course` is a course's name, and `student` a student's id.

    Results are JSON values, in the shapes of `response_schemas`. A method raises `RequestError` for
    a request that is refused.

    Args:
        database: An SQLite file or a `postgresql://` URL; by default a file in the data folder.
        settings: Those of a trace, except `shots` and `task`.
    """

    def __init__(self, database: Location = None, **settings: Unpack[TraceOptions]) -> None:
        self.settings = Settings.of(settings)
        chosen = self.settings
        if chosen.shots is not None or chosen.task_type.name != DEFAULT_TASK or chosen.graph:
            raise InputError(
                "The service predicts right or wrong, from all of a student's answers, with "
                "whykt's own graph."
            )
        checked = Tracer(empty_log(_ANY_BANK), **vars(chosen))
        given = cast(HeldOutModels, checked.models).given
        model = given or models.create(str(chosen.model)).fit(empty_log(Bank([])))
        model.embedder = chosen.embedder
        self._model_to_refit = model.name if given else str(chosen.model)
        self._traces = TraceThreads(replace(chosen, model=model, llm=checked.chat))
        self.database = Database(database)
        self.courses = CourseStore(self.database, model)
        self.answers = AnswerStore(self.database, self.courses)
        self.students = StudentCache(self.answers, self.courses)
        self.classes = ClassCache(self.database, self.courses)
        self.tokens = TokenStore(self.database)
        self._refits = JobQueue[None]("refit", self.database)
        self._reports = JobQueue[dict[str, str]]("report", self.database)

    def warm_up(self) -> None:
        """Load what the first answer would wait for, and check that the database can be read."""
        try:
            course = self.courses.current("")
        except STORAGE_ERRORS as error:
            self.close()
            cause = f"the database can't be read ({first_line(error)})"
            raise InputError(f"{self.database.name}: {cause}.") from None
        warm_up(course.model)

    def stop_jobs(self) -> None:
        """End the refits and reports that are running or waiting, and take no more."""
        self._refits.stop()
        self._reports.stop()

    def close(self) -> None:
        """Stop the jobs, and close the database's connections."""
        self.stop_jobs()
        self.database.close()

    def post_exercises(self, course: str, rows: Sequence[ExerciseRow]) -> None:
        """Add exercises, or change the columns that the rows give."""
        with self.database.writing() as connection:
            CourseUpdate(connection, course).list_exercises(rows)

    def exercise_rows(self, course: str) -> list[Json]:
        """The course's exercises, as the rows of a file for `--exercises`."""
        catalog = self.courses.current(course).catalog
        return [
            catalog.stored[exercise.id]._asdict() | {"concepts": exercise.concepts}
            for exercise in catalog.bank
        ]

    def replace_links(self, course: str, links: Collection[Link]) -> None:
        """Store these links in place of all that the course had. It must have their concepts."""
        known = self.courses.current(course).catalog.bank.concept_codes
        if unknown := sorted({name for link in links for name in link if name not in known}):
            raise NotFoundError(
                f"No exercise in course {course!r} has the concept {unknown[0]!r}. "
                "Post the exercises before their links."
            )
        with self.database.writing() as connection:
            CourseUpdate(connection, course).replace_links(links)

    def link_rows(self, course: str) -> list[Json]:
        """The course's links that count, as the rows of a file for `--links`."""
        links = self.courses.current(course).catalog.links
        return [{"from": prerequisite, "to": concept} for prerequisite, concept in links]

    def post_answers(
        self, course: str, rows: Sequence[AnswerRow], key: str | None, next_exercise: str | None
    ) -> Json:
        """Store answers, all or none.

        Args:
            course: The course's name.
            rows: The answers.
            key: An idempotency key, under which the rows count only once.
            next_exercise: An exercise to predict for the rows' one student.
        """
        if next_exercise is not None:
            self._check_next_exercise(course, rows, next_exercise)
        posted = self.answers.post(course, rows, key)
        reply: Json = {"ids": posted.ids, "repeated": bool(rows) and not posted.versions}
        if posted.notes:
            reply["notes"] = posted.notes
        if next_exercise is None:
            return reply
        student = rows[0].student
        if reply["repeated"]:
            return reply | {"prediction": self.predict(course, student, next_exercise)}
        latest = [row.as_stored() for row in rows]
        with self.students.student(course, student, posted.versions[student], latest) as cached:
            return reply | {"prediction": _cached_prediction(cached, student, next_exercise)}

    def answer_rows(self, course: str) -> list[Json]:
        """The course's answers, as the rows of a log that reads as the service reads them."""
        histories = read_histories(self.database, course)
        return as_file_rows(histories, read_catalog(self.database, course).bank)

    def predict(self, course: str, student: str, exercise: str, now: Moment | None = None) -> Json:
        """The model's chance of a right answer, as it is `now`. The student may be new."""
        version = self.answers.version(course, student)
        if now is not None:
            snapshot, own = self._class_and_own_log(course, student, version)
            probability = snapshot.probability(own, exercise, now)
            return _prediction(student, exercise, probability, len(own), snapshot.course.fit)
        with self.students.student(course, student, version) as cached:
            return _cached_prediction(cached, student, exercise)

    def mastery(self, course: str, student: str, now: Moment | None = None) -> Json:
        """The knowledge state, for each concept that the student has met, as it is `now`."""
        version = self._known_student(course, student)
        if self.courses.current(course, version.revision).model.knowledge_filter():
            with self.students.student(course, student, version) as cached:
                return _mastery(cached.follower, student, now)
        snapshot, own = self._class_and_own_log(course, student, version)
        follower = follow(snapshot.course.model, own, snapshot.knowledge_filter)
        return _mastery(follower, student, now)

    def recommend(self, course: str, student: str, count: int, **options: Any) -> Json:
        """The next exercises and the progress, with the `options` of `ClassSnapshot.recommend`."""
        version = self.answers.version(course, student)
        snapshot, own = self._class_and_own_log(course, student, version)
        found = snapshot.recommend(own, count, **options)
        progress = snapshot.progress(own, options.get("concepts"), options.get("now"))
        return {
            "student": student,
            "model": snapshot.course.model.name,
            "recommendations": [each.to_dict() for each in found],
            "progress": vars(progress),
        }

    def explain(
        self, course: str, student: str, exercise: str | None, **request: Unpack[RequestOptions]
    ) -> Iterator[TraceEvent]:
        """Start a trace of `exercise`, or by default of the one that is recommended first."""
        version = self._known_student(course, student)
        snapshot, own = self._class_and_own_log(course, student, version)
        exercise = exercise or snapshot.recommend(own, 1, now=request.get("now"))[0].exercise.id
        exercise = snapshot.course.exercise(exercise).id
        store = TraceStore(self.database, course, version.key)
        return self._traces.start(snapshot, own, trace_request(student, exercise, **request), store)

    def export(self, course: str, student: str) -> Json:
        """All that is stored about a student."""
        key = self._known_student(course, student).key
        store = TraceStore(self.database, course, key)
        return {
            "course": course,
            "student": student,
            "number": self.answers.number(key),
            "answers": self.answers.export(key),
            "traces": store.export("trace"),
            "replies": store.export("reply"),
        }

    def erase(self, course: str, student: str) -> Json:
        """Erase a student, and count what went. A repeat finishes an erasure that was cut short."""
        version = self.answers.version(course, student)
        if version is None:
            self.database.scrub()
            raise NotFoundError(f"There is no student {student!r} in course {course!r} to erase.")
        erased = self.answers.erase(course, version.key)
        self.students.forget(version.key)
        self.classes.forget(course)
        self.database.scrub()
        return {"answers": erased["answer"], "traces": erased["trace"], "replies": erased["reply"]}

    def describe_model(self, course: str) -> Json:
        """Which model the course uses, and how many students and answers it learnt from."""
        state = self.courses.current(course)
        counts = {name: state.model.meta.get(name) for name in ("students", "answers")}
        return {"model": state.model.name, "fit": state.fit, **counts}

    def refit(self, course: str) -> Future[None]:
        """Start a refit on the course's answers. The old model serves until it is stored."""

        def store(file: bytes) -> None:
            warm_up(self.courses.load_model(file))
            self.use_model(course, file)

        return self._refits.submit(
            course,
            self._version_for_job(course),
            store,
            model=self._model_to_refit,
            seed=self.settings.seed,
            embedder=self.settings.embedder,
        )

    def use_model(self, course: str, file: bytes | None) -> None:
        """Serve the model in this file's content, or with None the starting model."""
        with self.database.writing() as connection:
            CourseUpdate(connection, course).use_model(file)

    def report(
        self, course: str, hide_names: bool, now: str | None = None
    ) -> Future[dict[str, str]]:
        """Start the class report. The result has its text in the formats "html" and "json"."""
        version, seed = self._version_for_job(course), self.settings.seed
        return self._reports.submit(
            course, version, json.loads, hide_names=hide_names, now=now, seed=seed
        )

    def _known_student(self, course: str, student: str) -> StudentVersion:
        if version := self.answers.version(course, student):
            return version
        raise NotFoundError(f"No student {student!r} has answered in course {course!r}.")

    def _class_and_own_log(
        self, course: str, student: str, version: StudentVersion | None
    ) -> tuple[ClassSnapshot, Log]:
        history = self.answers.history(version) if version else []
        snapshot = self.classes.snapshot(course)  # read last, so that it has all their exercises
        return snapshot, as_log(course, {student: history}, snapshot.log.bank)

    def _check_next_exercise(self, course: str, rows: Sequence[AnswerRow], exercise: str) -> None:
        """Refuse, before anything is stored, a prediction that couldn't be made."""
        if len({row.student for row in rows}) != 1:
            raise RequestError(
                "With `next`, all answers must be one student's. Nothing was stored."
            )
        is_known = exercise in self.courses.cached(course).catalog.exercises
        if not is_known and all(row.exercise != exercise for row in rows):
            self.courses.current(course).exercise(exercise)

    def _version_for_job(self, course: str) -> tuple[int, int]:
        if not self.answers.has_answers(course):
            raise ConflictError(f"Course {course!r} has no answers yet.")
        return class_version(self.database, course)


def _mastery(follower: Follower, student: str, now: Moment | None) -> Json:
    state = [
        row | {"interval": (row["low"], row["high"]), "mastered": is_mastered(row)}
        for row in follower.state(now)
    ]
    return {
        "student": student,
        "answers": len(follower),
        "topics_help": follower.filter.tags_help,
        "knowledge_state": state,
    }


def _cached_prediction(cached: CachedStudent, student: str, exercise: str) -> Json:
    probability = cached.predict(exercise)
    return _prediction(student, exercise, probability, len(cached.follower), cached.course.fit)


def _prediction(
    student: str, exercise: str, probability: float, answers: int, fit: str | None
) -> Json:
    return {
        "student": student,
        "exercise": exercise,
        "probability": probability,
        "verdict": outcome(probability >= 0.5),
        "answers": answers,
        "fit": fit,
    }
