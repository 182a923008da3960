from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit

from whykt.models import KnowledgeFilter, create

from .helpers import log_of, nobody

TAGS = ["c1", "c2", "c1;c2", "c2;c3;new", ""]
histories = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 1), st.none() | st.floats(0, 1)),
    min_size=1,
    max_size=25,
).map(lambda rows: log_of(*[("a", f"e{e}", right, TAGS[e], score) for e, right, score in rows]))


@pytest.fixture(scope="module")
def fitted(cohort):
    return KnowledgeFilter().fit(cohort)


def test_one_update_by_hand():
    # p = expit(1) = .7311, so p(1 - p) = .1966. The variances sum to .5 + 1.5 = 2.
    # The mean moves by 2 * -.7311 / (1 + .1966 * 2) = -1.0495, and the variances become
    # .5 - .25 * .1411 + .001 = .4657 and 1.5 - 2.25 * .1411 + .05 = 1.2325.
    step = KnowledgeFilter().track(log_of(("a", "x", 0, "sums"))).iloc[0]
    margin = 1.645 * np.sqrt(0.4657 + 1.2325)
    assert (step.before, step.expected) == pytest.approx((0.7311, 0.7311), abs=1e-4)
    assert [step.low, step.mastery, step.high] == pytest.approx(
        expit(-0.0495 + np.array([-margin, 0, margin])), abs=1e-4
    )
    assert step.level_before == "unknown"


@given(histories)
def test_an_answer_moves_every_concept_only_its_own_way(fitted, log):
    before = fitted.state(log.regroup(np.arange(len(log) - 1), [len(log) - 1], log.students))
    both = before.merge(fitted.state(log), on="concept")
    assert ((both.mastery_y - both.mastery_x) * (2 * log.correct[-1] - 1) >= 0).all()
    track = fitted.track(log)
    assert ((track.mastery - track.before) * (2 * log.correct[track.row] - 1) >= 0).all()


@given(histories)
def test_levels_agree_with_the_records(fitted, log):
    state = fitted.state(log)
    assert (state[state.level == "good"].right > 0).all()
    assert state[state.level == "fail"].eval("right < answers").all()
    assert state.eval("0 < low < mastery < high < 1").all()
    assert set(state.level) <= {"good", "fair", "fail"}


def test_one_right_of_five_is_not_good_on_an_easy_concept():
    easy = KnowledgeFilter().fit(log_of(*[(s, e, 1, "easy") for s in range(40) for e in range(5)]))
    state = easy.state(log_of(*[("a", e, int(e == 4), "easy") for e in range(5)]))
    assert state[["answers", "right"]].to_numpy().tolist() == [[5, 1]]
    assert state.level[0] != "good"


def test_partial_credit_softens_a_wrong_answer():
    logs = (log_of(("a", "x", 0, "sums", score)) for score in (0.0, 0.5))
    nothing, half = (KnowledgeFilter().state(log).mastery[0] for log in logs)
    assert nothing < half < expit(1)


def test_a_class_is_its_students_one_by_one(fitted, held_out):
    state = fitted.state(held_out)
    own = state[state.student == held_out.students[3]].reset_index(drop=True)
    assert_frame_equal(own, fitted.state(held_out.of_students([3])))
    last = fitted.track(held_out.of_students([3])).iloc[-1]
    assert own.set_index("concept").mastery[last.concept] == last.mastery


def test_levels_rank_the_next_answer(fitted, held_out):
    track = fitted.track(held_out)
    rate = track.assign(right=held_out.correct[track.row]).groupby("level_before").right.mean()
    assert rate["good"] > rate["fair"] > rate["fail"]


def test_an_empty_history_has_no_state(fitted, held_out):
    silent = replace(nobody(held_out), students=held_out.students[:1], starts=np.zeros(2, int))
    assert fitted.state(silent).empty
    assert fitted.track(silent).empty


def test_only_the_evidence_model_holds_a_filter(evidence, fitted, held_out):
    assert_frame_equal(evidence.knowledge_filter().state(held_out), fitted.state(held_out))
    assert create("majority").knowledge_filter() is None
