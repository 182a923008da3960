"""The known exports with a row a student. Each is one declaration, and a sample in the tests.

`plan` applies a declaration to a table's headers. `formats` has the logs with a row an answer.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from .arrow import to_arrow
from .headers import POINTS, Roles
from .marks import is_mark, is_unmarked
from .table import InputTable

_UNFINISHED = re.compile(r"(?i)in progress|overdue|never submitted|not (yet )?started|missing")


@dataclass(frozen=True)
class Layout:
    """How one system lays out a quiz's marks.

    Attributes:
        name: What the summary of the reading calls it.
        signature: A table must have each of these header keys. `a|b` is either.
        columns: Header keys by use, ahead of the usual ones. `unused` bars a header from any use.
        question: The adjacent columns of one question, each as its use and a pattern for its
            header. The groups `label`, `text` and `maximum` name it. With none, the general rule
            for groups of columns applies.
        affixes: Changes to that rule's words.
        finished: Whether a row is a finished attempt, in which a blank earns nothing.
        weighted: Whether its totals are a course's, which no sum of the marks need give.
        unique_ids: Whether its questions' labels differ from quiz to quiz.
        prepare: Removes rows that are no attempts, and tidies cells.
        advice: What to do if its questions have neither marks nor keys.
    """

    name: str
    signature: str = ""
    columns: Roles = field(default_factory=dict)
    question: tuple[tuple[str, str], ...] = ()
    affixes: Mapping[str, str] = field(default_factory=dict)
    finished: bool = False
    weighted: bool = False
    unique_ids: bool = False
    prepare: Callable[[InputTable], InputTable] = lambda table: table
    advice: str = ""

    def fits(self, table: InputTable) -> bool:
        has_keys = all(table.has(each.replace("|", " ")) for each in self.signature.split())
        first = self.question[0][1] if self.question else ".*"
        return has_keys and any(re.fullmatch(first, header) for header in table.headers)


def _finished_attempts(table: InputTable) -> InputTable:
    """In any language, an average has no state, and an unfinished attempt has no grade."""
    if (state := table.find("state status")) is None:
        return table
    average = state.where(("", "NA").__contains__) & state.where(bool).any()
    unfinished = state.where(_UNFINISHED.fullmatch)
    if total := next((c for c in table.columns if re.fullmatch(_MOODLE_GRADE, c.header)), None):
        other = state.where(lambda text: text.casefold() not in ("finished", "-", ""))
        unfinished |= other & total.where("-".__eq__)
    table.note(average, "set aside rows with no state, as averages")
    table.note(unfinished & ~average, "set aside unfinished attempts")
    return table.without(average | unfinished)


def _canvas_students(table: InputTable) -> InputTable:
    """Under the header stands a row of posting policies, and at the end Canvas's test student."""
    student = table.find("student") or table.columns[0]
    marked = np.any([column.where(is_mark) for column in table.columns], axis=0)
    policies = student.where(is_unmarked) & ~marked
    table = table.without(policies | student.where("Student, Test".__eq__), "rows of no student")
    return _cleaned(r".+\d", "^complete$", "pass")(_cleaned(r".+\d", "^incomplete$", "fail")(table))


def _gradescope_submissions(table: InputTable) -> InputTable:
    """A question has a score once it is graded, even if the student left it blank."""
    return _cleaned(r".*\dpts?", "^$", "ungraded")(_finished_attempts(table))


def _cleaned(keys: str, pattern: str, new: str = "") -> Callable[[InputTable], InputTable]:
    """A function that replaces what matches the pattern in cells whose header key fits `keys`."""

    def clean(table: InputTable) -> InputTable:
        data = [
            to_arrow([re.sub(pattern, new, cell) for cell in column.texts()])
            if re.fullmatch(keys, column.key)
            else column.data
            for column in table.columns
        ]
        return replace(table, data=data)

    return clean


def _zipgrade_papers(table: InputTable) -> InputTable:
    """A paper with no id filled in has 0, and one with no version is marked by the first key."""
    version = table.find("keyversion")
    first = "1" if version and version.where(str.isdigit).any() else "A"
    return _cleaned("keyversion", "^$", first)(_cleaned("studentid|zipgradeid", "^0$")(table))


