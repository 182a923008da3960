"""What each column of a gradebook is for, by its header, its layout and any plan of the user's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...utils.errors import InputError
from ..read_summary import ColumnUse
from .cells import number
from .headers import (
    EMAILS,
    FIRST_NAMES,
    LAST_NAMES,
    LOG,
    NAMES,
    NUMBERED,
    POINTS,
    STUDENT_IDS,
    STUDENTS,
    SUMMARY,
    SUMMARY_OR_TOPIC,
    header_key,
    nth,
)
from .layouts import GRADEBOOK, MOODLE_QUESTION, Layout
from .marks import is_unmarked, is_verdict
from .options import ReadOptions
from .saved_plan import with_saved_uses
from .table import InputColumn, InputTable

IDENTITY = {
    "student": "",
    "id": f"{STUDENT_IDS} sid id",
    "email": EMAILS,
    "first name": FIRST_NAMES,
    "last name": LAST_NAMES,
    "name": f"{NAMES} {STUDENTS}",
}
_DETAILS = {
    "time": f"completed {LOG['time']}",
    "started": "startedon started",
    "attempt": LOG["attempt"],
    "quiz": LOG["quiz"],
    "version": "version keyversion testversion examversion quizversion",
    "full marks": "outof pointspossible possiblepoints maxpoints",
}
UNKNOWN = "unknown"  # a question only if something shows that it is

# The general rule: columns whose headers differ only in one of these words are one question.
_AFFIXES = {
    "marks": "points earned|earned points|auto score|points|pts|score|marks|mark",
    "manual marks": "manual score",
    "response": "student response|student answer|response|answer|given|choice",
    "key": "correct answer|right answer|primary answer|answer key|correct|expected|solution|key",
    "maximum": "max points|possible points|points possible|max score|maximum|max|out of",
    "unused": "feedback|comments|comment|submission time|submission id|lateness (h:m:s)|time",
}
_UNIT = r"(?:points?|pts?\.?|marks?|punkte?|pkt\.?|p\.?|be|puntos?|分)"
_BRACKETS = str.maketrans("（）【】［］", "()[][]")
_STATED_MAXIMUM = [
    re.compile(MOODLE_QUESTION),
    re.compile(
        rf"(?is)(.+?)\s*[(\[]?\s*(?:out of|\bmax\.?:?|(?<=[ (\[])/(?! ))"
        rf"\s*({POINTS})\s*{_UNIT}?[)\]]?"
    ),
    re.compile(rf"(?is)(.+?)\s*[(\[]({POINTS})\s*{_UNIT}[)\]]"),
    re.compile(rf"(?i)([a-z]+[\s._#-]*\d+[a-z]?)\s*[/(\[]\s*({POINTS})[)\]]?"),
]
_BARE_TOTAL = re.compile(rf"(?i)([^\W\d]+(?: [^\W\d]+)?) ?[/(] ?({POINTS})\)?")
_TOTAL = re.compile(
    r"(overall|grand|raw)?(total|sum)(score|points|marks?)?|percent(age)?(correct|score)?"
    r"|(n|num|number|total)(of)?(correct|right)(answers)?|总分|summe|gesamt(punkte)?"
)
_POSSIBLE_TOTAL = re.compile(
    r"(overall|final|raw)?(score|grade|marks?|points|result)|bewertung|punkte|punktzahl|puntos"
)
_NOT_A_QUESTION = re.compile(
    r"(total|overall|final|raw|current|unposted)?"
    r"(total|score|grade|marks?|points|percent(age)?|result|(n|num|number)?(in)?correct)"
    r"(\d*|outof\d+|points|marks)|rank|class|section(id)?|group|year|form|period|teacher|school|"
    r"gender|sex|age|institution|department|comments?|notes?|feedback|state|status|passed|present|"
    r"absent|attendance|started(on)?|timetaken|duration|no|nr|number|row|index|max|min|outof|id|sis.*|"
    r"pass|sen|eal|ell|iep|fsm|总分|班级|性别|排名|序号|"
)
# These are never questions. The words above can be, given full marks, as in "Number /10".
_RATING = re.compile(r"level|band|stanine|rank|gpa|attendance|effort|behaviou?r|note|nota")
_SUBTOTAL = re.compile(r"(?i).*\bsub-? ?total\b.*|\S+( \w)?[ _]total")
ADJUSTMENT = re.compile(r"(late)?(penalty|deductions?|adjustment)")  # is in the total all the same
_BONUS = re.compile(r"(?i)(bonus|extra credit)\b.*")


@dataclass(frozen=True)
class Plan:
    """A use for each of a table's columns, in their order."""

    uses: list[ColumnUse]

    def columns(self, table: InputTable, *uses: str) -> dict[str, InputColumn]:
        """The first column that has each of these uses."""
        pairs = list(zip(self.uses, table.columns, strict=True))
        found = {use: next((c for each, c in pairs if each.use == use), None) for use in uses}
        return {use: column for use, column in found.items() if column}


