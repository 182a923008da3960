"""Holding an LLM's sentence on a misconception against the options that were really chosen."""

import re
from collections.abc import Iterator

from ....records import Exercise
from ...checker.facts import Facts, normalised
from ...checker.mentions import ParsedText, parse
from ...types import Claim
from ...wording import in_words
from .wording import key_of

_DENIAL = re.compile(r"\b(?:no|not|\w+n't)\b(?: \w+){0,4} misconception", re.IGNORECASE)
_NOT_THE_ARTICLE = r"(?<!^)(?<![.!?] )\bA\b|\bA \("


def misconception_faults(claim: Claim, plan: Claim, facts: Facts) -> Iterator[str]:
    parsed = parse(claim.sentence, facts)
    yield from _misquoted(parsed, facts)
    option, target = plan.misconception, facts.target
    if option is None or target is None:
        return
    if not _names(claim.sentence, target, option):
        yield f"complete: it does not name the option {in_words(target, option)}"
    if _DENIAL.search(claim.sentence):
        yield "verdict: it denies the misconception that the records point to"
    chances = (facts.prediction and facts.prediction.value) or {}
    for other in sorted(chances.keys() - {option, key_of(chances, target)}):
        if _names(claim.sentence, target, other) - _names(plan.sentence, target, other):
            yield f"responses: the records don't point to {in_words(target, other)}"


def _misquoted(parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """A choice named in the same clause as some records must be that of one of them."""
    for said in parsed.of("response"):
        cited = parsed.of("record", clause=said.clause)
        answers = [facts.records[each.value] for each in cited if each.value in facts.records]
        told = (in_words(each.exercise, each.response or "") for each in answers)
        meant = rf"(?<!\w){re.escape(said.value.rstrip('.,'))}(?!\w)"
        if answers and not any(re.search(meant, each) for each in told):
            yield f"responses: the response in #{answers[-1].number} was another"


def _names(sentence: str, target: Exercise, option: str) -> set[str]:
    """The ways in which a sentence names an option: by its letter, and by its words."""
    ways = set()
    letter = _NOT_THE_ARTICLE if option == "A" else rf"\b{re.escape(option)}\b"
    if not option.isupper():  # alone, "a" and "1" are ordinary words
        letter = rf"\b(?:option|leads to) {re.escape(option)}\b"
    if len(option) == 1 and re.search(letter, sentence):
        ways.add("letter")
    words = re.search(r'"(.+?)(\.{3})?"', in_words(target, option))
    end = "" if words and words[2] else r"(?!\w)"  # a long option is cut short
    if words and re.search(
        rf"(?<![\w#]){re.escape(normalised(words[1]))}{end}", normalised(sentence)
    ):
        ways.add("words")
    return ways
