"""What each student earned on each question of a gradebook, once the file's totals bear it out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_letters

import numpy as np

from ...utils.arrays import Floats, Mask
from ...utils.errors import InputError
from ..read_summary import ColumnUse, ReadNote
from . import marks
from .cells import number
from .layouts import GRADEBOOK, Layout
from .options import ReadOptions
from .plan import ADJUSTMENT, Plan, as_total, is_numbered
from .questions import GradebookQuestion
from .table import InputColumn, InputTable
from .totals import Agreement, agreement

_MOST_TRIED = 40  # unknown columns, each of which is tried in and out of the sum
_MOST_CELLS = 2_000_000  # in all those trials
_NUMBER_FIRST = re.compile(r"(?i)(?:q|question|item|task|problem)?[ ._]?\d{1,3}(?!\d)")
_NUMBER_LAST = re.compile(r"[^\W\d_]{2,}[ ._]?(\d{1,3})")
_WORD = re.compile(r"[^\W\d_]{2}")
_OUT_OF_NOTHING = re.compile(r"(.*/ ?0([.,]0+)?)?")


@dataclass(frozen=True)
class Grid:
    """Arrays by student and question.

    Attributes:
        share: Of full marks; NaN for no answer.
        score: The same, but NaN for a plain right or wrong.
        skipped: Left blank, and so wrong.
        blank: Left blank, and no answer, since the file doesn't say what that earned.
        agreement: With the file's totals, if it has any.
    """

    share: Floats
    score: Floats
    skipped: Mask
    blank: Mask
    agreement: Agreement | None


@dataclass(frozen=True)
class Sheet:
    """The students' rows of one quiz, and how they are to be read."""

    table: InputTable
    layout: Layout
    plan: Plan
    options: ReadOptions

    @cached_property
    def totals(self) -> list[tuple[ColumnUse, InputColumn]]:
        """Those that the user has left out are checked too, but can't stop the reading."""
        found = []
        for use, column in zip(self.plan.uses, self.table.columns, strict=True):
            if use.use in ("total", "possible total"):
                found.append((use, column))
            elif use.by_user and use.use == "unused":
                found += _as_left_out_total(column)
        return found + [each for c in self.table.ignored for each in _as_left_out_total(c)]

    @cached_property
    def full_marks(self) -> Floats:
        column = self.plan.columns(self.table, "full marks").get("full marks")
        return column.map(number, float) if column else np.full(len(self.table), np.nan)

    def agreement(self, asked: list[GradebookQuestion]) -> Agreement | None:
        """With whichever total agrees best. It may also count columns that the user left out."""
        if not (self.totals and asked and len(self.table)):
            return None
        uses = zip(self.plan.uses, self.table.columns, strict=True)
        dropped = [
            column
            for use, column in uses
            if use.use == "unused" and (use.by_user or ADJUSTMENT.fullmatch(column.key))
        ]
        left_out = [GradebookQuestion("", {"marks": c}) for c in (*self.table.ignored, *dropped)]
        left_out = [each for each in left_out if not as_total(each.cells.header)]
        choices = [asked, asked + left_out, *([*asked, each] for each in left_out[1:] and left_out)]
        found = (
            self._agreement(use, column, questions)
            for questions in choices[: 1 if not left_out else None]
            for use, column in self.totals
        )
        return max(filter(None, found), key=lambda a: (a.share, a.out_of_all), default=None)

    def _agreement(
        self, use: ColumnUse, total: InputColumn, asked: list[GradebookQuestion]
    ) -> Agreement | None:
        points = np.column_stack([each.points for each in asked])
        waiting = np.any([each.ungraded for each in asked], axis=0)
        rows = ~waiting & (~np.isnan(points).all(axis=1) | (total.map(number, float) > 0))
        possible = self.full_marks if use.maximum is None else np.full(len(rows), use.maximum)
        maxima = np.column_stack([each.full_marks for each in asked])
        return agreement(total, possible, points, maxima, rows)

    def note(self, what: str, cells: Mask | None = None, urgent: bool = False) -> None:
        """With `cells`, only if there are any, and with their count."""
        source = self.table.source
        if cells is None:
            self.table.notes.append(ReadNote(source, what, urgent=urgent))
        elif cells.any():
            place = self.table.place(cells.any(axis=1).argmax())
            self.table.notes.append(ReadNote(source, what, int(cells.sum()), place))


