"""Rules for an LLM's wording of a task's own finding: it may add no figure and no quotation."""

import re
from collections.abc import Iterator

from ..types import Claim
from .facts import Facts, bare
from .mentions import Reading

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_FIGURES = ("count", "percent", "odds", "number")


def source_of(claim: Claim, facts: Facts) -> str:
    """What a reason may draw on: its finding, and the prediction."""
    return f"{claim.basis} {facts.prediction.summary if facts.prediction else ''}"


def new_figures(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    source = source_of(claim, facts)
    given = {float(number) for number in _NUMBER.findall(re.sub(r"#\d+", "", source))}
    counts = {(int(a), int(b)) for a, b in re.findall(r"(\d+) of (?:\w+ )?(\d+)", source)}
    for mention in reading.of(*_FIGURES):
        if mention.words and re.search(
            rf"(?<![\w#.]){re.escape(bare(mention.words))}(?!\w)", bare(source)
        ):
            continue
        if mention.kind == "count":
            if mention.value not in counts:
                yield "numbers: {} of {} is not in the finding".format(*mention.value)
        elif mention.kind == "odds":
            yield f"numbers: {mention.words} is not in the finding"
        else:
            strays = {float(number) for number in _NUMBER.findall(str(mention.value))} - given
            yield from (f"numbers: {number:g} is not in the finding" for number in sorted(strays))


def uncited(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """A reason rests on the records of its finding: at least one of them, and no others."""
    behind = {int(number) for number in re.findall(r"#(\d+)", claim.basis)}
    said = {mention.value for mention in reading.of("record")}
    if behind and not said:
        yield f"complete: it does not cite #{max(behind)}"
    for number in sorted(said - behind) if behind else ():
        yield f"records: #{number} is not behind this finding"
