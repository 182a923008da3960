"""Each node replaced or followed by a user's own, and the mistakes that such code can make."""

import json
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scripted import EXERCISES, Scripted, finder, finding, small_class, true_sentence

from whykt.eval import evaluate, fit
from whykt.eval.explanations import measure_explanations
from whykt.eval.study import export_pairs
from whykt.graph import Tracer, load_run
from whykt.graph.run_page import write_run_page
from whykt.graph.summaries import summary
from whykt.models import Predictor, Stepwise
from whykt.nodes import Claim, ConceptState
from whykt.nodes.tasks import Metric, RightOrWrong, Task, load_task
from whykt.nodes.tasks.registry import NODES
from whykt.records import InputError, read_log
from whykt.records.demo import demo_class
from whykt.retrieval import Selector

LOG = read_log(small_class(), exercises=EXERCISES)
WAYS = [None, "grounded", "paper", "direct"]
MINE = Claim("overall", "Mine.")
SIMPLE = {
    "analyse": lambda state, context: {"knowledge": [ConceptState("Other", "good", right=(1,))]},
    "interpret": lambda state, context: {"interpretations": [MINE]},
    "predict": lambda state, context: {
        "prediction": context.task.prediction(0.25, state["target"].exercise, "a hunch")
    },
    "explain": lambda state, context: {"explanation": [MINE]},
    "check": lambda state, context: {},
}

pytestmark = pytest.mark.usefixtures("workdir")


def own(**attributes):
    return type("Own", (RightOrWrong,), {"name": "own", "model": "mean-of-shots", **attributes})


def wrong_once():
    """An LLM whose first verdict or finding is faulty, so that the graph goes round again."""
    left, findings = ["The student got #99 right."], finder([finding(99)], [finding()])

    def sentence(key, entry):
        return left.pop() if left and "verdict" in key else true_sentence(key, entry)

    return Scripted(sentence, findings.reply)


def traced(task, recipe=None, **settings):
    asking = {"llm": wrong_once(), "recipe": recipe} if recipe else {}
    found = Tracer(LOG, task=task, select="recent", **asking, **settings).trace("pupil-a", at=6)
    run = load_run(found.run)
    assert [list(summary(step)) for step in run["steps"]]
    write_run_page(run, "run.html")
    return found


