"""`whykt demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .console import show, tell
from .options import CallOptions, Force, Full, Json, TracingOptions, grouped
from .report import Open, open_in_browser
from .trace import present_trace

app = typer.Typer()


@app.command()
@grouped
def demo(
    tracing: TracingOptions,
    calls: CallOptions,
    student: Annotated[str, Option(help="s1 to s30.")] = "s1",
    out: Annotated[
        Path | None,
        Option(help="The class report; whykt-demo.html by default.", metavar="OUT.html"),
    ] = None,
    open_it: Open = False,
    force: Force = False,
    full: Full = False,
    as_json: Json = False,
) -> None:
    """Trace a student of a small simulated class, and write the class's report."""
    from .. import graph
    from ..records.demo import demo_class
    from ..teaching.report import demo_report
    from ..teaching.report.commands import demo_path

    out = demo_path(out, force=force)
    options: Any = {"select": "similar"} | tracing.settings(calls)  # which downloads nothing
    say = tell if as_json else show  # with --json, standard output holds nothing else
    say("A simulated class: no real student is shown.\n")
    present_trace(graph.trace(demo_class(), student, **options), as_json, full)
    report = Path(demo_report(out, force=force)["out"])
    say(f"\nThe teacher's report on this class is in {report}")
    if open_it:
        open_in_browser(report)
