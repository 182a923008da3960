"""The schemas of the LLM's replies. A text or a list that is too long is cut, and not refused."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, create_model

MOST_WRONG_ANSWERS = 7


def _text(characters: int) -> Any:
    def tidy(text: str) -> str:
        printable = "".join(each if each.isprintable() else " " for each in text)
        return " ".join(printable.split())[: 2 * characters].rstrip(" .。")

    return Annotated[str, AfterValidator(tidy), Field(json_schema_extra={"maxLength": characters})]


def _list(item: Any, most: int, least: int = 0) -> Any:
    bounds = Field(min_length=least, json_schema_extra={"maxItems": most})
    return Annotated[list[item], bounds, AfterValidator(lambda items: items[:most])]


def _one_of(values: Sequence[str]) -> Any:
    literal: Any = Literal
    return literal[tuple(values)]


def vocabulary_schema(most: int) -> type[BaseModel]:
    """`topics`, each with a `name`, the names that it `builds_on`, and typical `errors`."""
    name = _text(40)
    topic = create_model("Topic", name=name, builds_on=_list(name, 2), errors=_list(_text(70), 3))
    return create_model("Vocabulary", topics=_list(topic, most, least=1))


@lru_cache(maxsize=64)
def exercise_schema(options: tuple[str, ...], topics: tuple[str, ...]) -> type[BaseModel]:
    """What the exercise template asks for. With no `topics` to choose from, none is asked for."""
    answer = _one_of(options) if options else _text(60)
    wrong = create_model("WrongAnswer", answer=answer, error=_text(70))
    fields: dict[str, Any] = {
        "working": _text(300),
        "answer": answer,
        "percent_right": Annotated[
            float, Field(ge=0, le=100, json_schema_extra={"type": "integer"})
        ],
        "wrong_answers": _list(wrong, min(len(options) - 1, MOST_WRONG_ANSWERS) if options else 3),
    }
    if topics:
        fields["topics"] = _list(_one_of(topics), 3, least=1)
    return create_model("Review", **fields)


class Synonyms(BaseModel):
    """Groups of the numbers of errors that mean the same."""

    groups: list[list[int]] = Field(json_schema_extra={"maxItems": 100})
