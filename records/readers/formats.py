"""Other systems' logs with a row an answer, as mappings of their columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from . import cpack, progsnap_events
from .arrow import blank_cells, compute, to_arrow
from .headers import FIRST_NAMES, LAST_NAMES, LOG, Roles, header_key
from .options import DEFAULT_PASS_MARK
from .table import InputColumn, InputTable


@dataclass(frozen=True)
class LogFormat:
    """A layout of a log with a row an answer.

    Attributes:
        name: What the summary of the reading calls it.
        signature: The header keys that a table must all have to be in this format.
        roles: For each of whykt's columns, the header keys that may hold it.
        separator: What stands between concepts. With none, a cell is one concept.
        no_concept: The text that stands for no concept.
        pass_mark: The share of full marks that counts as right.
        prepare: Adds the columns that the format lacks.
        consumed: The header keys of columns that mean nothing after `prepare`.
        only_sheet: Whether a workbook's other sheets only repeat this one.
    """

    name: str
    signature: str
    roles: Roles
    separator: str = ""
    no_concept: str = ""
    pass_mark: float = DEFAULT_PASS_MARK
    prepare: Callable[[InputTable], InputTable] = lambda table: table
    consumed: str = ""
    only_sheet: bool = False


def as_text(column: InputColumn) -> pa.ChunkedArray:
    codes, values = column.distinct
    return pa.chunked_array([pa.array(values, pa.string()).take(codes)])


def join_columns(first: InputColumn, second: InputColumn, separator: str) -> pa.ChunkedArray:
    """Two columns as one, which is blank where the second is."""
    both = compute.binary_join_element_wise(as_text(first), as_text(second), separator)
    return compute.if_else(blank_cells(second.data), "", both)


def _fill_skill_names(table: InputTable) -> InputTable:
    """Use a skill's id where it has no name, as happens in ASSISTments."""
    names, ids = table.find("skillname skill"), table.find("skillid")
    if not (names and ids and (unnamed := names.where(("", "NA").__contains__)).any()):
        return table
    numbers = compute.replace_substring_regex(as_text(ids), r"\.0$|^NA$", "")  # NA is R's blank
    skills = compute.if_else(unnamed, numbers, as_text(names))
    return replace(table, data=[skills if c is names else c.data for c in table.columns])


def _add_full_names(table: InputTable) -> InputTable:
    """Add a column that joins the first and last names."""
    last = table.find(LAST_NAMES)
    first = last and table.find(f"{FIRST_NAMES} name")
    if not (first and last):
        return table
    both = compute.binary_join_element_wise(as_text(first), as_text(last), " ")
    return table.added("first + last name", both)


def _add_step_ids(table: InputTable) -> InputTable:
    """DataShop's exercise is a step of a problem."""
    found = table.find_columns({"problem": "problemname", "step": "stepname"})
    steps = join_columns(found["problem"], found["step"], " / ")
    return table.added("Problem Name + Step Name", steps)


def _first_attempts_at_steps(table: InputTable) -> InputTable:
    """DataShop's transactions have a row for every try, and a column for each of a step's KCs."""
    attempt = table.find("attemptatstep")
    table = (
        table.without(~attempt.where("1".__eq__), "all but first attempts at steps")
        if attempt
        else table
    )
    model = _kc_models(table).partition(" ")[0]
    if columns := [column for column in table.columns if model and column.key == model]:
        joined = compute.binary_join_element_wise(*map(as_text, columns), "~~")
        others = table.select([column for column in table.columns if column not in columns])
        table = others.added(columns[0].header, joined)
    return _add_step_ids(table)


