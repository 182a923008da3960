"""`whykt replay`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Full, Json
from .trace import present_trace

app = typer.Typer()


@app.command()
def replay(
    predictions: Annotated[
        Path, Argument(help="A file from --predictions, or a folder from `compare --out`.")
    ],
    row: Annotated[int, Option(help="The comparison's row.")] = 1,
    student: Annotated[str | None, Option(help="Only this student's predictions.")] = None,
    exercise: Annotated[str | None, Option("--next", help="Only those of this exercise.")] = None,
    rank: Annotated[int, Option(min=1, help="1 is the worst of them, 2 the next.")] = 1,
    full: Full = False,
    as_json: Json = False,
) -> None:
    """Open the trace of a prediction that was scored; by default the worst."""
    from .. import eval

    found = eval.replay(predictions, row=row, student=student, exercise=exercise, rank=rank)
    present_trace(found, as_json, full)
