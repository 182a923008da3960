"""ParsedText an English sentence for the things that can be checked in it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from . import lexicon
from .facts import Facts

OPPOSITE = {"right": "wrong", "wrong": "right"}

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_VALUES = {word: value for value, word in enumerate(f"{_WORDS} fifteen sixteen".split())}
_VALUES |= {"none": 0, "both": 2, "once": 1, "twice": 2}
_N = rf"(?:\d+|{'|'.join(_VALUES)})"
_AND = r"(?:\s*,\s*(?:and\s+)?|\s+and\s+)"
_ID = r"[^\W\d]{0,3}\d+(?:[._-]\w+)*"

_NEGATION = re.compile(rf"(?:{lexicon.NEGATIONS})\b(?:\W+\w+){{0,5}}\W*$", re.IGNORECASE)
_TRAILING_NEGATION = re.compile(rf"\w+ (?:\w+ ){{0,3}}{lexicon.TRAILING_NEGATIONS}")
# A comma or "and" between two names or citations joins a list, and ends no clause.
_BREAK = re.compile(
    rf"(?P<stop>[.!?](?:\s|$))|[;:—]|(?<!¤),|,(?! (?:and )?¤)"
    rf"|(?<!¤ )(?<!¤, )\band\b|\band\b(?! ¤)|\b(?:{lexicon.CONJUNCTIONS})(?![\w-])",
    re.IGNORECASE,
)
_CHOSE = (
    r"\b(?:chose|choosing|pick(?:ed|ing)|select(?:ed|ing)|answer(?:ed|ing)|went for|opted for) "
    r"(?:option |choice )?(?:[(\"']?([A-H]|\d+(?:[./]\d+)?)\b(?! (?:[=+∪∩-]|of|out|\w+s\b))"
    r"|[\"“]([^\"”]+)[\"”])"
)


@dataclass(frozen=True)
class Mention:
    """One checkable thing that a text says, with where it says it.

    `kind` is a key of the lexicon, or one of concept, quote, record, exercise, response, percent,
    odds, run (as in "the last three"), count (as in "2 of 5") and number.
    """

    kind: str
    value: Any
    start: int
    words: str = ""
    clause: int = 0
    sentence: int = 0
    negated: bool = False

    @property
    def outcome(self) -> str:
        """What a word for an outcome says, once any negation is applied."""
        return OPPOSITE[self.value] if self.negated else self.value


@dataclass(frozen=True)
class ParsedText:
    """What `parse` found in a claim's text."""

    mentions: list[Mention]
    sentences: list[str]
    english: bool  # whether it has English, which the lexicon can check
    foreign: bool  # whether it has words in another script, which go unchecked
    clauses: list[str]  # with names and figures blanked out

    def clause_has(self, mention: Mention, words: str) -> bool:
        """Whether the mention's clause has any of these words, given as a regular expression."""
        return re.search(rf"\b(?:{words})\b", self.clauses[mention.clause], re.I) is not None

    def of(self, *kinds: str, clause: int | None = None) -> list[Mention]:
        """The mentions of these kinds, in one clause or in all."""
        return [m for m in self.mentions if m.kind in kinds and clause in (None, m.clause)]


def parse(text: str, facts: Facts) -> ParsedText:
    """Find a text's mentions.

    Names and quoted material are taken out first, so that a concept called "Right angles" or an
    exercise about 3/4 asserts nothing.
    """
    scanner = _Scanner(text.replace("’", "'"))
    for found in re.finditer(_CHOSE, text):
        scanner.mentions.append(Mention("response", found[1] or found[2], found.start()))
    _take_names(scanner, facts)
    _take_references(scanner, facts)
    _take_figures(scanner)
    english, foreign = _language(scanner.rest, facts.language.casefold() == "english")
    plain = scanner.rest = re.sub(
        lexicon.IDIOMS, lambda m: " " * len(m[0]), scanner.rest, flags=re.I
    )
    for kind, values in lexicon.LEXICON.items() if english else ():
        for value, words in values.items():
            scanner.take(rf"(?:\b|(?=n't))(?:{words})\b", kind, lambda _, value=value: value)
    mentions = sorted(scanner.mentions, key=lambda mention: mention.start)
    stops = [m.end() for m in _BREAK.finditer(plain) if m["stop"] and plain[m.end() :].strip()]
    sentences = [text[a:b].strip() for a, b in zip([0, *stops], [*stops, None], strict=True)]
    breaks = [0, *(found.end() for found in _BREAK.finditer(plain))]
    clauses = [plain[a:b] for a, b in zip(breaks, [*breaks[1:], None], strict=True)]
    return ParsedText(
        list(_with_clauses(mentions, plain, breaks, stops)), sentences, english, foreign, clauses
    )


