"""Other systems' logs with a row an answer, as mappings of their columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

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
    """

    name: str
    signature: str
    roles: Roles
    separator: str = ""
    no_concept: str = ""
    pass_mark: float = DEFAULT_PASS_MARK
    prepare: Callable[[InputTable], InputTable] = lambda table: table
    consumed: str = ""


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
    _DATASHOP,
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
    if log_format is _DATASHOP:
        return replace(log_format, roles={**log_format.roles, "concepts": _kc_models(table)})
    return log_format
