"""Reading an English sentence for the things that can be checked in it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..records.exercise import has_words
from .facts import Facts

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_VALUES = {word: value for value, word in enumerate(f"{_WORDS} fifteen sixteen".split())}
_VALUES |= {"none": 0, "both": 2, "once": 1, "twice": 2}
_N = rf"(?:\d+|{'|'.join(_VALUES)})"
_AND = r"(?:\s*,\s*(?:and\s+)?|\s+and\s+)"
_ID = r"[^\W\d]{0,3}\d+(?:[._-]\w+)*"

# Each kind of word, by the value that it asserts.
_LEXICON = {
    "level": {
        "good": "good|strong(?:ly)?|solid(?:ly)?|secure(?:ly)?|mastered|proficient|excellent|firm"
        "|excel(?:s|led)?|a strength|high mastery|(?:knows|understands) (?:\\S+ ){0,2}well",
        "fair": "fair|partial(?:ly)?|partly|mixed|moderate(?:ly)?|middling|shaky|inconsistent"
        "|uneven|developing",
        "fail": "fail|failing|weak(?:ness)?|poor(?:ly)?|low mastery",
        "trouble": "struggl\\w+|trouble|difficult(?:y|ies) with",
        "unknown": "unknown|untested|unseen|unassessed|no (?:\\w+ )?(?:evidence|records?|data)"
        "|(?:not yet|never|not) (?:been )?(?:seen|met|tried|tested|attempted|practi[sc]ed"
        "|encountered|assessed)|new (?:to the student|concept)",
    },
    "outcome": {
        "right": "right|correct(?:ly)?|succe(?:ed(?:s|ed)?|ss(?:es|ful(?:ly)?)?)|solve[sd]?"
        "|pass(?:e[sd])?|(?:do|did|go|went) well",
        "wrong": "wrong(?:ly)?|incorrect(?:ly)?|miss(?:e[sd])?|mistakes?|errors?|erred"
        "|unsuccessful(?:ly)?|fail(?:s|ed|ures?)|slipped",
    },
    "cause": {
        "mastery": "mastery|understand(?:s|ing)?|understood|knows?|grasp",
        "guess": "guess(?:e[sd]|ing)?|luck[y]?|fluke",
        "slip": "slip|careless(?:ness)?|lapse|oversight",
        "gap": "gaps?|misconceptions?|confus\\w+|misunderst\\w+|lack(?:s|ed|ing)?",
    },
    "future": {
        "": "will|won't|(?:un)?likely to|expect\\w*|predict\\w*|should|going to|forecast|verdict"
        "|next (?:exercise|answer|question|attempt|one)",
    },
    "chance": {"": "chances?|probability|likelihood|odds|sure|confiden(?:t|ce)"},
    "others": {"": "(?:other|similar) students|students|classmates|peers|the class"},
}
# Phrases whose words would otherwise be read as an outcome or a level.
_IDIOMS = (
    r"\bthe (?:right|correct) (?:answer|option|choice|response|key)(?= (?:is|was|being|[A-Z]\b))"
    r"|(?<=instead of )the (?:right|correct)|\bright (?:now|after|before|away)"
    r"|\b(?:good|strong|fair|solid|moderate|poor) "
    r"(?=chance|sign|evidence|indicat|guide|reason|link)"
    r"|\b(?:right|wrong) or (?:right|wrong)"
)
_NEGATION = re.compile(
    r"(?:\b(?:not|never|no|unlikely|unable|without|neither|nor|cannot|rather than|instead of"
    r"|yet to|lacks?)|n[’']t)\b(?:\W+\w+){0,4}\W*$",
    re.IGNORECASE,
)
_BREAK = re.compile(
    r"(?P<stop>[.!?](?:\s|$))|[;:—]|,(?! (?:and )?¤)|\b(?:but|while|whereas|although|though"
    r"|because|since|so|despite|given|after|unlike|then|(?<!¤ )and(?! ¤))\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:the|and|this|that|it|with|have|they|which|will|got|right|wrong)\b")


@dataclass(frozen=True)
class Mention:
    """Something a sentence says. `kind` is a key of the lexicon, or one of concept, quote,
    record, exercise, percent, count and number."""

    kind: str
    value: Any
    start: int
    clause: int = 0
    sentence: int = 0
    negated: bool = False


@dataclass(frozen=True)
class Reading:
    mentions: list[Mention]
    sentences: list[str]
    english: bool

    def of(self, *kinds: str, clause: int | None = None) -> list[Mention]:
        return [m for m in self.mentions if m.kind in kinds and clause in (None, m.clause)]


def read(text: str, facts: Facts) -> Reading:
    """Find the mentions. Names and quoted material are taken out first, so that a concept called
    "Right angles" or an exercise about 3/4 asserts nothing."""
    scanner = _Scanner(text)
    lowered = text.casefold()
    for material in facts.material:
        if len(material) > 4 and material.casefold() in lowered and re.search(r"\W", material):
            scanner.take(rf"(?<![\w#]){re.escape(material)}(?!\w)", "quote", lambda _: "")
    for name in sorted(
        (c for c in facts.concepts if c.casefold() in lowered), key=len, reverse=True
    ):
        scanner.take(_concept_pattern(name), "concept", lambda _, name=name: name)
    scanner.take(r"[\"“]([^\"“”¤]+)[\"”]|(?<!\w)'([^'¤]+)'(?!\w)", "quote", lambda m: m[1] or m[2])
    named = [
        re.escape(e)
        for e in facts.exercises
        if e.casefold() in lowered and not re.fullmatch(_ID, e)
    ]
    ids = "|".join([*sorted(named, key=len, reverse=True), _ID])
    scanner.take_lists(r"exercise|question|problem|item", ids, "exercise", str)
    scanner.take(r"#\s?(\d{1,9})", "record", lambda m: int(m[1]))
    scanner.take_lists(r"record", r"\d{1,9}", "record", int)
    scanner.take(r"(\d+(?:\.\d+)?)\s?(?:%|per ?cent)", "percent", lambda m: float(m[1]))
    scanner.take(r"(?<![\w.])0?(\.\d+)", "percent", lambda m: 100 * float(m[1]))
    count = rf"\b({_N}) (?:\w+ ){{0,2}}?(?:out of|of) (?:the |their |these )?({_N})\b"
    scanner.take(count, "count", lambda m: (_value(m[1]), _value(m[2])))
    scanner.take(
        rf"\d+(?:[./]\d+)?|\b(?!one|none|both|once){_N}\b", "number", lambda m: m[0].lower()
    )
    english = _is_english(scanner.rest, facts.language.casefold() == "english")
    plain = scanner.rest = re.sub(_IDIOMS, lambda m: " " * len(m[0]), scanner.rest, flags=re.I)
    for kind, values in _LEXICON.items() if english else ():
        for value, words in values.items():
            scanner.take(rf"\b(?:{words})\b", kind, lambda _, value=value: value)
    mentions = sorted(scanner.mentions, key=lambda mention: mention.start)
    stops = [m.end() for m in _BREAK.finditer(plain) if m["stop"] and plain[m.end() :].strip()]
    sentences = [text[a:b].strip() for a, b in zip([0, *stops], [*stops, None], strict=True)]
    return Reading(list(_placed(mentions, plain, stops)), sentences, english)


def value_of(number: str) -> str:
    """A number in digits, however it was written."""
    return str(_VALUES.get(number, number))


def _value(number: str) -> int:
    return int(value_of(number.lower()))


def _concept_pattern(name: str) -> str:
    """A bare id, or a single everyday word in another letter case, counts only when flagged."""
    escaped = re.escape(name)
    flagged = rf"[\"“'‘]{escaped}[.,]?[\"”'’]|(?:(?<=concept )|(?<=skill )){escaped}(?!\w)"
    if name.isdigit() or (not has_words(name) and name.isalpha()):
        return flagged
    return rf"{flagged}|(?<![a-z0-9]){escaped}(?![a-z0-9])"


def _is_english(rest: str, expected: bool) -> bool:
    """Where English was asked for, any Latin text counts, so that nonsense can't go unchecked."""
    letters = [c for c in rest if c.isalpha()]
    latin = sum(c.isascii() for c in letters) >= 0.9 * len(letters)
    return latin and (expected or len(set(_ENGLISH.findall(rest.lower()))) >= 2)


