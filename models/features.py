"""The evidence about each query, as numbers named `factor.what`.

Terms add up to log-odds, each with a weight. Cues are only for the trees, which see both.
"""

import numpy as np

from ..records.arrays import Floats
from .norms import Norms
from .partners import Echo, echo
from .profiles import circumstances, drivers
from .seasons import seasons
from .trail import Trail
from .traits import affinity

Columns = dict[str, Floats]

_DRIVER_FACTOR = {"ability": "ability", "skill": "concepts", "last": "recent", "lately": "recent"}
_RUNS = (-2, -1, 1, 2, 3, 4)  # right answers in a row on a concept; negative for wrong ones
_HASTY_SECONDS = 9
_LONG_AGO = 500  # answers since a concept that has never been met


def features(trail: Trail, norms: Norms) -> tuple[Columns, Columns]:
    """The terms and the cues."""
    profile = {name: table[trail.target] for name, table in norms.profiles.items()}
    heard = echo(norms.partners, trail)
    terms = (
        _exercise_terms(trail, norms, profile)
        | _student_terms(trail)
        | _streak_terms(trail)
        | _joint_terms(trail, norms, profile, heard)
    )
    ease = trail.typical + norms.difficulty.exercise[trail.target]
    cues = _record_cues(trail) | _context_cues(trail, ease, profile, heard)
    return terms, cues | _time_cues(trail, norms)


def _exercise_terms(trail: Trail, norms: Norms, profile: Columns) -> Columns:
    difficulty = norms.difficulty
    own = difficulty.exercise[trail.target]
    week, month, season = seasons(norms.calendar, trail, 3, 14, 60)
    return {
        "base.shift": np.ones(len(own)),
        "difficulty.ease": trail.typical - difficulty.base + own,
        "difficulty.concepts": trail.typical - difficulty.base,
        "difficulty.doubt": own * difficulty.doubt[trail.target],
        "difficulty.slowness": profile["slowness"] * difficulty.doubt[trail.target],
        "difficulty.correction": profile["correction"],
        "difficulty.near": profile["near_ease"],
        "difficulty.far": profile["far_ease"],
        "difficulty.week": week,
        "difficulty.month": month,
        "difficulty.season": season,
    }


def _student_terms(trail: Trail) -> Columns:
    answers, concepts, attempts = trail.answers, trail.concepts, trail.attempts
    first_of_concept = np.bincount(concepts.row, concepts.previous < 0, len(trail.ones)) > 0
    on_new = answers.total(first_of_concept * trail.surprise, 0.97)
    return {
        "ability.level": trail.ability,
        "ability.on_new": (trail.practised == 0) * on_new / 3,
        "concepts.skill": trail.skill,
        "concepts.form": 0.5 * concepts.total(trail.form, 0.5),
        "recent.last": answers.last(trail.form),
        "recent.few": 0.4 * answers.total(trail.form, 0.6),
        "recent.form": 0.15 * answers.total(trail.form, 0.85),
        "attempts.form": attempts.last(trail.form),
        "attempts.outcome": attempts.last(trail.correct - 0.5),
        "attempts.any": np.minimum(trail.tried, 1),
        "practice.new": concepts.last(0 * trail.ones, 1.0),
        "practice.since_concept": np.log1p(concepts.since(answers, _LONG_AGO)) / 3,
        "practice.concepts": np.log1p(trail.practised),
        "practice.answers": np.log1p(trail.queries.seen),
    }


def _streak_terms(trail: Trail) -> Columns:
    """A free weight for each short run, since tutors often move a student on after a few right."""
    streak = trail.concepts.streak(trail.correct)
    none_right = trail.concepts.total(trail.correct) == 0
    runs: Columns = {f"concepts.run_{n}": 1.5 * np.maximum(1 - abs(streak - n), 0) for n in _RUNS}
    return runs | {"concepts.none_right": none_right * np.log1p(trail.practised)}


def _joint_terms(trail: Trail, norms: Norms, profile: Columns, heard: Echo) -> Columns:
    terms: Columns = {
        f"{_DRIVER_FACTOR[name]}.slope_{name}": profile[f"slope_{name}"]
        * (driver - profile[f"centre_{name}"])
        for name, driver in drivers(trail).items()
    }
    # An exercise that tells students apart says more about them than the filter allowed.
    telling = trail.surprise * norms.profiles["slope_ability"][trail.slot]
    information = trail.answers.total(trail.information)
    return terms | {
        "ability.telling": trail.answers.total(telling) / (information + 3),
        "recent.telling": trail.answers.total(telling, 0.9),
        "ability.doubt": (trail.ability + trail.skill) * norms.difficulty.doubt[trail.target],
        "related.margin": heard.margin,
        "related.lasting": heard.lasting,
        "related.fading": heard.fading,
        "related.sequel": heard.sequel,
        "related.traits": affinity(norms.loadings, trail),
        "practice.route": heard.shift,
        "practice.follows": heard.follows,
    }


def _record_cues(trail: Trail) -> Columns:
    answers, concepts, correct = trail.answers, trail.concepts, trail.correct
    right = concepts.total(correct)
    return {
        "ability.rate": (answers.total(correct) + 0.6) / (trail.queries.seen + 1),
        "concepts.rate": (right + 0.6) / (trail.practised + 1),
        "concepts.wrong": trail.practised - right,
        "concepts.streak": concepts.streak(correct),
        "recent.streak": answers.streak(correct),
        "recent.rate": answers.total(correct - 0.7, 0.9),
        "recent.trend": answers.total(trail.form, 0.97),
        "practice.repeats": answers.total((trail.attempts.previous >= 0).astype(float), 0.8),
        "practice.since_attempt": trail.attempts.since(answers, np.nan),
    }


def _context_cues(trail: Trail, ease: Floats, profile: Columns, heard: Echo) -> Columns:
    answers = trail.answers
    lately = (answers.total(trail.ease, 0.8) + 0.1 * ease) / (answers.total(trail.ones, 0.8) + 0.1)
    cues = {
        "difficulty.answers": profile["answers"],
        "difficulty.rate": profile["rate"],
        "difficulty.variety": profile["variety"],
        "difficulty.discrimination": profile["slope_ability"],
        "difficulty.duration": profile["usual_duration"],
        "difficulty.step": answers.last(trail.ease, np.nan) - ease,
        "difficulty.climb": lately - ease,
        "practice.related": heard.closeness,
    }
    for name, value in circumstances(trail).items():
        factor = {"ability": "ability", "last_right": "recent"}.get(name, "practice")
        cues[f"difficulty.usual_{name}"] = profile[f"usual_{name}"]
        cues[f"{factor}.unusual_{name}"] = value - profile[f"usual_{name}"]
    return cues


def _time_cues(trail: Trail, norms: Norms) -> Columns:
    log, answers, now = trail.log, trail.answers, trail.now
    slowness = np.nan_to_num(
        np.log1p(trail.duration) - norms.profiles["usual_duration"][trail.slot]
    )
    time = log.time if log.clock != "order" else np.nan * trail.ones
    gap = time - np.append(time, np.nan)[answers.previous]
    hasty = (np.fmin(gap, trail.duration) < _HASTY_SECONDS).astype(float)
    return {
        "practice.duration": answers.last(trail.duration, np.nan),
        "practice.slowness": answers.total(slowness, 0.7),
        "practice.haste": answers.total(hasty, 0.9),
        "practice.gap": answers.last(gap, np.nan),
        "practice.pause": now - answers.last(time, np.nan),
        "practice.concept_pause": now - trail.concepts.last(time, np.nan),
    }
