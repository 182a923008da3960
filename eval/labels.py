"""Words for the rows of a comparison, shared by its tables and plots."""

from collections.abc import Sequence
from typing import Any

Entry = dict[str, Any]  # a row of `Comparison.rows`

SETTINGS = (
    *("task", "model", "llm", "recipe", "select", "shots", "mode", "prompts", "language", "peers"),
    *("temperature", "embedder", "cohort", "seed"),
    *("protocol", "folds", "sample", "repeats", "max_targets"),
)
_NONE_IS_ALL = ("shots", "cohort", "sample", "max_targets")
_NO_SHOTS = ("majority", "exercise-mean")
_ALWAYS = ("model", "llm", "select", "shots")  # shown if any row has one


def setting(row: Entry, name: str) -> str:
    if row[name] is not None:
        return str(row[name])
    blind = row["kind"] == "external" or (name == "shots" and row["model"] in _NO_SHOTS)
    return "all" if name in _NONE_IS_ALL and not blind else ""


def telling(rows: Sequence[Entry], always: Sequence[str] = _ALWAYS) -> list[str]:
    """The settings that tell these rows apart."""
    return [
        name
        for name in SETTINGS
        if len({setting(row, name) for row in rows} - {""}) > 1
        or (name in always and any(row[name] is not None for row in rows))
    ]


def label(row: Entry, names: Sequence[str]) -> str:
    """Such as "evidence, random, shots 8"."""
    bare = ("task", "model", "llm", "recipe", "select", "mode", "prompts", "language")
    shown = ((name, setting(row, name)) for name in names)
    return ", ".join(text if name in bare else f"{name} {text}" for name, text in shown if text)


def verdict(row: Entry) -> str:
    """How a row stands against its reference, and what qualifies that."""
    if not row["answers"]:
        return "not run"
    if row["row"] == row["against"]:
        standing = "reference"
    elif row["significant"] is None:
        standing = "undefined" if row["difference"] is None else "too few"
    elif row["significant"]:
        better = (row["difference"] < 0) == row["lower_is_better"]
        standing = "better" if better else "worse"
    else:
        standing = "undecided"
    partial = row["partial"] and f"partial ({row['answers']:,} of {row['targets']:,})"
    twin = row["same_shots_as"] and f"same shots as {row['same_shots_as']}"
    return ", ".join(filter(None, (standing, partial, twin, *flags(row))))


def flags(row: Entry) -> list[str]:
    """What marks a row's model as weak."""
    said = {"below baseline": row["below_baseline"], "fit stopped": row["fit_stopped"]}
    return [flag for flag, applies in said.items() if applies]


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def with_interval(value: float | None, interval: Sequence[float] | None, form: str = ".3f") -> str:
    ends = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    return number(value, form) + ends
