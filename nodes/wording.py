"""The evidence model's own explanation: every sentence is read off the records."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ..models.choice.options import listed_options
from ..models.mastery.estimate import GOOD
from ..models.misconceptions import RecurringError, same_error
from ..records import Answer, Concept, Exercise
from .types import EDITED, TEACHER, Claim, ConceptState, Observation, Prediction, outcome

_RELATED = 3  # records cited as most like the target
_LISTED = 4  # record numbers given for each outcome on a concept
_LATEST = 5  # answers that count as the latest
_LARGE_GAP = 0.3  # between mastery and the share right
_FACTORS, _NOTABLE = 3, 0.1  # how many factors are named, and from what size in log-odds


def percent(probability: float) -> str:
    """Rounded, but never to a certainty or across the line at 50%."""
    whole = min(max(round(probability * 100), 1), 99 if probability >= 0.5 else 49)
    return f"{whole}%"


def background(
    observation: Observation,
    target: Exercise,
    knowledge: Sequence[ConceptState],
) -> list[Claim]:
    """How every explanation opens: the concepts involved, related records and the state."""
    return [
        _concepts(observation, target),
        *(_record(observation, target, shot) for shot in related(observation, target)),
        *map(partial(_state, observation), observation.concepts, observation.needed(knowledge)),
        *(claim for each in observation.needed(knowledge) for claim in _at_odds(knowledge, each)),
        *_misconceptions(observation, target),
        *_overall(observation),
        *_others(observation),
    ]


def related(observation: Observation, target: Exercise) -> list[Answer]:
    """The shots that share most concepts with the target or, with none, the latest shot."""
    sharing = [shot for shot in observation.shots if _shared(observation, shot)]
    sharing.sort(key=lambda s: (s.exercise == target, len(_shared(observation, s)), s.number))
    return sorted(sharing[-_RELATED:], key=lambda shot: shot.number) or observation.shots[-1:]


def _shared(observation: Observation, shot: Answer) -> list[Concept]:
    own = observation.concepts_of(shot.exercise)
    return [concept for concept in observation.concepts if concept.name in own]


def _concepts(observation: Observation, target: Exercise) -> Claim:
    if not target.concepts:
        return Claim("concepts", f"Exercise {target.id} has no concept tags, so it is its own.")
    if target.concepts == (target.quiz,):
        return Claim("concepts", f'Exercise {target.id} goes by its quiz, "{target.quiz}".')
    names = listed([f'"{concept.name}"' for concept in observation.concepts])
    noun = "concept" if len(observation.concepts) == 1 else "concepts"
    return Claim("concepts", f"Exercise {target.id} needs the {noun} {names}.")


def _record(observation: Observation, target: Exercise, shot: Answer) -> Claim:
    shared = _shared(observation, shot)
    if shot.exercise == target:
        link = "an earlier attempt at this same exercise"
    elif not shared:
        link = f"exercise {shot.exercise.id}, which shares no concept with it"
    elif len(shared) == 1:
        link = f'exercise {shot.exercise.id}, also on "{shared[0].name}"'
    else:
        link = f"exercise {shot.exercise.id}, which shares {len(shared)} of these concepts"
    result = outcome(shot.correct)
    return Claim(
        "record",
        f"#{shot.number} ({link}) was {result}.",
        shot.number,
        result,
        basis=f"{result}; {link}",
    )


def _state(observation: Observation, concept: Concept, state: ConceptState) -> Claim:
    name = f'"{concept.name}"' if concept.tagged else "This exercise"
    shown = " shown" if observation.limited else ""
    parts = [f"{word} in {cited(numbers)}" for word, numbers in _by_outcome(state) if numbers]
    basis = f"{len(state.right)} of {len(state.records)}{shown} right ({'; '.join(parts)})"
    record = basis if parts else f"there is no answer{shown} on it to go by"
    if state.estimate is not None:
        sentence = f"{name} is rated {state.level}, {_correction(state)}: {record}."
    elif not parts or state.mastery is None:
        sentence = (
            f"{name} is {'' if state.level == 'unknown' else 'rated '}{state.level}: {record}."
        )
    elif state.level == "unknown":
        sentence = f"{name} is unknown, as it is too early to say: {record}."
    else:
        sentence = (
            f"{name} is rated {state.level}, with mastery {percent(state.mastery)}: {record}."
        )
    basis = basis if parts else ""
    return Claim("state", sentence, concept=state.concept, level=state.level, basis=basis)


def _correction(state: ConceptState) -> str:
    who = "the teacher" if state.producer in (TEACHER, EDITED) else state.producer
    alone = f"the answers alone give mastery {percent(state.estimate or 0)}"
    if state.rating == state.level:
        return f"as {who} says; {alone}"
    return f"as later answers outweigh {who}'s rating of {state.rating}; {alone}"


def _at_odds(knowledge: Sequence[ConceptState], state: ConceptState) -> Iterator[Claim]:
    """Why the level is not what the concept's own answers seem to say, if it isn't."""
    if state.mastery is None or not state.records or state.level == "unknown" or state.rating:
        return
    name, excess = f'"{state.concept}"', state.mastery - len(state.right) / len(state.records)
    failed = [each for each in knowledge if each.level == "fail" and each is not state]
    shared = {each.concept: set(each.wrong).intersection(state.wrong) for each in failed}
    blamed = len(set[int]().union(*shared.values()))
    if excess > _LARGE_GAP and blamed > len(state.wrong) / 2:
        names = sorted(filter(shared.get, shared), key=lambda name: -len(shared[name]))
        others = listed([f'"{name}"' for name in names[:_RELATED]], "or")
        more = " or the like" if len(names) > _RELATED else ""
        why = f"{blamed} of the wrong answers on {name} also needed {others}{more}, rated fail."
    elif abs(excess) > _LARGE_GAP and len(state.records) < 4:
        why = f"With so few answers, {name} goes more by the overall record and the difficulty."
    elif state.level == "fair" and state.mastery >= GOOD:
        why = f"It takes right answers to different exercises for {name} to be rated good."
    else:
        return
    yield Claim("overall", why)


def _by_outcome(state: ConceptState) -> list[tuple[str, tuple[int, ...]]]:
    return [("right", state.right), ("wrong", state.wrong)]


def cited(numbers: Sequence[int]) -> str:
    latest = [f"#{number}" for number in numbers[-_LISTED:]]
    if len(numbers) > _LISTED:
        latest.append("earlier")
    return listed(latest)


def _misconceptions(observation: Observation, target: Exercise) -> Iterator[Claim]:
    """Those that an option of the target invites, or that showed on its concepts."""
    for found in observation.misconceptions:
        made = [each for each in observation.answers if each.number in found.records]
        options = [each for each, error in target.misconceptions if same_error(error, found.name)]
        if options or any(_shared(observation, each) for each in made):
            here = f" Here it would lead to {in_words(target, options[0])}." if options else ""
            yield Claim("misconception", recurring(found) + here, misconception=found.name)


def recurring(found: RecurringError) -> str:
    return f'One error recurs, in {cited(found.records)}: "{found.name}".'


def _overall(observation: Observation) -> list[Claim]:
    marks = [answer.correct for answer in observation.answers]
    which = "the answers shown" if observation.limited else "all their answers"
    sentence = f"Over {which}, the student has {sum(marks)} of {len(marks)} right"
    if len(marks) > 2 * _LATEST and not observation.answers[-1].exercise.sitting:
        sentence += f", and {sum(marks[-_LATEST:])} of the last {_LATEST}"
    return [Claim("overall", f"{sentence}.")] if marks else []


def _others(observation: Observation) -> list[Claim]:
    sentences = []
    if observation.others:
        right, tried = observation.others
        sentences.append(f"{right} of {tried} other students got it right at their first try.")
    if peers := observation.peers:
        right = sum(peer.correct for peer in peers)
        sentences.append(
            f"{right} of {len(peers)} students with the most similar record got it right."
        )
    return [Claim("others", sentence) for sentence in sentences]


def verdict(prediction: Prediction) -> Claim:
    assert prediction.probability is not None
    close = abs(prediction.probability - 0.5) < 0.1
    lead = (
        "It is close, but the student is more likely to" if close else "The student will probably"
    )
    chance = f"the chance of a right answer is {percent(prediction.probability)}"
    sentence = f"{lead} get it {prediction.verdict}: {chance}."
    return Claim("verdict", sentence, outcome=prediction.verdict, basis=chance)


def factors(prediction: Prediction) -> Claim:
    if prediction.factors is None:
        return Claim("factors", f"The {prediction.producer} gives no factors behind its number.")
    moved = [f for f in prediction.factors if f.name != "base" and abs(f.effect) >= _NOTABLE]
    parts = [
        f"{verb} by {listed(causes)}"
        for verb, sign in (("raised", 1), ("lowered", -1))
        if (causes := [f.description for f in moved[:_FACTORS] if f.effect * sign > 0])
    ]
    if moved and moved[0].effect < 0:
        parts.reverse()
    if not parts:
        return Claim("factors", "Nothing in the records moves that chance far from the usual one.")
    return Claim("factors", f"That chance is {', and '.join(parts)}.")


def listed(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


_LONGEST_QUOTE = 80


def mistake(shot: Answer, answers: Sequence[Answer]) -> str | None:
    """What a wrong response was taken for, in the words of its option where the text has them."""
    key = shot.exercise.answer
    if shot.correct or not shot.response or shot.response == key:
        return None
    text = f"answered {in_words(shot.exercise, shot.response)}"
    if key:
        text += f" where the key is {in_words(shot.exercise, key)}"
    for earlier in answers:
        same = (earlier.exercise, earlier.response) == (shot.exercise, shot.response)
        if same and not earlier.correct and earlier.number < shot.number:
            return f"{text}, as in #{earlier.number}"
    return text


def in_words(exercise: Exercise, option: str) -> str:
    """Such as B ("Tuple"), or B, or "Tuple": as much as the text and the response give."""
    listed = listed_options(exercise.text).get(option)
    text = re.sub('["“”]', "'", listed or " ".join(option.split()))
    quoted = f'"{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."}"'
    if listed:
        return f"{option} ({quoted})"
    return option if len(option) == 1 and option.isupper() else quoted
