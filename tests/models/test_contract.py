"""What every predictor must do. Each name in the registry is put through all of it."""

import zlib
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from whykt.models import FACTORS, create, load, names, save
from whykt.records import Bank, Exercise, InputError, read_log
from whykt.retrieval.index import ExerciseIndex

from .helpers import every_answer, last_fifth, latest_shots, log_of, nobody

EPOCHS = 3  # at most, for a model with the attribute `epochs`


def quick(name):
    model = create(name)
    if hasattr(model, "epochs"):
        model.epochs = min(model.epochs, EPOCHS)
    return model


def assert_same(model, one, other):
    """Exactly, except that a network's sums in single precision depend on its batch."""
    assert_allclose(one, other, rtol=0, atol=1e-5 if hasattr(model, "epochs") else 0)


def furnished(log):
    """The log with all that a model may need: texts, links and durations."""
    exercises = [replace(each, text=f"Work out {each.id}.") for each in log.bank]
    links = pairwise(concept.name for concept in log.bank.concepts)
    duration = np.where(np.isnan(log.duration), 30.0, log.duration)
    return replace(log, bank=Bank(exercises, links), duration=duration)


@pytest.fixture(scope="module", autouse=True)
def _vectors_without_an_embedder():
    def holding(index, documents):
        for text in filter(None, documents):
            vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=16)
            index._vectors[text] = vector / np.linalg.norm(vector)
        return index._vectors

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ExerciseIndex, "holding", holding)
        yield


@pytest.fixture(scope="module")
def school(school):
    return furnished(school)


@pytest.fixture(scope="module")
def cohort(school):
    return school.of_students(np.arange(120))


@pytest.fixture(scope="module")
def strangers(school):
    return school.of_students(np.arange(120, 160))


@pytest.fixture(scope="module", params=names())
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(cohort):
    """Fits each model once on each number of students."""
    return cache(lambda name, count: quick(name).fit(cohort.of_students(np.arange(count))))


@pytest.fixture(params=[120, 2, 0], ids="cohort {}".format)
def model(request, name, fitted):
    return fitted(name, request.param)


CHANGES = {
    "correct": lambda values: 1 - values,
    "score": lambda values: 1 - values,
    "time": lambda values: values + 900_000,
    "duration": lambda values: 500 - values,
    "response": lambda values: 1 - values,
}


@pytest.mark.parametrize("column", CHANGES)
@pytest.mark.parametrize("cut", [0, 1, 40])
def test_the_target_and_later_answers_change_nothing(model, strangers, column, cut):
    values = getattr(strangers, column)
    changed = np.where(strangers.position >= cut, CHANGES[column](values), values)
    other, earlier = replace(strangers, **{column: changed}), strangers.position <= cut
    assert_array_equal(
        model.predict(every_answer(other))[earlier], model.predict(every_answer(strangers))[earlier]
    )
    assert cut < 40 or np.array_equal(
        model.predict(last_fifth(other)[0]), model.predict(last_fifth(strangers)[0])
    )


def test_coin_flips_with_three_concepts_cannot_be_predicted(name):
    random = np.random.default_rng(0)
    tags = np.array([";".join(map(str, random.permutation(8)[:3])) for _ in range(30)])
    exercise = random.integers(30, size=12_000)
    columns = {"student": np.arange(12_000) // 40, "exercise": exercise, "concepts": tags[exercise]}
    log = read_log(pd.DataFrame(columns).assign(correct=random.integers(2, size=12_000)))
    log = furnished(log)
    model = quick(name).fit(log.of_students(np.arange(150)))
    test = log.of_students(np.arange(150, 300))
    assert abs(roc_auc_score(test.correct, model.predict(every_answer(test))) - 0.5) < 0.025


def test_unknown_students_exercises_and_concepts(model):
    log = log_of(*[("new", f"unheard of {n}", n % 2, f"novel {n % 3}") for n in range(12)])
    p = model.predict(every_answer(log))
    assert 0.2 < p[0] < 0.9
    assert 0.2 < p[-2] < 0.8
    assert ((p > 0) & (p < 1)).all()


def test_a_concept_with_only_wrong_answers(name):
    rows = [(s, e, int(e >= 5), "hard" if e < 5 else "easy") for s in range(21) for e in range(10)]
    log = furnished(log_of(*rows))
    model = quick(name).fit(log.of_students(np.arange(20)))
    p = model.predict(every_answer(log.of_students([20])))
    assert ((p > 0) & (p < 1)).all()
    assert p[4] <= 0.5


def test_saving_and_loading_changes_nothing(model, school, tmp_path):
    save(model, tmp_path / "model")
    loaded, queries = load(tmp_path / "model"), last_fifth(school)[0]
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict(queries), model.predict(queries))
    assert_array_equal(loaded.learnt_from(school), model.learnt_from(school))


