"""Asking the LLM: fit the prompt to its context, record the call, retry an unusable reply once."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, TypeVar

from ..llm import BudgetSpent, CallFailed, ContextOverflow, Prompt, Reply
from . import forms
from .forms import Form, UnusableReply
from .rendering import Cut, Renderer
from .state import Context, State
from .types import Call
from .wording import listed

T = TypeVar("T")

_BARE_LABEL = 0.75  # how sure a one-word answer counts as, from a server that gives no logprobs


@dataclass(frozen=True)
class Question:
    """A template, and its placeholders' values at whatever length the context allows."""

    template: str
    values: Callable[[Renderer], dict[str, str]]
    faults: Sequence[str] = ()  # of an earlier reply

    def told(self, **more: str) -> "Question":
        return replace(self, values=lambda view: self.values(view) | more)


@dataclass(frozen=True)
class TaskQuestion:
    """A task's `Asking`: its question, put with the evidence that a node has gathered."""

    state: State
    context: Context
    question: Question

    def labels(self, labels: Sequence[str]) -> dict[str, float] | None:
        words = listed(labels, "or")

        def read(reply: Reply) -> dict[str, float]:
            if reply.probabilities:
                return reply.probabilities
            word = re.sub(r"^\W+|\W+$", "", reply.text.rpartition("</think>")[2]).casefold()
            said = next((label for label in labels if label.casefold() == word), None)
            if said is None:
                raise UnusableReply(f"it is not the one word {words}")
            _note(self.context, f"a word with no probability counts as {_BARE_LABEL:.0%} sure")
            rest = (1 - _BARE_LABEL) / max(len(labels) - 1, 1)
            return {label: _BARE_LABEL if label == said else rest for label in labels}

        shape = Prompt("", "", labels=tuple(labels))
        return _ask(self.state, self.context, self.question.told(labels=words), shape, read)

    def form(self, form: Form, read: Callable[[dict[str, Any]], T]) -> T | None:
        question = self.question.told(written=forms.written_keys(form))
        return ask_form(self.state, self.context, question, form, read)


def renderer(state: State, context: Context, cut: Cut | None = None) -> Renderer:
    shots, target = state["observation"].shots, state["target"].exercise
    return Renderer(context.mode, shots, target, cut, context.task.render)


def ask_form(
    state: State,
    context: Context,
    question: Question,
    form: Form,
    read: Callable[[dict[str, Any]], T] = dict,
) -> T | None:
    """What `read` makes of the form as the LLM filled it in, or None with the failure noted."""
    tokens = forms.reply_tokens(form, context.llm.count_tokens)
    shape = Prompt("", "", schema=forms.schema(form), max_tokens=tokens)
    shown = question.told(form=forms.blank(form))
    return _ask(state, context, shown, shape, lambda reply: read(forms.read(form, reply.text)))


def _ask(
    state: State, context: Context, question: Question, shape: Prompt, read: Callable[[Reply], T]
) -> T | None:
    fault = ""
    for _ in range(2):
        try:
            return read(_call(state, context, question, shape))
        except UnusableReply as error:
            fault = str(error)
            _note(context, f"unusable: {fault}")
            question = replace(question, faults=[*question.faults, fault])
        except (CallFailed, BudgetSpent) as error:
            if isinstance(error, BudgetSpent) and not context.unfinished:
                raise
            context.failures.append(f"{question.template}: {error}")
            return None
    context.failures.append(f"{question.template}: the reply was unusable twice: {fault}")
    return None


def _call(state: State, context: Context, question: Question, shape: Prompt) -> Reply:
    chat = context.llm
    system = context.prompts.render("system", language=context.language)
    seen = state["observation"]
    students = (*seen.log.students, *(peer.student for peer in seen.peers))
    for user, notes in _ever_shorter(state, context, question):
        if chat.count_tokens(system + user) + shape.max_tokens > chat.context_tokens:
            continue
        started = perf_counter()
        try:
            reply = chat.ask(replace(shape, system=system, user=user, students=students))
        except ContextOverflow:
            continue
        except CallFailed as error:
            context.calls.append(Call(system, user, "", chat.name, notes=(f"failed: {error}",)))
            raise
        usage = (reply.prompt_tokens, reply.reply_tokens, perf_counter() - started, reply.cached)
        told = (system, user, reply.text, reply.model, reply.probabilities)
        context.calls.append(Call(*told, *usage, notes=(*notes, *reply.notes)))
        return reply
    raise CallFailed("even the shortest prompt is too long for the model's context")


def _ever_shorter(
    state: State, context: Context, question: Question
) -> Iterator[tuple[str, list[str]]]:
    """Texts are halved down to 150 characters; then the number of records is halved."""
    shots = len(state["observation"].shots)
    cuts = [Cut(Cut.characters >> n) for n in range(5)]
    cuts += [replace(cuts[-1], records=shots >> n) for n in range(1, shots.bit_length())]
    last = None
    for cut in cuts:
        view = renderer(state, context, cut)
        user = context.prompts.render(question.template, **question.values(view))
        if question.faults:
            faults = "\n".join(f"- {view.hide(fault)}" for fault in question.faults)
            user += "\n\n" + context.prompts.render("retry", faults=faults)
        if user != last:
            yield user, list(view.notes)
        last = user


def _note(context: Context, note: str) -> None:
    context.calls[-1] = replace(context.calls[-1], notes=(*context.calls[-1].notes, note))
