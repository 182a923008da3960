"""Names for groups of texts, from the phrases that set each group apart."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, groupby

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...retrieval.index import ExerciseIndex
from ...utils.arrays import Floats, Ints
from .similarity import CJK, embed, tokens, unit_rows

_CANDIDATES = 20  # for each group
_MARKUP = re.compile(r"\\[a-zA-Z]+|</?[a-z][^<>]*>|&\w+;|https?://\S+|[a-zA-Z0-9]+_[a-zA-Z0-9-]+")
_PIECE = re.compile(rf"[{CJK}]+|[^\W_{CJK}]+(?:-[^\W_{CJK}]+)*|\S")
_VARIABLES = re.compile("[A-H]+|[W-Z]+")  # as in triangle ABC
_UNSPACED = re.compile(f"[{CJK}]")
_STOP_WORDS = ENGLISH_STOP_WORDS | frozenset(
    "answer assume based best calculate choose consider correct correctly does false follow "  # noqa: SIM905
    "following follows given incorrect let question result statement statements suppose true use "
    "used using write".split()
)
_CHINESE_STOP_WORDS = re.compile(
    "下列|以下|下面|如下|如图|下图|多少|什么|哪些|正确|错误|说法|选项|关于|属于|可以|已知|如果|那么|"
    "(?:课后|本章|章末|单元|模块)?(?:作业|练?习题|测试|小?测验)题?|第.{1,3}?(?:[章节周讲]|部分)|"
    "一共|一个|[的了是在和与或有这那哪个每把被从请问吗呢也都就又为其]"
)


def name_groups(
    texts: Sequence[str],
    embeddings: Floats,
    groups: Sequence[Ints],
    index: ExerciseIndex,
    taken: Iterable[str] = (),
) -> list[str]:
    """A distinct name for each group of positions in `texts`, or "Topic 1" if it has no phrase.

    A name is common in its group, rare outside it, and close to the group in meaning.
    """
    phrases = _phrases_of(texts if embeddings.any() else [""] * len(texts))
    in_bank = Counter(phrase for found in phrases for phrase in found)
    candidates = [_candidates([phrases[row] for row in group], in_bank) for group in groups]
    embed([phrase for found in candidates for phrase in found], index)  # in one batch
    used = {tuple(tokens(name)) for name in taken}
    names: list[str] = []
    for group, scores in zip(groups, candidates, strict=True):
        if scores:
            centre = unit_rows(embeddings[group].mean(axis=0, keepdims=True))[0]
            closeness = np.maximum(embed(list(scores), index) @ centre, 0.01)
            scores = dict(zip(scores, closeness**2 * list(scores.values()), strict=True))
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        name = next(each for each in _then_numbered(ranked) if tuple(tokens(each)) not in used)
        used.add(tuple(tokens(name)))
        names.append(name[0].upper() + name[1:])
    return names


def _then_numbered(names: list[str]) -> Iterator[str]:
    yield from names
    yield from (f"Topic {number}" for number in count(1))


def _candidates(group: list[set[str]], in_bank: Counter[str]) -> dict[str, float]:
    """The phrases that best tell the group from the rest, by F1, with a bonus for length."""
    in_group = Counter(phrase for found in group for phrase in found)
    scores = {
        phrase: 2 * number / (len(group) + in_bank[phrase]) * _length(phrase) ** 0.5
        for phrase, number in sorted(in_group.items())
        if number > 1 or _length(phrase) == 1
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
    return {phrase: scores[phrase] for phrase in best}


def _length(phrase: str) -> float:
    """In words, of which Chinese has about one for two characters."""
    return len(phrase) / 2 if _UNSPACED.match(phrase) else len(phrase.split())


def _phrases_of(texts: Sequence[str]) -> list[set[str]]:
    """Each text's phrases, each in the spelling that it has most often in all the texts.

    Several words that always have the same word before them, or after, are only part of a phrase.
    """
    found = [list(_ngrams(text)) for text in texts]
    counts = Counter(phrase for each in found for phrase, _, _ in each)
    commonest: dict[tuple[str, ...], str] = {}
    spelling = {p: commonest.setdefault(tuple(tokens(p)), p) for p, _ in counts.most_common()}
    contexts = defaultdict[str, list[tuple[str, str]]](list)
    for phrase, before, after in chain.from_iterable(found):
        contexts[spelling[phrase]].append((before, after))
    whole = {phrase for phrase, around in contexts.items() if _is_whole(phrase, around)}
    return [{spelling[phrase] for phrase, _, _ in each} & whole for each in found]


def _is_whole(phrase: str, contexts: list[tuple[str, str]]) -> bool:
    if " " not in phrase and not _UNSPACED.match(phrase):
        return True
    return all("" in side or len(set(side)) > 1 for side in zip(*contexts, strict=True))


def _ngrams(text: str) -> Iterator[tuple[str, str, str]]:
    """Phrases with no stop word or symbol in them, each with the word before and after it."""
    text = _MARKUP.sub(".", unicodedata.normalize("NFKC", text))
    pieces: list[str] = _PIECE.findall(_CHINESE_STOP_WORDS.sub(".", text))
    runs = [(list(piece), "", range(2, 7)) for piece in pieces if _UNSPACED.match(piece)]
    runs += [(list(run), " ", range(1, 4)) for word, run in groupby(pieces, _is_word) if word]
    for run, separator, sizes in runs:
        padded = ["", *(each.lower() for each in run), ""]
        for size in sizes:
            for start in range(len(run) - size + 1):
                phrase = separator.join(run[start : start + size])
                yield phrase, padded[start], padded[start + size + 1]


def _is_word(piece: str) -> bool:
    letters = sum(map(str.isalpha, piece))
    is_content = piece.lower() not in _STOP_WORDS and not _UNSPACED.match(piece)
    return is_content and len(piece) > 2 and letters > 1 and not _VARIABLES.fullmatch(piece)
