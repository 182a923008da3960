import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scripted import Scripted, small_class

from whykt import models
from whykt.eval import evaluate, fit
from whykt.graph import Tracer
from whykt.graph.state import plain
from whykt.llm import Reply
from whykt.models.score.forecast import ScoreForecast
from whykt.nodes.tasks.score import PartialCredit
from whykt.records import InputError, Queries, Verdicts, read_log
from whykt.records.demo_programs import demo_programming_class

MODELS = ["evidence", "exercise-mean", "student-mean"]
MARKS = {"a": [1, 0.5, 0], "b": [0.8, 0.2, 0.6], "c": [0.6, 0.4, 0.3]}
QUICK = {"task": "score", "select": "recent", "store": False}
PROGRAMS = demo_programming_class(12)


def marked(marks=MARKS):
    rows = [(s, f"q{n}", m, "sums") for s, own in marks.items() for n, m in enumerate(own, 1)]
    return read_log(pd.DataFrame(rows, columns=["student", "exercise", "score", "concepts"]))


def essays(students, seed):
    random = np.random.default_rng(seed)
    levels = random.normal(0, 0.6, (students, 1)) + np.linspace(0, 1.5, 8)
    marks = expit(levels + random.normal(0, 0.25, levels.shape)).round(2)
    return marked({f"s{seed}-{n}": row for n, row in enumerate(marks)})


def every(log):
    return Queries.at_rows(log, np.arange(len(log)))


def predicted(name, cohort, log):
    return [each.score for each in models.create(name, "score").fit(cohort).predict(every(log))]


def rmse(name, cohort, log):
    return np.sqrt(np.mean((predicted(name, cohort, log) - log.score) ** 2))


def saying(**chances):
    words = dict.fromkeys(["nothing", "some", "half", "most", "all"], 0.0) | chances
    chat = Scripted()
    ask = chat.ask
    chat.ask = lambda prompt: Reply("all", "scripted-1", words) if prompt.labels else ask(prompt)
    return chat


def test_the_baselines_are_shrunken_means():
    cohort, log = marked({"a": [1, 0.5], "b": [0.5, 0]}), marked({"c": [0.9, 0.6, 0]})
    assert predicted("exercise-mean", cohort, log) == pytest.approx([2.5 / 4, 1.5 / 4, 0.5])
    assert predicted("student-mean", cohort, log) == pytest.approx([0.5, 1.9 / 3, 2.5 / 4])


@pytest.mark.parametrize("students", [3, 30])
def test_the_model_beats_both_baselines_on_simulated_essays(students):
    own, *baselines = (rmse(name, essays(students, 1), essays(30, 2)) for name in MODELS)
    assert own < 0.9 * min(baselines)


def test_the_model_beats_both_baselines_on_cpack(data):
    log = read_log(data / "cpack-ipas")
    odd = np.arange(len(log.students)) % 2 == 1
    own, *baselines = (rmse(name, log.of_students(odd), log.of_students(~odd)) for name in MODELS)
    assert own < min(baselines) - 0.015


def test_with_only_right_and_wrong_the_score_is_the_usual_models_chance():
    log = read_log(small_class())
    chances = models.create("evidence").fit(log).predict(every(log))
    assert predicted("evidence", log, log) == pytest.approx(chances)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=12)
@given(st.lists(st.lists(st.sampled_from([0, 0.2, 0.5, 1]), min_size=1, max_size=4), max_size=4))
def test_any_small_cohort_gives_a_score_and_a_chance_that_agree(name, marks):
    cohort = marked(dict(enumerate(marks))) if marks else marked().of_students(np.arange(0))
    for value in models.create(name, "score").fit(cohort).predict(every(marked())):
        assert 0 < value.score < 1
        assert value.chance * value.pass_mark <= value.score + 1e-4
        assert value.score <= value.chance + (1 - value.chance) * value.pass_mark + 1e-4


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_the_same(name, tmp_path):
    model = models.create(name, "score").fit(PROGRAMS)
    models.save(model, tmp_path / "model")
    assert models.load(tmp_path / "model").predict(every(PROGRAMS)) == model.predict(
        every(PROGRAMS)
    )


def test_factors_sum_to_the_log_odds_of_the_score():
    model, log = models.create("evidence", "score").fit(essays(20, 1)), essays(3, 2)
    scores = [value.score for value in model.predict(every(log))]
    assert expit(sum(model.factors(every(log)).values())) == pytest.approx(scores)


def changed_from(row):
    """The first student's answers, from this row on, with other outcomes, code and verdicts."""
    later = (np.arange(len(PROGRAMS)) >= row) & (PROGRAMS.student == 0)
    other = [Verdicts(not each.compiled) for each in PROGRAMS.verdicts]
    return replace(
        PROGRAMS,
        score=np.where(later, 0.37, PROGRAMS.score),
        correct=np.where(later, 1 - PROGRAMS.correct, PROGRAMS.correct),
        response=np.where(later, 0, PROGRAMS.response),
        verdicts=np.where(later, other, PROGRAMS.verdicts),
    )


