"""A node's own questions to the LLM, and what it adds to later prompts."""

from pathlib import Path

import pytest
from graphs import LOG, QUICK, Hint, hint, hinting, tracer_with
from langchain_core.language_models import FakeListChatModel
from pydantic import BaseModel, Field, RootModel
from scripted import Scripted

from whykt.eval import evaluate
from whykt.graph import build_graph, trace
from whykt.llm import LLMOptions, Prompt
from whykt.nodes import export_prompts
from whykt.records import InputError


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)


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
