"""A Q-matrix as a grid of ticks, with a row an exercise or a row a concept."""

import re
from collections.abc import Iterable

import numpy as np

from ..exercise import Exercise
from . import cells, marks
from .headers import SUMMARY, SUMMARY_OR_TOPIC
from .table import InputColumn, InputTable

_NOT_CONCEPTS = re.compile(
    r"points|marks?|max(imum)?(points|marks?|score)?|difficulty|weight|level|number|no"
)


def _is_tick(text: str) -> bool:
    return marks.is_yes(text) or text.casefold() == "x"


def _is_unticked(text: str) -> bool:
    return (
        cells.is_blank(text) or cells.number(text) == 0 or text.casefold() in ("false", "no", "n")
    )


def concept_columns(table: InputTable, taken: Iterable[InputColumn]) -> list[InputColumn]:
    """A wide Q-matrix's columns. One that is mostly ticks and gaps must hold nothing else."""
    taken, columns = list(taken), []
    for column in table.columns:
        aside = _NOT_CONCEPTS.fullmatch(column.key) or SUMMARY.fullmatch(column.header)
        if column in taken or (aside and not _is_concept_column(column)):
            continue
        other = column.where(lambda text: not (_is_tick(text) or _is_unticked(text)))
        if column.header and other.sum() < (~column.where(cells.is_blank)).sum() / 2:
            column.reject(
                other, f"is neither 1 nor 0. Correct it, or add --ignore {column.header!r}"
            )
            columns.append(column)
    return columns


def _is_concept_column(column: InputColumn) -> bool:
    """Whether a column such as Mean or Number is a concept: it has ticks, gaps and nothing else."""
    ticked, gaps = column.where(_is_tick), column.where(_is_unticked)
    return bool(
        SUMMARY_OR_TOPIC.fullmatch(column.key)
        and ticked.any()
        and gaps.any()
        and all(ticked | gaps)
    )


def ticked_concepts(table: InputTable, columns: list[InputColumn]) -> list[tuple[str, ...]]:
    grid = np.column_stack([column.where(_is_tick) for column in columns])
    names = np.array([column.header for column in columns], dtype=object)
    return [tuple(dict.fromkeys(names[row])) for row in grid]


def transposed_q_matrix(table: InputTable) -> list[Exercise]:
    names = np.array(cells.ids(table.columns[0]), dtype=object)
    columns = concept_columns(table, table.columns[:1])
    if not columns:
        raise table.missing("exercise")
    return [Exercise(c.header, tuple(dict.fromkeys(names[c.where(_is_tick)]))) for c in columns]
