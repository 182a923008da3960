from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.metrics import log_loss

from whykt.models import create
from whykt.models.bayesian.hmm import BKTParameters
from whykt.models.vocabulary import Vocabulary
from whykt.records import Bank, read_log

from .helpers import every_answer, log_of


def learners(prior, learn, forget, guess, slip, concept="c", students=1500, answers=12, seed=0):
    """Answers drawn from BKT. A rate may have a value for each student."""
    random, correct = np.random.default_rng(seed), []
    known = random.random(students) < prior
    for _ in range(answers):
        correct.append(random.random(students) < np.where(known, 1 - slip, guess))
        known = random.random(students) < np.where(known, 1 - forget, learn)
    return pd.DataFrame(
        {
            "student": np.tile(np.arange(students), answers),
            "exercise": concept,
            "correct": np.ravel(correct).astype(int),
            "concepts": concept,
        }
    )


def with_rates(name, **rates):
    model = create(name)
    model.vocabulary = Vocabulary((), list(rates))
    model.parameters = BKTParameters(logit([*rates.values(), [0.5] * 5]), np.zeros((1, 5)))
    return model


def held_out_loss(name, log):
    half = np.arange(len(log.students)) % 2 == 0
    model, test = create(name).fit(log.of_students(half)), log.of_students(~half)
    return log_loss(test.correct, model.predict(every_answer(test)))


def test_an_update_worked_by_hand():
    # Right: .4 * .9 + .6 * .2 = .48, so known = .36 / .48 = .75, then .75 + .25 * .3 = .825.
    # Wrong: p = .825 * .9 + .175 * .2 = .7775, so known = .0825 / .2225 = 33 / 89,
    # then (33 + 56 * .3) / 89 = 49.8 / 89.
    model = with_rates("bkt", c=[0.4, 0.3, 0, 0.2, 0.1])
    log = log_of(("s", "e", 1, "c"), ("s", "f", 0, "c"))
    assert_allclose(model.predict(every_answer(log)), [0.48, 0.7775])
    assert_allclose(model.mastery(log)["mastery"], [49.8 / 89])


def test_forgetting_worked_by_hand():
    model = with_rates("bkt-forget", c=[0.4, 0.3, 0.2, 0.2, 0.1])
    assert_allclose(model.mastery(log_of(("s", "e", 1, "c")))["mastery"], [0.75 * 0.8 + 0.25 * 0.3])


def test_a_long_run_of_right_answers_can_be_outweighed():
    model = with_rates("bkt", c=[0.4, 0.01, 0, 0.2, 0.1])
    log = log_of(*[("s", "e", int(n < 50), "c") for n in range(150)])
    assert model.mastery(log)["mastery"][0] < 0.1


def test_an_answer_updates_each_concept_and_is_predicted_by_their_mean():
    model = with_rates("bkt", a=[0.4, 0.3, 0, 0.2, 0.1], b=[0.5, 0, 0, 0.4, 0.4])
    log = log_of(("s", "both", 1, "a;b"), ("s", "first", 1, "a"), ("s", "second", 1, "b"))
    assert_allclose(model.predict(every_answer(log)), [(0.48 + 0.5) / 2, 0.7775, 0.52])


@pytest.mark.parametrize(("name", "forget"), [("bkt", 0), ("bkt-forget", 0.1)])
def test_simulated_parameters_are_recovered(name, forget):
    truth = {"a": [0.2, 0.25, forget, 0.15, 0.08], "b": [0.6, 0.08, forget / 2, 0.3, 0.15]}
    frames = [learners(*truth[c], c, students=4000, seed=n) for n, c in enumerate(truth)]
    found = create(name).fit(read_log(pd.concat(frames))).table()
    assert_allclose(found.loc[list(truth)], list(truth.values()), atol=0.03)


@pytest.mark.parametrize("name", ["bkt", "bkt-forget", "bkt-individual"])
def test_guess_and_slip_stay_below_one_when_students_get_worse(name):
    log = read_log(learners(0.05, 0.3, 0, guess=0.9, slip=0.9, students=300))
    model = create(name).fit(log)
    assert (model.table().eval("guess + slip") < 1).all()
    right, wrong = (model.mastery(log_of(("s", "c", n, "c")))["mastery"][0] for n in (1, 0))
    assert right > wrong


def test_individual_rates_carry_over_to_a_students_other_concepts():
    quick = np.random.default_rng(9).random(400) < 0.5
    rates = np.where(quick, 0.8, 0.1), np.where(quick, 0.4, 0.05), 0, 0.2, 0.1
    log = read_log(pd.concat(learners(*rates, f"c{n}", 400, 3, seed=n) for n in range(8)))
    assert held_out_loss("bkt-individual", log) < held_out_loss("bkt", log) - 0.04


@pytest.mark.parametrize("link", [("a", "b"), ("b", "a")])
def test_a_link_carries_evidence_either_way(link):
    known = np.random.default_rng(9).random(600) < 0.5
    priors = {"a": known, "other": 0.5, "b": known}
    frames = [learners(priors[c], 0, 0, 0.1, 0.1, c, 600, 3, seed=n) for n, c in enumerate(priors)]
    log = read_log(pd.concat(frames))
    linked, astray = (replace(log, bank=Bank(log.bank, [each])) for each in (link, ("other", "b")))
    assert held_out_loss("dbkt", linked) < held_out_loss("dbkt", astray) - 0.02
