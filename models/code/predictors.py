"""Predictors that pick an existing program: the student's own, or another student's."""

from collections.abc import Sequence

import numpy as np

from ...records import Answer, Exercise, Log, Queries
from ...retrieval.program_text import grams
from ...utils.arrays import Floats
from ..base import Weights, pasts_and_targets
from .library import ProblemPrograms, ProgramLibrary
from .writer import NOTHING, Writer, Written

# The constants of `LikeliestProgram`.
_SIMILARITY_WEIGHT = 0.5  # an author's log weight, for each standard deviation of similarity
_PRIOR_PROGRAMS = 0.3  # imagined programs in which the student writes as others do
_STYLE_DECAY = 0.9  # the weight of one of the student's programs against their next
_STYLE_WINDOW = 30  # the latest problems that their style is read from
_LENGTH_PENALTY = 0.35  # the power of a program's length that divides its expected overlap


class PreviousProgram(Writer):
    """The student's previous submission: to this problem if any, otherwise their latest."""

    name = "previous"
    personal = False

    def write(self, queries: Queries) -> list[Written]:
        return [
            _previous_program(past, target.exercise) for past, target in pasts_and_targets(queries)
        ]


class NearestProgram(Writer):
    """The program of the student whose programs are most like this one's so far.

    It is the one that they submitted at the same attempt, or else their last.
    """

    name = "nearest"
    personal = False
    library = ProgramLibrary()

    def learn(self, cohort: Log, seed: int) -> None:
        super().learn(cohort, seed)
        self.library = ProgramLibrary.fit(cohort)

    def write(self, queries: Queries) -> list[Written]:
        return [self.choose(past, target.exercise) for past, target in pasts_and_targets(queries)]

    def choose(self, past: Sequence[Answer], problem: Exercise) -> Written:
        """The program for `problem` of a student with this `past`, and where it came from."""
        if (programs := self.library.by_problem.get(problem.id)) is None:
            return _previous_program(past, problem)
        author = programs.author[self.library.similarity(past)[programs.author].argmax()]
        theirs = np.flatnonzero(programs.author == author)
        chosen = theirs[min(len(_attempts(past, problem)), len(theirs) - 1)]
        whose = "the most similar" if self.library.comparable(past) else "another"
        return programs.code[chosen], f"{whose} student's program, without its comments"

    def weights(self) -> Weights:
        return super().weights() | {"library": self.library.weights()}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.library = ProgramLibrary(**weights["library"])


class LikeliestProgram(NearestProgram):
    """The default predictor of programs. At a later attempt, it gives the previous submission.

    At a first one, it gives the cohort's program that is expected to overlap most with the
    student's.

    Example:
        >>> from whykt.records.demo_programs import demo_programming_class
        >>> log = demo_programming_class()
        >>> model = LikeliestProgram().fit(log.of_students(range(1, 30)))
        >>> model.predict(Queries.at_rows(log, np.array([0])))[0].origin
        "another student's program, typical of the class, without its comments"
    """

    name = "likeliest"
    personal = True

    def choose(self, past: Sequence[Answer], problem: Exercise) -> Written:
        programs = self.library.by_problem.get(problem.id)
        if programs is None or _attempts(past, problem):
            return _previous_program(past, problem)
        overlap = programs.bags.matrix @ self._ngram_probabilities(past, programs)
        chosen = (overlap / np.maximum(programs.bags.sizes, 1) ** _LENGTH_PENALTY).round(9).argmax()
        why = "in this student's style" if self.library.comparable(past) else "typical of the class"
        return programs.code[chosen], f"another student's program, {why}, without its comments"

    def _ngram_probabilities(self, past: Sequence[Answer], programs: ProblemPrograms) -> Floats:
        """Each n-gram's use by similar students, with its odds scaled by this student's style."""
        similarity = self.library.similarity(past)[programs.author]
        deviation = max(similarity.std(), 1e-3)
        weights = np.exp(_SIMILARITY_WEIGHT * (similarity - similarity.max()) / deviation)
        share = programs.usage(weights)
        own_use, cohort_use = np.full((2, len(share)), _PRIOR_PROGRAMS)
        for age, (problem, code) in enumerate(self.library.comparable(past)[::-1][:_STYLE_WINDOW]):
            weight, other = _STYLE_DECAY**age, self.library.by_problem[problem]
            own_use += weight * programs.bags.spread(grams(code))
            cohort_use += weight * programs.bags.spread(other.bags.grams, other.mean_usage)
        return share * own_use / (share * own_use + (1 - share) * cohort_use)


def _attempts(past: Sequence[Answer], problem: Exercise) -> list[Answer]:
    """The student's programs for this problem."""
    return [a for a in past if a.exercise.id == problem.id and (a.response or "").strip()]


def _previous_program(past: Sequence[Answer], problem: Exercise) -> Written:
    if tried := _attempts(past, problem):
        code = tried[-1].response or ""
        return code, "the student's last known submission to this problem, unchanged"
    latest = next((answer.response for answer in reversed(past) if answer.response), None)
    if latest is None:
        return NOTHING
    return latest, "the student's last known submission, to another problem"
