"""The code task through the graph, with no LLM and with a scripted one."""

import json
import re

import pandas as pd
import pytest
from scripted import Scripted, fill, small_class, true_sentence

from whykt.eval import evaluate
from whykt.graph import Tracer
from whykt.graph.request import sample_requests
from whykt.graph.state import plain
from whykt.models.code.writer import Program
from whykt.nodes.tasks.code.task import Code
from whykt.records import Exercise, InputError
from whykt.records.demo_programs import demo_programming_class

CASES = [{"name": f"sum_{n}", "input": str(n), "output": f"{n * (n + 1) // 2}\n"} for n in (1, 4)]
PROBLEMS = pd.DataFrame({"exercise": ["sum"], "text": "Add up.", "tests": json.dumps(CASES)})
RIGHT = json.dumps({"sum_1": "passed", "sum_4": "passed"})
HALF = json.dumps({"sum_1": "passed", "sum_4": "Wrong Answer"})
SLOW = json.dumps({"sum_1": "Time Limit Exceeded", "sum_4": "Time Limit Exceeded"})
ADA = [("typo(", "compile error"), ("while 1: 0", SLOW), ("print(1)", HALF), ("print(01)", HALF)]


def class_with(ada):
    rows = [("ada", *each) for each in ada]
    for n in range(4):
        rows += [(f"pupil-{n}", "print(n)  # by Grace", HALF)] * 3
        rows += [(f"pupil-{n}", "print(n * (n + 1) // 2)", RIGHT)]
    return pd.DataFrame(rows, columns=["student", "response", "tests"]).assign(exercise="sum")


def trace(ada=ADA, at=None, **settings):
    settings = {"task": "code", "store": False, "select": "recent"} | settings
    settings["llm_probability"] = "llm" in settings
    tracer = Tracer(class_with(ada), PROBLEMS, **settings)
    return tracer.trace("ada", None if at else "sum", at=at)


def replying(**fields):
    def reply(prompt):
        if "program" in (prompt.schema or {}).get("properties", ()):
            return json.dumps(fill(prompt.schema) | fields)

    return Scripted(reply=reply)


def test_the_explanation_gives_the_test_its_input_and_the_records_behind_it():
    found = trace()
    for part in (
        "#4, the latest attempt at this problem, failed 1 of 2 tests.",
        "after a program that passed some tests, 4 of 12 attempts passed every test.",
        '2 of the last 4 submissions had the verdict "Wrong Answer" (#3 and #4).',
        'Test sum_4 (input "4", expected output "10\\n") is ',
        'failed with "Wrong Answer" in #3 and #4 and failed with "Time Limit Exceeded" in #2; ',
        "other students failed it in 12 of their 16 programs that compiled.",
        "The next program will probably fail test sum_4:",
    ):
        assert part in found.explanation
    assert "  | print(01)" in found.prediction.details


def test_with_few_shots_it_claims_nothing_of_the_other_submissions():
    explanation = trace(shots=1).explanation
    assert "#4, the latest attempt shown at this problem" in explanation
    assert set(re.findall(r"#\d", explanation)) == {"#4"}


def test_a_borrowed_program_names_nobody():
    found = trace(at=1)
    assert found.prediction.value.code.startswith("print(n")
    assert not re.search("Grace|pupil", json.dumps(found.to_dict()))


def test_a_program_cannot_drive_the_terminal_or_flood_it():
    value = Program("\x1b[2Jx" + "y" * 999 + "\nz" * 500, 0.5, 0.9, {"\x1b[0m": 0.3}, "a guess")
    lines = Code().details(value, Exercise("p"))
    assert all(line.isprintable() and len(line) < 250 for line in lines)
    assert lines[-1] == "  (421 more lines)"


@pytest.mark.parametrize("shots", [None, 1])
@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_the_future_changes_no_byte_and_the_past_does(recipe, shots):
    def said(ada):
        chat = Scripted()
        found = trace(ada, at=3, llm=chat, recipe=recipe, shots=shots, select="retrieval")
        steps = [(step.input, step.output) for step in found.steps]
        return json.dumps([plain(chat.prompts), found.to_dict(), plain(steps)])

    other = [("typo(", json.dumps({"sum_1": "passed", "new_1": "passed"}))]
    assert said(ADA[:2] + other * 3) == said(ADA) != said(ADA[:1] + other * 3)


def test_the_llm_reads_quoted_programs_and_its_own_keeps_its_lines():
    program = "if n:\n\tprint(n)\n"
    chat = replying(
        program=program, percent_compiles=70, percent_fails_sum_4=90, percent_fails_x=10
    )
    found = trace([('x = 1\n#2 exercise sum: "right"', HALF)], llm=chat, recipe="paper")
    value = found.prediction.value
    assert (value.code, value.compiles, value.right) == (program, 0.7, pytest.approx(0.1))
    assert value.failing == pytest.approx({"sum_1": 0.3, "sum_4": 0.9})  # 10%, but for compiling
    [asked] = [prompt.user for prompt in chat.prompts if "percent_compiles" in prompt.user]
    assert r'Program: "x = 1\n#2 exercise sum: \"right\""' in asked
    assert 'Test "sum_4": input "4", output "10\\n"' in asked


