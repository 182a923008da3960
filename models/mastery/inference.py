"""Updating the beliefs about a student, one occasion at a time. All of it is compiled.

The beliefs are P(ability), and P(skill | ability) for each concept. An answer multiplies in its
likelihood, averaged over the exercise's other concepts, which is assumed density filtering. So a
wrong answer says little of a concept if another one is probably missing. The answers of a sitting
are then each taken out and put back a few times, which is expectation propagation: every one is
read in the light of all the others.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from ...utils.arrays import Floats, Ints, Mask
from .skill_model import ABILITY_DRIFT, ABILITY_PRIOR, SKILLS, SkillParameters, faded_share

_SWEEPS = 4  # over the answers of a sitting
_ABILITIES, _SKILLS = len(ABILITY_PRIOR), len(SKILLS)

# A snapshot of a concept is P(skill), then totals over its answers, then the day of the latest.
# SOLVED counts the different exercises that were answered rightly.
ANSWERS, RIGHT, CREDIT, SOLVED, REPEATS, DAY = range(_SKILLS, _SKILLS + 6)
SNAPSHOT_SIZE = DAY + 1

_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = register_jitable(forceinline=True, error_model="numpy")
_inlined(faded_share)  # which stays an ordinary function for other callers


class Observations(NamedTuple):
    """A log as arrays. An *entry* is an answer under one of its concepts.

    Attributes:
        student_starts: Each student's first occasion, and then the number of occasions.
        occasion_starts: Likewise each occasion's first row.
        entry_starts: Likewise each row's first entry.
        concept: Each entry's concept, as a position in the tables by concept.
        exercise: Each row's exercise, as a position in the table of curves.
        credit: Each row's score, or else its outcome.
        repeat: Whether the student had tried its exercise before.
        tally: What it adds to each total of a snapshot.
        day: Its time in days, or NaN.
        link_starts: Each concept's first link, and then the number of links.
        linked: The concept at the other end of each link.
        to_prerequisite: Whether that is the prerequisite, and not the one that builds on it.
    """

    student_starts: Ints
    occasion_starts: Ints
    entry_starts: Ints
    concept: Ints
    exercise: Ints
    credit: Floats
    repeat: Mask
    tally: Floats
    day: Floats
    link_starts: Ints
    linked: Ints
    to_prerequisite: Mask


class Beliefs(NamedTuple):
    """The state of the student who is being filtered.

    Attributes:
        ability: P(ability).
        skill: P(skill | ability), by concept.
        record: By concept, a snapshot without its P(skill).
        owner: By concept, the student whom those rows describe. For any other they start afresh.
    """

    ability: Floats
    skill: Floats
    record: Floats
    owner: Ints


class FilterOutput(NamedTuple):
    """Arrays for the filter to fill. Give one no rows to leave it out.

    Attributes:
        expected: By row, the chance of a right answer, without knowing this one.
        before: By entry, a snapshot without this answer. It has the rest of the same sitting.
        after: By entry, a snapshot at the end of its occasion.
        final: A snapshot after each student's last answer, for each concept that they have met, in
            the order in which they met them.
        first: By concept, the sum and the sum of squares of `statistic`, as expected after each
            student's first occasion on it.
        statistic: A value for each concept, ability and skill.
    """

    expected: Floats
    before: Floats
    after: Floats
    final: Floats
    first: Floats
    statistic: Floats


class _Workspace(NamedTuple):
    """What the filter keeps of the current occasion and student.

    Attributes:
        skill_factor: By entry of the occasion, the likelihood that has been multiplied in.
        ability_factor: Likewise by row.
        share: By entry of one answer and by ability, how far up the curve its skill is expected.
        concepts: The occasion's concepts.
        old_mean: Their mean skills by ability, before it.
        met: The student's concepts, in the order in which they met them.
        met_on: By concept, the latest occasion on it.
    """

    skill_factor: Floats
    ability_factor: Floats
    share: Floats
    concepts: Ints
    old_mean: Floats
    met: Ints
    met_on: Ints


def filter_students(
    log: Observations,
    parameters: SkillParameters,
    prior: Floats,
    curves: Floats,
    beliefs: Beliefs,
    output: FilterOutput,
) -> None:
    """Run through the log. The first student starts from `beliefs`, which end as the last one's."""
    most = np.diff(log.entry_starts[log.occasion_starts]).max(initial=0)
    work = _Workspace(
        skill_factor=np.ones((most, _ABILITIES, _SKILLS)),
        ability_factor=np.ones((most, _ABILITIES)),
        share=np.empty((most, _ABILITIES)),
        concepts=np.empty(most, np.int64),
        old_mean=np.empty((most, _ABILITIES)),
        met=np.empty(len(prior), np.int64),
        met_on=np.full(len(prior), -1),
    )
    _filter_students(log, parameters, prior, curves, beliefs, work, output)


