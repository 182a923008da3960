"""How good explanations are: by the deletion test, and by the checker's measures of an LLM's."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from pydantic import TypeAdapter

from ..graph import Trace, Tracer
from ..graph.commands import WithinBudget
from ..graph.estimate import SAMPLE, Approval, estimate
from ..graph.request import sample_requests
from ..graph.settings import TraceOptions
from ..nodes import Claim
from ..nodes.checker.faults import MEASURES, NOT_WRITTEN
from ..nodes.state import DEFAULT_SHOTS
from ..records import InputError, LogSource, Source
from ..utils.progress import progress
from .faithfulness import by_model, deletion_test, summarised


def measure_explanations(
    log: LogSource,
    sample: int = 20,
    *,
    exercises: Source | None = None,
    faithfulness: bool = True,
    approve: Approval | None = None,
    **options: Unpack[TraceOptions],
) -> dict[str, Any]:
    """Explain some replayed answers, and report their faithfulness and the checker's measures.

    The measures are of what an LLM writes. An explanation that it failed to give meets none.

    Args:
        log: The records.
        sample: How many answers to explain.
        exercises: As for `trace`, and so are `approve` and `options`.
        faithfulness: Run the deletion test. An LLM that predicts is asked again for each shot.

    Example:
        >>> found = measure_explanations("demo", 5, select="recent", store=False)
        >>> found["faithfulness"]["ratio"] > 0.9
        True
    """
    tracer = Tracer(log, exercises, **options)
    if tracer.chat and ("check" not in tracer.builder.nodes or "check" in tracer.builder.own_nodes):
        raise InputError("These measures are the check node's, which this task or graph replaces.")
    requests = sample_requests(tracer.log, sample, tracer.settings.seed)
    if approve:
        cost = estimate(tracer, requests[:SAMPLE], len(requests))
        if faithfulness and not by_model(tracer):
            runs = len(requests) * ((tracer.settings.shots or DEFAULT_SHOTS) + 3)
            cost += estimate(tracer.varied(explain=False), requests[:SAMPLE], runs)
        approve(cost, bool(tracer.chat and tracer.chat.remote))
    within = WithinBudget(progress(tracer.run_many(requests), "Explaining", len(requests)))
    done = list(within)
    pairs = zip(requests, done if faithfulness else (), strict=False)
    tests = WithinBudget(deletion_test(tracer, *pair) for pair in pairs)
    tested = list(filter(None, progress(tests, "Deleting records", len(done))))
    return {
        "settings": done[0].settings if done else None,
        "explanations": len(done),
        "llm_failures": sum(bool(trace.failures) for trace in done),
        "stopped": within.stopped or tests.stopped,
        "faithfulness": summarised(tested) if faithfulness else None,
        **(_checkers_measures(done) if tracer.chat else {"measures": {}, "sentences": {}}),
        "calls": sum(len(step.calls) for trace in done for step in trace.steps),
        "runs": [trace.run for trace in done if trace.run],
    }


def _checkers_measures(traces: Sequence[Trace]) -> dict[str, Any]:
    stages = {
        "first_draft": list(map(_first_draft, traces)),
        "after_retry": list(map(_after_retry, traces)),
        "as_shown": [trace.claims for trace in traces],
    }
    measures = {
        measure: {
            stage: _share(_meets(c, measure) for c in claims) for stage, claims in stages.items()
        }
        for measure in (*MEASURES, "all")
    }
    sentences = {
        "explanation": _sentence_statuses(stages["after_retry"]),
        "interpretations": _sentence_statuses([trace.interpretations for trace in traces]),
    }
    return {"measures": measures, "sentences": sentences}


def _first_draft(trace: Trace) -> list[Claim]:
    first_check = next(step for step in trace.steps if step.node == "check")
    return TypeAdapter(list[Claim]).validate_python(first_check.output["explanation"])


def _after_retry(trace: Trace) -> list[Claim]:
    """With the findings that the last check left out."""
    last_check = next(step for step in reversed(trace.steps) if step.node == "check")
    earlier = len(last_check.input.get("rejected", trace.rejected))
    return [*trace.claims, *trace.rejected[earlier:]]


def _meets(claims: Sequence[Claim], measure: str) -> bool | None:
    """Whether an explanation meets a measure; None if its language can't be checked for it."""
    failed = {fault.partition(":")[0] for claim in claims for fault in claim.faults}
    unwritten = not claims or any(NOT_WRITTEN in claim.faults for claim in claims)
    if unwritten or (failed if measure == "all" else measure in failed):
        return False
    unread = measure not in ("records", "numbers") and any(c.status == "unchecked" for c in claims)
    return None if unread else True


def _sentence_statuses(passages: Sequence[Sequence[Claim]]) -> dict[str, Any]:
    """What became of the sentences that the LLM was asked for."""
    asked = [
        [claim.status for claim in claims if claim.status != "computed"] for claims in passages
    ]
    statuses = [status for each in asked for status in each]
    kinds = ("reading", "checked", "unchecked", "faulty")
    return {
        "count": len(statuses),
        **{kind: _share(status == kind for status in statuses) for kind in kinds},
        "none_usable": _share(set(each) <= {"faulty"} for each in asked),
    }


def _share(flags: Iterable[bool | None]) -> float | None:
    values = [flag for flag in flags if flag is not None]
    return sum(values) / len(values) if values else None
