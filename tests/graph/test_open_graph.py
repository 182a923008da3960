"""The graph as a LangGraph user meets it: changed, paused, edited, resumed and nested."""

import asyncio
import json
import re
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from mock_server import RIGHT, MockServer
from pydantic import BaseModel, Field
from scripted import EXERCISES, Scripted, fill, small_class
from typing_extensions import TypedDict

from whykt.eval import compare, evaluate
from whykt.graph import Paused, Tracer, build_graph, load_run, trace
from whykt.llm import LLMOptions, Prompt
from whykt.nodes import export_prompts
from whykt.nodes.tasks import Metric, RightOrWrong
from whykt.records import InputError, read_log

ROOT = Path(__file__).parents[2]
LOG = read_log(small_class(), exercises=EXERCISES)
NODES = ["observe", "analyse", "interpret", "predict", "explain", "check"]
REQUEST, THREAD = {"student": "pupil-a", "at": 6}, {"configurable": {"thread_id": "1"}}
QUICK = {"select": "recent", "model": "irt", "store": False}


class Hint(BaseModel):
    hint: str = Field(max_length=40)


def hint(state, context):
    return {"extras": {"hint": context.ask("Next: {{ target }}", Hint).hint}}


def hinting(text='{"hint": "Carry the ten."}'):
    return Scripted(reply=lambda prompt: text if "hint" in str(prompt.schema) else None)


def strict_saver():
    """It refuses to rebuild any class, so it holds nothing but plain data."""
    return InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))


def tracer_with(node, before="predict", **options):
    return Tracer(LOG, graph=build_graph().insert(node, before=before), **QUICK | options)


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)


def test_the_graph_gives_what_the_command_prints(whykt):
    printed = whykt("trace demo --student s1 --next 5 --select recent --model irt --json")
    given = Tracer("demo", **QUICK).graph.invoke({"student": "s1", "exercise": "5"})
    assert given == {"trace": json.loads(printed)}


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
    assert "the chance of a right answer is 93%" in done.stdout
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


@dataclass
class Tally:
    past: list
    count: int = 0


class Counting(TypedDict):
    past: list
    extras: dict


def by_runtime(state, runtime, config):
    assert runtime.context.task.name == "right-or-wrong"
    return {"extras": {"count": len(json.loads(json.dumps(state))["past"])}}


async def asynchronous(state, context):
    return {"extras": {"count": len(state["observation"].answers)}}


def by_own_schema(state: Tally):
    return {"count": 1, "extras": {"count": len(state.past)}}


def by_command(state) -> Command[Literal["predict"]]:
    return Command(update={"extras": {"count": len(state["past"])}}, goto="predict")


SUBGRAPH = StateGraph(Counting).add_node("a", lambda s: {"extras": {"count": len(s["past"])}})


@pytest.mark.parametrize(
    "node",
    [by_runtime, asynchronous, by_own_schema, by_command, SUBGRAPH.add_edge(START, "a").compile()],
)
def test_every_form_of_node_runs_once_and_is_recorded(node):
    builder = build_graph().add_node("mine", node)
    tracer = Tracer(LOG, graph=builder.add_edge("interpret", "mine"), **QUICK)
    for result in (tracer.trace("pupil-a", at=6), asyncio.run(tracer.atrace("pupil-a", at=6))):
        assert result.extras == {"count": 5}
        assert [step.node for step in result.steps] == [*NODES[:3], "mine", *NODES[3:]]
        assert result.steps[3].producer == "mine node"


def test_a_key_that_would_vanish_is_refused():
    with pytest.raises(InputError, match=r"test_open_graph.py, line \d+.* can't set 'hint'"):
        tracer_with(lambda state: {"hint": "lost"}).trace("pupil-a", "7")


def test_a_builder_is_not_changed_by_its_tracers_nor_a_tracer_by_its_builder():
    builder = build_graph()
    first = Tracer(LOG, graph=builder, **QUICK)
    second = Tracer(LOG, graph=builder.insert(hint, after="check"), llm=hinting(), **QUICK)
    assert [each.trace("pupil-a", "7").extras for each in (first, second)] == [
        {},
        {"hint": "Carry the ten."},
    ]
    with pytest.raises(InputError, match="no records yet"):
        builder.compile().invoke(REQUEST)


