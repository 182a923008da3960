"""The types of what the nodes find. Each piece says who produced it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ..models.misconceptions import RecurringError, recurring_errors
from ..records import Answer, Concept, Exercise, Log
from ..retrieval import Peer

# Producers. EDITED is that of what was changed at a pause.
EVIDENCE, TEACHER, EDITED = "evidence model", "teacher", "edited state"

Level = Literal["good", "fair", "fail", "unknown"]
# computed: worded from the records by a template. pending: an LLM's, not yet checked.
# checked: an LLM's, and it passed. unchecked: its wording is in a language the checker can't read.
# replaced: a template stands in for what an LLM failed to write. faulty: an LLM's, and it failed.
Status = Literal["computed", "pending", "checked", "unchecked", "replaced", "faulty"]
_MARKS = {"replaced": f"{EVIDENCE}'s wording", "unchecked": "unchecked", "pending": "unchecked"}


def outcome(correct: bool) -> str:
    return "right" if correct else "wrong"


@dataclass(frozen=True)
class Observation:
    """All that later nodes may know of the student."""

    shots: list[Answer]
    rendered: list[str]  # the shots as an LLM reads them
    others: tuple[int, int] | None  # other students on the target: right at first try, and tried
    peers: list[Peer]
    concepts: tuple[Concept, ...]  # the target's
    answers: list[Answer] = field(repr=False)  # the shots alone, or the whole past
    log: Log = field(repr=False)  # the same answers, for the models
    limited: bool = False  # whether the student has other answers, which are withheld

    @cached_property
    def misconceptions(self) -> list[RecurringError]:
        """Those that recur in `answers` beyond chance."""
        return recurring_errors(self.answers) if self.log.bank.has_misconceptions else []

    def concepts_of(self, exercise: Exercise) -> Sequence[str]:
        """The names of its concepts, never none."""
        return exercise.concepts or [each.name for each in self.log.bank.concepts_of(exercise)]

    def needed(self, knowledge: "Iterable[ConceptState]") -> "list[ConceptState]":
        """The state of each of the target's concepts."""
        states = {state.concept: state for state in knowledge}
        return [states.get(each.name) or ConceptState(each.name) for each in self.concepts]


@dataclass(frozen=True)
class ConceptState:
    """`mastery` describes the concept; it is not the chance of a right answer to the target.

    The level `unknown` means that it is too early to say. Where a teacher or an edit has corrected
    the state, `rating` is the level that they gave, and `estimate` the mastery without that.
    """

    concept: str
    level: Level = "unknown"
    mastery: float | None = None
    interval: tuple[float, float] | None = None  # 90%
    right: tuple[int, ...] = ()  # record numbers
    wrong: tuple[int, ...] = ()
    producer: str = EVIDENCE
    faults: tuple[str, ...] = ()
    rating: Level | None = None
    estimate: float | None = None

    @property
    def records(self) -> list[int]:
        return sorted(self.right + self.wrong)


@dataclass(frozen=True)
class Claim:
    """One sentence, with what it asserts in fields that can be checked."""

    # cause, concepts, record, state, verdict, factors, overall, others, free, prediction or reason
    topic: str
    sentence: str
    record: int | None = None
    outcome: str | None = None
    cause: str | None = None  # mastery, guess, slip or gap
    misconception: str | None = None
    concept: str | None = None
    level: str | None = None
    basis: str = ""  # what the records say, shown after an LLM's sentence
    producer: str = EVIDENCE
    status: Status = "computed"
    faults: tuple[str, ...] = ()
    plan: "Claim | None" = field(default=None, repr=False, compare=False)  # of an LLM's claim

    def written(self, llm: str, **fields: Any) -> "Claim":
        """This plan as an LLM filled it in, not yet checked."""
        plan = replace(self, faults=())
        return replace(plan, **fields, producer=llm, status="pending", plan=plan)

    def with_faults(self, faults: tuple[str, ...]) -> "Claim":
        return replace(self, status="faulty", faults=self.faults + faults) if faults else self

    @property
    def planned(self) -> "Claim":
        """What it had to state, in the evidence model's wording."""
        return self.plan or self

    @property
    def text(self) -> str:
        """The sentence, marked where a reader must not take it on trust."""
        marks = [self.basis] if self.by_llm else []
        if self.status == "faulty":
            marks.append(f"FAULT: {'; '.join(self.faults)}")
        marks.append(_MARKS.get(self.status, ""))
        return " ".join([self.closed, *(f"[{mark}]" for mark in marks if mark)]).strip()

    @property
    def closed(self) -> str:
        """The sentence with a full stop, which an LLM may have left off."""
        return f"{self.sentence}." if self.sentence[-1:].isalnum() else self.sentence

    @property
    def by_llm(self) -> bool:
        return self.status not in ("computed", "replaced")


@dataclass(frozen=True)
class Factor:
    """One cause's contribution to a prediction, in log-odds."""

    name: str
    description: str
    effect: float


@dataclass(frozen=True)
class Prediction:
    """`value` is what the task predicts; None when the LLM that had to give it failed."""

    probability: float | None  # of a right answer, if the value implies one
    producer: str
    factors: list[Factor] | None = None  # largest first; None if the predictor has none
    model_probability: float | None = None
    llm_probability: float | None = None
    llm_weight: float | None = None
    value: Any = None
    key: str | None = None  # the right option, where the value is a choice among options
    summary: str = ""  # the value in a sentence
    details: list[str] = field(default_factory=list)
    llm_value: Any = None
    alone: dict[str, str] = field(default_factory=dict)  # the summaries of "model" and "llm"

    @property
    def verdict(self) -> str | None:
        return None if self.probability is None else outcome(self.probability >= 0.5)


@dataclass(frozen=True)
class Call:
    """One exchange with an LLM, verbatim."""

    system: str
    prompt: str
    reply: str
    model: str
    probabilities: dict[str, float] | None = None
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    cached: bool = False
    notes: tuple[str, ...] = ()
