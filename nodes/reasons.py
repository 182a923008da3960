"""Why the prediction is what it is, in a few sentences that are read off the records and the model.

They go in percentage points, from a typical student on a typical exercise to the chance shown.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..models.misconceptions import RecurringError, same_error
from ..retrieval import Cohort
from ..utils.arrays import Floats, Mask
from ..utils.translation import _, listed, ngettext
from .tasks import Grounds
from .types import CORRECTIONS, EDITED, TEACHER, Claim, ConceptState, Influence, Prediction
from .wording import cited, in_words, percent, whole_percent

CITED = 3  # of the strongest records
_LATEST = 5  # answers that count as the latest
_NOTABLE = 5  # points, from which an exercise is called hard or easy
_CLEAR = 0.4  # the `excess` from which a concept's tally is given beside the deciding one
_FEWEST_TRIED = 5  # other students, for their results to be the reason for a difficulty


class Points(NamedTuple):
    """Whole percentage points that add up to the chance shown. None if there are no factors."""

    usual: int | None
    exercise: int | None
    record: int | None
    corrections: dict[str, int]

    @classmethod
    def of(cls, prediction: Prediction) -> "Points":
        points = {each.name: each.points for each in prediction.factors or ()}
        if abs(sum(points.values()) - 100 * (prediction.probability or 0)) > 1e-3 or not points:
            return cls(None, None, None, {})  # they are those of something else, such as a score
        corrections = {name: points.pop(name) for name in CORRECTIONS if name in points}
        parts = [points.pop("base", 50), points.pop("difficulty", 0), sum(points.values())]
        totals = [whole_percent(each / 100) for each in accumulate([*parts, *corrections.values()])]
        exercise, record, *others = (after - before for before, after in pairwise(totals))
        corrected = dict(zip(corrections, others, strict=True))
        if not (parts[1] or parts[2]):
            return cls(None, None, None, corrected)
        return cls(totals[0], exercise, record, corrected)


def leading_claims(grounds: Grounds[object], cohort: Cohort) -> list[Claim]:
    """The verdict, its reasons from the largest down, and the answers behind them."""
    prediction, points = grounds.prediction, Points.of(grounds.prediction)
    lead = prediction.summary
    if points.usual is not None:
        lead = _(
            "{verdict} A typical student has {usual}% on a typical exercise.",
            verdict=lead,
            usual=points.usual,
        )
    reasons = [
        (points.record, Claim("overall", _record(grounds, cohort, points))),
        (points.exercise, Claim("others", _exercise(grounds, points))),
        *_corrections(grounds, points),
    ]
    reasons.sort(key=lambda each: -abs(each[0] or 0))
    claims = [
        Claim("verdict", lead, outcome=prediction.verdict, producer=prediction.producer),
        *(claim for _points, claim in reasons),
        Claim("influence", _strongest(grounds)),
        *_misconceptions(grounds),
        Claim("state", _disagreement(grounds, points)),
        Claim("others", _peers(grounds)),
    ]
    return [each for each in claims if each.sentence]


def closing_claims(prediction: Prediction) -> list[Claim]:
    if (best := prediction.what_if) is None:
        return []
    sentence = _(
        "Getting exercise {exercise} right first would help most: the model then expects {chance}, "
        "which is no promise.",
        exercise=best.exercise,
        chance=percent(best.probability),
    )
    return [Claim("what if", sentence)]


def recurring(found: RecurringError) -> str:
    records = cited(found.records)
    return _('One error recurs, in {records}: "{error}".', records=records, error=found.name)


def _moves(points: int) -> str:
    if points > 0:
        return ngettext("adds {count} point", "adds {count} points", points)
    if points < 0:
        return ngettext("takes {count} point off", "takes {count} points off", -points)
    return _("changes little")


def _exercise(grounds: Grounds[object], points: Points) -> str:
    """The class's results are given as the reason only where they point the same way."""
    right, tried = grounds.observation.others or (0, 0)
    tally = _(
        "{right} of {tried} other students ({share}) got it right at their first try",
        right=right,
        tried=tried,
        share=f"{right / max(tried, 1):.0%}",
    )
    if points.exercise is None or points.usual is None:
        return _("{tally}.", tally=tally) if tried else ""
    moves, facility = _moves(points.exercise), grounds.target.facility
    if abs(points.exercise) < _NOTABLE:
        lead = _("The exercise's difficulty {moves}", moves=moves)
        if not tried:
            return _("{lead}: no other student has tried it.", lead=lead)
        return _("{lead}: {evidence}.", lead=lead, evidence=tally)
    if points.exercise < 0:
        lead = _("The exercise is hard, which {moves}", moves=moves)
    else:
        lead = _("The exercise is easy, which {moves}", moves=moves)

    def agrees(share: float) -> bool:
        return (100 * share - (points.usual or 0)) * (points.exercise or 0) > 0

    stated = facility is not None and grounds.target.facility_trust > 0 and agrees(facility)
    if tried and agrees(right / tried) and (tried >= _FEWEST_TRIED or not stated):
        return _("{lead}: {evidence}.", lead=lead, evidence=tally)
    if stated:
        evidence = _("{share} are expected to get it right", share=f"{facility:.0%}")
    elif tried:
        evidence = _("that goes by who tried it and by exercises like it")
    else:
        evidence = _("that goes by exercises like it, as no other student has tried it")
    if not tried:
        return _("{lead}: {evidence}.", lead=lead, evidence=evidence)
    return _("{lead}: {evidence}, and {tally}.", lead=lead, evidence=evidence, tally=tally)