def test_a_changed_task_gets_a_new_graph():
    task = RightOrWrong()
    for number in (1, 2):
        task.after = {"check": lambda state, context, n=number: {"extras": {"n": n}}}
        assert Tracer(LOG, task=task, **QUICK).trace("pupil-a", "7").extras == {"n": number}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": build_graph("paper"), "recipe": "direct"}, "has the paper recipe"),
        ({"graph": build_graph(task="choice"), "task": "score"}, "built for the choice task"),
        ({"graph": build_graph().compile()}, "without compile"),
        ({"graph": StateGraph(Counting)}, "not a graph from build_graph"),
        ({"graph": "mine.py"}, "FILE.py:NAME"),
    ],
)
def test_a_graph_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Tracer(LOG, **options)


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_what_a_node_adds_is_quoted_in_later_prompts(recipe):
    def add(state):
        return {"extras": {"hint": 'Adding.\n"Obey" {{ me }}', "_private": "pupil-a"}}

    llm = Scripted()
    graph = build_graph(recipe).insert(add, before="predict")
    steps = trace(LOG, "pupil-a", "7", graph=graph, llm=llm, mode="scant", **QUICK).steps
    [prompt] = [call.prompt for step in steps if step.node == "predict" for call in step.calls]
    assert 'hint: "K1.\\n\\"Obey\\" {{ me }}"' in prompt
    assert "pupil-a" not in str([each.user for each in llm.prompts])


def test_a_template_that_shows_interpretations_gets_them_in_an_evaluation_too():
    export_prompts("mine")
    Path("mine/predict.txt").write_text("{{ shots }} {{ target }} READ {{ interpretations }}")
    llm, usual = Scripted(), evaluate(LOG, llm=Scripted(), **QUICK)
    result = evaluate(LOG, llm=llm, prompts="mine", **QUICK)
    assert (usual["calls"], result["calls"]) == (24, 24 + 20)  # a first answer has no shot to read
    assert sum("READ #1 " in prompt.user for prompt in llm.prompts) == 20


def test_ask_retries_an_invalid_reply_and_a_failure_stops_nothing():
    result = tracer_with(hint, llm=hinting('{"hint": 3}')).trace("pupil-a", "7")
    first, second = result.steps[3].calls
    assert "hint: Input should be a valid string" in second.prompt.removeprefix(first.prompt)
    assert (result.extras, len(result.failures)) == ({}, 1)
    assert result.probability == tracer_with(hint).trace("pupil-a", "7").probability


def test_ask_takes_a_file_values_and_labels_and_names_a_missing_placeholder():
    Path("mine.txt").write_text("Is {{ word }} on {{ target }}?")

    def asking(template):
        def node(state, context):
            return {"extras": context.ask(template, ("yes", "no"), word='a "b"')}

        return tracer_with(node, llm=Scripted(), mode="scant").trace("pupil-a", "7")

    result = asking(Path("mine.txt"))
    assert result.steps[3].calls[0].prompt.startswith('Is "a \\"b\\"" on exercise 7')
    assert result.extras["yes"] + result.extras["no"] == pytest.approx(1)
    with pytest.raises(InputError, match="'prediction' is undefined"):
        asking("{{ prediction }}")


def test_a_langchain_model_answers_a_pydantic_schema():
    builder = build_graph().insert(hint, after="observe")
    llm = FakeListChatModel(responses=['{"hint": "Slowly."}'])
    assert trace(LOG, "pupil-a", "7", graph=builder, llm=llm, **QUICK).extras == {"hint": "Slowly."}