def _as_left_out_total(column: InputColumn) -> list[tuple[ColumnUse, InputColumn]]:
    use = as_total(column.header)
    return [(replace(use, use="left out"), column)] if use and use.use == "total" else []


def read_grid(
    sheet: Sheet, candidates: list[GradebookQuestion]
) -> tuple[list[GradebookQuestion], Grid]:
    """The candidates that are questions, and their marks."""
    asked = _with_maxima(sheet, _questions(sheet, candidates))
    share = np.column_stack([_shares(each, sheet.layout) for each in asked])
    found = sheet.agreement(asked)
    _require_agreement(sheet, found, any(each.evident for each in asked))
    ungraded = np.column_stack([each.ungraded for each in asked])
    unanswered = np.column_stack([each.unanswered for each in asked]) & (share == 0)
    ungraded |= _unmarked_essays(sheet, share, unanswered)
    share[ungraded] = np.nan
    blank = np.column_stack([each.blank for each in asked])
    present = (~np.isnan(share) | ungraded | (blank & sheet.layout.finished)).sum(axis=1) > 0
    blank &= present[:, None]
    skipped = _skipped(sheet, blank, share, found) | unanswered
    if sheet.options.blank == "unanswered":
        blank, skipped = blank | skipped, np.zeros_like(skipped)
    blank &= ~skipped
    share[skipped], share[blank] = 0, np.nan
    sheet.table.note(~present, "set aside rows with no marks, as absences")
    sheet.note(marks.UNGRADED, ungraded)
    sheet.note("counted questions left blank in a finished attempt as wrong", skipped)
    sheet.note(f"{marks.UNANSWERED}. If they earned nothing, give --blank wrong", blank)
    scored = np.array([each.maxima is not None and not each.by_key for each in asked])
    score = np.where(scored, share, marks.partial_credit(share))
    return asked, Grid(share, score, skipped, blank, found)


def _questions(sheet: Sheet, candidates: list[GradebookQuestion]) -> list[GradebookQuestion]:
    """Those with evidence. An unknown column has it if the totals need it, or if none has any."""
    usable = []
    for each in candidates:
        if why := _why_no_question(each, sheet):
            sheet.note(f"set aside {each.label!r}, which {why}")
        elif sheet.layout is GRADEBOOK and _is_subtotal(each, usable):
            sheet.note(f"set aside {each.label!r}, which is the sum of the columns before it")
        else:
            usable.append(each)
    if not usable:
        raise sheet.table.missing("exercise", " No column holds the marks of a question either.")

    asked, best = [], -1.0
    for selection in _selections(usable, len(sheet.table)):
        found = sheet.agreement(selection)
        if (share := found.share if found and found.share > 0.5 else 0) > best:
            asked, best = selection, share
        if best == 1:
            break
    for each in (each for each in usable if each not in asked):
        fix = f"If it is one, give its full marks, as in '{each.label} /1'"
        sheet.note(f"set aside {each.label!r}, which nothing shows to be a question. {fix}")
    return _counted_in_total(sheet, asked)


def _counted_in_total(sheet: Sheet, asked: list[GradebookQuestion]) -> list[GradebookQuestion]:
    """Drop the columns outside the numbered questions, if the totals agree only without them."""
    numbered = [n for n, each in enumerate(asked) if is_numbered(each.label)]
    inner = asked[numbered[0] : numbered[-1] + 1] if numbered else asked
    if sheet.layout is not GRADEBOOK or inner == asked or _adds_up(sheet.agreement(asked)):
        return asked
    if not _adds_up(sheet.agreement(inner)):
        return asked
    for each in (each for each in asked if each not in inner):
        what = f"set aside {each.label!r}, which the file's totals leave out"
        sheet.note(f"{what}. If it is a question, add it to them", urgent=True)
    return inner