def _one_row_a_question(table: InputTable) -> InputTable:
    """Brightspace has a row for each option. Those that were ticked make the response."""
    roles = {
        "who": "username orgdefinedid",
        "attempt": "attempt",
        "number": "q",
        "text": "qtext qtitle",
    }
    found = table.find_columns(roles | {"answer": "answer", "match": "answermatch"})
    group = pd.MultiIndex.from_arrays([found[r].texts() for r in roles if r in found]).factorize()[
        0
    ]
    answers, ticked = found["answer"].map(str), found["match"].where("Checked".__eq__)
    listed = np.isin(group, group[found["match"].where(("Checked", "UnChecked").__contains__)])
    given = pd.Series(answers)[ticked | ~listed].groupby(group[ticked | ~listed]).agg("; ".join)
    first = np.unique(group, return_index=True)[1]
    responses = given.reindex(range(len(first)), fill_value="").tolist()
    kept = table.select([c for c in table.columns if c not in (found["answer"], found["match"])])
    kept = kept.reordered(first).added("Answer", to_arrow(responses))
    return _with_distinct_questions(kept, "qtext qtitle", "q", "username orgdefinedid attempt")


def _with_distinct_questions(
    table: InputTable, texts: str, numbers: str, sitting: str
) -> InputTable:
    """Put its number before a question's text that is blank, or is asked twice in one sitting."""
    text, number = table.find(texts), table.find(numbers)
    if not (text and number):
        return table
    who = {key: column.texts() for key in sitting.split() if (column := table.find(key))}
    rows = pd.DataFrame(who | {"text": text.texts(), "number": number.texts()})
    asked = rows.drop_duplicates()
    shared = {"", *asked["text"][asked.duplicated([*who, "text"])]}
    names = [
        f"{n}: {words}".removesuffix(": ") if words in shared else words
        for words, n in zip(rows["text"], rows["number"], strict=True)
    ]
    return replace(table, data=[to_arrow(names) if c is text else c.data for c in table.columns])


def _kahoot_questions(table: InputTable) -> InputTable:
    if key := table.find("correctanswers"):
        table = table.without(key.where(("", "-").__contains__), "polls and slides")
    return _with_distinct_questions(table, "question", "questionnumber", "player")


def _blackboard_scores(table: InputTable) -> InputTable:
    """A teacher's score replaces the system's."""
    found = table.find_columns({"auto": "autoscore", "manual": "manualscore"})
    auto, manual = found["auto"], found["manual"]
    scores = np.where(manual.where(bool), manual.map(str), auto.map(str))
    kept = table.select([column for column in table.columns if column not in (auto, manual)])
    kept = kept.added("Score", to_arrow(scores.tolist()))
    return _with_distinct_questions(kept, "question", "questionid", "username")


def _add_student_from_file_name(table: InputTable) -> InputTable:
    """EdNet has a file for each student, named after them."""
    return table.added("file name", to_arrow([table.name] * len(table)))


def _kc_models(table: InputTable) -> str:
    """DataShop's KC columns: the default model first, and last the two that it generates."""
    models = [header_key(header) for header in table.headers if re.match(r"(?i)kc ?[(（]", header)]
    rank = {"kcdefault": -1, "kcsinglekc": 2, "kcuniquestep": 1}
    return " ".join(sorted(models, key=lambda model: rank.get(model, 0)))


def _roles(**roles: str) -> Roles:
    """The usual roles with these changes. Copies of these logs often gain a column of concepts."""
    usual = {"student": "userid", "exercise": "problemid", "correct": "correct"}
    return usual | roles | {"concepts": f"{roles.get('concepts', '')} {LOG['concepts']}"}


