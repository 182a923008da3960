"""The rules that a claim must pass. A fault is named `measure: what is wrong`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ..records import Answer
from .facts import Facts, earlier_record
from .figures import figure_faults
from .findings import Claim, ConceptState, outcome
from .mentions import Mention, Reading, read

_OPPOSITE = {"right": "wrong", "wrong": "right"}
_TERMS = "good fair fail unknown right wrong mastery guess slip gap"
_CAUSE_OUTCOME = {"guess": "right", "slip": "wrong"}
_LEVELS = {"trouble": ("fair", "fail")}  # words that suit more than the level of their own name
_ON_TOPIC = re.compile(
    r"\b(?:student|exercise|record|concept|skill|answer|attempt|topic|question|practi[sc])", re.I
)


def judge(claim: Claim, facts: Facts, plan: Claim) -> Claim:
    """An LLM's claim with its status and faults. `plan` holds the facts that it had to state."""
    if claim.status != "pending":
        return claim
    reading = read(claim.sentence, facts)
    rules = [_citations, figure_faults]
    if reading.english:
        rules += [
            _quotations,
            _completeness,
            _relevance,
            _concepts,
            _responses,
            _causes,
            _levels,
            _verdict,
        ]
    faults = list(_fields(claim, plan))
    if not claim.sentence:
        faults.append("complete: no usable sentence was written")
    elif not faults:
        faults += dict.fromkeys(fault for rule in rules for fault in rule(claim, reading, facts))
    status = "faulty" if faults else "checked" if reading.english else "unchecked"
    return replace(claim, status=status, faults=tuple(faults))


def level_faults(state: ConceptState) -> tuple[str, ...]:
    """An LLM's level may be generous or harsh, but not against every answer."""
    if state.level == "good" and not state.right:
        return ("state: rated good with no right answer",)
    if state.level == "fail" and not state.wrong:
        return ("state: rated fail with no wrong answer",)
    return ()


def _fields(claim: Claim, plan: Claim) -> Iterator[str]:
    read_as = "responses" if plan.record else "verdict"
    measures = {"record": "records", "concept": "concepts", "level": "state", "outcome": read_as}
    for field, measure in measures.items():
        if getattr(claim, field) != getattr(plan, field):
            yield f"{measure}: the {field} is {getattr(plan, field)}"


