import numpy as np
import pandas as pd
import pytest
from classes import simulated

from whykt.records import InputError
from whykt.records.read import read_table
from whykt.teaching.mastery import mastery_table


def one_student(outcomes, **more):
    exercises = [f"q{n}" for n in range(len(outcomes))]
    return pd.DataFrame(
        {"student": "007", "exercise": exercises, "correct": outcomes, "concepts": "A", **more}
    )


def test_each_answer_gives_a_row_under_the_original_ids():
    times = pd.date_range("2026-03-02", periods=4, tz="UTC")
    table = mastery_table(one_student([0, 1, 1, 1], time=times))
    assert table["student"].tolist() == ["007"] * 4
    assert table["step"].tolist() == [1, 2, 3, 4]
    assert table["time"].tolist() == times.tolist()
    assert (np.diff(table["mastery"]) > 0).all()
    assert ((table["low"] < table["mastery"]) & (table["mastery"] < table["high"])).all()


def test_a_sitting_gives_one_row_for_each_concept():
    table = mastery_table(simulated(0, students=4, quizzes=2))
    assert table.groupby(["student", "concept"])["step"].agg(tuple).tolist() == [(10, 20)] * 12


def test_order_counts_between_answers_but_not_within_a_sitting():
    def final(outcomes, **more):
        return mastery_table(one_student(outcomes, **more), latest=True)["mastery"][0]

    rising, falling = [0] * 5 + [1] * 5, [1] * 5 + [0] * 5
    assert final(rising) > final(falling) + 0.05
    quiz = {"quiz": "Test", "sitting": 1}
    assert final(rising, **quiz) == pytest.approx(final(falling, **quiz))


def test_mastery_goes_by_score_and_not_by_the_pass_mark():
    frame = simulated(0).assign(correct=1, score=0.55)
    table = mastery_table(frame, latest=True)
    assert table["mastery"].between(0.5, 0.62).all()
    assert set(table["level"]) == {"fair"}


def test_mastery_is_of_the_questions_that_the_class_was_set():
    def one_hard_question(frame):
        frame.loc[frame.exercise == "q0", ["concepts", "log_odds"]] = "Hard", -1.5

    table = mastery_table(simulated(0, ease=2, plant=one_hard_question), latest=True)
    hard = table[table["concept"] == "Hard"]
    assert hard["mastery"].mean() < table["mastery"].mean() - 0.15
    assert set(hard["level"]) == {"unknown"}  # one answer is too few


def test_an_untagged_question_has_its_quiz_for_a_topic():
    table = mastery_table(simulated(0, quizzes=2).drop(columns="concepts"), latest=True)
    assert set(table["concept"]) == {"Quiz 1", "Quiz 2"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_export_reads_back(suffix, tmp_path):
    path = tmp_path / f"mastery.{suffix}"
    table = mastery_table(simulated(0, students=3).assign(name="=Zoë"), path)
    back = {column.header: column.texts() for column in read_table(path).columns}
    assert list(map(float, back["mastery"])) == pytest.approx(table["mastery"].tolist())
    assert pd.to_datetime(back["time"]).tolist() == table["time"].tolist()
    assert back["name"][0].endswith("=Zoë")


def test_the_export_never_replaces_the_log(tmp_path):
    simulated(0).to_csv(log := tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match="input file"):
        mastery_table(log, log)
