"""ProgSnap2's main table: from events to submissions, each with its score and verdicts."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...utils.errors import InputError
from ..read_summary import ReadNote
from ..verdicts import Verdicts, normalise_verdict, write_verdicts
from .arrow import blank_cells, to_arrow
from .cells import is_blank, number
from .headers import LOG
from .table import InputTable

SIGNATURE = "subjectid eventtype"
ROLES = {
    "student": "subjectid",
    "exercise": "problemid assignmentid",
    "correct": "correct",
    "score": "score",
    "concepts": f"{LOG['concepts']} assignmentid",
    "time": "servertimestamp clienttimestamp timestamp",
    "order": "order",
    "attempt": "eventid attempt",
    "response": "code",
    "tests": "tests",
}
_SUBMISSIONS = ("Submit", "Run.Program", "Run.Test")  # the best first
_KINDS = (*_SUBMISSIONS, "Compile", "Compile.Error")
_DEPTH = 8  # how many parents are followed, which also ends a cycle
_OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_LOCAL = re.compile(r".*[T ][\d:.]+")


class _ProgSnapEvent(NamedTuple):
    """One row of the main table. Each text field is named after its column's header key."""

    row: int
    eventtype: str
    subjectid: str
    problemid: str
    eventid: str
    parenteventid: str
    executionid: str
    codestateid: str
    testid: str
    executionresult: str
    compileresult: str
    score: str
    correct: str

    @property
    def program(self) -> tuple[str, str, str]:
        return self.subjectid, self.problemid, self.codestateid


@dataclass
class _SubmissionResult:
    """What the events of one submission say."""

    score: str = ""
    broken: bool = False
    tests: dict[str, str] = field(default_factory=dict)

    def add(self, event: _ProgSnapEvent) -> None:
        self.broken |= event.eventtype == "Compile.Error" or event.compileresult == "Error"
        if event.eventtype != "Run.Test":
            self.score = self.score or event.score
        elif event.executionresult or event.score:
            words = event.executionresult or str(number(event.score) >= 1)
            self.tests[event.testid or str(len(self.tests) + 1)] = normalise_verdict(words)

    @property
    def verdicts(self) -> Verdicts:
        """The verdicts. A compile error is ignored if a test passed or credit was given."""
        ran = Verdicts(tests=tuple(self.tests.items()))
        failed = self.broken and not ran.share and not number(self.score) > 0
        return Verdicts(compiled=False) if failed else ran


def submissions(table: InputTable) -> InputTable:
    """The table with a row a submission. One that already has `tests` is left as it is."""
    if table.has("tests"):
        return table
    table = _relevant_events(table)
    problems: dict[str, list[_ProgSnapEvent]] = defaultdict(list)
    for event in (events := _events(table)):
        problems[event.problemid].append(event)
    graded = {row: each for own in problems.values() for row, each in _graded(own).items()}
    if not graded:
        cause = "no Submit, Run.Program or Run.Test event has a Score or a test's result"
        raise InputError(f"{table.source}: {cause}.")
    if ungraded := sorted(problems.keys() - {events[row].problemid for row in graded}):
        what = f"set aside problems that are never graded, such as {ungraded[0]!r}"
        table.notes.append(ReadNote(table.source, what, len(ungraded)))
    rows = sorted(graded)
    table = _with_utc_offsets(
        table.select([c for c in table.columns if c.key != "score"]).reordered(rows)
    )
    table = table.added("Score", to_arrow([graded[row].score for row in rows]))
    return table.added("tests", to_arrow([write_verdicts(graded[row].verdicts) for row in rows]))


