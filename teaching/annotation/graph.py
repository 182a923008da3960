"""The graph in which an LLM reads a bank: vocabulary, then read, then merge.

No student's record is in its state, so none can reach a prompt.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ...graph.commands import WithinBudget
from ...llm import BudgetSpent, CallFailed, Chat, map_concurrently, private
from ...nodes import Prompts
from ...nodes.context import LLMContext
from ...nodes.llm_call import RecordedChat
from ...nodes.rendering import Cut, Renderer
from ...records import Bank, Exercise
from ...records.annotations import digest
from ...records.listed_options import listed_options
from ...utils.progress import progress
from .replies import Synonyms, exercise_schema, vocabulary_schema

EDGES = ((START, "vocabulary"), ("vocabulary", "read"), ("read", "merge"), ("merge", END))

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_CALLS = 4  # for each of the two vocabularies
_SAMPLE, _SAMPLE_CHARACTERS = 60, 200  # the exercises in a call for topics, and the start of each
_TOPICS_A_CALL = 15
_MOST_TOPICS, _MOST_ERRORS = 150, 120  # that a prompt lists
_ERRORS_A_CALL = 200


class Reading(TypedDict):
    """What the LLM made of one exercise. `wrong` pairs an option and its error, likeliest first."""

    answer: str
    facility: float
    topics: list[str]
    wrong: list[list[str]]


class AnnotationState(TypedDict, total=False):
    exercises: list[str]  # the ids of those to read
    topics: list[str]  # the bank's own, and then the new ones
    errors: list[str]  # likewise
    links: list[list[str]]  # from a prerequisite to what builds on it
    readings: dict[str, Reading]
    unmerged: list[str]  # the errors of an earlier run that stopped before merge
    renamed: dict[str, str]  # each error's name in the bank's vocabulary
    stopped: str  # why, if the budget ran out
    steps: Annotated[list[dict[str, Any]], operator.add]


@dataclass
class AnnotationContext:
    """What the nodes may use. `calls` has a recorder for each question of the running node."""

    bank: Bank
    chat: Chat
    audience: str = ""
    prompts: Prompts = field(default_factory=Prompts)
    calls: list[RecordedChat] = field(default_factory=list)

    def ask(self, template: str, schema: Any, **values: Any) -> Any:
        """`Context.ask`, from any thread. None if there is no usable reply."""
        self.calls.append(llm := RecordedChat(self.chat, stop_at_budget=True))
        context = LLMContext(llm=llm, prompts=self.prompts, system=_TEMPLATES / "system.txt")
        values |= {"audience": self.audience, "has_audience": bool(self.audience)}
        with suppress(CallFailed):
            return context.ask(_TEMPLATES / f"{template}.txt", schema, **values)


def vocabulary(state: AnnotationState, context: AnnotationContext) -> AnnotationState:
    """Name the topics and their typical errors, from a few samples of the exercises."""
    bank = context.bank
    topics = _commonest(name for each in bank for name in each.concepts)[:_MOST_TOPICS]
    errors = _commonest(error for each in bank for _, error in each.misconceptions)
    exercises = sorted(_exercises(state, bank), key=lambda each: digest(each.text))
    calls = min(math.ceil(len(exercises) / _SAMPLE), _MOST_CALLS)
    most = min(max(round(1.5 * len(bank) ** 0.5), 3), _TOPICS_A_CALL)
    links, all_tagged = [], all(each.concepts for each in exercises)
    for start in range(calls):
        sample = _sample(exercises[start::calls][:_SAMPLE])
        reply = context.ask(
            "vocabulary",
            vocabulary_schema(most),
            exercises=sample,
            topics=_lines(topics),
            most=most,
        )
        for topic in reply.topics if reply else ():
            topics = topics if all_tagged else _with(topics, [topic.name])
            errors = _with(errors, topic.errors)
            links += [(earlier, topic.name) for earlier in topic.builds_on]
    known = {name.casefold(): name for name in topics}
    named = ([known.get(name.casefold(), "") for name in link] for link in links)
    return {"topics": topics, "errors": errors, "links": list(filter(all, named))}


def read(state: AnnotationState, context: AnnotationContext) -> AnnotationState:
    """Ask about each exercise once. The LLM isn't shown the key, so its own answer tests it."""
    topics, errors = state.get("topics", []), state.get("errors", [])[:_MOST_ERRORS]

    def reading(exercise: Exercise) -> Reading | None:
        choices = () if exercise.concepts else tuple(topics)
        schema = exercise_schema(tuple(listed_options(exercise.text)), choices)
        lists = {"topics": _lines(choices), "errors": _lines(errors, may_cut=True)}
        reply = context.ask("exercise", schema, text=exercise.text, **lists)
        return reply and Reading(
            answer=reply.answer,
            facility=round(reply.percent_right / 100, 2),
            topics=list(dict.fromkeys(reply.topics)) if choices else [],
            wrong=[[each.answer, each.error] for each in reply.wrong_answers],
        )

    exercises = _exercises(state, context.bank)
    done = WithinBudget(map_concurrently(reading, exercises, context.chat.concurrency))
    pairs = zip(progress(done, "Reading exercises", len(exercises)), exercises, strict=False)
    readings = {exercise.id: each for each, exercise in pairs if each}
    if done.stopped:
        return {"readings": readings, "stopped": done.stopped}
    return {"readings": readings}