def plan_of(table: InputTable, layout: Layout, options: ReadOptions) -> Plan:
    uses: dict[int, ColumnUse] = dict(_declared_questions(table, layout))
    uses |= _by_name(table, layout, options, set(uses))
    if not layout.question:
        uses |= _grouped_questions(table, layout, set(uses))
    has_groups = any(each.question for each in uses.values())
    by_topic = not any(map(is_numbered, table.headers))
    rest = {n: column for n, column in enumerate(table.columns) if n not in uses}
    for n, column in rest.items():
        uses[n] = _single_column(column, by_topic)
        if uses[n].use == "total" and table.headers.count(column.header) > 1:  # each is a part's
            uses[n] = replace(uses[n], use="possible total")
        if (layout.question and uses[n].question) or (has_groups and uses[n].use == UNKNOWN):
            uses[n] = ColumnUse(column.header, "unused")
    uses |= _with_distinct_labels({n: uses[n] for n in rest if uses[n].question}, table)
    if not any(each.use in IDENTITY for each in uses.values()) and _first_names_students(table):
        uses[0] = ColumnUse(table.headers[0], "name")
    return Plan(with_saved_uses([uses[n] for n in range(len(table.headers))], options.layout))


def _by_name(
    table: InputTable, layout: Layout, options: ReadOptions, taken: set[int]
) -> dict[int, ColumnUse]:
    """The columns that the user, the layout or their usual names give a use, in that order."""
    roles, found = IDENTITY | _DETAILS, dict[int, ColumnUse]()
    named = [(use, header_key(each)) for use, each in options.columns.items() if use in roles]
    free = table.select([c for n, c in enumerate(table.columns) if n not in taken])
    places = [n for n in range(len(table.headers)) if n not in taken]
    for use, keys in [*named, *layout.columns.items(), *roles.items()]:
        if use != "unused" and any(each.use == use for each in found.values()):
            continue
        used = [column for n, column in zip(places, free.columns, strict=True) if n in found]
        if column := free.find(keys, used):
            found[places[free.columns.index(column)]] = ColumnUse(column.header, use)
    return found


def _declared_questions(table: InputTable, layout: Layout) -> Iterator[tuple[int, ColumnUse]]:
    for start in range(len(table.headers) - len(layout.question) + 1 if layout.question else 0):
        pairs = zip(layout.question, table.headers[start:], strict=False)
        matches = [re.fullmatch(pattern, header) for (_, pattern), header in pairs]
        if all(matches):
            said = {key: text for each in matches if each for key, text in each.groupdict().items()}
            label, text = said.get("label", f"column {start + 1}"), said.get("text", "").strip()
            maximum = number(said["maximum"]) if "maximum" in said else None
            for n, (use, _) in enumerate(layout.question, start):
                question = "" if use == "unused" else label
                yield n, ColumnUse(table.headers[n], use, question, maximum, text)


def _grouped_questions(table: InputTable, layout: Layout, taken: set[int]) -> dict[int, ColumnUse]:
    """Such as "Q1 given", "Q1 expected" and "Q1 score"; or "Why?" and "Points - Why?"."""
    affixes = {word: use for use, words in _AFFIXES.items() for word in words.split("|")}
    affixes |= layout.affixes
    split = {n: _split_affix(h, affixes) for n, h in enumerate(table.headers) if n not in taken}
    titles = {label for label, use in split.values() if use}
    groups: dict[tuple[str, int], list[tuple[int, str]]] = defaultdict(list)
    seen = Counter[str]()
    for n, (label, use) in split.items():
        header = table.headers[n]
        if header in titles:  # "Pick the correct answer" is no key
            label, use = header, ""
        if use == "key" and header.casefold().endswith("correct") and _holds_verdicts(table, n):
            use = "marks"
        seen[header] += 1
        group = (label, seen[header])
        if not label and use and n and table.headers.count(header) > 1:
            group = next(reversed(groups), group)  # "Points" again, after each question
        groups[group].append((n, use))
    found = {}
    for (header, copy), members in groups.items():
        uses = {use for _, use in members}
        label, maximum = split_maximum(header) if layout is GRADEBOOK else (header, None)
        alone = len(members) == 1 and not (uses & {"marks", "response"} and is_numbered(header))
        summary = as_total(label) if "maximum" in uses else _is_summary(label)
        if alone or uses <= {"", "unused"} or not label or summary:
            continue
        bare = "response" if uses & {"marks", "key"} else "marks"
        text = label if " " in label and not is_numbered(label) and bare == "response" else ""
        for n, use in members:
            question = "" if use == "unused" else nth(label, copy)
            found[n] = ColumnUse(table.headers[n], use or bare, question, maximum, text)
    return found


