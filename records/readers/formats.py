"""Other systems' logs with a row an answer, as mappings of their columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa

from . import cpack, progsnap_events
from .arrow import blank, compute, to_arrow
from .headers import FIRST_NAMES, LAST_NAMES, LOG, Roles, key
from .options import DEFAULT_PASS_MARK
from .table import Column, Table


@dataclass(frozen=True)
class System:
    """A table is this system's if it has every key in `signature`.

    `separator` stands between concepts (with none, a cell is one), and `no_concept` for none.
    `prepare` adds the columns that the system lacks, and `consumed` has the keys of those that
    mean nothing after it.
    """

    name: str
    signature: str
    roles: Roles
    separator: str = ""
    no_concept: str = ""
    pass_mark: float = DEFAULT_PASS_MARK
    prepare: Callable[[Table], Table] = lambda table: table
    consumed: str = ""


def as_text(column: Column) -> pa.ChunkedArray:
    codes, values = column.distinct
    return pa.chunked_array([pa.array(values, pa.string()).take(codes)])


def joined(first: Column, second: Column, separator: str) -> pa.ChunkedArray:
    """Two columns as one, which is blank where the second is."""
    both = compute.binary_join_element_wise(as_text(first), as_text(second), separator)
    return compute.if_else(blank(second.data), "", both)


def _skills(table: Table) -> Table:
    """Some skills have an id but no name, as in ASSISTments."""
    names, ids = table.find("skillname skill"), table.find("skillid")
    if not (names and ids and (unnamed := names.where(("", "NA").__contains__)).any()):
        return table
    numbers = compute.replace_substring_regex(as_text(ids), r"\.0$|^NA$", "")  # NA is R's blank
    skills = compute.if_else(unnamed, numbers, as_text(names))
    return replace(table, data=[skills if c is names else c.data for c in table.columns])


def _full_names(table: Table) -> Table:
    """A first and a last name as one."""
    last = table.find(LAST_NAMES)
    first = last and table.find(f"{FIRST_NAMES} name")
    if not (first and last):
        return table
    both = compute.binary_join_element_wise(as_text(first), as_text(last), " ")
    return table.added("first + last name", both)


def _steps(table: Table) -> Table:
    """DataShop's exercise is a step of a problem."""
    found = table.cast({"problem": "problemname", "step": "stepname"})
    steps = joined(found["problem"], found["step"], " / ")
    return table.added("Problem Name + Step Name", steps)


def _one_student(table: Table) -> Table:
    """EdNet has a file for each student, named after them."""
    return table.added("file name", to_arrow([table.name] * len(table)))


def _kc_models(table: Table) -> str:
    """DataShop's KC columns: the default model first, and last the two that it generates."""
    models = [key(header) for header in table.headers if re.match(r"(?i)kc ?[(（]", header)]
    rank = {"kcdefault": -1, "kcsinglekc": 2, "kcuniquestep": 1}
    return " ".join(sorted(models, key=lambda model: rank.get(model, 0)))


def _roles(**roles: str) -> Roles:
    """Copies of these logs often gain a column of concepts."""
    usual = {"student": "userid", "exercise": "problemid", "correct": "correct"}
    return usual | roles | {"concepts": f"{roles.get('concepts', '')} {LOG['concepts']}"}


GENERIC = System(
    "a row an answer", "", LOG, separator=";", prepare=lambda table: _skills(_full_names(table))
)
_DATASHOP = System(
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
    prepare=_steps,
)
_ASSISTMENTS = {"duration": "msfirstresponse", "response": "answertext"}
_SYSTEMS = (
    System(
        "ASSISTments 2009",
        "orderid userid problemid correct",
        _roles(time=LOG["time"], order="orderid", concepts="skillname skillid", **_ASSISTMENTS),
        pass_mark=1,
        prepare=_skills,
    ),
    System(
        "ASSISTments 2012",
        "problemlogid userid problemid starttime",
        _roles(time="starttime", order="problemlogid", concepts="skill skillid", **_ASSISTMENTS),
        pass_mark=1,
        prepare=_skills,
    ),
    System(
        "ASSISTments 2015",
        "userid logid sequenceid correct",
        _roles(exercise="sequenceid", order="logid"),
        pass_mark=1,
    ),
    System(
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
    System(
        "Junyi 2015",
        "userid exercise timedone correct",
        _roles(exercise="exercise", time="timedone", attempt="problemnumber", duration="timetaken"),
    ),
    System(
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
    System(
        "EdNet KT1",
        "timestamp solvingid questionid useranswer",
        _roles(
            student="userid filename",
            exercise="questionid",
            time="timestamp",
            response="useranswer",
            duration="elapsedtime",
        ),
        prepare=_one_student,
    ),
    System("C-Pack-IPAs", cpack.SUBMISSIONS, cpack.ROLES, prepare=cpack.submissions),
    System(
        "ProgSnap2",
        progsnap_events.SIGNATURE,
        progsnap_events.ROLES,
        pass_mark=1,
        prepare=progsnap_events.submissions,
    ),
)
MILLISECONDS = ("msfirstresponse", "durationms", "elapsedtime", "usetimes")


def system_of(table: Table) -> System:
    keys = set(table.keys)
    system = next((each for each in _SYSTEMS if keys >= set(each.signature.split())), GENERIC)
    if system is _DATASHOP:
        return replace(system, roles={**system.roles, "concepts": _kc_models(table)})
    return system
