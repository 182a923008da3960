"""The app's pages and forms. A form that succeeds redirects to a page."""

from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData, UploadFile

from ...records.conversion import describe
from ...records.read_summary import FileSummary
from ...records.readers.exercise_tables import lasting_id
from ...records.readers.saved_plan import USES
from ...teaching.annotation.topics import suggest_topics
from ...teaching.quiz import MOST_QUESTIONS, Goal, quiz
from ..errors import NotFoundError, RequestError
from . import forms
from .class_view import ClassView
from .classroom import DEMO, Classroom
from .exports import archive
from .pages import REPORT_POLICY, page
from .store import MOST_FILES

GRID_ROWS = 100  # on one page
_MOST_FIELDS = 20_000

router = APIRouter()


def _classroom(request: Request) -> Classroom:
    return request.app.state.classroom


Classes = Annotated[Classroom, Depends(_classroom)]


def _view(class_id: str, classroom: Classes) -> ClassView:
    return classroom.view(class_id)


async def _form(request: Request) -> AsyncIterator[FormData]:
    async with request.form(max_files=MOST_FILES, max_fields=_MOST_FIELDS) as form:
        yield form


def _fields(form: Annotated[FormData, Depends(_form)]) -> forms.Fields:
    return {name: value for name, value in form.items() if isinstance(value, str)}


def _uploads(form: Annotated[FormData, Depends(_form)]) -> list[tuple[str, bytes]]:
    files = (each for each in form.getlist("files") if isinstance(each, UploadFile))
    if not (uploads := [(each.filename, each.file.read()) for each in files if each.filename]):
        raise RequestError("Choose a file first.")
    return uploads


View = Annotated[ClassView, Depends(_view)]
Fields = Annotated[forms.Fields, Depends(_fields)]
Uploads = Annotated[list[tuple[str, bytes]], Depends(_uploads)]


def _go_to(address: str, fragment: str = "", **query: object) -> Response:
    address += f"?{urlencode(query)}" if query else ""
    return RedirectResponse(address + (f"#{fragment}" if fragment else ""), 303)


@router.get("/")
def start(classroom: Classes) -> Response:
    only_demo = list(classroom.store.titles()) == [DEMO]
    return _go_to(f"/classes/{DEMO}/" if only_demo else "/classes")


@router.get("/classes")
def list_classes(classroom: Classes) -> Response:
    titles = classroom.store.titles()
    return page("classes.html", titles=titles, has_demo=DEMO in titles)


@router.post("/classes")
def create_class(classroom: Classes, fields: Fields) -> Response:
    return _go_to(f"/classes/{classroom.create(fields.get('title', ''))}/")


@router.post("/demo")
def add_demo(classroom: Classes) -> Response:
    classroom.add_demo()
    return _go_to(f"/classes/{DEMO}/")


@router.get("/classes/{class_id}/")
def show_files(view: View) -> Response:
    account = None if view.reading.log is None else describe(view.log)
    return page("files.html", view, account=account, is_demo=view.stored.id == DEMO)


@router.post("/classes/{class_id}/files")
def add_files(classroom: Classes, view: View, uploads: Uploads, fields: Fields) -> Response:
    classroom.change_files(view.stored.id, uploads, fields.get("replaces"))
    return _go_to(view.address)


@router.post("/classes/{class_id}/files/remove")
def remove_file(classroom: Classes, view: View, fields: Fields) -> Response:
    classroom.change_files(view.stored.id, removed=fields.get("name", ""))
    return _go_to(view.address)


@router.post("/classes/{class_id}/reading")
def set_reading(classroom: Classes, view: View, fields: Fields) -> Response:
    classroom.set_reading(view.stored.id, forms.reading_options(fields))
    return _go_to(view.address)


@router.get("/classes/{class_id}/columns")
def show_columns(view: View, source: str) -> Response:
    table = _table(view, source)
    saved = next((each["columns"] for each in view.stored.plans if each["file"] == source), None)
    return page("columns.html", view, table=table, uses=USES[table.row], saved=saved)


@router.post("/classes/{class_id}/columns")
def save_columns(classroom: Classes, view: View, source: str, fields: Fields) -> Response:
    plan = None if "reset" in fields else forms.corrected_plan(fields, _table(view, source))
    classroom.set_plan(view.stored.id, source, plan)
    return _go_to(view.address)


@router.get("/classes/{class_id}/topics")
def show_topics(
    classroom: Classes,
    view: View,
    start: Annotated[int, Query(ge=0)] = 0,
    suggest: bool = False,
    saved: bool = False,
) -> Response:
    found = classroom.result(view, "topics", lambda: suggest_topics(view.log)) if suggest else None
    return _grid(view, start, found, saved=saved)