@pytest.mark.parametrize(
    "ask",
    [every_answer, lambda log: last_fifth(log)[0], lambda log: latest_shots(every_answer(log), 4)],
    ids=["next", "paper", "shots"],
)
def test_batching_changes_nothing(model, strangers, ask):
    strangers = strangers.of_students(np.arange(10))
    together = model.predict(ask(strangers))
    apart = [model.predict(ask(strangers.of_students([n]))) for n in range(len(strangers.students))]
    assert_same(model, np.concatenate(apart), together)
    for query in (0, 1, 77, len(together) - 1):
        assert_same(model, model.predict(ask(strangers).take(np.array([query]))), together[query])


def test_no_queries(model, strangers):
    assert model.predict(every_answer(nobody(strangers))).shape == (0,)


def test_factors_sum_to_the_log_odds(model, strangers):
    queries = every_answer(strangers.of_students([0, 1]))
    factors = model.factors(queries)
    if factors is not None:
        assert factors.keys() <= FACTORS.keys()
        assert_allclose(sum(factors.values()), logit(model.predict(queries)), atol=1e-8)


def test_codes_in_another_bank_change_nothing(model, strangers):
    exercises = [Exercise("extra", ("a first concept",)), *reversed(strangers.bank.exercises)]
    bank = Bank(exercises, strangers.bank.links)
    recoded = replace(strangers, bank=bank, exercise=len(bank) - 1 - strangers.exercise)
    assert_same(model, model.predict(every_answer(recoded)), model.predict(every_answer(strangers)))


def test_the_order_and_ids_of_training_students_change_nothing(name, fitted, cohort, strangers):
    shuffled = cohort.of_students(np.random.default_rng(0).permutation(len(cohort.students)))
    renamed = replace(shuffled, students=cohort.students + " again")
    one, other = fitted(name, 120), quick(name).fit(renamed)
    assert_array_equal(one.predict(every_answer(strangers)), other.predict(every_answer(strangers)))


def test_refitting_on_nobody_forgets_everything(name, cohort, strangers):
    model = quick(name).fit(cohort.of_students(np.arange(45))).fit(nobody(cohort))
    queries = every_answer(strangers)
    assert_array_equal(model.predict(queries), create(name).predict(queries))
    assert not model.learnt_from(cohort).any()


def test_mastery_has_a_row_for_each_concept_met(model, strangers):
    log = strangers.of_students([3, 1])
    table = model.mastery(log)
    if table is not None:
        met = {
            (log.students[student], concept)
            for student, exercise in zip(log.student, log.exercise, strict=True)
            for concept in log.bank[exercise].concepts
        }
        assert list(table) == ["student", "concept", "mastery"]
        assert sorted(zip(table["student"], table["concept"], strict=True)) == sorted(met)
        assert table["mastery"].between(0, 1).all()


def test_a_model_says_what_it_lacks(name):
    bare, model = log_of(("s", "e", 1, "c")), quick(name)
    if model.needs:
        with pytest.raises(InputError, match=f"model {name} needs") as refusal:
            model.fit(bare)
        assert all(need in str(refusal.value) for need in model.needs)
    else:
        assert model.fit(bare).stopped is None
