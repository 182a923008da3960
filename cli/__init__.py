"""The command line: parse, call, print. Libraries load only once a command runs."""

import atexit
import gc
import io
import os
import sys

import typer

from . import (
    annotate,
    clean,
    compare,
    convert,
    demo,
    evaluate,
    explanations,
    fit,
    inspect,
    mastery,
    prompts,
    quiz,
    recommend,
    replay,
    report,
    serve,
    trace,
)
from . import app as teachers_app
from .console import tell

_INTERRUPTED = 130  # Typer's exit status after Ctrl-C

app = typer.Typer(
    help="Explainable few-shot knowledge tracing: what a student knows, how they will do, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks print variables, which may hold keys
)
for command in (
    demo,
    teachers_app,
    trace,
    recommend,
    quiz,
    report,
    mastery,
    annotate,
    evaluate,
    compare,
    replay,
    fit,
    explanations,
    convert,
    serve,
    inspect,
    clean,
    prompts,
):
    app.add_typer(command.app)


def main() -> None:
    # Imports make many lasting objects, and searching them for garbage slows a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # when redirected in a legacy code page
    try:
        app(prog_name="whykt")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:  # Python would wait for threads that are fitting or calling
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
    except Exception as error:
        from ..utils.errors import InputError, WhyktError
        from .user_errors import in_own_code

        ours = isinstance(error, WhyktError)
        if (message := error if ours else in_own_code(error)) is None:
            raise
        tell(f"whykt: {message}")
        sys.exit(1 if ours and not isinstance(error, InputError) else 2)
