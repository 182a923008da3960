"""What the neural models do beyond the contract: learning, long histories, training and mastery."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from whykt.models import create, load, save
from whykt.records import Bank, Exercise, Queries
from whykt.retrieval.index import ExerciseIndex

from .helpers import every_answer, log_of

PER_CONCEPT = ["dkt", "dkvmn", "gkt", "kqn", "ekt-m", "ekt-a", "dkvmn-ca"]
NEURAL = [*PER_CONCEPT, "sakt", "akt", "saint", "eernn-m", "eernn-a", "hgkt", "simplekt"]
NEURAL += [f"{name}:published=true" for name in NEURAL[:-1]]
WORDS = ["add", "divide", "hard", "easy"]


@pytest.fixture(scope="module", autouse=True)
def _texts_as_counts_of_words():
    def vectors(_, exercises):
        return np.array([[e.text.count(word) for word in WORDS] for e in exercises], np.float32)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ExerciseIndex, "vectors", vectors)
        yield


def worded(log, text):
    return replace(log, bank=Bank(replace(each, text=text(each)) for each in log.bank))


def with_settings(name, epochs, **settings):
    model = create(name)
    model.settings, model.epochs = replace(model.settings, **settings), epochs
    return model


@pytest.fixture(scope="module")
def experts():
    """Each student knows one of two concepts, so only their record on a concept predicts it."""
    random, rows = np.random.default_rng(0), []
    for student in range(220):
        for exercise in random.integers(8, size=12):
            knows = exercise % 2 == student % 2
            rows.append(
                (student, exercise, int(knows == (random.random() < 0.95)), WORDS[exercise % 2])
            )
    return worded(log_of(*rows), lambda exercise: exercise.concepts[0])


@pytest.fixture(scope="module")
def newcomers(experts):
    return experts.of_students(np.arange(200, 220))


@pytest.fixture(scope="module", params=NEURAL)
def model(request, experts):
    epochs = (
        25 if request.param == "saint:published=true" else 5
    )  # it must learn what went with what
    return with_settings(request.param, epochs, reach=6, patience=epochs).fit(
        experts.of_students(np.arange(200))
    )


def test_it_learns_from_the_history(model, newcomers):
    least = 0.7 if model.name == "saint" and model.settings.published else 0.85
    assert roc_auc_score(newcomers.correct, model.predict(every_answer(newcomers))) > least


def test_a_history_longer_than_the_reach_is_read_from_its_latest_stretch(model, newcomers):
    log = newcomers.of_students([0])
    queries = every_answer(log)
    skipped = np.array([0, 0, 0, 0, 0, 0, 3, 3, 3, 6, 6, 6])
    shots = skipped[:, None] + np.arange(5)
    alone = queries.limited_to(np.where(shots < queries.seen[:, None], shots, -1))
    assert_allclose(model.predict(queries), model.predict(alone), atol=1e-5)


def test_any_exercise_may_be_asked_after_any_answer(model, newcomers):
    log, count = newcomers.of_students([0]), 1100  # more than one row of a batch takes
    seen, exercise = np.arange(count) * 6 // count, np.arange(count) % 8
    queries = replace(Queries.at_ends(log, np.zeros(count, int), exercise), seen=seen)
    chosen = np.array([0, 300, 701, 1023, 1024, 1099])
    apart = [model.predict(queries.take(np.array([query])))[0] for query in chosen]
    assert_allclose(model.predict(queries)[chosen], apart, atol=1e-5)


def test_mastery_tells_the_known_concept_from_the_other(model, newcomers):
    table = model.mastery(newcomers)
    by_text_alone = model.settings.published and model.needs
    assert (table is not None) == (model.name in PER_CONCEPT and not by_text_alone)
    if table is not None:
        knows = table["concept"] == [WORDS[int(student) % 2] for student in table["student"]]
        assert table["mastery"][knows].mean() > table["mastery"][~knows].mean() + 0.3


def test_an_untagged_exercise_has_a_mastery_under_its_own_name(experts):
    untagged = replace(experts, bank=Bank(Exercise(each.id) for each in experts.bank))
    model, log = with_settings("dkt", 1).fit(untagged), untagged.of_students([0])
    assert set(model.mastery(log)["concept"]) == {log.bank[code].id for code in log.exercise}
    assert model.mastery(log.of_students(np.arange(0))).empty


def test_training_stops_early_and_keeps_its_best_epoch(experts):
    coins = np.random.default_rng(0).integers(2, size=len(experts))
    log = replace(experts, correct=coins)
    stopped = with_settings("dkt", 100, rate=0.03).fit(log)
    best = int(np.argmin(stopped.losses)) + 1
    assert best < len(stopped.losses) < 20
    assert stopped.stopped is None
    at_best = with_settings("dkt", best, rate=0.03).fit(log)
    assert_array_equal(stopped.predict(every_answer(log)), at_best.predict(every_answer(log)))


def test_a_fit_that_runs_out_of_time_says_so(experts):
    model = create("dkt")
    model.time_limit = -1
    assert "CPU minutes" in model.fit(experts).stopped
    assert len(model.losses) == 1


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_the_seed_decides_the_fit_and_leaves_torch_as_it_was(experts, two_threads):
    before = torch.get_rng_state()
    one, again, other = (
        with_settings("sakt", 1).fit(experts, seed).predict(every_answer(experts))
        for seed in (1, 1, 2)
    )
    assert_array_equal(one, again)
    assert not np.allclose(one, other)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("name", ["gkt", "hgkt", "akt"])
def test_one_answer_is_a_cohort(name, newcomers):
    lone = worded(log_of(("s", "e", 1, "add")), lambda _: "add")
    assert np.isfinite(with_settings(name, 2).fit(lone).predict(every_answer(newcomers))).all()


def test_settings_are_saved_with_the_model(experts, tmp_path):
    model = with_settings("saint", 1, width=8, heads=1, reach=4).fit(experts)
    save(model, tmp_path / "model")
    queries = every_answer(experts)
    assert_array_equal(load(tmp_path / "model").predict(queries), model.predict(queries))


def test_a_new_exercise_is_judged_by_its_text():
    rows = [
        (s, e, e % 2, "sums") for s in range(60) for e in np.random.default_rng(s).permutation(20)
    ]
    log = worded(log_of(*rows), lambda exercise: WORDS[2 + int(exercise.id) % 2])
    new = worded(log_of(("a", "hard", 0, "sums"), ("b", "easy", 0, "sums")), lambda e: e.id)
    hard, easy = with_settings("eernn-m", 6).fit(log).predict(every_answer(new))
    assert hard < 0.3 < 0.7 < easy


def test_dkvmn_ca_reads_durations_and_only_the_targets_own_concepts(experts):
    knows = experts.correct == 1
    slow = replace(experts, duration=np.where(knows, 5.0, 200.0))
    model, log = with_settings("dkvmn-ca", 3).fit(slow), slow.of_students([0])
    adding = np.array([log.bank[code].concepts == ("add",) for code in log.exercise])
    delayed = replace(log, duration=np.where(adding, 200.0, log.duration))
    change = np.abs(model.predict(every_answer(delayed)) - model.predict(every_answer(log)))
    assert change[adding].max() > 0.01
    assert change[~adding].max() == 0
