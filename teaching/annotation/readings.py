"""Putting what an LLM read into the sheet's rows, as far as it has earned that."""

from collections.abc import Sequence
from dataclasses import replace

from ...models.misconceptions import is_option
from ...records.annotations import join_misconceptions, split_misconceptions
from .graph import AnnotationState, Reading
from .sheet import SheetRow
from .trust import TrackRecord, agrees


def take_readings(rows: Sequence[SheetRow], state: AnnotationState, llm: str) -> TrackRecord:
    """Fill in the rows, and give the LLM's record over this and earlier runs."""
    readings = state.get("readings", {})
    for row in rows:
        if reading := readings.get(row.exercise.id):
            _fill(row, reading, llm)
    own = [row for row in rows if row.notes.get("llm") == llm]
    record = TrackRecord.of((row.exercise, row.notes.get("llm_answer", "")) for row in own)
    for row in own:
        if row.supplier("facility") == llm:
            row.exercise = replace(row.exercise, facility_trust=record.trust)
        for column in ("concepts", "misconceptions") if record.weak else ():
            if row.supplier(column) == llm:
                row.clear(column)
                row.clear("likeliest_wrong" if column == "misconceptions" else column)
        if row.unmerged and (names := state.get("renamed")) is not None:
            pairs = tuple((a, names.get(error, error)) for a, error in row.exercise.misconceptions)
            row.exercise, row.unmerged = replace(row.exercise, misconceptions=pairs), False
    return record


def _fill(row: SheetRow, reading: Reading, llm: str) -> None:
    """Its errors are taken only if its own answer is not wrong."""
    exercise, right = row.exercise, (reading["answer"], row.exercise.answer)
    row.notes |= {"llm": llm, "llm_answer": reading["answer"]}
    row.fill("facility", reading["facility"], llm)
    row.fill("concepts", tuple(reading["topics"]), llm)
    if agrees(exercise, reading["answer"]) is False:
        return
    wrong = {
        option: error
        for option, error in reading["wrong"]
        if option and not any(is_option(exercise, option, each) for each in right)
    }
    pairs = tuple(sorted(filter(_reads_back, wrong.items())))
    row.unmerged = bool(pairs) and row.is_open("misconceptions")
    row.fill("misconceptions", pairs, llm)
    row.fill("likeliest_wrong", next(iter(wrong), ""), llm)


def _reads_back(pair: tuple[str, str]) -> bool:
    return split_misconceptions(join_misconceptions([pair])) == (pair,)