def _relevant_events(table: InputTable) -> InputTable:
    """The events about submissions and tests that name both a student and a problem."""
    kept = SIGNATURE.split()  # an empty column would hide the next best one
    table = table.select(
        [c for c in table.columns if c.key in kept or not blank_cells(c.data).all()]
    )
    if not table.has(ROLES["exercise"]):
        table.notes.append(ReadNote(table.source, "no column names problems, so all are one"))
        table = table.added("ProblemID", to_arrow(["problem"] * len(table)))
    found = table.find_columns({"kind": "eventtype", "who": "subjectid", "what": ROLES["exercise"]})
    other = ~found["kind"].where(_KINDS.__contains__)
    nobody = found["who"].where(("", "UNKNOWN").__contains__) | found["what"].where("".__eq__)
    table.note(nobody & ~other, "set aside events that name no student or no problem")
    if marks := table.find("correct score"):
        graded = other & ~marks.where(is_blank)
        table.note(graded, "set aside graded events that are no submissions, such as hints")
    return table.without(other | nobody)


def _events(table: InputTable) -> list[_ProgSnapEvent]:
    def texts(key: str) -> list[str]:
        column = table.find(ROLES["exercise"] if key == "problemid" else key)
        if column is None:
            return [""] * len(table)
        named = key in ("subjectid", "problemid")
        return column.map(lambda text: text if named or not is_blank(text) else "").tolist()

    return list(map(_ProgSnapEvent, range(len(table)), *map(texts, _ProgSnapEvent._fields[1:])))


def _graded(events: list[_ProgSnapEvent]) -> dict[int, _SubmissionResult]:
    """One problem's submissions by row: its events of the first kind that is ever graded."""
    for kind in _SUBMISSIONS:
        submitted = _submission_events(events, kind)
        found = _results(submitted, events)
        if any(
            submission.correct or found[submission.row].score or found[submission.row].tests
            for submission in submitted
        ):
            return found
    return {}


def _submission_events(events: list[_ProgSnapEvent], kind: str) -> list[_ProgSnapEvent]:
    """The events of this kind. Of `Run.Test` events, the first of each run is the submission."""
    chosen = [event for event in events if event.eventtype == kind]
    if kind != "Run.Test":
        return chosen
    return list({_test_run_key(event): event for event in reversed(chosen)}.values())


def _test_run_key(event: _ProgSnapEvent) -> tuple[str, ...]:
    """A key that the test events of one run share."""
    links = ("executionid", "parenteventid", "codestateid")
    link = next((name for name in links if getattr(event, name)), "row")
    return event.subjectid, link, str(getattr(event, link))


def _results(
    submitted: list[_ProgSnapEvent], events: list[_ProgSnapEvent]
) -> dict[int, _SubmissionResult]:
    """Each submission's result. An event joins one by parent or ExecutionID, or else by code."""
    found = {
        h.row: _SubmissionResult("" if h.eventtype == "Run.Test" else h.score) for h in submitted
    }
    by_id = {(event.subjectid, event.eventid): event for event in events if event.eventid}
    runs = {
        _test_run_key(h): h.row for h in submitted if h.executionid or h.eventtype == "Run.Test"
    }
    unattached: dict[tuple[str, ...], _SubmissionResult] = defaultdict(_SubmissionResult)

    def owner(event: _ProgSnapEvent | None) -> int | None:
        for _ in range(_DEPTH):
            if event is None:
                break
            if (
                row := event.row if event.row in found else runs.get(_test_run_key(event))
            ) is not None:
                return row
            event = by_id.get((event.subjectid, event.parenteventid))
        return None

    for event in events:
        row = owner(event)
        (unattached[event.program] if row is None else found[row]).add(event)
    for submission in submitted:
        if submission.codestateid and (same_code := unattached.get(submission.program)):
            own = found[submission.row]
            own.score, own.tests = own.score or same_code.score, own.tests or same_code.tests
            own.broken |= same_code.broken
    return found


def _with_utc_offsets(table: InputTable) -> InputTable:
    """With each time's offset from UTC, where a column beside it gives one."""
    time = table.find(ROLES["time"])
    zone = time and table.find(time.key.replace("timestamp", "timezone"))
    if not (time and zone):
        return table
    offset = time.where(_LOCAL.fullmatch) & zone.where(_OFFSET.fullmatch)
    times = to_arrow((time.map(str) + np.where(offset, zone.map(str), "")).tolist())
    return table.select([c for c in table.columns if c is not time]).added(time.header, times)