@pytest.mark.parametrize("name", MODELS)
def test_no_prediction_sees_its_own_answer_or_a_later_one(name):
    model = models.create(name, "score").fit(demo_programming_class(12, seed=1))
    before = model.predict(every(PROGRAMS))
    for row in range(PROGRAMS.lengths[0] - 1):
        after = model.predict(every(changed_from(row)))
        assert after[: row + 1] == before[: row + 1]
        assert after[PROGRAMS.lengths[0] :] == before[PROGRAMS.lengths[0] :]
        assert (after[row + 1] != before[row + 1]) == (name != "exercise-mean")


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_the_future_reaches_no_prompt(recipe):
    def said(log):
        chat = Scripted()
        trace = Tracer(log, llm=chat, recipe=recipe, **QUICK).trace("s1", at=4)
        assert 0 <= trace.prediction.value.score <= 1
        return json.dumps([plain(chat.prompts), trace.to_dict()])

    assert said(changed_from(3)) == said(PROGRAMS) != said(changed_from(2))


def test_the_explanation_cites_earlier_scores_and_the_usual_one():
    trace = Tracer(marked(), model="student-mean", **QUICK).trace("b", at=3)
    assert "scored 80% in #1 and 20% in #2" in trace.explanation
    assert "mean score over all their answers is 50%" in trace.explanation
    assert "usual score is 15%" in trace.explanation
    assert 0 < trace.probability < 1


def test_an_llms_levels_give_a_score_and_a_chance():
    chat = saying(nothing=0.1, some=0.2, half=0.3, all=0.4)
    trace = Tracer(marked(), llm=chat, recipe="paper", **QUICK).trace("b", at=3)
    assert trace.prediction.value.score == pytest.approx(0.05 + 0.15 + 0.4)
    assert trace.probability == pytest.approx(0.7)  # from half marks up


@pytest.mark.parametrize(
    ("words", "stands"),
    [
        ("The student earned 80% on #1.", True),
        ("The student earned 95% on #1.", False),
        ("The student earned 20% on #1.", False),
        ("The student got #1 right.", False),
    ],
)
def test_an_llms_sentence_on_scores_stands_only_with_true_ones(words, stands):
    def sentence(key, entry):
        return words if key.startswith("reason") else ""

    trace = Tracer(marked(), llm=Scripted(sentence), recipe="paper", **QUICK).trace("b", at=3)
    [claim] = [each for each in trace.claims if each.topic == "reason"]
    assert (claim.sentence, claim.status) == (words, "checked" if stands else "faulty")


def test_a_blend_averages_scores_and_log_odds():
    mixed = PartialCredit().blend(ScoreForecast(0.2, 0.1, usual=0.3), ScoreForecast(1, 0.9), 0.5)
    assert (mixed.score, mixed.chance, mixed.usual) == pytest.approx((0.6, 0.5, 0.3))


def test_an_llm_that_knows_nothing_gets_no_weight():
    fitted = fit(essays(20, 1), llm=saying(nothing=1.0), max_targets=40, **QUICK)
    assert fitted.report["blend"]["weight"] < 0.05


def test_the_command_writes_the_predictions_that_it_scored(whykt, tmp_path):
    frame = small_class().assign(score=lambda rows: 0.2 + 0.7 * rows.correct)
    frame.to_csv(tmp_path / "log.csv", index=False)
    command = f"evaluate {tmp_path}/log.csv --task score --predictions {tmp_path}/p.csv --json"
    report, table = json.loads(whykt(command)), pd.read_csv(tmp_path / "p.csv")
    assert list(table) == ["student", "exercise", "correct", "score", "p", "number", "fold"]
    assert table.score.tolist() == pytest.approx(frame.score.tolist())
    assert report["rmse"] == pytest.approx(((table.p - table.score) ** 2).mean() ** 0.5)
    assert report["mae"] == pytest.approx((table.p - table.score).abs().mean())


def test_a_failed_prediction_counts_as_a_half():
    task, log = PartialCredit(), marked({"a": [0.9]})
    assert task.score(None, log.answers()[0]) == pytest.approx({"rmse": 0.16, "mae": 0.4})


class Constant(models.Stepwise):
    name, outcome, value = "constant", "score", 0.5

    def guess(self, past, target):
        return self.value


class Percent(Constant):
    value = 50


def test_a_users_model_gives_plain_shares():
    assert evaluate(marked(), task="score", model=Constant())["mae"] == pytest.approx(2.1 / 9)
    with pytest.raises(InputError, match="scores from 0 to 1"):
        evaluate(marked(), task="score", model=Percent())
