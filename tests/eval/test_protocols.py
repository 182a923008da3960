"""Who is learnt from, what is seen, and that the bulk path is the graph's."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scripted import EXERCISES, small_class
from sklearn.metrics import roc_auc_score

from whykt.eval import compare, evaluate, fit, runner
from whykt.graph import build_graph
from whykt.graph.cluster import workers
from whykt.models.baselines import Majority
from whykt.nodes.tasks import RightOrWrong
from whykt.records import InputError, read_log
from whykt.retrieval import ExerciseIndex


class Spy(Majority):
    """Notes who it learns from and what it is asked."""

    name = "spy"
    fits: ClassVar[list] = []

    def learn(self, cohort, seed):
        self.cohort, self.asked = cohort.students.tolist(), set()
        self.fits.append(self)

    def predict(self, queries):
        self.asked |= set(queries.history.students[queries.student])
        return (queries.seen + 1) / 100


@pytest.fixture
def spy(monkeypatch):
    monkeypatch.setattr(RightOrWrong, "predictors", (Spy,))
    monkeypatch.setattr(Spy, "fits", [])
    return Spy.fits


def seen(result):
    return (result.predictions["p"] * 100 - 1).round().tolist()


def test_next_predicts_every_answer_from_the_earlier_ones(halves, spy):
    result = evaluate(*halves, model="spy")
    columns = ["student", "exercise", "correct"]
    assert list(result.predictions) == [*columns, "p", "number", "fold"]
    assert result.predictions[columns].to_numpy().tolist() == halves[1][columns].to_numpy().tolist()
    assert seen(result) == list(range(10)) * 10
    spans = [(part["from"], part["to"], part["answers"]) for part in result["by_history"]]
    assert spans == [(0, 0, 10), (1, 4, 40), (5, 9, 50)]


def test_paper_predicts_the_last_fifth_without_updating(spy):
    log = small_class({"a": "1" * 20, "b": "0" * 6, "c": "1"})
    assert seen(evaluate(log, model="spy", protocol="paper")) == [16] * 4 + [4] * 2 + [0]


def test_shots_limit_what_a_model_sees(halves, spy):
    assert seen(evaluate(*halves, model="spy", shots=3)) == ([0, 1, 2] + [3] * 7) * 10
    assert set(seen(evaluate(*halves, model="spy", shots=0))) == {0}


def test_each_fold_learns_from_the_first_of_the_other_students(answers, spy):
    everyone = answers["student"].unique().tolist()
    evaluate(answers, model="spy", cohort=20)
    assert sorted(name for each in spy for name in each.asked) == sorted(everyone)
    for each in spy:
        assert each.cohort == [name for name in everyone if name not in each.asked][:20]


def test_an_id_in_both_logs_is_never_learnt_from_for_itself(answers, spy):
    result = evaluate(answers.iloc[:200], answers.iloc[100:], model="spy")
    assert [len(each.cohort) for each in spy] == [18] * 5
    assert not any(each.asked & set(each.cohort) for each in spy)
    assert result["answers"] == 200
    assert "10 of the test students" in result["notes"][0]


def test_a_model_is_fitted_once_a_fold_for_a_whole_grid(answers, spy):
    compare(answers, model="spy", select=["first", "recent"], shots=[2, 4])
    assert len(spy) == 5


def test_cohort_zero_takes_nothing_from_other_students(halves):
    train, test = halves
    flipped = train.assign(correct=1 - train["correct"])
    one, other = (evaluate(each, test, cohort=0) for each in (train, flipped))
    assert one.predictions.equals(other.predictions)
    assert one["baselines"] == other["baselines"]
    assert evaluate(train, test, cohort=5)["baselines"] != one["baselines"]


def test_a_test_log_takes_missing_concepts_from_the_training_log(halves):
    train, test = halves
    bare = evaluate(train, test.drop(columns="concepts"))
    assert bare.predictions.equals(evaluate(train, test).predictions)


def test_each_repeat_draws_its_own_students_and_shots(answers):
    drawn = evaluate(answers, model="majority", sample=5, repeats=3).predictions
    groups = [frozenset(each) for _, each in drawn.groupby("repeat")["student"]]
    assert [len(each) for each in set(groups)] == [5, 5, 5]
    result = evaluate(answers, model="mean-of-shots", select="random", shots=2, repeats=2)
    assert result["by_repeat"][0]["auc"] != result["by_repeat"][1]["auc"]
    assert result["students"] == 30


def test_a_cap_on_targets_changes_no_prediction(halves):
    every, some = (evaluate(*halves, max_targets=cap).predictions for cap in (None, 17))
    assert len(some) == 17
    assert np.abs(some["p"].to_numpy()[:, None] - every["p"].to_numpy()).min(axis=1).max() < 1e-9


@pytest.mark.parametrize("protocol", ["next", "paper"])
@pytest.mark.parametrize(
    "select", [None, "first", "random", "recent", "similar", "retrieval", "informative"]
)
def test_bulk_predictions_are_the_graphs(select, protocol, monkeypatch):
    def vectors(self, exercises):
        return np.array([np.random.default_rng(int(e.id)).normal(size=4) for e in exercises])

    monkeypatch.setattr(ExerciseIndex, "vectors", vectors)
    monkeypatch.setattr(runner, "ANSWERS_AT_ONCE", 7)
    exercises = EXERCISES[["exercise", "concepts"]]
    train = read_log(small_class(), exercises=exercises)
    test = read_log(small_class({"x": "1001101110", "y": "01101"}), exercises=exercises)
    options = {"select": select, "shots": select and 3, "seed": 7, "store": False}
    result = evaluate(train, test, protocol=protocol, **options)

    by_graph = evaluate(train, test, protocol=protocol, graph=build_graph(), **options)
    assert by_graph.scored.targets.seen[-1] == 4
    expected = by_graph.predictions["p"].tolist()
    assert result.predictions["p"].tolist() == pytest.approx(expected, abs=1e-9)
    assert len(set(expected)) > 2


def test_a_saved_model_scores_as_a_fresh_fit_but_never_on_its_own_students(halves, tmp_path):
    fit(halves[0], tmp_path / "m.whykt")
    saved = evaluate(*halves, model=tmp_path / "m.whykt")
    assert saved.predictions.equals(evaluate(*halves).predictions)
    assert saved["auc"] == pytest.approx(
        roc_auc_score(halves[1]["correct"], saved.predictions["p"])
    )
    with pytest.raises(InputError, match="fitted on 20 of the students"):
        evaluate(pd.concat(halves), model=tmp_path / "m.whykt")
    with pytest.raises(InputError, match="--cohort can't apply"):
        evaluate(*halves, model=tmp_path / "m.whykt", cohort=3)


@pytest.mark.parametrize("outcomes", [{"a": "1"}, {"a": "111111"}, {"a": "000", "b": "00"}])
def test_logs_with_one_outcome_give_null_and_say_why(outcomes, tmp_path):
    log = small_class(outcomes)
    report = json.loads(json.dumps(evaluate(log).to_dict(), allow_nan=False))
    assert (report["auc"], report["intervals"]["auc"], report["too_small"]) == (None, None, True)
    assert any("AUC is undefined" in note for note in report["notes"])
    rows = compare(log, shots=[1, 2], out=tmp_path).rows
    assert {row["significant"] for row in json.loads(json.dumps(rows, allow_nan=False))} == {None}


def test_a_model_that_gives_no_probability_is_refused(halves, spy, monkeypatch):
    monkeypatch.setattr(Spy, "predict", lambda self, queries: np.full(len(queries), np.nan))
    with pytest.raises(InputError, match="spy must give probabilities"):
        evaluate(*halves, model="spy")


def test_a_misspelt_option_is_named(answers):
    with pytest.raises(InputError, match=r"no option 'shot'.*shots"):
        evaluate(answers, shot=4)


@pytest.mark.parametrize("task", ["right-or-wrong", "choice", "score"])
def test_folds_fitted_in_threads_predict_the_same(task, monkeypatch):
    alone = evaluate("demo", task=task, folds=2).predictions
    monkeypatch.setattr(workers, "_FEWEST_FOR_THREADS", 0)
    monkeypatch.setattr(workers.os, "cpu_count", lambda: 4)
    assert evaluate("demo", task=task, folds=2).predictions.equals(alone)
