"""Fitting the skill model to a cohort, so that each answer is predicted well from the others.

Each round takes a Newton step on the exercises' curves and the concepts' prevalences. Some rounds
also take a Gauss-Newton step on the course's parameters, on a sample of the students.
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import Log
from ...utils.arrays import Floats, Ints
from ..deduplicate import deduplicated
from ..facility import PRIOR_SLOPES, FacilityPrior
from ..rasch import RaschModel
from ..sittings import in_sitting_order, unmarked_test
from ..vocabulary import Vocabulary
from .filtering import FilterRun
from .inference import FilterOutput
from .skill_model import HIGHEST_FLOOR, SKILLS, SkillModel, SkillParameters

MOST_ANSWERS = 500_000  # to learn from
SAMPLE_ANSWERS = 30_000  # to learn the course's parameters from
_ROUNDS, _COURSE_ROUNDS = 7, (1, 2, 3, 5)

# For each of the course's parameters: the standard deviation of its prior, and its bounds.
_PRIORS = {
    "floor": (0.3, -4.0, HIGHEST_FLOOR),
    "ceiling": (0.5, 0.5, 5.0),
    "prevalence": (0.7, -3.0, 4.0),
    "loading": (0.3, 0.3, 3.0),
    "spread": (0.5, 0.05, 4.0),
    "conjunction": (0.5, 0.0, 1.0),
    "learning": (0.04, 0.0, 0.5),
    "drift": (0.04, 0.002, 0.5),
    "fading": (0.3, 0.0, 1.0),
    "recall": (0.2, 0.1, 0.95),
    "prerequisite": (0.2, 0.0, 0.9),
}
# Prior variances, in squared log-odds: of an exercise's ease, of each end of its curve besides, and
# of a concept's ease and prevalence.
_EASE, _END, _CONCEPT_EASE, _PREVALENCE = 0.3, 0.2, 0.1, 0.7
_PRIOR_EXERCISES = 5  # the weight of _EASE against the variance in the cohort
_STEP = 1e-4  # of finite differences
_LEAST_FADING = 2.0  # in standard errors; less is taken for none


def fit_skill_model(cohort: Log) -> SkillModel:
    """The model of `cohort`. It depends on neither the students' ids nor any order in a file."""
    test, cohort = unmarked_test(cohort), sample_of(cohort, MOST_ANSWERS)
    if not len(cohort):
        return SkillModel()
    vocabulary = Vocabulary.of(cohort)
    by_concept, ends = np.zeros(len(vocabulary.concepts) + 1), np.zeros((vocabulary.size, 2))
    model = SkillModel(SkillParameters(), vocabulary, by_concept, by_concept, ends, test)
    model = _with_facilities(model, cohort)
    whole = FilterRun(model, cohort)
    sample = FilterRun(model, _first_students(cohort, SAMPLE_ANSWERS))
    variance = _EASE
    with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
        for number in range(_ROUNDS):
            if number in _COURSE_ROUNDS:
                model = _course_step(model, sample, variance)
            model, variance = _item_step(model, whole, variance)
    return model


def _with_facilities(model: SkillModel, cohort: Log) -> SkillModel:
    """They are trusted as far as the Rasch model finds them right."""
    stated = any(each.facility is not None for each in cohort.bank)
    slopes = RaschModel.fit(cohort).facility.slopes if stated else PRIOR_SLOPES
    facility = FacilityPrior.of(cohort, model.vocabulary, slopes)
    q_matrix = model.vocabulary.q_matrix(cohort.bank)
    typical = q_matrix.T @ facility.at_fit / np.maximum(q_matrix.sum(axis=0), 1e-9)
    return replace(model, facility=facility, concept_facility=typical)


def sample_of(cohort: Log, answers: int = SAMPLE_ANSWERS) -> Log:
    """Students with about this many `answers` in all, chosen and sorted by a hash of those."""
    return _first_students(deduplicated(in_sitting_order(cohort, unmarked_test(cohort))), answers)


