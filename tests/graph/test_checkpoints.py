"""Runs that pause, take edits, resume and nest, on a checkpointer."""

import json
import re
import subprocess
import sys

import pytest
from graphs import LOG, NODES, QUICK, REQUEST, THREAD, mark, strict_saver, tracer_with
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from scripted import EXERCISES, Scripted, small_class
from typing_extensions import TypedDict

from whykt.graph import Paused, Tracer, build_graph, load_run
from whykt.nodes.tasks import RightOrWrong
from whykt.records import InputError, read_log


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("task", "recipe"),
    [
        ("right-or-wrong", "grounded"),
        ("right-or-wrong", "paper"),
        ("choice", "grounded"),
        ("score", "direct"),
        ("code", "grounded"),
    ],
)
def test_a_run_that_pauses_before_every_node_ends_the_same(task, recipe):
    log = read_log("demo-code" if task == "code" else "demo").of_students(range(6))
    options = {"task": task, "recipe": recipe, "select": "recent", "peers": 2, "store": False}
    request, saver = {"student": log.students[0], "at": 4}, strict_saver()
    straight = Tracer(log, llm=Scripted(), **options)
    paused, result = [], {}
    while not result.get("trace"):
        tracer = Tracer(log, llm=Scripted(), checkpointer=saver, models=straight.models, **options)
        result = (
            tracer.graph.invoke(None if paused else request, THREAD, interrupt_before="*") or {}
        )
        snapshot = tracer.graph.get_state(THREAD)
        assert json.loads(json.dumps(snapshot.values)) == snapshot.values
        paused += snapshot.next
    assert result == straight.graph.invoke(request)
    assert set(paused) >= {"load", "observe", "analyse", "predict", "check", "finish"}


def test_another_process_resumes_an_edited_run():
    resume = """
from langgraph.checkpoint.sqlite import SqliteSaver
from whykt.graph import Tracer
with SqliteSaver.from_conn_string("threads.sqlite") as saver:
    tracer = Tracer("demo", select="recent", model="irt", checkpointer=saver)
    print(tracer.graph.invoke(None, {"configurable": {"thread_id": "1"}})["trace"]["explanation"])
"""
    with SqliteSaver.from_conn_string("threads.sqlite") as saver:
        graph = Tracer("demo", checkpointer=saver, **QUICK).graph
        graph.invoke({"student": "s1", "exercise": "5"}, THREAD, interrupt_before=["explain"])
        prediction = graph.get_state(THREAD).values["prediction"]
        graph.update_state(THREAD, {"prediction": prediction | {"probability": 0.93}})
    done = subprocess.run(
        [sys.executable, "-c", resume], capture_output=True, text=True, check=True
    )
    assert "a 93% chance" in done.stdout
    assert [step["node"] for step in load_run("last")["steps"]] == NODES


@pytest.mark.parametrize("before", ["load", *NODES, "finish"])
def test_an_edit_is_taken_at_any_pause(before):
    graph = Tracer(LOG, checkpointer=strict_saver(), **QUICK).graph
    graph.invoke(REQUEST, THREAD, interrupt_before=[before])
    edit = {"student": "pupil-b"} if before == "load" else {"extras": {"mine": 1}}
    graph.update_state(THREAD, edit)
    result = graph.invoke(None, THREAD)["trace"]
    assert (result["exercise"], {key: result[key] for key in edit}) == ("6", edit)
    assert [step["node"] for step in graph.get_state(THREAD).values["steps"]] == NODES


def test_later_nodes_use_an_edited_past_and_refuse_a_malformed_edit():
    graph = Tracer(LOG, checkpointer=strict_saver(), **QUICK).graph
    graph.invoke(REQUEST, THREAD, interrupt_before=["observe"])
    past = graph.get_state(THREAD).values["past"]
    graph.update_state(THREAD, {"past": [row | {"correct": True} for row in past]})
    graph.invoke(None, THREAD, interrupt_before=["explain"])
    assert [each["wrong"] for each in graph.get_state(THREAD).values["knowledge"]] == [[]] * 3
    graph.update_state(THREAD, {"knowledge": [{"concept": "Adding", "level": "great"}]})
    with pytest.raises(InputError, match=r"knowledge\.0\.level"):
        graph.invoke(None, THREAD)


def test_no_checkpoint_depends_on_the_target_or_a_later_answer():
    def checkpoints(outcomes):
        log = small_class({"pupil-a": outcomes, "pupil-b": "110011"})
        graph = Tracer(log, EXERCISES, checkpointer=strict_saver(), llm=Scripted(), **QUICK).graph
        graph.invoke({"student": "pupil-a", "at": 3}, THREAD)
        states = json.dumps([each.values for each in graph.get_state_history(THREAD)])
        return re.sub(r'"seconds": [^,}]+', "", states)

    assert checkpoints("110010") == checkpoints("111101") != checkpoints("100010")


def test_a_thread_that_is_used_again_starts_afresh():
    tracer = tracer_with(
        lambda state: {"extras": {state["student"]: 1}}, checkpointer=strict_saver()
    )
    tracer.graph.invoke({"student": "pupil-b", "exercise": "7"}, THREAD)
    assert tracer.graph.invoke(REQUEST, THREAD)["trace"] == tracer.trace("pupil-a", at=6).to_dict()
    assert len(tracer.graph.get_state(THREAD).values["steps"]) == 7


