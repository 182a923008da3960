from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from classes import diagnosis_errors, exam, random_q_matrix
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import expit

from whykt.models import KnowledgeFilter, create
from whykt.records import Bank, read_log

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


def mastery(*rows, links=(), filter=None):
    """By concept, for one student whose answers are (exercise, correct, concepts)."""
    log = log_of(*(("a", *row) for row in rows))
    state = (filter or KnowledgeFilter()).state(replace(log, bank=Bank(log.bank, links)))
    return state.set_index("concept")


def test_one_wrong_answer_by_bayes_rule():
    skills, weights = np.linspace(0, 1, 4), np.polynomial.hermite_e.hermegauss(5)
    curve, prior = expit(-2 + 4.3 * skills), np.zeros(4)
    for (ability, weight), skill in product(zip(*weights, strict=True), range(4)):
        at_least = [1, *expit(0.6 + 1.6 * ability + np.array([0.7, 0, -0.7])), 0]
        prior[skill] += weight * (at_least[skill] - at_least[skill + 1]) / weights[1].sum()
    step = KnowledgeFilter().track(log_of(("a", "x", 0, "sums"))).iloc[0]
    assert (step.before, step.expected) == pytest.approx([prior @ curve] * 2)
    posterior = prior * (1 - curve) / (prior @ (1 - curve))
    assert step.mastery == pytest.approx(posterior @ curve, abs=1e-3)  # the ability drifts a little
    assert (step.level_before, step.level) == ("unknown", "unknown")


def test_a_wrong_answer_counts_against_the_concept_that_is_probably_missing():
    alone = [(f"a{n}", 1, "subtract") for n in range(4)]
    both = [(f"b{n}", 0, "subtract;borrow") for n in range(8)]
    state = mastery(*alone, *both)
    assert state.level["borrow"] == "fail"
    assert state.mastery["subtract"] > 0.55  # with 4 of its 12 answers right


def test_a_student_of_frcsub_can_subtract_but_not_borrow(data):
    log = read_log(data / "frcsub")
    state = KnowledgeFilter().fit(log).state(log).query("student == '244'")
    level = {name.split()[0].lower(): each for name, each in state[["concept", "level"]].values}
    assert [level[word] for word in ("subtract", "borrow", "find")] == ["good", "fail", "fail"]


@pytest.mark.parametrize(
    ("needs", "students", "most_fail", "most_good"),
    [("all", 400, 0.12, 0.08), ("all", 30, 0.2, 0.08), ("share", 400, 0.15, 0.15)],
)
def test_levels_find_the_skills_of_a_simulated_exam(needs, students, most_fail, most_good):
    fail, good, right = diagnosis_errors(*exam(random_q_matrix(1), students, 1, needs))
    assert fail < most_fail
    assert good < most_good
    assert right > 0.7


def test_the_cohort_shows_whether_an_exercise_needs_all_its_concepts():
    logs = (read_log(exam(random_q_matrix(2), 400, 2, needs)[0]) for needs in ("all", "share"))
    every, share = (KnowledgeFilter().fit(log).model.parameters.conjunction for log in logs)
    assert share < 0.4 < 0.8 < every


def test_shuffled_tags_are_found_out():
    answers = exam(random_q_matrix(3), 200, 3)[0]
    assert KnowledgeFilter().fit(read_log(answers)).tags_help is True
    tags = answers.drop_duplicates("exercise").set_index("exercise").concepts
    shuffled = dict(zip(tags.index, np.random.default_rng(0).permutation(tags), strict=True))
    log = read_log(answers.assign(concepts=answers.exercise.map(shuffled)))
    assert KnowledgeFilter().fit(log).tags_help is False
    assert KnowledgeFilter().fit(log.of_students([0, 1])).tags_help is None


def test_repeating_one_exercise_earns_no_good():
    assert mastery(*[("x", 1, "sums")] * 20).level["sums"] == "fair"
    assert mastery(*[(f"x{n}", 1, "sums") for n in range(3)]).level["sums"] == "good"


def test_a_skill_is_evidence_of_its_prerequisite():
    rows = [("x", 0, "sums"), *[(f"y{n}", 1, "products") for n in range(4)]]
    linked = mastery(*rows, links=[("sums", "products")]).mastery["sums"]
    assert linked > mastery(*rows).mastery["sums"] + 0.03


@pytest.mark.parametrize("forgetting", [0.0, 0.7])
def test_mastery_fades_as_far_as_the_cohort_forgets(forgetting):
    random, rows = np.random.default_rng(0), []
    for student, topic in product(range(150), "AB"):
        knows, day = random.random() < 0.8, 0 if topic == "A" else 400
        for n in range(10):
            if n == 5 and student % 2:
                day, knows = day + 200, knows and random.random() >= forgetting
            right = int(random.random() < (0.9 if knows else 0.15))
            rows.append((student, f"{topic}{n}", right, topic, 1.7e9 + 86_400 * day + 60 * n))
    log = read_log(
        pd.DataFrame(rows, columns=["student", "exercise", "correct", "concepts", "time"])
    )
    filter = KnowledgeFilter().fit(log)
    today, later = (filter.state(log, now).query("concept == 'B'") for now in (None, 2e9))
    lost = 1 - later.mastery.sum() / today.mastery.sum()
    assert lost > 0.3 if forgetting else lost == 0


def test_thousands_of_concepts_are_tracked():
    log = log_of(*[("a", f"e{n}", n % 2, f"c{n % 2000}") for n in range(8000)])
    levels = KnowledgeFilter().state(log).set_index("concept").level
    assert {levels[f"c{n}"] for n in range(0, 2000, 2)} == {"fail"}
    assert {levels[f"c{n}"] for n in range(1, 2000, 2)} == {"good"}


@given(histories)
def test_a_right_answer_lowers_none_of_its_concepts_and_a_wrong_one_raises_none(fitted, log):
    track = fitted.track(replace(log, score=np.full(len(log), np.nan)))
    assert ((track.mastery - track.before) * (2 * log.correct[track.row] - 1) >= -1e-9).all()


@given(histories)
def test_levels_agree_with_the_records(fitted, log):
    state = fitted.state(log)
    assert (state[state.level == "good"].right > 0).all()
    assert (state[state.level == "fail"].score < 1).all()
    assert state.eval("0 < low <= mastery <= high < 1").all()
    assert (state[state.answers < 2].level == "unknown").all()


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