class _Tally(NamedTuple):
    """Some of the student's answers, beside other students' results on the same exercises."""

    factor: str
    which: str
    right: int
    answers: int
    others: float | None
    excess: float  # of right answers over those expected, in rough standard deviations

    def in_words(self, short: bool = False) -> str:
        own = _(
            "{right} of {count} right {which}",
            right=self.right,
            count=self.answers,
            which=self.which,
        )
        if self.others is None:
            return own
        shares = {"share": f"{self.right / self.answers:.0%}", "others": f"{self.others:.0%}"}
        if short:
            return _("{own} ({share} against {others})", own=own, **shares)
        return _("{own} ({share}, against {others} for others on the same)", own=own, **shares)


def _record(grounds: Grounds[object], cohort: Cohort, points: Points) -> str:
    """With the tally that stands for the largest factor, of those that point the same way."""
    if not grounds.observation.answers:
        if not points.record:
            return _("The student has no answer yet to go by.")
        return _("Being new to the course {moves}.", moves=_moves(points.record))
    *tallies, overall = _tallies(grounds, cohort.shares(grounds.observation.log), points.usual)
    if points.record is None:
        chosen = max([*tallies, overall], key=lambda each: abs(each.excess))
        return _("The student has {tally}.", tally=chosen.in_words())
    sign = np.sign(points.record)
    effects = {each.name: sign * each.effect for each in grounds.prediction.factors or ()}
    agreeing = [each for each in (*tallies, overall) if sign * each.excess > 0]
    moves = _moves(points.record)
    if agreeing or abs(points.record) < _NOTABLE:
        chosen = max(
            agreeing, key=lambda t: (effects.get(t.factor, 0), abs(t.excess)), default=overall
        )
        said = [chosen.in_words()]
        on_concepts = [t for t in agreeing if t.factor == "concepts" and abs(t.excess) >= _CLEAR]
        if on_concepts and chosen.factor != "concepts":
            said.append(max(on_concepts, key=lambda t: abs(t.excess)).in_words(short=True))
        return _("The student's record {moves}: {tally}.", moves=moves, tally=listed(said))
    if effects.get("practice", 0) >= effects.get("related", 0):
        lead = _("How much and when the student has practised {moves}", moves=moves)
    else:
        lead = _("Which of the exercises the student got right {moves}", moves=moves)
    return _("{lead}, although they have {tally}.", lead=lead, tally=overall.in_words())


def _tallies(grounds: Grounds[object], shares: Floats, usual: int | None) -> Iterator[_Tally]:
    """On this exercise, on each of its concepts, of late, and over all."""
    observation, log = grounds.observation, grounds.observation.log
    numbers = np.array([each.number for each in observation.answers])
    expected = np.nan_to_num(shares, nan=(usual or 50) / 100)

    def tally(factor: str, which: str, rows: Mask) -> Iterator[_Tally]:
        right, count, known = int(log.correct[rows].sum()), int(rows.sum()), ~np.isnan(shares[rows])
        others = float(shares[rows][known].mean()) if 2 * known.sum() > count else None
        excess = (right - count * (others or expected[rows].mean())) if count else 0
        if count:
            yield _Tally(factor, which, right, count, others, excess / (count + 1) ** 0.5)

    same = log.exercise == log.exercise_code(grounds.target.id)
    yield from tally("attempts", _("at this very exercise"), same)
    for concept, state in zip(
        observation.concepts, observation.needed(grounds.knowledge), strict=True
    ):
        if concept.tagged:
            which = _('on "{concept}"', concept=concept.name)
            # Wrong answers that the level puts down to another concept are no reason.
            for each in tally("concepts", which, np.isin(numbers, state.right + state.wrong)):
                if state.level != ("good" if each.excess < 0 else "fail"):
                    yield each
    if len(log) > 2 * _LATEST and not observation.answers[-1].exercise.sitting:
        yield from tally("recent", _("of late"), np.arange(len(log)) >= len(log) - _LATEST)
    which = _("in the answers shown") if observation.limited else _("in all")
    yield from tally("ability", which, np.ones(len(log), bool))


