"""Weak models and stopped fits are marked."""

import numpy as np
import pytest

from whykt.eval import compare, evaluate, fit
from whykt.models import load
from whykt.models.baselines import ExerciseMean
from whykt.records import read_log
from whykt.records.simulate import simulate


class Backwards(ExerciseMean):
    name = "backwards"

    def predict(self, queries):
        return 1 - super().predict(queries)


class Hurried(ExerciseMean):
    name = "hurried"

    def learn(self, cohort, seed):
        super().learn(cohort, seed)
        self.stopped = "out of time"


BACKWARDS, HURRIED = f"{__name__}:Backwards", f"{__name__}:Hurried"


@pytest.fixture(scope="module")
def log():
    return read_log(simulate(students=60, answers=30, exercises=15))


@pytest.mark.parametrize(
    ("model", "below", "stopped"),
    [(BACKWARDS, True, False), (HURRIED, False, True), ("irt", False, False)],
)
def test_evaluate_flags(log, model, below, stopped):
    result = evaluate(log, model=model, folds=2)
    notes = " ".join(result["notes"])
    assert result["below_baseline"] == ("worse than that of exercise-mean" in notes) == below
    assert result["fit_stopped"] == ("out of time" in notes) == stopped


def test_compare_flags_rows_but_no_baseline(log):
    result = compare(log, model=["irt", BACKWARDS, HURRIED], folds=2)
    verdicts = [row["verdict"] for row in result.sheet().cells]
    assert [n for n, text in enumerate(verdicts) if "below baseline" in text] == [1]
    assert [n for n, text in enumerate(verdicts) if "fit stopped" in text] == [2]


def test_a_saved_model_remembers_its_stop(log, tmp_path):
    report = fit(log.of_students(np.arange(30)), tmp_path / "m", model=HURRIED).report
    assert "out of time" in report["notes"][-1]
    assert evaluate(log.of_students(np.arange(30, 60)), model=load(tmp_path / "m"))["fit_stopped"]
