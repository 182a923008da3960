"""The rules that a claim must pass. A fault is named `measure: what is wrong`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ..types import Claim, ConceptState
from .facts import Facts, normalised
from .figures import figure_faults
from .mentions import ParsedText, parse
from .outcomes import (
    cause_faults,
    cited,
    outcome_faults,
    response_faults,
    streak_faults,
    verdict_faults,
    word_about,
)
from .reasons import added_number_faults, finding_citation_faults, source_of

# The paper's five measures of an explanation, then three of whykt's own.
MEASURES = {
    "complete": "complete",
    "relevant": "nothing irrelevant",
    "concepts": "right concepts",
    "state": "new concepts in the state, at the right level",
    "responses": "responses read correctly",
    "records": "cited records exist",
    "numbers": "numbers exist",
    "verdict": "verdict agrees with the probability",
}

NOT_WRITTEN = "complete: no usable sentence was written"

_TERMS = "good fair fail unknown right wrong mastery guess slip gap"
_LEVELS = {"trouble": ("fair", "fail")}  # words that suit more than the level of their own name
_CONTRAST = re.compile(
    r"\b(?:instead of|rather than|answer (?:is|was)|needed|when it|should have)\b"
)
_TELLS_WHAT_WAS_DONE = re.compile(
    r"\b(?:student|they) (?:\w+ )?\w+ed \w|\bwas used\b", re.IGNORECASE
)
_ANSWERED_ON = re.compile(r'(?:right|wrong|correct\w*|answer|was) on "?$')
_UNKNOWN_NAME_IN_LIST = re.compile(r"¤(?:,| and|, and| as well as| plus) (?:the )?[A-Z]")
_ON_TOPIC = re.compile(
    r"\b(?:student|they|exercise|record|concept|skill|answer|attempt|topic|question|practi[sc])",
    re.I,
)


def judge(claim: Claim, facts: Facts, plan: Claim) -> Claim:
    """An LLM's claim with its status and faults. `plan` holds the facts that it had to state."""
    if claim.status != "pending":
        return claim
    parsed = parse(claim.sentence, facts)
    reason = claim.topic == "reason"
    rules = [_citation_faults, added_number_faults if reason else figure_faults]
    if parsed.english and reason:
        rules += [
            _quotation_faults,
            finding_citation_faults,
            _relevance_faults,
            _level_word_faults,
            outcome_faults,
        ]
    elif parsed.english:
        rules += [
            _quotation_faults,
            _completeness_faults,
            _relevance_faults,
            _concept_faults,
            _level_word_faults,
            outcome_faults,
        ]
        rules += [_attribution_faults, streak_faults, response_faults, cause_faults, verdict_faults]
    faults = list(_field_faults(claim, plan))
    if not claim.sentence:
        faults.append(NOT_WRITTEN)
    elif not faults:
        faults += dict.fromkeys(fault for rule in rules for fault in rule(claim, parsed, facts))
    read_whole = parsed.english and not parsed.foreign
    status = "checked" if read_whole else "unchecked"
    return replace(claim, status="faulty" if faults else status, faults=tuple(faults))


def level_faults(state: ConceptState) -> tuple[str, ...]:
    """An LLM's level is its own judgement, unless every answer on the concept contradicts it."""
    if state.level == "good" and not state.right:
        return ("state: rated good with no right answer",)
    if state.level == "fail" and not state.wrong:
        return ("state: rated fail with no wrong answer",)
    return ()


def _field_faults(claim: Claim, plan: Claim) -> Iterator[str]:
    """The fields that the LLM was told must come back unchanged."""
    read_as = "responses" if plan.record else "verdict"
    measures = {"record": "records", "concept": "concepts", "level": "state", "outcome": read_as}
    for field, measure in measures.items():
        if getattr(claim, field) != getattr(plan, field):
            yield f"{measure}: the {field} is {getattr(plan, field)}"


def _citation_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    for mention in parsed.of("record"):
        if mention.value not in facts.records:
            yield f"records: there is no record #{mention.value}"
    known = {name.casefold() for name in facts.exercises}
    for mention in parsed.of("exercise"):
        if mention.value.casefold() not in known:
            yield f"records: exercise {mention.value} is not in the records"
    for first, second in pairwise(parsed.mentions):
        pair = {first.kind: first.value, second.kind: second.value}
        joined = re.search(
            r"\w\s*(?:\(\s*(?:\w+ ?)?|, exercise )$", claim.sentence[first.start : second.start]
        )
        answer = facts.records.get(pair.get("record", 0))
        if joined and answer and pair.get("exercise", answer.exercise.id) != answer.exercise.id:
            yield f"records: #{answer.number} is exercise {answer.exercise.id}"


def _quotation_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    own = source_of(claim, facts) if claim.topic == "reason" else _TERMS
    material = normalised(" ".join([*facts.material, *facts.exercises, own]))
    if any(normalised(mention.value) not in material for mention in parsed.of("quote")):
        yield "concepts: it quotes a name or text that is not in the records"


