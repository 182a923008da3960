"""Groups of students with the same profile of topics, or with the same misconception."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..models.misconceptions import errors_in
from ..records import Log
from ..utils.arrays import Ints

_FEWEST = 3  # students in a group
_LARGEST_SHARE = 0.75  # of the class; a gap that more have is for reteaching
_MOST_PROFILES = 300  # the commonest, which a group may form around
_CLOSE = 0.75  # the least share of a student's gaps that make a profile theirs
_MOST = 0.75  # the share of a group who must be good at a topic, for it to be their strength


@dataclass(frozen=True)
class StudentGroup:
    """Students who are all rated fail on `topic`, and on each topic of `also`.

    `score` is their mean on `topic`, and `usual` the class's on the same exercises. Most of them
    are rated good on each of `strengths`.
    """

    topic: str
    students: list[str]
    score: float
    usual: float
    also: list[str]
    strengths: list[str]


@dataclass(frozen=True)
class SharedError:
    """A misconception, with the numbers of the answers that show it for each student's id."""

    name: str
    students: dict[str, list[int]]


def shared_errors(log: Log) -> list[SharedError]:
    """Each misconception that a student has, the commonest first."""
    found: dict[str, SharedError] = {}
    for code, student in enumerate(log.students):
        for each in errors_in(log, code):
            shared = found.setdefault(each.name.casefold(), SharedError(each.name, {}))
            shared.students[str(student)] = list(each.records)
    return sorted(found.values(), key=lambda each: (-len(each.students), each.name))


def profile_groups(table: pd.DataFrame) -> list[StudentGroup]:
    """The groups, largest first, from `TopicAnalysis.table`. Nobody is in two."""
    largest = _LARGEST_SHARE * table["student"].nunique()
    failed = table[table["level"] == "fail"]
    failed = failed[failed.groupby("concept")["student"].transform("size") <= largest]
    if failed.empty:
        return []
    student, students = pd.factorize(failed["student"])
    topic, topics = pd.factorize(failed["concept"], sort=True)
    gaps = sparse.csr_array((np.ones(len(failed)), (student, topic)))
    groups = [
        _described(table[table["student"].isin(students[members])], topics[shared].tolist())
        for shared, members in _partition(gaps)
    ]
    return sorted(groups, key=lambda group: -len(group.students))


def _partition(gaps: sparse.csr_array) -> list[tuple[Ints, Ints]]:
    """Each group's topics and students, from a matrix of students by the topics that they lack.

    Groups form around the commonest profiles, of the students who have those gaps and few others.
    Anyone else joins the fullest profile that they have. The rest are grouped by one shared gap.
    """
    own = [tuple(sorted(each)) for each in np.split(gaps.indices, gaps.indptr[1:-1])]
    common = pd.Series(sorted(own)).value_counts().index[:_MOST_PROFILES]
    profiles = [np.array(each) for each in (*common, *np.unique(gaps.indices)[:, None])]
    sizes, group_of = np.array(list(map(len, profiles))), np.full(len(own), -1)
    places = np.concatenate(profiles), np.repeat(np.arange(len(profiles)), sizes)
    overlap = sparse.coo_array(gaps @ sparse.csr_array((np.ones(sizes.sum()), places)))
    has_all = overlap.data == sizes[overlap.col]
    student, profile = overlap.row[has_all], overlap.col[has_all]

    def form_groups(pairs: np.ndarray) -> None:
        while (free := pairs & (group_of[student] < 0)).any():
            counts = np.bincount(profile[free])
            if counts.max() < _FEWEST:
                return
            group_of[student[free & (profile == counts.argmax())]] = counts.argmax()

    form_groups(sizes[profile] >= _CLOSE * np.diff(gaps.indptr)[student])
    for formed in sorted(set(group_of.tolist()) - {-1}, key=lambda each: (-sizes[each], each)):
        group_of[student[(profile == formed) & (group_of[student] < 0)]] = formed
    form_groups(sizes[profile] == 1)
    return [
        (profiles[each], np.flatnonzero(group_of == each))
        for each in np.unique(group_of)
        if each >= 0
    ]


def _described(rows: pd.DataFrame, gaps: list[str]) -> StudentGroup:
    """From the members' rows. The gap that has most answers behind it leads."""
    students = rows["student"].unique().tolist()
    means = rows.groupby("concept")[["score", "usual", "answers"]].mean().round(9)
    topic, *also = means.loc[gaps].sort_values("answers", ascending=False, kind="stable").index
    good = rows["concept"][rows["level"] == "good"].value_counts().sort_index()
    strengths = good[good >= _MOST * len(students)].sort_values(ascending=False, kind="stable")
    score, usual = (float(means[column][topic]) for column in ("score", "usual"))
    return StudentGroup(topic, students, score, usual, also, strengths.index.tolist())
