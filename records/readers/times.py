"""A time column as epoch seconds, or as numbers that only give an order."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ...utils.arrays import Floats
from ..read_summary import ReadNote
from .arrow import blank_cells, try_cast
from .cells import is_blank, number, numbers, plain_numbers
from .formats import join_columns
from .headers import LOG
from .marks import is_verdict
from .table import InputColumn, InputTable

EPOCH = (3e8, 5e9)  # seconds: 1979 to 2128
_SERIAL = (32_874, 54_789)  # a spreadsheet's days: 1990 to 2050
_SERIAL_1970 = 25_569
_SWAPPABLE = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d{2})\b,?(.*)$"
_CHINESE = r"^(\d{4})年(\d+)月(\d+)日 ?"
_TIME_OF_DAY = re.compile(r"(?i)\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?")
_COMPACT = (19_900_101, 20_501_231)  # the same years, as in 20260314
# The lenient parser follows POSIX, in which GMT+1 lies west of Greenwich.
_OFFSET = r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*\))?$"
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "BST": 1, "AEST": 10, "AEDT": 11}
_HAS_YEAR = r"\d{4}|\d-[A-Za-z]{3}-\d\d"


@dataclass(frozen=True)
class ParsedTimes:
    """A time column, with NaN for blanks. The values are epoch seconds if `dated`.

    `swapped` is the other reading where day and month could change places.
    """

    values: Floats
    dated: bool
    swapped: Floats | None = None
    ambiguous_date: str = ""  # the first such cell


def read_times(column: InputColumn, order: str | None) -> ParsedTimes:
    """`order` is dmy or mdy, if the user has said. Dates with no zone are taken as UTC."""
    values = plain_numbers(column)
    if values is not None and not np.isinf(values).any():
        return _from_numbers(values, column)
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        if (cast := try_cast(column.data, kind)) is not None:
            return ParsedTimes(cast.cast(pa.int64()).to_numpy() / 1e6, dated=True)
    if all(is_blank(text) or number(text) == number(text) for text in column.distinct[1]):
        return _from_numbers(numbers(column), column)
    return _from_dates(column, order)


def with_one_time(table: InputTable, named: Collection[str]) -> InputTable:
    """Join a date column to its time of day, and set aside columns that only sound like times."""

    def without(column: InputColumn, why: str) -> InputTable:
        table.notes.append(ReadNote(table.source, f"set aside {column.header!r}, which {why}"))
        return with_one_time(table.select([c for c in table.columns if c is not column]), named)

    for column in table.columns:
        flag = column.key in ("completed", "submitted") and column.key not in named
        if flag and all(map(is_verdict, filter(None, column.distinct[1]))):
            return without(column, "holds no times")
    time = table.find("time")
    date = time and table.find(f"date {LOG['time']}", [time])
    if not (time and date) or blank_cells(date.data).all():
        return table
    values = plain_numbers(time)
    if values is not None and not _from_numbers(values, time).dated and "time" not in named:
        fix = "If they are time taken, give --columns duration=time"
        return without(time, f"holds plain numbers beside {date.header!r}. {fix}")
    if date.key != "date" or not any(map(_TIME_OF_DAY.fullmatch, time.distinct[1])):
        return table
    both = InputColumn(table, time.header, join_columns(date, time, " "))
    return table.select([both if c is time else c for c in table.columns if c is not date])


def epoch_seconds(values: Floats) -> Floats | None:
    """The values in seconds, if each is an epoch time in s, ms, µs or ns."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not EPOCH[0] <= low <= high:
        return None
    if high <= EPOCH[1]:
        return values
    unit = 1000.0 ** np.searchsorted(EPOCH[1] * np.array([1, 1e3, 1e6]), low)
    if high > EPOCH[1] * unit:  # units are mixed
        unit = 1000.0 ** np.searchsorted(EPOCH[1] * np.array([1, 1e3, 1e6]), values)
    seconds = values / unit
    return None if ((seconds < EPOCH[0]) | (seconds > EPOCH[1])).any() else seconds


def _from_numbers(values: Floats, column: InputColumn) -> ParsedTimes:
    if (seconds := epoch_seconds(values)) is not None:
        return ParsedTimes(seconds, dated=True)
    if not ((values < _SERIAL[0]) | (values > _SERIAL[1])).any() and (
        "date" in column.key or (values % 1 > 0).any()
    ):
        return ParsedTimes(np.rint((values - _SERIAL_1970) * 86_400), dated=True)
    if "date" in column.key and not ((values < _COMPACT[0]) | (values > _COMPACT[1])).any():
        return _from_dates(column, "dmy")
    return ParsedTimes(values, dated=False)


def _from_dates(column: InputColumn, order: str | None) -> ParsedTimes:
    codes, values = column.distinct
    texts = pd.Series(values, dtype=str).str.replace(_CHINESE, r"\1-\2-\3 ", regex=True).str.strip()
    texts = texts.str.replace(_OFFSET, r"\1", regex=True)
    for zone, hours in _ZONES.items():
        texts = texts.str.replace(f" {zone}", f" {hours:+03}:00", regex=False)
    filled = ~column.where(is_blank)
    swappable = texts.str.match(_SWAPPABLE).to_numpy()
    if not order and not swappable.any():
        order = "dmy"
    if not order and all("." in text[:3] for text in texts[swappable]):
        order = "dmy"  # nobody writes the month first with dots
    readings = {each: _parse(texts, each)[codes] for each in ([order] if order else ["dmy", "mdy"])}
    failures = {each: np.isnan(seconds) & filled for each, seconds in readings.items()}
    best = min(readings, key=lambda each: failures[each].sum())
    cause = "is not a date like the others, or like 2026-09-30 14:05. Correct it"
    column.reject(
        failures[best], f"{cause}, or keep the file's order with --ignore {column.header!r}"
    )
    for each, other in readings.items():
        differs = filled & (other != readings[best])
        if differs.any() and not failures[each].any():
            return ParsedTimes(readings[best], True, other, column.cell(differs.argmax()))
    return ParsedTimes(readings[best], dated=True)


def _parse(texts: pd.Series, order: str) -> Floats:
    """NaN for a text that is no date. Each is first rewritten with its year in front."""
    layout = r"\3-\2-\1\4" if order == "dmy" else r"\3-\1-\2\4"
    texts = texts.str.replace(_SWAPPABLE, layout, regex=True)
    texts = texts.str.replace(r"^(\d\d-\d\d?-\d\d?)\b", r"20\1", regex=True)
    texts = texts.where(texts.str.contains(_HAS_YEAR) & (texts.str.len() > 7))
    seconds = _seconds(texts, "ISO8601")
    # The lenient parser would put a month above 12 in the day's place.
    impossible = texts.str.match(r"\d{4}[/.-](1[3-9]|[2-9]\d)", na=True).to_numpy()
    rest = np.isnan(seconds) & ~impossible
    seconds[rest] = _seconds(texts[rest], "mixed")
    return seconds


def _seconds(texts: pd.Series, form: str) -> Floats:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(texts, format=form, utc=True, errors="coerce").dt.as_unit("us")
    microseconds = dates.dt.tz_localize(None).to_numpy().astype(np.int64)
    return np.where(dates.isna(), np.nan, microseconds / 1e6)
