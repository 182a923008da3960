"""Whether each number in a sentence is one that the records or the prediction give."""

import re
from collections.abc import Iterator, Sequence

from ...records import Answer
from ..types import Claim
from .facts import Facts, earlier_record
from .mentions import Mention, ParsedText, value_of

Tally = tuple[int, int]  # right, and answered

_NUMBER = re.compile(r"\d+(?:[./]\d+)?")


def figure_faults(claim: Claim, parsed: ParsedText, facts: Facts) -> Iterator[str]:
    chance = (facts.prediction and facts.prediction.probability) or 0
    for mention in parsed.of("count", "percent", "odds", "number"):
        concepts = _concepts_meant(claim, parsed, mention, facts)
        tallies = _tallies(claim, parsed, mention, concepts, facts)
        if mention.kind == "count":
            if mention.value not in _counts(parsed, mention, tallies, facts):
                yield "numbers: {} of {} is not what the records show".format(*mention.value)
        elif mention.kind == "percent":
            shares = _shares(claim, parsed, mention, concepts, tallies, facts)
            if not any(abs(100 * share - mention.value) <= 1 for share in shares):
                yield f"numbers: {mention.value:g}% is not a figure of this trace"
        elif mention.kind == "odds":
            shares = [chance, *(right / total for right, total in tallies if total)]
            if all(min(abs(mention.value - s), abs(1 - mention.value - s)) > 0.08 for s in shares):
                yield f"numbers: {mention.words} is not a figure of this trace"
        elif value_of(mention.value) not in _numbers(claim, tallies, facts):
            yield f"numbers: {mention.value} is not in the records"


def _concepts_meant(claim: Claim, parsed: ParsedText, mention: Mention, facts: Facts) -> list[str]:
    named = parsed.of("concept", clause=mention.clause) or parsed.of("concept")
    return [m.value for m in named] or ([claim.concept] if claim.concept else list(facts.states))


def _tallies(
    claim: Claim, parsed: ParsedText, mention: Mention, concepts: list[str], facts: Facts
) -> list[Tally]:
    """The tally of every group of answers that this mention could be about."""
    observation = facts.observation
    others = [observation.others] if observation.others else []
    others += [(sum(peer.correct for peer in observation.peers), len(observation.peers))]
    if parsed.of("others", clause=mention.clause):
        return others
    groups = [facts.answers_on(name) for name in concepts]
    tallies = [(len(s.right), len(s.records)) for n, s in facts.states.items() if n in concepts]
    if claim.topic != "state":
        cited = [facts.records[m.value] for m in parsed.of("record") if m.value in facts.records]
        groups += [observation.answers, observation.shots, cited]
        groups += [[shot for shot in observation.shots if shot in group] for group in groups]
    if claim.record:
        tallies.append(earlier_record(observation, facts.records[claim.record]))
        groups += [[answer for answer in group if answer.number < claim.record] for group in groups]
    if re.search(r"\b(?:last|latest|recent|in a row|straight)\b", claim.sentence):
        groups += [group[-n:] for group in groups for n in range(1, min(len(group), 8))]
    return tallies + [_tally(group) for group in groups]


def _tally(answers: Sequence[Answer]) -> Tally:
    return sum(answer.correct for answer in answers), len(answers)


def _counts(parsed: ParsedText, mention: Mention, tallies: list[Tally], facts: Facts) -> set[Tally]:
    """Each "n of m" that would be true here."""
    said = _outcome_meant(parsed, mention)
    right, wrong = set(tallies), {(total - right, total) for right, total in tallies}
    if said:
        return right if said == "right" else wrong
    shared = {(n, len(facts.observation.concepts)) for n in _shared_counts(facts)}
    return right | wrong | shared


def _shares(
    claim: Claim,
    parsed: ParsedText,
    mention: Mention,
    concepts: list[str],
    tallies: list[Tally],
    facts: Facts,
) -> list[float]:
    """Each percentage that would be true here, from 0 to 1."""
    probability = facts.prediction and facts.prediction.probability
    chances = [] if probability is None else [probability, 1 - probability]
    if parsed.of("chance", clause=mention.clause):
        said = _outcome_meant(parsed, mention)
        if said is None:
            return chances
        return chances[:1] if said == "right" else chances[1:]
    states = [facts.states[name] for name in concepts if name in facts.states]
    shares = [share for s in states if s.interval for share in (s.mastery or 0, *s.interval)]
    shares += [right / total for right, total in tallies if total]
    shares += [shot.score for shot in facts.observation.shots if shot.score is not None]
    if claim.topic in ("cause", "record"):
        shares += [
            float(n) / 100 for n in re.findall(r"(\d+(?:\.\d+)?) ?%", " ".join(facts.material))
        ]
    return shares + (chances if claim.topic in ("verdict", "free") else [])


def _numbers(claim: Claim, tallies: list[Tally], facts: Facts) -> set[str]:
    """Each plain number that the records hold or imply."""
    counts = {n for right, total in tallies for n in (right, total, total - right)}
    counts |= {len(facts.observation.concepts), *_shared_counts(facts), claim.record}
    if claim.record:
        counts.add(len(facts.records[claim.record].exercise.concepts))
    material = " ".join(facts.material)
    fractions = {f"{right}/{total}" for right, total in tallies}
    quoted = {*_NUMBER.findall(material), *re.findall(r"\d+", material)}
    return {*map(str, counts), *fractions, *(quoted if claim.topic != "state" else ())}


def _shared_counts(facts: Facts) -> set[int]:
    """How many concepts each shot shares with the target."""
    needed = {concept.name for concept in facts.observation.concepts}
    return {len(needed.intersection(shot.exercise.concepts)) for shot in facts.observation.shots}


def _outcome_meant(parsed: ParsedText, figure: Mention) -> str | None:
    """Whether a number counts right or wrong answers: by the next such word, or else the last."""
    words = parsed.of("outcome", clause=figure.clause)
    following = [word for word in words if 0 < word.start - figure.start < 45]
    return (following or words[::-1])[0].value if words else None
