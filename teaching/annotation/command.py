"""The function behind `whykt annotate`."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from ...graph import runs
from ...graph.estimate import Approval, CountingChat
from ...llm import Chat, LLMOptions, LLMSpec, connect
from ...records import Bank, Log, LogSource, ReadKeywords, Source, WhyktError
from ...records.export import check_destination, write_csv_for_excel
from ...records.read import read_bank_or_log, read_exercises, read_table
from ...records.read_summary import file_of
from ...records.readers.exercise_tables import fill_in
from ...retrieval.embedder import DEFAULT_EMBEDDER
from ...utils.output import FileKind, FilePath, check_outputs
from ...utils.progress import working
from .graph import EDGES, AnnotationContext, AnnotationState, run_graph
from .readings import take_readings
from .sheet import NO_LLM, SHEET, SheetRow, merged, read_sheet, sheet_frame, write_sheet
from .trust import agrees

_FILLED = ("concepts", "facility", "misconceptions")
_LINK_COLUMNS = ["from", "to", "proposed_by"]
_LINKS = FileKind("a table of proposed links", lambda path: read_table(path).has("proposedby"))


@dataclass(frozen=True, eq=False)
class Annotation:
    """The result of `annotate`, with the keys of `whykt annotate --json`: `result["filled"]`.

    Attributes:
        report: What was done and found, in JSON's types.
        exercises: The annotated table, which any function takes as `exercises=`.
    """

    report: dict[str, Any]
    exercises: pd.DataFrame

    def __getitem__(self, key: str) -> Any:
        return self.report[key]

    def __repr__(self) -> str:
        return f"<Annotation of {self['exercises']} exercises: filled {self['filled']}>"

    def to_dict(self) -> dict[str, Any]:
        return self.report


def annotate(
    log: LogSource,
    out: FilePath | None = None,
    *,
    exercises: Source | None = None,
    llm: LLMSpec = None,
    llm_options: LLMOptions | None = None,
    audience: str = "",
    embedder: str = DEFAULT_EMBEDDER,
    store: bool = True,
    force: bool = False,
    approve: Approval | None = None,
    **options: Unpack[ReadKeywords],
) -> Annotation:
    """Fill in the blank topics, facilities and misconceptions of exercises, and check their tags.

    Args:
        log: A table of exercises, or anything that `read_log` takes.
        out: The exercises file to write. If an earlier run wrote it, its values and edits are kept.
            Proposed links go beside it, in a file whose name ends in `-links.csv`.
        exercises: A table of the log's exercises, as for `read_log`.
        llm: Reads each exercise once, and no student's record. With none, only topics are filled.
        llm_options: How to call it.
        audience: Who takes the course, as in "first-year undergraduates".
        embedder: The sentence-transformer that compares texts.
        store: Keep the run for `whykt inspect`.
        force: Let `out` replace a file that `annotate` did not write.
        approve: Is given an estimate of the LLM's cost before any call, and may raise to stop.
        **options: The other keywords of `read_log`.

    Example:
        >>> annotate("demo").exercises["facility_by"][0]  # doctest: +SKIP
        'author'
    """
    source, chat = (
        read_bank_or_log(log, exercises, **options),
        connect(llm, llm_options or LLMOptions()),
    )
    path = None if out is None else Path(out)
    links_path = path and chat and path.with_name(f"{path.name.partition('.')[0]}-links.csv")
    rows = merged(_authors_bank(source), _earlier_rows(source, path, links_path, force))
    known_topics = {name for row in rows if row.notes.get("llm") for name in row.exercise.concepts}
    for row in rows:  # another LLM's facility with no trust is as good as blank
        by_another = chat and row.supplier("facility") == row.notes.get("llm") != chat.name
        if by_another and row.exercise.facility_trust == 0:
            row.clear("facility")
    open_before = {column: [row.is_open(column) for row in rows] for column in _FILLED}

    state = _ask(rows, chat, audience, approve)
    record = take_readings(rows, state, chat.name) if chat else None
    unfinished = set(state.get("exercises", ())) if "stopped" in state else set()
    findings = _topics_without_llm(source, rows, unfinished, embedder)
    bank = Bank((row.exercise for row in rows), source.bank.links)
    proposed = (each for each in state.get("links", []) if not known_topics.issuperset(each))
    links = [] if record and record.weak else _new_links(bank, proposed)

    frame = sheet_frame(rows)
    if path:
        write_sheet(frame, path)
    if links_path and chat and record:
        _write_links(links, links_path, chat.name, withdraw=record.weak)
    report = {
        "out": path and str(path),
        "exercises": len(rows),
        "filled": {
            column: sum(
                was and not row.is_open(column) for row, was in zip(rows, before, strict=True)
            )
            for column, before in open_before.items()
        },
        "untagged": sum(not each.concepts for each in bank),
        "kept_suggestions": sum(row.supplier("concepts") == NO_LLM for row in rows) if chat else 0,
        "edited_questions": [
            row.exercise.id for row in rows if row.written.keys() & {"text", "answer"}
        ],
        "not_in_input": [row.exercise.id for row in rows[len(source.bank) :]],
        "topics": dict(Counter(name for each in bank for name in each.concepts).most_common()),
        "links": links,
        "links_out": str(links_path) if links_path and links else None,
        "llm": chat and chat.name,
        "asked": len(state.get("exercises", ())),
        "read": len(state.get("readings", ())),
        "track_record": record and record._asdict() | {"trust": record.trust, "weak": record.weak},
        "disagreements": _disagreements(rows),
        **findings,
        "failures": [failure for step in state.get("steps", ()) for failure in step["failures"]],
        "stopped": state.get("stopped"),
    }
    return Annotation(report | {"run": _stored(report, state) if store and state else None}, frame)


def _authors_bank(source: Log) -> Bank:
    """The input's exercises. Where a sheet was read too, another table's values come before its."""
    tables = _side_tables(source)
    if not any(map(SHEET.recognises, tables)):
        return source.bank
    formats = {file_of(each.source): each.format for each in source.reading.files}
    others = [
        t for t in tables if formats[t] == "exercises" and t.is_file() and not SHEET.recognises(t)
    ]
    given = {each.id: each for table in reversed(others) for each in read_exercises(table)}
    return Bank(fill_in(given.get(each.id, each), each) for each in source.bank)


def _side_tables(source: Log) -> list[Path]:
    return [file_of(each.source) for each in source.reading.files if not each.answers]


def _earlier_rows(
    source: Log, out: Path | None, links: Path | None, force: bool
) -> dict[str, SheetRow]:
    """Check the outputs, and read the sheets among the inputs and at `out`, which outranks them."""
    if out:
        check_destination(out)
    paths = [Path(each) for each in source.reading.paths]
    own = [
        each
        for each in (out, links)
        if each and (SHEET if each is out else _LINKS).recognises(each)
    ]
    inputs = [each for each in paths if not any(each.exists() and each.samefile(o) for o in own)]
    check_outputs((out, SHEET), (links, _LINKS), force=force, inputs=inputs)
    sheets = [each for each in (*_side_tables(source), out) if each and SHEET.recognises(each)]
    return {name: row for each in sheets for name, row in read_sheet(each).items()}


def _ask(
    rows: Sequence[SheetRow], chat: Chat | None, audience: str, approve: Approval | None
) -> AnnotationState:
    """Have the LLM read each exercise that has a text and an open cell, unless it has already."""
    wanted = [
        row.exercise.id
        for row in rows
        if chat
        and row.exercise.text
        and row.notes.get("llm") != chat.name
        and any(map(row.is_open, _FILLED))
    ]
    unmerged = [error for row in rows if row.unmerged for _, error in row.exercise.misconceptions]
    bank, request = (
        Bank(row.exercise for row in rows),
        AnnotationState(exercises=wanted, unmerged=unmerged),
    )
    if approve and chat:
        counter = CountingChat(chat)
        run_graph(request, AnnotationContext(bank, counter, audience))
        approve(counter.spent, chat.remote)
    if not (chat and (wanted or unmerged)):
        return {}
    return run_graph(request, AnnotationContext(bank, chat, audience))


@working("Comparing the exercises")
def _topics_without_llm(
    source: Log, rows: Sequence[SheetRow], unfinished: set[str], embedder: str
) -> dict[str, Any]:
    """Check the tags that people gave, and suggest topics where there still are none."""
    from .tag_checks import check_tags
    from .topics import suggest_topics

    def log() -> Log:  # the rows start with the source's exercises, so its codes still hold
        return replace(source, bank=Bank(row.exercise for row in rows))

    found = check_tags(log(), embedder)
    suggested = {row.exercise.id for row in rows if row.supplier("concepts") == NO_LLM}
    waiting = [row for row in rows if row.is_open("concepts") and row.exercise.id not in unfinished]
    suggestions = suggest_topics(log(), embedder) if waiting else {}
    for row in waiting:
        row.fill("concepts", tuple(suggestions.get(row.exercise.id, ())), NO_LLM)
    return {
        "near_duplicates": list(map(list, found.near_duplicates)),
        "misfits": [asdict(each) for each in found.misfits if each.exercise not in suggested],
    }


def _new_links(bank: Bank, proposed: Iterable[Sequence[str]]) -> list[list[str]]:
    """Those between topics in use that are new, and that close no cycle among themselves."""
    kept, prerequisites = [], dict[str, set[str]]()
    for earlier, later in dict.fromkeys(map(tuple, proposed)):
        if (earlier, later) in bank.links or not {earlier, later} <= bank.concept_codes.keys():
            continue
        with suppress(CycleError):
            extended = prerequisites | {later: prerequisites.get(later, set()) | {earlier}}
            TopologicalSorter(extended).prepare()
            prerequisites = extended
            kept.append([earlier, later])
    return kept


def _write_links(links: Sequence[Sequence[str]], path: Path, llm: str, withdraw: bool) -> None:
    """Add to those of earlier runs, which are dropped if they are this LLM's to `withdraw`."""
    frame = pd.DataFrame([[*link, llm] for link in links], columns=_LINK_COLUMNS)
    if exists := _LINKS.recognises(path):
        earlier = pd.DataFrame({each.header: each.texts() for each in read_table(path).columns})
        earlier = earlier[earlier["proposed_by"] != llm] if withdraw else earlier
        frame = pd.concat([earlier, frame]).drop_duplicates(_LINK_COLUMNS[:2]).fillna("")
    if links or (exists and withdraw):
        write_csv_for_excel(frame, path)


def _disagreements(rows: Sequence[SheetRow]) -> list[dict[str, str]]:
    answers = ((row.exercise, row.notes.get("llm_answer", "")) for row in rows)
    return [
        {"exercise": exercise.id, "key": exercise.answer, "llm_answer": answer}
        for exercise, answer in answers
        if agrees(exercise, answer) is False
    ]


def _stored(report: dict[str, Any], state: AnnotationState) -> str | None:
    settings = {"graph": "annotate", "llm": report["llm"]}
    about = {"student": "", "exercise": f"{report['asked']:,} exercises", "probability": None}
    body = {"result": about | {"settings": settings}, "steps": state.get("steps"), "edges": EDGES}
    try:
        return runs.save_run(body, [""])
    except WhyktError as error:
        logging.getLogger(__name__).warning("The run is not stored: %s", error)
        return None
