"""A user's own task types and nodes, with the guide's code run as it is written."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

from whykt.eval import compare, evaluate, fit
from whykt.graph import Tracer, load_run, trace
from whykt.graph.run_page import write_run_page
from whykt.nodes import Claim
from whykt.nodes.tasks import Metric, RightOrWrong, load_task
from whykt.records import InputError, read_log
from whykt.records.demo import demo_class

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "tasks.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"as `(\w+\.py)`.*?```python\n(.*?)```", GUIDE, re.DOTALL))
TASKS = (RightOrWrong, "cautious.py")
WRITTEN = {  # a student's answers, in order; "paris" and "rome" are right
    "ann": [("fr", "Paris"), ("it", "Milan"), ("it", "Rome"), ("it", "rome ")],
    "bo": [("fr", "paris"), ("it", "milan")],
    "cy": [("fr", "Lyon"), ("it", "Milan")],
    "di": [("fr", "PARIS"), ("it", "Turin")],
}


@pytest.fixture(autouse=True)
def _saved(workdir):
    for name, code in FILES.items():
        Path(name).write_text(code, encoding="utf-8")


def capitals(*students):
    rows = [
        (student, exercise, int(text.strip().lower() in ("paris", "rome")), text)
        for student in students or WRITTEN
        for exercise, text in WRITTEN[student]
    ]
    return pd.DataFrame(rows, columns=["student", "exercise", "correct", "response"])


def writes(*answers):
    """A scripted LLM that gives these answers in turn, then the last for good."""
    left = list(answers)

    def reply(prompt):
        if "answer" in (prompt.schema or {}).get("properties", {}):
            text = left.pop(0) if len(left) > 1 else left[0]
            return json.dumps({"answer": text, "explanation": "The student got #1 right."})

    return Scripted(reply=reply)


def test_the_guide_is_short_and_its_commands_work(whykt):
    assert len(FILES["short_answer.py"].splitlines()) < 60
    printed = [whykt(line) for line in re.findall(r"^whykt (.*)", GUIDE, re.MULTILINE)]
    traced, inspected, evaluated, compared, tempered, rivals = printed
    assert "will probably write" in traced
    assert "task=short-answer" in inspected
    assert "exact match" in evaluated
    assert "exact match" in compared
    assert "by tempered model" in tempered
    assert "cautious" in rivals
    assert list(pd.read_csv("predictions.csv"))[3:] == ["response", "prediction", "number", "fold"]


def test_scores_are_those_worked_out_by_hand():
    result = evaluate(capitals("bo", "cy", "di"), capitals("ann"), task="short_answer.py")
    assert result.predictions["prediction"].tolist() == ["paris", "milan", "milan", "rome"]
    assert (result["match"], result["baselines"]["commonest"]["match"]) == (0.75, 0.5)
    assert [part["match"] for part in result["by_attempt"].values()] == [1, 0.5]


def test_a_fitted_model_of_the_task_is_saved_and_used():
    fit(capitals("bo", "cy", "di"), "own.whykt", task="short_answer.py")
    found = trace(capitals("ann"), "ann", at=2, task="short_answer.py", model="own.whykt")
    assert found.prediction.value == "milan"
    assert found.to_dict()["probability"] is None
    with pytest.raises(InputError, match="name its task with --task"):
        trace(capitals("ann"), "ann", at=2, model="own.whykt")


def test_a_model_of_another_task_is_refused():
    fit(capitals(), "usual.whykt", model="majority")
    with pytest.raises(InputError, match="doesn't suit the short-answer task"):
        trace(capitals(), "ann", "it", task="short_answer.py", model="usual.whykt")


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_an_llm_reads_the_tasks_records_and_is_asked_again_after_a_bad_reply(recipe):
    llm = writes("", " Naples")
    found = trace(capitals(), "ann", at=3, task="short_answer.py", llm=llm, recipe=recipe)
    asked = [each.user for each in llm.prompts if "What will the student write" in each.user]
    assert 'wrote "Milan"' in asked[0]
    assert "the answer is empty" in asked[1]
    assert not any("rome" in each.user.lower() for each in llm.prompts)
    assert found.prediction.llm_value == "naples"
    assert found.prediction.value == ("milan" if recipe == "grounded" else "naples")
    assert [claim.faults for claim in found.claims if claim.faults] == []


def test_a_failed_prediction_is_scored_by_the_task():
    options = {"task": "short_answer.py", "recipe": "direct"}
    result = evaluate(capitals("bo"), capitals("ann"), llm=writes("Paris", ""), **options)
    assert (result["match"], result["failed"]) == (0.25, 3)


def test_an_llm_that_knows_better_earns_the_prediction():
    rows = [(f"s{n}", f"e{n}", 0, "Naples") for n in range(8)]  # no classmate to learn from
    log = pd.DataFrame(rows, columns=["student", "exercise", "correct", "response"])
    report = fit(log, task="short_answer.py", llm=writes("Naples")).report["blend"]
    assert report["weight"] > 0.5
    assert [report["scores"][name]["match"] for name in ("model", "blended")] == [0, 1]


def test_an_inserted_node_changes_the_scores_and_leaves_the_baselines():
    log, options = demo_class(), {"max_targets": 30, "select": "recent", "model": "exercise-mean"}
    usual, tempered = (evaluate(log, task=each, **options) for each in TASKS)
    trust = (usual.scored.targets.seen + 1) / (usual.scored.targets.seen + 2)
    assert np.allclose(tempered.predictions["p"], 0.5 + trust * (usual.predictions["p"] - 0.5))
    assert tempered["baselines"] == usual["baselines"]


def test_an_inserted_node_is_traced_and_drawn():
    found = trace(capitals(), "ann", at=3, task="cautious.py")
    assert [step.node for step in found.steps][3:6] == ["predict", "temper", "explain"]
    assert found.to_dict()["extras"] == {"trust": 0.75}
    write_run_page(load_run(found.run), "run.html")
    page = Path("run.html").read_text(encoding="utf-8")
    assert re.search(r"edge taken[^>]*><title>temper to explain", page)
    assert "predict to explain" not in page


def with_nodes(**attributes):
    return type("Own", (RightOrWrong,), {"name": "own", **attributes})


def test_a_replaced_node_is_what_evaluate_scores():
    def predict(state, context):
        return {"prediction": context.task.prediction(0.25, state["target"].exercise, "a hunch")}

    task = with_nodes(replace={"predict": predict})
    assert set(evaluate(capitals(), task=task).predictions["p"]) == {0.25}
    assert "25%" in trace(capitals(), "bo", "it", task=task).explanation


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda state: {"mood": 1}, "under extras"),
        (lambda state: [], "must return a dict"),
        (lambda state: {"prediction": replace(state["prediction"], probability=0.01)}, "task.pred"),
    ],
)
def test_a_node_whose_result_would_be_lost_is_refused(update, message):
    def mine(state, context):
        return update(state)

    with pytest.raises(InputError, match=message):
        trace(capitals(), "bo", "it", task=with_nodes(after={"predict": mine}))


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("Going by #2, the student mixes up 2 cities.", None),
        ("Going by #2, the student mixes up 7 cities.", "numbers"),
        ("Going by #2, the student mixes up all 3 names.", None),
        ("Going by #1, the student mixes up cities.", "records"),
        ("The student mixes up cities.", "complete"),
        ('In #2 the student wrote "Oslo".', "concepts"),
        ("The student got #2 right.", "responses"),
        ("Going by #2, the student mixes up towns.", "own"),
    ],
)
def test_an_llms_wording_of_a_reason_is_checked(sentence, fault):
    finding = "#2 mixes up 2 cities, and all 3 names."
    task = with_nodes(
        explain=lambda self, grounds: [Claim("reason", finding)],
        faults=lambda self, claim, plan, facts: ["own: no towns"] * ("towns" in claim.sentence),
    )
    llm = Scripted(lambda key, entry: sentence)
    claim = trace(capitals(), "ann", at=3, task=task, llm=llm, recipe="paper").claims[-1]
    assert [each.partition(":")[0] for each in claim.faults] == [fault] * bool(fault)
    assert claim.sentence == sentence
    assert fault or finding in claim.text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "defines no subclass of Task"),
        ("x = 1\n1 / 0", "mine.py, line 2 can't be loaded"),
        ("class A(Task): pass", "does not define describe, form, read, score, name"),
        ("class A(RightOrWrong): pass\nclass B(A): pass", "mine.py:A or mine.py:B"),
        ("class A(RightOrWrong): after = {'guess': len}", "no node 'guess'"),
        ("def check(s, c): ...\nclass A(RightOrWrong): after = {'predict': check}", "two nodes"),
    ],
)
def test_a_faulty_task_file_says_what_is_wrong(code, message):
    opening = "from whykt.nodes.tasks import RightOrWrong, Task\n" * ("class" in code)
    Path("mine.py").write_text(opening + code, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_task("mine.py")


def test_a_task_registered_by_a_package_is_found(tmp_path, monkeypatch):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[whykt.tasks]\nwary = cautious:Cautious\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Tracer(read_log(capitals()), task="wary").task.name == "cautious"
    with pytest.raises(InputError, match=r"no task 'way'.*wary"):
        load_task("way")


def test_tasks_with_other_metrics_are_not_compared():
    with pytest.raises(InputError, match="Compare each apart"):
        compare(capitals(), task=["right-or-wrong", "short_answer.py"])


def test_a_comparison_with_a_task_file_reruns_from_another_folder(whykt, monkeypatch):
    capitals().to_csv("log.csv", index=False)
    first = whykt("compare log.csv --task short_answer.py --shots 1,2 --out out --json")
    monkeypatch.chdir("out")
    again = whykt("compare --config config.json --json")
    scores = [[row["match"] for row in json.loads(each)] for each in (first, again)]
    assert scores[0] == scores[1]


def test_a_metric_leaves_out_the_answers_it_does_not_apply_to():
    class Errors(type(load_task("short_answer.py"))):
        metrics = {"rms": Metric("RMS length", True, np.sqrt)}  # noqa: RUF012
        baselines = ()

        def score(self, value, answer):
            return {} if answer.correct else {"rms": len(answer.response) ** 2}

    [row] = compare(capitals("ann"), capitals("cy", "di"), task=Errors).rows
    assert row["rms"] == pytest.approx(np.sqrt((16 + 25 + 25) / 3))


def test_no_node_names_a_task():
    names = re.compile(r"""task\.name\s*(==|!=|in)|isinstance\([\w.]*task|["'](choice|code)["']""")
    sources = [*(ROOT / "nodes").glob("*.py"), *(ROOT / "graph").glob("*.py")]
    assert [path.name for path in sources if names.search(path.read_text(encoding="utf-8"))] == []


def test_a_program_is_interpreted_by_its_verdicts_and_is_never_a_guess():
    tracer = Tracer("demo-code", task="code", select="recent", model="previous", store=False)
    traces = [tracer.trace(each) for each in tracer.log.students[:12]]
    readings = [claim for found in traces for claim in found.interpretations]
    assert {claim.cause for claim in readings} <= {"mastery", "slip", "gap"}
    mistakes = {claim.misconception for claim in readings if claim.outcome == "wrong"}
    assert "sent a program that did not compile" in mistakes
    assert not any("include" in claim.sentence for claim in readings)
