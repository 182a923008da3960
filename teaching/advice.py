"""The function behind `whykt recommend`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ..graph.held_out import HeldOutModels
from ..graph.settings import Settings
from ..models.mastery.tag_test import NO_USE
from ..models.sittings import is_one_test
from ..nodes.tasks.predictors import ModelSpec
from ..records import InputError, Log, LogSource, Source, read_log
from ..records.moments import Moment
from ..utils.translation import listed
from .class_analysis import suspect_keys
from .classwork import classwork
from .plan import Planner
from .progress import Progress
from .recommender import Recommendation, Recommender, checked_count
from .scope import Names

_COUNT = 5


@dataclass(frozen=True)
class Advice:
    """What one student should practise.

    Attributes:
        student: The student's id.
        planned: Whether `recommendations` are a sequence of steps, and not a ranking.
        model: The name of the model that gave the probabilities.
        recommendations: The exercises, best or first at the front.
        notes: What was left out or assumed.
        progress: What the student has mastered, and whether it is time to move on.
    """

    student: str
    planned: bool
    model: str  # whose probabilities these are
    recommendations: list[Recommendation]
    notes: list[str]
    progress: Progress

    def to_dict(self) -> dict[str, Any]:
        found = [each.to_dict() for each in self.recommendations]
        return vars(self) | {"recommendations": found, "progress": asdict(self.progress)}


def recommend(
    log: LogSource,
    student: str | int,
    count: int | None = None,
    *,
    plan: int | None = None,
    concepts: Names | None = None,
    candidates: Names | None = None,
    exclude: Names | None = None,
    revisit: bool = False,
    success: float | None = None,
    now: Moment | None = None,
    model: ModelSpec = "evidence",
    exercises: Source | None = None,
    links: Source | None = None,
) -> Advice:
    """What a student should practise next, and why. The log is read as the class report reads it.

    Args:
        log: The class's answers: anything that `read_log` takes.
        student: An id, or a name that only one student has.
        count: How many exercises to rank; 5 by default.
        plan: In place of a ranking, give a sequence of this many steps.
        concepts: The goals. Only they and what they build on count. By default, every concept.
        candidates: The exercises to choose among.
        exclude: The exercises to leave out.
        revisit: Rank by gain alone, and don't put new exercises first.
        success: The share of right answers to aim for, such as 0.75.
        now: The time up to which forgetting is counted. By default it is the class's latest.
        model: Whose probabilities are shown: a predictor's name, a model file or a fitted model.
        exercises: A table of the exercises, or a Q-matrix.
        links: A table of links from prerequisites to the concepts that build on them.

    `concepts`, `candidates` and `exclude` each take a list of names, names with commas between
    them, or a file with a name on each line.

    Example:
        >>> advice = recommend("demo", "s1", 3, model="irt")
        >>> advice.model, len(advice.recommendations)
        ('irt', 3)
    """
    if count is not None and plan is not None:
        raise InputError("give either --count or --plan.")
    count = checked_count(next(each for each in (plan, count, _COUNT) if each is not None))
    if isinstance(concepts, Iterator):
        concepts = list(concepts)  # they are read twice
    read = read_log(log, exercises=exercises, links=links)
    log, student = classwork(read), student_id(read, str(student))
    models = HeldOutModels.of_class(log, Settings(model=model))
    fitted = models.model_for(student)
    suspect = suspect_keys(log)
    recommender = Recommender(log, fitted, now, suspect, models.class_filter)
    scope: dict[str, Any] = {"concepts": concepts, "candidates": candidates, "exclude": exclude}
    if plan:
        found = Planner(recommender, student, success=success, **scope).plan(count)
    else:
        found = recommender.recommend(student, count, revisit=revisit, success=success, **scope)
    notes = list(_caveats(read, recommender, models.given is not None))
    if left_out := [name for name in suspect if all(name != each.exercise.id for each in found)]:
        notes.append(f"Left out, as the key may be wrong: {listed(left_out)}.")
    if not (plan or revisit) and found[0].revisit:
        notes.insert(0, "No exercise on offer is new to this student, so these are to revisit.")
    if len(found) < count:
        notes.insert(0, f"There is no other exercise on offer, so this stops at {len(found)}.")
    progress = recommender.progress(student, concepts=concepts)
    return Advice(student, bool(plan), fitted.name, found, notes, progress)


def student_id(log: Log, student: str) -> str:
    """The id of the student who has this id or name."""
    named = [each for each, name in log.names.items() if name == student]
    if student in log.students or not named:
        return student
    if len(named) > 1:
        raise InputError(f"{log.source}: {student!r} may be {' or '.join(named)}. Give the id.")
    return named[0]


def _caveats(log: Log, recommender: Recommender, is_fitted: bool) -> Iterator[str]:
    """Notes on what the log lacks, and on what the advice assumes for that reason."""
    order = recommender.gains.curriculum
    if log.reading.pass_mark and (log.score % 1 > 0).any():
        mark = f"{log.reading.pass_mark:.0%}"
        yield f"The advice goes by score. For the chance, {mark} of the marks counts as right."
    if not any(concept.tagged for concept in log.bank.concepts):
        yield (
            "No exercise has a concept, so quizzes and exercises stand in as topics. "
            "Tag them with --exercises."
        )
    if is_one_test(log):
        yield "Everyone answered the same exercises with no times, so they are read as one test."
    if len(log.students) < 2 and not is_fitted:
        yield "With no other student to go by, little is known of how hard each exercise is."
    if recommender.filter.tags_help is False:
        yield NO_USE
    if circular := order.inferred.sum() + order.dropped:
        yield (
            f"{circular} links run both ways or in circles, so they name no prerequisite. "
            f"The {order.inferred.sum()} that follow the order in which the class met the "
            "concepts are used."
        )
