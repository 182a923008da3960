"""Tables about exercises: their details, Q-matrices, and links between concepts."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..annotations import PROVENANCE, facility_edited, split_misconceptions
from ..cell_text import split_concepts
from ..exercise import Exercise, TestCase
from ..read_summary import FileSummary, ReadNote
from ..verdicts import read_tests
from . import cells, cpack, marks
from .answer_keys import matches
from .headers import EXERCISES, LINKS, LOG, NUMBERED, SUMMARY, SUMMARY_OR_TOPIC, Roles
from .table import InputColumn, InputTable, RoleColumns

_Q_MATRIX = re.compile(r"(?i)q[\W_]?matrix")
_LISTED_TESTS = re.compile(r"\[\s*\{")
BY_POSITION = "\0"  # starts the id of a row that stands for the log's exercise in its place
_QUOTED = 40  # characters of a text in a message
_DETAILS = " ".join(EXERCISES[role] for role in ("concepts", "answer")) + " text"
_NOT_CONCEPTS = re.compile(
    r"points|marks?|max(imum)?(points|marks?|score)?|difficulty|weight|level|number|no"
)


def quiz_question_id(quiz: str, question: str) -> str:
    """The id of a question whose label other quizzes may use too."""
    return f"{quiz}: {question}"


def lasting_id(exercise: Exercise) -> str:
    """An exercise's id with its quiz's name, which a log has only if there are several quizzes."""
    if not exercise.quiz or exercise.id.startswith(quiz_question_id(exercise.quiz, "")):
        return exercise.id
    return quiz_question_id(exercise.quiz, exercise.id)


def is_links(table: InputTable) -> bool:
    return all(map(table.has, LINKS.values())) and not table.has(LOG["exercise"])


def is_exercises(table: InputTable) -> bool:
    if _Q_MATRIX.search(table.name):
        return True
    if table.has("name") and table.has("topic") and table.has("prerequisites"):  # Junyi's
        return True
    about = table.has(LOG["exercise"]) or table.keys[:1] in (["concept"], ["skill"])
    answered = any(table.has(LOG[role]) for role in ("student", "correct", "response"))
    return about and not answered and not _has_marks(table)


def _has_marks(table: InputTable) -> bool:
    """Whether exercises recur with scores, as in a log whose student column wasn't recognised."""
    found = table.find_columns(
        {role: LOG[role] for role in ("exercise", "concepts", "quiz", "score")}
    )
    if "exercise" not in found or not found.pop("score", None):
        return False
    return len({*zip(*(each.texts() for each in found.values()), strict=True)}) < len(table)


def read_links(table: InputTable) -> tuple[list[tuple[str, str]], FileSummary]:
    found = table.find_columns(LINKS)
    for role in LINKS:
        if role not in found:
            raise table.missing(role)
        found[role].reject(found[role].where("".__eq__), "is blank")
    links = zip(cells.ids(found["from"]), cells.ids(found["to"]), strict=True)
    return list(links), table.summary("concept links", found)


def read_exercise_table(
    table: InputTable, named: Roles | None = None
) -> tuple[list[Exercise], FileSummary]:
    """`named` are the user's headers, by role."""
    if len(table) and table.columns[0].where(SUMMARY.fullmatch)[-1] and not table.has(_DETAILS):
        table = table.without(np.arange(len(table)) == len(table) - 1, "a row of totals")
    table = cpack.problems(table)
    roles = {"answer" if role == "key" else role: name for role, name in (named or {}).items()}
    found = table.find_columns(EXERCISES, {r: n for r, n in roles.items() if r in EXERCISES})
    if "exercise" not in found and _is_bare_q_matrix(table):
        tags = _bare_tags(table)
        exercises = [Exercise(f"{BY_POSITION}{n}", each) for n, each in enumerate(tags)]
        return exercises, replace(table.summary("Q-matrix, in the questions' order", {}), unused=())
    if "tests" in found and not found["tests"].where(_LISTED_TESTS.match).any():
        del found["tests"]  # a count, or a concept of a Q-matrix
    if "exercise" not in found and table.columns and found.get("concepts") is table.columns[0]:
        return _transposed_q_matrix(table), table.summary("Q-matrix, a row a concept", found)
    if "exercise" not in found and (table.headers[:1] == [""] or _Q_MATRIX.search(table.name)):
        found["exercise"] = table.columns[0]
    if "exercise" not in found:
        raise table.missing("exercise")
    found["exercise"].reject(found["exercise"].where("".__eq__), "is blank")
    ticked = [] if "concepts" in found else _concept_columns(table, found.values())
    texts = [
        found[r].texts() if r in found else [""] * len(table) for r in ("text", "answer", "quiz")
    ]
    sitting = (
        found["sitting"].where(marks.is_yes) if "sitting" in found else np.zeros(len(table), bool)
    )
    tags = _ticked_concepts(table, ticked) if ticked else _tags(table, found)
    tests = _tests(found["tests"]) if "tests" in found else [()] * len(table)
    rows = map(Exercise, cells.ids(found["exercise"]), tags, *texts, sitting.tolist(), tests)
    rows = _annotated(list(rows), found)
    summary = table.summary("Q-matrix" if ticked else "exercises", found)
    known = {*(column.header for column in ticked), *PROVENANCE}
    unused = tuple(name for name in summary.unused if name not in known)
    if unused and not (ticked or found.keys() - {"exercise"}):
        fix = f"If {unused[0]!r} holds concepts, give --columns concepts={unused[0]!r}"
        what = f"gives no concept, text or key. {fix}"
        table.notes.append(ReadNote(table.source, what, urgent=True))
    return _merge_repeated(rows, found["exercise"]), replace(summary, unused=unused)


