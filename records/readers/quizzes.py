"""Several gradebooks as one class: its students, its quizzes, and who missed which."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...utils.arrays import Mask
from ..exercise import Exercise
from ..other_columns import OtherColumns
from ..read_summary import ReadNote, file_of, first_few
from . import marks, moodle
from .exercise_tables import quiz_question_id
from .gradebook import Gradebook
from .layouts import GRADEBOOK
from .options import DEFAULT_PASS_MARK, ReadOptions
from .students import join_students
from .table import TableAnswers, categorical


@dataclass
class _QuizSheet:
    """A gradebook with its students' ids, the quiz that it is of, and the rows that count."""

    book: Gradebook
    students: list[str]
    quiz: str
    kept: Mask

    @property
    def attempts(self) -> dict[tuple, int]:
        """Each attempt's row, keyed by student and time, and by marks unless a system timed it."""
        book, rows = self.book, np.flatnonzero(self.kept).tolist()
        times = np.nan_to_num(book.times.values) if book.times else np.zeros(len(self.kept))
        timed = book.layout is not GRADEBOOK and book.times
        return {
            (
                self.students[row],
                times[row],
                book.attempts[row] if timed else np.nan_to_num(book.share[row], nan=-1).tobytes(),
            ): row
            for row in rows
        }

    def note(self, what: str, count: int = 0) -> None:
        self.book.table.notes.append(ReadNote(self.book.table.source, what, count))


def combine_gradebooks(
    books: list[Gradebook], options: ReadOptions, listed: list[Exercise]
) -> list[TableAnswers]:
    """Each gradebook's answers, with students joined across them and repeat downloads merged."""
    ids = join_students([(book.table, book.student_rows) for book in books])
    sheets = [
        _QuizSheet(book, students, str(number), np.isfinite(book.share).sum(axis=1) > 0)
        for number, (book, students) in enumerate(zip(books, ids, strict=True))
    ]
    for number, sheet in enumerate(sheets):
        for earlier in sheets[:number]:
            _merge_download(earlier, sheet)
    distinct = sorted({sheet.quiz for sheet in sheets}, key=int)  # by now, without second downloads
    firsts = [books[int(each)] for each in distinct]
    names = dict(zip(distinct, _lasting_names(firsts, listed), strict=True))
    for sheet in sheets:
        sheet.quiz = names[sheet.quiz]
    several = len({sheet.quiz for sheet in sheets}) > 1
    _note_attendance(sheets)
    return [
        _sheet_answers(sheet, several, options.pass_mark or DEFAULT_PASS_MARK) for sheet in sheets
    ]


def _lasting_names(books: list[Gradebook], listed: list[Exercise]) -> list[str]:
    """Of a folder's quizzes with one name, the oldest keeps it, and so keeps its tags.

    It takes its longer name only if a table of exercises already knows it by that.
    """
    names, known = _quiz_names(books), {each.quiz or each.id.partition(": ")[0] for each in listed}
    namesakes = defaultdict[str, list[int]](list)
    for number, book in enumerate(books):
        namesakes[book.table.name].append(number)
    for name, numbers in namesakes.items():
        if len({file_of(books[n].table.source).parent for n in numbers}) == 1:
            starts = [_first_time(books[n]) for n in numbers]
            oldest = numbers[0 if np.isnan(starts).any() else int(np.argmin(starts))]
            if name not in names and names[oldest] not in known:
                names[oldest] = name
    return names


def _first_time(book: Gradebook) -> float:
    return float(np.fmin.reduce(book.times.values, initial=np.nan)) if book.times else np.nan


def _quiz_names(books: list[Gradebook]) -> list[str]:
    """A distinct name for each quiz: its table's, with more of the path where that is needed."""
    names = [book.table.name for book in books]
    paths = [file_of(book.table.source) for book in books]
    stems = [p.stem if n in p.stem else n for p, n in zip(paths, names, strict=True)]
    names = [s if names.count(n) > 1 else n for s, n in zip(stems, names, strict=True)]
    for prefixes in (
        ["" if p.stem == n else p.stem for p, n in zip(paths, names, strict=True)],
        [path.parent.name for path in paths],
        [str(number + 1) for number in range(len(books))],
    ):
        counts = Counter(names)
        names = [
            f"{p} {n}".strip() if counts[n] > 1 else n for p, n in zip(prefixes, names, strict=True)
        ]
    return names


