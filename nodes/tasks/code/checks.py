"""Whether an LLM's sentence tells tests, verdicts and compile errors as they are."""

import re
from collections.abc import Iterator

from ....models.code.stages import compiled, flawless, ran
from ....models.code.writer import Program
from ....records import Answer
from ....records.verdicts import PASSED
from ...checker.facts import Facts
from ...types import Claim
from .wording import result

_QUOTATION = re.compile(r'"(?:\\.|[^"\\])*"|“[^”]*”')
_CLAUSE = re.compile(
    r"[;:]|[.!?](?:\s|$)|, and (?!#)|\b(?:but|while|because|since|so|then|after)\b"
)
_NAME = re.compile(r"\btest (?:case )?(\w*[\d_][\w.-]*)(?<![.-])", re.IGNORECASE)
_SAME_TEST = re.compile(r"\s*(?:it|passed in|failed in)\b", re.IGNORECASE)
_RECORD = re.compile(r"#(\d{1,9})")
_SAID = re.compile(
    r"(?P<no>(?:not|n't|never|fail\w* to|unable to) (?:\w+ )?)?\b"
    r"(?:(?P<error>compil\w+ error)|(?P<compile>compil)|(?P<pass>pass)|fail(?!\w* to))\w*"
    r"(?: (?:only )?(?P<count>\d+) (?:out )?of)?",
    re.IGNORECASE,
)
_AHEAD = re.compile(r"\b(?:will|likely to|expected to)\b", re.IGNORECASE)
_PERCENT = re.compile(
    r"(\d+)% (?:chance|probability|risk|likely) (?:of|to) (pass|fail)", re.IGNORECASE
)


def faults(claim: Claim, facts: Facts) -> Iterator[str]:
    if claim.topic == "concepts":
        return
    value = facts.prediction.value if facts.prediction else None
    known = {
        *(value.failing if value else ()),
        *(t for a in facts.records.values() for t in ran(a)),
    }
    known |= {test.name for exercise in facts.exercises.values() for test in exercise.tests}
    text = _QUOTATION.sub(lambda q: q[0][1:-1] if q[0][1:-1] in known else '""', claim.sentence)
    for name in _NAME.findall(text):
        if not any(test.casefold().startswith(name.casefold()) for test in known):
            yield f"records: there is no test {name}"
    yield from _verdict_words(claim, facts)
    tests: list[str] = []
    for clause in _CLAUSE.split(text):
        tests = _named(clause, known) or (tests if _SAME_TEST.match(clause) else [])
        yield from _past(clause, tests, facts)
        yield from _future(clause, tests, value) if value else ()


def _named(text: str, tests: set[str]) -> list[str]:
    """In the order of the text. A name that could be any word or number must follow "test"."""
    places = {}
    for test in sorted(test for test in tests if test in text):
        lead = "" if re.search(r"[^\W\d].*\d|_", test) else "(?i:tests?) "
        if found := re.search(rf"(?<!\w){lead}{re.escape(test)}(?!\w)", text):
            places[test] = found.start(), -len(test)
    return sorted(places, key=places.__getitem__)


def _verdict_words(claim: Claim, facts: Facts) -> Iterator[str]:
    """A grader's words, such as Wrong Answer, must belong to a record that is cited."""
    numbers = {*map(int, _RECORD.findall(claim.sentence)), claim.record}
    every = {words for answer in facts.records.values() for words in ran(answer).values()}
    cited = [ran(answer) for number, answer in facts.records.items() if number in numbers]
    for words in sorted(every - {PASSED, "failed"}):
        if cited and words in claim.sentence and all(words not in c.values() for c in cited):
            yield f'responses: no record that it cites had the verdict "{words}"'


def _past(clause: str, tests: list[str], facts: Facts) -> Iterator[str]:
    """A record takes the last word for a result before it or, with none, the first after it."""
    words = [] if _AHEAD.search(clause) else list(_SAID.finditer(_PERCENT.sub(_blank, clause)))
    for record in _RECORD.finditer(clause) if words else ():
        before = [word for word in words if word.start() < record.start()]
        if answer := facts.records.get(int(record[1])):
            yield from _against(before[-1] if before else words[0], answer, tests, clause)


def _against(said: re.Match[str], answer: Answer, tests: list[str], clause: str) -> Iterator[str]:
    verdicts, good = ran(answer), _is_good(said)
    if said["compile"] or said["error"]:
        true = compiled(answer) == good
    elif said["count"]:
        true = sum((each == PASSED) == good for each in verdicts.values()) == int(said["count"])
    elif own := [test for test in tests if test in verdicts]:
        for test in (each for each in own if (verdicts[each] == PASSED) != good):
            yield f"responses: #{answer.number} {'failed' if good else 'passed'} test {test}"
        return
    else:
        passed = [each == PASSED for each in verdicts.values()] or [flawless(answer)]
        true = (all if re.search(r"\b(?:all|every|each)\b", clause) else any)(
            each == good for each in passed
        )
    if not true:
        yield f"responses: #{answer.number} {result(answer)}"


def _future(clause: str, tests: list[str], value: Program) -> Iterator[str]:
    percent, ahead = _PERCENT.search(clause), _AHEAD.search(clause)
    said = ahead and _SAID.search(clause, ahead.end())
    if said and (said["compile"] or said["error"]):
        if _is_good(said) != (value.compiles >= 0.5):
            yield f"verdict: the chance that it compiles is {value.compiles:.0%}"
        return
    for test in (each for each in tests if each in value.failing):
        chance = value.failing[test]
        if percent:
            meant = chance if percent[2].lower() == "fail" else 1 - chance
            wrong = abs(100 * meant - int(percent[1][:4])) > 1.5
        else:
            wrong = said and _is_good(said) == (chance > 0.5)
        if wrong:
            yield f"verdict: test {test} is {chance:.0%} likely to fail"


def _is_good(said: re.Match[str]) -> bool:
    return bool(said["pass"] or said["compile"]) != bool(said["no"])


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
