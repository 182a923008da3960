"""The paper's subjective study: blind, shuffled pairs of a guided and an unguided explanation."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ..graph import Trace, Tracer
from ..graph.commands import WithinBudget
from ..graph.estimate import SAMPLE, Approval, Estimate, estimate
from ..graph.request import sample_requests
from ..graph.settings import TraceOptions
from ..graph.state import TraceRequest
from ..llm import map_concurrently
from ..nodes.recipes import DIRECT
from ..nodes.rendering import Renderer
from ..nodes.tasks import Task
from ..records import InputError, LogSource, Source
from ..records.export import write_csv
from ..utils.output import FileKind, check_outputs, replacing
from ..utils.progress import progress

KEY_FORMAT = {"format": "whykt-study-key", "version": 1}
QUESTIONS = {
    "knowledge": "Which describes the student's knowledge more reasonably?",
    "analysis": "Which analyses the exercises more reasonably?",
}
ANSWERS = ("A", "B", "both", "neither")
# Raters may be using an earlier sheet and key, so neither is ever replaced without `force`.
_PAIRS = FileKind("a sheet of pairs", lambda path: False)
_KEY = FileKind("a study's key", lambda path: False)


def export_pairs(
    log: LogSource,
    out: str | os.PathLike[str],
    sample: int = 20,
    *,
    exercises: Source | None = None,
    force: bool = False,
    approve: Approval | None = None,
    **options: Unpack[TraceOptions],
) -> dict[str, Any]:
    """Write a sheet for raters, and beside it the key that says which side is which.

    Both sides explain the same answer from the same shots, which are all that either sees.

    Args:
        log: The records.
        out: The CSV sheet to write.
        sample: How many answers to explain.
        force: Allows replacing an earlier sheet and key.
        exercises: As for `trace`, and so are `approve` and `options`, which must name an `llm`.

    Example:
        >>> export_pairs("demo", "pairs.csv", 50, llm="local", recipe="paper")  # doctest: +SKIP
    """
    options.setdefault("shots", 8)
    tracer = Tracer(log, exercises, **options)
    recipe, seed = tracer.settings.recipe, tracer.settings.seed
    if tracer.chat is None or recipe == DIRECT.name:
        raise InputError("Pairs set the grounded or paper recipe against direct, and need --llm.")
    key = Path(out).parent / f"{Path(out).stem}.key.json"
    if not force and (taken := next(filter(Path.is_file, (Path(out), key)), None)):
        raise InputError(
            f"{taken}: this exists already, and raters may be using it. Choose another name, or "
            "add --force to replace it."
        )
    check_outputs((out, _PAIRS), (key, _KEY), force=True, inputs=tracer.log.reading.paths)
    arms = [tracer, tracer.varied(recipe=DIRECT.name, graph=None)]
    requests = sample_requests(tracer.log, sample, tracer.settings.seed)
    if approve:
        costs = (estimate(arm, requests[:SAMPLE], len(requests)) for arm in arms)
        approve(sum(costs, Estimate()), tracer.chat.remote)

    def both(request: TraceRequest) -> list[Trace]:
        return [arm.run(request, bulk=True) for arm in arms]

    within = WithinBudget(map_concurrently(both, requests, tracer.chat.concurrency))
    done = list(progress(within, "Explaining", len(requests)))
    pairs = [pair for pair in done if all(map(_text, pair))]
    sides = np.random.default_rng(seed).permutation(np.arange(len(pairs)) % 2)
    rows = [
        _row(number, pair, side, tracer.task)
        for number, (pair, side) in enumerate(zip(pairs, sides, strict=True), 1)
    ]
    guided = {row["pair"]: "AB"[side] for row, side in zip(rows, sides, strict=True)}
    summary = {"recipe": recipe, "llm": tracer.chat.name, "failed": len(done) - len(pairs)}
    with replacing(key) as scratch:
        scratch.write_text(json.dumps(KEY_FORMAT | summary | {"guided": guided}, indent=1))
        write_csv(pd.DataFrame(rows), out)
    return summary | {
        "pairs": len(rows),
        "sheet": str(out),
        "key": str(key),
        "stopped": within.stopped,
    }


def _row(number: int, pair: Sequence[Trace], guided_side: int, task: Task[Any]) -> dict[str, str]:
    first, second = map(_text, reversed(pair) if guided_side else pair)
    shots, target = pair[0].shots, pair[0].exercise
    view = Renderer("moderate", shots, target, render=task.render)
    case = {"records": view.shots(shots), "next": task.render_target(target, view)}
    shown = case | {"a": first, "b": second}
    # The hash keeps another study's sheet from being tallied with this key.
    digest = hashlib.sha256(repr(shown).encode()).hexdigest()[:6]
    blanks = {f"{name}: {text} ({' / '.join(ANSWERS)})": "" for name, text in QUESTIONS.items()}
    return {"pair": f"p{number}-{digest}", **shown, **blanks}


def _text(trace: Trace) -> str:
    """Without the marks and citations that would tell a rater which recipe wrote it."""
    whole = trace.settings["recipe"] == "grounded"  # its facts are the templates' to state
    claims = (claim for claim in trace.claims if whole or claim.by_llm)
    return " ".join(claim.closed.removeprefix("The LLM's reading: ") for claim in claims).strip()