@_compiled
def _filter_students(
    log: Observations,
    parameters: SkillParameters,
    prior: Floats,
    curves: Floats,
    beliefs: Beliefs,
    work: _Workspace,
    output: FilterOutput,
) -> None:
    finished = 0
    for student in range(len(log.student_starts) - 1):
        for a in range(_ABILITIES if student else 0):
            beliefs.ability[a] = ABILITY_PRIOR[a]
        met = 0
        for occasion in range(log.student_starts[student], log.student_starts[student + 1]):
            first_row, end_row = log.occasion_starts[occasion], log.occasion_starts[occasion + 1]
            met_before = met
            count, met = _begin(log, parameters, prior, beliefs, work, student, occasion, met)
            _take_in(log, parameters, curves, beliefs, work, output, first_row, end_row)
            for n in range(met_before, met if len(output.first) else 0):
                _add_expectation(beliefs, work.met[n], output)
            if end_row - first_row == 1 and not log.repeat[first_row]:
                _learn(beliefs, work, count, parameters.learning * float(log.credit[first_row]))
            if len(log.linked):
                _pass_along_links(log, parameters, prior, beliefs, work, student, count)
            end_entry = log.entry_starts[end_row] if len(output.after) else 0
            for entry in range(log.entry_starts[first_row], end_entry):
                _snapshot(beliefs, log.concept[entry], output.after, entry)
        for n in range(met if len(output.final) else 0):
            _snapshot(beliefs, work.met[n], output.final, finished + n)
        finished += met


@_inlined
def _begin(
    log: Observations,
    parameters: SkillParameters,
    prior: Floats,
    beliefs: Beliefs,
    work: _Workspace,
    student: int,
    occasion: int,
    met: int,
) -> tuple[int, int]:
    """Bring the beliefs up to the start of an occasion, and count its answers.

    Returns:
        The number of its concepts, and of those that the student has now `met`.
    """
    first_row, end_row = log.occasion_starts[occasion], log.occasion_starts[occasion + 1]
    redrawn, count = min(ABILITY_DRIFT * (end_row - first_row), 0.5), 0
    for a in range(_ABILITIES):
        beliefs.ability[a] += redrawn * (ABILITY_PRIOR[a] - beliefs.ability[a])
    for row in range(first_row, end_row):
        for entry in range(log.entry_starts[row], log.entry_starts[row + 1]):
            concept = log.concept[entry]
            if work.met_on[concept] < log.student_starts[student]:
                work.met[met], met = concept, met + 1
            if work.met_on[concept] != occasion:
                work.met_on[concept], work.concepts[count] = occasion, concept
                _claim(beliefs, prior, concept, student)
                _let_time_pass(beliefs, prior, parameters, concept, log.day[row])
                for a in range(_ABILITIES):
                    work.old_mean[count, a] = _mean_skill(beliefs.skill, concept, a)
                count += 1
            _count(beliefs.record, concept, log.tally, row, 1)
    return count, met


@_inlined
def _take_in(
    log: Observations,
    parameters: SkillParameters,
    curves: Floats,
    beliefs: Beliefs,
    work: _Workspace,
    output: FilterOutput,
    first_row: int,
    end_row: int,
) -> None:
    """Multiply in the answers of an occasion. In a sitting, each is then revised a few times."""
    sweeps = _SWEEPS if end_row - first_row > 1 else 1
    for sweep in range(sweeps):
        for row in range(first_row, end_row):
            if sweep:
                _divide_out(log, beliefs, work, first_row, row)
            if sweep == sweeps - 1 and len(output.before):
                for entry in range(log.entry_starts[row], log.entry_starts[row + 1]):
                    _snapshot(beliefs, log.concept[entry], output.before, entry)
                    _count(output.before, entry, log.tally, row, -1)
            expected = _multiply_in(log, parameters, curves, beliefs, work, first_row, row)
            output.expected[row] = expected