def _completeness_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """A sentence must state its fact in words that the lexicon knows."""
    named = {mention.value for mention in parsed.of("concept")}
    if claim.topic == "concepts" and facts.target:
        yield from (
            f'concepts: it leaves out "{c}"' for c in facts.target.concepts if c not in named
        )
    account = parsed.of("record") and _TELLS_WHAT_WAS_DONE.search(claim.sentence)
    if claim.topic == "cause" and not (account or parsed.of("outcome", "cause", "level", "reason")):
        yield "complete: it gives neither the outcome nor a cause"
    if claim.topic == "record":
        if facts.records[claim.record or 0] not in cited(parsed.mentions, facts):
            yield f"complete: it does not cite #{claim.record}"
        if not (
            parsed.of("outcome", "got")
            or (claim.outcome == "wrong" and _CONTRAST.search(claim.sentence))
        ):
            yield f"complete: it does not say that #{claim.record} was {claim.outcome}"
    if claim.topic == "state" and claim.concept in set(facts.concepts) - named:
        yield f'state: it does not name "{claim.concept}"'
    if claim.topic == "state" and not parsed.of("level", "count", "odds"):
        yield f"state: it does not give the level, which is {claim.level}"
    if claim.topic in ("verdict", "free") and not parsed.of(
        "outcome", "got", "percent", "odds", "level"
    ):
        yield f"complete: it does not say that the answer will probably be {claim.outcome}"


def _relevance_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    on_topic = {
        m.sentence
        for m in parsed.mentions
        if m.kind not in ("number", "future", "others", "reason")
    }
    for number, sentence in enumerate(parsed.sentences):
        if number not in on_topic and not _ON_TOPIC.search(sentence):
            yield "relevant: a sentence is not about the records or the prediction"
    material = " ".join(exercise.text for exercise in facts.exercises.values()).casefold()
    if any(mention.words.casefold() not in material for mention in parsed.of("personal")):
        yield "relevant: it says something of the student that no record shows"
    if len(set(parsed.sentences)) < len(parsed.sentences):
        yield "relevant: a sentence is repeated"
    if not re.search(r"[.!?][\"”')]*$", claim.sentence) and len(claim.sentence) > 180:
        yield "complete: it breaks off; write less"


def _concept_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """A concept must belong to the target, or to a record that the sentence is about."""
    exercises = [answer.exercise for answer in cited(parsed.mentions, facts)]
    if claim.record:
        exercises.append(facts.records[claim.record].exercise)
    if claim.topic in ("state", "verdict", "free"):
        exercises += [answer.exercise for answer in facts.records.values()]
    if facts.target and claim.topic != "cause":
        exercises.append(facts.target)
    allowed = {name for exercise in exercises for name in exercise.concepts}
    words = " ".join([*allowed, *(exercise.text for exercise in exercises)]).casefold()
    for mention in parsed.of("concept"):
        name = mention.value
        # An everyday word such as "set" is no concept unless written as one.
        everyday = " " not in name and name not in claim.sentence
        denied = mention.negated or parsed.clause_has(mention, "not")
        if name not in allowed and not (everyday or denied) and name.casefold() not in words:
            yield f'concepts: "{name}" is not involved here'


def _attribution_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """A record that is said to be on a concept must have that concept."""
    for mention in parsed.of("concept") if claim.record else ():
        own = facts.records[claim.record or 0].exercise.concepts
        placed = _ANSWERED_ON.search(claim.sentence[: mention.start]) and not mention.negated
        if placed and mention.value not in own and len(parsed.of("record")) < 2:
            yield f'concepts: #{claim.record} is not on "{mention.value}"'
    if claim.topic == "concepts" and _UNKNOWN_NAME_IN_LIST.search("".join(parsed.clauses)):
        yield "concepts: it lists a concept that the exercise doesn't have"
    if claim.topic == "state" and claim.concept in facts.states:
        for answer in cited(parsed.of("record"), facts):
            if answer.number not in facts.states[claim.concept].records:
                yield f'records: #{answer.number} is not on "{claim.concept}"'


def _level_word_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    if claim.topic == "cause":  # it speaks of the level at that time
        return
    for mention in parsed.of("level"):
        named = parsed.of("concept", clause=mention.clause)
        words = parsed.of("level", clause=mention.clause)
        about = [m.value for m in named if word_about(words, m, parsed) is mention]
        if claim.topic == "record" and mention.value == "unknown":  # "isn't tested next"
            continue
        if not named and parsed.clause_has(mention, "overall|general|elsewhere|other|which"):
            continue
        for name in about if named else [claim.concept]:
            state = facts.states.get(name or "")
            if state is None:
                continue
            is_true = state.level in _LEVELS.get(mention.value, (mention.value,))
            # The words for "unknown", such as "not yet seen", include their own negation.
            is_denied = mention.negated and mention.value != "unknown"
            if is_true == is_denied:
                yield f'state: "{name}" is rated {state.level}'
