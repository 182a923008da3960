"""A user's own nodes and tasks, in traces, comparisons and Studio."""

import asyncio
import json
import re
import runpy
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from graphs import LOG, NODES, QUICK, REQUEST, hint, hinting, mark, tracer_with
from langgraph.graph import START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command
from mock_server import RIGHT, MockServer
from scripted import fill
from typing_extensions import TypedDict

from whykt.eval import compare, evaluate
from whykt.graph import Tracer, build_graph, load_run, trace
from whykt.nodes.tasks import Metric, RightOrWrong
from whykt.records import InputError

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)


def test_the_graph_gives_what_the_command_prints(whykt):
    printed = whykt("trace demo --student s1 --next 5 --select recent --model irt --json")
    given = Tracer("demo", **QUICK).graph.invoke({"student": "s1", "exercise": "5"})
    assert given == {"trace": json.loads(printed)}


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


def by_own_schema(state: Tally):
    return {"count": 1, "extras": {"count": len(state.past)}}


def by_command(state) -> Command[Literal["predict"]]:
    return Command(update={"extras": {"count": len(state["past"])}}, goto="predict")


async def asynchronous(state, context):
    return {"extras": {"count": len(state["observation"].answers)}}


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
    assert calls == 20  # the hint and the prediction

    monkeypatch.setenv("WHYKT_GRAPH", "hint.py:graph")
    path, name = json.loads((ROOT / "langgraph.json").read_text())["graphs"]["whykt"].split(":")
    studio = runpy.run_path(str(ROOT / path))[name]
    drawn = studio.get_graph()
    assert {*NODES, "hint"} <= set(drawn.nodes)
    assert {("interpret", "hint"), ("hint", "predict")} <= {edge[:2] for edge in drawn.edges}
    assert {"student", "exercise", "at"} <= set(studio.get_input_jsonschema()["properties"])


class Async:
    async def __call__(self, state):
        return {"extras": {"count": len(state["past"])}}


def with_whole_state(state):
    state["extras"]["count"] = len(state["past"])
    return state


def with_whole_typed_state(state, context=None):
    return {**state, "extras": {"count": len(state["past"].answers())}}


def in_subgraph(state, runtime):
    return {"extras": {"count": len(runtime.context.state["past"])}}


class Limited(TypedDict):
    past: list
    left: RemainingSteps


def with_managed_value(state: Limited):
    return {"extras": {"count": min(len(state["past"]), state["left"])}}


@pytest.mark.parametrize(
    "node",
    [
        Async(),
        with_whole_state,
        with_whole_typed_state,
        with_managed_value,
        StateGraph(Counting).add_node(in_subgraph).add_edge(START, "in_subgraph").compile(),
    ],
)
def test_other_forms_of_node_run_also_in_a_notebook(node):
    async def cell():
        graph = build_graph().insert(node, before="predict", name="mine")
        return trace(LOG, "pupil-a", at=6, graph=graph, **QUICK)

    assert asyncio.run(cell()).steps[3].output == {"extras": {"count": 5}}


def test_a_change_in_place_bears_the_nodes_name_and_alters_no_earlier_step():
    def harsh(state):
        state["knowledge"][0]["level"] = "unknown"
        state["prediction"]["value"] = 0.1
        return {key: state[key] for key in ("knowledge", "prediction")}

    usual, result = (tracer_with(n, "explain").trace("pupil-a", at=6) for n in (mark, harsh))
    assert [each.output for each in result.steps[:4]] == [each.output for each in usual.steps[:4]]
    assert (result.probability, result.prediction.producer) == (0.1, "harsh node")
    assert [each.producer for each in result.knowledge_state[:2]] == [
        "harsh node",
        "evidence model",
    ]


def test_a_comparison_tells_its_graphs_apart_and_says_when_one_lacks_an_llm():
    graphs = [build_graph().insert(hint, after=name) for name in ("observe", "analyse")]
    result = compare(LOG, graph=graphs, max_targets=2, **QUICK)
    assert [row["graph"] for row in result.rows[:2]] == ["grounded+hint", "grounded+hint (2)"]
    assert "without --llm it changed nothing" in " ".join(result.notes)
    with_llm = compare(LOG, graph=graphs[0], llm=hinting(), max_targets=2, **QUICK)
    assert "without --llm" not in " ".join(with_llm.notes)


def test_a_graph_built_for_one_task_refuses_its_subclass_of_the_same_name():
    mine = type("Mine", (RightOrWrong,), {"after": {"predict": mark}})
    with pytest.raises(InputError, match="built for"):
        Tracer(LOG, graph=build_graph(task=RightOrWrong), task=mine)
