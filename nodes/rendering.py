"""Records and findings as an LLM reads them. No student id is ever rendered."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

from pydantic import BaseModel

from ..records import Answer, Exercise
from ..records.exercise import has_words
from .types import Claim, ConceptState, Observation, Prediction, outcome

Mode = Literal["scant", "sparse", "moderate"]


@dataclass(frozen=True)
class Cut:
    """How much a prompt may hold: characters of any one text, and records (the latest)."""

    characters: int = 2400
    records: int | None = None


class _Quoted(str):
    """Text that has its quotation marks already, and gets no others inside a list or a dict."""

    __repr__ = str.__str__


class RenderedExtras(dict[str, Any]):
    """In a template, `{{ extras }}` is a line for each, and `{{ extras.hint }}` is one of them."""

    def __str__(self) -> str:
        return "\n".join(f"{' '.join(key.split())}: {value}" for key, value in self.items())


class Renderer:
    """Renders in one mode. `scant` hides concept names behind K1, K2, ... in order of use."""

    def __init__(
        self,
        mode: Mode,
        shots: Sequence[Answer],
        target: Exercise,
        cut: Cut | None = None,
        render: "Callable[[Answer, Renderer], str] | None" = None,
    ) -> None:
        self.mode, self.cut, self._render = mode, cut or Cut(), render
        self.notes: dict[str, None] = {}  # what was cut, in order
        exercises = [*(shot.exercise for shot in shots), target]
        names = dict.fromkeys(name for exercise in exercises for name in exercise.concepts)
        self._texts = [exercise.text for exercise in exercises if exercise.text]
        hidden = mode == "scant" and any(map(has_words, names))
        self._aliases = {name: f"K{n}" for n, name in enumerate(names, 1)} if hidden else {}

    def concept(self, name: str) -> str:
        return self._aliases.get(name, name)

    def restore(self, text: str) -> str:
        """Put the concepts' names back into what the LLM wrote."""
        names = {alias: name for name, alias in self._aliases.items()}
        return re.sub(r"\bK\d+\b", lambda alias: names.get(alias[0], alias[0]), text)

    def hide(self, text: str) -> str:
        """The reverse of `restore`."""
        if not self._aliases:
            return text
        names = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: self.concept(name[0]), text)

    def finding(self, text: str) -> str:
        """A task's sentence for a teacher, less what the mode hides.

        Below `moderate` that is exercises' texts, and quotations in brackets as in B ("Tuple").
        """
        if self.mode != "moderate":
            text = re.sub(r' \("[^"]*"\)', "", text)
            for own in self._texts:
                text = re.sub(rf"(?<![\w#]){re.escape(own)}(?!\w)", "[...]", text)
        return self.hide(text)

    def exercise(self, exercise: Exercise) -> str:
        name = (
            exercise.id if re.fullmatch(r"[\w.-]{1,40}", exercise.id) else self.quote(exercise.id)
        )
        parts = [f"exercise {name}"]
        if exercise.concepts:
            parts.append(f"on {', '.join(self.quote(self.concept(c)) for c in exercise.concepts)}")
        if self.mode == "moderate" and exercise.text:
            parts.append(f"asking {self.quote(exercise.text)}")
        return " ".join(parts)

    def shot(self, shot: Answer) -> str:
        """As the task renders it."""
        return self._render(shot, self) if self._render else self.record(shot)

    def record(self, shot: Answer) -> str:
        """The usual line: number, exercise, outcome and, in the moderate mode, the response."""
        line = f"#{shot.number} {self.exercise(shot.exercise)}: {outcome(shot.correct)}"
        if shot.score is not None and 0 < shot.score < 1:
            line += f", scoring {shot.score:.0%}"
        if self.mode == "moderate" and shot.response:
            line += f", responded {self.quote(shot.response)}"
            if not shot.correct and shot.exercise.answer not in ("", shot.response):
                line += f" where the key is {self.quote(shot.exercise.answer)}"
        return line

    def shots(self, shots: Sequence[Answer]) -> str:
        return self.latest([self.shot(shot) for shot in shots]) or "(none yet)"

    def interpretations(self, claims: Iterable[Claim]) -> str:
        def line(claim: Claim) -> str:
            sentence = self.hide(claim.sentence) if claim.by_llm else self.finding(claim.sentence)
            return f"#{claim.record} {claim.cause}: {self.quote(sentence)}"

        return self.latest([line(claim) for claim in claims if claim.sentence])

    def prediction(self, prediction: Prediction) -> str:
        """Its summary, as part of a sentence."""
        summary = " ".join(self.finding(prediction.summary).split())
        return summary[:1].lower() + summary[1:].removesuffix(".")

    def extras(self, extras: Mapping[str, Any]) -> "RenderedExtras":
        """What users' nodes have added to the state, but for keys that start with `_`."""
        return RenderedExtras({k: self.value(v) for k, v in extras.items() if k[:1] != "_"})

    def value(self, value: Any) -> Any:
        """With each text in it quoted, less what the mode hides. Objects become dicts."""
        if isinstance(value, BaseModel):
            value = value.model_dump(mode="json")
        elif is_dataclass(value):
            value = {part.name: getattr(value, part.name) for part in fields(value) if part.repr}
        if isinstance(value, str):
            return _Quoted(self.quote(self.finding(value)))
        if isinstance(value, Mapping):
            return {key: self.value(each) for key, each in value.items()}
        return list(map(self.value, value)) if isinstance(value, list | tuple) else value

    def knowledge(self, states: Iterable[ConceptState], counts: bool) -> str:
        def line(state: ConceptState) -> str:
            tally = f", {len(state.right)} of {len(state.records)} right"
            name = self.quote(self.concept(state.concept))
            return f"{name}: {state.level}{tally if counts and state.records else ''}"

        return "\n".join(map(line, states))

    def others(self, observation: Observation) -> str:
        lines = []
        if observation.others:
            right, tried = observation.others
            lines.append(f"Other students: {right} of {tried} got it right at their first try.")
        lines += [
            f"A similar student, with the same outcome on {peer.agreed} of {peer.shared} "
            f"exercises, got it {outcome(peer.correct)}."
            for peer in observation.peers
        ]
        return "\n".join(lines)

    def quote(self, text: str) -> str:
        """As a JSON string, so that it can't pass for a line of the prompt; cut in the middle."""
        if len(text) > self.cut.characters:
            half = self.cut.characters // 2
            self.notes[f"texts were cut to their first and last {half} characters"] = None
            text = f"{text[:half]} [...] {text[-half:]}"
        return json.dumps(text, ensure_ascii=False)

    def latest(self, lines: list[str]) -> str:
        """A line for each record, or for as many of the latest as the cut allows."""
        keep = self.cut.records
        if keep is not None and len(lines) > keep:
            self.notes[f"only the latest {keep} records fitted"] = None
            lines = [f"({len(lines) - keep} earlier left out)", *lines[-keep:]]
        return "\n".join(lines)
