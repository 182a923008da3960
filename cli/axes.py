"""Options that take a comma list, each of which is an axis of `whykt compare`."""

import re
from copy import copy
from dataclasses import field, fields, make_dataclass
from itertools import product
from typing import Annotated, Any, TypeVar, cast, get_args

import typer

from ..utils.specs import split_settings

T = TypeVar("T")

_ALL = ("shots", "cohort", "sample", "max_targets")  # where "all" is a level
_DEFAULT = ("select", "mode", "prompts", "graph")  # where "default" is a level
_WITH_SETTINGS = ("select", "model")
_VALUE = re.compile(r"(?i)[-+]?[\d.]+(e[-+]?\d+)?|true|false")  # which no name can be


def listed(group: type[T], *only: str) -> type[T]:
    """`group`, with its numbers and names (or `only` these) taken as text, to split later."""
    changed, kinds = [], {}
    for part in fields(cast(Any, group)):
        hint, option = get_args(part.type)
        if hint is not bool and part.name != "chroma" and (part.name in only or not only):
            kinds[part.name] = get_args(hint)[0]
            option = copy(option)
            option.metavar = "A,B"
            changed.append((part.name, Annotated[str | None, option], field(default=None)))
    return make_dataclass(group.__name__, changed, bases=(group,), namespace={"kinds": kinds})


def axes(group: Any) -> dict[str, Any]:
    """The levels of each option that was given to a `listed` group."""
    given = {name: getattr(group, name) for name in group.kinds}
    return {
        name: [_level(name, word, group.kinds[name]) for word in _words(name, text)]
        for name, text in given.items()
        if text is not None
    }


def _words(name: str, text: str) -> list[str]:
    """The levels in a comma list. A selector's or a model's setting may have a list of its own.

    Example:
        >>> _words("model", "irt,dkt:width=32,64,dropout=0")
        ['irt', 'dkt:width=32:dropout=0', 'dkt:width=64:dropout=0']
    """
    specs: list[list[list[str]]] = []  # for each name, the alternatives for each of its parts
    for word in map(str.strip, text.split(",")):
        last = specs[-1] if specs and name in _WITH_SETTINGS else [[]]
        if len(last) > 1 and _VALUE.fullmatch(word):
            last[-1].append(f"{last[-1][0].partition('=')[0]}={word}")
        elif len(last) > 1 and re.match(r"\w+=", word):
            last += [[each] for each in word.split(":")]
        else:
            head, settings = split_settings(word) if name in _WITH_SETTINGS else (word, {})
            specs.append([[head], *(["=".join(each)] for each in settings.items())])
    return [":".join(parts) for spec in specs for parts in product(*spec)]


def _level(name: str, word: str, kind: type) -> Any:
    if (word == "all" and name in _ALL) or (word == "default" and name in _DEFAULT):
        return None
    try:
        if word:
            return kind(word)
    except ValueError:
        pass
    wanted = {int: "a whole number", float: "a number"}.get(kind, "a name")
    raise typer.BadParameter(f"{word!r} is not {wanted}.", param_hint=f"--{name.replace('_', '-')}")
