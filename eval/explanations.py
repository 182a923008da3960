"""How good an LLM's explanations are by the checker's measures, before and after checking."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from pydantic import TypeAdapter

from ..graph import Trace, Tracer
from ..graph.commands import WithinBudget
from ..graph.estimate import Approval, ask_approval
from ..graph.settings import TraceOptions
from ..graph.state import TraceRequest
from ..graph.tracer import sample_requests
from ..nodes import Claim
from ..nodes.checker.facts import Facts
from ..nodes.checker.faults import MEASURES, NOT_WRITTEN, judge
from ..nodes.observe import observe
from ..records import InputError, LogSource, Source
from ..utils.progress import progress


def measure_explanations(
    log: LogSource,
    sample: int = 20,
    *,
    exercises: Source | None = None,
    approve: Approval | None = None,
    **options: Unpack[TraceOptions],
) -> dict[str, Any]:
    """Explain some replayed answers, and report the share that meets each measure.

    An explanation that the LLM failed to give meets none.

    Args:
        log: The records.
        sample: How many answers to explain.
        exercises: As for `trace`, and so are `approve` and `options`, which must name an `llm`.

    Example:
        >>> measure_explanations("demo", 5, llm="local")["measures"]["all"]  # doctest: +SKIP
    """
    tracer = Tracer(log, exercises, **options)
    if tracer.chat is None:
        raise InputError("These measures are of what an LLM writes. Name one with --llm.")
    if "check" not in tracer.builder.nodes or "check" in tracer.builder.own_nodes:
        raise InputError("These measures are the check node's, which this task or graph replaces.")
    requests = sample_requests(tracer, sample)
    ask_approval(approve, tracer, requests)
    within = WithinBudget(progress(tracer.run_many(requests), "Explaining", len(requests)))
    done = list(within)
    stages = {
        "first_draft": [_first_draft(trace) for trace in done],
        "after_retry": [trace.claims for trace in done],
        "as_shown": [_as_shown(tracer, *pair) for pair in zip(requests, done, strict=False)],
    }
    measures = {
        measure: {
            stage: _share(_meets(c, measure) for c in claims) for stage, claims in stages.items()
        }
        for measure in (*MEASURES, "all")
    }
    return {
        "settings": done[0].settings if done else None,
        "explanations": len(done),
        "llm_failures": sum(bool(trace.failures) for trace in done),
        "stopped": within.stopped,
        "measures": measures,
        "sentences": {
            "explanation": _sentence_statuses([trace.claims for trace in done]),
            "interpretations": _sentence_statuses([trace.interpretations for trace in done]),
        },
        "calls": sum(len(step.calls) for trace in done for step in trace.steps),
        "runs": [trace.run for trace in done if trace.run],
    }


def _first_draft(trace: Trace) -> list[Claim]:
    first_check = next(step for step in trace.steps if step.node == "check")
    return TypeAdapter(list[Claim]).validate_python(first_check.output["explanation"])


def _as_shown(tracer: Tracer, request: TraceRequest, trace: Trace) -> list[Claim]:
    """What the reader gets. A template's sentence that replaced the LLM's is checked too."""
    if all(claim.status != "replaced" for claim in trace.claims):
        return trace.claims
    context = tracer.context(tracer.first_state(request), bulk=True)
    observation = observe(context.state, context)["observation"]
    facts = Facts(observation, trace.knowledge_state, trace.exercise, trace.prediction)
    return [
        judge(replace(claim, status="pending"), facts, claim)
        if claim.status == "replaced"
        else claim
        for claim in trace.claims
    ]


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
    kinds = ("checked", "unchecked", "replaced", "faulty")
    return {
        "count": len(statuses),
        **{kind: _share(status == kind for status in statuses) for kind in kinds},
        "any_replaced": _share("replaced" in each for each in asked),
        "all_replaced": _share(set(each) == {"replaced"} for each in asked),
    }


def _share(flags: Iterable[bool | None]) -> float | None:
    values = [flag for flag in flags if flag is not None]
    return sum(values) / len(values) if values else None
