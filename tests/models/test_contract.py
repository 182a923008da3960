"""What every predictor must do. Each name in the registry is put through all of it."""

import zlib
from copy import copy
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

# One of each family, and of each way to read a history.
PUBLISHED_VARIANTS = [
    f"{name}:published=true" for name in ("dkt", "dkvmn", "sakt", "saint", "akt", "gkt", "ekt-a")
]


def quick(name, epochs=1, width=16):
    """A new model. A network trains briefly on short segments, and predicts from long ones."""
    model = create(name)
    if hasattr(model, "epochs"):
        model.epochs, model.settings = epochs, replace(model.settings, width=width, window=10)
    return model


def assert_same(model, one, other):
    """Exactly, except that a network's sums in single precision depend on its batch."""
    assert_allclose(one, other, rtol=0, atol=1e-5 if hasattr(model, "epochs") else 0)


def with_every_need(log):
    """The log with all that a model may need: texts, links and durations."""
    exercises = [replace(each, text=f"Work out {each.id}.") for each in log.bank]
    links = pairwise(concept.name for concept in log.bank.concepts)
    duration = np.where(np.isnan(log.duration), 30.0, log.duration)
    return replace(log, bank=Bank(exercises, links), duration=duration)


@pytest.fixture(scope="module", autouse=True)
def _vectors_without_an_embedder():
    def vectors(index, exercises):
        seeds = (zlib.crc32(exercise.text.encode()) for exercise in exercises)
        return np.array([np.random.default_rng(seed).normal(0, 0.25, 16) for seed in seeds])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ExerciseIndex, "vectors", vectors)
        yield


@pytest.fixture(scope="module")
def school(school):
    return with_every_need(school)


@pytest.fixture(scope="module")
def cohort(school):
    return school.of_students(np.arange(120))


@pytest.fixture(scope="module")
def held_out(school):
    return school.of_students(np.arange(120, 126))


@pytest.fixture(scope="module", params=[*names(), *PUBLISHED_VARIANTS])
def name(request):
    return request.param


def of_size(cohort, name, size):
    """Only the default model changes its form with more students: it gains trees."""
    counts = {"large": 120 if name == "evidence" else 40, "small": 2, "empty": 0}
    return cohort.of_students(np.arange(counts[size]))


@pytest.fixture(scope="module")
def fitted(cohort):
    """Fits each model once on each size of cohort."""
    return cache(lambda name, size: quick(name).fit(of_size(cohort, name, size)))


@pytest.fixture(params=["large", "small", "empty"], ids="{} cohort".format)
def model(request, name, fitted):
    return fitted(name, request.param)


def changed_from(log, position):
    """The log with every column of each student's answers changed, from this position on."""
    changes = {
        "correct": 1 - log.correct,
        "score": 1 - log.score,
        "time": log.time + 900_000,
        "duration": 500 - log.duration,
        "response": 1 - log.response,
    }
    later = log.position >= position
    columns = {name: np.where(later, new, getattr(log, name)) for name, new in changes.items()}
    return replace(log, **columns)


def test_the_target_and_later_answers_change_nothing(model, held_out):
    expected = model.predict(every_answer(held_out))
    for position in (0, 1, 40):
        predicted = model.predict(every_answer(changed_from(held_out, position)))
        earlier = held_out.position <= position
        assert_array_equal(predicted[earlier], expected[earlier])
    assert_array_equal(
        model.predict(last_fifth(changed_from(held_out, 40))[0]),
        model.predict(last_fifth(held_out)[0]),
    )


