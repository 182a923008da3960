from dataclasses import replace

import numpy as np
import pytest

from whykt.models import create


@pytest.fixture(scope="module")
def model(cohort):
    return create("majority").fit(cohort)


def opening(log, answers):
    rows = np.flatnonzero(log.position < answers)
    return log.regroup(rows, np.minimum(log.lengths, answers), log.students)


def test_it_knows_its_own_students(model, school):
    assert model.learnt_from(school).tolist() == [50] * 120 + [0] * 40


@pytest.mark.parametrize("answers", [4, 7, 16, 49])
def test_a_log_that_stops_earlier(model, cohort, answers):
    assert (model.learnt_from(opening(cohort, answers)) == answers).all()


def test_a_log_that_has_grown(cohort):
    assert (create("majority").fit(opening(cohort, 3)).learnt_from(cohort) == 3).all()


def test_sharing_an_id_or_an_opening_is_not_enough(cohort, held_out):
    cohort, held_out = (replace(log, clock="order") for log in (cohort, held_out))
    model = create("majority").fit(cohort)
    assert not model.learnt_from(replace(held_out, students=cohort.students[:40])).any()
    diverging = np.where(cohort.position < 10, cohort.correct, 1 - cohort.correct)
    assert not model.learnt_from(replace(cohort, correct=diverging)).any()


def test_an_amended_late_answer_does_not_hide_a_student(model, cohort):
    amended = np.where(cohort.position == 45, 1 - cohort.correct, cohort.correct)
    assert (model.learnt_from(replace(cohort, correct=amended)) == 50).all()


def part(log, start, end):
    rows = np.flatnonzero((log.position >= start) & (log.position < end))
    return log.regroup(rows, [end - start] * len(log.students), log.students)


@pytest.mark.parametrize("start", [1, 10, 22])
def test_a_log_that_starts_later(cohort, start):
    cohort = replace(cohort, clock="order")
    model = create("majority").fit(part(cohort, 0, 30))
    assert (model.learnt_from(part(cohort, start, 50)) == 30 - start).all()
    assert not model.learnt_from(part(cohort, 30, 50)).any()


def test_with_a_clock_one_shared_answer_is_enough(cohort):
    timed = replace(cohort, clock="answered", time=1.7e9 + cohort.position * 60.0)
    model = create("majority").fit(part(timed, 0, 30))
    assert (model.learnt_from(part(timed, 29, 50)) == 1).all()
    assert not model.learnt_from(part(timed, 30, 50)).any()


def test_an_amended_first_answer_does_not_hide_a_student(cohort):
    cohort = replace(cohort, clock="order")
    model = create("majority").fit(cohort)
    amended = np.where(cohort.position == 0, 1 - cohort.correct, cohort.correct)
    assert (model.learnt_from(replace(cohort, correct=amended)) == 50).all()
