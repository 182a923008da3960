"""Options that take a comma list, each of which is an axis of `whykt compare`."""

from copy import copy
from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any, TypeVar, cast, get_args

import typer

T = TypeVar("T")

_ALL = ("shots", "cohort", "sample", "max_targets")  # where "all" is a level
_DEFAULT = ("select", "mode", "prompts", "graph")  # where "default" is a level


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
        name: [_level(name, word.strip(), group.kinds[name]) for word in text.split(",")]
        for name, text in given.items()
        if text is not None
    }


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


def as_typed(name: str, value: Any) -> Any:
    """The text that `axes` would read as this value."""
    if not isinstance(value, list):
        return value if isinstance(value, bool) else str(value)
    blank = "all" if name in _ALL else "none" if name == "llm" else "default"
    return ",".join(blank if each is None else str(each) for each in value)
