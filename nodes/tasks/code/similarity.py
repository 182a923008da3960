"""How near a predicted program is to the real one, and how varied its words are."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache, lru_cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from ....records.extras import require_extra
from ....retrieval.program_text import LONGEST, language, tokens

_DEEPEST_LOOP = 8  # the library walks a loop's body twice, so its time doubles with each level
_DEEPEST = 200  # levels of syntax; it prints every subtree, and recurses
_LOOPS = frozenset({"for_statement", "while_statement", "enhanced_for_statement"})
_PARTS = ("ngram_match_score", "weighted_ngram_match_score", "syntax_match_score")


def dist_1(code: str) -> float:
    """Distinct tokens as a share of all the program's tokens; 0 for an empty one."""
    found = tokens(code)
    return len(set(found)) / len(found) if found else 0.0


@lru_cache(maxsize=4096)
def codebleu(predicted: str, real: str) -> float:
    """The mean of CodeBLEU's four parts, from 0 to 1, in the real program's language.

    The library gives full marks for data flow when none of it matches. Here that is 0, and the
    part is left out when the real program has no data flow.
    """
    compare, tongue = _library(), language(real)
    predicted, real = _within_limits(predicted, tongue), _within_limits(real, tongue)
    if not (predicted and real):
        return float(predicted == real)
    found = compare([real], [predicted], tongue)
    parts, flow = [found[key] for key in _PARTS], found["dataflow_match_score"]
    if flow or compare([real], [real], tongue)["dataflow_match_score"]:
        parts.append(flow)
    return sum(parts) / len(parts)


def _within_limits(code: str, tongue: str) -> str:
    """The program up to the point where it gets too long or too deeply nested."""
    text = code[:LONGEST].replace("\r\n", "\n").encode(errors="replace")
    end, pending = len(text), [(_parser(tongue).parse(text).root_node, 0, 0)]
    while pending:
        node, depth, loops = pending.pop()
        loops += node.type in _LOOPS
        if loops > _DEEPEST_LOOP or depth > _DEEPEST:
            end = min(end, node.start_byte)
        else:
            pending += [(child, depth + 1, loops) for child in node.children]
    return text[:end].decode().strip()


@cache
def _parser(tongue: str) -> Any:
    from codebleu.utils import get_tree_sitter_language
    from tree_sitter import Parser

    return Parser(get_tree_sitter_language(tongue))


class _OrderedSet(dict[Hashable, None]):
    def __init__(self, items: Iterable[Hashable] = ()) -> None:
        super().__init__(dict.fromkeys(items))

    add = dict.setdefault


@cache
def _library() -> Callable[[list[str], list[str], str], dict[str, float]]:
    """It numbers variables in the order of a `set`, which differs from one process to the next.

    It also warns through the root logger of every program without data flow.
    """
    require_extra("okt", "CodeBLEU")
    quiet = SimpleNamespace(warning=lambda *_: None)
    vars(import_module("codebleu.dataflow_match")).update(set=_OrderedSet, logging=quiet)
    vars(import_module("codebleu.parser.DFG")).update(set=_OrderedSet)
    return import_module("codebleu").calc_codebleu
