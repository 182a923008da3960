"""Topic by topic: how the class did, what to reteach, and who shares a gap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.knowledge import GOOD
from ..models.vocabulary import tags_of
from ..records.arrays import Mask
from .classwork import attempts, means
from .significance import FEWEST_STUDENTS, STRICT, USUAL, Chance, likely_low, t_deviates

RETEACH = 0.6  # a class's score
THIN = 3  # fewer answers than this are thin evidence
_SMALLEST_GROUP, _SAME_GROUP = 3, 0.75


@dataclass(frozen=True)
class TopicResult:
    """`score` is the mean over students, on their latest attempt at each exercise."""

    topic: str
    score: float
    students: int
    exercises: int
    reteach: bool


@dataclass(frozen=True)
class Group:
    """Students with a gap in `topic`. Most who have a gap in one of `also` are among them."""

    topic: str
    students: list[str]
    score: float
    usual: float
    also: list[str]


class Topics:
    """`table` is the filter's state, with the class's score on the same answers beside it."""

    def __init__(self, chance: Chance, state: pd.DataFrame) -> None:
        self._chance, log = chance, chance.log
        self._names = [concept.name for concept in log.bank.concepts]
        self._row, self._topic = row, topic = tags_of(log.bank, log.exercise)
        keys = chance.student[row].astype(np.int64) * len(self._names) + topic
        pairs, self._pair = np.unique(keys, return_inverse=True)
        self._topic_of_pair = pairs % len(self._names)
        self.table = state.assign(
            usual=means(self._pair, chance.usual[row], len(pairs)),
            deviate=chance.against_class(row, self._pair, len(pairs)),
        )

    def dividing(self) -> list[str]:
        """The topics on which students can be told apart."""
        order = np.argsort(self._topic, kind="stable")
        rows = np.split(self._row[order], np.cumsum(np.bincount(self._topic))[:-1])
        tagged = [t for t, concept in enumerate(self._chance.log.bank.concepts) if concept.tagged]
        level = STRICT / max(len(tagged), 1)
        tested = (t for t in tagged if t < len(rows) and len(rows[t]))
        return [self._names[t] for t in tested if self._chance.students_differ(rows[t], level)]

    def results(self, doubted: Mask) -> list[TopicResult]:
        """From the lowest score, with thin topics last. The `doubted` exercises are left out."""
        log, size = self._chance.log, len(self._names)
        kept = ((attempts(log)[1] == 0) & ~doubted[log.exercise])[self._row]
        own = means(self._pair[kept], self._chance.score[self._row[kept]], len(self.table))
        topic, own = self._topic_of_pair[~np.isnan(own)], own[~np.isnan(own)]
        students, score = np.bincount(topic, minlength=size), means(topic, own, size)
        deviates = t_deviates(score - GOOD, means(topic, (own - score[topic]) ** 2, size), students)
        low = likely_low(deviates, students >= FEWEST_STUDENTS, USUAL) & (score < RETEACH)
        asked = np.unique(log.exercise[self._row[kept]])
        exercises = np.bincount(tags_of(log.bank, asked)[1], minlength=size)
        columns = [each.tolist() for each in (score, students, exercises, low)]
        return [
            TopicResult(self._names[t], *(each[t] for each in columns))
            for t in np.lexsort((score.round(9), exercises < THIN)).tolist()
            if students[t]
        ]

    def groups(self, topics: set[str]) -> list[Group]:
        """On these topics, from the largest: those rated fail, surely not good, and behind."""
        table = self.table[self.table["concept"].isin(topics)]
        gap = (table["level"] == "fail") & (table["high"] < GOOD) & (table["answers"] >= THIN)
        behind = table[gap & (table["deviate"] < -1)].groupby("concept")
        found: list[Group] = []
        for topic, rows in sorted(behind, key=lambda pair: -len(pair[1])):
            if len(rows) < _SMALLEST_GROUP:
                break
            members = set(rows["student"])
            if same := next((each for each in found if _overlap(members, each)), None):
                same.also.append(str(topic))
            else:
                scores = float(rows["score"].mean()), float(rows["usual"].mean())
                found.append(Group(str(topic), rows["student"].tolist(), *scores, []))
        return found


def _overlap(members: set[str], group: Group) -> bool:
    return len(members.intersection(group.students)) >= _SAME_GROUP * len(members)