def _is_bare_q_matrix(table: InputTable) -> bool:
    """Whether every column is of ticks, so that none can name the exercises."""
    cells = {text for column in table.columns for text in column.distinct[1]}
    repeats = len(table) > 1 and all(table.headers)
    return repeats and all(_is_tick(text) or _is_unticked(text) for text in cells)


def _bare_tags(table: InputTable) -> list[tuple[str, ...]]:
    """With no header either, the first row is an exercise too, and concepts are numbered."""
    if not set(table.headers) <= {"0", "1"} or len(set(table.headers)) == len(table.headers):
        return _ticked_concepts(table, table.columns)
    names = [f"concept {n + 1}" for n in range(len(table.headers))]
    first = tuple(name for name, cell in zip(names, table.headers, strict=True) if cell == "1")
    return [first, *_ticked_concepts(table, replace(table, headers=names).columns)]


def _tags(table: InputTable, found: RoleColumns) -> list[tuple[str, ...]]:
    if "concepts" not in found:
        return [()] * len(table)
    none = "-1" if table.has("bundleid") else ""  # EdNet's untagged questions
    tags = list(map(split_concepts, cells.concepts(found["concepts"], none=none)))
    if "weight" in found:
        unticked = found["weight"].where(lambda text: cells.number(text) == 0)
        return [() if zero else names for names, zero in zip(tags, unticked, strict=True)]
    return tags


def _annotated(rows: list[Exercise], found: RoleColumns) -> list[Exercise]:
    """The exercises with their facilities and misconceptions."""
    readers = {
        "facility": _shares,
        "facility_trust": lambda column: [1.0 if x is None else x for x in _shares(column)],
        "likeliest_wrong": InputColumn.texts,
        "misconceptions": _misconceptions,
    }
    for name in readers.keys() & found.keys():
        values = readers[name](found[name])
        rows = [replace(row, **{name: value}) for row, value in zip(rows, values, strict=True)]
    if "checksum" not in found:
        return rows
    return [  # a facility that someone has typed over an LLM's is their own
        replace(row, facility_trust=1.0) if facility_edited(row.facility, checksum) else row
        for row, checksum in zip(rows, found["checksum"].texts(), strict=True)
    ]


def _shares(column: InputColumn) -> list[float | None]:
    def share(text: str) -> float:
        number, percent, _ = text.partition("%")
        return round(cells.number(number.strip()) / (100 if percent else 1), 12)

    values, blank = column.map(share, float), column.where(cells.is_blank)
    column.reject(~blank & ~((values >= 0) & (values <= 1)), "is not a share, such as 0.75 or 75%")
    return [None if none else value for none, value in zip(blank, values.tolist(), strict=True)]


def _misconceptions(column: InputColumn) -> list[tuple[tuple[str, str], ...] | None]:
    pairs = [() if cells.is_blank(text) else split_misconceptions(text) for text in column.texts()]
    cause = "does not give each option one error, as in 'B: adds the denominators; C: ...'"
    column.reject(np.array([each is None for each in pairs], bool), cause)
    return pairs


def _tests(column: InputColumn) -> list[tuple[TestCase, ...]]:
    cause = "is not a list of objects, each with a name, an input and an output"
    column.reject(column.where(lambda cell: read_tests(cell) is None), cause)
    return column.map(read_tests).tolist()


