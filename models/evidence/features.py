"""The formula of every feature, and of the signals that they summarise.

*Terms* are the features of the logistic regression. The trees see the terms and further *tree
features*. A feature is named `factor.what`, where the factor is the key of `FACTORS` that it counts
towards. The names are stored in model files, so they can't change.

Each formula must work on arrays and on single numbers, and must read the same statistics whatever
the data: the online model finds out which ones to keep by running it once.
"""

import re
from typing import NamedTuple

import numpy as np

from ...utils.arrays import Floats, Ints, Mask
from ..running_statistics import Columns
from ..sittings import quizzes
from ..timeline import Timeline
from .feature_inputs import AnswerSignals, BatchInputs, FeatureInputs, fill_nan
from .item_statistics import ItemStatistics, context_covariates, state_covariates
from .latent_factors import latent_effect, latent_signals
from .leave_out import OwnShare
from .related_items import RelatedItems

_STREAKS = (-2, -1, 1, 2, 3, 4)  # right answers in a row on a concept; negative for wrong ones
_NOT_IN_COHORT = OwnShare()
_RAPID_SECONDS = 9  # an answer that comes faster is probably a guess
_NEVER = 500  # stands for the number of answers since a concept that has never been met
# The features that go by the order of the latest answers. They are 0 in a sitting, and after one.
_BY_ORDER = re.compile(
    r"recent\.|concepts\.(form|run_|streak)|related\.(fading|sequel)|difficulty\.(step|climb)"
    r"|ability\.on_new"
)
# The factor that each covariate's features count towards.
_STATE_FACTORS = {"ability": "ability", "skill": "concepts", "last": "recent", "lately": "recent"}
_CONTEXT_FACTORS = {"ability": "ability", "last_right": "recent"}  # "practice" for the others


class AnswerContext(NamedTuple):
    """Where each answer stands in its student's history."""

    position: Ints
    time: Floats
    gap: Floats  # seconds since the answer before
    new_concept: Mask  # whether it is the student's first on any of its concepts
    repeat: Mask  # whether the student tried the exercise before
    in_sitting: Mask


def derived_signals(
    signals: AnswerSignals, context: AnswerContext, items: ItemStatistics
) -> Columns:
    """The signals of each answer that the features read besides those in `signals`."""
    usual_duration = items.summaries["usual_duration"][signals.slot]
    discrimination = items.summaries["slope_ability"][signals.slot]
    return latent_signals(items.loadings, signals) | {
        "position": 1.0 * context.position,
        "time": context.time,
        "gap": context.gap,
        "repeat": 1.0 * context.repeat,
        "in_sitting": 1.0 * context.in_sitting,
        "new_concept_residual": context.new_concept * signals.residual,
        "above_half": signals.correct - 0.5,
        "above_usual": signals.correct - 0.7,
        # An exercise that discriminates well says more about a student than the filter allowed.
        "discriminating_residual": signals.residual * discrimination,
        "slowness": fill_nan(np.log1p(signals.duration) - usual_duration, 0.0),
        "rapid": 1.0 * (np.fmin(context.gap, signals.duration) < _RAPID_SECONDS),
    }


def batch_inputs(timeline: Timeline, items: ItemStatistics) -> BatchInputs:
    """The inputs of the queries of `timeline`, with every signal that `features` reads."""
    inputs, log, concepts = BatchInputs(timeline, items.difficulty), timeline.log, timeline.concepts
    time = inputs.signals["time"]
    context = AnswerContext(
        position=log.position,
        time=time,
        gap=time - np.append(time, np.nan)[timeline.answers.previous],
        new_concept=np.bincount(concepts.row, concepts.previous < 0, len(log)) > 0,
        repeat=timeline.attempts.previous >= 0,
        in_sitting=quizzes(log, items.test) >= 0,
    )
    inputs.signals.update(derived_signals(inputs.answer_signals, context, items))
    return inputs


