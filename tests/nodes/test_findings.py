"""An LLM's findings: what it is shown, what is checked, and what a teacher then reads."""

from fractions import Fraction
from pathlib import Path

import pytest
from findings_corpus import outcomes
from hypothesis import given
from hypothesis import strategies as st
from scripted import EXERCISES, OUTCOMES, finder, finding, small_class

from whykt import Tracer
from whykt.nodes.checker.arithmetic import value_of


def traced(chat, frame=None, **settings):
    frame = small_class() if frame is None else frame
    tracer = Tracer(frame, EXERCISES, llm=chat, select="recent", store=False, **settings)
    return tracer.trace("pupil-a", at=6)


def faults_of(found, **settings):
    result = traced(finder([found]), **settings)
    shown = [claim for claim in result.claims if claim.by_llm]
    assert bool(shown) != bool(result.rejected)
    return " ".join(fault for claim in result.rejected for fault in claim.faults)


def test_one_call_sees_the_shots_the_key_the_class_and_the_factors():
    weak = {f"weak-{n}": "000000" for n in range(4)}
    traced(chat := finder([]), small_class(OUTCOMES | weak))
    [prompt] = chat.prompts
    assert all(f"#{number} exercise" in prompt.user for number in range(1, 6))
    assert 'responded "A" where the key is "B" [class 1/7]' in prompt.user
    assert 'Its key: "A"' in prompt.user
    assert """wrong responses: "B" by 5""" in prompt.user
    assert "a typical student on a typical exercise" in prompt.user


def test_a_hypothesis_is_a_reading_and_only_its_records_are_called_checked():
    result = traced(finder([finding(working="20 + 10 + 5")]))
    [claim] = [each for each in result.claims if each.by_llm]
    assert claim.status == "reading"
    assert claim.sentence.startswith("The LLM's reading: The student forgets to carry")
    assert claim.basis == (
        'Checked: #3 was wrong, with A ("35") and 20 + 10 + 5 gives the response in #3'
    )
    assert result.explanation.startswith(traced(None).explanation)


@pytest.mark.parametrize(
    "fields",
    [
        {"hypothesis": "Place value, which carrying builds on, is shaky for two digits"},
        {"hypothesis": "They work out 7 + 8 = 15 and then drop the ten"},
        {"hypothesis": "They conclude 27 + 18 = 35, having dropped the carried ten"},
        {"hypothesis": "学生做加法时忘记把个位的进位加到十位上"},
        {"response": "35"},
        {"kind": "gap", "response": ""},
        {"option": "B"},
        {"option": "The student may benefit from a review"},
    ],
)
def test_true_insight_passes(fields):
    assert faults_of(finding(**fields)) == ""


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"number": 6}, "#6 is not among the records"),
        ({"outcome": "right"}, "did not go as it says"),
        ({"response": "B"}, "not the one that it gives"),
        ({"response": ""}, "needs a wrong response"),
        ({"number": 1, "outcome": "right", "kind": "gap"}, "needs a wrong answer"),
        ({"option": "E"}, "no such option"),
        ({"working": "27 + 8 + 1"}, "does not give the student's response"),
        ({"hypothesis": "They know that 7 + 8 = 16 but drop the carried ten"}, "is false"),
        ({"hypothesis": "The student chose C, dropping the carried ten"}, "did not choose"),
        ({"bearing": "Most students answer correctly, so this stands out"}, "of the class"),
        ({"hypothesis": "They drop the carried ten, as they are not very bright"}, "as a person"),
        ({"hypothesis": "Olvida llevar la decena porque es perezoso"}, "as a person"),
        ({"hypothesis": "The student got this exercise wrong"}, "no hypothesis of its own"),
        (
            {
                "number": 1,
                "outcome": "right",
                "kind": "strength",
                "hypothesis": "The student has a solid grasp of adding and carrying tens",
            },
            "no hypothesis of its own",
        ),
    ],
)
def test_a_false_finding_is_left_out(fields, fault):
    assert fault in faults_of(finding(**fields))


def test_a_misconception_needs_a_response_that_the_llm_saw():
    assert "not the one" in faults_of(finding(), frame=small_class().drop(columns="response"))
    assert "not the one" in faults_of(finding(), mode="sparse")


def test_a_retry_shows_the_draft_and_keeps_what_passed():
    false = finding(4, response="A", hypothesis="They append digits in place of adding")
    chat = finder([finding(), false], [finding(), finding(4, response="B")])
    result = traced(chat)
    assert "They append digits" in chat.prompts[1].user
    shown = [claim.finding.records[0].number for claim in result.claims if claim.by_llm]
    assert (shown, len(chat.prompts)) == ([3, 4], 2)
    assert [claim.finding.hypothesis for claim in result.rejected] == [false["hypothesis"]]


def test_with_no_usable_finding_the_explanation_is_that_of_no_llm():
    assert traced(finder([finding(99)])).explanation == traced(None).explanation


@given(st.integers(0, 999), st.integers(1, 999), st.integers(1, 999))
def test_arithmetic_is_exact(a, b, c):
    assert value_of(f"{a} + {b} × {c}") == a + b * c
    assert value_of(f"({a} - {b}) / {c}") == Fraction(a - b, c)


@pytest.mark.parametrize("text", ["1 / 0", "9 ** 9 ** 9", "__import__('os')", "x + 1", ""])
def test_anything_else_has_no_value(text):
    assert value_of(text) is None


def test_on_the_corpus_few_true_findings_fail_and_nothing_is_called_checked():
    judged = list(outcomes(Path(__file__).with_name("findings.json")))
    true = [claim for fault, claim, _ in judged if not fault]
    assert sum(bool(claim.faults) for claim in true) <= 0.05 * len(true)
    assert {claim.status for _, claim, _ in judged} == {"reading", "faulty"}
