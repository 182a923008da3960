"""Whether a sentence tells past outcomes, their causes and the verdict as they are."""

import re
from collections.abc import Iterator

from ...records import Answer
from ..types import Claim, outcome
from . import lexicon
from .facts import Facts, bare, earlier_record, option_text
from .mentions import OPPOSITE, Mention, Reading

_CAUSE_OUTCOME = {"guess": "right", "slip": "wrong"}


def cited(mentions: list[Mention], facts: Facts) -> list[Answer]:
    """The past answers that these mentions refer to, by record or by exercise."""
    numbers = {m.value for m in mentions if m.kind == "record"}
    ids = {m.value.casefold() for m in mentions if m.kind == "exercise"}
    answers = facts.records.values()
    return [a for a in answers if a.number in numbers or a.exercise.id.casefold() in ids]


def governing(words: list[Mention], subject: Mention, reading: Reading) -> Mention:
    """In "right in #1 and wrong in #2" words lead their subjects; in "#1 was right" they follow."""
    first = reading.of(subject.kind, clause=subject.clause)[0]
    before = [word for word in words if word.start < subject.start]
    after = [word for word in words if word.start > subject.start]
    return before[-1] if words[0].start < first.start or not after else after[0]


def outcome_faults(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """Each cited record takes the nearest word for an outcome in its clause."""
    for mention in reading.of("record", "exercise"):
        words = [w for w in _past_outcomes(reading, mention.clause) if not _earlier(claim, w)]
        if claim.topic == "cause":
            words = [word for word in words if not _plural(claim, word)]
        if not reading.of("outcome") and claim.topic == "record":
            words = reading.of("got", clause=mention.clause)
        if claim.topic == "verdict":
            words = [
                word
                for word in words
                if not re.match(r"\w+ answer\b", claim.sentence[word.start :])
            ]
        if (answers := cited([mention], facts)) and words:
            said = governing(words, mention, reading).outcome
            if said not in {outcome(answer.correct) for answer in answers}:
                yield f"responses: #{answers[-1].number} was {OPPOSITE[said]}"
    for word in reading.of("outcome") if claim.record else ():
        other = reading.of("record", "exercise", "count", "number", "run", clause=word.clause)
        if other or _plural(claim, word) or reading.clause_has(word, lexicon.ELSEWHERE):
            continue
        if word in _past_outcomes(reading, word.clause) and word.outcome != claim.outcome:
            yield f"responses: #{claim.record} was {claim.outcome}"


def run_faults(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """Such as "missed the last three", of all answers or of those on a concept."""
    for run in reading.of("run"):
        words = _past_outcomes(reading, run.clause)
        if len(words) != 1 or reading.of("count", "number", clause=run.clause):
            continue
        named = [m.value for m in reading.of("concept")] or list(facts.states)
        groups = [facts.observation.answers, facts.observation.shots, *map(facts.answers_on, named)]
        tails = [[outcome(a.correct) for a in group[-run.value :]] for group in groups]
        if [words[0].outcome] * min(run.value, 10_000) not in tails and claim.topic != "cause":
            yield f"responses: the last {run.value} answers were not all {words[0].outcome}"


def response_faults(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """Such as "chose B"."""
    answers = cited(reading.mentions, facts) + (
        [facts.records[claim.record]] if claim.record else []
    )
    for mention in reading.of("response"):
        imagined = mention.negated or reading.of("future", clause=mention.clause)
        if answers and not imagined and not any(_gave(a, mention.value) for a in answers):
            yield f"responses: the response in #{answers[-1].number} was another"


def cause_faults(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    """The cause is the LLM's to judge, unless it goes against the outcome or the whole record."""
    if claim.record is None:
        return
    given = {mention.value for mention in reading.of("cause") if not mention.negated}
    for cause in sorted(given):
        if _CAUSE_OUTCOME.get(cause, claim.outcome) != claim.outcome:
            yield f"responses: #{claim.record} was {claim.outcome}, so it is no {cause}"
    # Words for mastery turn up in any account, as in "knows this but slipped".
    if claim.cause and given - {"mastery"} and claim.cause not in given and not reading.of("level"):
        yield f"responses: the sentence gives another cause than {claim.cause}"
    right, total = earlier_record(facts.observation, facts.records[claim.record])
    against = {"slip": total > 1 and right < total / 3, "guess": total > 2 and right == total}
    if against.get(claim.cause or ""):
        yield f"state: it is no {claim.cause} after {right} of {total} right on its concepts"


def verdict_faults(claim: Claim, reading: Reading, facts: Facts) -> Iterator[str]:
    verdict = facts.prediction and facts.prediction.verdict
    if not verdict or claim.topic not in ("verdict", "free"):
        return
    alone = [word for word in reading.of("got") if not reading.of("outcome", clause=word.clause)]
    for word in reading.of("outcome", "level") + alone:
        said = None if word.kind == "level" else word.outcome
        if word.words.lower().startswith(("fail", "struggle")) and word.kind == "level":
            said = "right" if word.negated else "wrong"
        if said and said != verdict and _looks_ahead(claim, reading, word):
            yield f"verdict: the prediction is that the answer will be {verdict}"


def _gave(answer: Answer, response: str) -> bool:
    """By its label, or by the words of its option."""
    if answer.response is None:
        return False
    if response.isalpha() and len(response) == 1:
        return response == answer.response
    words = option_text(answer.exercise, answer.response) or answer.response
    return re.search(rf"(?<!\d){re.escape(bare(response))}(?!\d)", bare(words)) is not None


def _looks_ahead(claim: Claim, reading: Reading, word: Mention) -> bool:
    """In a verdict, an outcome is the target's unless something ties it to the past."""
    figures = reading.of("count", "chance", "odds", "others", "run", clause=word.clause)
    if figures or _plural(claim, word) or _earlier(claim, word):
        return False
    if word.words.lower().endswith("ed") or _about_another(claim, word):
        return False
    if reading.of("future", clause=word.clause):
        return not reading.of("percent", clause=word.clause)
    tied = reading.of("record", "exercise", "concept", "percent", "number", clause=word.clause)
    return claim.topic == "verdict" and not tied and not reading.clause_has(word, lexicon.PAST)


def _about_another(claim: Claim, word: Mention) -> bool:
    """As in "the success in #5" or "an error on Ratios"."""
    following = claim.sentence[word.start + len(word.words) :]
    return bool(re.match(r" (?:answer )?(?:in|on|at) (?!th|exercise|it\b)", following))


def _past_outcomes(reading: Reading, clause: int) -> list[Mention]:
    """Words for an outcome, up to where the clause turns to the future or to other students."""
    turns = reading.of("future", "chance", "others", clause=clause)
    end = min((mention.start for mention in turns), default=float("inf"))
    return [mention for mention in reading.of("outcome", clause=clause) if mention.start < end]


def _earlier(claim: Claim, word: Mention) -> bool:
    """As in "that miss" or "the earlier error"."""
    return claim.sentence[: word.start].endswith(("earlier ", "previous ", "that "))


def _plural(claim: Claim, word: Mention) -> bool:
    """As in "earlier errors" or "right answers", which are not about any one record."""
    pattern = r"errors|mistakes|misses\b|failures|successes|\w+ (?:\w+ )?(?:answers|ones|attempts)"
    return re.match(pattern, claim.sentence[word.start :], re.IGNORECASE) is not None
