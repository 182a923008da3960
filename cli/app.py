"""`whykt app`."""

import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer
from typer import Option

from .console import tell

app = typer.Typer()


@app.command("app")
def open_app(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8700,
    database: Annotated[
        Path | None, Option(help="The SQLite file of your classes; by default in your data folder.")
    ] = None,
    browser: Annotated[bool, Option("--open/--no-open", help="Show it in the browser.")] = True,
) -> None:
    """Open a page on this computer for a teacher's classes: files, topics, reports and quizzes."""
    from .. import service

    def ready(address: str, records: str) -> None:
        tell(f"Serving {address}, until you press Ctrl-C.\nYour classes are in {records}")
        if browser:  # in a thread, as some browsers return only once the page has loaded
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        service.serve_app(database, port=port, ready=ready)
