"""The order of nodes in a user's wiring, and wirings that are refused."""

import re
from itertools import combinations, pairwise
from pathlib import Path

import pytest
from graphs import LOG, NODES, QUICK, Hint, hinting, mark, strict_saver
from langgraph.graph import END
from langgraph.types import Command, Send
from scripted import Scripted

from whykt.graph import Tracer, build_graph, load_run, trace
from whykt.graph.run_page import write_run_page
from whykt.records import InputError


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)


def path_of(graph, **options):
    result = Tracer(LOG, graph=graph, **QUICK | options).trace("pupil-a", at=6)
    return [step.node for step in result.steps]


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
