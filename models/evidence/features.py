"""The evidence about each query, as numbers named `factor.what`.

Terms add up to log-odds, each with a weight. Cues are only for the trees, which see both.
A formula here works on arrays and on single numbers, and reads the same tallies whatever the data.
"""

import numpy as np

from ...records.arrays import Floats
from ..norms import Norms
from .feature_inputs import Columns, Outlook
from .item_statistics import circumstances, drivers
from .latent_factors import affinity
from .related_items import Echo, echo
from .time_effects import now, seasons

_DRIVER_FACTOR = {"ability": "ability", "skill": "concepts", "last": "recent", "lately": "recent"}
_RUNS = (-2, -1, 1, 2, 3, 4)  # right answers in a row on a concept; negative for wrong ones
_LONG_AGO = 500  # answers since a concept that has never been met


def features(view: Outlook, norms: Norms) -> tuple[Columns, Columns]:
    """The terms and the cues."""
    profile = {name: table[view.target] for name, table in norms.profiles.items()}
    heard, moment = echo(norms.partners, view), now(view)
    terms = (
        _exercise_terms(view, norms, profile, moment)
        | _student_terms(view)
        | _streak_terms(view)
        | _joint_terms(view, norms, profile, heard)
    )
    ease = view.typical + norms.difficulty.exercise[view.target]
    cues = _record_cues(view) | _context_cues(view, ease, profile, heard)
    return terms, cues | _time_cues(view, moment)


def _exercise_terms(view: Outlook, norms: Norms, profile: Columns, moment: Floats) -> Columns:
    difficulty = norms.difficulty
    own = difficulty.exercise[view.target]
    week, month, season = seasons(norms.calendar, view.target, moment, 3, 14, 60)
    return {
        "base.shift": 0 * own + 1,
        "difficulty.ease": view.typical - difficulty.base + own,
        "difficulty.concepts": view.typical - difficulty.base,
        "difficulty.doubt": own * difficulty.doubt[view.target],
        "difficulty.slowness": profile["slowness"] * difficulty.doubt[view.target],
        "difficulty.correction": profile["correction"],
        "difficulty.near": profile["near_ease"],
        "difficulty.far": profile["far_ease"],
        "difficulty.week": week,
        "difficulty.month": month,
        "difficulty.season": season,
    }


def _student_terms(view: Outlook) -> Columns:
    answers, concepts, attempts = view.answers, view.concepts, view.attempts
    on_new, met = answers.total("surprise_on_new", 0.97), concepts.last("one")
    since_concept = met * (view.seen - 1) - concepts.last("position") + (1 - met) * _LONG_AGO
    return {
        "ability.level": view.ability,
        "ability.on_new": (view.practised == 0) * on_new / 3,
        "concepts.skill": view.skill,
        "concepts.form": 0.5 * concepts.total("form", 0.5),
        "recent.last": answers.last("form"),
        "recent.few": 0.4 * answers.total("form", 0.6),
        "recent.form": 0.15 * answers.total("form", 0.85),
        "attempts.form": attempts.last("form"),
        "attempts.outcome": attempts.last("above_half"),
        "attempts.any": np.minimum(view.tried, 1),
        "practice.new": 1 - met,
        "practice.since_concept": np.log1p(since_concept) / 3,
        "practice.concepts": np.log1p(view.practised),
        "practice.answers": np.log1p(view.seen),
    }


def _streak_terms(view: Outlook) -> Columns:
    """A free weight for each short run, since tutors often move a student on after a few right."""
    streak = view.concepts.streak("correct")
    none_right = view.concepts.total("correct") == 0
    runs: Columns = {f"concepts.run_{n}": 1.5 * np.maximum(1 - abs(streak - n), 0) for n in _RUNS}
    return runs | {"concepts.none_right": none_right * np.log1p(view.practised)}


def _joint_terms(view: Outlook, norms: Norms, profile: Columns, heard: Echo) -> Columns:
    terms: Columns = {
        f"{_DRIVER_FACTOR[name]}.slope_{name}": profile[f"slope_{name}"]
        * (driver - profile[f"centre_{name}"])
        for name, driver in drivers(view).items()
    }
    information = view.answers.total("information")
    return terms | {
        "ability.telling": view.answers.total("telling") / (information + 3),
        "recent.telling": view.answers.total("telling", 0.9),
        "ability.doubt": (view.ability + view.skill) * norms.difficulty.doubt[view.target],
        "related.margin": heard.margin,
        "related.lasting": heard.lasting,
        "related.fading": heard.fading,
        "related.sequel": heard.sequel,
        "related.traits": affinity(norms.loadings, view),
        "practice.route": heard.shift,
        "practice.follows": heard.follows,
    }


def _record_cues(view: Outlook) -> Columns:
    answers, concepts = view.answers, view.concepts
    right = concepts.total("correct")
    return {
        "ability.rate": (answers.total("correct") + 0.6) / (view.seen + 1),
        "concepts.rate": (right + 0.6) / (view.practised + 1),
        "concepts.wrong": view.practised - right,
        "concepts.streak": concepts.streak("correct"),
        "recent.streak": answers.streak("correct"),
        "recent.rate": answers.total("above_usual", 0.9),
        "recent.trend": answers.total("form", 0.97),
        "practice.repeats": answers.total("repeat", 0.8),
        "practice.since_attempt": view.seen - 1 - view.attempts.last("position", np.nan),
    }


def _context_cues(view: Outlook, ease: Floats, profile: Columns, heard: Echo) -> Columns:
    answers = view.answers
    lately = (answers.total("ease", 0.8) + 0.1 * ease) / (answers.total("one", 0.8) + 0.1)
    cues = {
        "difficulty.answers": profile["answers"],
        "difficulty.rate": profile["rate"],
        "difficulty.variety": profile["variety"],
        "difficulty.discrimination": profile["slope_ability"],
        "difficulty.duration": profile["usual_duration"],
        "difficulty.step": answers.last("ease", np.nan) - ease,
        "difficulty.climb": lately - ease,
        "practice.related": heard.closeness,
    }
    for name, value in circumstances(view).items():
        factor = {"ability": "ability", "last_right": "recent"}.get(name, "practice")
        cues[f"difficulty.usual_{name}"] = profile[f"usual_{name}"]
        cues[f"{factor}.unusual_{name}"] = value - profile[f"usual_{name}"]
    return cues


def _time_cues(view: Outlook, moment: Floats) -> Columns:
    answers = view.answers
    return {
        "practice.duration": answers.last("duration", np.nan),
        "practice.slowness": answers.total("slowness", 0.7),
        "practice.haste": answers.total("haste", 0.9),
        "practice.gap": answers.last("gap", np.nan),
        "practice.pause": moment - answers.last("time", np.nan),
        "practice.concept_pause": moment - view.concepts.last("time", np.nan),
    }
