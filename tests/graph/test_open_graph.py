"""The graph as a LangGraph user meets it: changed, paused, edited, resumed and nested."""

import asyncio
import json
import re
import runpy
import subprocess
import sys
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path
from typing import Literal

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Send, interrupt
from mock_server import RIGHT, MockServer
from pydantic import BaseModel, Field, RootModel
from scripted import EXERCISES, Scripted, fill, small_class
from typing_extensions import TypedDict

from whykt.eval import compare, evaluate
from whykt.graph import Paused, Tracer, build_graph, load_run, trace
from whykt.graph.run_page import write_run_page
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
    assert (usual["calls"], result["calls"]) == (24, 24)
    assert sum("READ #" in prompt.user for prompt in llm.prompts) >= 10  # after a wrong answer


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
    assert calls == 20  # the hint and the prediction

    monkeypatch.setenv("WHYKT_GRAPH", "hint.py:graph")
    path, name = json.loads((ROOT / "langgraph.json").read_text())["graphs"]["whykt"].split(":")
    studio = runpy.run_path(str(ROOT / path))[name]
    drawn = studio.get_graph()
    assert {*NODES, "hint"} <= set(drawn.nodes)
    assert {("interpret", "hint"), ("hint", "predict")} <= {edge[:2] for edge in drawn.edges}
    assert {"student", "exercise", "at"} <= set(studio.get_input_jsonschema()["properties"])


def mark(state):
    return {"extras": {"marked": True}}


def path_of(graph, **options):
    result = Tracer(LOG, graph=graph, **QUICK | options).trace("pupil-a", at=6)
    return [step.node for step in result.steps]


def paused_before(node, graph=None):
    """The compiled graph, and the state that it is paused in."""
    compiled = Tracer(LOG, graph=graph, checkpointer=strict_saver(), **QUICK).graph
    compiled.invoke(REQUEST, THREAD, interrupt_before=[node])
    return compiled, compiled.get_state(THREAD).values


@pytest.mark.parametrize(("start", "end"), list(combinations([*NODES, "finish"], 2)))
def test_a_node_runs_between_its_edges_and_no_other_runs_twice(start, end):
    graph = build_graph().add_node(mark).add_edge(start, "mark").add_edge("mark", end)
    path, after = path_of(graph), NODES.index(start) + 1
    assert path == [*NODES[:after], "mark", *NODES[after:]]
    assert path_of(graph.up_to("predict")) == path[: path.index("predict") + 1]  # as `fit` runs it


def test_joined_paths_and_the_papers_loop_keep_their_order():
    joined = build_graph().add_node(mark).add_node("other", mark)
    joined.add_edge("observe", "mark").add_edge("observe", "other")
    joined.add_edge(["mark", "other"], "explain")
    assert path_of(joined) == ["observe", "mark", "other", *NODES[1:]]
    paper = build_graph("paper").add_node(mark).add_edge("interpret", "mark")
    path = path_of(paper.add_edge("mark", "predict"), llm=Scripted(), shots=2)
    assert path == ["observe", *["analyse", "interpret", "mark"] * 2, *NODES[3:]]


def test_a_runs_page_draws_parallel_paths_as_they_are_wired():
    graph = build_graph().add_node(mark).add_node("other", mark)
    graph.add_edge("observe", "mark").add_edge("observe", "other").add_edge("other", "predict")
    run = trace(LOG, "pupil-a", "7", graph=graph, **QUICK | {"store": True}).run
    write_run_page(load_run(run), "run.html")
    taken = re.findall(
        r'edge taken"[^>]*><title>(.*?) to (.*?)<', Path("run.html").read_text("utf-8")
    )
    assert set(taken) == {
        *pairwise(NODES),
        ("observe", "mark"),
        ("observe", "other"),
        ("other", "predict"),
    }


