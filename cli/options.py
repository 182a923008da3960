"""Options that several commands share, and their translation into library arguments."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .console import tell

if TYPE_CHECKING:
    from ..llm import LLMOptions
    from ..records import Log

Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Full = Annotated[bool, Option("--full", help="Add the tables, the shots and how each is read.")]
Now = Annotated[
    str | None,
    Option(metavar="DATE", help="Let mastery fade up to this date. By default, the latest answer."),
]
Force = Annotated[
    bool, Option("--force", help="Replace a file that whykt did not write for this purpose.")
]
Ray = Annotated[
    str | None,
    Option(help="Spread the work over the Ray cluster at HOST:PORT.", metavar="ADDRESS"),
]


def panel(title: str) -> Callable[..., Any]:
    return lambda help, *names, **more: Option(*names, help=help, rich_help_panel=title, **more)


_records, _graph, _llm = panel("Records"), panel("Tracing"), panel("LLM")


@dataclass
class RecordOptions:
    """Where the answers are, and how to read them."""

    log: Annotated[
        list[str],
        Argument(help="Files of answers, a folder, a data set or `demo`.", metavar="LOG..."),
    ]
    exercises: Annotated[
        Path | None, _records("Exercises' concepts, text and answer keys, or a Q-matrix.")
    ] = None
    links: Annotated[Path | None, _records("Links between concepts: from, to.")] = None
    columns: Annotated[
        list[str] | None, _records("As in student=Pupil,exercise=Task.", metavar="NAME=HEADER")
    ] = None
    ignore: Annotated[list[str] | None, _records("A column to leave out.", metavar="HEADER")] = None
    pass_mark: Annotated[
        float | None, _records("The share of full marks that is right; 0.5 by default.")
    ] = None
    max_score: Annotated[
        str | None, _records("Full marks, if the file doesn't say: 10, or Q1=2,Q2=5.", metavar="N")
    ] = None
    missing: Annotated[list[str] | None, _records("A code for no answer.", metavar="CODE")] = None
    blank: Annotated[str | None, _records("What a blank is: wrong or unanswered.")] = None
    sheet: Annotated[str | None, _records("Read only this sheet.", metavar="NAME")] = None
    layout: Annotated[
        Path | None, _records("A corrected plan of the columns. `convert` writes a new one.")
    ] = None
    dates: Annotated[str | None, _records("dmy or mdy, for dates like 01/02/2026.")] = None
    encoding: Annotated[str | None, _records("The files' encoding, if misjudged.")] = None
    shown: Annotated[
        bool, _records("Times are when each exercise appeared, not when answered.", "--time-shown")
    ] = False

    def origin(self) -> dict[str, Any]:
        """`log`, and the options of `read_log`."""
        maxima = {"max_score": _maxima(self.max_score)} if self.max_score else {}
        return given(self) | {"columns": _pairs(self.columns or []), **maxima}

    def read(
        self,
        source: list[str] | None = None,
        notes: int | None = 5,
        reader: "Callable[..., Log] | None" = None,
    ) -> "Log":
        """The log, after telling the user this many of the things that were set aside."""
        from ..records import read_log
        from ..utils.progress import working

        options = self.origin()
        own = options.pop("log")
        with working("Reading"):
            log = (reader or read_log)(source or own, **options)
        untold = [note for note in log.reading.notes if not note.urgent]  # those are logged
        for note in untold[:notes]:
            tell(str(note))
        if notes and (more := len(untold[notes:])):
            tell(f"and {more:,} more, which `whykt convert` lists")
        return log


def _maxima(text: str) -> float | dict[str, float]:
    """One number, or `Q1=2,Q2=5`. A question's label may itself hold a comma."""
    with suppress(ValueError):
        return float(text)
    if not re.fullmatch(r"(?s)(.+?=\s*\d+(\.\d+)?\s*(,|$))++", text):
        raise typer.BadParameter("write a number, or Q1=2,Q2=5", param_hint="--max-score")
    pairs = re.findall(r"(?s)(.+?)=\s*(\d+(?:\.\d+)?)\s*(?:,|$)", text)
    return {label.strip(): float(most) for label, most in pairs}