def _first_students(log: Log, answers: int) -> Log:
    return log if len(log) <= answers else log.of_students(log.starts[:-1] < answers)


class _ItemDerivatives:
    """How each answer's chance depends on the two ends of its exercise's curve.

    Attributes:
        slot: Each answer's exercise. The order of first use is that of the vocabulary.
        scale: One over each answer's standard deviation. The next two are multiplied by it.
        residual: Each answer's credit less its chance.
        jacobian: The derivatives of that chance by the two ends.
        information: Fisher's, by exercise.
    """

    def __init__(self, model: SkillModel, run: FilterRun, output: FilterOutput) -> None:
        log, self._size = run.observations, model.vocabulary.size
        self.slot, row, starts = log.exercise, run.entry_row, log.entry_starts
        curves, skills = run.curves(model), output.before[:, : len(SKILLS)]
        # By exercise and skill: how far up its curve that is, and its slope in each end.
        rise = (curves[:, -1] - curves[:, 0])[:, None]
        heights, slopes = (curves - curves[:, :1]) / rise, curves * (1 - curves)
        share, by_floor, by_ceiling = (
            np.einsum("ij,ij->i", table[self.slot[row]], skills)
            for table in (heights, slopes * (1 - SKILLS), slopes * SKILLS)
        )
        # As in the filter, the chance is linear in each concept's own chance, with these weights.
        conjunction, count = model.parameters.conjunction, np.diff(starts)
        share = share.clip(1e-9)
        product = np.multiply.reduceat(share, starts[:-1])
        weight = conjunction * product[row] / share + (1 - conjunction) / count[row]
        at_ceiling = conjunction * product * (1 - count)
        at_floor = 1 - np.bincount(row, weight) - at_ceiling
        jacobian = [
            np.bincount(row, weight * by_floor) + at_floor * slopes[self.slot, 0],
            np.bincount(row, weight * by_ceiling) + at_ceiling * slopes[self.slot, -1],
        ]
        self.scale = 1 / np.sqrt(output.expected * (1 - output.expected))
        self.residual = (log.credit - output.expected) * self.scale
        self.jacobian = np.array(jacobian) * (1 - model.parameters.recall * log.repeat) * self.scale
        self.information = self.products(self.jacobian)

    def products(self, columns: Floats) -> Floats:
        """For each exercise, the sums over its answers of each derivative times each column."""
        sums = [[np.bincount(self.slot, j * c, self._size) for c in columns] for j in self.jacobian]
        return np.moveaxis(np.array(sums), -1, 0)


def _item_precision(ease_variance: float) -> Floats:
    return np.linalg.inv(ease_variance + _END * np.eye(2))


def _item_step(model: SkillModel, run: FilterRun, variance: float) -> tuple[SkillModel, float]:
    """Update the tables by exercise and by concept, and the `variance` of the exercises' eases."""
    moved = replace(model, concept_prevalence=model.concept_prevalence + _STEP)
    by_prevalence = np.log(moved.skill_priors / model.skill_priors)[run.slots] / _STEP
    output = run.run(model, "before", statistic=by_prevalence)
    items, precision = _ItemDerivatives(model, run, output), _item_precision(variance)
    covariance = np.linalg.inv(items.information + precision)
    ends, gradient = model.exercise_ends[..., None], items.products(items.residual[None])

    # The concepts' eases, with the exercises' own ends integrated out.
    q_matrix = model.vocabulary.q_matrix(run.log.bank)
    evidence, shrinkage = gradient + items.information @ ends, precision @ covariance
    ease_gradient = q_matrix.T @ (shrinkage @ evidence).sum(axis=(1, 2))
    ease_information = q_matrix.T @ (shrinkage @ items.information).sum(axis=(1, 2))
    ease_step = _newton(model.concept_ease, ease_gradient, ease_information, _CONCEPT_EASE)
    taken_up = items.information.sum(axis=2) * (q_matrix @ ease_step)[:, None]
    step = (covariance @ (evidence - taken_up[..., None]) - ends)[..., 0].clip(-1, 1)
    new_ends = model.exercise_ends + step

    squares = new_ends[:-1].mean(axis=1) ** 2 + covariance[:-1].mean(axis=(1, 2)) - _END / 2
    variance = (squares.sum() + _PRIOR_EXERCISES * _EASE) / (len(squares) + _PRIOR_EXERCISES)
    scores, information = (_by_slot(model, run.slots, column) for column in output.first.T)
    prevalence = model.concept_prevalence
    return replace(
        model,
        exercise_ends=new_ends,
        concept_ease=model.concept_ease + ease_step,
        concept_prevalence=prevalence + _newton(prevalence, scores, information, _PREVALENCE),
    ), max(variance, 0.02)