def features(
    inputs: FeatureInputs, items: ItemStatistics, own: OwnShare = _NOT_IN_COHORT
) -> tuple[Columns, Columns]:
    """Compute the features of each query.

    Args:
        inputs: What the queries may read of their students.
        items: What the cohort shows of the exercises.
        own: What the student added to that, if they were in the cohort.

    Returns:
        The terms, and the tree features.
    """
    summary = {name: table[inputs.target] for name, table in items.summaries.items()}
    summary["exercise_ease"] = items.difficulty.exercise[inputs.target]
    summary["prior_ease"] = inputs.prior_ease
    summary |= {name: summary[name] - share for name, share in own._asdict().items()}
    related = items.related.effects(inputs)
    terms = (
        _exercise_terms(inputs, items, summary)
        | _student_terms(inputs)
        | _streak_terms(inputs)
        | _interaction_terms(inputs, items, summary, related)
    )
    ease = summary["prior_ease"] + summary["exercise_ease"]
    tree_features = (
        _history_features(inputs)
        | _context_features(inputs, ease, summary, related)
        | _time_features(inputs)
    )
    in_sequence = 1 - inputs.answers.last("in_sitting")
    for columns in (terms, tree_features):
        columns |= {name: in_sequence * columns[name] for name in columns if _BY_ORDER.match(name)}
    # There, plain means take the place of the two moving averages.
    for name, chain, prior_answers in (
        ("concepts", inputs.concepts, 1),
        ("recent", inputs.answers, 4),
    ):
        mean = chain.total("ability_residual") / (chain.total("one") + prior_answers)
        terms[f"{name}.form"] += (1 - in_sequence) * mean
    return terms, tree_features


def _exercise_terms(inputs: FeatureInputs, items: ItemStatistics, summary: Columns) -> Columns:
    difficulty = items.difficulty
    own_effect, prior_ease = summary["exercise_ease"], summary["prior_ease"]
    variance = difficulty.exercise_variance[inputs.target]
    return {
        "base.shift": 0 * own_effect + 1,  # the intercept
        "difficulty.ease": prior_ease - difficulty.base + own_effect,
        "difficulty.concepts": prior_ease - difficulty.base,
        # Where an ease is uncertain, it may need more shrinkage, and durations hint at it.
        "difficulty.doubt": own_effect * variance,
        "difficulty.slowness": summary["slowness"] * variance,
        "difficulty.correction": summary["correction"],
        "difficulty.near": summary["near_ease"],
        "difficulty.far": summary["far_ease"],
    }


def _student_terms(inputs: FeatureInputs) -> Columns:
    answers, concepts, attempts = inputs.answers, inputs.concepts, inputs.attempts
    on_new_concepts = answers.total("new_concept_residual", 0.97)
    met = concepts.last("one")  # the share of the target's concepts that the student has met
    since_concept = met * (inputs.seen - 1) - concepts.last("position") + (1 - met) * _NEVER
    return {
        "ability.level": inputs.ability,
        "ability.on_new": (inputs.concept_count == 0) * on_new_concepts / 3,
        "concepts.skill": inputs.skill,
        # Exponential moving averages, and last values, of the residual against ability.
        "concepts.form": 0.5 * concepts.total("ability_residual", 0.5),
        "recent.last": answers.last("ability_residual"),
        "recent.few": 0.4 * answers.total("ability_residual", 0.6),
        "recent.form": 0.15 * answers.total("ability_residual", 0.85),
        "attempts.form": attempts.last("ability_residual"),
        "attempts.outcome": attempts.last("above_half"),
        "attempts.any": np.minimum(inputs.attempt_count, 1),
        "practice.new": 1 - met,
        "practice.since_concept": np.log1p(since_concept) / 3,
        "practice.concepts": np.log1p(inputs.concept_count),
        "practice.answers": np.log1p(inputs.seen),
    }


