"""All that a teacher can do to their classes, apart from HTTP."""

import secrets
import shutil
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from ...graph.held_out import clear_fits
from ...models.mastery.ratings import RATED_MASTERY, Rating
from ...records import Exercise, Log
from ...records.annotations import join_misconceptions
from ...records.cell_text import join_concepts
from ...records.demo import demo_class
from ...records.read_summary import file_of
from ...records.readers.exercise_tables import lasting_id
from ...records.readers.options import ReadOptions
from ...utils.errors import unknown
from ..database import Database
from ..errors import NotFoundError, RequestError
from ..request_schemas import ExerciseRow
from .class_view import ClassView
from .exports import files_without, log_files
from .jobs import Jobs
from .reading import file_name, read_class
from .store import ClassStore, StoredClass

DEMO = "demo"  # the id of the simulated class

_LONGEST_TITLE = 200
_KEPT_VIEWS = 4

T = TypeVar("T")


class Classroom:
    """The classes in one SQLite file. `id` is a class's, and `student` a student's id."""

    def __init__(self, path: Path) -> None:
        self.store = ClassStore(Database(path))
        # Not the system's temporary folder, where files left by a crash would escape erasure.
        self.scratch = Path(f"{self.store.database.name}.reading")
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(mode=0o700, exist_ok=True)
        self._views: dict[str, ClassView] = {}
        self._jobs, self._lock = Jobs(), RLock()

    def close(self) -> None:
        self.store.database.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def view(self, id: str) -> ClassView:
        """The class as it is now."""
        with self._lock:
            revision, view = self.store.revision(id), self._views.pop(id, None)
            if view is None or view.revision != revision:
                view = self._next_view(view, self.store.read(id), revision)
            self._views = dict([*self._views.items(), (id, view)][-_KEPT_VIEWS:])
            return view

    def result(self, view: ClassView, key: Hashable, work: Callable[[], T]) -> T:
        """See `Jobs.result`."""
        return self._jobs.result(view.stored.id, view.revision, key, work)

    def create(self, title: str) -> str:
        if not 0 < len(title := " ".join(title.split())) <= _LONGEST_TITLE:
            raise RequestError(f"Give the class a name, of at most {_LONGEST_TITLE} characters.")
        self.store.create(id := secrets.token_hex(6), title, {})
        return id

    def add_demo(self) -> None:
        with self._lock:
            if DEMO not in self.store.titles():
                files = log_files(demo_class(), self.scratch)
                self.store.create(DEMO, "Demo class (simulated)", files)

    def change_files(
        self, id: str, added: Sequence[tuple[str, bytes]] = (), removed: str | None = None
    ) -> None:
        """Add files, remove one, or both. Tags that a new file changes replace earlier edits."""
        named = [(file_name(name), content) for name, content in added]
        with self._lock:
            before = self.view(id)
            with self.store.changing(id) as update:
                if removed is not None:
                    update.remove_files([removed])
                    plans = before.stored.plans
                    update.set_plans([p for p in plans if file_of(p["file"]).name != removed])
                update.add_files(named)
            old, new = before.reading.log, self.view(id).reading.log
            if old is not None and new is not None and (retagged := _retagged(old, new)):
                with self.store.changing(id) as update:
                    update.forget_tags(retagged)
        if removed is not None:
            self._clear_derived(id)

    def set_reading(self, id: str, options: Mapping[str, Any]) -> None:
        ReadOptions.of(**options)
        with self.store.changing(id) as update:
            update.set_reading(options)

    def set_plan(self, id: str, source: str, plan: dict[str, Any] | None) -> None:
        """Read one table by this plan from now on; or with None, as whykt would."""
        with self._lock:
            plans = [each for each in self.view(id).stored.plans if each["file"] != source]
            with self.store.changing(id) as update:
                update.set_plans([*plans, plan | {"file": source}] if plan else plans)

    def save_tags(self, id: str, edited: Sequence[Exercise]) -> None:
        with self.store.changing(id) as update:
            update.list_exercises(list(map(_as_row, edited)))

    def rename_topic(self, id: str, old: str, new: str) -> None:
        """If `new` is a topic already, the two are merged, and its corrected levels stand."""
        with self._lock:
            view, new = self.view(id), " ".join(new.split())
            bank = view.log.bank
            if not new or not any(old in each.concepts for each in bank):
                raise RequestError("Choose a topic, and give its new name.")
            others = {name.casefold(): name for name in bank.concept_codes if name != old}
            new = others.get(new.casefold(), new)

            def renamed(names: Sequence[str]) -> tuple[str, ...]:
                return tuple(dict.fromkeys(new if name == old else name for name in names))

            tagged = [replace(e, concepts=renamed(e.concepts)) for e in bank if old in e.concepts]
            links = {link for link in map(renamed, bank.links) if len(link) == 2}
            with self.store.changing(id) as update:
                update.list_exercises(list(map(_as_row, tagged)))
                update.replace_links((before, after) for before, after in sorted(links))
                for student, own in view.stored.ratings.items():
                    by_topic = {each.concept: each for each in own}
                    if old in by_topic:
                        update.unrate(student, old)
                        update.rate(student, by_topic.get(new, replace(by_topic[old], concept=new)))

    def rate(self, id: str, student: str, topic: str, level: str | None) -> None:
        """Correct a student's level on a topic; or with None, undo that."""
        view = self.view(id)
        view.check_student(student)
        log = view.work
        if level is not None and level not in RATED_MASTERY:
            raise unknown("level", level, RATED_MASTERY)
        if topic not in log.bank.concept_codes:
            raise NotFoundError(f"There is no topic {topic!r} in this class.")
        with self.store.changing(id) as update:
            if level is None:
                update.unrate(student, topic)
            else:
                answers = int(log.lengths[log.student_code(student)])
                update.rate(student, Rating(topic, level, answers))

    def numbers(self, view: ClassView) -> dict[str, int]:
        """What the students are called where names are hidden, by id."""
        return self.store.numbers(view.stored.id, view.names)

    def erase_student(self, id: str, student: str) -> None:
        with self._lock:
            view = self.view(id)
            if student not in view.stored.students:
                view.check_student(student)
            in_files = bool(view.stored.files) and student in view.log.students
            files = files_without(view, student, self.scratch) if in_files else None
            with self.store.changing(id) as update:
                update.erase_student(student)
                if files is not None:
                    update.remove_files(view.stored.files)
                    update.set_plans([])
                    update.add_files(files.items())
        self._clear_derived(id)

    def erase_class(self, id: str) -> None:
        self.store.erase(id)
        self._clear_derived(id)

    def _next_view(self, old: ClassView | None, stored: StoredClass, revision: int) -> ClassView:
        """It keeps the reading and the fits of the `old` one, as far as they still hold."""
        if old is None or _inputs(old.stored) != _inputs(stored):
            return ClassView(stored, read_class(stored, self.scratch), revision, {})
        before, now = old.stored.tags, stored.tags
        same_tags = (before.stored, before.stored_links) == (now.stored, now.stored_links)
        return ClassView(stored, old.reading, revision, old.fits if same_tags else {})

    def _clear_derived(self, id: str) -> None:
        """Remove what was derived from records that are gone: in memory, in caches and on disk."""
        with self._lock:
            self._views.pop(id, None)
        self._jobs.forget(id)
        clear_fits()
        self.store.database.scrub()


def _inputs(stored: StoredClass) -> tuple[object, ...]:
    return stored.files, stored.reading, stored.plans


def _tags(exercise: Exercise) -> tuple[object, ...]:
    return exercise.concepts, exercise.facility, exercise.misconceptions


def _retagged(old: Log, new: Log) -> list[str]:
    """The exercises to which the files now give other tags than they did."""
    before = {lasting_id(each): _tags(each) for each in old.bank}
    tagged = (each for each in new.bank if _tags(each) != _tags(Exercise("")))
    return [id for each in tagged if before.get(id := lasting_id(each), _tags(each)) != _tags(each)]


def _as_row(exercise: Exercise) -> ExerciseRow:
    return ExerciseRow.model_construct(
        exercise=lasting_id(exercise),
        concepts=join_concepts(exercise.concepts),
        facility=exercise.facility,
        facility_trust=exercise.facility_trust,
        misconceptions=join_misconceptions(exercise.misconceptions),
    )