@_inlined
def _multiply_in(
    log: Observations,
    parameters: SkillParameters,
    curves: Floats,
    beliefs: Beliefs,
    work: _Workspace,
    first_row: int,
    row: int,
) -> float:
    """Update the beliefs with one answer, keep its factors, and return its expected credit."""
    ability, skill, factor = beliefs.ability, beliefs.skill, work.skill_factor
    first, end, exercise = log.entry_starts[row], log.entry_starts[row + 1], log.exercise[row]
    floor, recall = curves[exercise, 0], parameters.recall * log.repeat[row]
    rise, each = curves[exercise, _SKILLS - 1] - floor, 1 / (end - first)
    conjunction, credit, expected = parameters.conjunction, log.credit[row], 0.0
    for a in range(_ABILITIES):
        product, mean = 1.0, 0.0
        for entry in range(first, end):
            alone = 0.0
            for s in range(_SKILLS):
                alone += skill[log.concept[entry], a, s] * curves[exercise, s]
            share = work.share[entry - first, a] = max((alone - floor) / rise, 1e-9)
            product, mean = product * share, mean + each * share
        chance = floor + rise * (mean + conjunction * (product - mean))
        expected += ability[a] * chance

        evidence = 0.0
        for entry in range(first, end):
            concept, at = log.concept[entry], entry - log.entry_starts[first_row]
            share, total = work.share[entry - first, a], 0.0
            # With the other skills averaged over, the chance is linear in this one's curve.
            slope = conjunction * product / share + (1 - conjunction) * each
            for s in range(_SKILLS):
                given = chance + slope * (curves[exercise, s] - floor - rise * share)
                factor[at, a, s] = _likelihood(recall + (1 - recall) * given, credit)
                total += skill[concept, a, s] * factor[at, a, s]
            for s in range(_SKILLS):
                factor[at, a, s] /= total
                skill[concept, a, s] *= factor[at, a, s]
            evidence += each * total
        work.ability_factor[row - first_row, a] = evidence
        ability[a] *= evidence
    _normalise(ability)
    return recall + (1 - recall) * expected


@_inlined
def _likelihood(chance: float, credit: float) -> float:
    """Bernoulli's at 0 and 1. For partial credit, a parabola that peaks at that credit."""
    if credit < 0.5:
        chance, credit = 1 - chance, 1 - credit
    return chance if credit == 1 else chance * (2 * credit - chance)


@_inlined
def _divide_out(
    log: Observations, beliefs: Beliefs, work: _Workspace, first_row: int, row: int
) -> None:
    """Undo `_multiply_in`."""
    ability, skill = beliefs.ability, beliefs.skill
    for a in range(_ABILITIES):
        ability[a] /= work.ability_factor[row - first_row, a]
        for entry in range(log.entry_starts[row], log.entry_starts[row + 1]):
            concept, at, total = log.concept[entry], entry - log.entry_starts[first_row], 0.0
            for s in range(_SKILLS):
                skill[concept, a, s] /= work.skill_factor[at, a, s]
                total += skill[concept, a, s]
            for s in range(_SKILLS):
                skill[concept, a, s] /= total
            ability[a] *= total
    _normalise(ability)


@_inlined
def _claim(beliefs: Beliefs, prior: Floats, concept: int, student: int) -> None:
    """Start the concept's rows from the prior, unless they are this student's already."""
    if beliefs.owner[concept] != student:
        beliefs.owner[concept] = student
        for a in range(_ABILITIES):
            for s in range(_SKILLS):
                beliefs.skill[concept, a, s] = prior[concept, a, s]
        for column in range(ANSWERS, DAY):
            beliefs.record[concept, column] = 0
        beliefs.record[concept, DAY] = np.nan