def merge(state: AnnotationState, context: AnnotationContext) -> AnnotationState:
    """Give each error one name, so that it can recur. The bank's own names come first."""
    readings, bank = state.get("readings", {}), context.bank
    waiting = state.get("unmerged", [])
    own = _commonest(e for each in bank for _, e in each.misconceptions if e not in waiting)
    used = _commonest([*waiting, *(e for each in readings.values() for _, e in each["wrong"])])
    names = _with(own[:_MOST_ERRORS], used)
    name_of = {name.casefold(): name for name in _with(own, used)}
    # Errors on one topic go into the same call, where they can be compared.
    topic_of = {
        error.casefold(): (*bank[bank.codes[exercise]].concepts, *each["topics"], "")[0]
        for exercise, each in readings.items()
        for _, error in each["wrong"]
    }
    ranked = range(min(len(names), _MOST_CALLS * _ERRORS_A_CALL))
    order = sorted(ranked, key=lambda rank: topic_of.get(names[rank].casefold(), ""))
    for start in range(0, len(order) if used and len(names) > 1 else 0, _ERRORS_A_CALL):
        ranks = order[start : start + _ERRORS_A_CALL]
        reply = context.ask("synonyms", Synonyms, errors=_numbered([names[n] for n in ranks]))
        for group in reply.groups if reply else ():
            same = sorted(ranks[number - 1] for number in group if 1 <= number <= len(ranks))
            name_of |= {names[n].casefold(): names[same[0]] for n in same if names[n] not in own}
    return {"renamed": {error: name_of[error.casefold()] for error in used}}


def annotation_graph() -> StateGraph[AnnotationState, AnnotationContext, Any, Any]:
    builder = StateGraph(AnnotationState, context_schema=AnnotationContext)
    for node in (vocabulary, read, merge):
        builder.add_node(node.__name__, _recorded(node))
    for source, target in EDGES:
        builder.add_edge(source, target)
    return builder


def run_graph(request: AnnotationState, context: AnnotationContext) -> AnnotationState:
    """Run the graph on the `exercises` and the `unmerged` errors of a request."""
    with private():
        state: Any = annotation_graph().compile().invoke(request, context=context)
    return state


def _recorded(node: Callable[[AnnotationState, AnnotationContext], AnnotationState]) -> Any:
    """The node, adding its step to the state. Once the budget is spent, it changes nothing."""

    def run(state: AnnotationState, runtime: Runtime[AnnotationContext]) -> AnnotationState:
        context, started = runtime.context, perf_counter()
        context.calls.clear()
        try:
            update = AnnotationState() if "stopped" in state else node(state, context)
        except BudgetSpent as error:
            update = AnnotationState(stopped=str(error))
        step = {
            "node": node.__name__,
            "producer": context.chat.name,
            "input": {key: value for key, value in state.items() if key != "steps"},
            "output": update,
            "calls": [asdict(call) for each in context.calls for call in each.calls],
            "failures": [failure for each in context.calls for failure in each.failures],
            "seconds": perf_counter() - started,
        }
        return update | {"steps": [step]}

    return run


def _exercises(state: AnnotationState, bank: Bank) -> list[Exercise]:
    return [bank[bank.codes[name]] for name in state.get("exercises", [])]


def _commonest(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common()]


def _with(names: Sequence[str], more: Iterable[str]) -> list[str]:
    """The names, and then those of `more` that differ from them in more than case."""
    found = {name.casefold(): name for name in names}
    for name in filter(None, more):
        found.setdefault(name.casefold(), name)
    return list(found.values())


def _fitting(count: int, view: Renderer) -> int:
    """How many of `count` lines to keep, as a prompt that is too long gets cut."""
    return math.ceil(count * view.cut.characters / Cut.characters)


def _lines(names: Sequence[str], may_cut: bool = False) -> Callable[[Renderer], str]:
    return lambda view: "\n".join(
        map(view.quote, names[: _fitting(len(names), view)] if may_cut else names)
    )


def _numbered(names: Sequence[str]) -> Callable[[Renderer], str]:
    return lambda view: "\n".join(
        f"{number} {view.quote(name)}"
        for number, name in enumerate(names[: _fitting(len(names), view)], 1)
    )


def _sample(exercises: Sequence[Exercise]) -> Callable[[Renderer], str]:
    return _lines([each.text[:_SAMPLE_CHARACTERS] for each in exercises], may_cut=True)
