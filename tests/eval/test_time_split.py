import json

import pandas as pd
import pytest

from whykt import evaluate
from whykt.records import InputError
from whykt.records.simulate import simulate

YEARS = {0: "2024-09-01", 1: "2025-09-01"}


@pytest.fixture(scope="module")
def two_years():
    """30 students start in 2024, and one of them goes on into 2025, when 10 more start."""
    frame = simulate(students=40, answers=20, seed=0)[["student", "exercise", "correct"]]
    number, step = pd.factorize(frame.student)[0], frame.groupby("student").cumcount()
    later = (number >= 30) | ((number == 0) & (step >= 15))
    start = pd.to_datetime(later.astype(int).map(YEARS))
    return frame.assign(time=start + pd.to_timedelta(step + number, "h"), new=number >= 30)


def test_the_past_is_learnt_from_and_the_next_class_is_predicted(two_years):
    result = evaluate(two_years.drop(columns="new"), split="time", cut="2025-01-01")
    past, new = two_years[two_years.time < "2025-01-01"], two_years[two_years.new]
    apart = evaluate(past.drop(columns="new"), new.drop(columns="new"))
    assert set(result.predictions.student) == set(new.student)
    assert result.predictions.p.tolist() == pytest.approx(apart.predictions.p.tolist())
    assert f"the {len(past)} earlier answers of 30 students" in " ".join(result["notes"])


def test_the_default_cut_is_where_the_next_class_starts(two_years, workdir, whykt):
    two_years.drop(columns="new").to_csv("log.csv", index=False)
    report = json.loads(
        whykt("evaluate log.csv --split time --model irt --json --predictions p.csv")
    )
    assert report["students"] == 10
    assert "This is the scored prediction" in whykt("replay p.csv")


def test_no_prediction_uses_another_test_students_answers(two_years):
    frame = two_years.drop(columns="new")
    last = frame.student.iloc[-1]
    flipped = frame.correct.where(~two_years.new | (frame.student == last), 1 - frame.correct)
    first, second = (
        evaluate(each, split="time", cut="2025-01-01").predictions.set_index("student").p[last]
        for each in (frame, frame.assign(correct=flipped))
    )
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("cut", "cause"),
    [("2020-01-01", "no answer before"), ("2030-01-01", "no student starts after")],
)
def test_a_cut_outside_the_log_is_refused(two_years, cut, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(two_years.drop(columns="new"), split="time", cut=cut)


def test_a_log_with_no_dates_is_refused(two_years):
    with pytest.raises(InputError, match="needs dates"):
        evaluate(two_years.drop(columns=["new", "time"]), split="time")
