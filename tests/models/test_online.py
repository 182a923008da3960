import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from whykt.models import KnowledgeFilter, Stepwise, create, follow
from whykt.models.evidence.model import EvidenceModel
from whykt.records import Bank, Exercise, Log, Queries, read_log

from .helpers import every_answer, log_of, nobody

NEW = [
    Exercise("on two", ("c2", "c1")),
    Exercise("on three", ("c1", "unheard of", "c3")),
    Exercise("untagged"),
    Exercise("c1"),  # untagged, with the name of a tag
]


class EveryColumn:
    """Stands in for trees, which leave some columns unread, and reads them all."""

    def log_odds(self, columns):
        values = np.array(list(columns.values()))
        return np.arcsinh(np.nan_to_num(values, nan=0.123)).mean(axis=0)


@pytest.fixture(scope="module")
def models(evidence, cohort):
    thorough = copy(evidence)
    thorough.trees = EveryColumn()
    others = {name: create(name).fit(cohort) for name in ("mean-of-shots", "pfa")}
    return {"fitted": evidence, "unfitted": create("evidence"), "thorough": thorough} | others


def optional(values):
    return st.one_of(st.just(np.nan), values)


@st.composite
def histories(draw, known):
    """A log of one student, on a bank of the `known` exercises and then the new ones."""
    bank = Bank([*known, *NEW])
    answer = st.tuples(
        st.sampled_from([0, 1, 7, 20, *range(len(known), len(bank))]),
        st.booleans(),
        st.sampled_from([0, 5, 40, 90_000, 900_000, np.nan]),
        optional(st.floats(0, 1)),
        optional(st.sampled_from([0, 3, 70, 1e300])),
    )
    size = draw(st.sampled_from([1, 4, 12, 45]))
    rows = draw(st.lists(answer, min_size=size, max_size=size))
    exercise, correct, gap, score, duration = map(np.array, zip(*rows, strict=True))
    return Log(
        np.array(["ada"], object),
        np.array([0, size]),
        bank,
        exercise,
        correct.astype(np.int8),
        1.7e9 + np.nancumsum(gap) + 0.0 * gap,
        score.astype(float),
        duration.astype(float),
        np.full(size, -1),
        clock=draw(st.sampled_from(["order", "answered", "shown"])),
    )


def first(log, count):
    return log.regroup(np.arange(count), [count], log.students)


def add(follower, answer):
    given = {name: getattr(answer, name) for name in ("time", "score", "duration", "response")}
    follower.add(answer.exercise, answer.correct, **given)


def predictions(follower, answers):
    found = []
    for answer in answers:
        found.append(follower.predict(answer.exercise))
        add(follower, answer)
    return found


def assert_same_state(follower, filter, log):
    expected = filter.state(log).drop(columns="student").to_dict("records")
    assert follower.state() == [pytest.approx(row, abs=1e-12) for row in expected]


@pytest.mark.parametrize("name", ["fitted", "unfitted", "thorough", "mean-of-shots", "pfa"])
@settings(max_examples=20)
@given(data=st.data())
def test_a_follower_equals_the_batch_after_every_answer(models, cohort, name, data):
    model, log = models[name], data.draw(histories(cohort.bank))
    start = data.draw(st.integers(0, len(log) - 1))
    past = first(log, start)
    if (past.exercise < len(cohort.bank)).all():
        past = replace(past, bank=cohort.bank)  # which lacks the new exercises
    filter = model.knowledge_filter() or KnowledgeFilter()
    follower, queries = follow(model, past), replace(every_answer(log), shown_at=log.time)
    if data.draw(st.booleans()):
        queries = every_answer(log)
    expected = model.predict(queries)
    for answer in log.answers()[start:]:
        row = answer.number - 1
        found = follower.predict(answer.exercise, queries.target(row).shown_at)
        assert found == pytest.approx(expected[row], abs=1e-12)
        if row in (start, len(log) // 2):
            assert_same_state(follower, filter, first(log, row))
        add(follower, answer)
    assert len(follower) == len(log)
    assert_same_state(follower, filter, log)


def test_a_first_prediction_worked_by_hand():
    follower = follow(create("evidence"), nobody(log_of(("a", "e", 1, "c"))))
    assert follower.state() == []
    assert follower.predict(Exercise("x", ("y",))) == pytest.approx(expit(1 - 0.3))


def test_predicting_changes_nothing(evidence, held_out):
    follower = follow(evidence, held_out.of_students([0]))
    before = follower.state(), follower.predict(NEW[0])
    for exercise in (*held_out.bank, *NEW):
        follower.predict(exercise, 1.8e9)
    assert (follower.state(), follower.predict(NEW[0])) == before


def test_the_state_of_another_model_comes_from_the_filter_given(cohort, held_out):
    filter, past = KnowledgeFilter().fit(cohort), held_out.of_students([0])
    assert_same_state(follow(create("majority"), past, filter), filter, past)


def test_a_subclass_predicts_in_its_own_way(held_out):
    class Halved(EvidenceModel):
        def predict(self, queries: Queries):
            return super().predict(queries) / 2

    past = held_out.of_students([0])
    whole, half = (follow(model, past).predict(NEW[0]) for model in (EvidenceModel(), Halved()))
    assert half == pytest.approx(whole / 2)


def test_a_log_with_columns_of_its_own_can_be_followed():
    class Counting(Stepwise):
        name = "counting"

        def guess(self, past, target):
            return len(past) / 10

    past = read_log(pd.DataFrame([{"student": "a", "exercise": "e", "correct": 1, "room": "4b"}]))
    assert past.answers()[0].columns == {"room": "4b"}
    follower = follow(Counting(), past)
    follower.add(NEW[0], True)
    assert follower.predict(NEW[0]) == 0.2


def test_a_refit_leaves_earlier_followers_on_the_earlier_fit(evidence, held_out):
    model = copy(evidence)
    follower = follow(model, held_out.of_students([0]))
    before = follower.predict(held_out.bank[30])
    model.fit(held_out.of_students([1]))
    assert follower.predict(held_out.bank[30]) == before


def test_threads_share_a_model(evidence, held_out):
    held_out = held_out.of_students(np.arange(12))

    def run(student):
        return predictions(follow(evidence, nobody(held_out)), held_out.answers(student))

    with ThreadPoolExecutor(4) as pool:
        found = np.concatenate(list(pool.map(run, range(len(held_out.students)))))
    assert_allclose(found, evidence.predict(every_answer(held_out)), rtol=0, atol=1e-12)


def test_a_follower_keeps_no_history(evidence, held_out):
    answers, follower = held_out.answers_at(np.arange(500)), follow(evidence, nobody(held_out))
    for answer in answers:
        add(follower, answer)
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(2):
            for answer in answers * 4:
                add(follower, answer)
            gc.collect()
            sys._clear_type_cache()  # it keeps the names that compiled code looks up
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 4 * len(answers * 4)  # half a pointer for each


def test_a_log_of_several_students_is_refused(evidence, held_out):
    with pytest.raises(ValueError, match="one student, not of 40"):
        follow(evidence, held_out)
