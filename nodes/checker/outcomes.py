"""Whether a sentence tells past outcomes, their causes and the verdict as they are."""

import re
from collections.abc import Iterator

from ...records import Answer
from ..types import Claim, outcome
from . import lexicon
from .facts import Facts, earlier_record, normalised, option_text
from .mentions import OPPOSITE, Mention, ParsedText

_CAUSE_OUTCOME = {"guess": "right", "slip": "wrong"}


def cited(mentions: list[Mention], facts: Facts) -> list[Answer]:
    """The past answers that these mentions refer to, by record or by exercise."""
    numbers = {m.value for m in mentions if m.kind == "record"}
    ids = {m.value.casefold() for m in mentions if m.kind == "exercise"}
    answers = facts.records.values()
    return [a for a in answers if a.number in numbers or a.exercise.id.casefold() in ids]


def word_about(words: list[Mention], subject: Mention, parsed: ParsedText) -> Mention:
    """The one of `words` that describes `subject`.

    In "right in #1 and wrong in #2" each word comes before its subject; in "#1 was right", after.
    """
    first = parsed.of(subject.kind, clause=subject.clause)[0]
    before = [word for word in words if word.start < subject.start]
    after = [word for word in words if word.start > subject.start]
    return before[-1] if words[0].start < first.start or not after else after[0]


def outcome_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """Each cited record takes the nearest word for an outcome in its clause."""
    for mention in parsed.of("record", "exercise"):
        words = [
            w for w in _past_outcomes(parsed, mention.clause) if not _is_called_earlier(claim, w)
        ]
        if claim.topic == "cause":
            words = [word for word in words if not _is_plural(claim, word)]
        if not parsed.of("outcome") and claim.topic == "record":
            words = parsed.of("got", clause=mention.clause)
        if claim.topic == "verdict":
            words = [
                word
                for word in words
                if not re.match(r"\w+ answer\b", claim.sentence[word.start :])
            ]
        if (answers := cited([mention], facts)) and words:
            said = word_about(words, mention, parsed).outcome
            if said not in {outcome(answer.correct) for answer in answers}:
                yield f"responses: #{answers[-1].number} was {OPPOSITE[said]}"
    for word in parsed.of("outcome") if claim.record else ():
        other = parsed.of("record", "exercise", "count", "number", "run", clause=word.clause)
        if other or _is_plural(claim, word) or parsed.clause_has(word, lexicon.OTHER_ANSWERS):
            continue
        if word in _past_outcomes(parsed, word.clause) and word.outcome != claim.outcome:
            yield f"responses: #{claim.record} was {claim.outcome}"


def streak_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """Such as "missed the last three", of all answers or of those on a concept."""
    for run in parsed.of("run"):
        words = _past_outcomes(parsed, run.clause)
        if len(words) != 1 or parsed.of("count", "number", clause=run.clause):
            continue
        named = [m.value for m in parsed.of("concept")] or list(facts.states)
        groups = [facts.observation.answers, facts.observation.shots, *map(facts.answers_on, named)]
        tails = [[outcome(a.correct) for a in group[-run.value :]] for group in groups]
        said = words[0].outcome
        is_true = any(len(tail) == run.value and set(tail) <= {said} for tail in tails)
        if not is_true and claim.topic != "cause":
            yield f"responses: the last {run.value} answers were not all {said}"


def response_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """Such as "chose B"."""
    answers = cited(parsed.mentions, facts) + (
        [facts.records[claim.record]] if claim.record else []
    )
    for mention in parsed.of("response"):
        imagined = mention.negated or parsed.of("future", clause=mention.clause)
        if answers and not imagined and not any(_was_response(a, mention.value) for a in answers):
            yield f"responses: the response in #{answers[-1].number} was another"


def cause_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    """The cause is the LLM's to judge, unless it goes against the outcome or the whole record."""
    if claim.record is None:
        return
    given = {mention.value for mention in parsed.of("cause") if not mention.negated}
    for cause in sorted(given):
        if _CAUSE_OUTCOME.get(cause, claim.outcome) != claim.outcome:
            yield f"responses: #{claim.record} was {claim.outcome}, so it is no {cause}"
    # Words for mastery turn up in any account, as in "knows this but slipped".
    if claim.cause and given - {"mastery"} and claim.cause not in given and not parsed.of("level"):
        yield f"responses: the sentence gives another cause than {claim.cause}"
    right, total = earlier_record(facts.observation, facts.records[claim.record])
    against = {"slip": total > 1 and right < total / 3, "guess": total > 2 and right == total}
    if against.get(claim.cause or ""):
        yield f"state: it is no {claim.cause} after {right} of {total} right on its concepts"


def verdict_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    verdict = facts.prediction and facts.prediction.verdict
    if not verdict or claim.topic not in ("verdict", "free"):
        return
    alone = [word for word in parsed.of("got") if not parsed.of("outcome", clause=word.clause)]
    for word in parsed.of("outcome", "level") + alone:
        said = None if word.kind == "level" else word.outcome
        if word.words.lower().startswith(("fail", "struggle")) and word.kind == "level":
            said = "right" if word.negated else "wrong"
        if said and said != verdict and _is_about_target(claim, parsed, word):
            yield f"verdict: the prediction is that the answer will be {verdict}"


def _was_response(answer: Answer, response: str) -> bool:
    """Whether the student gave this response, named by its label or by its option's words."""
    if answer.response is None:
        return False
    if response.isalpha() and len(response) == 1:
        return response == answer.response
    words = option_text(answer.exercise, answer.response) or answer.response
    return (
        re.search(rf"(?<!\d){re.escape(normalised(response))}(?!\d)", normalised(words)) is not None
    )


def _is_about_target(claim: Claim, parsed: ParsedText, word: Mention) -> bool:
    """In a verdict, an outcome is the target's unless something ties it to the past."""
    figures = parsed.of("count", "chance", "odds", "others", "run", clause=word.clause)
    if figures or _is_plural(claim, word) or _is_called_earlier(claim, word):
        return False
    if word.words.lower().endswith("ed") or _is_about_another_answer(claim, word):
        return False
    if parsed.of("future", clause=word.clause):
        return not parsed.of("percent", clause=word.clause)
    tied = parsed.of("record", "exercise", "concept", "percent", "number", clause=word.clause)
    return claim.topic == "verdict" and not tied and not parsed.clause_has(word, lexicon.PAST)


def _is_about_another_answer(claim: Claim, word: Mention) -> bool:
    """As in "the success in #5" or "an error on Ratios"."""
    following = claim.sentence[word.start + len(word.words) :]
    return bool(re.match(r" (?:answer )?(?:in|on|at) (?!th|exercise|it\b)", following))


def _past_outcomes(parsed: ParsedText, clause: int) -> list[Mention]:
    """Words for an outcome, up to where the clause turns to the future or to other students."""
    turns = parsed.of("future", "chance", "others", clause=clause)
    end = min((mention.start for mention in turns), default=float("inf"))
    return [mention for mention in parsed.of("outcome", clause=clause) if mention.start < end]


def _is_called_earlier(claim: Claim, word: Mention) -> bool:
    """As in "that miss" or "the earlier error"."""
    return claim.sentence[: word.start].endswith(("earlier ", "previous ", "that "))


def _is_plural(claim: Claim, word: Mention) -> bool:
    """As in "earlier errors" or "right answers", which are not about any one record."""
    pattern = r"errors|mistakes|misses\b|failures|successes|\w+ (?:\w+ )?(?:answers|ones|attempts)"
    return re.match(pattern, claim.sentence[word.start :], re.IGNORECASE) is not None
