"""The types of a request's values. Each is read as the same cell of a log would be."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, PlainValidator, WithJsonSchema

from ..records.annotations import join_misconceptions, split_misconceptions
from ..records.cell_text import join_concepts, normalise, split_concepts, to_half_width, to_text
from ..records.readers.cells import is_blank, number, seconds
from ..records.readers.marks import is_verdict, is_yes
from ..records.readers.times import EPOCH, epoch_seconds
from .history import is_future

LONGEST_ID, LONGEST_TEXT, MOST_CONCEPTS = 256, 20_000, 100
_LARGEST = 1e19  # nanoseconds since 1970 stay below it


def _text(value: Any, longest: int = LONGEST_TEXT) -> str:
    if type(value) not in (str, int, float) or (type(value) is float and not math.isfinite(value)):
        raise ValueError("must be text or a number")
    text = str(value) if isinstance(value, int) else to_text(value)
    if len(text) > longest:
        raise ValueError(f"is over the limit of {longest:,} characters")
    if text.encode(errors="ignore").decode() != text:
        raise ValueError("has half of a Unicode surrogate pair")
    return normalise(text)


def _response(value: Any) -> str:
    """A response may also be true or false, or a list of the options that were ticked."""
    if isinstance(value, list):
        if len(value) > LONGEST_TEXT:
            raise ValueError(f"is over the limit of {LONGEST_TEXT:,} characters")
        value = join_concepts(map(_text, value))
    return _text(to_text(value) if isinstance(value, bool) else value)


def _label(value: Any) -> str:
    return _text(value, LONGEST_ID)


def _id(value: Any) -> str:
    if not (text := _label(value)):
        raise ValueError("is blank")
    return text


def _concepts(value: Any) -> str:
    """The names as one cell, with `;` between them."""
    if isinstance(value, str) and _text(value).startswith("["):
        with suppress(ValueError, RecursionError):  # a list that a database held as text
            value = json.loads(value)
    too_many = ValueError(f"is over the limit of {MOST_CONCEPTS} concepts")
    if isinstance(value, list) and len(value) > MOST_CONCEPTS:
        raise too_many
    cell = join_concepts(map(_text, value)) if isinstance(value, list) else _text(value)
    if len(names := split_concepts(cell)) > MOST_CONCEPTS:
        raise too_many
    return join_concepts(map(_id, names))


def _number(value: Any, least: float, most: float, what: str) -> float:
    found = number(value.strip()) if isinstance(value, str) else value
    if isinstance(found, bool) or not isinstance(found, int | float) or not least <= found <= most:
        raise ValueError(f"must be {what}")
    return float(found)


def _score(value: Any) -> float:
    return round(_number(value, 0, 1, "a share of full marks, from 0 to 1"), 12)


def _share(value: Any) -> float:
    if isinstance(value, str) and value.strip().endswith("%"):
        value = number(value.strip(" %")) / 100
    return round(_number(value, 0, 1, "a share, such as 0.75 or 75%"), 12)


def _misconceptions(value: Any) -> str:
    if (pairs := split_misconceptions(_text(value))) is None:
        raise ValueError("must give each option one error, as in 'B: adds; C: subtracts'")
    return join_misconceptions(pairs)


def _mark(value: Any) -> float:
    if isinstance(value, str) and is_verdict(value):
        value = is_yes(value)
    what = "1 or 0, true or false, or a share of full marks"
    return float(value) if isinstance(value, bool) else round(_number(value, 0, 1, what), 12)


def _flag(value: Any) -> bool:
    if not is_verdict(text := to_text(value) if isinstance(value, bool) else _label(value)):
        raise ValueError("must be 1 or 0, or true or false")
    return is_yes(text)


def _duration(value: Any) -> float:
    given = seconds(value.strip()) if isinstance(value, str) else value
    return _number(given, 0, _LARGEST, "seconds, from 0 up")


def _time(value: Any) -> float:
    if is_future(time := _seconds_or_number(value)):
        day = datetime.fromtimestamp(time, UTC).date()
        raise ValueError(f"is in the future, on {day}. Keep numbers that only sort under 3e8")
    return time


def _seconds_or_number(value: Any) -> float:
    """Epoch seconds, or a number that only sorts."""
    what = "an ISO 8601 time from 1980 on, an epoch time, or a number that sorts"
    if isinstance(value, str) and math.isnan(number(value.strip())):
        try:
            moment = datetime.fromisoformat(value.strip())
        except ValueError:
            moment = datetime.min
        if not 1980 <= moment.year <= 2127:
            raise ValueError(f"must be {what}")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    given = _number(value, -_LARGEST, _LARGEST, what)
    epoch = epoch_seconds(np.array([given])) if given > EPOCH[1] else None
    return given if epoch is None else float(epoch[0])


def _optional(read: Callable[[Any], Any], blank: Any = None) -> PlainValidator:
    """A value that may be null or empty, and is then `blank`."""
    return PlainValidator(lambda value: blank if value is None or value == "" else read(value))


def _optional_number(read: Callable[[Any], float]) -> PlainValidator:
    """A number that may be blank, or a word for that such as NA."""
    return _optional(lambda cell: None if isinstance(cell, str) and is_blank(cell) else read(cell))


def _schema(*types: str, **rules: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types), **rules})


_NAME = {"type": ["string", "number"], "maxLength": LONGEST_ID}
_NOT_BLANK = {"minLength": 1, "pattern": r"[^\s\x00\x1c-\x1f\x85\u200b\ufeff]"}
_SHARE = {"minimum": 0, "maximum": 1}
_CELL = ("string", "number", "null")

IdField = Annotated[str, PlainValidator(_id), WithJsonSchema(_NAME | _NOT_BLANK)]
QueryId = Annotated[
    str, PlainValidator(_id), WithJsonSchema(_NAME | _NOT_BLANK | {"type": "string"})
]
StudentIdField = Annotated[IdField, AfterValidator(to_half_width)]
TextField = Annotated[str, _optional(_text, ""), _schema(*_CELL, maxLength=LONGEST_TEXT)]
LabelField = Annotated[str, _optional(_label, ""), _schema(*_CELL, maxLength=LONGEST_ID)]
ResponseField = Annotated[
    str, _optional(_response, ""), _schema("array", "boolean", *_CELL, maxLength=LONGEST_TEXT)
]
FlagField = Annotated[bool, _optional(_flag, False), _schema("boolean", *_CELL)]
ConceptsField = Annotated[
    str,
    _optional(_concepts, ""),
    _schema("array", *_CELL, items=_NAME, maxItems=MOST_CONCEPTS, maxLength=LONGEST_TEXT),
]
MarkField = Annotated[float | None, _optional_number(_mark), _schema("boolean", *_CELL, **_SHARE)]
ScoreField = Annotated[float | None, _optional_number(_score), _schema(*_CELL, **_SHARE)]
ShareField = Annotated[float | None, _optional_number(_share), _schema(*_CELL, **_SHARE)]
MisconceptionsField = Annotated[
    str, _optional(_misconceptions, ""), _schema(*_CELL, maxLength=LONGEST_TEXT)
]
DurationField = Annotated[float | None, _optional_number(_duration), _schema(*_CELL, minimum=0)]
TimeField = Annotated[float | None, _optional_number(_time), _schema(*_CELL)]
