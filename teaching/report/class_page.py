"""The report's HTML page, and the data that its scripts draw."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...models.mastery.tag_test import NO_USE
from ...models.sittings import occasions
from ...records import Log
from ...utils.progress import progress
from ..calibration import HeldOutAccuracy
from ..class_analysis import ClassAnalysis
from ..classwork import group_means, last_positions
from ..item_analysis import ItemAnalysis
from ..period_change import format_day
from ..significance import MIN_STUDENTS
from .handouts import handout
from .names import labels
from .next_steps import NextSteps
from .student_pages import StudentPages, percentages
from .templating import packed, render, scripts

_LEVELS = ["good", "fair", "fail", "unknown"]
_MAX_TOPICS = 100  # in the map of mastery
_MAX_EXERCISES = 60  # for there to be a map of scores
_MAX_ROWS = 500  # in the table of exercises


@dataclass(frozen=True, eq=False)
class ClassPage:
    """Renders the report. `state` and `track` are the `KnowledgeFilter`'s tables of `log`."""

    log: Log
    state: pd.DataFrame
    track: pd.DataFrame
    analysis: ClassAnalysis
    next_steps: list[NextSteps]

    @cached_property
    def names(self) -> dict[str, str]:
        return labels(self.log)

    @cached_property
    def handouts(self) -> dict[str, str]:
        """The HTML of each student's handout, by their id."""
        levels, states = self.analysis.tells_apart, self.state.groupby("student", sort=False)
        return {
            str(student): handout(
                self.names[str(student)],
                self.log.of_students([code]),
                state,
                [each.exercise for each in self.next_steps[code].practice],
                levels,
            )
            for code, (student, state) in enumerate(progress(states, "Writing handouts"))
        }

    def html(self, accuracy: HeldOutAccuracy, **about: Any) -> str:
        log, dated = self.log, self.log.time[~np.isnan(self.log.time)]
        dates = (
            [format_day(dated.min()), format_day(dated.max())]
            if log.clock != "order" and len(dated)
            else []
        )
        return render(
            "report.html",
            **about,
            **scripts(),
            analysis=self.analysis,
            accuracy=accuracy,
            students={s: (code, name) for code, (s, name) in enumerate(self.names.items())},
            exercises={each.id: (code, each) for code, each in enumerate(log.bank)},
            answers=len(log),
            dates=list(dict.fromkeys(dates)),
            pass_mark=log.reading.pass_mark,
            blanks=Counter({s: log.reading.blanks.get(s, 0) for s in log.students}).most_common(),
            credits=log.reading.credits,
            tagged=any(concept.tagged for concept in log.bank.concepts),
            one_occasion=occasions(log)[-1] + 1 == len(log.students),
            no_use=NO_USE,
            fewest=MIN_STUDENTS,
            rows=self._rows(),
            data=self._data(),
            pages=list(progress(self._pages(), "Writing pages", len(log.students))),
        )

    def _rows(self) -> list[ItemAnalysis]:
        """The most answered exercises, with flagged ones first and then the hardest."""

        def unflagged(each: ItemAnalysis) -> bool:
            return not (each.wrong_key or each.no_improvement)

        kept = sorted(self.analysis.exercises, key=lambda each: (unflagged(each), -each.students))
        return sorted(
            kept[:_MAX_ROWS],
            key=lambda each: (unflagged(each), each.students < MIN_STUDENTS, round(each.score, 9)),
        )

    def _data(self) -> dict[str, Any]:
        """What the class's maps need, and what the students' pages share."""
        log, bank = self.log, self.log.bank
        topic = self.state["concept"].map(bank.concept_codes).to_numpy()
        common = np.argsort(-np.bincount(topic), kind="stable")[:_MAX_TOPICS]
        results = {bank.concept_codes[each.topic]: each.score for each in self.analysis.topics}
        return {
            "names": list(self.names.values()),
            "overall": percentages(group_means(log.student, log.credit, len(log.students))),
            "topics": [concept.name for concept in bank.concepts],
            "mapTopics": [[t, round(100 * s)] for t, s in results.items() if t in common],
            "exercises": [[each.id, each.text, each.quiz] for each in bank],
            "states": packed(list(self._states(topic))),
            "scores": self._scores(),
            "levels": [each.title() for each in _LEVELS[:-1]]
            if self.analysis.tells_apart
            else None,
            "passMark": round(100 * (log.reading.pass_mark or 0)),
        }

    def _states(self, topic: np.ndarray) -> Iterator[list[list[int]]]:
        """By student: topic, answers, score, mastery, low, high, too early, and any level."""
        state = self.state
        columns = [topic, state["answers"]]
        columns += [percentages(state[name]) for name in ("score", "mastery", "low", "high")]
        levels = state["level"].map(_LEVELS.index)
        too_early = levels == _LEVELS.index("unknown")
        columns += [too_early, levels] if self.analysis.tells_apart else [too_early]
        starts = np.flatnonzero(state["student"].ne(state["student"].shift()))
        return (part.tolist() for part in np.split(np.array(columns), starts[1:], axis=1))

    def _scores(self) -> dict[str, Any] | None:
        """With few exercises, each student's latest score on each; -1 for none."""
        log = self.log
        asked, column = np.unique(log.exercise, return_inverse=True)
        if len(asked) > _MAX_EXERCISES:
            return None
        cells = log.student.astype(np.int64) * len(asked) + column
        latest = last_positions(cells, len(log.students) * len(asked))
        scores = np.append(percentages(log.credit), -1)[latest].reshape(-1, len(asked))
        return {"exercises": asked.tolist(), "rows": scores.tolist()}

    def _pages(self) -> Iterator[str]:
        pages = StudentPages(self.log, self.track, self.state, self.analysis.tells_apart)
        for code, page in enumerate(self.handouts.values()):
            yield packed(pages.page(code, self.next_steps[code]) | {"handout": page})
