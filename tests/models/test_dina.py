import numpy as np
import pytest

from whykt.models import create
from whykt.models.vocabulary import Vocabulary

from .helpers import every_answer, log_of

NEEDS = {"a1": "a", "a2": "a", "a3": "a", "b1": "b", "b2": "b", "b3": "b", "both": "a;b"}


def test_a_prediction_worked_by_hand():
    model = create("dina")
    rates = {"guess": np.array([0.2, 0.1, 0.5]), "slip": np.array([0.1, 0.2, 0.5])}
    known = Vocabulary(["a1", "both"], ["a", "b"]).weights()
    model.restore({"vocabulary": known, "prior": np.full(4, 0.25), **rates})
    log = log_of(("s", "a1", 1, "a"), ("s", "both", 0, "a;b"))
    knows_a = 0.9 / (0.9 + 0.2)
    expected = [0.55, knows_a / 2 * 0.8 + (1 - knows_a / 2) * 0.1]
    assert model.predict(every_answer(log)) == pytest.approx(expected)
    assert model.mastery(log.regroup(np.arange(1), [1], log.students))["mastery"].tolist() == [
        pytest.approx(knows_a)
    ]


def test_it_recovers_the_guesses_and_slips_that_made_the_answers():
    random, rows = np.random.default_rng(0), []
    for student in range(4000):
        known = {name for name in "ab" if random.random() < 0.6}
        for exercise, needs in NEEDS.items():
            chance = 0.9 if known >= {*needs.split(";")} else 0.25
            rows.append((student, exercise, int(random.random() < chance), needs))
    model = create("dina").fit(log_of(*rows))
    assert model.guess[:-1] == pytest.approx(0.25, abs=0.05)
    assert model.slip[:-1] == pytest.approx(0.1, abs=0.04)