def _citations(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    for mention in reading.of("record"):
        if mention.value not in facts.records:
            yield f"records: there is no record #{mention.value}"
    known = {name.casefold() for name in facts.exercises}
    for mention in reading.of("exercise"):
        if mention.value.casefold() not in known:
            yield f"records: exercise {mention.value} is not in the records"
    for first, second in pairwise(reading.mentions):
        pair = {first.kind: first.value, second.kind: second.value}
        joined = re.search(r"\w\s*\(\s*(?:\w+ ?)?$", claim.sentence[first.start : second.start])
        answer = facts.records.get(pair.get("record", 0))
        if joined and answer and pair.get("exercise", answer.exercise.id) != answer.exercise.id:
            yield f"records: #{answer.number} is exercise {answer.exercise.id}"


def _quotations(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    material = " ".join(" ".join([*facts.material, *facts.exercises, _TERMS]).casefold().split())
    if any(m.value.casefold().strip(" .,") not in material for m in reading.of("quote")):
        yield "concepts: it quotes a name or text that is not in the records"


def _completeness(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """A sentence passes only if it can be seen to state its fact."""
    named = {mention.value for mention in reading.of("concept")}
    if claim.topic == "concepts" and facts.target:
        yield from (
            f'concepts: it leaves out "{c}"' for c in facts.target.concepts if c not in named
        )
    if claim.topic == "cause" and not reading.of("outcome", "cause", "level"):
        yield "complete: it gives neither the outcome nor a cause"
    if claim.topic == "record":
        if facts.records[claim.record or 0] not in _answers(reading.mentions, facts):
            yield f"complete: it does not cite #{claim.record}"
        if not reading.of("outcome"):
            yield f"complete: it does not say that #{claim.record} was {claim.outcome}"
    if claim.topic == "state" and claim.concept in set(facts.concepts) - named:
        yield f'state: it does not name "{claim.concept}"'
    if claim.topic == "state" and not reading.of("level"):
        yield f"state: it does not give the level, which is {claim.level}"
    if claim.topic in ("verdict", "free") and not reading.of("outcome", "percent", "level"):
        yield f"complete: it does not say that the answer will probably be {claim.outcome}"


def _relevance(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    anchored = {
        m.sentence for m in reading.mentions if m.kind not in ("number", "future", "others")
    }
    for number, sentence in enumerate(reading.sentences):
        if number not in anchored and not _ON_TOPIC.search(sentence):
            yield "relevant: a sentence is not about the records or the prediction"
    if len(set(reading.sentences)) < len(reading.sentences):
        yield "relevant: a sentence is repeated"
    if not re.search(r"[.!?][\"”')]*$", claim.sentence) and len(claim.sentence) > 180:
        yield "complete: it breaks off; write less"


def _concepts(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """A concept must belong to the target, or to a record that the sentence is about."""
    exercises = [answer.exercise for answer in _answers(reading.mentions, facts)]
    if claim.record:
        exercises.append(facts.records[claim.record].exercise)
    if claim.topic in ("verdict", "free"):
        exercises += [answer.exercise for answer in facts.records.values()]
    if facts.target and claim.topic != "cause":
        exercises.append(facts.target)
    allowed = {name for exercise in exercises for name in exercise.concepts}
    words = " ".join([*allowed, *(exercise.text for exercise in exercises)]).casefold()
    for mention in reading.of("concept"):
        name = mention.value
        # An everyday word such as "set" is no concept unless written as one.
        everyday = " " not in name and name not in claim.sentence
        if name not in allowed and not everyday and name.casefold() not in words:
            yield f'concepts: "{name}" is not involved here'
    if claim.topic == "state" and claim.concept in facts.states:
        for answer in _answers(reading.of("record"), facts):
            if answer.number not in facts.states[claim.concept].records:
                yield f'records: #{answer.number} is not on "{claim.concept}"'


def _responses(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """Each cited record takes the nearest word for an outcome in its clause."""
    for mention in reading.of("record", "exercise"):
        words = _past_outcomes(reading, mention.clause)
        if (answers := _answers([mention], facts)) and words:
            said = _said(_governing(words, mention, reading))
            if said not in {outcome(answer.correct) for answer in answers}:
                yield f"responses: #{answers[-1].number} was {_OPPOSITE[said]}"
    for mention in reading.of("outcome") if claim.record else ():
        own = not reading.of("record", "exercise", "count", "number", clause=mention.clause)
        past = mention in _past_outcomes(reading, mention.clause)
        if (
            own
            and past
            and _said(mention) != claim.outcome
            and not _looks_back(claim, reading, mention)
        ):
            yield f"responses: #{claim.record} was {claim.outcome}"


def _causes(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """The cause is the LLM's to judge, unless it goes against the outcome or the whole record."""
    if claim.record is None:
        return
    given = {mention.value for mention in reading.of("cause") if not mention.negated}
    for cause in sorted(given):
        if _CAUSE_OUTCOME.get(cause, claim.outcome) != claim.outcome:
            yield f"responses: #{claim.record} was {claim.outcome}, so it is no {cause}"
    if claim.cause and given and claim.cause not in given and not reading.of("level"):
        yield f"responses: the sentence gives another cause than {claim.cause}"
    right, total = earlier_record(facts.observation, facts.records[claim.record])
    against = {"slip": total > 1 and right < total / 3, "guess": total > 2 and right == total}
    if against.get(claim.cause or ""):
        yield f"state: it is no {claim.cause} after {right} of {total} right on its concepts"


def _levels(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    if claim.topic == "cause":  # it speaks of the level at that time
        return
    for mention in reading.of("level"):
        named = reading.of("concept", clause=mention.clause)
        words = reading.of("level", clause=mention.clause)
        about = [m.value for m in named if _governing(words, m, reading) is mention]
        for name in about if named else [claim.concept]:
            state = facts.states.get(name or "")
            fits = state and state.level in _LEVELS.get(mention.value, (mention.value,))
            if state and bool(fits) == (mention.negated and mention.value != "unknown"):
                yield f'state: "{name}" is rated {state.level}'


def _verdict(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    verdict = facts.prediction and facts.prediction.verdict
    if not verdict or claim.topic not in ("verdict", "free"):
        return
    for mention in reading.of("outcome", "level"):
        clause = mention.clause
        if reading.of("record", "count", "chance", "percent", "others", "concept", clause=clause):
            continue
        said = _said(mention) if mention.kind == "outcome" else None
        if mention.value in ("fail", "trouble"):
            said = "right" if mention.negated else "wrong"
        if said and said != verdict and reading.of("future", clause=clause):
            yield f"verdict: the prediction is that the answer will be {verdict}"


def _answers(mentions: list[Mention], facts: Facts) -> list[Answer]:
    """The past answers that these mentions refer to, by record or by exercise."""
    numbers = {m.value for m in mentions if m.kind == "record"}
    ids = {m.value.casefold() for m in mentions if m.kind == "exercise"}
    answers = facts.records.values()
    return [a for a in answers if a.number in numbers or a.exercise.id.casefold() in ids]


def _past_outcomes(reading: Reading, clause: int) -> list[Mention]:
    """Words for an outcome, up to where the clause turns to the future or to other students."""
    turns = reading.of("future", "chance", "others", clause=clause)
    end = min((mention.start for mention in turns), default=float("inf"))
    return [mention for mention in reading.of("outcome", clause=clause) if mention.start < end]


def _governing(words: list[Mention], subject: Mention, reading: Reading) -> Mention:
    """In "right in #1 and wrong in #2" words lead their subjects; in "#1 was right" they follow."""
    first = reading.of(subject.kind, clause=subject.clause)[0]
    before = [word for word in words if word.start < subject.start]
    after = [word for word in words if word.start > subject.start]
    return before[-1] if words[0].start < first.start or not after else after[0]


def _said(mention: Mention) -> str:
    return _OPPOSITE[mention.value] if mention.negated else mention.value


def _looks_back(claim: Claim, reading: Reading, mention: Mention) -> bool:
    """Whether the clause is about the student's other answers, as in "after earlier errors"."""
    starts = [m.start for m in reading.mentions if m.clause < mention.clause]
    around = claim.sentence[max([*starts, mention.start - 50, 0]) : mention.start + 40]
    return bool(re.search(r"earlier|previous|prior|before|usually|often|other|later|most", around))