def _placed(mentions: list[Mention], plain: str, stops: list[int]) -> Iterator[Mention]:
    breaks = [0, *(found.end() for found in _BREAK.finditer(plain))]
    for mention in mentions:
        earlier = [at for at in breaks if at <= mention.start]
        before = re.sub("¤+", "it", plain[earlier[-1] : mention.start])
        negated = _NEGATION.search(before) is not None
        sentence = sum(at <= mention.start for at in stops)
        yield replace(mention, clause=len(earlier), sentence=sentence, negated=negated)


class _Scanner:
    """Takes matches out of a text, leaving a filler of the same length in their place."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self.mentions: list[Mention] = []

    def take(self, pattern: str, kind: str, value: Callable[[re.Match[str]], Any]) -> None:
        def note(found: re.Match[str]) -> str:
            self.mentions.append(Mention(kind, value(found), found.start()))
            return "¤" * len(found[0])

        self.rest = re.sub(pattern, note, self.rest, flags=re.IGNORECASE)

    def take_lists(self, nouns: str, item: str, kind: str, value: Callable[[str], Any]) -> None:
        """Such as "record 3", or "exercises 4, 5 and 9"."""
        one = rf"(?:{item})(?![\w%/]| (?:of|out of) \d)"

        def note(found: re.Match[str]) -> str:
            start = found.start(found.lastindex or 0)
            for each in re.finditer(rf"(?<!\w){one}", found.string[start : found.end()], re.I):
                self.mentions.append(Mention(kind, value(each[0]), start + each.start()))
            return "¤" * len(found[0])

        pattern = rf"\b(?:{nouns})(?:s ({one}(?:{_AND}{one})*)| ({one}))"
        self.rest = re.sub(pattern, note, self.rest, flags=re.IGNORECASE)
