"""The shapes of replies, for the OpenAPI description."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Problem(BaseModel):
    detail: str = Field(description="The cause.")


class Prediction(BaseModel):
    student: str
    exercise: str
    probability: float = Field(description="The chance of a right answer.", ge=0, le=1)
    verdict: Literal["right", "wrong"]
    answers: int = Field(description="How many of the student's answers count.")
    fit: str | None = Field(description="The refit that gave it; null for the starting model.")


class Stored(BaseModel):
    ids: list[str] = Field(description="One for each row, to amend or void it by.")
    repeated: bool = Field(description="The key had been used, so nothing was added.")
    notes: list[str] = Field([], description="Only if a row's tag doesn't count yet.")
    prediction: Prediction | None = Field(None, description="Only with `next`.")


class StoredAnswer(BaseModel):
    id: str
    student: str
    exercise: str
    correct: Literal[0, 1]
    concepts: str
    time: float | None
    score: float | None
    duration: float | None
    response: str
    attempt: str
    void: bool


class StoredExercise(BaseModel):
    exercise: str
    concepts: list[str]
    text: str
    answer: str
    quiz: str
    sitting: bool
    retired: bool


class ConceptState(BaseModel):
    concept: str
    level: Literal["good", "fair", "fail", "unknown"]
    mastery: float = Field(description="The chance of a right answer to a typical exercise.")
    interval: tuple[float, float] = Field(description="The 90% range of the mastery.")
    answers: int


class Mastery(BaseModel):
    student: str
    answers: int
    knowledge_state: list[ConceptState]


class Recommendation(BaseModel):
    exercise: str
    concepts: list[str]
    text: str
    gain: float = Field(description="It only compares exercises for one student.")
    probability: float
    reason: str
    concept: str
    purpose: str
    revisit: bool
    full_marks: bool


class Advice(BaseModel):
    student: str
    model: str
    recommendations: list[Recommendation]


class Run(BaseModel):
    id: str
    time: str
    result: dict[str, Any] = Field(description="As `whykt trace --json` prints it.")
    steps: list[dict[str, Any]] = Field(description="What each node read, asked and gave.")


class Export(BaseModel):
    course: str
    student: str
    number: int | None = Field(description="Theirs in reports with hidden names, once one is made.")
    answers: list[StoredAnswer]
    traces: list[Run]
    replies: list[dict[str, Any]] = Field(description="The cached replies of the LLM.")


class Erased(BaseModel):
    answers: int
    traces: int
    replies: int


class Model(BaseModel):
    model: str
    fit: str | None = Field(description="The id of the refit; null for the starting model.")
    students: int | None = Field(description="How many the refit learnt from.")
    answers: int | None
