"""The schemas of the LLM's replies."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from ...llm.bounded import bounded_list, bounded_text

MOST_WRONG_ANSWERS = 7


def _one_of(values: Sequence[str]) -> Any:
    literal: Any = Literal
    return literal[tuple(values)]


def vocabulary_schema(most: int) -> type[BaseModel]:
    """`topics`, each with a `name`, the names that it `builds_on`, and typical `errors`."""
    name = bounded_text(40)
    topic = create_model(
        "Topic",
        name=name,
        builds_on=bounded_list(name, 2),
        errors=bounded_list(bounded_text(70), 3),
    )
    return create_model("Vocabulary", topics=bounded_list(topic, most, least=1))


@lru_cache(maxsize=64)
def exercise_schema(options: tuple[str, ...], topics: tuple[str, ...]) -> type[BaseModel]:
    """What the exercise template asks for. With no `topics` to choose from, none is asked for."""
    answer = _one_of(options) if options else bounded_text(60)
    wrong = create_model("WrongAnswer", answer=answer, error=bounded_text(70))
    fields: dict[str, Any] = {
        "working": bounded_text(300),
        "answer": answer,
        "percent_right": Annotated[
            float, Field(ge=0, le=100, json_schema_extra={"type": "integer"})
        ],
        "wrong_answers": bounded_list(
            wrong, min(len(options) - 1, MOST_WRONG_ANSWERS) if options else 3
        ),
    }
    if topics:
        fields["topics"] = bounded_list(_one_of(topics), 3, least=1)
    return create_model("Review", **fields)


class Synonyms(BaseModel):
    """Groups of the numbers of errors that mean the same."""

    groups: list[list[int]] = Field(json_schema_extra={"maxItems": 100})