@pytest.mark.parametrize("concepts", [["Adding", "Long division"], []])
@pytest.mark.parametrize("by", ["condition", "command"])
def test_send_fans_out_with_the_context_and_predict_sees_every_result(concepts, by):
    def rate(concept, context):
        return {"extras": {concept: context.ask("{{ c }} in {{ target }}", Hint, c=concept).hint}}

    def sends(state):
        return [Send("rate", concept) for concept in concepts]

    graph = build_graph().add_node(rate).add_edge("rate", "predict")
    if by == "condition":
        graph.add_conditional_edges("interpret", sends, ["rate"])
    else:
        graph.edges.remove(("interpret", "predict"))
        graph.add_node("fan", lambda s: Command(goto=sends(s) or "predict"), destinations=("rate",))
        graph.add_edge("interpret", "fan")
    tracer = Tracer(LOG, graph=graph, llm=hinting(), checkpointer=strict_saver(), **QUICK)
    result = tracer.trace("pupil-a", at=6)
    assert result.extras == dict.fromkeys(concepts, "Carry the ten.")
    assert [step.input["sent"] for step in result.steps if step.node == "rate"] == concepts
    [predicted] = [step for step in result.steps if step.node == "predict"]
    assert predicted.calls[0].prompt.count("Carry the ten.") == len(concepts)


def without_edge(start, end):
    graph = build_graph()
    graph.edges.remove((start, end))
    return graph


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (
            build_graph().add_node(mark).add_edge("mark", "predict"),
            "No edge leads to the node mark",
        ),
        (build_graph().add_edge("analyse", "predikt"), "no node 'predikt'"),
        (build_graph().insert(mark, before="load"), "begins at load"),
        (build_graph().replace("finish", mark), "finish can't be replaced"),
        (without_edge("predict", "explain").add_edge("predict", END), "No edge leads to finish"),
        (without_edge("load", "observe").add_edge("load", "analyse"), "has no observation yet"),
        (build_graph().insert(lambda s: Command(goto="check"), after="observe"), "the same time"),
        (build_graph().add_node(mark).add_edge("load", "mark").add_edge("mark", "mark"), "loop"),
        (mark, "a function, not a graph"),
    ],
)
def test_a_wiring_that_cannot_work_gets_a_message(graph, message):
    with pytest.raises(InputError, match=message):
        path_of(graph)


def test_a_node_that_asks_for_a_retry_gets_one_without_an_llm():
    def again(state):
        return {} if state["retrying"] else {"retrying": True}

    assert path_of(build_graph().insert(again, after="check")).count("explain") == 2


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


class Plan(BaseModel):
    code: str = Field(pattern="^[A-D]$")
    then: "Plan | None"


class Ranks(BaseModel):
    by_concept: dict[str, int]


def test_an_estimate_counts_every_node_whatever_it_does_with_a_made_up_reply():
    def plan(state, context):
        context.ask("Plan.", Plan)

    def rank(state, context):
        return {"extras": {"rank": context.ask("Rank.", Ranks).by_concept["Adding"]}}

    def reply(prompt):
        replies = {"Plan": '{"code": "A", "then": null}', "Ranks": '{"by_concept": {"Adding": 1}}'}
        return next((text for name, text in replies.items() if name in str(prompt.schema)), None)

    graph = build_graph().insert(rank, before="predict").insert(plan, after="check")
    llm, costs = Scripted(reply=reply), []
    options = {"graph": graph, "llm": llm, "approve": lambda cost, _: costs.append(cost.calls)}
    assert trace(LOG, "pupil-a", "7", **options, **QUICK).extras == {"rank": 1}
    assert costs == [len(llm.prompts)] == [4]


def test_an_object_given_to_ask_hides_what_the_mode_hides():
    def node(state, context):
        context.ask("{{ e }} {{ e.id }}", Hint, e=state["target"].exercise)

    steps = tracer_with(node, llm=hinting(), mode="scant").trace("pupil-a", "7").steps
    assert '"7"' in steps[3].calls[0].prompt
    assert "root" not in steps[3].calls[0].prompt


@pytest.mark.parametrize(
    ("template", "schema", "message"),
    [
        ("hint.txt", Hint, "Give Path"),
        (["Hi"], Hint, "not a list"),
        ("Hi", RootModel[list[str]], "a JSON object"),
    ],
)
def test_a_question_that_cannot_be_meant_is_not_sent(template, schema, message):
    tracer = tracer_with(lambda state, context: context.ask(template, schema), llm=hinting())
    with pytest.raises(InputError, match=message):
        tracer.trace("pupil-a", "7")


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
