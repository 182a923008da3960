"""The sheets in which a teacher tags exercises. A folder may hold several, if they agree."""

from itertools import combinations

from ...utils.errors import InputError
from ..cell_text import join_concepts
from .exercise_tables import lasting_id, read_exercise_table
from .table import InputTable

TAG_SHEET_HEADERS = ["exercise", "concepts", "text", "answer", "quiz"]


def is_tag_sheet(table: InputTable) -> bool:
    """The teacher may have added columns."""
    return [each for each in table.headers if each in TAG_SHEET_HEADERS] == TAG_SHEET_HEADERS


def is_blank_tag_sheet(table: InputTable) -> bool:
    if list(table.headers) != TAG_SHEET_HEADERS:
        return False
    return not any(column.where(bool).any() for column in table.columns[1:4])


def check_agreement(sheets: list[InputTable]) -> None:
    """Refuse two sheets that tag an exercise differently, as neither is known to be the later.

    A numbered successor may have more tags than its first sheet, but not fewer.
    """
    tags = [
        {lasting_id(each): each.concepts for each in read_exercise_table(sheet)[0]}
        for sheet in (sheets if len(sheets) > 1 else ())
    ]
    for first, second in combinations(range(len(tags)), 2):
        is_successor = sheets[second].name.startswith(f"{sheets[first].name}-")
        for exercise, ours in tags[first].items():
            theirs = tags[second].get(exercise, ours)
            if ours and (theirs or is_successor) and set(ours) != set(theirs):
                other = repr(join_concepts(theirs)) if theirs else "nothing"
                raise InputError(
                    f"{sheets[first].source} tags {exercise!r} with {join_concepts(ours)!r}, and "
                    f"{sheets[second].source} with {other}. Keep your tags in one of them, and "
                    "move the other out of the folder."
                )
