"""Adapts a JSON schema, such as pydantic writes, to what constrained decoders accept.

Each function only narrows its schema: a reply that fits the result also fits the original.
"""

import re
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_ITEMS_IN_A_LIST = 3  # where `bounded` has to choose
_CHARACTERS_PER_TOKEN = 2  # on the low side, which leaves room for keys and punctuation
_SHORTEST_BOUND, _LONGEST_BOUND = 20, 1000  # llama.cpp refuses a grammar with long repetitions

# Where a schema holds other schemas: by name, in a list, or alone.
_NAMED = ("properties", "patternProperties", "$defs", "definitions")
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE = ("items", "additionalProperties")

# The subset of JSON Schema that OpenAI's strict mode takes.
_STRICT_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "$ref", "$defs", "title", "description"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_STRICT_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uuid"}
_ANNOTATIONS = ("default", "examples", "deprecated", "readOnly", "writeOnly")
_BANNED_IN_LITERALS = re.compile(r'["\x00-\x1f]')


def closed(schema: Schema) -> Schema:
    """`schema` with no other properties allowed in the objects that list theirs."""

    def close(part: Schema) -> Schema:
        return {"additionalProperties": False, **part} if "properties" in part else part

    return _rewrite(schema, close)


def strict(schema: Schema) -> Schema | None:
    """`schema` as OpenAI's strict mode needs it, or None if that mode can't express it.

    Objects are closed, optional properties become required, and defaults are left out.

    Example:
        >>> strict({"type": "object", "properties": {"n": {"type": "integer", "default": 0}}})
        ... # doctest: +NORMALIZE_WHITESPACE
        {'additionalProperties': False, 'type': 'object', 'properties': {'n': {'type': 'integer'}},
         'required': ['n']}
    """

    def adapt(part: Schema) -> Schema:
        part = {key: value for key, value in part.items() if key not in _ANNOTATIONS}
        if "$ref" in part and len(part) > 1:  # a reference has to stand alone
            part["anyOf"] = [{"$ref": part.pop("$ref")}]
        if "properties" in part:
            part["required"] = list(part["properties"])
        return part

    adapted = _rewrite(closed(schema), adapt)
    fits = adapted.get("type") == "object" and all(map(_fits_strict_mode, _parts(adapted)))
    return adapted if fits else None


def bounded(schema: Schema, max_tokens: int) -> Schema:
    """`schema` with a length for each string and list that has none, to fit about `max_tokens`."""
    parts = _parts(schema)
    strings = sum(map(_is_unbounded_string, parts))
    if any(part.get("type") == "array" for part in parts):
        strings *= _ITEMS_IN_A_LIST
    share = _CHARACTERS_PER_TOKEN * max_tokens // max(strings, 1)
    characters = min(max(share, _SHORTEST_BOUND), _LONGEST_BOUND)

    def bound(part: Schema) -> Schema:
        if _is_unbounded_string(part):
            return part | {"maxLength": max(characters, part.get("minLength", 0))}
        if part.get("type") == "array" and "maxItems" not in part:
            return part | {"maxItems": max(_ITEMS_IN_A_LIST, part.get("minItems", 0))}
        return part

    return _rewrite(schema, bound)


def _is_unbounded_string(part: Schema) -> bool:
    limits = {"maxLength", "enum", "const", "pattern", "format"}
    return part.get("type") == "string" and limits.isdisjoint(part)


def _fits_strict_mode(part: Schema) -> bool:
    if not _STRICT_KEYWORDS.issuperset(part) or {"type", "enum", "anyOf", "$ref"}.isdisjoint(part):
        return False
    if part.get("type") == "object" and part.get("additionalProperties") is not False:
        return False  # a mapping with free keys
    if "format" in part and part["format"] not in _STRICT_FORMATS:
        return False
    literals = [*part.get("enum", ()), part.get("const"), *part.get("properties", ())]
    return not any(_BANNED_IN_LITERALS.search(str(literal)) for literal in literals)


def _rewrite(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy with `change` applied to the schema and each schema in it, but not to their data."""
    if not isinstance(schema, dict):  # true and false are schemas too
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in _NAMED:
            copy[key] = {name: _rewrite(part, change) for name, part in value.items()}
        elif key in _LISTED:
            copy[key] = [_rewrite(part, change) for part in value]
        elif key in _SINGLE:
            copy[key] = _rewrite(value, change)
    return change(copy)


def _parts(schema: Schema) -> list[Schema]:
    """The schema and each schema in it."""
    found: list[Schema] = []

    def collect(part: Schema) -> Schema:
        found.append(part)
        return part

    _rewrite(schema, collect)
    return found
