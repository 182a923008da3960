import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from classes import simulated
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from whykt.models import BASELINES, create, save
from whykt.models.deduplicate import duplicate_students
from whykt.models.evidence import model as evidence_model
from whykt.models.evidence import training_set
from whykt.models.evidence.partial_history import PartialHistory
from whykt.records import Queries, read_log
from whykt.records.simulate import simulate

from .helpers import every_answer, last_fifth, latest_shots, log_of


@pytest.mark.parametrize("students", [10, 200])
def test_it_beats_the_baselines_under_every_protocol(students):
    log = read_log(simulate(students=400, answers=50))
    cohort, test = log.of_students(np.arange(students)), log.of_students(np.arange(200, 400))
    models = [create(name).fit(cohort) for name in ("evidence", *BASELINES)]
    shots = latest_shots(every_answer(test), 4), test.correct
    for queries, correct in ((every_answer(test), test.correct), last_fifth(test), shots):
        own, *others = (log_loss(correct, model.predict(queries)) for model in models)
        assert own < min(others)


def test_trees_find_what_no_term_holds_and_name_its_factor(evidence, held_out):
    queries = every_answer(held_out)
    tired = np.append(False, held_out.duration[:-1] > 60) & (held_out.position > 0)
    assert evidence.predict(queries)[tired].mean() < 0.25  # about .5 without the trees
    assert evidence.factors(queries)["practice"][tired].mean() < -1


def test_one_or_two_other_students_do_no_harm(cohort, held_out):
    def loss(students):
        model = create("evidence").fit(cohort.of_students(np.array(students, int)))
        return log_loss(held_out.correct, model.predict(every_answer(held_out)))

    losses = [loss(range(first, first + size)) for size in (1, 2) for first in range(0, 20, 2)]
    assert max(losses) < loss([]) + 0.002


def test_one_student_who_retakes_every_quiz_says_little_of_the_others():
    frame = simulated(0, spread=1)
    own = frame[frame.student == "s0"]
    retakes = [own.assign(correct=0), own.assign(correct=1, time=own.time + 3600)]
    log = read_log(pd.concat([frame[frame.student != "s0"], *retakes]))
    others = log.of_students(log.students != "s0")
    wrong = np.flatnonzero(others.correct == 0)
    queries = Queries.at_ends(others, others.student[wrong], others.exercise[wrong])
    p = create("evidence").fit(log).predict(queries)
    assert p.mean() < 0.55
    assert p.max() < 0.9


def test_a_few_early_shots_are_not_taken_for_the_latest_answers():
    log = read_log(simulate(students=600, answers=60, seed=2))
    model, test = (
        create("evidence").fit(log.of_students(range(300))),
        log.of_students(range(300, 600)),
    )
    rows = np.flatnonzero(test.position >= 40)
    queries = Queries.at_rows(test, rows).limited_to(np.tile(np.arange(4), (len(rows), 1)))
    corrected = log_loss(test.correct[rows], model.predict(queries))
    model.partial = PartialHistory()
    assert corrected < log_loss(test.correct[rows], model.predict(queries)) - 0.005


def test_a_record_that_does_not_exist_is_no_factor(evidence):
    log = log_of(("a", "e1", 0, "c1"), ("a", "e40", 1, "c6"), ("a", "e1", 1, "c1"))
    factors = evidence.factors(every_answer(log))
    assert factors["ability"][0] == factors["recent"][0] == factors["related"][0] == 0
    assert factors["concepts"][1] == factors["attempts"][1] == 0
    assert factors["concepts"][2] < 0


def test_with_no_cohort_nothing_is_known_of_exercises(held_out):
    factors = create("evidence").factors(every_answer(held_out))
    assert not factors["difficulty"].any()
    assert (factors["base"] == 1).all()


def test_extreme_histories_stay_finite(cohort):
    model = create("evidence").fit(replace(cohort, duration=cohort.duration * np.inf))
    log = log_of(*[(right, "e1", right, "c1") for right in (0, 1) for _ in range(5_000)])
    p = model.predict(every_answer(log))
    assert 0 < p[4_999] < 0.2
    assert 0.8 < p[-1] < 1


def test_chunks_change_nothing(evidence, held_out, monkeypatch):
    whole = evidence.predict(every_answer(held_out))
    monkeypatch.setattr(evidence_model, "_CHUNK", 333)
    assert_array_equal(evidence.predict(every_answer(held_out)), whole)


def test_examples_are_capped(cohort, monkeypatch):
    monkeypatch.setattr(training_set, "MAX_ANSWERS", 1_500)
    assert 1_500 <= len(training_set.training_sets(cohort, seed=0)[0].correct) < 2_000


def test_unsorted_queries_are_refused(evidence, held_out):
    with pytest.raises(ValueError, match="sorted"):
        evidence.predict(Queries.at_rows(held_out, np.array([9, 3])))


def test_a_student_under_two_ids_counts_once():
    frame = simulate(students=30, answers=200, exercises=2_000)
    again = frame[frame.student == "s7"].iloc[10:].sample(frac=1, random_state=0)
    log = read_log(pd.concat([frame, again.assign(student="twin")]))
    assert [log.students[each].tolist() for each in duplicate_students(log)] == [["twin"], ["s7"]]
    queries = every_answer(log.of_students([0]))
    with_twin, without = (create("evidence").fit(each) for each in (log, read_log(frame)))
    assert_array_equal(with_twin.predict(queries), without.predict(queries))
    assert with_twin.learnt_from(log)[-1] == 190


def test_students_who_get_everything_wrong_are_not_duplicate_students():
    assert not len(duplicate_students(log_of(*[(s, e, 0, "") for s in "ab" for e in range(60)]))[0])


def test_the_time_of_showing_is_used_only_where_the_log_has_it(evidence, held_out):
    shown = every_answer(replace(held_out, clock="shown"))
    assert (evidence.predict(shown) != evidence.predict(every_answer(held_out))).any()


FIT = """
import sys
from whykt.models import create, names, save
from whykt.records import read_log
from whykt.records.simulate import simulate
names()
for name in ("bkt", "irt", "evidence"):
    model = create(name)
assert not {"lightgbm", "torch"} & sys.modules.keys()
model.fit(read_log(simulate(400, 60, 30)))
assert model.trees and not {"chromadb", "torch"} & sys.modules.keys()
save(model, sys.argv[1])
"""


def test_another_process_with_other_threads_writes_the_same_bytes_and_needs_no_torch(tmp_path):
    variables = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED"
    environment = os.environ | dict.fromkeys(variables, "3")
    subprocess.run([sys.executable, "-c", FIT, tmp_path / "there"], env=environment, check=True)
    with threadpool_limits(1):
        save(create("evidence").fit(read_log(simulate(400, 60, 30))), tmp_path / "here")
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_accuracy_on_held_out_students_of_a_real_course(data):
    log = read_log(data / "dbe-kt22" / "train.csv")
    held = np.arange(len(log.students)) % 5 == 0
    test = log.of_students(held)
    p = create("evidence").fit(log.of_students(~held)).predict(every_answer(test))
    assert roc_auc_score(test.correct, p) > 0.805
    assert np.abs(np.bincount((p * 10).astype(int), test.correct - p)).sum() / len(p) < 0.02
