"""One knowledge state for every command, and what a correction of it changes."""

import json

import numpy as np
import pandas as pd
import pytest
from classes import exam, random_q_matrix, simulated
from langgraph.checkpoint.memory import InMemorySaver
from scipy.special import expit

from whykt import Tracer, fit, recommend
from whykt.records import InputError
from whykt.teaching.mastery import mastery_table

OPTIONS = {"select": "recent", "store": False}


@pytest.fixture(scope="module")
def tracer():
    return Tracer("demo", checkpointer=InMemorySaver(), **OPTIONS)


def factor(trace, name):
    return sum(each.effect for each in trace.prediction.factors if each.name == name)


def test_a_trace_has_the_levels_of_the_mastery_table(tracer):
    table = mastery_table("demo", latest=True).set_index(["student", "concept"])
    for student in ("s1", "s2", "s17"):
        found = [each for each in tracer.trace(student).knowledge_state if each.records]
        own = table.loc[student].loc[[each.concept for each in found]]
        assert len(found) == len(table.loc[student])
        assert [each.level for each in found] == own["level"].tolist()
        assert [each.mastery for each in found] == pytest.approx(own["mastery"].tolist())


def test_the_order_of_an_exams_columns_changes_nothing():
    answers = exam(random_q_matrix(0, 12, 3), 25, 0)[0]
    exercises = answers[["exercise", "concepts"]].drop_duplicates()
    marks = answers.pivot(index="student", columns="exercise", values="correct")
    first, second = (
        Tracer(table.reset_index(), exercises, **OPTIONS).trace("s3", "q5")
        for table in (marks, marks.sample(frac=1, axis=1, random_state=1))
    )
    assert first.probability == pytest.approx(second.probability, abs=1e-9)
    assert first.knowledge_state == second.knowledge_state


@pytest.mark.parametrize("dated", [False, True])
def test_nor_does_the_order_of_its_rows_where_an_answer_is_missing_or_each_has_one_time(dated):
    answers = exam(random_q_matrix(0, 12, 3), 25, 0)[0].drop(index=17)
    if dated:
        answers["time"] = 1.7e9 + pd.factorize(answers.student)[0]
    other = answers.sample(frac=1, random_state=0) if dated else answers[::-1]
    first, second = (
        mastery_table(each, latest=True).set_index(["student", "concept"]).sort_index()
        for each in (answers, other)
    )
    assert first["mastery"].tolist() == pytest.approx(second["mastery"].tolist())


def test_a_rating_moves_the_probability_as_its_own_factor(tracer):
    plain = tracer.trace("s1", "5")
    good, fail = (tracer.trace("s1", "5", rate={"Percentages": each}) for each in ("good", "fail"))
    assert fail.probability <= plain.probability < good.probability - 0.03
    assert factor(plain, "rating") == 0 < factor(good, "rating")
    assert expit(sum(each.effect for each in good.prediction.factors)) == pytest.approx(
        good.probability
    )
    assert 'The teacher rated "Percentages" good, which adds' in good.explanation


def test_later_answers_outweigh_a_rating():
    def stuck_on_a(frame):
        frame.loc[(frame.student == "s0") & (frame.concepts == "A"), "log_odds"] = -9

    tracer = Tracer(simulated(0, spread=1, plant=stuck_on_a), **OPTIONS)
    fresh, old = (tracer.trace("s0", "q0", rate=rate) for rate in ("A=good", "A=good@1"))
    assert (fresh.knowledge_state[0].level, old.knowledge_state[0].level) == ("good", "fail")
    assert 0 < factor(old, "rating") < factor(fresh, "rating") / 4
    assert "but later answers outweigh that" in old.explanation


def test_an_edit_at_a_pause_does_what_a_rating_does(tracer):
    config = {"configurable": {"thread_id": "edit"}}
    tracer.graph.invoke({"student": "s1", "exercise": "5"}, config, interrupt_before=["predict"])
    knowledge = tracer.graph.get_state(config).values["knowledge"]
    knowledge[0]["level"] = "good"
    tracer.graph.update_state(config, {"knowledge": knowledge})
    edited = tracer.graph.invoke(None, config)["trace"]
    rated = tracer.trace("s1", "5", rate={knowledge[0]["concept"]: "good"})
    assert edited["probability"] == pytest.approx(rated.probability)
    assert edited["explanation"] == rated.explanation


@pytest.mark.parametrize(
    ("rate", "cause"),
    [
        ("Ratio=good", "Ratios"),
        ("Ratios=great", "good"),
        ("Ratios", "Write a rating as"),
        ("Ratios=good@999", "only 17 answers"),
        (["Ratios=good", "Ratios=fail"], "rated twice"),
    ],
)
def test_a_bad_rating_is_refused(tracer, rate, cause):
    with pytest.raises(InputError, match=cause):
        tracer.trace("s1", "5", rate=rate)


def test_now_fades_a_trace_and_the_mastery_table_alike(workdir, whykt):
    random, rows = np.random.default_rng(0), []
    for student, n in np.ndindex(120, 12):
        away = student % 2 and n >= 6
        right = random.random() < (0.25 if away and student % 8 > 1 else 0.9)
        rows.append((f"s{student}", f"q{n}", int(right), "A", 1.7e9 + away * 2e7 + 60 * n))
    columns = ["student", "exercise", "correct", "concepts", "time"]
    pd.DataFrame(rows, columns=columns).to_csv("log.csv", index=False)
    command = "trace log.csv --student s0 --next q3 --select recent --json"
    today, later = (json.loads(whykt(command, *more)) for more in ([], ["--now", "2026-01-01"]))
    assert later["probability"] < today["probability"] - 0.05
    [advice] = recommend("log.csv", "s0", candidates="q3", now="2026-01-01").recommendations
    assert advice.probability == pytest.approx(later["probability"])
    table = mastery_table("log.csv", latest=True, now="2026-01-01").set_index("student")
    assert later["knowledge_state"][0]["mastery"] == pytest.approx(table["mastery"]["s0"])
    assert table["mastery"]["s0"] < today["knowledge_state"][0]["mastery"] - 0.1


def test_a_model_fitted_on_the_student_doesnt_take_them_for_another():
    answers = simulated(0, students=12, spread=1)
    alone = pd.DataFrame([answers.iloc[0].to_dict() | {"exercise": "new", "correct": 0}])
    answers = pd.concat([answers, alone])
    fitted_on = Tracer(answers, model=fit(answers).model, **OPTIONS).trace("s0", "new")
    held_out = Tracer(answers, **OPTIONS).trace("s0", "new")
    assert "other students" not in fitted_on.explanation
    assert factor(fitted_on, "difficulty") == pytest.approx(factor(held_out, "difficulty"), abs=0.1)
