"""The other models behind the graph and the mastery table."""

import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from whykt.models import create, save
from whykt.records import Queries, read_log
from whykt.records.simulate import simulate
from whykt.teaching.mastery import mastery_table


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(students=20, answers=25).to_csv("log.csv", index=False)
    return read_log("log.csv")


@pytest.mark.parametrize("name", ["bkt", "best-lr"])
def test_a_trace_has_the_models_probability(whykt, log, name):
    save(model := create(name).fit(log.of_students(range(1, 20))), "fit.whykt")
    expected = model.predict(Queries.at_rows(log, log.starts[:1] + 9))[0]
    for spec in (name, "fit.whykt"):
        trace = json.loads(whykt(f"trace log.csv --student s1 --at 10 --model {spec} --json"))
        assert trace["probability"] == pytest.approx(expected, abs=1e-4)


def test_mastery_of_a_named_model_is_fitted_on_the_log(whykt, log):
    table = pd.DataFrame(json.loads(whykt("mastery log.csv --model bkt --json")))
    assert_frame_equal(table, create("bkt").fit(log).mastery(log))


def test_mastery_of_a_fit_is_not_fitted_again(log):
    model = create("bkt").fit(log.of_students(range(3)))
    expected = model.mastery(log)
    assert_frame_equal(mastery_table(log, model=model), expected)


def test_a_model_with_no_mastery_says_so(whykt, log):
    assert "pfa has no mastery" in whykt("mastery log.csv --model pfa --json", code=2)
