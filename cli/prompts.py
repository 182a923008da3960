"""`whykt prompts`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from .console import show
from .options import Force

app = typer.Typer()


@app.command()
def prompts(
    folder: Annotated[Path, Argument(help="Where to put them.")], force: Force = False
) -> None:
    """Export the prompt templates, to edit and pass back with --prompts."""
    from ..nodes import export_prompts

    show(*map(str, export_prompts(folder, force=force)))