def _pairs(values: list[str]) -> dict[str, str]:
    """`a=b,c=d` as a mapping. A header may itself hold a comma."""
    pairs = [
        pair.partition("=") for value in values for pair in re.split(r",(?=\s*\w+\s*=)", value)
    ]
    if not all(header.strip() for _, _, header in pairs):
        raise typer.BadParameter(
            "write it as student=HEADER,exercise=HEADER", param_hint="--columns"
        )
    return {name.strip().lower(): header for name, _, header in pairs}


@dataclass
class CallOptions:
    """How to call an LLM."""

    base_url: Annotated[str | None, _llm("An OpenAI-compatible server.", metavar="URL")] = None
    temperature: Annotated[float | None, _llm("Sampling temperature; 0 by default.")] = None
    extra: Annotated[str | None, _llm("More request fields.", metavar="JSON")] = None
    concurrency: Annotated[int | None, _llm("Calls at a time.")] = None
    timeout: Annotated[float | None, _llm("Seconds to wait for a server.")] = None
    context_tokens: Annotated[int | None, _llm("The model's context length.")] = None
    max_calls: Annotated[int | None, _llm("Stop after this many calls.")] = None
    cache: Annotated[bool, _llm("Keep replies on disk and reuse them.")] = True

    def options(self) -> "LLMOptions":
        from ..llm import LLMOptions

        chosen = given(self)
        try:
            chosen["extra"] = json.loads(self.extra or "{}")
        except ValueError as error:
            raise typer.BadParameter(f"not JSON ({error})", param_hint="--extra") from None
        return LLMOptions(**chosen)


LLMProbability = Annotated[
    bool, _llm("Ask for the LLM's own probability too.", "--llm-probability")
]


@dataclass
class TracingOptions:
    """The fields of `Settings`."""

    task: Annotated[
        str | None, _graph("right-or-wrong (the default), choice, score, code, or your FILE.py.")
    ] = None
    graph: Annotated[
        str | None,
        _graph("A graph from build_graph() that you have changed.", metavar="FILE.py:NAME"),
    ] = None
    select: Annotated[
        str | None, _graph("first, random, recent, similar, retrieval, informative, FILE.py:NAME.")
    ] = None
    shots: Annotated[
        int | None, _graph("Use only this many answers. By default all are used and 8 shown.")
    ] = None
    mode: Annotated[str | None, _graph("scant, sparse or moderate; by default the richest.")] = None
    recipe: Annotated[str | None, _graph("grounded (the default), paper or direct.")] = None
    model: Annotated[str | None, _graph("A predictor's name, or a file from `whykt fit`.")] = None
    peers: Annotated[int | None, _graph("Add how this many similar students did.")] = None
    embedder: Annotated[str | None, _graph("A sentence-transformer's hub name or folder.")] = None
    chroma: Annotated[
        str | None, _graph("Keep the index on this Chroma server.", metavar="URL")
    ] = None
    seed: Annotated[int | None, _graph("For all that is random; 0 by default.")] = None
    store: Annotated[bool, _graph("Keep runs for `whykt inspect`.")] = True
    llm: Annotated[str | None, _llm("none (the default), local[:NAME] or openai:MODEL.")] = None
    prompts: Annotated[str | None, _llm("Edited prompt templates.", metavar="DIR")] = None
    language: Annotated[
        str | None, _llm("English, Chinese or Spanish; or any, for an LLM's part.")
    ] = None

    def settings(self, calls: CallOptions) -> dict[str, Any]:
        return given(self) | {"llm_options": calls.options()}


def given(group: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(group).items() if value is not None}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter; Typer sees its fields."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        if hasattr(parameter.annotation, "__dataclass_fields__"):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{part.name: values.pop(part.name) for part in fields(group)})
        command(**values)

    flat = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    run.__signature__ = inspect.Signature(flat)  # pyright: ignore[reportAttributeAccessIssue]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
