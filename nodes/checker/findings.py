"""Checking an LLM's finding. Its fields are held against the records exactly, in any language.

Its sentences can't be verified, so they are shown as the LLM's reading and never as checked. They
are only screened, for false arithmetic and for what a finding has no business saying.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...models.misconceptions import is_option
from ...records import Answer, Exercise
from ...records.listed_options import listed_options
from ...utils.translation import _, listed
from ..types import Claim, Finding, outcome
from ..wording import in_words
from .arithmetic import equations, number_in, value_of
from .facts import Facts, normalised

_FEWEST_WORDS = 3  # in a hypothesis, apart from the commonplace ones
_QUOTED = 30  # characters of a long response that are enough to quote it
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_\u3040-\u9fff]+")
# Words that any report of an outcome might have, and the commonest ones of each language.
_COMMONPLACE = re.compile(
    r"(?i)\b(?:\w{1,2}|the|and|this|that|these|which|where|was|were|has|have|had|did|does|not|with"
    r"|for|they|their|but|also|student\w*|answer\w*|respon\w+|question\w*|exercise\w*|record\w*"
    r"|problem\w*|right|wrong\w*|(?:in)?correct\w*|mistake\w*|error\w*|got|gets?|made|makes?|match\w*"
    r"|next|first|some|lacks?|understand\w*|knowledge|concept\w*|struggl\w+|good|gap|slip"
    r"|grasp|solid|strong|basic|foundation|indicat\w+|evidenced|solv\w+|apply|them|can"
    r"|los|las|una|del|que|est[aoe]s?|dos|mal|bien|primer[ao]|contest\w+|pregunta\w*|ejercicio\w*"
    r"|respuesta\w*|estudiante|alumn[oa]|fall\w+|acert\w+)\b|学生|该生|答[对错案]|错误|正确|[第题了的这道]"
)
_RECORD = re.compile(r"#(\d{1,9})")
_TALLY = re.compile(
    r"\b\d+ (?:of|out of|de) (?:the |los |las )?\d+ (?:\w+ )?"
    r"(?:students|answers|alumnos|estudiantes|respuestas)"
)
_CHOSEN = re.compile(
    r"(?:\b(?:chose|picked|selected|answered|eligió|escogió|marcó|respondió)|选择了|选了)\s*"
    r"(?:(?:the |la )?(?:option|opción)|选项)?\s*[\"“(（]?([A-H])(?![A-Za-z])"
)
_OF_THE_CLASS = re.compile(
    r"(?i)\b(?:(?:most|many|few|other|all|no) (?:other |of the )?(?:students|pupils|peers)"
    r"|(?:most|half|rest|majority|few|all) of the class\b|classmates|class average|compañeros"
    r"|mayoría de (?:los |las |la )?(?:alumn|estudiant|clase)|(?:otros|demás) (?:alumn|estudiant))"
    r"|(?:多数|其他|大部分)(?:学生|同学)|全班"
)
_OF_THE_PERSON = re.compile(
    r"(?i)\b(?:bright|smart|clever|intelligen\w+|stupid|dumb|dull|lazy|laziness|gifted|talented"
    r"|(?:slow|weak|poor|bad|careless|strong|quick) (?:learner|student|pupil|person|thinker)"
    r"|(?:un|de)motivated|motivation|anxi\w+|dyslexi\w+|dyscalculi\w+|adhd|attitude|cheat\w*"
    r"|(?:low|limited|little|lacks?(?: the)?|natural) (?:\w+ )?(?:aptitude|talent|intellect)"
    r"|(?:low|limited|natural) (?:\w+ )?ability|not a maths? person|(?:not|n't) (?:care|bother)"
    r"|tont[oa]|torpe|perezos[oa]|vag[oa]|inteligente|desmotivad[oa]|ansios[oa]|poca capacidad)\b"
    r"|聪明|笨|懒|智力|天赋|态度|焦虑|作弊|能力差"
)


def judge_finding(claim: Claim, facts: Facts, responses_shown: bool) -> Claim:
    """The claim as a teacher reads it, or with its faults. The LLM saw responses, or none."""
    if claim.finding is None or claim.status != "pending" or facts.target is None:
        return claim
    finding, shots = claim.finding, {shot.number: shot for shot in facts.observation.shots}
    faults = list(_record_faults(finding, shots, responses_shown))
    if not faults:
        answers = [shots[each.number] for each in finding.records]
        faults += _field_faults(finding, answers, facts.target)
        faults += _sentence_faults(finding, answers, facts)
    claim = replace(claim, sentence=_reading(finding))
    if faults:
        return claim.with_faults(tuple(dict.fromkeys(faults)))
    return replace(claim, status="reading", basis=_evidence(finding, shots))


def _record_faults(finding: Finding, shots: dict[int, Answer], shown: bool) -> Iterator[str]:
    """A fault never gives the right value away, or a model could pass by copying it."""
    if not finding.records:
        yield "records: it rests on no record"
    for each in finding.records:
        if (answer := shots.get(each.number)) is None:
            yield f"records: #{each.number} is not among the records"
        elif each.outcome != outcome(answer.correct):
            yield f"responses: #{each.number} did not go as it says"
        elif each.response and not (shown and _is_response(each.response, answer)):
            yield f"responses: the response in #{each.number} is not the one that it gives"


def _is_response(said: str, answer: Answer) -> bool:
    """By its label, its words or both; or by a part of a long one."""
    real, words = answer.response or "", _words_of(answer)
    if not real:
        return False
    both = re.fullmatch(r"\(?(\w)[).:]?\s+\(?(.+?)\)?", said)
    if both and is_option(answer.exercise, real, both[1]):
        return normalised(words).startswith(normalised(both[2]))
    if is_option(answer.exercise, real, said.strip("()\"'")) or normalised(said) == normalised(
        words
    ):
        return True
    return len(said) >= _QUOTED and normalised(said).removesuffix("…") in normalised(words)


def _words_of(answer: Answer) -> str:
    return listed_options(answer.exercise.text).get(answer.response or "", answer.response or "")


def _field_faults(finding: Finding, answers: list[Answer], target: Exercise) -> Iterator[str]:
    wrong = [each for each in finding.records if each.outcome == "wrong"]
    if finding.kind == "misconception" and not any(each.response for each in wrong):
        yield "responses: a misconception needs a wrong response to rest on"
    elif finding.kind != "strength" and not wrong:
        yield f"responses: a {finding.kind} needs a wrong answer to rest on"
    elif finding.kind == "strength" and len(wrong) == len(answers):
        yield "responses: a strength needs a right answer to rest on"
    options = listed_options(target.text)
    if finding.option and options and _option(finding, target) is None:
        yield "verdict: the next exercise has no such option"
    value = value_of(finding.working.partition("=")[0])
    given = {number_in(_words_of(each)) for each in answers} - {None}
    if value is not None and given and not given & {value, value / 100}:
        yield f"numbers: {finding.working} does not give the student's response"


def _option(finding: Finding, target: Exercise) -> str | None:
    """The label of the option that a finding points to."""
    said = finding.option
    label = re.fullmatch(r"\(?(\w)(?:[).:]|\s+\().*", said)
    forms = [said, label[1]] if label else [said]
    options = listed_options(target.text)
    return next((each for each in options if any(is_option(target, each, f) for f in forms)), None)


def _sentence_faults(finding: Finding, answers: list[Answer], facts: Facts) -> Iterator[str]:
    sentences = finding.hypothesis, finding.bearing, finding.next_step
    text, material = " ".join(sentences), normalised(" ".join([*facts.material, *facts.concepts]))
    yield from _filler_faults(sentences, material, finding.kind == "strength", facts)
    for number in map(int, _RECORD.findall(text)):
        if all(shot.number != number for shot in facts.observation.shots):
            yield f"records: #{number} is not among the records"
    chosen = {each.response for each in facts.observation.shots if f"#{each.number}" in text}
    chosen |= {each.response for each in answers}
    if any(label not in chosen for label in _CHOSEN.findall(finding.hypothesis)):
        yield "responses: it names an option that the student did not choose"
    # A false equation may be the student's own, if it ends in their wrong response. One in
    # the bearing may be the mistake that is yet to come.
    mistaken = {number_in(_words_of(each)) for each in answers if not each.correct}
    for each in [*equations(finding.hypothesis), *equations(finding.next_step)]:
        if not (each.holds or each.right in mistaken or normalised(each.text) in material):
            yield f"numbers: {each.text} is false"
    if _TALLY.search(text) or _unquoted(_OF_THE_CLASS, text, material):
        yield "relevant: it speaks of tallies or of the class, which the teacher has already"
    if _unquoted(_OF_THE_PERSON, text, material):
        yield "relevant: it speaks of the student as a person"


def _unquoted(pattern: re.Pattern[str], text: str, material: str) -> bool:
    """Whether the text has such words, other than those of the course itself."""
    return any(match[0].casefold() not in material for match in pattern.finditer(text))


def _filler_faults(
    sentences: tuple[str, str, str], material: str, is_praise: bool, facts: Facts
) -> Iterator[str]:
    """Praise that only names concepts says what the levels do."""
    hypothesis, *others = map(normalised, sentences)
    stems = {word[:5] for word in _WORD.findall(normalised(" ".join(facts.concepts))) if is_praise}
    if _own_words(hypothesis, stems) < _FEWEST_WORDS or hypothesis in material:
        yield "complete: it has no hypothesis of its own"
    elif len({hypothesis, *others}) < 3 or not all(others):
        yield "complete: it lacks a bearing or a next step of its own"


def _own_words(sentence: str, known_stems: set[str]) -> int:
    """How many different words say something particular. An equation counts as two."""
    words = set(_WORD.findall(_COMMONPLACE.sub(" ", sentence)))
    words = {word for word in words if word[:5] not in known_stems}
    return len(words) + 2 * sum(1 for _each in equations(sentence))


def _reading(finding: Finding) -> str:
    return _(
        "The LLM's reading: {hypothesis}. {bearing}. To try: {step}.",
        hypothesis=finding.hypothesis,
        bearing=finding.bearing,
        step=finding.next_step,
    )


def _evidence(finding: Finding, shots: dict[int, Answer]) -> str:
    """What has been verified, worded from the records and not from the reply."""
    parts = []
    for answer in (shots[each.number] for each in finding.records):
        values = {"record": answer.number}
        if answer.correct:
            parts.append(_("#{record} was right", **values))
        elif answer.response and answer.verdicts is None:
            response = in_words(answer.exercise, answer.response)
            parts.append(_("#{record} was wrong, with {response}", response=response, **values))
        else:
            parts.append(_("#{record} was wrong", **values))
    working = finding.working.partition("=")[0].strip()
    if not re.fullmatch(r"-?[\d./]+", working) and (value := value_of(working)) is not None:
        cited = (shots[each.number] for each in finding.records)
        if same := [each.number for each in cited if number_in(_words_of(each)) == value]:
            gives = _("{working} gives the response in #{record}", working=working, record=same[0])
            parts.append(gives)
    return _("Checked: {facts}", facts=listed(parts))
