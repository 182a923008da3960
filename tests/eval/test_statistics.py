"""Metrics, intervals and tests, against scikit-learn, hand-worked values and brute force."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk

from whykt.eval.statistics import Bootstrap, difference, holm, resamples
from whykt.nodes.tasks import RightOrWrong
from whykt.nodes.tasks.metrics import metrics


def score_of(correct, p, student, seed):
    return Bootstrap.of(RightOrWrong.metrics, {"correct": correct, "p": p}, student, seed)


def sample(students=40, each=30, seed=0):
    random = np.random.default_rng(seed)
    student = np.repeat(np.arange(students), each)
    p = expit(random.normal(size=students)[student] + random.normal(size=len(student)))
    return (random.random(len(p)) < p).astype(np.int8), p, student


@pytest.mark.parametrize("digits", [1, 12])
def test_metrics_are_scikit_learns(digits):
    correct, p, _ = sample()
    p = p.round(digits).clip(0.01, 0.99)
    found = metrics(correct, p)
    del found["calibration_error"]
    assert found == pytest.approx(
        {
            "auc": sk.roc_auc_score(correct, p),
            "accuracy": sk.accuracy_score(correct, p >= 0.5),
            "precision": sk.precision_score(correct, p >= 0.5),
            "recall": sk.recall_score(correct, p >= 0.5),
            "f1": sk.f1_score(correct, p >= 0.5),
            "rmse": sk.root_mean_squared_error(correct, p),
            "mae": sk.mean_absolute_error(correct, p),
            "log_loss": sk.log_loss(correct, p),
        },
        abs=1e-12,
    )


def test_calibration_error_by_hand():
    found = metrics(np.array([1, 0, 0, 1]), np.array([0.82, 0.88, 0.25, 1.0]))
    assert found["calibration_error"] == pytest.approx((abs(1 - 1.7) + 0.25 + 0) / 4)


def test_a_failure_is_a_wrong_verdict_and_an_even_chance():
    found = metrics(np.array([1, 0, 1, 0]), np.array([0.9, 0.2, np.nan, np.nan]))
    assert (found["accuracy"], found["precision"], found["recall"]) == (0.5, 0.5, 0.5)
    assert found["auc"] == 3.5 / 4
    assert found["mae"] == pytest.approx((0.1 + 0.2 + 0.5 + 0.5) / 4)


def test_what_is_undefined_is_none():
    found = metrics(np.array([1, 1]), np.array([0.2, 0.3]))
    assert (found["auc"], found["precision"], found["recall"]) == (None, None, 0)
    assert set(metrics(np.zeros(0, int), np.zeros(0)).values()) == {None}


def test_a_resample_is_the_metric_of_the_students_drawn():
    correct, p, student = sample()
    score = score_of(correct, p, student * 3 + 1, seed=4)
    for n, drawn in enumerate(next(resamples(40, seed=4)).T[:10]):
        rows = np.repeat(np.arange(len(p)), drawn[student].astype(int))
        exact = sk.roc_auc_score(correct[rows], p[rows])
        assert score.draws["auc"][n] == pytest.approx(exact, abs=3e-4)
        assert score.draws["log_loss"][n] == pytest.approx(sk.log_loss(correct[rows], p[rows]))


def test_more_answers_of_the_same_students_do_not_narrow_an_interval():
    columns = sample()
    once = score_of(*columns, seed=0)
    copied = score_of(*(np.tile(each, 5) for each in columns), seed=0)
    assert copied.interval("accuracy") == once.interval("accuracy")
    assert once.interval("accuracy")[0] < once.values["accuracy"] < once.interval("accuracy")[1]


def test_the_paired_test_is_a_paired_t_test_over_students():
    correct, p, student = sample()
    other = p**1.1
    found = difference(*(score_of(correct, q, student, 0) for q in (other, p)), "mae")
    test = stats.ttest_rel(*(np.abs(correct - q).reshape(40, -1).mean(1) for q in (other, p)))
    assert found.interval == pytest.approx(tuple(test.confidence_interval()), abs=2e-4)
    assert stats.t.isf(found.p / 2, 39) == pytest.approx(abs(test.statistic), rel=0.07)


def test_equally_good_predictors_are_seldom_told_apart():
    claims = 0
    for seed in range(100):
        correct, p, student = sample(students=25, each=8, seed=seed)
        rivals = expit(4 * p - 2 + np.random.default_rng(seed + 999).normal(size=(2, len(p))))
        claims += difference(*(score_of(correct, q, student, 0) for q in rivals), "auc").p < 0.05
    assert claims <= 11


def test_a_clear_difference_survives_any_correction_and_a_tiny_sample_gets_no_p():
    def against_chance(correct, p, student):
        scores = (score_of(correct, q, student, 0) for q in (p, np.full(len(p), 0.5)))
        return difference(*scores, "auc")

    assert against_chance(*sample()).p < 1e-8
    assert against_chance(*sample(students=6, each=200)).p is None


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
