"""The predictors of programs, the forecast of the tests, and retrieval on code."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whykt import models
from whykt.eval import evaluate
from whykt.nodes.tasks.code.task import Code
from whykt.records import Queries, Target, read_log
from whykt.records.demo_programs import demo_programming_class
from whykt.retrieval.program_text import language, without_comments

NAMES = ["likeliest", "nearest", "previous"]
CLASS = demo_programming_class(40)
TRAIN, TEST = CLASS.of_students(np.arange(30)), CLASS.of_students(np.arange(30, 40))


def log_of(*rows):
    """Each row is a student, a problem, a program, and a + or - for each test, or None."""

    def cell(marks):
        tests = {f"t{n}": "passed" if m == "+" else "failed" for n, m in enumerate(marks or "")}
        return json.dumps(tests) if marks else "compile error"

    columns = ["student", "exercise", "response", "tests"]
    return read_log(pd.DataFrame([(*row[:3], cell(row[3])) for row in rows], columns=columns))


def every(log):
    return Queries.at_rows(log, np.arange(len(log)))


def fitted(name, cohort):
    return models.create(name, "code").fit(cohort)


def test_previous_prefers_this_problem_and_else_takes_the_latest():
    log = log_of(*[("a", p, code, "-") for p, code in zip("pqpr", "wxyz", strict=True)])
    assert [p.code for p in models.create("previous", "code").predict(every(log))] == ["", *"wwy"]


def test_nearest_takes_the_same_attempt_of_the_student_with_the_most_similar_past():
    cohort = log_of(
        ("a", "p", "x = a + 1", "+"),
        ("a", "q", "first of a", "-"),
        ("a", "q", "second of a", "+"),
        ("b", "p", "value=b+1", "+"),
        ("b", "q", "only of b", "+"),
    )
    own = log_of(("c", "p", "x = a + 2", "+"), *[("c", "q", "only of b", "-")] * 2)
    found = fitted("nearest", cohort).predict(every(own))
    assert found[1].code == "first of a"  # the real program is b's, which it must not look at
    own = log_of(("c", "p", "x = a + 2", "+"), *[("c", "q", "other words", "-")] * 3)
    assert [p.code for p in fitted("nearest", cohort).predict(every(own))[2:]] == [
        "second of a"
    ] * 2


def test_likeliest_keeps_the_students_favourite_name():
    pairs = zip(fitted("likeliest", TRAIN).predict(every(TEST)), TEST.response, strict=True)
    same = [p.code.split()[0] == TEST.responses[real].split()[0] for p, real in pairs]
    assert np.mean(np.array(same)[TEST.position > 0]) > 0.9  # one of four names, by chance


def test_a_baseline_gives_each_test_its_failure_rate():
    marks = ["++"] * 100 + ["+-"] * 200 + ["--"] * 100 + [None] * 100
    cohort = log_of(*[(f"s{n}", "p", "x", each) for n, each in enumerate(marks)])
    [found] = fitted("previous", cohort).predict(every(log_of(("new", "p", "x", "++"))))
    assert found.failing == pytest.approx({"t0": 0.4, "t1": 0.8}, abs=0.01)
    assert (found.compiles, found.right) == pytest.approx((0.8, 0.2), abs=0.01)


@given(st.lists(st.tuples(st.sampled_from("pq"), st.sampled_from(["++", "+-", "--", None]))))
def test_the_chances_agree_with_each_other_on_any_history(rows):
    log = log_of(("a", "p", "x", "+-"), *[("a", problem, "x", marks) for problem, marks in rows])
    for model in (models.create("likeliest", "code"), fitted("likeliest", log)):
        for found in model.predict(every(log)):
            assert 0 < found.right < found.compiles < 1
            assert all(1 - found.compiles < p < 1 - found.right for p in found.failing.values())


def test_with_no_cohort_a_test_that_failed_is_the_riskier_one():
    log = log_of(("a", "p", "x", "+-"), ("a", "p", "x", "++"))
    failing = models.create("likeliest", "code").predict(every(log))[1].failing
    assert failing["t1"] > failing["t0"] + 0.1


def test_the_default_beats_the_baselines_on_simulated_students():
    found = evaluate(demo_programming_class(50), task="code", select="recent")
    for baseline in found["baselines"].values():
        assert found["codebleu"] > baseline["codebleu"]
        assert found["test_log_loss"] < 0.95 * baseline["test_log_loss"]
        assert found["compile_log_loss"] < baseline["compile_log_loss"]


@pytest.mark.parametrize("name", NAMES)
def test_a_prediction_in_bulk_is_the_one_from_the_past_alone(name):
    model, queries = fitted(name, TRAIN), every(TEST)
    alone = [Queries.after(queries.past(n), queries.target(n)) for n in range(len(queries))]
    assert model.predict(queries) == [model.predict(query)[0] for query in alone]


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_predicts_the_same(name, tmp_path):
    model = fitted(name, TRAIN)
    models.save(model, tmp_path / "model")
    assert models.load(tmp_path / "model").predict(every(TEST)) == model.predict(every(TEST))


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_names_no_student(name, tmp_path):
    java = (
        "package edu.lovelace;\n/* Ada\nLovelace */ public class Ist4471 { // by Ada\n int kept; }"
    )
    python = '"""Ada Lovelace"""\n__author__ = "Ada"\ndef kept():  # Ada\n    print("ist4471")'
    cohort = log_of(("ist4471", "p", java, "+"), ("ist4471", "q", python, "+"))
    models.save(fitted(name, cohort), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = archive.read("model.json").decode().lower()
    assert not any(word in text for word in ("ada", "lovelace", "ist4471"))
    assert text.count("kept") == (0 if name == "previous" else 2)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('#include <stdio.h>\nint main() { puts("def f():") }', "c"),
        ("int main() {\r\n  return 0; // done\r\n}", "c"),
        ("#include <iostream>\nint main() { std::cout << 1; }", "cpp"),
        ("public int sortaSum(int a, int b)\n{\n    return a + b\n}", "java"),
        ("import java.util.List;\nclass A { }", "java"),
        ("# include the last one\nfor n in range(3)\n    print({n})", "python"),
        ('def f(x):\n    return "public void x;"', "python"),
    ],
)
def test_the_language_is_told_even_of_broken_programs(code, expected):
    assert language(code) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('// a\nputs("// b"); /* c */\nx = \'"\'; // "d"', 'puts("// b");\nx = \'"\';'),
        ('n = 7 // 2  # a\nprint("#", """b""")', 'n = 7 // 2\nprint("#", """b""")'),
        ("x = 1;\n/* never closed\nAda", "x = 1;"),
    ],
)
def test_comments_go_and_strings_stay(code, expected):
    assert without_comments(code) == expected


def test_retrieval_without_prompts_finds_the_previous_attempt_and_code_like_it():
    loop, other = "for i in range(n): total += i", "print(input())"
    problems = {"1": loop, "2": other, "3": f"{loop} * i", "4": other, "5": other}
    log = log_of(*[("a", problem, code, "-") for problem, code in problems.items()])
    query = Queries.after(log, Target(log.bank[2]))
    assert Code().selector(None, log.bank, 0, "").pick(query, 2).tolist() == [[0, 2]]


def test_retrieval_in_bulk_picks_as_from_the_past_alone():
    selector = Code().selector(None, TEST.bank, 0, models.Predictor.embedder)
    queries = every(TEST)
    for n, picked in enumerate(selector.pick(queries, 3)):
        [alone] = selector.pick(Queries.after(queries.past(n), queries.target(n)), 3)
        assert picked[picked >= 0].tolist() == alone.tolist()
