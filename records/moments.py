"""A moment that a user names, such as `--now`, on a log's clock."""

from datetime import date
from math import isfinite

import pandas as pd

from ..utils.errors import InputError
from .log import Log

Moment = str | date | float  # an ISO date or time, or epoch seconds


def epoch_seconds_of(moment: Moment, log: Log) -> float:
    """Epoch seconds. A time with no zone is in UTC, as in a log."""
    if log.clock == "order":
        raise InputError(f"{log.source}: the answers have no real times, so a time has no use.")
    try:
        if isinstance(moment, str | date):
            moment = pd.to_datetime(moment, format="ISO8601", utc=True).timestamp()
        if isfinite(moment):
            return float(moment)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{moment!r} is not a date. Write it as 2026-03-31.")