def _by_slot(model: SkillModel, slots: Ints, values: Floats) -> Floats:
    return np.bincount(slots, values, len(model.concept_ease)).astype(float)


def _newton(values: Floats, gradient: Floats, information: Floats, variance: float) -> Floats:
    """A step for values with a Gaussian prior around 0."""
    return ((gradient - values / variance) / (information + 1 / variance)).clip(-0.7, 0.7)


def _course_step(model: SkillModel, run: FilterRun, variance: float) -> SkillModel:
    """Update the course's parameters, allowing for what the exercises' curves will take up."""
    output = run.run(model, "before")
    items, precision = _ItemDerivatives(model, run, output), _item_precision(variance)
    names, given = _informed_parameters(run), model.parameters

    def derivative(name: str) -> Floats:
        moved = given._replace(**{name: getattr(given, name) + _STEP})
        return (run.run(replace(model, parameters=moved)).expected - output.expected) / _STEP

    jacobian = np.array(list(map(derivative, names))) * items.scale
    cross = items.products(jacobian)
    absorbed = np.linalg.solve(items.information + precision, cross)
    item_gradient = items.products(items.residual[None])[..., 0] - model.exercise_ends @ precision
    deviation, low, high = np.array([_PRIORS[name] for name in names]).T
    values = np.array([getattr(given, name) for name in names])
    means = np.array([getattr(SkillParameters(), name) for name in names])
    gradient = jacobian @ items.residual - np.einsum("eip,ei->p", absorbed, item_gradient)
    gradient -= (values - means) / deviation**2
    information = jacobian @ jacobian.T - np.einsum("eip,eiq->pq", absorbed, cross)
    information += np.diag(deviation**-2)

    low, high = (
        np.maximum(low - values, -1.5 * deviation),
        np.minimum(high - values, 1.5 * deviation),
    )
    step = _bounded_step(information, gradient, low, high)
    if "fading" in names:
        at = names.index("fading")
        if values[at] + step[at] < _LEAST_FADING * np.sqrt(np.linalg.inv(information)[at, at]):
            step[at] = -values[at]
    parameters = given._replace(**dict(zip(names, (values + step).tolist(), strict=True)))
    return replace(model, parameters=parameters)


def _informed_parameters(run: FilterRun) -> list[str]:
    """Those that the log can say something about."""
    log = run.observations
    later_occasions = (np.diff(log.student_starts) > 1).any()
    applies = {
        "conjunction": len(log.concept) > len(log.exercise),
        "learning": later_occasions,
        "drift": later_occasions,
        "fading": later_occasions and np.isfinite(log.day).any(),
        "recall": log.repeat.any(),
        "prerequisite": later_occasions and len(log.linked),
    }
    return [name for name in _PRIORS if applies.get(name, True)]


def _bounded_step(information: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """The Newton step within bounds, by coordinate descent."""
    step = np.zeros(len(gradient))
    for _ in range(30):
        for at in range(len(step)):
            free = step[at] + (gradient[at] - information[at] @ step) / information[at, at]
            step[at] = min(max(free, low[at]), high[at])
    return step
