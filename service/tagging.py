"""What answers say about their exercises: the concepts, the quiz, and whether it is one sitting.

The first post that answers an exercise tags it, as the rows of a file would. From then on a tag
changes how other students' answers are read, so a new one is only a proposal until a second
student's row gives it too.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from ..records.spelling import join_concepts, split_concepts
from .catalog import Catalog, Item
from .database import in_batches
from .errors import Conflict, Refusal
from .fields import MOST_CONCEPTS
from .request_schemas import AnswerRow
from .tables import proposed_tags

_MOST_NOTES = 5


class Tag(NamedTuple):
    """One thing that a row says about its exercise."""

    exercise: str
    kind: Literal["concept", "quiz", "sitting"]
    name: str = ""


def adds_no_tags(catalog: Catalog, rows: Iterable[AnswerRow]) -> bool:
    """Whether each row's exercise has been answered before, and has all that the row says."""
    for row in rows:
        item = catalog.items.get(row.exercise)
        if item is None or item.logged is None or _new_tags(item, row):
            return False
    return True


def tag_exercises(
    connection: Connection,
    course: str,
    items: Mapping[str, Item],
    rows: Sequence[AnswerRow],
    student_keys: Mapping[str, str],
) -> tuple[list[Item], list[str]]:
    """Work out what a post does to its exercises, and store its proposals.

    Args:
        connection: A transaction that holds the course's lock.
        course: The course's name.
        items: The rows' exercises as they are stored, by id.
        rows: The answers of the post.
        student_keys: The key of each of their students, by id.

    Returns:
        The exercises that changed, and notes for the caller on tags that don't count yet.

    Raises:
        Refusal: An exercise would be in two quizzes, or have too many concepts.
    """
    givers: dict[Tag, set[str]] = defaultdict(set)
    concept_cells: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        concept_cells[row.exercise].add(row.concepts)
        for tag in _new_tags(items[row.exercise], row):
            givers[tag].add(student_keys[row.student])
    _check_quizzes(items, givers)

    later_tags = {
        tag: keys for tag, keys in givers.items() if items[tag.exercise].logged is not None
    }
    waiting = _propose(connection, course, later_tags)
    accepted: dict[str, list[Tag]] = defaultdict(list)
    for tag in givers.keys() - waiting:
        accepted[tag.exercise].append(tag)
    tagged = (_tagged(item, accepted[name], concept_cells[name]) for name, item in items.items())
    changed = [item for item in tagged if item != items[item.exercise]]
    # The concepts that /exercises gave outrank those of rows, so those proposals need no note.
    noted = [tag for tag in waiting if tag.kind != "concept" or not items[tag.exercise].concepts]
    return changed, [_note(tag) for tag in noted[:_MOST_NOTES]]


def _new_tags(item: Item, row: AnswerRow) -> list[Tag]:
    tags = []
    if row.concepts and row.concepts != item.logged:
        known = set(split_concepts(item.logged or ""))
        names = [name for name in split_concepts(row.concepts) if name not in known]
        tags += [Tag(item.exercise, "concept", name) for name in names]
    if row.quiz and row.quiz != item.quiz:
        tags.append(Tag(item.exercise, "quiz", row.quiz))
    if row.sitting and not item.sitting:
        tags.append(Tag(item.exercise, "sitting"))
    return tags


def _check_quizzes(items: Mapping[str, Item], tags: Iterable[Tag]) -> None:
    quizzes = {name: item.quiz for name, item in items.items() if item.quiz}
    for tag in tags:
        if tag.kind == "quiz" and quizzes.setdefault(tag.exercise, tag.name) != tag.name:
            raise Conflict(
                f"Exercise {tag.exercise!r} is in quiz {quizzes[tag.exercise]!r}, not "
                f"{tag.name!r}. Give each quiz's exercises ids of their own."
            )


def _propose(connection: Connection, course: str, givers: Mapping[Tag, set[str]]) -> list[Tag]:
    """Record who gave each tag, and return the tags that still have only one student."""
    tags = {sha256(json.dumps([course, *tag]).encode()).hexdigest()[:32]: tag for tag in givers}
    proposers: dict[str, str] = {}
    for batch in in_batches(list(tags)):
        found = connection.execute(select(proposed_tags).where(proposed_tags.c.tag.in_(batch)))
        proposers |= {row.tag: row.key for row in found}
    waiting, new_proposals = [], []
    for digest, tag in tags.items():
        key, *other_keys = givers[tag]
        if not other_keys and proposers.get(digest, key) == key:
            waiting.append(tag)
            if digest not in proposers:
                new_proposals.append({"tag": digest, "key": key})
    if new_proposals:
        connection.execute(proposed_tags.insert(), new_proposals)
    return waiting


def _tagged(item: Item, tags: Sequence[Tag], concept_cells: set[str]) -> Item:
    """As in a file, concepts keep the rows' order if those agree, and are otherwise sorted."""
    logged = item.logged or ""
    if added := {tag.name for tag in tags if tag.kind == "concept"}:
        names = sorted(added.union(split_concepts(logged)))
        if len(names) > MOST_CONCEPTS:
            raise Refusal(
                f"Exercise {item.exercise!r} would have {len(names):,} concepts, which is over "
                f"the limit of {MOST_CONCEPTS}."
            )
        rows_agree = item.logged is None and len(concept_cells) == 1
        logged = next(iter(concept_cells)) if rows_agree else join_concepts(names)
    return item._replace(
        logged=logged,
        quiz=next((tag.name for tag in tags if tag.kind == "quiz"), item.quiz),
        sitting=item.sitting or any(tag.kind == "sitting" for tag in tags),
    )


def _note(tag: Tag) -> str:
    what = "`sitting`" if tag.kind == "sitting" else f"the {tag.kind} {tag.name!r}"
    return (
        f"Only one student's rows give exercise {tag.exercise!r} {what}, so that doesn't count "
        "yet. Post it to /exercises if it is right."
    )
