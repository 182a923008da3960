"""The shapes of the service's replies."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class ErrorResponse(BaseModel):
    """Why a request failed."""

    detail: str = Field(description="The cause.")


class PredictionResponse(BaseModel):
    """How a student will do on an exercise."""

    student: str
    exercise: str
    probability: float = Field(description="The chance of a right answer.", ge=0, le=1)
    verdict: Literal["right", "wrong"]
    answers: int = Field(description="How many of the student's answers count.")
    fit: str | None = Field(description="The refit that gave it; null for the starting model.")


class PostResponse(BaseModel):
    """The answers that were stored."""

    ids: list[str] = Field(description="One for each row, to amend or void it by.")
    repeated: bool = Field(description="The key had been used, so nothing was added.")
    notes: list[str] = Field([], description="Only if a row's tag doesn't count yet.")
    prediction: PredictionResponse | None = Field(None, description="Only with `next`.")


class AnswerResponse(BaseModel):
    """An answer as it is stored."""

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


class ExerciseResponse(BaseModel):
    """An exercise as it is used."""

    exercise: str
    concepts: list[str]
    text: str
    answer: str
    quiz: str
    sitting: bool
    retired: bool
    facility: float | None
    facility_trust: float | None
    likeliest_wrong: str
    misconceptions: str


class LinkResponse(BaseModel):
    """A link from a prerequisite to a concept that builds on it."""

    prerequisite: str = Field(alias="from")
    concept: str = Field(alias="to")


class ConceptResponse(BaseModel):
    """What a student knows of one concept."""

    concept: str
    level: Literal["good", "fair", "fail", "unknown"] = Field(
        description="unknown: too early to say."
    )
    mastery: float = Field(description="The chance of a right answer to a typical exercise.")
    interval: tuple[float, float] = Field(description="The 90% range of the mastery.")
    answers: int
    mastered: bool = Field(description="The level is good, after 5 right answers or more.")


class MasteryResponse(BaseModel):
    """What a student knows of each concept that they have met."""

    student: str
    answers: int
    topics_help: bool | None = Field(
        description="False if the course's tags add nothing to the overall score; null if untested."
    )
    knowledge_state: list[ConceptResponse]


class RecommendedExercise(BaseModel):
    """An exercise to practise, and why."""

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


class ProgressResponse(BaseModel):
    """Where a student stands among the `concepts` asked for, and those that they build on."""

    mastered: list[str]
    ready: list[str] = Field(description="Not mastered, but all their prerequisites are.")
    move_on: bool = Field(description="All `concepts` are mastered; with none, the whole course.")


class RecommendationsResponse(BaseModel):
    """A student's next exercises, best first."""

    student: str
    model: str
    recommendations: list[RecommendedExercise]
    progress: ProgressResponse


class RunResponse(BaseModel):
    """A stored trace."""

    id: str
    time: str
    result: dict[str, Any] = Field(description="As `whykt trace --json` prints it.")
    steps: list[dict[str, Any]] = Field(description="What each node read, asked and gave.")


class ExportResponse(BaseModel):
    """All that is stored about a student."""

    course: str
    student: str
    number: int | None = Field(description="Theirs in reports with hidden names, once one is made.")
    answers: list[AnswerResponse]
    traces: list[RunResponse]
    replies: list[dict[str, Any]] = Field(description="The cached replies of the LLM.")


class ErasureResponse(BaseModel):
    """How many of each thing were erased."""

    answers: int
    traces: int
    replies: int


class ModelResponse(BaseModel):
    """The model that a course uses."""

    model: str
    fit: str | None = Field(description="The id of the refit; null for the starting model.")
    students: int | None = Field(description="How many the refit learnt from.")
    answers: int | None


class _Page(BaseModel):
    next: str | None = Field(description="The `after` of the next page; null on the last.")


class ListedStudent(BaseModel):
    """A student who has answered."""

    student: str
    answers: int = Field(description="How many are stored, void ones included.")


class StudentsResponse(_Page):
    """A page of a course's students."""

    students: list[ListedStudent]


class ListedCourse(BaseModel):
    """A course and its size."""

    course: str
    students: int
    exercises: int
    answers: int = Field(description="How many are stored, void ones included.")
    fit: str | None = Field(description="The id of the refit; null for the starting model.")


class CoursesResponse(_Page):
    """A page of the courses."""

    courses: list[ListedCourse]


class TokenResponse(BaseModel):
    """What is known of a course's token."""

    id: str = Field(description="To revoke it by. It is no secret.")
    course: str
    issued: str = Field(description="When, in ISO 8601.")


class NewTokenResponse(TokenResponse):
    """A token that was just issued."""

    token: str = Field(description="It can't be shown again.")
