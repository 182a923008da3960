"""What answers say about their exercises: the concepts, the quiz, and whether it is one sitting.

The first post that answers an exercise tags it, as the rows of a file would. From then on a tag
changes how other students' answers are read, so a new one is only a proposal until a second
student's row gives it too.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from ..records.cell_text import join_concepts, split_concepts
from .catalog import ExerciseCatalog, StoredExercise
from .database import in_batches
from .errors import ConflictError, RequestError
from .fields import MOST_CONCEPTS
from .idempotency import digest
from .request_schemas import AnswerRow
from .tables import proposed_tags

_MOST_NOTES = 5


class ExerciseTag(NamedTuple):
    """One thing that a row says about its exercise."""

    exercise: str
    kind: Literal["concept", "quiz", "sitting"]
    name: str = ""


def adds_no_tags(catalog: ExerciseCatalog, rows: Iterable[AnswerRow]) -> bool:
    """Whether each row's exercise has been answered before, and has all that the row says."""
    for row in rows:
        stored = catalog.stored.get(row.exercise)
        if stored is None or stored.logged is None or _new_tags(stored, row):
            return False
    return True


def tag_exercises(
    connection: Connection,
    course: str,
    stored: Mapping[str, StoredExercise],
    rows: Sequence[AnswerRow],
    student_keys: Mapping[str, str],
) -> tuple[list[StoredExercise], list[str]]:
    """Work out what a post does to its exercises, and store its proposals.

    Args:
        connection: A transaction that holds the course's lock.
        course: The course's name.
        stored: The rows' exercises as they are stored, by id.
        rows: The answers of the post.
        student_keys: The key of each of their students, by id.

    Returns:
        The exercises that changed, and notes for the caller on tags that don't count yet.

    Raises:
        RequestError: An exercise would be in two quizzes, or have too many concepts.
    """
    supporters: dict[ExerciseTag, set[str]] = defaultdict(set)
    concept_cells: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        concept_cells[row.exercise].add(row.concepts)
        for tag in _new_tags(stored[row.exercise], row):
            supporters[tag].add(student_keys[row.student])
    _check_quizzes(stored, supporters)

    later_tags = {
        tag: keys for tag, keys in supporters.items() if stored[tag.exercise].logged is not None
    }
    waiting = _propose(connection, course, later_tags)
    accepted: dict[str, list[ExerciseTag]] = defaultdict(list)
    for tag in supporters.keys() - waiting:
        accepted[tag.exercise].append(tag)
    changed = []
    for name, old in stored.items():
        new = _tagged(old, accepted[name], concept_cells[name])
        if new != old:
            changed.append(new)
    # The concepts that /exercises gave outrank those of rows, so those proposals need no note.
    noted = [tag for tag in waiting if tag.kind != "concept" or not stored[tag.exercise].concepts]
    return changed, [_note(tag) for tag in noted[:_MOST_NOTES]]


def _new_tags(stored: StoredExercise, row: AnswerRow) -> list[ExerciseTag]:
    tags = []
    if row.concepts and row.concepts != stored.logged:
        known = set(split_concepts(stored.logged or ""))
        names = [name for name in split_concepts(row.concepts) if name not in known]
        tags += [ExerciseTag(stored.exercise, "concept", name) for name in names]
    if row.quiz and row.quiz != stored.quiz:
        tags.append(ExerciseTag(stored.exercise, "quiz", row.quiz))
    if row.sitting and not stored.sitting:
        tags.append(ExerciseTag(stored.exercise, "sitting"))
    return tags


def _check_quizzes(stored: Mapping[str, StoredExercise], tags: Iterable[ExerciseTag]) -> None:
    quizzes = {name: exercise.quiz for name, exercise in stored.items() if exercise.quiz}
    for tag in tags:
        if tag.kind == "quiz" and quizzes.setdefault(tag.exercise, tag.name) != tag.name:
            raise ConflictError(
                f"Exercise {tag.exercise!r} is in quiz {quizzes[tag.exercise]!r}, not "
                f"{tag.name!r}. Give each quiz's exercises ids of their own."
            )


def _propose(
    connection: Connection, course: str, supporters: Mapping[ExerciseTag, set[str]]
) -> list[ExerciseTag]:
    """Record who gave each tag, and return the tags that still have only one student."""
    tags = {digest(course, *tag): tag for tag in supporters}
    proposers: dict[str, str] = {}
    for batch in in_batches(list(tags)):
        found = connection.execute(select(proposed_tags).where(proposed_tags.c.tag.in_(batch)))
        proposers |= {row.tag: row.key for row in found}
    waiting, new_proposals = [], []
    for tag_id, tag in tags.items():
        key, *other_keys = supporters[tag]
        if not other_keys and proposers.get(tag_id, key) == key:
            waiting.append(tag)
            if tag_id not in proposers:
                new_proposals.append({"tag": tag_id, "key": key})
    if new_proposals:
        connection.execute(proposed_tags.insert(), new_proposals)
    return waiting


def _tagged(
    stored: StoredExercise, tags: Sequence[ExerciseTag], concept_cells: set[str]
) -> StoredExercise:
    """As in a file, concepts keep the rows' order if those agree, and are otherwise sorted."""
    logged = stored.logged or ""
    if added := {tag.name for tag in tags if tag.kind == "concept"}:
        names = sorted(added.union(split_concepts(logged)))
        if len(names) > MOST_CONCEPTS:
            raise RequestError(
                f"Exercise {stored.exercise!r} would have {len(names):,} concepts, which is over "
                f"the limit of {MOST_CONCEPTS}."
            )
        rows_agree = stored.logged is None and len(concept_cells) == 1
        logged = next(iter(concept_cells)) if rows_agree else join_concepts(names)
    return stored._replace(
        logged=logged,
        quiz=next((tag.name for tag in tags if tag.kind == "quiz"), stored.quiz),
        sitting=stored.sitting or any(tag.kind == "sitting" for tag in tags),
    )


def _note(tag: ExerciseTag) -> str:
    what = "`sitting`" if tag.kind == "sitting" else f"the {tag.kind} {tag.name!r}"
    return (
        f"Only one student's rows give exercise {tag.exercise!r} {what}, so that doesn't count "
        "yet. Post it to /exercises if it is right."
    )
