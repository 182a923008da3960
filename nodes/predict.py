"""predict: what the task asks for, and what moved it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import expit

from ..llm import CallFailed
from ..models import FACTORS, Predictor
from ..models.blend import llm_weight, log_odds
from ..records import Exercise, Queries
from .context import Context, built_in
from .corrections import state_factors
from .forms import Form
from .influence import with_influences
from .llm_call import ReplyFormat, reply_format
from .state import State, Update
from .tasks import Task
from .tasks.predictors import predict_values
from .types import CORRECTIONS, EVIDENCE, Factor, Prediction


@built_in
def predict(state: State, context: Context) -> Update:
    """Give the model's `prediction`, with an LLM's blended in by the weight that it has earned."""
    own, target = model_prediction(state, context), state["target"].exercise
    knowledge, factors = state_factors(state, context)
    update = {} if knowledge == state["knowledge"] else {"knowledge": knowledge}
    own = with_factors(own, factors, target, context.task)
    if context.has_llm and (context.llm_probability or llm_weight(context.model, context.llm.name)):
        own = _blended(own, llm_prediction(context, own, {}), target, context)
    if not context.prediction_only and own.probability is not None:
        [own] = with_influences([own], query_of(state), [context])
    return update | {"prediction": own}


def query_of(state: State) -> Queries:
    observation = state["observation"]
    latest = observation.answers[-1].number if observation.answers else 0
    return Queries.after(observation.log, state["target"], latest=latest)


def model_prediction(state: State, context: Context) -> Prediction:
    return predictions(context.task, context.model, query_of(state), not context.prediction_only)[0]


def with_factors(
    own: Prediction, factors: list[Factor], target: Exercise, task: Task[Any]
) -> Prediction:
    """The prediction, moved by these further factors, if its task can be."""
    if not factors or own.value is None or type(task).shift is Task.shift:
        return own
    value = task.shift(own.value, sum(factor.effect for factor in factors))
    moved = task.prediction(value, target, own.producer)
    every = own.factors or [
        Factor("base", f"the {own.producer}", float(log_odds(own.probability or 0.5)))
    ]
    return replace(moved, factors=_ranked([*every, *factors]), model_probability=moved.probability)


def predictions(
    task: Task[Any], model: Predictor[Any], queries: Queries, with_factors: bool = True
) -> list[Prediction]:
    """A model's own prediction for each query."""
    effects = (model.factors(queries) if with_factors else None) or {}
    producer = EVIDENCE if model.name == "evidence" else f"{model.name} model"
    found = []
    for query, value in enumerate(predict_values(task, model, queries).tolist()):
        factors = [Factor(k, FACTORS.get(k, k), float(v[query])) for k, v in effects.items()]
        own = task.prediction(value, queries.target(query).exercise, producer)
        found.append(replace(own, factors=_ranked(factors), model_probability=own.probability))
    return found


def llm_prediction(context: Context, own: Prediction, values: Mapping[str, Any]) -> Prediction:
    """The LLM's answer to the task's question. The model's `own` is no part of its prompt."""
    target = context.state["target"].exercise
    value = context.task.ask(_TaskQuestion(context, values), target, own.value)
    return as_llm_prediction(value, context)


def as_llm_prediction(value: Any, context: Context) -> Prediction:
    llm = context.task.prediction(value, context.state["target"].exercise, context.llm.name)
    return replace(llm, llm_probability=llm.probability, llm_value=value)


@dataclass(frozen=True)
class _TaskQuestion:
    """What `Task.ask` is given: the predict template, to be answered by labels or by a form."""

    context: Context
    values: Mapping[str, Any]

    def labels(self, labels: Sequence[str]) -> dict[str, float] | None:
        return self._ask(reply_format(tuple(labels)))

    def form(self, form: Form, read: Callable[[dict[str, Any]], Any]) -> Any:
        return self._ask(reply_format(form).then(read))

    def _ask(self, wanted: ReplyFormat) -> Any:
        try:
            return self.context.ask_with("predict", wanted, self.values)
        except CallFailed:
            return None


def _blended(own: Prediction, llm: Prediction, target: Exercise, context: Context) -> Prediction:
    task, weight, mixed = context.task, llm_weight(context.model, llm.producer), own
    if weight and llm.value is not None and own.value is not None:
        producer = f"{own.producer} blended with {llm.producer}"
        mixed = task.prediction(task.blend(own.value, llm.value, weight), target, producer)
        if own.factors and own.probability and mixed.probability:
            shift = float(log_odds(mixed.probability) - log_odds(own.probability))
            factors = [*own.factors, Factor("llm", "the LLM's judgement", shift)]
            mixed = replace(mixed, factors=_ranked(factors))
    return replace(
        mixed,
        model_probability=own.probability,
        llm_probability=llm.probability,
        llm_weight=weight,
        llm_value=llm.value,
        alone={} if llm.value is None else {"model": own.summary, "llm": llm.summary},
    )


def _ranked(factors: list[Factor]) -> list[Factor] | None:
    """The largest first, with their points. The student's factors share theirs by their effects."""
    apart = ["base", "difficulty", "", *CORRECTIONS]
    found, total, before = [], 0.0, 0.0
    for name in apart:
        group = [f for f in factors if (f.name if f.name in apart else "") == name]
        total += (effect := sum(each.effect for each in group))
        after = 100 * float(expit(total))
        if name == "base":
            found += [replace(each, points=after) for each in group]
        else:
            slope = (after - before) / effect if abs(effect) > 1e-9 else after * (1 - after / 100)
            found += [replace(each, points=slope * each.effect) for each in group]
        before = after
    return sorted(found, key=lambda factor: -abs(factor.effect)) or None