def _merge_download(first: _QuizSheet, second: _QuizSheet) -> None:
    """If two sheets are downloads of one quiz, keep the fuller copy of each attempt."""
    if [e.id for e in first.book.exercises] != [e.id for e in second.book.exercises]:
        return
    if first.book.table.notes is second.book.table.notes:  # one table, with a quiz column
        return
    if _are_groups(first, second):
        second.quiz = first.quiz
        second.note(f"the same quiz as {first.book.table.source}, for other students")
        return
    ours, theirs = first.attempts, second.attempts
    shared, fewest = ours.keys() & theirs.keys(), min(len(ours), len(theirs))
    if first.book.layout is GRADEBOOK or not first.book.times:
        # A class may well get full marks twice.
        same = len(shared) == fewest > 1 and (first.book.share[[ours[a] for a in shared]] < 1).any()
    else:
        same = 2 * len(shared) > fewest
    if not same:
        if fewest > len(shared) >= max(0.8 * fewest, 4):
            what = f"has nearly the marks of {first.book.table.source}, and is read as another quiz"
            second.note(f"{what}. If it is the same, leave one out")
        return
    changed = 0
    for attempt in shared:
        old, new = first.book.share[ours[attempt]], second.book.share[theirs[attempt]]
        differs = not np.array_equal(old, new, equal_nan=True)
        changed += differs
        if differs and np.isnan(new).sum() <= np.isnan(old).sum():
            first.kept[ours[attempt]] = False
        else:
            second.kept[theirs[attempt]] = False
    second.quiz = first.quiz
    second.note(
        f"the same quiz as {first.book.table.source}; counted once the attempts in both",
        len(shared),
    )
    if changed:
        second.note("where marks differ, took the copy with more graded, or else this one", changed)


def _are_groups(first: _QuizSheet, second: _QuizSheet) -> bool:
    """Whether they are Moodle's downloads of one quiz for two groups, which share a file name."""
    one, other = (moodle.download_of(file_of(s.book.table.source)) for s in (first, second))
    return one is not None and one == other and {*first.students}.isdisjoint(second.students)


def _note_attendance(sheets: list[_QuizSheet]) -> None:
    everyone = dict.fromkeys(student for sheet in sheets for student in sheet.students)
    for quiz in dict.fromkeys(sheet.quiz for sheet in sheets):
        own = [sheet for sheet in sheets if sheet.quiz == quiz]
        listed = {student for sheet in own for student in sheet.students}
        notes = own[0].book.table.notes  # the versions of one test share theirs
        listed.update(
            s
            for e in sheets
            if e.book.is_version and e.book.table.notes is notes
            for s in e.students
        )
        if absent := [student for student in everyone if student not in listed]:
            own[0].note(f"absent from this quiz: {first_few(absent)}", len(absent))
        attempts = [
            s for sheet in own for s, kept in zip(sheet.students, sheet.kept, strict=True) if kept
        ]
        if repeats := len(attempts) - len(set(attempts)):
            own[0].note("read students' further rows as repeat attempts", repeats)


def _sheet_answers(sheet: _QuizSheet, several: bool, pass_mark: float) -> TableAnswers:
    book = sheet.book
    own_ids = several and not book.layout.unique_ids
    exercises = [
        replace(
            e,
            id=quiz_question_id(sheet.quiz, e.id) if own_ids else e.id,
            quiz=sheet.quiz,
            sitting=True,
        )
        for e in book.exercises
    ]
    rows, columns = np.nonzero(~np.isnan(book.share) & sheet.kept[:, None])
    share = book.share[rows, columns]
    answers = {
        "student": categorical(*pd.factorize(np.array(sheet.students, object)[rows])),
        "exercise": categorical(columns, [each.id for each in exercises]),
        "correct": marks.passes(share, pass_mark),
        "score": book.grid.score[rows, columns],
        "response": categorical(*pd.factorize(book.responses[rows, columns])),  # pyright: ignore
    }
    if book.times:
        answers["time"] = book.times.values[rows]
    if book.times and book.times.swapped is not None:
        answers["swapped"] = book.times.swapped[rows]
    # Two attempts at one time may agree on a question. Only whole rows can be duplicates.
    labels = [
        f"{n} {row.tobytes().hex()}" for n, row in zip(book.attempts, book.share, strict=True)
    ]
    answers["attempt"] = categorical(rows, labels)
    skipped, blanks = book.grid.skipped[rows, columns], Counter[str]()
    for student, count in zip(
        sheet.students, book.grid.blank.sum(axis=1) * sheet.kept, strict=True
    ):
        blanks[student] += int(count)
    return TableAnswers(
        book.table.source,
        pd.DataFrame(answers),
        dated=bool(book.times and book.times.dated),
        ambiguous_date=book.times.ambiguous_date if book.times else "",
        names={s: p.name for s, p in zip(sheet.students, book.student_rows, strict=True) if p.name},
        exercises=exercises,
        pass_mark=pass_mark if ((share > 0) & (share < 1)).any() else None,
        other_columns=OtherColumns.of_table({}, len(rows)).with_skipped(skipped)
        if skipped.any()
        else None,
        blanks=+blanks,
    )