def test_a_node_may_interrupt():
    def ask_teacher(state):
        return {"extras": {"said": interrupt(state["knowledge"][0]["concept"])}}

    with pytest.raises(Paused, match="checkpointer"):
        tracer_with(ask_teacher).trace("pupil-a", "7")
    tracer = tracer_with(ask_teacher, checkpointer=strict_saver())
    with pytest.raises(Paused) as pause:
        tracer.trace("pupil-a", "7")
    assert tracer.graph.get_state(pause.value.config).interrupts[0].value == "Square roots"
    result = tracer.graph.invoke(Command(resume="fine"), pause.value.config)
    assert result["trace"]["extras"] == {"said": "fine"}


def test_it_is_a_subgraph_of_one_with_its_own_state_context_and_checkpointer():
    class Lesson(TypedDict):
        student: str
        exercise: str
        trace: dict
        steps: str

    tracer = tracer_with(lambda state: {"extras": {"said": interrupt("?")}})
    parent = StateGraph(Lesson, context_schema=dict).add_node("whykt", tracer.graph)
    graph = parent.add_edge(START, "whykt").compile(strict_saver())
    given = {"student": "pupil-a", "exercise": "7", "steps": "mine"}
    assert "__interrupt__" in graph.invoke(given, THREAD, context={"theirs": 1})
    result = graph.invoke(Command(resume=2), THREAD, context={"theirs": 1})
    assert result.pop("trace")["extras"] == {"said": 2}
    assert result == given


def test_a_logs_other_columns_reach_a_task_after_a_pause():
    class Dialogue(RightOrWrong):
        def render(self, answer, view):
            return f"#{answer.number} {view.quote(answer.columns['tutor said'])}"

    frame, llm = small_class().assign(**{"tutor said": lambda f: "turn " + f.exercise}), Scripted()
    graph = Tracer(frame, task=Dialogue, llm=llm, checkpointer=strict_saver(), **QUICK).graph
    graph.invoke({"student": "pupil-a", "at": 3}, THREAD, interrupt_before=["observe"])
    graph.invoke(None, THREAD)
    assert '#2 "turn 2"' in llm.prompts[-1].user
    assert "turn 3" not in str([each.user for each in llm.prompts])


def paused_before(node, graph=None):
    """The compiled graph, and the state that it is paused in."""
    compiled = Tracer(LOG, graph=graph, checkpointer=strict_saver(), **QUICK).graph
    compiled.invoke(REQUEST, THREAD, interrupt_before=[node])
    return compiled, compiled.get_state(THREAD).values


def test_an_edit_can_act_as_a_node_which_then_does_not_run():
    graph = build_graph().add_node(mark).add_edge("interpret", "mark").add_edge("mark", "predict")
    compiled, _ = paused_before("predict", graph)
    compiled.update_state(THREAD, {"prediction": {"value": 0.9}}, as_node="predict")
    assert "a 90% chance" in compiled.invoke(None, THREAD)["trace"]["explanation"]
    assert "predict" not in [step["node"] for step in compiled.get_state(THREAD).values["steps"]]


def test_the_whole_state_can_be_handed_back_and_what_was_edited_says_so():
    compiled, state = paused_before("explain")
    state["knowledge"][0]["level"] = "unknown"
    compiled.update_state(THREAD, state)
    knowledge = compiled.invoke(None, THREAD)["trace"]["knowledge_state"]
    assert [each["producer"] for each in knowledge[:2]] == ["edited state", "evidence model"]
    assert [step["node"] for step in compiled.get_state(THREAD).values["steps"]] == NODES


@pytest.mark.parametrize(
    ("before", "edit", "message"),
    [
        ("predict", {"student": "pupil-b"}, "student can't change"),
        ("finish", {"student": "pupil-b"}, "student can't change"),
        ("predict", {"exercise": "7"}, "exercise can't change"),
        (
            "observe",
            {"past": [{"number": 1, "exercise": "1", "correct": "wrong"}]},
            "true or false",
        ),
        ("observe", {"past": "none"}, "past is malformed"),
        ("analyse", {"past": []}, "doesn't agree with the state's past"),
        ("explain", {"prediction": {"value": 90}}, "from 0 to 1"),
        ("explain", {"prediction": None}, "has no prediction yet"),
        ("finish", {"prediction": {"value": 0.1}}, "once it is explained"),
    ],
)
def test_an_edit_that_would_mislead_is_refused(before, edit, message):
    compiled, _ = paused_before(before)
    compiled.update_state(THREAD, edit)
    with pytest.raises(InputError, match=message):
        compiled.invoke(None, THREAD)


def test_a_new_request_on_a_paused_thread_inherits_nothing():
    compiled, _ = paused_before("predict")
    fresh = Tracer(LOG, **QUICK).graph.invoke({"student": "pupil-b"})
    assert compiled.invoke({"student": "pupil-b"}, THREAD) == fresh