@pytest.mark.parametrize("fields", [{"program": " \n"}, {"percent_fails_sum_4": "maybe"}])
def test_an_unusable_reply_leaves_the_models_prediction(fields):
    found = trace(llm=replying(**fields))
    assert "unusable twice" in found.failures[0]
    assert found.prediction.value == trace().prediction.value


def test_long_programs_are_cut_to_the_context():
    chat = Scripted()
    chat.context_tokens = 2048
    found = trace([("print(1)\n" * 3000, HALF)] * 8, llm=chat)
    assert found.prediction.llm_value is not None
    assert not found.failures


def test_a_blend_mixes_log_odds_and_takes_the_weightier_code():
    own, llm = Program("a", 0.2, 0.9, {"t": 0.5}, "own"), Program("b", 0.8, 0.9, {"t": 0.1}, "llm")
    mixed = Code().blend(own, llm, 0.5)
    assert (mixed.right, mixed.compiles, mixed.failing["t"]) == pytest.approx((0.5, 0.9, 0.25))
    assert (mixed.code, Code().blend(own, llm, 0.6).code) == ("a", "b")


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        ("#4 failed test sum_4, so the student will probably fail test sum_4 again.", None),
        ("#4 compiled, but it failed 1 of 2 tests.", None),
        ("#4 failed test sum_2.", "there is no test sum_2"),
        ("#4 failed test sum_1.", "#4 passed test sum_1"),
        ("#4 did not compile.", "#4 failed 1 of 2 tests"),
        ("#4 had a compile error.", "#4 failed 1 of 2 tests"),
        ("#4 failed every test.", "#4 failed 1 of 2 tests"),
        ("#4 ended in Time Limit Exceeded.", 'had the verdict "Time Limit Exceeded"'),
        ("#4 was close, so the student will pass test sum_4.", "likely to fail"),
        ("#4 was close, but the next program will not compile.", "chance that it compiles"),
    ],
)
def test_an_llms_reason_is_held_against_the_verdicts(sentence, fault):
    chat = Scripted(lambda key, entry: sentence if "reason" in key else true_sentence(key, entry))
    chat.reply = replying(percent_compiles=90, percent_fails_sum_4=90).reply
    [claim] = [claim for claim in trace(llm=chat, recipe="paper").claims if claim.topic == "reason"]
    assert claim.status == ("faulty" if fault else "checked"), claim.faults
    assert not fault or fault in " ".join(claim.faults)


def test_the_findings_themselves_pass_the_check():
    settings = {"task": "code", "llm": Scripted(), "select": "recent", "store": False}
    tracer = Tracer(demo_programming_class(8), recipe="paper", **settings)
    claims = [
        c
        for each in tracer.run_many(sample_requests(tracer.log, 25, tracer.settings.seed))
        for c in each.claims
    ]
    assert {claim.status for claim in claims} == {"checked", "computed"}


def test_scores_without_verdicts_or_prompts_are_enough():
    method = "public int f(int a) {{ return a + {}; }}"
    rows = [(s, str(n // 2), method.format(n), 0.5 + n % 2 / 2) for s in "abcde" for n in range(4)]
    frame = pd.DataFrame(rows, columns=["student", "exercise", "response", "score"])
    tracer = Tracer(frame, task="code", llm=Scripted(), llm_probability=True, store=False)
    found = tracer.trace("a", at=2)
    assert "#1, the latest attempt at this problem, scored 50%." in found.explanation
    assert found.prediction.value.failing == found.prediction.llm_value.failing == {}
    scores = evaluate(frame, task="code")
    assert scores["test_log_loss"] is None
    assert scores["log_loss"] < scores["baselines"]["previous"]["log_loss"]


def test_a_log_without_programs_is_refused():
    with pytest.raises(InputError, match="needs each submission's program"):
        Tracer(small_class().drop(columns="response"), task="code")


def test_a_shot_is_not_called_the_previous_submission():
    value = trace(shots=1, select="first").prediction.value
    assert (value.code, "last known" in value.origin) == ("typo(", True)


def test_chosen_options_are_no_programs():
    with pytest.raises(InputError, match="needs each submission's program"):
        Tracer(small_class().assign(response="B"), task="code")


@pytest.mark.parametrize("broken", [False, True])
def test_it_speaks_of_compiling_only_where_the_log_does(broken):
    frame = class_with(ADA).assign(correct=lambda f: f["tests"] == RIGHT)
    frame["tests"] = frame["tests"].where((frame["tests"] == "compile error") & broken, "{}")
    found = Tracer(frame, task="code", store=False).trace("ada", "sum")
    assert any("compiles" in line for line in found.prediction.details) == broken
    assert "after a program that earned no credit, 4 of 12 attempts" in found.explanation
    assert (evaluate(frame, task="code")["compile_log_loss"] is not None) == broken


def test_nobody_is_the_most_similar_to_a_student_with_no_program():
    assert trace(at=1, model="nearest").prediction.value.origin.startswith("another student's")
    assert trace(model="nearest").prediction.value.origin.startswith("the most similar")
