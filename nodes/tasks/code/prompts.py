"""Programs as an LLM reads them, and the form in which it predicts the next one."""

from typing import Any

from ....models.blend import blend
from ....models.code.stages import ran
from ....models.code.writer import Program
from ....records import Answer, Exercise
from ....records.verdicts import PASSED
from ...forms import Choice, Form, UnusableReply, Writing
from ...rendering import Renderer
from .wording import result

_PERCENT = Choice((10, 30, 50, 70, 90))
_FAILS = "percent_fails_"
_TESTS = 12  # that a prompt shows and the LLM is asked about
_ROOM = (600, 1200, 2400)  # characters for the program


def render(answer: Answer, view: Renderer) -> str:
    failed = [(test, words) for test, words in ran(answer).items() if words != PASSED]
    verdicts = (f"{view.quote(test)} with {view.quote(words)}" for test, words in failed[:_TESTS])
    line = f"#{answer.number} {view.exercise(answer.exercise)}: {result(answer)}"
    line += f", failing {', '.join(verdicts)}" if failed else ""
    return f"{line}. Program: {view.quote(answer.response)}" if answer.response else line


def render_target(target: Exercise, view: Renderer) -> str:
    cases = (
        f"Test {view.quote(t.name)}: input {view.quote(t.input)}, output {view.quote(t.output)}"
        for t in target.tests[:_TESTS]
        if view.mode == "moderate"
    )
    return "\n".join([view.exercise(target), *cases])


def form(target: Exercise, own: Program | None) -> Form:
    """Its keys are the tests, so that a reply can speak of no other."""
    needed = 1.5 * len(own.code) if own and own.code else _ROOM[1]
    room = next((size for size in _ROOM if size >= needed), _ROOM[-1])
    asked: Form = {"program": Writing(room, lines=True), "percent_compiles": _PERCENT}
    if tests := _tests(target, own)[:_TESTS]:
        return asked | {_FAILS + test: _PERCENT for test in tests}
    return asked | {"percent_passes_all": _PERCENT}


def read(filled: dict[str, Any], target: Exercise, own: Program | None) -> Program:
    """The chances are made to agree, and a test that wasn't asked about gets their mean."""
    if not filled["program"].strip():
        raise UnusableReply("'program' is empty")
    compiles = filled["percent_compiles"] / 100
    fails = {test: filled[_FAILS + test] for test in _tests(target, own)[:_TESTS]}
    said = {test: max(chance / 100, 1 - compiles) for test, chance in fails.items()}
    failing = {test: said.get(test, sum(said.values()) / len(said)) for test in _tests(target, own)}
    right = 1 - max(said.values()) if said else min(filled["percent_passes_all"] / 100, compiles)
    return Program(filled["program"], right, compiles, failing, "the LLM's guess")


def blended(own: Program, llm: Program, weight: float) -> Program:
    """Chances are blended in log-odds. The code is that of the one with more weight."""

    def mixed(ours: float, theirs: float) -> float:
        return float(blend(ours, theirs, weight))

    failing = {test: mixed(p, llm.failing.get(test, p)) for test, p in own.failing.items()}
    chances = mixed(own.right, llm.right), mixed(own.compiles, llm.compiles), failing
    writer = llm if weight > 0.5 else own
    return Program(writer.code, *chances, writer.origin, own.graded)


def _tests(target: Exercise, own: Program | None) -> list[str]:
    return [test.name for test in target.tests] or list(own.failing if own else ())