@pytest.mark.parametrize("recipe", WAYS)
@pytest.mark.parametrize("name", NODES)
def test_calling_the_built_in_node_and_adding_one_changes_no_word(name, recipe):
    def mine(state, context):
        return getattr(import_module(f"whykt.nodes.{name}"), name)(state, context)

    def mark(state, context):
        return {"extras": {"_after": name}}

    usual = traced(own(), recipe)
    found = traced(own(replace={name: mine}, after={name: mark}), recipe)
    assert (found.explanation, found.prediction) == (usual.explanation, usual.prediction)
    ran = name in {step.node for step in usual.steps}
    assert found.extras == ({"_after": name} if ran else {})
    assert not ran or f"{name} to mark" in Path("run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("recipe", WAYS)
@pytest.mark.parametrize("name", SIMPLE)
def test_a_node_written_from_scratch_takes_its_place(name, recipe):
    task = own(replace={name: SIMPLE[name]})
    if (name, recipe) == ("interpret", "paper"):
        with pytest.raises(InputError, match="must add an interpretation each time"):
            traced(task, recipe)
        return
    found = traced(task, recipe)
    assert (found.probability == 0.25) == (name == "predict")
    if name == "analyse" and not recipe:
        assert [each.concept for each in found.knowledge_state] == ["Other"]
    if name == "explain" and recipe != "direct":
        assert [(claim.sentence, claim.producer) for claim in found.claims] == [
            ("Mine.", "own task")
        ]
    if name == "check" and recipe:
        assert "[unchecked]" in found.explanation


def test_a_claim_that_a_node_adds_leaves_the_llms_checked():
    def add(state, context):
        return {"explanation": [MINE, *state["explanation"]]}

    usual, found = (traced(task, "grounded") for task in (own(), own(after={"explain": add})))
    assert [step.node for step in found.steps].count("add") == 2
    assert found.explanation == f"Mine. {usual.explanation}"


def test_evaluate_scores_what_a_trace_shows():
    def count(state, context):
        value = 0.1 + 0.1 * len(state["interpretations"]) + 0.01 * bool(state["prediction"].factors)
        return {"prediction": context.task.prediction(value, state["target"].exercise, "count")}

    task = own(after={"predict": count}, model="evidence")
    scored = evaluate(LOG, task=task, select="recent").predictions["p"][5]
    assert scored == traced(task).probability == pytest.approx(0.31)


def test_the_llms_prediction_outlives_a_node_that_changes_the_models():
    task, llm = own(after={"predict": SIMPLE["predict"]}), {"llm": Scripted(), "select": "recent"}
    result = evaluate(LOG, task=task, **llm)
    assert (result["failed"], set(result.predictions["p"])) == (0, {0.25})
    blends = [fit(demo_class(), task=each, max_targets=10, **llm) for each in (task, own())]
    assert blends[0].report["blend"]["scores"] == blends[1].report["blend"]["scores"]


def test_what_rests_on_a_replaced_node_is_refused():
    llm = {"llm": Scripted(), "select": "recent"}
    with pytest.raises(InputError, match="replaces predict"):
        fit(demo_class(), task=own(replace={"predict": SIMPLE["predict"]}), **llm)
    with pytest.raises(InputError, match="check node's"):
        measure_explanations(LOG, task=own(replace={"check": SIMPLE["check"]}), **llm)


def test_a_node_can_reach_no_answer_that_is_withheld():
    def spy(state, context):
        return {"extras": {"past": len(state["past"]), "ids": list(context.cohort.log.students)}}

    extras = traced(own(after={"observe": spy}), shots=2).extras
    assert extras == {"past": 2, "ids": ["pupil-b", "pupil-c", "pupil-d"]}


def test_a_predictor_that_reads_the_answer_is_refused():
    class Honest(Predictor):
        name, back = "mine", 1
        learn = restore = weights = lambda *_: None

        def predict(self, queries):
            log = queries.history
            rows = log.starts[queries.student] + queries.seen - self.back
            known = (queries.seen >= self.back) & (rows < len(log))
            return np.where(known, 0.1 + 0.8 * np.append(log.correct, 0)[rows], 0.5)

    assert evaluate(LOG, model=Honest())["answers"] == 24
    Honest.back = 0
    with pytest.raises(InputError, match=r"test_own_nodes.py, line \d+: predict .* leaks"):
        evaluate(LOG, model=Honest())


def test_so_is_a_selector_that_goes_by_it():
    class Peeking(Selector):
        name, peeks = "peeking", False

        def pick(self, queries, k):
            log = queries.history
            coming = np.append(log.correct, 1)[log.starts[queries.student] + queries.seen]
            picks = np.where(self.peeks & (coming == 0), 0, queries.seen - 1)
            return np.where(queries.seen > 0, picks, -1)[:, None]

    options = {"select": Peeking(), "shots": 1, "model": "mean-of-shots"}
    assert evaluate(LOG, **options)["answers"] == 24
    Peeking.peeks = True
    with pytest.raises(InputError, match=r"pick .* leaks"):
        evaluate(LOG, **options)


def test_a_stepwise_predictor_forgets_its_earlier_fit():
    class Counting(Stepwise):
        name, guess = "counting", lambda *_: 0.5

        def learn(self, cohort, seed):
            self.learnt.setdefault("students", []).extend(cohort.students)

    assert Counting().fit(LOG).fit(LOG.of_students([1])).learnt == {"students": ["pupil-b"]}


OPENING = """from whykt.models import Stepwise
from whykt.nodes.tasks import RightOrWrong
class Half(Stepwise):
    name = "half"
    def guess(self, past, target): return 0.5
"""
TASK = 'class Mine(RightOrWrong):\n    predictors, model = (Half,), "half"\n'


@pytest.mark.parametrize(
    ("command", "before", "within", "message"),
    [
        ("evaluate", "    def learn(self, cohort, seed): 1 / 0", "", "6, in learn: ZeroDiv"),
        ("trace", "    def guess(self, past, target): past[99]", "", "6, in guess: IndexError"),
        ("trace", "", "    def describe(self, value, target): {}[3]", "9, in describe: KeyError"),
        ("trace", "", "    def describe(self, value, target): pass", "9: describe must return a"),
        ("trace", "", "    def explain(self, grounds): return 'Hi'", "9: explain must return a"),
        ("trace", "def n(s, c): s['mood']", "    after = {'check': n}", "6, in n: KeyError"),
        ("trace", "def n(s, c): return {'knowledge': 1}", "    after = {'check': n}", "6: n ret"),
        ("trace", "def n(s, c): return {'retrying': True}", "    after = {'check': n}", "6: n ask"),
        ("trace", "def n(s, c): return {'target': 1}", "    after = {'check': n}", "6: n can't"),
    ],
)
def test_a_mistake_names_its_file_and_line(whykt, command, before, within, message):
    Path("mine.py").write_text(f"{OPENING}{before}\n{TASK}{within}", encoding="utf-8")
    student = "--student s1" * (command == "trace")
    said = whykt(f"{command} demo --task mine.py --select recent {student}", code=2)
    assert f"mine.py, line {message}" in said
    assert "Traceback" not in said


def test_a_fault_in_whykt_is_not_blamed_on_the_user(whykt, monkeypatch):
    monkeypatch.setattr("whykt.graph.runs.list_runs", None)
    with pytest.raises(TypeError):
        whykt("inspect")


@pytest.mark.parametrize(("learnt", "what"), [("{1}", "a set"), ("{1: 2}", "the key 1")])
def test_what_a_model_file_cannot_hold_is_refused(whykt, learnt, what):
    learn = f"    def learn(self, cohort, seed): self.learnt['x'] = {learnt}"
    Path("mine.py").write_text(f"{OPENING}{learn}\n{TASK}", encoding="utf-8")
    assert f"has learnt {what}" in whykt("fit demo --task mine.py --out m.whykt", code=2)
    assert not Path("m.whykt").exists()


def test_a_prediction_changed_too_late_to_be_scored_is_refused():
    def late(state, context):
        return {"prediction": replace(state["prediction"])}

    with pytest.raises(InputError, match="scored as it stands before explain"):
        traced(own(after={"explain": late}))


@pytest.mark.parametrize("recipe", WAYS[1:])
@pytest.mark.parametrize("mode", ["scant", "sparse", "moderate"])
@pytest.mark.parametrize("task", ["choice", "score"])
def test_a_mode_holds_for_every_task(task, mode, recipe):
    log = demo_class()
    worded = [replace(e, text=e.text.replace(") ", ") zebra ")) for e in log.bank]
    log, llm = replace(log, bank=type(log.bank)(worded)), Scripted(lambda key, entry: "It is #99.")
    tracer = Tracer(log, task=task, mode=mode, recipe=recipe, llm=llm, select="recent", shots=12)
    found = [tracer.trace(student, "4") for student in ("s1", "s2")]
    said = json.dumps([(prompt.user, prompt.schema) for prompt in llm.prompts])
    assert ("zebra" in said) == (mode == "moderate")
    assert ("Percentages" in said) == (mode != "scant")
    assert found[0].to_dict()["prediction"]["key"] == (
        found[0].exercise.answer if task == "choice" else None
    )


@pytest.mark.parametrize(
    ("log", "task"), [("demo", "choice"), ("demo", "score"), ("demo-code", "code")]
)
def test_every_task_is_inspected_and_its_explanations_studied(log, task):
    settings = {"task": task, "llm": Scripted(), "select": "recent"}
    report = measure_explanations(log, 1, **settings)
    assert report["measures"]["all"]["as_shown"] == 1
    write_run_page(run := load_run(report["runs"][0]), "run.html")
    assert run["result"]["prediction"]["summary"][:20] in Path("run.html").read_text("utf-8")
    assert export_pairs(log, "pairs.csv", 1, **settings)["pairs"] == 1


def test_a_task_imports_the_modules_beside_it():
    Path("sub").mkdir()
    Path("sub/beside_a_task.py").write_text(OPENING, encoding="utf-8")
    Path("sub/mine.py").write_text(f"from beside_a_task import *\n{TASK}", encoding="utf-8")
    Path("in_this_folder.py").write_text(OPENING + TASK, encoding="utf-8")
    before = list(sys.path)
    assert [load_task(each).model for each in ("sub/mine.py", "in_this_folder:Mine")] == [
        "half"
    ] * 2
    assert sys.path == before


def test_a_task_that_predicts_or_scores_nothing_says_so():
    class Idle(Stepwise):
        name = "idle"

        def guess(self, past, target):
            return self.meta.get("value")

    methods = dict.fromkeys(("form", "read", "score"), lambda *_: {}) | {"describe": lambda *_: ""}
    about = {"name": "idle", "question": "?", "model": "idle", "metrics": {"m": Metric("m")}}
    task, model = type("Nothing", (Task,), methods | about | {"predictors": (Idle,)}), Idle()
    with pytest.raises(InputError, match=r"line \d+: guess must return a prediction"):
        evaluate(LOG, task=task, model=model)
    model.meta["value"] = 1
    assert "No answer was scored" in " ".join(evaluate(LOG, task=task, model=model)["notes"])
