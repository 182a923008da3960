"""Nothing about the target's answer, or a later one of that student, reaches a prompt or result."""

import json
from dataclasses import fields
from itertools import product

import numpy as np
import pytest
from scripted import EXERCISES, OUTCOMES, Scripted, small_class

from whykt import models
from whykt.graph import Tracer
from whykt.graph.state import plain
from whykt.records import InputError, Target, read_log

CLASS = small_class(OUTCOMES | {"pupil-a": "110010101101"}).assign(score=lambda f: f.correct * 1.0)
AT = 7


def changed_from(number):
    frame = CLASS.copy()
    later = frame.index[frame.student == "pupil-a"][number - 1 :]
    frame.loc[later, "correct"] = 1 - frame.loc[later, "correct"]
    frame.loc[later, "score"] = 0.37
    frame.loc[later, "response"] = "something else"
    frame.loc[later, "duration"] += 999
    frame.loc[later, "time"] += 86_400 * np.arange(1, len(later) + 1)
    return frame


def everything_said(frame, **settings):
    chat = Scripted()
    trace = Tracer(frame, EXERCISES, llm=chat, peers=2, store=False, **settings).trace(
        "pupil-a", at=AT
    )
    steps = [(step.input, step.output) for step in trace.steps]
    return json.dumps([plain(chat.prompts), trace.to_dict(), plain(steps)])


def every_selection_in_every_recipe():
    """The mode only words the shots, so it rotates: it still meets each selection and recipe."""
    selectors = ["first", "random", "recent", "similar", "retrieval", "informative"]
    selections = product(selectors, [None, 3])
    for row, (select, shots) in enumerate(selections):
        for column, recipe in enumerate(["grounded", "paper", "direct"]):
            yield select, shots, recipe, ["scant", "sparse", "moderate"][(row + column) % 3]


@pytest.mark.parametrize(
    ("select", "shots", "recipe", "mode"), list(every_selection_in_every_recipe())
)
def test_the_future_changes_no_byte(select, shots, recipe, mode):
    settings = {"select": select, "mode": mode, "recipe": recipe, "shots": shots}
    assert everything_said(changed_from(AT), **settings) == everything_said(CLASS, **settings)


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
@pytest.mark.parametrize("task", ["choice", "score", "code"])
def test_nor_does_it_in_another_task(task, recipe):
    def said(frame):
        programs = frame.assign(response="int main() {\n  return " + frame.response + ";\n}")
        log = programs if task == "code" else frame
        return everything_said(log, task=task, recipe=recipe, select="recent")

    assert said(changed_from(AT)) == said(CLASS) != said(changed_from(AT - 1))


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_the_past_does_change_it(recipe):
    settings = {"select": "recent", "recipe": recipe}
    assert everything_said(changed_from(AT - 1), **settings) != everything_said(CLASS, **settings)


def test_the_target_has_no_field_for_an_outcome():
    assert [field.name for field in fields(Target)] == ["exercise", "shown_at", "number"]


@pytest.mark.parametrize(("shown", "expected"), [(False, None), (True, 1.7e9 + 360)])
def test_the_target_has_a_time_only_if_that_is_when_it_was_shown(shown, expected):
    tracer = Tracer(read_log(CLASS, exercises=EXERCISES, shown=shown), select="recent")
    assert tracer.first_state({"student": "pupil-a", "at": AT})["target"]["shown_at"] == expected


def test_a_limit_on_shots_hides_the_other_answers_from_every_node():
    frame = CLASS.copy()
    frame.loc[:2, "correct"] = 1 - frame.loc[:2, "correct"]  # #1 to #3; the shots are #4 to #6
    limited = [
        Tracer(each, EXERCISES, select="recent", shots=3, peers=2).trace("pupil-a", at=AT)
        for each in (CLASS, frame)
    ]
    assert limited[0] == limited[1]
    assert {n for state in limited[0].knowledge_state for n in state.records} == {4, 5, 6}


def test_a_model_fitted_on_an_answer_may_not_replay_it():
    model = models.create("evidence").fit(read_log(CLASS, exercises=EXERCISES))
    tracer = Tracer(CLASS, EXERCISES, model=model, select="recent")
    with pytest.raises(InputError, match="fitted on answer #7"):
        tracer.trace("pupil-a", at=AT)
    assert 0 < tracer.trace("pupil-a", "7").probability < 1


def test_a_custom_selector_is_shown_the_past_alone():
    seen = []

    def spy(past, target, k):
        seen.extend(answer.number for answer in past)
        return past[:k]

    Tracer(CLASS, EXERCISES, select=spy).trace("pupil-a", at=AT)
    assert seen == [1, 2, 3, 4, 5, 6]