_MOODLE_GRADE = rf"\D+/ ?{POINTS}"
MOODLE_QUESTION = (
    rf"(?P<label>\w{{1,2}}\. ?\d[\w.()]*|\w \d[\w.()]*(?= /\d+[.,]\d\d)) ?/ ?(?P<maximum>{POINTS})"
)

GRADEBOOK = Layout("gradebook")  # a teacher's own sheet, or an export that isn't declared
MOODLE = Layout(
    "Moodle quiz grades",
    "state|status",
    {"student": "emailaddress email emailadresse", "started": "startedon started begonnen"},
    (("marks", MOODLE_QUESTION),),
    finished=True,
    prepare=_finished_attempts,
)
LAYOUTS = (
    MOODLE,
    Layout(
        "Canvas student analysis",
        "ncorrect",
        {"student": "id", "total": "score", "wrong count": "nincorrect", "unused": "ncorrect"},
        (
            ("response", r"(?s)(?P<label>\d+): ?(?P<text>.*)"),
            ("marks", rf"(?P<maximum>{POINTS})"),
        ),
        unique_ids=True,
    ),
    Layout(
        "Canvas New Quizzes student analysis",
        "itemtype earnedpoints",
        {"student": "id", "total": "overallscore", "full marks": "pointspossible"},
        (
            ("question id", "ItemID"),
            ("unused", "ItemType"),
            ("response", r"(?s)(?P<text>.*)"),
            ("marks", "EarnedPoints"),
            ("status", "Status"),
        ),
        finished=True,
        unique_ids=True,
    ),
    Layout(
        "Canvas gradebook",
        "student id section",
        {"student": "id", "name": "student", "total": "currentscore"},
        (("marks", r"(?s)(?P<label>.+ \(\d{3,}\))"),),
        weighted=True,
        unique_ids=True,
        prepare=_canvas_students,
    ),
    Layout(
        "Gradescope assignment",
        "totalscore maxpoints status",
        {"total": "totalscore", "full marks": "maxpoints", "time": "submissiontime"},
        (("marks", rf"(?s)(?P<label>[\w.]+): ?(?P<text>.*?) ?\((?P<maximum>{POINTS}) pts?\)"),),
        prepare=_gradescope_submissions,
    ),
    Layout(
        "Brightspace grades",
        "endoflineindicator",
        {"id": "orgdefinedid", "unused": "endoflineindicator"},
        (("marks", rf"(?P<label>.+) Points Grade <\S+ MaxPoints:(?P<maximum>{POINTS})\b.*>"),),
        weighted=True,
        prepare=_cleaned("orgdefinedid|username", "^#"),
    ),
    Layout(
        "Blackboard test results",
        "questionid1 possiblepoints1",
        affixes={"question": "text", "question id": "unused"},
        finished=True,
    ),
    Layout(
        "Blackboard Grade Center",
        "username",
        question=(("marks", rf"(?P<label>.+) \[Total Pts: (?P<maximum>{POINTS}) Score\] ?\|\d+"),),
        weighted=True,
    ),
    Layout(
        "ZipGrade",
        "stu1|1studentresponse|zipgradeid",
        {
            "id": "studentid zipgradeid customid externalid",
            "total": "earnedpoints earnedpts numcorrect",
            "full marks": "possiblepoints possiblepts numquestions",
            "unused": "quizname",
        },
        affixes={"stu": "response", "prikey": "key", "mark": "unused"},
        finished=True,
        prepare=_zipgrade_papers,
    ),
    Layout(
        "Microsoft Forms",
        "id totalpoints email",
        {"time": "completiontime", "started": "starttime", "total": "totalpoints", "unused": "id"},
        finished=True,
        prepare=_cleaned("email", "^anonymous$"),
    ),
    Layout("Google Forms", "totalscore timestamp|username", finished=True),
    Layout(
        "Google Forms responses",
        "timestamp score",
        {"total": "score"},
        finished=True,
        advice=(
            "In the form's Responses tab choose Download responses (.csv), which has a [Score] "
            "for each question; or add a row named Key, or give answer keys with --exercises"
        ),
    ),
)


def layout_of(table: InputTable) -> Layout:
    return next((layout for layout in LAYOUTS if layout.fits(table)), GRADEBOOK)