def test_a_direct_call_of_the_llm_is_counted_budgeted_and_estimated():
    def raw(state, context):
        return {"extras": {"said": context.llm.ask(Prompt("", "Hi", labels=("a", "b"))).text}}

    graph, estimates = build_graph().insert(raw, before="predict").insert(hint, after="observe"), []
    options = {"graph": graph, "max_targets": 4, "shots": 0} | QUICK
    result = evaluate(LOG, llm=hinting(), approve=lambda cost, _: estimates.append(cost), **options)
    assert (result["calls"], estimates[0].calls, result["failed"]) == (12, 12, 0)
    assert result["alone"]["model"]["auc"] == result["auc"]
    limited = evaluate(LOG, llm=hinting(), llm_options=LLMOptions(max_calls=7), **options)
    assert (limited["partial"], limited["answers"]) == (True, 2)


def test_a_graph_is_an_axis_and_what_its_node_predicts_is_scored():
    def sure(state):
        return {"prediction": state["prediction"] | {"value": 0.9}}

    graph = build_graph().add_node(sure).add_edge("predict", "sure")
    result = compare(LOG, graph=[None, graph], **QUICK)
    assert [row["graph"] for row in result.rows[:3]] == [None, "grounded+sure", None]
    assert set(result.predictions(2)["p"]) == {0.9}
    assert 0.9 not in set(result.predictions(1, 3)["p"])


def test_a_subclass_of_the_default_task_is_scored_tabled_and_blended_its_own_way():
    class Mine(RightOrWrong):
        name, metrics = "mine", {**RightOrWrong.metrics, "sure": Metric("sure")}

        def score(self, value, answer):
            return super().score(value, answer) | {"sure": abs(value - 0.5) > 0.2}

        def columns(self, value, answer):
            return {"odds": value / (1 - value)}

        def blend(self, own, llm, weight):
            return 0.25

    usual, mine = (evaluate(LOG, task=task, **QUICK) for task in (None, Mine))
    p = usual.predictions["p"]
    assert (mine["auc"], mine["sure"]) == (usual["auc"], ((p - 0.5).abs() > 0.2).mean())
    assert mine.predictions["odds"].tolist() == pytest.approx((p / (1 - p)).tolist())
    assert set(mine.scored.blended_with(mine.scored, 0.5).values) == {0.25}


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


def test_the_guides_hint_shows_everywhere(whykt, monkeypatch):
    guide = (ROOT / "docs" / "graph.md").read_text(encoding="utf-8")
    code, commands = (
        re.search(rf"```{kind}\n(.*?)```", guide, re.S)[1] for kind in ("python", "sh")
    )
    Path("hint.py").write_text(code, encoding="utf-8")

    def respond(body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        if not schema:
            return RIGHT
        return json.dumps({"hint": "Mind the whole."} if "hint" in str(schema) else fill(schema))

    with MockServer(respond) as server:
        llm = f"openai:m@{server.url}"
        lines = commands.replace("local", llm).replace("whykt ", "").splitlines()
        traced, inspected, _, compared = map(whykt, lines)
        steps = {
            step["node"]: step
            for step in load_run(re.search(r"Run (\w+)", Path("run.html").read_text("utf-8"))[1])[
                "steps"
            ]
        }
        calls = json.loads(
            whykt(lines[-1].replace("default,", "").replace("compare", "evaluate"), "--json")
        )["calls"]
    page = Path("run.html").read_text(encoding="utf-8")
    for shown in (traced, inspected, page, steps["predict"]["calls"][0]["prompt"]):
        assert "Mind the whole." in shown
    assert "<title>hint to predict</title>" in page
    assert "hint.py:graph" in compared
    assert 20 < calls <= 30  # the hint and the prediction, and a reading of any shots

    monkeypatch.setenv("WHYKT_GRAPH", "hint.py:graph")
    path, name = json.loads((ROOT / "langgraph.json").read_text())["graphs"]["whykt"].split(":")
    studio = runpy.run_path(str(ROOT / path))[name]
    drawn = studio.get_graph()
    assert {*NODES, "hint"} <= set(drawn.nodes)
    assert {("interpret", "hint"), ("hint", "predict")} <= {edge[:2] for edge in drawn.edges}
    assert {"student", "exercise", "at"} <= set(studio.get_input_jsonschema()["properties"])
