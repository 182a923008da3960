"""predict: what the task asks for, and what moved it."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..models import FACTORS, Predictor
from ..models.blend import llm_weight, log_odds
from ..records import Exercise, Queries
from .forms import Writing
from .llm_call import Question, TaskQuestion, renderer
from .rendering import Renderer
from .state import Context, State, Update
from .tasks import Task
from .types import EVIDENCE, Factor, Prediction

FREE_EXPLANATION = Writing(600)


def predict(state: State, context: Context) -> Update:
    query = Queries.after(state["observation"].log, state["target"])
    # Outside the grounded recipe the model is a baseline, and only gives the LLM's form its shape.
    [own] = predictions(context.task, context.model, query, context.thorough)
    if context.chat is None:
        return {"prediction": own}
    if context.recipe == "direct":
        return _predict_and_explain(state, context, own)
    target = state["target"].exercise
    theirs = context.task.ask(_asking("predict", state, context), target, own.value)
    llm = _by_llm(theirs, target, context)
    return {"prediction": llm if context.recipe == "paper" else _blended(own, llm, target, context)}


def evidence_for_target(state: State, context: Context, view: Renderer) -> dict[str, str]:
    """What the LLM may go on. The model's probability is not part of it."""
    observation = state["observation"]
    values = {
        "shots": view.shots(observation.shots),
        "target": context.task.render_target(state["target"].exercise, view),
        "question": context.task.question,
        "others": view.others(observation),
    }
    if context.recipe == "grounded":
        values["knowledge"] = view.knowledge(observation.needed(state["knowledge"]), counts=True)
    elif context.recipe == "paper":
        readings = (claim for claim in state["interpretations"] if claim.sentence)
        values["knowledge"] = view.knowledge(state["knowledge"], counts=False)
        values["interpretations"] = view.interpretations(readings)
    return values


def predictions(
    task: Task[Any], model: Predictor[Any], queries: Queries, explained: bool = True
) -> list[Prediction]:
    """A model's own prediction for each query."""
    effects = (model.factors(queries) if explained else None) or {}
    producer = EVIDENCE if model.name == "evidence" else f"{model.name} model"
    found = []
    for query, value in enumerate(task.predict(model, queries).tolist()):
        factors = [Factor(k, FACTORS.get(k, k), float(v[query])) for k, v in effects.items()]
        own = task.prediction(value, queries.target(query).exercise, producer)
        found.append(replace(own, factors=_ranked(factors), model_probability=own.probability))
    return found


def _asking(template: str, state: State, context: Context) -> TaskQuestion:
    values = partial(evidence_for_target, state, context)
    return TaskQuestion(state, context, Question(template, values))


def _by_llm(value: Any, target: Exercise, context: Context) -> Prediction:
    llm = context.task.prediction(value, target, context.llm.name)
    return replace(llm, llm_probability=llm.probability, llm_value=value)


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
    return sorted(factors, key=lambda factor: -abs(factor.effect)) or None


def _predict_and_explain(state: State, context: Context, own: Prediction) -> Update:
    task, target = context.task, state["target"].exercise
    form = task.form(target, own.value) | {"explanation": FREE_EXPLANATION}
    value, words = _asking("direct", state, context).form(
        form, lambda filled: (task.read(filled, target, own.value), filled["explanation"])
    ) or (None, "")
    prediction, sentence = _by_llm(value, target, context), renderer(state, context).restore(words)
    if value is None:
        return {"prediction": prediction, "explanation": []}
    claim = task.unguided(prediction).written(prediction.producer, sentence=sentence)
    return {"prediction": prediction, "explanation": [claim]}
