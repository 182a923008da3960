"""A prediction's key and likeliest options, and the sentences that tell a teacher of them."""

from collections.abc import Iterator, Mapping

from ....models.choice.misconception import Misconception, SupportingChoice
from ....models.choice.options import OTHER
from ....models.choice.predictors import ChoiceEvidenceModel
from ....models.misconceptions import invites
from ....records import Exercise
from ....utils.translation import _, listed, ngettext
from ...types import Claim
from ...wording import cited, in_words, percent
from ..task import Grounds

_LINKS = 2  # the most that are given with their counts


def summary(chances: Mapping[str, float], target: Exercise) -> str:
    best, key = likeliest(chances), key_of(chances, target)
    if not best:
        return _("No option of this exercise is known yet, from its text or from anyone's answer.")
    if key is None:
        return ngettext(
            "The likeliest option is {options}. The key is not known.",
            "The likeliest options are {options} each. The key is not known.",
            len(best),
            options=_with_chance(best, chances, target),
        )
    right = _("the key, {option}", option=_with_chance([key], chances, target))
    first = _("The likeliest option is {key}.", key=right)
    if not (wrong := likeliest(wrong_options(chances, target))):
        return first
    mistake = ngettext(
        "The likeliest wrong option is {options}",
        "The likeliest wrong options are {options} each",
        len(wrong),
        options=_with_chance(wrong, chances, target),
    )
    if best == [key]:
        return _("{first} {mistake}.", first=first, mistake=mistake)
    if key in best:
        return _("{mistake}, level with {key}.", mistake=mistake, key=right)
    return _("{mistake}, ahead of {key}.", mistake=mistake, key=right)


def lines(chances: Mapping[str, float], target: Exercise) -> list[str]:
    def line(option: str) -> str:
        words = _("an option not yet seen") if option == OTHER else in_words(target, option)
        words = _("{option}, the key", option=words) if option == key_of(chances, target) else words
        return f"{percent(chances[option]):>3}  {words}"

    return list(map(line, sorted(chances, key=lambda option: -chances[option])))


def mistakes(grounds: Grounds[Mapping[str, float]]) -> Iterator[Claim]:
    """Earlier wrong choices on the target, and the misconception that the class's choices show."""
    target, answers = grounds.target, grounds.observation.answers
    wrong = [each for each in answers if each.response and not each.correct]
    if before := [each for each in wrong if each.exercise.id == target.id][-3:]:
        choices = [
            _("{option} in #{record}", option=in_words(target, e.response or ""), record=e.number)
            for e in before
        ]
        sentence = _("On this exercise they wrongly chose {choices}.", choices=listed(choices))
        yield Claim("prediction", sentence)
    already_named = any(invites(target, each.name) for each in grounds.observation.misconceptions)
    if already_named or not isinstance(grounds.model, ChoiceEvidenceModel):
        return
    if found := grounds.model.misconception(answers, target):
        yield Claim("reason", _finding(found, grounds), misconception=found.option)
    elif wrong and not grounds.observation.misconceptions:
        yield Claim("prediction", _("The student's wrong choices point to no misconception here."))


def _finding(found: Misconception, grounds: Grounds[Mapping[str, float]]) -> str:
    target, option = grounds.target, in_words(grounds.target, found.option)
    shared = {concept for link in found.links for concept in link.answer.exercise.concepts}
    if about := [f'"{concept}"' for concept in target.concepts if concept in shared]:
        lead = _(
            "The student's wrong choices point to a misconception about {concepts} that leads to "
            "{option}.",
            concepts=listed(about),
            option=option,
        )
    else:
        lead = _(
            "The student's wrong choices point to a misconception that leads to {option}.",
            option=option,
        )
    parts = [lead, *(_support(link, found.option, target) for link in found.links[:_LINKS])]
    if more := [link.answer.number for link in found.links[_LINKS:]]:
        parts.append(_("See also {records}.", records=cited(more[:4])))
    if found.option not in likeliest(wrong_options(grounds.value, target)):
        parts.append(_("On the student's whole record, another wrong option is still likelier."))
    return " ".join(parts)


def _support(link: SupportingChoice, option: str, target: Exercise) -> str:
    alike, rest = (_("{part} of {whole}", part=a, whole=b) for a, b in (link.alike, link.rest))
    return _(
        "In #{record} they chose {response}. Among the students that the model learnt from, "
        "{alike} who chose that and missed this exercise picked {option}, against {rest} others "
        "who missed it.",
        record=link.answer.number,
        response=in_words(link.answer.exercise, link.answer.response or ""),
        option=option if len(option) == 1 else in_words(target, option),
        alike=alike,
        rest=rest,
    )


def _with_chance(options: list[str], chances: Mapping[str, float], target: Exercise) -> str:
    words = listed([in_words(target, option) for option in options])
    return _("{options}, at {chance}", options=words, chance=percent(chances.get(options[0], 0)))


def key_of(chances: Mapping[str, float], exercise: Exercise) -> str | None:
    """The key that the model went by, which it may have learnt, or else the exercise's."""
    return getattr(chances, "key", None) or exercise.answer or None


def named(chances: Mapping[str, float]) -> list[str]:
    return [option for option in chances if option != OTHER]


def wrong_options(chances: Mapping[str, float], exercise: Exercise) -> dict[str, float]:
    key = key_of(chances, exercise)
    return {option: p for option, p in chances.items() if option != key}


def likeliest(chances: Mapping[str, float]) -> list[str]:
    """Several if they tie, and none if no option is known."""
    options = named(chances)
    top = max((chances[option] for option in options), default=0)
    return [option for option in options if chances[option] >= top * (1 - 1e-9)]