def _holds_verdicts(table: InputTable, n: int) -> bool:
    """Whether "Q1 correct" says who was right, as opposed to giving a key that is True or False."""
    before, own = (
        [text for text in column.distinct[1] if not is_unmarked(text)]
        for column in (table.columns[n - 1], table.columns[n])
    )
    return all(map(is_verdict, own)) and (len(own) > 1 or not all(map(is_verdict, before)))


def _split_affix(header: str, affixes: dict[str, str]) -> tuple[str, str]:
    """The question's label, and the use that a word before or after it stands for."""
    if header.casefold() in affixes:
        return "", affixes[header.casefold()]
    words = "|".join(map(re.escape, sorted(affixes, key=len, reverse=True)))
    for pattern in (
        rf"(?P<word>{words})(?: - |: |[ _]?(?=q?\d+\w?$))(?P<label>.+)",
        rf"#?(?P<label>.+?)(?: - |: |[ _.]|(?<=\d))[\[(]?(?P<word>{words})[\])]?",
    ):
        if match := re.fullmatch(pattern, header, re.IGNORECASE | re.DOTALL):
            return match["label"].strip(), affixes[match["word"].casefold()]
    return header, ""


def _single_column(column: InputColumn, by_topic: bool) -> ColumnUse:
    header, (label, maximum) = column.header, split_maximum(column.header)
    if by_topic and _is_topic_column(column):
        return ColumnUse(header, UNKNOWN, label, maximum)
    if total := as_total(header):
        return total
    if _NOT_A_QUESTION.fullmatch(column.key) or SUMMARY.fullmatch(label):
        return ColumnUse(header, "unused")
    if _RATING.fullmatch(header_key(label)):
        return ColumnUse(header, "unused")
    if _SUBTOTAL.fullmatch(label) or ADJUSTMENT.fullmatch(column.key):
        return ColumnUse(header, "unused")
    evident = maximum is not None or is_numbered(header) or _BONUS.fullmatch(header)
    return ColumnUse(header, "marks" if evident else UNKNOWN, label, maximum)


def as_total(header: str) -> ColumnUse | None:
    """The use of a header that names each student's total, or that may."""
    label, maximum = split_maximum(header)
    if maximum is None and (bare := _BARE_TOTAL.fullmatch(header)):
        label, maximum = bare[1], number(bare[2])
    if _TOTAL.fullmatch(header_key(label)) or label == "%":
        return ColumnUse(header, "total", maximum=maximum)
    if _POSSIBLE_TOTAL.fullmatch(header_key(label)):
        return ColumnUse(header, "possible total" if maximum is None else "total", maximum=maximum)
    return None


def _with_distinct_labels(uses: dict[int, ColumnUse], table: InputTable) -> dict[int, ColumnUse]:
    if len({each.question for each in uses.values()}) < len(uses):  # Q1 (1) and Q1 (2) are parts
        uses = {n: replace(each, question=each.header, maximum=None) for n, each in uses.items()}
    for label, count in Counter(each.question for each in uses.values()).items():
        if count > 1:
            fix = "Rename one, or put the header in the first row"
            raise InputError(f"{table.source}: two columns are named {label!r}. {fix}.")
    return uses


def _is_summary(label: str) -> bool:
    return bool(_NOT_A_QUESTION.fullmatch(header_key(label)) or SUMMARY.fullmatch(label))


def _first_names_students(table: InputTable) -> bool:
    """Whether the first column has no header, or an unknown one before numbered questions."""
    if not table.headers or not table.headers[0]:
        return bool(table.headers)
    first = table.headers[0]
    known = is_numbered(first) or _is_summary(first) or table.keys[0] in LOG["time"].split()
    return not known and sum(map(is_numbered, table.headers)) >= 2


def _is_topic_column(column: InputColumn) -> bool:
    """Whether a column such as Mean or Sum is a question: it holds only rights and wrongs."""
    if not SUMMARY_OR_TOPIC.fullmatch(column.key):
        return False
    marked = [text for text in column.distinct[1] if not is_unmarked(text)]
    return len(marked) > 1 and all(map(is_verdict, marked))


def is_numbered(header: str) -> bool:
    return NUMBERED.fullmatch(split_maximum(header)[0]) is not None


def split_maximum(header: str) -> tuple[str, float | None]:
    """A header without the maximum that it states, and that maximum."""
    for pattern in _STATED_MAXIMUM:
        if match := pattern.fullmatch(header.translate(_BRACKETS)):
            return header[: match.end(1)], number(match[2])
    return header, None
