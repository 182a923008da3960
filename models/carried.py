"""One student's tallies as they stand now, kept up answer by answer."""

from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from .evidence.feature_inputs import Columns
from .running_statistics import Tallies, Tally, advanced, initial
from .timeline import Chain


class Carried:
    """The tallies for each kind of entry in a chain, such as each concept, by its name."""

    def __init__(
        self, tallies: Sequence[Tally], chain: Chain, signals: Columns, latest: dict[str, int]
    ) -> None:
        """Carry on from the `latest` entry of each kind."""
        self._places, self._initial = _layout(tuple(tallies))
        ends = np.array(list(latest.values()), int)
        columns = [chain.running(rule, c, signals[name])[ends] for rule, name, c in tallies]
        rows = np.column_stack(columns).tolist()
        self.rows = {kind: array("d", row) for kind, row in zip(latest, rows, strict=True)}

    def add(self, kinds: Sequence[str], signals: Mapping[str, float]) -> None:
        for kind in kinds:
            pairs = zip(self._places, self.rows.get(kind, self._initial), strict=True)
            after = [advanced(rule, c, before, signals[name]) for (rule, name, c), before in pairs]
            self.rows[kind] = array("d", after)

    def of(self, kinds: Sequence[str]) -> Tallies:
        """What a query that concerns these kinds reads."""
        rows = [self.rows.get(kind, self._initial) for kind in kinds]
        if len(rows) == 1:
            return _Row(self._places, rows[0])
        return _Row(self._places, [sum(each) / len(rows) for each in zip(*rows, strict=True)])


class Noted(Tallies):
    """Lists the tallies that are read, to learn which ones to carry."""

    def __init__(self) -> None:
        self.tallies: list[Tally] = []

    def read(self, tally: Tally) -> Any:
        if tally not in self.tallies:
            self.tallies.append(tally)
        return 0.0


class _Row(Tallies):
    def __init__(self, places: dict[Tally, int], values: Sequence[float]) -> None:
        self._places, self._values = places, values

    def read(self, tally: Tally) -> Any:
        return self._values[self._places[tally]]


@cache  # so that followers share them
def _layout(tallies: tuple[Tally, ...]) -> tuple[dict[Tally, int], Sequence[float]]:
    """Each tally's place in a row, and the row of no answers."""
    places = {tally: place for place, tally in enumerate(tallies)}
    return places, [initial(rule, constant) for rule, _, constant in tallies]
