import ast

import numpy as np
import pytest

from whykt.records.demo_programs import demo_programming_class


def output(toy_program, given):
    printed = []
    exec(toy_program, {"input": lambda: given, "print": printed.append})
    return f"{printed[0]}\n"


def test_the_simulated_verdicts_are_those_of_the_toy_programs():
    log = demo_programming_class()
    answers = log.answers_at(np.arange(len(log)))
    assert "simulated" in log.source
    assert len({answer.score for answer in answers}) > 4
    for answer in answers:
        if not answer.verdicts.compiled:
            with pytest.raises(SyntaxError):
                ast.parse(answer.response)
            assert (answer.score, answer.correct) == (0, False)
            continue
        tests = answer.exercise.tests
        failed = [t.name for t in tests if output(answer.response, t.input) != t.output]
        assert list(answer.verdicts.failed) == failed
        assert answer.score == pytest.approx(1 - len(failed) / len(tests))
        assert answer.correct == (not failed)
