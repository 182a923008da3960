from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from whykt.models import create
from whykt.models.timeline import Timeline
from whykt.records import read_log

from .helpers import every_answer, log_of


def answers(log_odds):
    """From a matrix of students by exercises, each exercise with a concept of its own."""
    student, exercise = np.indices(log_odds.shape).reshape(2, -1)
    correct = np.random.default_rng(1).random(log_odds.size) < expit(log_odds.ravel())
    columns = {"student": student, "exercise": exercise, "correct": correct.astype(int)}
    return read_log(pd.DataFrame(columns))


def test_pfa_worked_by_hand():
    """Unfitted, it has a base of .5 and slopes of +.5 and -.5, summed over the concepts."""
    past = ("s", "e", 1, "a"), ("s", "e", 1, "a"), ("s", "f", 0, "b"), ("s", "g", 1, "c")
    p = create("pfa").predict(every_answer(log_of(*past, ("s", "h", 0, "a;b"))))
    assert_allclose(logit(p[-1]), 0.5 + 0.5 * np.log(3) - 0.5 * np.log(2))


def test_the_fit_agrees_with_scikit_learn(cohort):
    model, timeline = create("best-lr").fit(cohort), Timeline.of(cohort)
    mean, variance = model.prior()
    features = model.features(timeline).toarray()
    # A prior mean is an offset: here, a feature whose weight is pinned by one heavy row a side.
    scaled, pin = np.c_[features * np.sqrt(variance), features @ mean], np.eye(len(mean) + 1)[-1]
    heavy = np.r_[np.ones(len(cohort)), 1e9 * expit([1, -1])]
    peer = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-14)
    peer.fit(np.vstack([scaled, pin, pin]), np.r_[cohort.correct, 1, 0], heavy)
    assert_allclose(
        model.predict(every_answer(cohort)), peer.predict_proba(scaled)[:, 1], atol=5e-3
    )


def test_irt_recovers_ease_and_the_ability_of_new_students():
    ability, ease = np.random.default_rng(0).normal(0, 1.4, 500), np.linspace(-1.5, 1.5, 30)
    log = answers(ability[:, None] + ease)
    model = create("irt").fit(log.of_students(np.arange(400)))
    factors = model.factors(every_answer(log.of_students(np.arange(400, 500))))
    assert_allclose(factors["difficulty"][:30], ease, atol=0.35)
    assert np.corrcoef(factors["ability"][29::30], ability[400:])[0, 1] > 0.9
    assert model.ability_variance == pytest.approx(1.4**2, rel=0.25)


def test_afm_finds_which_concept_gains_from_practice():
    random, gain = np.random.default_rng(0), {"learnt": 1.0, "flat": 0.0}
    rows = [
        (student, f"{c}{n}", int(random.random() < expit(gain[c] * np.log1p(n) - 1)), c)
        for student in range(400)
        for c in gain
        for n in range(8)
    ]
    log = log_of(*rows)
    practice = create("afm").fit(log).factors(every_answer(log.of_students([0])))["practice"]
    assert_allclose(practice[[0, 7, 8, 15]], [0, np.log(8), 0, 0], atol=0.35)


def test_ktm_is_the_sum_over_pairs_of_features(cohort, held_out):
    model, queries = create("ktm").fit(cohort), every_answer(held_out.of_students([0]))
    model.vectors = vectors = np.random.default_rng(0).normal(0, 0.2, model.vectors.shape)
    x = model.features(Timeline(queries)).toarray()[-1]
    pairs = sum(x[k] * x[m] * vectors[k] @ vectors[m] for k, m in combinations(x.nonzero()[0], 2))
    assert_allclose(logit(model.predict(queries)[-1]), x @ model.coefficients + pairs)


def test_ktm_learns_an_interaction_that_best_lr_cannot():
    """On every fourth exercise, abler students do worse."""
    ability = np.random.default_rng(0).normal(0, 2, 1200)
    log = answers(ability[:, None] * np.tile([1, 1, 1, -1], 4))
    cohort, test = log.of_students(np.arange(900)), log.of_students(np.arange(900, 1200))
    ktm, linear = (
        roc_auc_score(test.correct, create(name).fit(cohort).predict(every_answer(test)))
        for name in ("ktm", "best-lr")
    )
    assert ktm > linear + 0.05


@pytest.mark.parametrize(
    ("name", "moved"),
    [
        ("irt", {"ability"}),
        ("afm", {"ability"}),
        ("pfa", {"concepts"}),
        ("best-lr", {"ability", "concepts", "attempts"}),
    ],
)
def test_an_earlier_outcome_moves_only_the_factors_that_read_it(name, moved):
    logs = (log_of(("s", "e", first, "c"), ("s", "e", 1, "c")) for first in (1, 0))
    right, wrong = (create(name).factors(every_answer(log)) for log in logs)
    assert {factor for factor in right if right[factor][1] != wrong[factor][1]} == moved
    assert all(right[factor][1] > wrong[factor][1] for factor in moved)