GENERIC = LogFormat(
    "a row an answer",
    "",
    LOG,
    separator=";",
    prepare=lambda table: _fill_skill_names(_add_full_names(table)),
)
_DATASHOP = LogFormat(
    "DataShop student-step",
    "anonstudentid problemname stepname",
    _roles(
        student="anonstudentid",
        exercise="problemnamestepname",
        correct="correctfirstattempt firstattempt",
        time="firsttransactiontime stepstarttime",
        attempt="problemview",
        duration="stepdurationsec",
    ),
    separator="~~",
    no_concept=".",
    prepare=_add_step_ids,
)
_ASSISTMENTS = {"duration": "msfirstresponse", "response": "answertext"}
_FORMATS = (
    LogFormat(
        "ASSISTments 2009",
        "orderid userid problemid correct",
        _roles(time=LOG["time"], order="orderid", concepts="skillname skillid", **_ASSISTMENTS),
        pass_mark=1,
        prepare=_fill_skill_names,
    ),
    LogFormat(
        "ASSISTments 2012",
        "problemlogid userid problemid starttime",
        _roles(time="starttime", order="problemlogid", concepts="skill skillid", **_ASSISTMENTS),
        pass_mark=1,
        prepare=_fill_skill_names,
    ),
    LogFormat(
        "ASSISTments 2015",
        "userid logid sequenceid correct",
        _roles(exercise="sequenceid", order="logid"),
        pass_mark=1,
    ),
    LogFormat(
        "ASSISTments 2017",
        "problemid skill starttime timetaken",
        _roles(
            student="studentid itestid userid",
            time="starttime",
            attempt="actionnum actionid",
            concepts="skill",
            duration="timetaken",
        ),
        no_concept="noskill",
    ),
    LogFormat(
        "DataShop transactions",
        "anonstudentid problemname stepname outcome attemptatstep",
        _roles(
            student="anonstudentid",
            exercise="problemnamestepname",
            correct="outcome",
            time="time",
            attempt="problemview",
            duration="durationsec",
        ),
        separator="~~",
        no_concept=".",
        prepare=_first_attempts_at_steps,
    ),
    _DATASHOP,
    LogFormat(
        "Eedi",
        "questionid userid iscorrect answervalue",
        _roles(
            exercise="questionid",
            correct="iscorrect",
            response="answervalue",
            key="correctanswer",
            time="dateanswered",
        ),
        separator=";",
    ),
    LogFormat(
        "Kahoot",
        "question player correct scorepoints",
        _roles(
            student="player",
            exercise="question",
            response="answer",
            key="correctanswers",
            duration="answertimeseconds",
        ),
        prepare=_kahoot_questions,
        only_sheet=True,
    ),
    LogFormat(
        "Brightspace attempt details",
        "attempt q answer answermatch score outof",
        _roles(
            student="username orgdefinedid",
            exercise="qtext qtitle",
            correct="",
            score="score",
            max="outof",
            response="answer",
            time="attemptend",
            attempt="attempt",
        ),
        prepare=_one_row_a_question,
    ),
    LogFormat(
        "Blackboard results by question",
        "username question possiblepoints autoscore manualscore",
        _roles(
            student="username",
            exercise="question",
            correct="",
            score="score",
            max="possiblepoints",
            response="answer",
        ),
        prepare=_blackboard_scores,
    ),
    LogFormat(
        "Junyi 2015",
        "userid exercise timedone correct",
        _roles(exercise="exercise", time="timedone", attempt="problemnumber", duration="timetaken"),
    ),
    LogFormat(
        "Junyi 2020",
        "uuid upid ucid iscorrect",
        _roles(
            student="uuid",
            exercise="upid",
            correct="iscorrect",
            concepts="ucid",
            time="timestamptw",
            order="problemnumber",
            duration="totalsectaken",
        ),
    ),
    LogFormat(
        "EdNet KT1",
        "timestamp solvingid questionid useranswer",
        _roles(
            student="userid filename",
            exercise="questionid",
            time="timestamp",
            response="useranswer",
            duration="elapsedtime",
        ),
        prepare=_add_student_from_file_name,
    ),
    LogFormat("C-Pack-IPAs", cpack.SUBMISSIONS, cpack.ROLES, prepare=cpack.submissions),
    LogFormat(
        "ProgSnap2",
        progsnap_events.SIGNATURE,
        progsnap_events.ROLES,
        pass_mark=1,
        prepare=progsnap_events.submissions,
    ),
)
MILLISECONDS = ("msfirstresponse", "durationms", "elapsedtime", "usetimes")


def format_of(table: InputTable) -> LogFormat:
    keys = set(table.keys)
    log_format = next((each for each in _FORMATS if keys >= set(each.signature.split())), GENERIC)
    if log_format.name.startswith("DataShop"):
        return replace(log_format, roles={**log_format.roles, "concepts": _kc_models(table)})
    return log_format
