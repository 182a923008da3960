"""One question to the LLM: fit the prompt to its context, record the call, and retry once."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from pydantic import BaseModel, ValidationError

from ..llm import BudgetSpent, CallFailed, Chat, ContextOverflow, Prompt, Reply
from ..records import InputError
from ..utils.translation import in_language, listed
from . import forms
from .forms import Form, UnusableReply
from .prompts import Prompts, TemplateSpec
from .rendering import Cut, Renderer
from .types import Call

Labels = tuple[str, ...]

_BARE_LABEL = 0.75  # how sure a word counts as, from an LLM that gives no number when asked for one
_PUNCTUATION = 30  # characters around an item of a list, with its keys
_MODEL_TOKENS = 512  # for a reply to a pydantic model, and more if its strings are long


class NoReply(CallFailed):
    """A question got no usable reply, and the trace already lists why."""


class RecordedChat(Chat):
    """The LLM as one node sees it. `calls` and `failures` become part of that node's step.

    Args:
        chat: The connection, or None if the user named no LLM. Then every call fails.
        students: Gives those whose records a prompt may hold, so that its reply can be erased.
        stop_at_budget: Whether a spent budget ends the run. If not, it is one more failed call.
    """

    def __init__(
        self,
        chat: Chat | None,
        students: Callable[[], Sequence[str]] = tuple,
        stop_at_budget: bool = False,
    ) -> None:
        self._chat, self._students, self._stop_at_budget = chat, students, stop_at_budget
        self.connected = chat is not None
        self.name, self.remote = (chat.name, chat.remote) if chat else ("none", False)
        self.context_tokens, self.concurrency = chat.context_tokens if chat else 2**31, 1
        self.calls: list[Call] = []
        self.failures: list[str] = []

    def count_tokens(self, text: str) -> int:
        return self._chat.count_tokens(text) if self._chat else 0

    def ask(self, prompt: Prompt) -> Reply:
        if self._chat is None:
            raise CallFailed("there is no LLM to ask. Name one with --llm")
        started = perf_counter()
        try:
            reply = self._chat.ask(replace(prompt, students=tuple(self._students())))
        except ContextOverflow:
            raise
        except CallFailed as error:
            notes = (f"failed: {error}",)
            self.calls.append(Call(prompt.system, prompt.user, "", self.name, notes=notes))
            raise
        except BudgetSpent as error:
            if self._stop_at_budget:
                raise
            raise CallFailed(str(error)) from error
        self.calls.append(
            Call(
                system=prompt.system,
                prompt=prompt.user,
                reply=reply.text,
                model=reply.model,
                probabilities=reply.probabilities,
                prompt_tokens=reply.prompt_tokens,
                reply_tokens=reply.reply_tokens,
                seconds=perf_counter() - started,
                cached=reply.cached,
                notes=reply.notes,
            )
        )
        return reply

    def note(self, *notes: str) -> None:
        """Add to the notes of the latest call."""
        self.calls[-1] = replace(self.calls[-1], notes=(*self.calls[-1].notes, *notes))


@dataclass(frozen=True)
class ReplyFormat:
    """What a reply must look like: how it is requested, shown in the prompt, and read."""

    request: Callable[[Chat], Prompt]  # with everything but its text
    read: Callable[[Reply, RecordedChat], Any]  # may raise `UnusableReply`
    placeholders: Mapping[str, str] = field(default_factory=dict)
    instruction: str = ""  # ends a template that shows none of those placeholders

    def then(self, convert: Callable[[Any], Any]) -> "ReplyFormat":
        """The same, with `convert` applied to what is read. It may raise `UnusableReply` too."""
        return replace(self, read=lambda reply, llm: convert(self.read(reply, llm)))


def reply_format(schema: type[BaseModel] | Form | Labels) -> ReplyFormat:
    if isinstance(schema, tuple):
        return _label_format(schema)
    if isinstance(schema, dict):
        return _form_format(schema)
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return _model_format(schema)
    raise InputError(f"context.ask takes a pydantic model, a form or a tuple; not {schema!r}.")


def _label_format(labels: Labels) -> ReplyFormat:
    with in_language("English"):  # as the rest of the prompt is
        words = listed(labels, "or")

    def read(reply: Reply, llm: RecordedChat) -> dict[str, float]:
        if reply.probabilities:
            return reply.probabilities
        word = re.sub(r"^\W+|\W+$", "", reply.text.rpartition("</think>")[2]).casefold()
        said = next((label for label in labels if label.casefold() == word), None)
        if said is None:
            raise UnusableReply(f"it is not the one word {words}")
        llm.note(f"a word with no probability counts as {_BARE_LABEL:.0%} sure")
        rest = (1 - _BARE_LABEL) / max(len(labels) - 1, 1)
        return {label: _BARE_LABEL if label == said else rest for label in labels}

    request = Prompt("", "", labels=labels)
    return ReplyFormat(lambda _: request, read, {"labels": words}, f"Reply with one word: {words}.")


def _form_format(form: Form) -> ReplyFormat:
    def request(chat: Chat) -> Prompt:
        tokens = forms.reply_tokens(form, chat.count_tokens)
        return Prompt("", "", schema=forms.schema(form), max_tokens=tokens)

    shown = {"form": forms.blank(form), "written": forms.written_keys(form)}
    instruction = _json_instruction(forms.schema(form))
    return ReplyFormat(request, lambda reply, _: forms.read(form, reply.text), shown, instruction)


def _model_format(model: type[BaseModel]) -> ReplyFormat:
    schema = model.model_json_schema()
    if schema.get("type", "object") != "object":
        raise InputError(f"{model.__name__}: a reply is a JSON object, so put this in a field.")
    text = json.dumps(schema, ensure_ascii=False)
    characters = _longest(schema, schema.get("$defs", {}))

    def request(chat: Chat) -> Prompt:
        tokens = min(max(_MODEL_TOKENS, characters // 2), chat.context_tokens // 2)
        return Prompt("", "", schema=schema, max_tokens=tokens)

    def read(reply: Reply, _: RecordedChat) -> BaseModel:
        try:
            return model.model_validate_json(forms.json_part(reply.text))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the reply"
            raise UnusableReply(f"{place}: {first['msg']}") from error

    return ReplyFormat(request, read, {"form": text}, _json_instruction(schema))


def _longest(schema: Any, definitions: Mapping[str, Any]) -> int:
    """How many characters the bounded strings and lists of a JSON schema may hold in all."""
    if not isinstance(schema, dict):
        return 0
    if name := schema.get("$ref", "").rpartition("/")[2]:  # it may refer to itself
        return _longest(definitions.get(name), {**definitions, name: None})
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    own = schema.get("maxLength", 0) + sum(_longest(each, definitions) for each in parts)
    item = _longest(schema.get("items"), definitions)
    return own + (schema["maxItems"] * (item + _PUNCTUATION) if "maxItems" in schema else item)


def _json_instruction(schema: dict[str, Any]) -> str:
    return f"Reply with JSON that fits this schema:\n{json.dumps(schema, ensure_ascii=False)}"


@dataclass(frozen=True)
class Question:
    """A template with its values, and the reply that is wanted. `Context.ask` describes them."""

    prompts: Prompts
    system: TemplateSpec
    template: TemplateSpec
    values: Mapping[str, Any]
    wanted: ReplyFormat
    renderer: Callable[[Cut], Renderer]
    shots: int  # how many there are to cut down

    def ask(self, llm: RecordedChat, faults: Sequence[str] = ()) -> Any:
        """What is read from the reply. `faults` are those of an earlier reply, to tell the LLM."""
        failure = ""
        for _ in range(2):
            try:
                return self.wanted.read(self._call(llm, faults), llm)
            except UnusableReply as error:
                llm.note(f"unusable: {error}")
                faults, failure = [*faults, str(error)], f"the reply was unusable twice: {error}"
            except CallFailed as error:
                failure = str(error)
                break
        llm.failures.append(failure)
        raise NoReply(failure)

    def _call(self, llm: RecordedChat, faults: Sequence[str]) -> Reply:
        """With the longest form of the prompt that fits the LLM's context."""
        request, last = self.wanted.request(llm), None
        for view in map(self.renderer, _shorter_and_shorter(self.shots)):
            system, user = self._render(self.system, view), self._user_prompt(view, faults)
            fits = llm.count_tokens(system + user) + request.max_tokens <= llm.context_tokens
            repeated, last = user == last, user
            if repeated or not fits:
                continue
            try:
                reply = llm.ask(replace(request, system=system, user=user))
            except ContextOverflow:
                continue
            llm.note(*view.notes)
            return reply
        raise CallFailed("even the shortest prompt is too long for the model's context")

    def _user_prompt(self, view: Renderer, faults: Sequence[str]) -> str:
        template, parts = self.prompts.template(self.template), [self._render(self.template, view)]
        if not template.built_in and template.placeholders.isdisjoint(self.wanted.placeholders):
            parts.append(self.wanted.instruction)
        if faults:
            told = "\n".join(f"- {view.hide(fault)}" for fault in faults)
            parts.append(self.prompts.template("retry").render({"faults": told}))
        return "\n\n".join(parts)

    def _render(self, spec: TemplateSpec, view: Renderer) -> str:
        template, values = self.prompts.template(spec), dict[str, Any](self.wanted.placeholders)
        for name in sorted(template.placeholders & self.values.keys()):
            value = self.values[name]
            values[name] = value(view) if callable(value) else view.value(value)
        return template.render(values)


def _shorter_and_shorter(shots: int) -> Iterator[Cut]:
    """Texts are halved down to 150 characters; then the number of records is halved."""
    cuts = [Cut(Cut.characters >> n) for n in range(5)]
    yield from cuts
    yield from (replace(cuts[-1], records=shots >> n) for n in range(1, shots.bit_length()))
