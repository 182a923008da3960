"""`whykt inspect`."""

import os
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .console import show, show_json
from .options import Force, Json

app = typer.Typer()

Student = Annotated[str | None, Option(help="Only this student's runs.")]


@app.command()
def inspect(
    run: Annotated[str | None, Argument(help="A run's id, its start, or `last`.")] = None,
    other: Annotated[str | None, Argument(help="A second run, to set beside it.")] = None,
    node: Annotated[str | None, Option(help="One node in full, by name or number.")] = None,
    student: Student = None,
    limit: Annotated[int, Option(min=1, max=10**9, help="How many runs to list.")] = 20,
    html: Annotated[
        bool, Option("--html", help="Write the run as a page, with its graph.")
    ] = False,
    out: Annotated[str | None, Option(help="The page's file; by default run-ID.html.")] = None,
    database: Annotated[
        str | None, Option(help="The service's database, if not the default or WHYKT_DATABASE.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List stored runs, open one, or compare two."""
    from ..graph import runs
    from . import run_view

    names = [name for name in (run, other) if name]
    if html and names and names[-1].endswith(".html"):  # as in `--html page.html`
        out = names.pop()
    if not names and (node or html or out):
        names = ["last"]
    loaded = [_load(name, student, database) for name in names]
    if html or out:
        from ..graph.run_page import write_run_page

        if len(loaded) > 1 or node:
            raise typer.BadParameter("a page shows one whole run.")
        out = out or f"run-{loaded[0]['id']}.html"
        write_run_page(loaded[0], out, force=force)
        value, view = {"run": loaded[0]["id"], "out": out}, [f"Wrote {out}."]
    elif node:
        value = [step for each in loaded for step in runs.steps_of(each, node)]
        view = [part for step in value for part in run_view.step_view(step)]
    elif len(loaded) == 2:
        value, view = loaded, [run_view.pair_view(*loaded)]
    elif loaded:
        value, view = loaded[0], [run_view.tree_view(loaded[0])]
    else:
        value = runs.list_runs(limit, student)
        view = [run_view.list_view(value) if value else "No stored runs. `whykt trace` makes one."]
    if as_json:
        show_json(value)
    else:
        show(*view)


def _load(name: str, student: str | None, database: str | None) -> dict[str, Any]:
    """From this machine's runs, or else from those of the service."""
    from ..graph.runs import NoSuchRun, load_run
    from ..utils.extras import require_extra
    from ..utils.home import data_folder

    if database is None:
        try:
            return load_run(name, student)
        except NoSuchRun:
            database = os.environ.get("WHYKT_DATABASE")
            if not (database or (data_folder("service") / "service.sqlite").exists()):
                raise
    require_extra("serve", "Reading the service's runs")
    from ..service.trace_store import find_run

    return find_run(name, student, database)
