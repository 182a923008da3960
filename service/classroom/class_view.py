"""A class at one revision, and all that its pages work out from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...graph import Trace, Tracer
from ...graph.held_out import HeldOutModels
from ...graph.settings import Settings
from ...models.mastery.ratings import Rating
from ...records import Log
from ...teaching.class_analysis import suspect_keys
from ...teaching.classwork import classwork
from ...teaching.recommender import Recommender
from ...teaching.report import render_report
from ...teaching.report.names import by_name, labels
from ...teaching.report.next_steps import without_texts
from ...teaching.report.partial_credit import for_partial_credit, has_partial_credit
from ...teaching.report.templating import percentages
from ..errors import ConflictError, NotFoundError
from .reading import ClassReading, with_tags
from .store import StoredClass


@dataclass(frozen=True, eq=False)
class ClassView:
    """What is stored of a class at a `revision`, and how its files were read."""

    stored: StoredClass
    reading: ClassReading
    revision: int
    fits: dict[object, Any]  # the models of its log, which the report and the traces share

    @property
    def address(self) -> str:
        return f"/classes/{self.stored.id}/"

    @cached_property
    def log(self) -> Log:
        """The files' answers, with the teacher's tags."""
        if self.reading.log is None:
            raise ConflictError(self.reading.error)
        return with_tags(self.reading.log, self.stored)

    @cached_property
    def work(self) -> Log:
        """The log as the report reads it."""
        return classwork(self.log)

    @cached_property
    def names(self) -> dict[str, str]:
        """What each student of the files is called, by id, in alphabetical order."""
        return {} if self.reading.log is None else labels(by_name(self.log))

    @cached_property
    def ratings(self) -> dict[str, list[Rating]]:
        """The corrected levels whose student and topic are in the files."""
        log = self.work
        answers = dict(zip(log.students, log.lengths.tolist(), strict=True))
        return {
            student: [
                replace(each, after=min(each.after or 0, answers[student]))
                for each in own
                if each.concept in log.bank.concept_codes
            ]
            for student, own in self.stored.ratings.items()
            if student in answers
        }

    @cached_property
    def models(self) -> HeldOutModels:
        return HeldOutModels.of_class(without_texts(self.work), Settings(), self.fits)

    @cached_property
    def partial_credit(self) -> bool:
        return has_partial_credit(self.work)

    def sentences(self, trace: Trace) -> list[str]:
        """Its explanation, in the report's words."""
        texts = [claim.text for claim in trace.claims]
        if not self.partial_credit:
            return texts
        scores = percentages(self.work.of_students([self.work.student_code(trace.student)]).credit)
        return [for_partial_credit(each, scores) for each in texts]

    def check_student(self, student: str) -> None:
        if student not in self.log.students:
            raise NotFoundError("There is no such student in this class.")

    def report(self, numbers: Mapping[str, int] | None = None, in_app: bool = False) -> str:
        """The class report. `numbers` take the place of names, and the title is left out too."""
        return render_report(
            self.log,
            title=None if numbers else self.stored.title,
            numbers=numbers,
            ratings=self.ratings,
            fits=self.fits,
            app=self.address if in_app else None,
        ).html

    def traces(
        self, student: str, exercise: str | None, supposed: Sequence[str]
    ) -> tuple[Trace, Trace | None]:
        """A student's trace as things are, and after any supposed answers."""
        exercise = exercise or self._recommender.recommend(student, 1)[0].exercise.id
        tracer = Tracer(self.work, models=self.models, select="similar", store=False)
        rate = list(map(str, self.ratings.get(student, ())))
        now = tracer.trace(student, exercise, rate=rate)
        if not supposed:
            return now, None
        return now, tracer.trace(student, exercise, rate=rate, suppose=supposed)

    @cached_property
    def _recommender(self) -> Recommender:
        avoid, filter = suspect_keys(self.work), self.models.class_filter
        return Recommender(self.work, None, None, avoid, filter, self.ratings)
