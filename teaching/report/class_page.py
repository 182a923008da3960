"""The report's HTML page, and the data that its scripts draw."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...models.mastery.tag_test import NO_USE
from ...models.sittings import occasions
from ...records import Log
from ...utils.arrays import Mask
from ...utils.progress import progress
from ..calibration import HeldOutAccuracy
from ..class_analysis import ClassAnalysis
from ..classwork import class_scores, group_means, latest_attempts, with_latest_scores
from ..item_analysis import ItemAnalysis
from ..period_change import format_day
from ..significance import MIN_STUDENTS
from .formulas import typeset
from .handouts import handout_bodies
from .headings import abbreviations, exercise_headings
from .names import labels
from .next_steps import NextSteps
from .partial_credit import has_partial_credit
from .student_pages import StudentPages
from .templating import packed, percentage, percentages, render, scripts

_LEVELS = ["good", "fair", "fail", "unknown"]
_MAX_TOPICS = 100  # in the map of mastery
_MAX_EXERCISES = 60  # for there to be a map of scores
_MAX_ROWS = 500  # in the table of exercises
_LONG_TEXT, _SHORT_TEXT = 200, 130  # a text longer than the first is folded to the second
_TOPIC_HEADING = 44  # characters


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
        practice = [[each.exercise for each in own.practice] for own in self.next_steps]
        names, levels = list(self.names.values()), self.analysis.tells_apart
        bodies = handout_bodies(self.log, self._scored_state, names, practice, levels)
        return dict(zip(self.names, progress(bodies, "Writing handouts", len(names)), strict=True))

    @cached_property
    def _latest(self) -> Mask:
        return latest_attempts(self.log)

    @cached_property
    def _scored_state(self) -> pd.DataFrame:
        return with_latest_scores(self.state, self.log)

    def html(
        self,
        accuracy: HeldOutAccuracy,
        *,
        hidden: bool,
        app: str | None = None,
        corrections: Sequence[tuple[str, str, str]] = (),
        **about: Any,
    ) -> str:
        """The whole page.

        Args:
            accuracy: How well the model predicts this class.
            hidden: Whether the names are hidden. The page then holds no id, has no link to the
                app, and lists no corrections, as those name students.
            app: The address of the class in the app, ending in a slash, for the page to link to.
            corrections: A student's name, a topic and a level, for each level that was corrected.
            about: The other values of the template, such as `title`.
        """
        if hidden:
            app, corrections = None, ()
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
            hidden=hidden,
            app=app,
            corrections=corrections,
            retaken=not self._latest.all(),
            partial_credit=has_partial_credit(log),
            wording=_wording,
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
            data=self._data() | {"ids": None if hidden else list(self.names), "app": app},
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
        log, bank, latest = self.log, self.log.bank, self._latest
        topic = self.state["concept"].map(bank.concept_codes).to_numpy()
        common = np.argsort(-np.bincount(topic), kind="stable")[:_MAX_TOPICS]
        results = {bank.concept_codes[each.topic]: each.score for each in self.analysis.topics}
        overall = group_means(log.student[latest], log.credit[latest], len(log.students))
        topics = [concept.name for concept in bank.concepts]
        headings = abbreviations(topics, _TOPIC_HEADING)
        shown = {each.exercise.id for own in self.next_steps for each in own.practice}
        shown |= {each.exercise for each in self.analysis.exercises}
        return {
            "names": list(self.names.values()),
            "overall": percentages(overall),
            "topics": topics,
            "topicHeadings": [headings[name] for name in topics],
            "mapTopics": [[t, percentage(s)] for t, s in results.items() if t in common],
            "exercises": [
                [each.id, *_wording(each.text if each.id in shown else "")] for each in bank
            ],
            "states": packed(list(self._states(topic))),
            "scores": self._scores(),
            "levels": [each.title() for each in _LEVELS[:-1]]
            if self.analysis.tells_apart
            else None,
            "partialCredit": has_partial_credit(log),
            "passMark": round(100 * (log.reading.pass_mark or 0)),
        }

    def _states(self, topic: np.ndarray) -> Iterator[list[list[int]]]:
        """By student: topic, exercises, score, mastery, low, high, too early, and any level."""
        state = self._scored_state
        columns = [topic, state["exercises"]]
        columns += [percentages(state[name]) for name in ("score", "mastery", "low", "high")]
        levels = state["level"].map(_LEVELS.index)
        too_early = levels == _LEVELS.index("unknown")
        columns += [too_early, levels] if self.analysis.tells_apart else [too_early]
        starts = np.flatnonzero(state["student"].ne(state["student"].shift()))
        return (part.tolist() for part in np.split(np.array(columns), starts[1:], axis=1))

    def _scores(self) -> dict[str, Any] | None:
        """With few exercises, each student's latest score on each; -1 for none."""
        log, latest = self.log, self._latest
        asked, column = np.unique(log.exercise[latest], return_inverse=True)
        if len(asked) > _MAX_EXERCISES:
            return None
        scores = np.full((len(log.students), len(asked)), -1)
        scores[log.student[latest], column] = percentages(log.credit[latest])
        return {
            "exercises": asked.tolist(),
            "headings": exercise_headings([log.bank[code] for code in asked]),
            "means": percentages(class_scores(log, latest)[asked]),
            "rows": scores.tolist(),
        }

    def _pages(self) -> Iterator[str]:
        pages = StudentPages(self.log, self.track, self.state, self.analysis.tells_apart)
        for code, page in enumerate(self.handouts.values()):
            yield packed(pages.page(code, self.next_steps[code]) | {"handout": page})


def _wording(text: str) -> tuple[str, str | None]:
    """The HTML of an exercise's text and, if that is long, of its start."""
    whole = typeset(text)
    return whole, typeset(text, _SHORT_TEXT) if typeset(text, _LONG_TEXT) != whole else None