def _adds_up(found: Agreement | None) -> bool:
    """Whether every student's total is the plain sum of their marks."""
    return found is not None and found.share == 1 and not found.how


def _is_subtotal(column: GradebookQuestion, before: list[GradebookQuestion]) -> bool:
    """Whether it is the sum of the last two or more questions, in its marks and any maximum."""
    points, rows = column.points, ~np.isnan(column.points)
    if is_numbered(column.label) or len(np.unique(points[rows])) < 2 or points[rows].max() <= 1:
        return False
    earned, whole, parts = np.zeros(rows.sum()), 0.0, 0
    for part in reversed(before):
        own = np.nan_to_num(part.points[rows])
        earned, whole, parts = earned + own, whole + part.full_marks.max(), parts + own.any()
        if parts > 1 and np.allclose(earned, points[rows], atol=0.011):
            return column.maximum is None or bool(np.isclose(whole, column.maximum))
    return False


def _selections(
    usable: list[GradebookQuestion], students: int
) -> Iterator[list[GradebookQuestion]]:
    """The likeliest first. A column between two evident questions counts as one.

    So does "5(a)" or "Q5 Fractions" anywhere. If no question is evident, every column counts,
    except yes/no columns beside numeric ones.
    """
    labels = {each.label for each in usable if each.evident}
    numbers = [_NUMBER_FIRST.match(each.label) for each in usable]
    evident = [
        n
        for n, (each, start) in enumerate(zip(usable, numbers, strict=True))
        if each.evident or (labels and start and start[0] not in labels)
    ]
    if evident:
        between = usable[evident[0] : evident[-1] + 1]
        likely = [each for each in between if each.evident or not _is_about(each.label, labels)]
    else:
        likely = [each for each in usable if not _holds_yes_and_no(each)] or usable
    yield likely
    unknown = [each for each in usable if not each.evident]
    if unknown:
        yield usable
        yield [each for each in usable if each.evident] or usable
    unknown = sorted(unknown, key=likely.__contains__)
    for other in unknown[: min(_MOST_TRIED, _MOST_CELLS // (students * len(usable) + 1))]:
        yield [each for each in usable if (each in likely) != (each is other)] or usable


def _is_about(label: str, questions: set[str]) -> bool:
    """Whether a column describes one of the `questions`, as "Q5 confidence" or "Conf5" does."""
    if (start := _NUMBER_FIRST.match(label)) and start[0] in questions:
        return bool(_WORD.search(label, start.end()))
    end = _NUMBER_LAST.fullmatch(label)
    return bool(end) and any(each.lstrip(ascii_letters + " ._") == end[1] for each in questions)


def _holds_yes_and_no(column: GradebookQuestion) -> bool:
    return {text.casefold() for text in column.cells.distinct[1]} <= {"y", "n", "yes", "no", ""}


def _why_no_question(question: GradebookQuestion, sheet: Sheet) -> str:
    unscored = not question.by_key and question.cells.where(_OUT_OF_NOTHING.fullmatch).all()
    if unscored and question.maxima is None and sheet.layout.finished:  # a form's "Your class"
        return "has no points"
    if question.by_key or (question.holds_marks and not sheet.layout.advice):
        worthless = (
            question.maxima is not None and len(question.maxima) and not question.maxima.any()
        )
        return "is worth no points" if worthless else ""
    if question.holds_marks and _is_marked_by_hand(question):
        return ""
    if sheet.layout.advice and (question.holds_marks or not question.key):
        cause = "it has each student's responses and total, but no mark for each question"
        raise InputError(f"{sheet.table.source}: {cause}. {sheet.layout.advice}.")
    if question.evident and len(question.columns) == 1:
        fix = "If cells are chosen options, add a row named Key, or give keys with --exercises"
        question.cells.reject(~question.cells.where(marks.is_unmarked), f"is not a mark. {fix}")
    return "holds no marks"


def _is_marked_by_hand(question: GradebookQuestion) -> bool:
    """Whether a column among responses holds marks all the same, as its header or cells show."""
    return question.maximum is not None or question.cells.header.rstrip("0123456789") in ("Q", "q")


def _with_maxima(sheet: Sheet, asked: list[GradebookQuestion]) -> list[GradebookQuestion]:
    """Unstated full marks are the highest given, if those add up to the stated whole.

    In a system's export they are also where a question has no mark but that one and 0.
    """
    highest = [np.fmax.reduce(q.points if q.maxima is None else q.maxima, initial=0) for q in asked]
    wholes = {*sheet.full_marks.tolist(), *(use.maximum for use, _ in sheet.totals if use.maximum)}
    adds_up = any(np.isclose(sum(highest), whole) for whole in wholes)
    found = []
    for question, most in zip(asked, highest, strict=True):
        all_or_nothing = np.isin(np.nan_to_num(question.points), (0, most)).all()
        known = adds_up or (sheet.layout is not GRADEBOOK and all_or_nothing)
        lacking = question.maxima is None and not question.by_key and most not in (0, 1)
        found.append(replace(question, maximum=float(most)) if lacking and known else question)
    return found


def _shares(question: GradebookQuestion, layout: Layout) -> Floats:
    if question.by_key:
        return question.points / question.full_marks
    by_system = layout is not GRADEBOOK and question.maxima is not None
    return marks.read_marks(question.cells, question.maxima, clip=by_system, advise=False).share


def _require_agreement(sheet: Sheet, found: Agreement | None, evident: bool) -> None:
    """Refuse a reading that most totals contradict, and warn of one that any does."""
    if found is None or found.share == 1:
        return
    use = next(use.use for use, column in sheet.totals if column is found.column)
    if use == "total" and sheet.layout is GRADEBOOK and found.column.key.startswith("grade"):
        use = "possible total"  # a teacher's scale need not be in proportion
    decisive = use == "total" or (use == "possible total" and not evident)
    calculated = found.column.where(lambda text: abs(number(text)) != 0)[found.compared].any()
    if found.share <= 0.5 and decisive and calculated and not sheet.layout.weighted:
        advice = (
            "`whykt convert --layout plan.json` saves what each column was taken for, to correct"
        )
        raise InputError(f"{found.first_difference()}: {found}. {advice}.")
    if use != "possible total" or found.share > 0.5:
        what = found.first_difference().removeprefix(f"{sheet.table.source}, ")
        sheet.note(f"{found}: {what}", urgent=not sheet.layout.weighted)
    else:
        sheet.note(f"{found.column.header!r} is no total of the marks that were read")


def _unmarked_essays(sheet: Sheet, share: Floats, unanswered: Mask) -> Mask:
    """Canvas writes 0 for an unmarked essay, which its count of wrong answers leaves out."""
    found, column = np.zeros_like(unanswered), sheet.plan.columns(sheet.table, "wrong count")
    if not column:
        return found
    zero = (share == 0) & ~unanswered
    others = (unanswered | ((share > 0) & (share < 1))).sum(axis=1)
    counted = (column["wrong count"].map(number, float) - others).clip(min=0)
    excess = zero.sum(axis=1) - counted
    for question in np.argsort(-zero.sum(axis=0), kind="stable"):
        rows = zero[:, question] & (excess > 0)
        if 4 * rows.sum() > 3 * zero[:, question].sum():
            found[:, question], excess = rows, excess - rows
    return found


def _skipped(sheet: Sheet, blank: Mask, share: Floats, found: Agreement | None) -> Mask:
    """The blanks that earned nothing. In a teacher's sheet, what nobody did wasn't set."""
    if sheet.layout.finished:
        return blank
    blank = blank & ~np.isnan(share).all(axis=0)
    if sheet.options.blank == "wrong":
        return blank
    return blank & found.agrees[:, None] if found and found.out_of_all else blank & False
