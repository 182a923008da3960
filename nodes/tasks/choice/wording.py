"""A prediction's key and likeliest options, and the sentences that tell a teacher of them."""

from collections.abc import Iterator, Mapping

from ....models.choice.misconception import Misconception, SupportingChoice
from ....models.choice.options import OTHER
from ....models.choice.predictors import ChoiceEvidenceModel
from ....models.misconceptions import invites
from ....records import Answer, Exercise
from ...types import Claim
from ...wording import in_words, percent
from ..task import Grounds

_LINKS = 2  # the most that are given with their counts


def summary(chances: Mapping[str, float], target: Exercise) -> str:
    best, key = likeliest(chances), key_of(chances, target)
    if not best:
        return "No option of this exercise is known yet, from its text or from anyone's answer."
    wrong = likeliest(wrong_options(chances, target))
    if key is None:
        return f"The likeliest {_favourites(best, chances, target)}. The key is not known."
    right = f"the key, {_with_chance(key, chances, target)}"
    if not wrong:
        return f"The likeliest option is {right}."
    mistake = f"The likeliest wrong {_favourites(wrong, chances, target)}"
    if best == [key]:
        return f"The likeliest option is {right}. {mistake}."
    return f"{mistake}, {'level with' if key in best else 'ahead of'} {right}."


def lines(chances: Mapping[str, float], target: Exercise) -> list[str]:
    key = key_of(chances, target)
    return [
        f"{percent(p):>3}  "
        + ("an option not yet seen" if option == OTHER else in_words(target, option))
        + (", the key" if option == key else "")
        for option, p in sorted(chances.items(), key=lambda item: -item[1])
    ]


def mistakes(grounds: Grounds[Mapping[str, float]]) -> Iterator[Claim]:
    """Only a misconception that was found is an LLM's to reword, so it can't supply one."""
    target, answers = grounds.target, grounds.observation.answers
    wrong = [each for each in answers if each.response and not each.correct]
    if before := [each for each in wrong if each.exercise.id == target.id][-3:]:
        choices = (f"{in_words(target, each.response or '')} in #{each.number}" for each in before)
        yield Claim("prediction", f"On this exercise they wrongly chose {', '.join(choices)}.")
    already_named = any(invites(target, each.name) for each in grounds.observation.misconceptions)
    if already_named or not isinstance(grounds.model, ChoiceEvidenceModel):
        return
    if found := grounds.model.misconception(answers, target):
        yield Claim("reason", _finding(found, grounds), misconception=found.option)
    else:
        yield Claim("prediction", _nothing(wrong, grounds))


def _finding(found: Misconception, grounds: Grounds[Mapping[str, float]]) -> str:
    target, option = grounds.target, in_words(grounds.target, found.option)
    shared = {concept for link in found.links for concept in link.answer.exercise.concepts}
    about = " and ".join(f'"{concept}"' for concept in target.concepts if concept in shared)
    topic = f" about {about}" if about else ""
    parts = [f"The student's wrong choices point to a misconception{topic} that leads to {option}."]
    parts += [_support(link, found.option, target) for link in found.links[:_LINKS]]
    if more := found.links[_LINKS : _LINKS + 4]:
        parts.append(f"See also {', '.join(f'#{link.answer.number}' for link in more)}.")
    if found.option not in likeliest(wrong_options(grounds.value, target)):
        parts.append("On the student's whole record, another wrong option is still likelier.")
    return " ".join(parts)


def _support(link: SupportingChoice, option: str, target: Exercise) -> str:
    answer, short = link.answer, option if len(option) == 1 else in_words(target, option)
    alike, rest = ("{} of {}".format(*count) for count in (link.alike, link.rest))
    return (
        f"In #{answer.number} they chose {in_words(answer.exercise, answer.response or '')}. "
        f"Among the students that the model learnt from, {alike} who chose that and missed this "
        f"exercise picked {short}, against {rest} others who missed it."
    )


def _nothing(wrong: list[Answer], grounds: Grounds[Mapping[str, float]]) -> str:
    if not wrong:
        where = "the records shown" if grounds.observation.limited else "the student's records"
        return f"There is no wrong choice in {where}, so nothing points to a misconception."
    if len(named(wrong_options(grounds.value, grounds.target))) < 2:
        return "With fewer than two wrong options known, no misconception can be told from another."
    return (
        "The student's wrong choices point to no misconception here: other students' answers "
        "show no clear and consistent tie between them and one wrong option of this exercise."
    )


def _favourites(best: list[str], chances: Mapping[str, float], target: Exercise) -> str:
    if len(best) == 1:
        return f"option is {_with_chance(best[0], chances, target)}"
    others = ", ".join(in_words(target, option) for option in best[:-1])
    return f"options are {others} and {_with_chance(best[-1], chances, target)} each"


def _with_chance(option: str, chances: Mapping[str, float], target: Exercise) -> str:
    return f"{in_words(target, option)}, at {percent(chances.get(option, 0))}"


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