def _merge_repeated(rows: list[Exercise], ids: InputColumn) -> list[Exercise]:
    """One exercise for each id. A long Q-matrix lists an exercise once for each concept."""
    quizzes: dict[str, set[str]] = {}
    for each in rows:
        if each.quiz and NUMBERED.fullmatch(each.id):
            quizzes.setdefault(each.id, set()).add(each.quiz)
    if any(len(names) > 1 for names in quizzes.values()):
        rows = [replace(e, id=quiz_question_id(e.quiz, e.id)) if e.quiz else e for e in rows]
    merged: dict[str, Exercise] = {}
    for row, each in enumerate(rows):
        first = merged.setdefault(each.id, each)
        if first is each:
            continue
        if any(
            a and b and a != b for a, b in ((first.text, each.text), (first.answer, each.answer))
        ):
            ids.reject(np.arange(len(rows)) == row, "is listed twice, with different texts or keys")
        concepts = tuple(dict.fromkeys(first.concepts + each.concepts))
        merged[each.id] = replace(fill_in(first, each), concepts=concepts)
    return list(merged.values())


def same_detail(detail: str, first: str, second: str) -> bool:
    """Whether two texts, or two keys, agree. A blank agrees with anything, and spacing is free."""
    if not first or not second or first.split() == second.split():
        return True
    return detail == "key" and matches(first, second) and matches(second, first)


def conflict_message(detail: str, exercise: str, dropped: str, kept: str, kept_from: str) -> str:
    """What to say of an exercise with two texts or keys, each quoted from where they differ."""
    shared = next((n for n, (a, b) in enumerate(zip(dropped, kept, strict=False)) if a != b), 0)
    start = max(shared - _QUOTED // 2, 0)

    def quoted(text: str) -> str:
        before, after = ("..." if cut else "" for cut in (start, text[start + _QUOTED :]))
        return repr(before + text[start : start + _QUOTED] + after)

    choice = f"kept {quoted(kept)} from {kept_from}, not {quoted(dropped)}"
    return f"exercise {exercise!r} has conflicting {detail}s: {choice}"


def fill_in(exercise: Exercise, other: Exercise) -> Exercise:
    """`exercise`, with what it lacks taken from `other`."""
    rated = other if exercise.facility is None else exercise
    return Exercise(
        exercise.id,
        exercise.concepts or other.concepts,
        exercise.text or other.text,
        exercise.answer or other.answer,
        exercise.quiz or other.quiz,
        exercise.sitting or other.sitting,
        exercise.tests or other.tests,
        rated.facility,
        rated.facility_trust,
        exercise.likeliest_wrong or other.likeliest_wrong,
        exercise.misconceptions or other.misconceptions,
    )


def _is_tick(text: str) -> bool:
    return marks.is_yes(text) or text.casefold() == "x"


def _is_unticked(text: str) -> bool:
    return (
        cells.is_blank(text) or cells.number(text) == 0 or text.casefold() in ("false", "no", "n")
    )


def _concept_columns(table: InputTable, taken: Iterable[InputColumn]) -> list[InputColumn]:
    """The concept columns of a wide Q-matrix. One that is mostly 1 and 0 must be wholly so."""
    taken, columns = list(taken), []
    for column in table.columns:
        aside = _NOT_CONCEPTS.fullmatch(column.key) or SUMMARY.fullmatch(column.header)
        if column in taken or (aside and not _is_concept_column(column)):
            continue
        other = column.where(lambda text: not (_is_tick(text) or _is_unticked(text)))
        if column.header and other.sum() < (~column.where(cells.is_blank)).sum() / 2:
            column.reject(
                other, f"is neither 1 nor 0. Correct it, or add --ignore {column.header!r}"
            )
            columns.append(column)
    return columns


def _is_concept_column(column: InputColumn) -> bool:
    """Whether a column such as Mean or Number is a concept: it has both 1 and 0, and no more."""
    ticked, gaps = column.where(_is_tick), column.where(_is_unticked)
    return bool(
        SUMMARY_OR_TOPIC.fullmatch(column.key)
        and ticked.any()
        and gaps.any()
        and all(ticked | gaps)
    )


def _ticked_concepts(table: InputTable, columns: list[InputColumn]) -> list[tuple[str, ...]]:
    grid = np.column_stack([column.where(_is_tick) for column in columns])
    names = np.array([column.header for column in columns], dtype=object)
    return [tuple(dict.fromkeys(names[row])) for row in grid]


def _transposed_q_matrix(table: InputTable) -> list[Exercise]:
    names = np.array(cells.ids(table.columns[0]), dtype=object)
    columns = _concept_columns(table, table.columns[:1])
    if not columns:
        raise table.missing("exercise")
    return [Exercise(c.header, tuple(dict.fromkeys(names[c.where(_is_tick)]))) for c in columns]