def _corrections(grounds: Grounds[object], points: Points) -> Iterator[tuple[int, Claim]]:
    moved = points.corrections
    corrected = [each for each in grounds.observation.needed(grounds.knowledge) if each.rating]
    if corrected:
        ratings = listed([_rating(each) for each in corrected])
        if "rating" in moved:
            ratings = _("{ratings}, which {moves}", ratings=ratings, moves=_moves(moved["rating"]))
        sentence = _("{ratings}.", ratings=ratings[:1].upper() + ratings[1:])
        yield moved.get("rating", 0), Claim("rating", sentence)
    if moved.get("time"):
        sentence = _("The time since the latest answer {moves}.", moves=_moves(moved["time"]))
        yield moved["time"], Claim("factors", sentence)
    if moved.get("llm"):
        sentence = _("The LLM's own judgement {moves}.", moves=_moves(moved["llm"]))
        yield moved["llm"], Claim("factors", sentence)


def _rating(state: ConceptState) -> str:
    who = _("the teacher") if state.producer in (TEACHER, EDITED) else state.producer
    level = {"good": _("good"), "fair": _("fair")}.get(state.rating or "", _("fail"))
    said = _('{who} rated "{concept}" {level}', who=who, concept=state.concept, level=level)
    if state.rating == state.level:
        return said
    return _("{said}, but later answers outweigh that", said=said)


def _strongest(grounds: Grounds[object]) -> str:
    if not (influences := grounds.prediction.influences[:CITED]):
        return ""
    strongest = [each for each in influences if round(100 * each.effect)] or influences[:1]
    answers = listed([_weight(each, grounds) for each in strongest])
    return ngettext(
        "One answer weighs most: {answers}.",
        "These answers weigh most: {answers}.",
        len(strongest),
        answers=answers,
    )


def _weight(influence: Influence, grounds: Grounds[object]) -> str:
    answer = next(e for e in reversed(grounds.observation.answers) if e.number == influence.record)
    values = {"record": answer.number, "exercise": answer.exercise.id}
    points = 100 * influence.effect
    values["points"] = f"{points:+.0f}" if round(points) else f"{points:+.1f}"
    if answer.number in grounds.supposed:
        return _("#{record} (exercise {exercise}, as supposed, {points})", **values)
    if answer.skipped:
        return _("#{record} (exercise {exercise}, skipped, {points})", **values)
    if answer.correct:
        return _("#{record} (exercise {exercise}, right, {points})", **values)
    return _("#{record} (exercise {exercise}, wrong, {points})", **values)


def _misconceptions(grounds: Grounds[object]) -> Iterator[Claim]:
    """Those that an option of the target invites, or that showed on its concepts."""
    target, needed = grounds.target, grounds.observation.needed(grounds.knowledge)
    for found in grounds.observation.misconceptions:
        options = [each for each, error in target.misconceptions if same_error(error, found.name)]
        sentence = recurring(found)
        if options:
            option = in_words(target, options[0])
            sentence = _("{error} Here it would lead to {option}.", error=sentence, option=option)
        if options or any(set(found.records).intersection(each.wrong) for each in needed):
            yield Claim("misconception", sentence, misconception=found.name)


def _disagreement(grounds: Grounds[object], points: Points) -> str:
    """Why the verdict goes against the levels of the concepts needed, if it does."""
    known = [e for e in grounds.observation.needed(grounds.knowledge) if e.level != "unknown"]
    verdict, by_exercise = grounds.prediction.verdict, points.exercise or 0
    against = {"right": "fail", "wrong": "good"}.get(verdict or "")
    if not known or any(each.level != against for each in known):
        return ""
    names = _names(known)
    if verdict == "right":
        lead = _("The level on {concepts} is fail, yet a right answer is likely", concepts=names)
    else:
        lead = _("The level on {concepts} is good, yet a wrong answer is likely", concepts=names)
    if verdict == "right" and by_exercise >= _NOTABLE:
        why = _("a level is about a typical exercise, and this one is easier")
    elif verdict == "wrong" and by_exercise <= -_NOTABLE:
        why = _("a level is about a typical exercise, and this one is harder")
    else:
        why = _("the chance also goes by the student's other answers, and by this very exercise")
    return _("{lead}: {evidence}.", lead=lead, evidence=why)


def _names(states: Sequence[ConceptState]) -> str:
    return listed([f'"{each.concept}"' for each in states])


def _peers(grounds: Grounds[object]) -> str:
    if not (peers := grounds.observation.peers):
        return ""
    return _(
        "{right} of {count} students with the most similar record got it right.",
        right=sum(peer.correct for peer in peers),
        count=len(peers),
    )
