"""The state as the graph stores it, which is plain JSON, and its view as typed objects.

A checkpointer, an edge's condition and an ordinary LangGraph node see the plain data. A node of
the form `node(state, context)` sees the same keys as the objects of `whykt.nodes.State`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from math import isfinite
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ..models.base import CORRECT
from ..models.choice.options import Chances
from ..models.mastery.ratings import Rating
from ..nodes import Claim, ConceptState, Observation, Prediction
from ..nodes.tasks import Task
from ..nodes.tasks.predictors import checked_value
from ..nodes.types import EDITED, EVIDENCE
from ..records import Answer, Concept, InputError, Log, Target, Verdicts
from ..retrieval import Peer

Json = dict[str, Any]

_SIMPLE = frozenset({str, int, bool, type(None)})
_OPTIONAL = ("time", "score", "duration", "response", "verdicts", "columns")  # of an answer


class TraceRequest(TypedDict):
    """Whom to trace. With neither `exercise` nor `at`, an exercise is chosen."""

    student: str
    exercise: NotRequired[str | None]  # predict this, after the whole history
    at: NotRequired[int | None]  # or replay their Nth answer, from the ones before it
    seen: NotRequired[int | None]  # with `at`, use only the first N answers
    rate: NotRequired[list[str] | None]  # a teacher's ratings, such as "Ratios=good"
    now: NotRequired[str | float | None]  # the date up to which mastery fades
    suppose: NotRequired[list[str] | None]  # further answers to imagine, such as "12=right"
    only: NotRequired[list[int] | None]  # keep only the answers with these numbers


# The fields of a request that load reads once.
TARGET_FIELDS = ("exercise", "at", "seen", "rate", "now", "suppose", "only")


class TraceOutput(TypedDict):
    trace: Json  # what `whykt trace --json` prints


def _appended(steps: list[Json], new: list[Json] | None) -> list[Json]:
    """None empties it, so that a thread which is used again starts afresh."""
    if new is None:
        return []
    if new[: len(steps)] == steps:  # an edit may hand back the whole state
        return list(new)
    return [*steps, *new]


def _merged(extras: Json, new: Json | None) -> Json:
    """None empties it too."""
    if not isinstance(new, Mapping | None):
        raise InputError(f"The state's extras must be a dict, not {new!r}.")
    return {} if new is None else {**extras, **new}


class GraphState(TraceRequest, TraceOutput):
    """The state of a run. `whykt.nodes.State` describes the keys that nodes give."""

    loaded_student: str  # whose answers `past` holds
    note: str  # why this exercise, or that it is a new attempt or a replay
    earlier: int  # how many answers come before the target
    past: list[Json]  # those that nodes may use
    target: Json
    ratings: list[Json]
    supposed: list[int]
    today: float | None
    observation: Json | None
    knowledge: list[Json]
    interpretations: list[Json]
    prediction: Json | None
    explanation: list[Json]
    rejected: list[Json]
    retrying: bool
    extras: Annotated[Json, _merged]
    steps: Annotated[list[Json], _appended]
    run: str | None  # the stored run's id


def plain(value: Any, hidden: bool = False) -> Any:
    """As JSON values. What a dataclass hides from its repr is left out, unless `hidden` is set."""
    if type(value) in _SIMPLE:
        return value
    if type(value) is float:
        return value if isfinite(value) else None
    if type(value) in (list, tuple):
        return [item if type(item) in _SIMPLE else plain(item, hidden) for item in value]
    if is_dataclass(value) and not isinstance(value, Mapping):
        return _plain_dataclass(value, hidden)
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist(), hidden)
    if isinstance(value, str | int | float):
        return None if isinstance(value, float) and not isfinite(value) else value
    if isinstance(value, Mapping):
        return {str(key): plain(item, hidden) for key, item in value.items()}
    if hasattr(value, "model_dump"):  # pydantic's, such as a reply to `context.ask`
        return value.model_dump(mode="json")
    if isinstance(value, set | frozenset | range):
        return plain(list(value), hidden)
    return to_jsonable_python(
        value, bytes_mode="base64", fallback=repr
    )  # such as a date or an enum


def _plain_dataclass(value: Any, hidden: bool) -> Json:
    parts = {
        name: part if type(part := getattr(value, name)) in _SIMPLE else plain(part, hidden)
        for name in _fields(type(value), hidden)
    }
    if isinstance(value, Answer):  # flat, like a row of the log
        exercise = parts["exercise"]
        parts |= {"exercise": exercise.pop("id"), **exercise}
    return parts | {"text": value.text} if isinstance(value, Claim) else parts


@cache
def _fields(kind: Any, hidden: bool) -> list[str]:
    return [part.name for part in fields(kind) if part.repr or hidden]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


_KINDS = {
    "target": Target,
    "ratings": list[Rating],
    "knowledge": list[ConceptState],
    "interpretations": list[Claim],
    "prediction": Prediction,
    "explanation": list[Claim],
    "rejected": list[Claim],
}
FINDINGS = ("knowledge", "interpretations", "explanation")  # lists whose items name a producer
_TYPED_KEYS = ("student", "past", "supposed", "today", "observation", *_KINDS, "retrying", "extras")


@dataclass(frozen=True)
class _History:
    rows: list[Json]
    answers: list[Answer]
    log: Log


class StateCodec:
    """Turns the state's values into plain data and back, for the students of one log.

    Args:
        log: Gives the exercises, and what its times mean. None of its answers is read.
        task: The task whose predictions the state holds.
    """

    def __init__(self, log: Log, task: Task[Any]) -> None:
        self._empty, self._task = log.of_students(np.arange(0)), task
        self._value_types: dict[str, type] = {}
        self._latest: _History | None = None  # each node would decode the same one again

    def encode(self, update: Mapping[str, Any]) -> Json:
        """A node's typed update. An observation also sets `past` to the answers that it allows."""
        encoded = {}
        for key, value in update.items():
            if isinstance(value, Observation):
                encoded[key] = plain(value) | {"peers": plain(value.peers, hidden=True)}
                encoded["past"] = self.rows(value.answers)
            elif isinstance(value, Prediction):
                encoded[key] = plain(value, hidden=True) | self._value_type(value)
            else:
                encoded[key] = plain(value, hidden=True) if key in _TYPED_KEYS else value
        return encoded

    def first_rows(self, student: str, answers: list[Answer]) -> list[Json]:
        """`rows` for a new run, whose nodes then needn't decode them."""
        rows = self.rows(answers)
        self._latest = _History(rows, answers, self._empty.with_answers(student, answers))
        return rows

    def rows(self, answers: list[Answer]) -> list[Json]:
        """A history, with exercises by id and no empty field."""
        latest = self._latest
        if latest and latest.answers == answers:
            return latest.rows
        rows = []
        for answer in answers:
            row = {"number": answer.number, "exercise": answer.exercise.id}
            row["correct"] = answer.correct
            for name in _OPTIONAL:
                if (value := getattr(answer, name)) is not None and value != {}:
                    row[name] = plain(value)
            rows.append(row)
        return rows

    def decode(self, key: str, state: Mapping[str, Any], sample: Callable[[], Any]) -> Any:
        """One key of the state. `sample` gives any prediction of the model, to learn its class."""
        value = state[key]
        try:
            if key == "past":
                return self._history(state).log
            if isinstance(value, Observation | Prediction):  # as an edit at a pause may give it
                return value
            if key == "observation":
                return self._observation(value, self._history(state))
            if key == "prediction":
                return self._prediction(value, state, sample)
            if key in FINDINGS:
                return self._findings(key, state)
            if key == "extras":
                return plain(value)  # a copy, which a node may change
            return _adapter(_KINDS[key]).validate_python(value) if key in _KINDS else value
        except InputError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, (key, *first["loc"])))
            raise InputError(f"The state's {place} can't be used: {first['msg']}.") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The state's {key} is malformed: {error!r}.") from error

    def _findings(self, key: str, state: Mapping[str, Any]) -> list[Any]:
        """Those that differ from what a node last gave no longer bear that node's name."""
        findings, given = _adapter(_KINDS[key]).validate_python(state[key]), last_given(key, state)
        if given is None or given == state[key]:
            return findings
        unchanged = _adapter(_KINDS[key]).validate_python(given)
        producers = {EVIDENCE, *(each.producer for each in unchanged)}
        return [
            replace(each, producer=EDITED)
            if each not in unchanged and each.producer in producers
            else each
            for each in findings
        ]

    def _history(self, state: Mapping[str, Any]) -> _History:
        latest, student = self._latest, state["student"]
        if latest is None or latest.rows is not state["past"] or latest.log.students[0] != student:
            answers = list(map(self._answer, state["past"]))
            latest = _History(state["past"], answers, self._empty.with_answers(student, answers))
            self._latest = latest
        return latest

    def _answer(self, row: Json) -> Answer:
        given = {name: row[name] for name in _OPTIONAL if row.get(name) is not None}
        if "verdicts" in given:
            given["verdicts"] = _adapter(Verdicts).validate_python(given["verdicts"])
        if row["correct"] not in (True, False):
            raise InputError(f"An answer's `correct` is true or false, not {row['correct']!r}.")
        exercise = self._empty.bank[self._empty.exercise_code(row["exercise"])]
        return Answer(row["number"], exercise, bool(row["correct"]), **given)

    def _observation(self, value: Json, history: _History) -> Observation:
        shots = list(map(self._answer, value["shots"]))
        outcomes = {answer.number: answer.correct for answer in history.answers}
        for shot in shots:
            if outcomes.get(shot.number) != shot.correct:
                raise InputError(
                    f"The shot #{shot.number} doesn't agree with the state's past. Edit the past "
                    "before observe, which picks the shots from it."
                )
        return Observation(
            shots=shots,
            rendered=value["rendered"],
            others=value["others"] and tuple(value["others"]),
            peers=[Peer(**each) for each in value["peers"]],
            concepts=tuple(Concept(**each) for each in value["concepts"]),
            answers=list(history.answers),
            log=history.log,
            limited=value["limited"],
        )

    def _value_type(self, prediction: Prediction) -> Json:
        """The name of the dataclass that the task predicts, if it is one."""
        value = prediction.llm_value if prediction.value is None else prediction.value
        if not is_dataclass(value):
            return {}
        self._value_types[type(value).__qualname__] = type(value)
        return {"value_type": type(value).__qualname__}

    def _prediction(
        self, stored: Json, state: Mapping[str, Any], sample: Callable[[], Any]
    ) -> Prediction:
        """As a node gave it; or made anew, if its value or its probability has been edited."""
        if not isinstance(stored, Mapping) or not stored.keys() & {"value", "probability"}:
            raise InputError('The state\'s prediction must be a dict, such as {"value": 0.9}.')
        given = last_given("prediction", state) or {"probability": None, "producer": EDITED}
        stored = given | stored
        prediction = _adapter(Prediction).validate_python(stored)
        name = stored.get("value_type")
        if name and name not in self._value_types:  # the run began in another process
            self._value_types[name] = type(sample())

        def restored(value: Any) -> Any:
            if not isinstance(value, dict):
                return value
            if name:
                return self._value_types[name](**value)
            return Chances.of(value, value.values(), prediction.key) if prediction.key else value

        prediction = replace(
            prediction, value=restored(prediction.value), llm_value=restored(prediction.llm_value)
        )
        value_edited = stored.get("value") != given.get("value")
        if not value_edited and stored["probability"] == given["probability"]:
            return prediction
        explained = (step["input"] for step in state["steps"] if step["node"] == "explain")
        if any(
            each.get("prediction", state["prediction"]) != state["prediction"] for each in explained
        ):
            raise InputError("The prediction can't change once it is explained. Edit it earlier.")
        if not value_edited and self._task.outcome != CORRECT:
            raise InputError("The probability follows from the prediction's value. Edit that.")
        value = prediction.value if value_edited else prediction.probability
        exercise = self.decode("target", state, sample).exercise
        return self._task.prediction(checked_value(self._task, value), exercise, EDITED)


def last_given(key: str, state: Mapping[str, Any]) -> Any:
    """What a node last gave for this key, if any has."""
    outputs = (step["output"] for step in reversed(state["steps"]))
    return next((each[key] for each in outputs if key in each), None)


class NotGivenYet(InputError, KeyError):
    """A node read one of the state's keys before any node gave it."""

    def __str__(self) -> str:
        return f"The state has no {self.args[0]} yet. Run the node that gives it first."


class TypedState(Mapping[str, Any]):
    """A plain state, read as `whykt.nodes.State`. `read` has the keys that have been asked for."""

    def __init__(self, state: Json, decode: Callable[[str, Json], Any]) -> None:
        self._state, self.decode = state, decode
        self.read: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise NotGivenYet(key) if key in _TYPED_KEYS else KeyError(key)
        if key not in self.read:
            self.read[key] = self.decode(key, self._state)
        return self.read[key]

    def __contains__(self, key: object) -> bool:
        return self._state.get(key) is not None  # pyright: ignore[reportArgumentType]

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._state if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}
