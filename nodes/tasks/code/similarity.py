"""How near a predicted program is to the real one, and how varied its tokens are."""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from threading import Lock
from typing import TYPE_CHECKING

from ....records import WhyktError
from ....retrieval.program_text import LONGEST, language, tokens
from ....utils.extras import require_extra

if TYPE_CHECKING:
    from tree_sitter import Parser

_MAX_NESTED_LOOPS = 8  # the library walks a loop's body twice, so its time doubles with each level
_MAX_SYNTAX_DEPTH = 200  # it prints every subtree, and recurses
_LOOPS = frozenset({"for_statement", "while_statement", "enhanced_for_statement"})
_TEXT_AND_SYNTAX = ("ngram_match_score", "weighted_ngram_match_score", "syntax_match_score")
_DATA_FLOW = "dataflow_match_score"

# The child process answers each line of JSON with another, and ends when its input closes.
_CHILD_PROGRAM = """
import contextlib, json, logging, sys
from codebleu import calc_codebleu

logging.disable()  # the library warns of every program that has no data flow
with contextlib.suppress(BrokenPipeError):
    for request in sys.stdin:
        print(json.dumps(calc_codebleu(**json.loads(request))))
"""


def dist_1(code: str) -> float:
    """Distinct tokens as a share of all the program's tokens.

    Args:
        code: The program. An empty one scores 0.

    Example:
        >>> dist_1("x = x")
        0.6666666666666666
    """
    found = tokens(code)
    return len(set(found)) / len(found) if found else 0.0


@lru_cache(maxsize=4096)
def codebleu(predicted: str, real: str) -> float:
    """The mean of CodeBLEU's four parts, from 0 to 1. It needs the `okt` extra.

    The library gives full marks for data flow when none of it matches. Here that is 0, and the
    part is left out when the real program has no data flow.

    Args:
        predicted: The program to score.
        real: The program that the student wrote. Both are parsed in its language.

    Example:
        >>> codebleu("int a = 1; int b = a;", "int a = 1; int b = a;")
        1.0
    """
    name = language(real)
    predicted, real = _within_limits(predicted, name), _within_limits(real, name)
    if not (predicted and real):
        return float(predicted == real)
    scorer = _scorer_of(os.getpid())
    scores = scorer.score(predicted, real, name)
    parts = [scores[key] for key in _TEXT_AND_SYNTAX]
    # A program has data flow if it matches any of its own.
    if scores[_DATA_FLOW] or scorer.score(real, real, name)[_DATA_FLOW]:
        parts.append(scores[_DATA_FLOW])
    return sum(parts) / len(parts)


def _within_limits(code: str, language_name: str) -> str:
    """The program up to the point where it gets too long or too deeply nested."""
    text = code[:LONGEST].replace("\r\n", "\n").encode(errors="replace")
    end = len(text)
    pending = [(_parser(language_name).parse(text).root_node, 0, 0)]
    while pending:
        node, depth, loops = pending.pop()
        if node.type in _LOOPS:
            loops += 1
        if loops > _MAX_NESTED_LOOPS or depth > _MAX_SYNTAX_DEPTH:
            end = min(end, node.start_byte)
        else:
            pending += [(child, depth + 1, loops) for child in node.children]
    return text[:end].decode().strip()


@cache
def _parser(language_name: str) -> "Parser":
    require_extra("okt", "CodeBLEU")
    from tree_sitter import Language, Parser

    grammar = import_module(f"tree_sitter_{language_name}")
    return Parser(Language(grammar.language()))


class _CodeBleuProcess:
    """Runs the `codebleu` library in a child process with a fixed hash seed.

    The library numbers variables in the order of a `set` of their names. Python chooses that order
    afresh for each process, unless the seed is fixed before the process starts.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._child: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def score(self, predicted: str, real: str, language_name: str) -> dict[str, float]:
        """What `calc_codebleu` gives for one pair of programs."""
        request = {"references": [real], "predictions": [predicted], "lang": language_name}
        with self._lock:
            try:
                return json.loads(self._exchange(json.dumps(request).encode()))
            except BaseException:  # after Ctrl-C, the unread reply would be taken for the next one
                self._stop()
                raise

    def _exchange(self, request: bytes) -> bytes:
        child = self._running_child()
        assert child.stdin
        assert child.stdout
        with suppress(OSError):  # it has ended, so there will be no reply
            child.stdin.write(request + b"\n")
            child.stdin.flush()
        if reply := child.stdout.readline():
            return reply
        raise WhyktError(f"The process that computes CodeBLEU ended (exit code {child.wait()}).")

    def _running_child(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            self._stop()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _CHILD_PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONHASHSEED": "0"},
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        return self._child

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(OSError), child:  # closes its pipes, and waits for it
                child.kill()


@cache
def _scorer_of(_process_id: int) -> _CodeBleuProcess:
    """One for each process, so that a fork never reads replies that are meant for its parent."""
    return _CodeBleuProcess()