@router.post("/classes/{class_id}/topics")
def save_topics(
    classroom: Classes, view: View, fields: Fields, start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    try:
        classroom.save_tags(view.stored.id, forms.edited_exercises(fields, view.log.bank))
    except RequestError as error:  # the grid comes back as it was typed
        return _grid(view, start, typed=fields, error=error)
    return _go_to(f"{view.address}topics", start=start, saved=1)


@router.post("/classes/{class_id}/topics/rename")
def rename_topic(classroom: Classes, view: View, fields: Fields) -> Response:
    classroom.rename_topic(view.stored.id, fields.get("old", ""), fields.get("new", ""))
    return _go_to(f"{view.address}topics", saved=1)


@router.get("/classes/{class_id}/report")
def show_report(classroom: Classes, view: View) -> Response:
    html = classroom.result(view, "report", lambda: view.report(in_app=True))
    return HTMLResponse(html, headers=REPORT_POLICY)


@router.get("/classes/{class_id}/students")
def list_students(view: View) -> Response:
    return page("students.html", view)


@router.get("/classes/{class_id}/student")
def show_student(
    classroom: Classes,
    view: View,
    id: str,
    exercise: str | None = None,
    suppose: Annotated[tuple[str, ...], Query()] = (),
    also: str = "",
    outcome: Literal["right", "wrong"] | None = None,
) -> Response:
    view.check_student(id)
    supposed = (*suppose, f"{also}={outcome}") if outcome else suppose
    trace, what_if = classroom.result(
        view, ("student", id, exercise, supposed), lambda: view.traces(id, exercise, supposed)
    )
    answers = view.work.answers(view.work.student_code(id))
    shown = {"trace": trace, "what_if": what_if, "supposed": supposed, "answers": answers}
    return page("student.html", view, **shown)


@router.post("/classes/{class_id}/student")
def correct_level(classroom: Classes, view: View, id: str, fields: Fields) -> Response:
    classroom.rate(view.stored.id, id, fields.get("topic", ""), fields.get("level") or None)
    return _go_to(f"{view.address}student", "levels", id=id, exercise=fields.get("exercise", ""))


@router.get("/classes/{class_id}/quiz")
def show_quiz(
    classroom: Classes,
    view: View,
    count: Annotated[int, Query(ge=1, le=MOST_QUESTIONS)] = 5,
    goal: Goal = "diagnose",
    student: Annotated[tuple[str, ...], Query()] = (),
) -> Response:
    found = classroom.result(
        view,
        ("quiz", count, goal, student),
        lambda: quiz(view.log, count, goal=goal, students=student or None, ratings=view.ratings),
    )
    return page("quiz.html", view, quiz=found, count=count, group=set(student), most=MOST_QUESTIONS)


@router.get("/classes/{class_id}/share")
def show_sharing(classroom: Classes, view: View) -> Response:
    return page("share.html", view, numbers=classroom.numbers(view))


@router.get("/classes/{class_id}/download/{kind}")
def download(
    classroom: Classes, view: View, kind: Literal["shared", "everything"], ready: bool = False
) -> Response:
    """Until it is `ready`, a page, so that the progress shown has somewhere to end."""

    def work() -> bytes:
        numbers = classroom.numbers(view)
        if kind == "shared":
            return view.report(numbers).encode()
        return archive(view, numbers, classroom.scratch)

    content = classroom.result(view, kind, work)
    name = "class-report.html" if kind == "shared" else "class.zip"
    if not ready:
        return page("download.html", view, name=name)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post("/classes/{class_id}/erase-student")
def erase_student(classroom: Classes, view: View, fields: Fields) -> Response:
    _check_confirmed(fields)
    classroom.erase_student(view.stored.id, fields.get("student", ""))
    return _go_to(f"{view.address}students")


@router.post("/classes/{class_id}/erase")
def erase_class(classroom: Classes, class_id: str, fields: Fields) -> Response:
    _check_confirmed(fields)
    classroom.erase_class(class_id)
    return _go_to("/classes")


def _check_confirmed(fields: forms.Fields) -> None:
    if not fields.get("sure"):
        raise RequestError("Nothing was erased. Tick the box to confirm.")


def _table(view: ClassView, source: str) -> FileSummary:
    for table in (table for file in view.reading.files for table in file.tables):
        if table.source == source and table.plan:
            return table
    raise NotFoundError(f"This class has no table {source!r}.")


def _grid(
    view: ClassView,
    start: int,
    suggested: dict[str, list[str]] | None = None,
    typed: forms.Fields | None = None,
    error: RequestError | None = None,
    saved: bool = False,
) -> Response:
    bank = view.log.bank
    shown = bank.exercises[start : start + GRID_ROWS]
    return page(
        "topics.html",
        view,
        status=error.status if error else 200,
        rows=[(each, lasting_id(each), forms.tag_cells(each)) for each in shown],
        start=start,
        step=GRID_ROWS,
        total=len(bank),
        untagged=sum(not each.concepts for each in bank),
        topics=sorted(Counter(name for each in bank for name in each.concepts).items()),
        suggested=suggested,
        typed=typed or {},
        error=error,
        saved=saved,
    )