def _streak_terms(inputs: FeatureInputs) -> Columns:
    """A weight for each short streak, since tutors often move a student on after a few right."""
    streak = inputs.concepts.streak("correct")
    terms: Columns = {
        f"concepts.run_{length}": 1.5 * np.maximum(1 - abs(streak - length), 0)
        for length in _STREAKS
    }
    none_right = inputs.concepts.total("correct") == 0
    return terms | {"concepts.none_right": none_right * np.log1p(inputs.concept_count)}


def _interaction_terms(
    inputs: FeatureInputs, items: ItemStatistics, summary: Columns, related: RelatedItems
) -> Columns:
    """Terms that depend on both the student and the exercise."""
    terms: Columns = {}
    for name, covariate in state_covariates(inputs).items():
        centred = covariate - summary[f"centre_{name}"]
        terms[f"{_STATE_FACTORS[name]}.slope_{name}"] = summary[f"slope_{name}"] * centred
    answers = inputs.answers
    information = answers.total("information")
    variance = items.difficulty.exercise_variance[inputs.target]
    return terms | {
        "ability.telling": answers.total("discriminating_residual") / (information + 3),
        "recent.telling": answers.total("discriminating_residual", 0.9),
        "ability.doubt": (inputs.ability + inputs.skill) * variance,
        "related.margin": related.mean_residual,
        "related.lasting": related.effect,
        "related.fading": related.decayed_effect,
        "related.sequel": related.transition_effect,
        "related.traits": latent_effect(items.loadings, inputs),
        "practice.route": related.transition_residual,
        "practice.follows": related.transition_rate,
    }


def _history_features(inputs: FeatureInputs) -> Columns:
    answers, concepts = inputs.answers, inputs.concepts
    right = concepts.total("correct")
    return {
        "ability.rate": (answers.total("correct") + 0.6) / (inputs.seen + 1),
        "concepts.rate": (right + 0.6) / (inputs.concept_count + 1),
        "concepts.wrong": inputs.concept_count - right,
        "concepts.streak": concepts.streak("correct"),
        "recent.streak": answers.streak("correct"),
        "recent.rate": answers.total("above_usual", 0.9),
        "recent.trend": answers.total("ability_residual", 0.97),
        "practice.repeats": answers.total("repeat", 0.8),
        "practice.since_attempt": inputs.seen - 1 - inputs.attempts.last("position", np.nan),
    }


def _context_features(
    inputs: FeatureInputs, ease: Floats, summary: Columns, related: RelatedItems
) -> Columns:
    answers = inputs.answers
    recent_ease = (answers.total("ease", 0.8) + 0.1 * ease) / (answers.total("one", 0.8) + 0.1)
    columns = {
        "difficulty.answers": summary["answers"],
        "difficulty.rate": summary["rate"],
        "difficulty.variety": summary["variety"],
        "difficulty.discrimination": summary["slope_ability"],
        # How much harder the target is than the last exercise, and than the recent ones.
        "difficulty.step": answers.last("ease", np.nan) - ease,
        "difficulty.climb": recent_ease - ease,
        "practice.related": related.proximity,
    }
    for name, covariate in context_covariates(inputs).items():
        factor, usual = _CONTEXT_FACTORS.get(name, "practice"), summary[f"usual_{name}"]
        columns[f"difficulty.usual_{name}"] = usual
        columns[f"{factor}.unusual_{name}"] = covariate - usual
    return columns


def _time_features(inputs: FeatureInputs) -> Columns:
    answers = inputs.answers
    time = fill_nan(inputs.shown_at, answers.last("time", np.nan))
    return {
        "practice.duration": answers.last("duration", np.nan),
        "practice.slowness": answers.total("slowness", 0.7),
        "practice.haste": answers.total("rapid", 0.9),
        "practice.gap": answers.last("gap", np.nan),
        "practice.pause": time - answers.last("time", np.nan),
        "practice.concept_pause": time - inputs.concepts.last("time", np.nan),
    }