@pytest.fixture(scope="module")
def coin_flips():
    random = np.random.default_rng(0)
    tags = np.array([";".join(map(str, random.permutation(8)[:3])) for _ in range(30)])
    exercise = random.integers(30, size=12_000)
    columns = {"student": np.arange(12_000) // 40, "exercise": exercise, "concepts": tags[exercise]}
    log = read_log(pd.DataFrame(columns).assign(correct=random.integers(2, size=12_000)))
    return with_every_need(log)


def test_coin_flips_with_three_concepts_cannot_be_predicted(name, coin_flips):
    model = quick(name).fit(coin_flips.of_students(np.arange(75)))
    test = coin_flips.of_students(np.arange(150, 300))
    assert abs(roc_auc_score(test.correct, model.predict(every_answer(test))) - 0.5) < 0.025


def test_unknown_students_exercises_and_concepts(model):
    log = log_of(*[("new", f"unheard of {n}", n % 2, f"novel {n % 3}") for n in range(12)])
    p = model.predict(every_answer(log))
    assert 0.2 < p[0] < 0.9
    assert 0.2 < p[-2] < 0.8
    assert ((p > 0) & (p < 1)).all()


def test_a_concept_with_only_wrong_answers(name):
    rows = [(s, e, int(e >= 5), "hard" if e < 5 else "easy") for s in range(21) for e in range(10)]
    log = with_every_need(log_of(*rows))
    model = quick(name, epochs=12 if "published" in name else 3, width=32).fit(
        log.of_students(np.arange(20))
    )
    p = model.predict(every_answer(log.of_students([20])))
    assert ((p > 0) & (p < 1)).all()
    assert p[4] <= 0.5


def test_saving_and_loading_changes_nothing(model, school, tmp_path):
    school = school.of_students([0, 1, 119, 120])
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
def test_batching_changes_nothing(model, held_out, ask):
    held_out = held_out.of_students(np.arange(3))
    together = model.predict(ask(held_out))
    apart = [model.predict(ask(held_out.of_students([n]))) for n in range(len(held_out.students))]
    assert_same(model, np.concatenate(apart), together)
    for query in (0, 1, 17, len(together) - 1):
        assert_same(model, model.predict(ask(held_out).take(np.array([query]))), together[query])


def test_no_queries(model, held_out):
    assert model.predict(every_answer(nobody(held_out))).shape == (0,)


def test_factors_sum_to_the_log_odds(model, held_out):
    queries = every_answer(held_out.of_students([0, 1]))
    factors = model.factors(queries)
    if factors is not None:
        assert factors.keys() <= FACTORS.keys()
        assert_allclose(sum(factors.values()), logit(model.predict(queries)), atol=1e-8)


def test_codes_in_another_bank_change_nothing(model, held_out):
    exercises = [Exercise("extra", ("a first concept",)), *reversed(held_out.bank.exercises)]
    bank = Bank(exercises, held_out.bank.links)
    recoded = replace(held_out, bank=bank, exercise=len(bank) - 1 - held_out.exercise)
    assert_same(model, model.predict(every_answer(recoded)), model.predict(every_answer(held_out)))


def test_the_order_and_ids_of_training_students_change_nothing(name, fitted, cohort, held_out):
    cohort = of_size(cohort, name, "large")
    shuffled = cohort.of_students(np.random.default_rng(0).permutation(len(cohort.students)))
    renamed = replace(shuffled, students=cohort.students + " again")
    one, other = fitted(name, "large"), quick(name).fit(renamed)
    assert_array_equal(one.predict(every_answer(held_out)), other.predict(every_answer(held_out)))


def test_refitting_on_nobody_forgets_everything(name, fitted, cohort, held_out):
    model = copy(fitted(name, "large")).fit(nobody(cohort))
    queries = every_answer(held_out)
    assert_array_equal(model.predict(queries), create(name).predict(queries))
    assert not model.learnt_from(cohort).any()


def test_mastery_has_a_row_for_each_concept_met(model, held_out):
    log = held_out.of_students([3, 1])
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
    bare, model = log_of(*(("s", f"e{n}", 1, f"c{n}") for n in range(13))), quick(name)
    if model.needs:
        with pytest.raises(InputError, match=f"model {model.name} needs") as refusal:
            model.fit(bare)
        assert all(need.split()[-1] in str(refusal.value) for need in model.needs)
    else:
        assert model.fit(bare).stopped is None