def _take_names(scanner: "_Scanner", facts: Facts) -> None:
    lowered = scanner.rest.casefold()
    present = [name for name in facts.concepts if name.replace("’", "'").casefold() in lowered]
    names = {name.replace("’", "'").casefold(): name for name in present}

    def quoted(found: re.Match[str]) -> str:
        name = names.get(found[1].casefold()) or names.get(found[1].casefold().rstrip(".,"))
        return scanner.note("concept" if name else "quote", name or found[1], found)

    scanner.rest = re.sub(r"[\"“]([^\"“”]+)[\"”]", quoted, scanner.rest)
    for name in sorted(present, key=len, reverse=True):
        scanner.take(_concept_pattern(name), "concept", lambda _, name=name: name)
    scanner.take(r"(?<!\w)'([^'¤]+)'(?!\w)", "quote", lambda m: m[1])
    # A formula may go without quotes. Words may not: they could be a claim planted in the material.
    for formula in facts.material:
        if re.fullmatch(r"[\d\s/+*=().^-]{5,}", formula) and formula in lowered:
            scanner.take(rf"(?<![\w#]){re.escape(formula)}(?!\w)", "quote", lambda _: "")


def _take_references(scanner: "_Scanner", facts: Facts) -> None:
    lowered = scanner.rest.casefold()
    present = sorted((e for e in facts.exercises if e.casefold() in lowered), key=len, reverse=True)
    ids = "|".join([*(re.escape(e) for e in present if not re.fullmatch(_ID, e)), _ID])
    scanner.take_lists(r"exercise|question|problem|item", ids, "exercise", str)
    for name in (each for each in present if re.search(r"[A-Za-z].*\d", each)):
        scanner.take(rf"(?<!\w){re.escape(name)}(?!\w)", "exercise", lambda m: m[0])
    scanner.take(r"#\s?(\d{1,9})", "record", lambda m: int(m[1]))
    scanner.take_lists(r"record", r"\d{1,9}", "record", int)


def _take_figures(scanner: "_Scanner") -> None:
    scanner.take(r"(\d+(?:\.\d+)?)\s?(?:%|per ?cent)", "percent", lambda m: float(m[1]))
    scanner.take(r"(?<![\w.])0?(\.\d+)", "percent", lambda m: 100 * float(m[1]))
    scanner.take(rf"\b({_N})(?: chances?)?[ -]in[ -]({_N})\b", "odds", _ratio)
    out_of = r"(?:\w+ ){0,2}?(?<!instead )(?:out of|of) (?:the |their )?(?:last |latest )?"
    count = rf"(?<![\w/])({_N}) {out_of}({_N})\b(?!/)"
    scanner.take(count, "count", lambda m: (_value(m[1]), _value(m[2])))
    scanner.take(rf"\ball ({_N})\b(?! times)", "count", lambda m: (_value(m[1]), _value(m[1])))
    scanner.take(rf"\b(?:last|latest|final|most recent) ({_N})\b", "run", lambda m: _value(m[1]))
    number = rf"\d+(?:[./]\d+)?|\b(?!one|none|both|once){_N}\b"
    scanner.take(number, "number", lambda m: m[0].lower())


def value_of(number: str) -> str:
    """A number in digits, however it was written."""
    return str(_VALUES.get(number, number))


def _ratio(found: re.Match[str]) -> float:
    return _value(found[1]) / max(_value(found[2]), 1)


def _value(number: str) -> int:
    return int(value_of(number.lower()))


def _concept_pattern(name: str) -> str:
    """A name such as 12 or "if" counts only in quotes or after the word concept."""
    escaped = re.escape(name.replace("’", "'"))
    flagged = rf"['‘]{escaped}[.,]?'|(?:(?<=concept )|(?<=skill )){escaped}(?!\w)"
    if name.isdigit() or len(name) == 1 or re.fullmatch(lexicon.SHORT_WORDS, name.casefold()):
        return flagged
    return rf"{flagged}|(?<![a-z0-9]){escaped}(?![a-z0-9])"


def _language(rest: str, expected: bool) -> tuple[bool, bool]:
    """Whether there is English to check, and whether there are words in another script.

    Where English was asked for, any Latin text counts, so that nonsense can't go unchecked.
    """
    foreign = sum(letter.isalpha() and ord(letter) > 0x24F for letter in rest) > 3
    latin = not foreign or len(re.findall(r"[A-Za-z]{2,}", rest)) > 1
    function_words = set(re.findall(rf"\b(?:{lexicon.FUNCTION_WORDS})\b", rest.lower()))
    return (expected and latin) or len(function_words) > 1, foreign


def _with_clauses(
    mentions: list[Mention], plain: str, breaks: list[int], stops: list[int]
) -> Iterator[Mention]:
    """Each mention with its clause and sentence, and whether it is negated."""
    for mention in mentions:
        earlier = [at for at in breaks if at <= mention.start]
        before = re.sub("¤+", "it", plain[earlier[-1] : mention.start].rpartition(")")[2])
        negated = bool(_NEGATION.search(before) or _TRAILING_NEGATION.match(plain, mention.start))
        sentence = sum(at <= mention.start for at in stops)
        yield replace(mention, clause=len(earlier) - 1, sentence=sentence, negated=negated)


class _Scanner:
    """Takes matches out of a text, leaving a filler of the same length in their place."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self.mentions: list[Mention] = []

    def note(self, kind: str, value: Any, found: re.Match[str]) -> str:
        self.mentions.append(Mention(kind, value, found.start(), found[0]))
        return "¤" * len(found[0])

    def take(self, pattern: str, kind: str, value: Callable[[re.Match[str]], Any]) -> None:
        self.rest = re.sub(pattern, lambda m: self.note(kind, value(m), m), self.rest, flags=re.I)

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
