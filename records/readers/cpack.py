"""C-Pack-IPAs: its submissions and its problems, put in whykt's columns."""

import re
from dataclasses import replace

import pyarrow as pa

from ..cell_text import join_concepts, natural_key
from ..verdicts import NOT_COMPILED
from . import marks
from .arrow import compute, to_arrow
from .table import InputTable

SUBMISSIONS = "studentid year problemid attempt compileerror tests code"
ROLES = {
    "student": "studentid",
    "exercise": "problemid",
    "correct": "correct",
    "concepts": "lab",
    "response": "code",
    "tests": "tests",
}
_HEADING = re.compile(r"#+ *(?:Lab ?\d+ *- *)?([^\r\n]+)")


def submissions(table: InputTable) -> InputTable:
    """There are no times, so the order is year, lab, exercise and attempt."""
    found = table.find_columns({name: name for name in SUBMISSIONS.split()})
    broken = pa.array(found["compileerror"].where(marks.is_yes))
    tests = compute.if_else(broken, NOT_COMPILED, to_arrow(found["tests"].texts()))
    labs = found["problemid"].map(lambda name: name.rpartition("/")[0]).tolist()
    data = [tests if column is found["tests"] else column.data for column in table.columns]
    table = replace(table, data=data).added("lab", to_arrow(labs))
    keys = [found[name].map(natural_key) for name in ("year", "problemid", "attempt")]
    students = found["studentid"].distinct[0].tolist()
    places = list(zip(students, *keys, strict=True))
    return table.reordered(sorted(range(len(table)), key=places.__getitem__))


def problems(table: InputTable) -> InputTable:
    """A problem's text is its title and prompt, and its concept is its lab's heading."""
    found = table.find_columns({"title": "title", "intro": "labintro", "prompt": "prompt"})
    if len(found) < 3:
        return table
    pairs = zip(found["title"].texts(), found["prompt"].texts(), strict=True)
    texts = [f"{title}\n\n{prompt}".strip() for title, prompt in pairs]
    topics = found["intro"].map(lambda intro: join_concepts(_HEADING.findall(intro)[:1]))
    table = table.select([column for column in table.columns if column not in found.values()])
    return table.added("text", to_arrow(texts)).added("concepts", to_arrow(topics.tolist()))
