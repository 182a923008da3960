"""CodeBLEU, Dist-1 and the scores of the chances."""

import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whykt.models.code.writer import Program
from whykt.nodes.tasks.code import task as code
from whykt.nodes.tasks.code.similarity import codebleu, dist_1
from whykt.records import Answer, Exercise
from whykt.records.exercise import TestCase
from whykt.records.verdicts import PASSED, Verdicts

PROGRAMS = {
    "c": "#include <stdio.h>\nint main() { int a = 1; a = a + 2; return a; }",
    "cpp": "#include <iostream>\nint main() { int a = 1; a = a + 2; return a; }",
    "java": "public int f(int a) { a = a + 2; return a; }",
    "python": "def f(a):\n    a = a + 2\n    return a",
}
PROBLEM = Exercise("p", tests=(TestCase("t1"), TestCase("t2")))
GUESS = Program("a a b", 0.1, 0.9, {"t1": 0.8, "t2": 0.4}, "a guess")


def test_dist_1_counts_tokens():
    assert (dist_1("x=x+1;"), dist_1(" ")) == (5 / 6, 0)


@pytest.mark.parametrize(("language", "real"), PROGRAMS.items())
def test_codebleu_is_the_librarys_in_each_language(language, real):
    changed = real.replace("+ 2", "* (3)")
    call = f"codebleu.calc_codebleu([{real!r}], [{changed!r}], {language!r})"
    command = [sys.executable, "-c", f"import codebleu; print({call}['codebleu'])"]
    # The library's score depends on the hash seed, so it too runs in a process with a fixed one.
    expected = float(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "0"}))
    assert codebleu(changed, real) == pytest.approx(expected)
    assert codebleu("", real) == 0 < expected < codebleu(real, real) == 1


def test_unmatched_data_flow_earns_nothing_and_absent_data_flow_is_left_out():
    assert codebleu("hello", PROGRAMS["c"]) < 0.05  # the library gives over .25
    assert codebleu("print( 1 , 2 )", "print( 1 , 2 )") == 1


def test_codebleu_is_quiet_the_same_in_every_process_and_leaves_no_child():
    loop = "int f() {{ while (a) {{ {} }} }}"
    pair = loop.format("a = b + c; d = a + b;"), loop.format("int e = a + b; c = e + d;")
    script = f"""
import os, signal
from whykt.nodes.tasks.code.similarity import codebleu

print(codebleu{pair!r}, codebleu("print(1)", "print(2)"), flush=True)  # the last has no data flow
os.kill(os.getpid(), signal.SIGKILL)
"""
    # The child holds the standard error, so `run` returns only once the child has ended too.
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            timeout=120,
        )
        for seed in "12"  # the library alone scores this pair differently under these two
    )
    assert first.stdout == second.stdout
    assert float(first.stdout.split()[0]) == codebleu(*pair)
    assert first.stderr == second.stderr == b""


def scoring_process():
    codebleu.__wrapped__("a = 1;", "a = 2;")
    [child] = [c for c in psutil.Process().children() if "calc_codebleu" in "".join(c.cmdline())]
    return child


def test_ctrl_c_during_a_call_spoils_no_later_one():
    def interrupt(frame, event, function):
        if event == "c_call" and function.__name__ == "readline":  # the request has been sent
            raise KeyboardInterrupt

    scoring_process()
    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            codebleu.__wrapped__("hello", PROGRAMS["c"])
    finally:
        sys.setprofile(None)
    assert codebleu.__wrapped__(PROGRAMS["c"], PROGRAMS["c"]) == 1


def test_a_scoring_process_that_was_killed_is_replaced():
    child = scoring_process()
    child.kill()
    child.wait()
    assert codebleu.__wrapped__(PROGRAMS["c"], PROGRAMS["c"]) == 1


def test_threads_get_their_own_scores():
    real = PROGRAMS["c"]
    programs = [real[:length] for length in range(20, len(real), 2)]
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(codebleu.__wrapped__, programs, [real] * len(programs)))
    assert scores == [codebleu(each, real) for each in programs]


@pytest.mark.parametrize("hostile", ["while (a) {" * 60 + "}" * 60, "a = " + "(" * 9000 + "1);"])
def test_deep_nesting_is_scored(hostile):
    assert 0 <= codebleu(hostile, PROGRAMS["c"]) < 0.3


@given(st.text(), st.text())
def test_any_texts_score_from_0_to_1(predicted, real):
    assert 0 <= codebleu(predicted, real) <= 1


def test_the_chances_are_scored_against_the_verdicts():
    verdicts = Verdicts(tests=(("t1", "Wrong Answer"), ("t2", PASSED)))
    found = code.Code().score(GUESS, Answer(1, PROBLEM, False, verdicts=verdicts))
    expected = {"test_log_loss": -math.log(0.8 * 0.6) / 2, "test_accuracy": 1}
    expected |= {"log_loss": -math.log(0.9), "compile_log_loss": -math.log(0.9)}
    expected["loss"] = expected["test_log_loss"]  # less CodeBLEU, but the answer has no program
    assert found == pytest.approx(expected)


def test_a_compile_error_fails_every_test_and_a_failed_prediction_earns_nothing():
    answer = Answer(1, PROBLEM, False, response="a", verdicts=Verdicts(compiled=False))
    found, failed = (code.Code().score(value, answer) for value in (GUESS, None))
    assert found["test_log_loss"] == pytest.approx(-math.log(0.8 * 0.4) / 2)
    assert (found["test_accuracy"], found["dist_1"]) == (0.5, 2 / 3)
    assert (failed["codebleu"], failed["test_accuracy"]) == (0, 0)
    assert failed["test_log_loss"] == pytest.approx(math.log(2))


def test_without_the_extra_codebleu_is_left_out_and_a_note_says_so(monkeypatch):
    assert code.Code().notes() == []
    monkeypatch.setattr(code, "has_extra", lambda extra: False)
    task = code.Code()
    assert "codebleu" not in {
        *task.metrics,
        *task.score(GUESS, Answer(1, PROBLEM, True, response="a")),
    }
    assert 'pip install "whykt[okt]"' in task.notes()[0]
