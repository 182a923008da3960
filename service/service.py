"""All that the routes can do, apart from HTTP."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from sqlalchemy import func, select

from .. import models
from ..graph import Pipeline, Settings
from ..models.live import Follower, follow
from ..nodes.tasks import DEFAULT_TASK
from ..nodes.types import outcome
from ..records import Bank, Exercise, InputError, Log, Target
from .answer_store import Head, Ledger, read_histories
from .class_cache import Classroom, Classrooms
from .course_store import Courses, read_catalog
from .database import Database, Location
from .errors import Conflict, Missing, Refusal
from .explaining import Event, Explainer
from .history import as_file_rows, as_log, empty_log
from .idempotency import erase_receipts
from .jobs import JobQueue
from .problems import STORAGE_ERRORS, storage_failure
from .request_schemas import AnswerRow, ExerciseRow
from .revision import Revision
from .student_cache import Followed, Following, warm_up
from .tables import answers, courses, numbers, students
from .trace_store import Outputs, erase_outputs

Json = dict[str, Any]

_ANY_BANK = Bank([Exercise("1", text="Settings are checked before there is any exercise.")])


class Service:
    """`settings` are those of `Settings`, but for `shots`: a prediction uses every answer."""

    def __init__(self, database: Location = None, **settings: Any) -> None:
        self.settings = Settings.of(settings)
        if self.settings.shots is not None or self.settings.task_type.name != DEFAULT_TASK:
            raise InputError(
                "The service predicts right or wrong, from all of a student's answers."
            )
        pipeline = Pipeline(self.settings, _ANY_BANK)
        start = pipeline.fitted or models.create(str(self.settings.model)).fit(empty_log(Bank([])))
        start.embedder = self.settings.embedder
        self.explainer = Explainer(replace(self.settings, model=start, llm=pipeline.chat))
        self.database = Database(database)
        self.courses = Courses(self.database, start)
        self._refits = JobQueue[None]("refit", self.database)
        self._reports = JobQueue[dict[str, str]]("report", self.database)
        self.ledger = Ledger(self.database, self.courses)
        self.following = Following(self.ledger, self.courses)
        self.classrooms = Classrooms(self.database, self.courses)
        self._refit_as = start.name if pipeline.fitted else str(self.settings.model)

    def warm_up(self) -> None:
        """So that the first answer needn't wait."""
        try:
            warm_up(self.courses.known("").model)
        except STORAGE_ERRORS as error:
            self.database.close()
            raise InputError(f"{self.database.name}: {storage_failure(error)}") from None

    def stop_jobs(self) -> None:
        """End the refits and reports that are running or waiting."""
        self._refits.stop()
        self._reports.stop()

    def log_rows(self, course: str) -> list[Json]:
        histories = read_histories(self.database, course)
        return as_file_rows(histories, read_catalog(self.database, course).bank)

    def list_exercises(self, course: str, rows: Sequence[ExerciseRow]) -> None:
        with self.database.writing() as connection:
            Revision(connection, course).list_exercises(rows)

    def post(
        self, course: str, rows: Sequence[AnswerRow], key: str | None, following: str | None
    ) -> Json:
        """Store answers, and predict the exercise `following` them if one is named."""
        if following is not None:
            self._check_following(course, rows, following)
        posted = self.ledger.post(course, rows, key)
        reply: Json = {"ids": posted.ids, "repeated": bool(rows) and not posted.heads}
        if posted.notes:
            reply["notes"] = posted.notes
        if following is None:
            self.following.tell(course, posted)
            return reply
        student = rows[0].student
        head = posted.heads.get(student) or self.ledger.head(course, student)
        with self.following.student(course, head, posted.entries.get(student)) as followed:
            return reply | {"prediction": _prediction(followed, student, following)}

    def predict(self, course: str, student: str, exercise: str) -> Json:
        with self.following.student(course, self.ledger.head(course, student)) as followed:
            return _prediction(followed, student, exercise)

    def mastery(self, course: str, student: str) -> Json:
        head = self._head(course, student)
        if self.courses.current(course, head.revision).model.knowledge_filter():
            with self.following.student(course, head) as followed:
                return _mastery(followed.follower, student)
        room, own = self._seated(course, student, head)
        return _mastery(follow(room.course.model, own, room.filter(student)), student)

    def recommend(self, course: str, student: str, **options: Any) -> Json:
        room, own = self._seated(course, student, self.ledger.head(course, student))
        found = [each.to_dict() for each in room.recommend(own, **options)]
        return {"student": student, "model": room.course.model.name, "recommendations": found}

    def explain(self, course: str, student: str, exercise: str | None) -> Iterator[Event]:
        """By default of the exercise that is recommended first."""
        head = self._head(course, student)
        room, own = self._seated(course, student, head)
        target = Target(room.course.exercise(exercise or room.recommend(own, 1)[0].exercise.id))
        return self.explainer.explain(room, own, target, Outputs(self.database, course, head.key))

    def export(self, course: str, student: str) -> Json:
        key = self._head(course, student).key
        kept = Outputs(self.database, course, key)
        number = select(numbers.c.number).where(numbers.c.key == key)
        return {
            "course": course,
            "student": student,
            "number": next((row.number for row in self.database.read(number)), None),
            "answers": self.ledger.of_student(key),
            "traces": kept.all("trace"),
            "replies": kept.all("reply"),
        }

    def erase(self, course: str, student: str) -> Json:
        """It can be repeated, which finishes one that was cut short."""
        times, kinds = [], []
        if head := self.ledger.head(course, student):
            with self.database.writing() as connection:
                revision, this = Revision(connection, course), students.c.key == head.key
                connection.execute(select(students.c.key).where(this).with_for_update())
                times = connection.scalars(select(answers.c.time).join(students).where(this)).all()
                kinds = erase_outputs(connection, head.key)
                erase_receipts(connection, head.key)
                connection.execute(students.delete().where(this))
                revision.note_erasure()
            self.following.forget(head.key)
            self.classrooms.forget(course)
        self.database.scrub()
        if not head:
            raise Missing(f"There is no student {student!r} in course {course!r} to erase.")
        return {
            "answers": len(times),
            "traces": kinds.count("trace"),
            "replies": kinds.count("reply"),
        }

    def refit(self, course: str) -> Future[None]:
        """The old model serves until the new one is stored."""

        def store(file: bytes) -> None:
            warm_up(self.courses.opened(file))
            self.use_model(course, file)

        options = {"seed": self.settings.seed, "embedder": self.settings.embedder}
        version = self._answered_version(course)
        return self._refits.submit(course, version, store, model=self._refit_as, **options)

    def use_model(self, course: str, file: bytes | None) -> None:
        """With no file, the model that the service started from."""
        with self.database.writing() as connection:
            Revision(connection, course).use_model(file)

    def report(self, course: str, hide_names: bool) -> Future[dict[str, str]]:
        options = {"hide_names": hide_names, "seed": self.settings.seed}
        return self._reports.submit(course, self._answered_version(course), json.loads, **options)

    def _head(self, course: str, student: str) -> Head:
        if not (head := self.ledger.head(course, student)):
            raise Missing(f"No student {student!r} has answered in course {course!r}.")
        return head

    def _seated(self, course: str, student: str, head: Head | None) -> tuple[Classroom, Log]:
        entries = self.ledger.entries(head) if head else []
        room = self.classrooms.of(course)
        return room, as_log(course, {student: entries}, room.log.bank)

    def _check_following(self, course: str, rows: Sequence[AnswerRow], exercise: str) -> None:
        if len({row.student for row in rows}) != 1:
            raise Refusal("With `next`, all answers must be one student's. Nothing was stored.")
        known = self.courses.known(course).catalog.items
        if exercise not in known and all(row.exercise != exercise for row in rows):
            self.courses.current(course).exercise(exercise)

    def _answered_version(self, course: str) -> tuple[int, int]:
        counted = select(answers.c.key).join(students).where(students.c.course == course)
        if not self.database.read(counted.where(~answers.c.void).limit(1)):
            raise Conflict(f"Course {course!r} has no answers yet.")
        revision = select(courses.c.revision).where(courses.c.course == course).scalar_subquery()
        version = select(revision, func.sum(students.c.posted)).where(students.c.course == course)
        return tuple(self.database.read(version)[0])


def _mastery(follower: Follower, student: str) -> Json:
    state = [
        {name: row[name] for name in ("concept", "level", "mastery")}
        | {"interval": [row["low"], row["high"]], "answers": row["answers"]}
        for row in follower.state()
    ]
    return {"student": student, "answers": len(follower), "knowledge_state": state}


def _prediction(followed: Followed, student: str, exercise: str) -> Json:
    probability = followed.prediction(exercise)
    return {
        "student": student,
        "exercise": exercise,
        "probability": probability,
        "verdict": outcome(probability >= 0.5),
        "answers": len(followed.follower),
        "fit": followed.course.fit,
    }