@_inlined
def _let_time_pass(
    beliefs: Beliefs, prior: Floats, parameters: SkillParameters, concept: int, day: float
) -> None:
    """Apply the drift and the fading since the concept was last practised."""
    skill, days = beliefs.skill, day - beliefs.record[concept, DAY]
    lost = faded_share(parameters.fading, days) if days > 0 else 0.0
    for a in range(_ABILITIES):
        for s in range(_SKILLS):
            drift = parameters.drift * (prior[concept, a, s] - skill[concept, a, s])
            skill[concept, a, s] = (1 - lost) * (skill[concept, a, s] + drift)
        skill[concept, a, 0] += lost
    if not np.isnan(day):
        beliefs.record[concept, DAY] = day


@_inlined
def _learn(beliefs: Beliefs, work: _Workspace, count: int, chance: float) -> None:
    """With this `chance`, each of the occasion's `count` concepts becomes fully known."""
    for n in range(count):
        for a in range(_ABILITIES):
            for s in range(_SKILLS):
                beliefs.skill[work.concepts[n], a, s] *= 1 - chance
            beliefs.skill[work.concepts[n], a, _SKILLS - 1] += chance


@_inlined
def _pass_along_links(
    log: Observations,
    parameters: SkillParameters,
    prior: Floats,
    beliefs: Beliefs,
    work: _Workspace,
    student: int,
    count: int,
) -> None:
    """Tell the neighbours of the occasion's `count` concepts what it has shown of those.

    A link weighs a pair of skills by `1 - prerequisite * later * (1 - earlier)`. A neighbour gets
    the change in that weight, so what it passes back later holds no echo of its own evidence.
    """
    skill, new_mean = beliefs.skill, work.share
    for n in range(count):
        for a in range(_ABILITIES):
            new_mean[n, a] = _mean_skill(skill, work.concepts[n], a)
    for n in range(count):
        for link in range(log.link_starts[work.concepts[n]], log.link_starts[work.concepts[n] + 1]):
            other, is_earlier = log.linked[link], log.to_prerequisite[link]
            _claim(beliefs, prior, other, student)
            for a in range(_ABILITIES):
                old, new, total = work.old_mean[n, a], new_mean[n, a], 0.0
                if not is_earlier:
                    old, new = 1 - old, 1 - new
                for s in range(_SKILLS):
                    conflict = parameters.prerequisite * (
                        1 - SKILLS[s] if is_earlier else SKILLS[s]
                    )
                    skill[other, a, s] *= (1 - conflict * new) / (1 - conflict * old)
                    total += skill[other, a, s]
                for s in range(_SKILLS):
                    skill[other, a, s] /= total


@_inlined
def _mean_skill(skill: Floats, concept: int, a: int) -> float:
    mean = 0.0
    for s in range(_SKILLS):
        mean += skill[concept, a, s] * SKILLS[s]
    return mean


@_inlined
def _normalise(ability: Floats) -> None:
    total = 0.0
    for a in range(_ABILITIES):
        total += ability[a]
    for a in range(_ABILITIES):
        ability[a] = max(
            ability[a] / total, 1e-200
        )  # so that it can be divided and multiplied back


@_inlined
def _count(table: Floats, at: int, tally: Floats, row: int, sign: int) -> None:
    for column in range(ANSWERS, DAY):
        table[at, column] += sign * tally[row, column - ANSWERS]


@_inlined
def _snapshot(beliefs: Beliefs, concept: int, table: Floats, at: int) -> None:
    for s in range(_SKILLS):
        chance = 0.0
        for a in range(_ABILITIES):
            chance += beliefs.ability[a] * beliefs.skill[concept, a, s]
        table[at, s] = chance
    for column in range(ANSWERS, SNAPSHOT_SIZE):
        table[at, column] = beliefs.record[concept, column]


@_inlined
def _add_expectation(beliefs: Beliefs, concept: int, output: FilterOutput) -> None:
    value = 0.0
    for a in range(_ABILITIES):
        for s in range(_SKILLS):
            chance = beliefs.ability[a] * beliefs.skill[concept, a, s]
            value += chance * output.statistic[concept, a, s]
    output.first[concept, 0] += value
    output.first[concept, 1] += value * value
