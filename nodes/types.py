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
# reading: an LLM's finding whose fields were verified. Its sentence is only the LLM's reading.
# checked: in the paper's recipes, it passed their rules. unchecked: they can't read its language.
# faulty: an LLM's, and it failed.
Status = Literal["computed", "pending", "reading", "checked", "unchecked", "faulty"]
CORRECTIONS = ("time", "rating", "llm")  # the factors that come on top of the model's, in order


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

    @cached_property
    def by_concept(self) -> dict[str, tuple[list[int], list[int]]]:
        """The numbers of the wrong answers on each concept, and of the right ones."""
        numbers: dict[str, tuple[list[int], list[int]]] = {}
        for answer in self.answers:
            for name in self.concepts_of(answer.exercise):
                numbers.setdefault(name, ([], []))[answer.correct].append(answer.number)
        return numbers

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
class CitedAnswer:
    """A record, as an LLM's finding tells it."""

    number: int
    outcome: str
    response: str


@dataclass(frozen=True)
class Finding:
    """What an LLM sees in some records.

    Attributes:
        records: Those that it rests on.
        kind: `misconception`, `gap`, `slip` or `strength`.
        hypothesis: What the student does or lacks.
        working: Arithmetic that gives the student's wrong response, or "".
        bearing: What that means for the target.
        option: The target's option that it would lead to, or "".
        next_step: What the teacher could try.
    """

    records: tuple[CitedAnswer, ...]
    kind: str
    hypothesis: str
    working: str = ""
    bearing: str = ""
    option: str = ""
    next_step: str = ""


@dataclass(frozen=True)
class Claim:
    """One sentence, with what it asserts in fields that can be checked."""

    topic: str  # such as verdict, influence, finding or, in an interpretation, cause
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
    finding: Finding | None = None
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
        marks.append("unchecked" if self.status in ("unchecked", "pending") else "")
        return " ".join([self.closed, *(f"[{mark}]" for mark in marks if mark)]).strip()

    @property
    def closed(self) -> str:
        """The sentence with a full stop, which an LLM may have left off."""
        return f"{self.sentence}." if self.sentence[-1:].isalnum() else self.sentence

    @property
    def by_llm(self) -> bool:
        return self.status != "computed"


@dataclass(frozen=True)
class Factor:
    """One cause's contribution to a prediction.

    The factor `base` is a typical student on a typical exercise. Over all factors, `effect` adds up
    to the prediction's log-odds, and `points` to the prediction as a percentage.
    """

    name: str
    description: str
    effect: float
    points: float = 0.0


@dataclass(frozen=True)
class Influence:
    """`effect` is the probability, less what it would be without the answer numbered `record`."""

    record: int
    effect: float


@dataclass(frozen=True)
class WhatIf:
    """The probability that the model would give, were this exercise answered rightly first."""

    exercise: str
    probability: float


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
    influences: list[Influence] = field(default_factory=list)  # the strongest first
    what_if: WhatIf | None = None  # of the exercises tried, the one that would help most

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
