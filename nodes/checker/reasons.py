"""Rules for an LLM's wording of a task's own finding: it may add no figure and no quotation."""

import re
from collections.abc import Iterator

from ..types import Claim
from .facts import Facts, normalised
from .mentions import ParsedText

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_FIGURES = ("count", "percent", "odds", "number")


def source_of(claim: Claim, facts: Facts) -> str:
    """What a reason may draw on: its finding, and the prediction."""
    return f"{claim.basis} {facts.prediction.summary if facts.prediction else ''}"


def added_number_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    source = source_of(claim, facts)
    given = {float(number) for number in _NUMBER.findall(re.sub(r"#\d+", "", source))}
    counts = {(int(a), int(b)) for a, b in re.findall(r"(\d+) of (?:\w+ )?(\d+)", source)}
    for mention in parsed.of(*_FIGURES):
        if mention.words and re.search(
            rf"(?<![\w#.]){re.escape(normalised(mention.words))}(?!\w)", normalised(source)
        ):
            continue
        if mention.kind == "count":
            if mention.value not in counts:
                yield "numbers: {} of {} is not in the finding".format(*mention.value)
        elif mention.kind == "odds":
            yield f"numbers: {mention.words} is not in the finding"
        else:
            new_numbers = {float(number) for number in _NUMBER.findall(str(mention.value))} - given
            yield from (
                f"numbers: {number:g} is not in the finding" for number in sorted(new_numbers)
            )


def finding_citation_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """A reason must cite at least one record of its finding, and no other record."""
    behind = {int(number) for number in re.findall(r"#(\d+)", claim.basis)}
    said = {mention.value for mention in parsed.of("record")}
    if behind and not said:
        yield f"complete: it does not cite #{max(behind)}"
    for number in sorted(said - behind) if behind else ():
        yield f"records: #{number} is not behind this finding"
