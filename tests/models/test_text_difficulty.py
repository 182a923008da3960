import numpy as np
import pandas as pd
import pytest

from whykt.models import create, follow, load, save
from whykt.records import InputError, read_log
from whykt.retrieval import ExerciseIndex

from .helpers import every_answer, nobody

NEW = {"proof": "Prove it", "name": "Name it", "bare": ""}


@pytest.fixture(scope="module")
def course():
    """A cohort that fails what it must prove, and a student who meets three new exercises."""
    texts = {f"e{n}": f"{'Prove' if n % 2 else 'Name'} number {n}" for n in range(60)} | NEW
    rows = [(s, f"e{n}", int((n % 2 == 0) != (n == s))) for s in range(20) for n in range(60)]
    rows += [(name, name, 1) for name in NEW]
    exercises = pd.DataFrame({"exercise": texts.keys(), "text": texts.values(), "concepts": "all"})
    log = read_log(
        pd.DataFrame(rows, columns=["student", "exercise", "correct"]), exercises=exercises
    )
    return log.of_students(np.arange(20)), log.of_students([20, 21, 22])


@pytest.fixture
def embedded(monkeypatch):
    """Stands in for the embedder, and lists what it was asked for."""
    asked = []

    def vectors(self, exercises):
        asked.extend(exercises)
        return np.eye(2, dtype=np.float32)[[int("Prove" in each.text) for each in exercises]]

    monkeypatch.setattr(ExerciseIndex, "vectors", vectors)
    return asked


def test_a_new_exercise_is_as_hard_as_those_that_read_like_it(course, embedded, tmp_path):
    cohort, new = course
    save(create("evidence").fit(cohort), tmp_path / "model")
    together = load(tmp_path / "model").predict(every_answer(new))
    proof, name, bare = together
    assert proof < 0.3 < bare < 0.7 < name
    assert load(tmp_path / "model").predict(every_answer(new.of_students([1]))) == together[1]


def test_nothing_is_embedded_without_need(course, embedded):
    cohort, new = course
    model = create("evidence").fit(cohort)
    model.predict(every_answer(cohort))
    model.predict(every_answer(new.of_students([2])))
    few = cohort.regroup(np.arange(20), [20], cohort.students[:1])
    for small in (few, nobody(cohort)):
        create("evidence").fit(small).predict(every_answer(new))
    assert not embedded


def test_a_missing_embedder_is_reported_and_done_without(course, monkeypatch, caplog):
    def fail(self, exercises):
        raise InputError("no embedder")

    monkeypatch.setattr(ExerciseIndex, "vectors", fail)
    cohort, new = course
    assert len(set(create("evidence").fit(cohort).predict(every_answer(new)))) == 1
    assert "no embedder" in caplog.text


def test_a_follower_reads_a_new_exercise_too(course, embedded):
    cohort, new = course
    model = create("evidence").fit(cohort)
    follower = follow(model, nobody(cohort))
    found = [follower.predict(new.bank[code]) for code in new.exercise]
    assert found[0] < 0.3 < found[2] < 0.7 < found[1]
    assert found == pytest.approx(model.predict(every_answer(new)), abs=1e-12)
