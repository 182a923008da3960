"""The rows that a platform sends, in whykt's columns."""

from collections.abc import Collection
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from ..records.annotations import PROVENANCE, facility_edited
from ..records.other_columns import HEADER_PREFIX
from ..records.readers.marks import passes
from ..records.readers.options import DEFAULT_PASS_MARK
from .fields import (
    ConceptsField,
    DurationField,
    FlagField,
    IdField,
    LabelField,
    MarkField,
    MisconceptionsField,
    ResponseField,
    ScoreField,
    ShareField,
    StudentIdField,
    TextField,
    TimeField,
)
from .history import StoredAnswer

MOST_ROWS = 50_000  # in one request
MOST_LINKS = 10_000  # of one course


class _StrictRow(BaseModel):
    """An unknown column is refused: a `timestamp` that was ignored would lose the order."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_column(cls, row: Any) -> Any:
        """Stop at the first. pydantic would describe every one, which can take seconds."""
        known = cls._columns()
        for name in row if isinstance(row, dict) else ():
            if name not in known:
                raise ValueError(f"there is no column {name[:60]!r}. /docs lists them")
        return row

    @classmethod
    def _columns(cls) -> Collection[str]:
        return cls.model_fields

    def changes(self) -> dict[str, Any]:
        """The columns that were given."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class _AnswerColumns(_StrictRow):
    correct: MarkField = Field(None, description="1 or 0, true or false, or a share of full marks.")
    score: ScoreField = Field(
        None, description="From 0 to 1. With no `correct`, 0.5 or more is right."
    )
    time: TimeField = Field(None, description="ISO 8601, an epoch time, or a number that sorts.")
    duration: DurationField = Field(None, description="Seconds.")
    response: ResponseField = ""

    def outcome(self) -> tuple[int, float | None]:
        """1 or 0 for right or wrong, and the score if there is one.

        `correct` outranks the `score` beside it, and a share of the marks in it is a score.
        """
        share: Any = self.score if self.correct is None else self.correct
        partial = share if 0 < share < 1 else None
        score = partial if self.score is None else self.score
        return int(passes(share, DEFAULT_PASS_MARK)), score


class _QuizColumns(_StrictRow):
    quiz: LabelField = Field("", description="The quiz that the exercise is in.")
    sitting: FlagField = Field(False, description="That quiz is answered in one go.")


class AnswerRow(_QuizColumns, _AnswerColumns):
    """One row of a log. It needs `correct` or `score`."""

    student: StudentIdField
    exercise: IdField
    concepts: ConceptsField = Field("", description="A list, or names with `;` between them.")
    attempt: LabelField = Field("", description="Tells apart two like answers at one time.")
    name: LabelField = Field("", description="The student's. It is not stored.")

    @model_validator(mode="before")
    @classmethod
    def _drop_other_columns(cls, row: Any) -> Any:
        """Those that `whykt convert` kept for a task are of no use here, and aren't stored."""
        if not isinstance(row, dict):
            return row
        return {name: cell for name, cell in row.items() if not name.startswith(HEADER_PREFIX)}

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if self.correct is None and self.score is None:
            raise ValueError("needs `correct` or `score`")
        return self

    def as_stored(self) -> StoredAnswer:
        """The columns that are stored with the answer."""
        correct, score = self.outcome()
        return StoredAnswer(
            exercise=self.exercise,
            correct=correct,
            concepts=self.concepts,
            time=self.time,
            score=score,
            duration=self.duration,
            response=self.response,
            attempt=self.attempt,
        )


class AnswerChanges(_AnswerColumns):
    """The columns to change. `correct` or `score` replaces both, and null clears the others."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"correct": 0}]})

    void: StrictBool = Field(False, description="true sets the answer aside; false restores it.")

    def changes(self) -> dict[str, Any]:
        given = super().changes()
        if given.keys() & {"correct", "score"}:
            given["correct"], given["score"] = self.outcome()
        return given

    @model_validator(mode="after")
    def _keeps_outcome(self) -> Self:
        cleared = self.correct is None and self.score is None
        if cleared and self.model_fields_set & {"correct", "score"}:
            raise ValueError("needs a value in `correct` or `score`. To set it aside, void it")
        return self


class ExerciseRow(_QuizColumns):
    """One row of a table of exercises. A column that is left out keeps its value."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"exercise": "q1", "concepts": ["Adding"]}]}
    )

    exercise: IdField
    concepts: ConceptsField = Field("", description="These outrank the concepts that answers give.")
    text: TextField = ""
    answer: TextField = ""
    retired: StrictBool = Field(False, description="Never recommended. Its answers still count.")
    facility: ShareField = Field(None, description="The share expected to be right at a first try.")
    facility_trust: ShareField = Field(
        None, description="How far to believe `facility` before any answer. By default, fully."
    )
    likeliest_wrong: TextField = ""
    misconceptions: MisconceptionsField = Field("", description="As in `B: adds; C: subtracts`.")

    @model_validator(mode="before")
    @classmethod
    def _take_annotated_row(cls, row: Any) -> Any:
        """A row that `whykt annotate` wrote also says who supplied what, which isn't stored."""
        if not isinstance(row, dict):
            return row
        kept = {name: cell for name, cell in row.items() if name not in PROVENANCE}
        if "facility" in kept:
            typed = facility_edited(kept["facility"], str(row.get("checksum")))
            kept["facility_trust"] = None if typed else kept.get("facility_trust")
        return kept


class LinkRow(_StrictRow):
    """One row of a table of links between concepts."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"from": "Adding", "to": "Fractions"}]}
    )

    prerequisite: IdField = Field(alias="from", description="The prerequisite.")
    concept: IdField = Field(alias="to", description="The concept that builds on it.")

    @classmethod
    def _columns(cls) -> Collection[str]:
        return ("from", "to")

    @model_validator(mode="after")
    def _has_two_concepts(self) -> Self:
        if self.prerequisite == self.concept:
            raise ValueError("a concept can't be its own prerequisite")
        return self
