"""Simulated courses, and three kinds of learner that share no code or formula with whykt.

A learner's state is hidden from every policy. It alone decides when a concept is mastered.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

CONCEPTS, EXERCISES_EACH = 12, 15
A_DAY = 10  # exercises
REPEAT = 0.5  # what an exercise teaches once it has been met, as a share of the first time
_START = 1_700_000_000


def moment(step):
    """Epoch seconds of a learner's answer: a session a day, three minutes an exercise."""
    return _START + step // A_DAY * 86_400 + step % A_DAY * 180


class Syllabus:
    """In textbook order: prerequisites first, and easy to hard within a concept.

    A concept has up to two prerequisites. A quarter of its exercises also call on one of them.
    """

    def __init__(self, random):
        self.needs = [
            random.choice(c, min(c, random.integers(3)), replace=False) for c in range(CONCEPTS)
        ]
        self.main = np.repeat(np.arange(CONCEPTS), EXERCISES_EACH)
        self.hardness = np.sort(random.normal(size=(CONCEPTS, EXERCISES_EACH))).ravel()
        self.uses = [
            [c, random.choice(self.needs[c])]
            if len(self.needs[c]) and random.random() < 0.25
            else [c]
            for c in self.main
        ]
        self.pace = random.uniform(0.5, 1.5, CONCEPTS)  # how quickly each concept is learnt

    def exercises(self):
        concepts = [";".join(f"c{c:02}" for c in used) for used in self.uses]
        return pd.DataFrame({"exercise": map(str, range(len(concepts))), "concepts": concepts})

    def links(self):
        pairs = [(f"c{p:02}", f"c{c:02}") for c, needs in enumerate(self.needs) for p in needs]
        return pd.DataFrame(pairs, columns=["from", "to"])


class Learner:
    def __init__(self, syllabus, random):
        self.syllabus, self.random, self.step = syllabus, random, 0
        self.met = np.zeros(len(syllabus.main), bool)

    def attempt(self, exercise):
        """Answer, learn from it, and let time pass."""
        used = self.syllabus.uses[exercise]
        chance = self.chance(exercise, used)
        correct = bool(self.random.random() < chance)
        dose = self.syllabus.pace[used] * (REPEAT if self.met[exercise] else 1)
        self.learn(used, dose, chance, correct)
        self.met[exercise] = True
        self.step += 1
        return correct


class Stepwise(Learner):
    """Knows a concept or doesn't, guesses and slips, and rarely learns ahead of a prerequisite."""

    def __init__(self, syllabus, random):
        super().__init__(syllabus, random)
        self.known, head_start = np.zeros(CONCEPTS, bool), random.uniform(0.2, 0.7)
        for concept in range(CONCEPTS):
            self.known[concept] = random.random() < head_start * self._ready(concept)

    def _ready(self, concept):
        return 1 if self.known[self.syllabus.needs[concept]].all() else 0.2

    def chance(self, exercise, used):
        hardness = expit(self.syllabus.hardness[exercise])
        slip, guess = 0.2 * hardness, 0.1 + 0.2 * (1 - hardness)
        return 1 - slip if self.known[used].all() else guess

    def learn(self, used, dose, chance, correct):
        ready = np.array([self._ready(concept) for concept in used])
        self.known[used] |= self.random.random(len(used)) < 0.2 * dose * ready

    def mastered(self):
        return self.known


class Gradual(Learner):
    """Skill grows most on exercises near its level, and fades overnight. Links don't matter."""

    def __init__(self, syllabus, random):
        super().__init__(syllabus, random)
        self.start = random.normal(0, 0.6) + random.normal(0, 1, CONCEPTS)
        self.gained = np.zeros(CONCEPTS)

    def chance(self, exercise, used):
        return expit((self.start + self.gained)[used].mean() - self.syllabus.hardness[exercise])

    def learn(self, used, dose, chance, correct):
        stretch = np.exp(-(((chance - 0.6) / 0.25) ** 2) / 2)
        self.gained[used] += 0.5 * dose * stretch / len(used) ** 0.5
        if self.step % A_DAY == A_DAY - 1:
            self.gained *= 0.99

    def mastered(self):
        """An 80% chance on an exercise of average difficulty."""
        return expit(self.start + self.gained) >= 0.8


class Retentive(Learner):
    """Each practice leaves a trace that fades by a power law, and a success leaves a deeper one.

    Weak prerequisites make every trace shallower. Questions have four options to guess from.
    """

    def __init__(self, syllabus, random):
        super().__init__(syllabus, random)
        self.lasting = random.gamma(1.5, random.uniform(0.4, 1.2), CONCEPTS)
        self.traces = np.empty((0, 3))  # concept, depth, step

    def recall(self, hardness=0):
        concept, depth, step = self.traces.T
        faded = depth * (1 + (self.step - step) / A_DAY) ** -0.2
        strength = self.lasting + np.bincount(concept.astype(int), faded, CONCEPTS)
        return 1 - np.exp(-strength * np.exp(-hardness / 2) / 2)

    def chance(self, exercise, used):
        return 0.25 + 0.75 * self.recall(self.syllabus.hardness[exercise])[used].min()

    def learn(self, used, dose, chance, correct):
        recall = self.recall()
        footing = np.array([recall[self.syllabus.needs[c]].min(initial=1) for c in used])
        depth = dose * (0.8 if correct else 0.4) * (0.4 + 0.6 * footing)
        self.traces = np.vstack([self.traces, np.c_[used, depth, [self.step] * len(used)]])

    def mastered(self):
        return self.recall() >= 0.8


KINDS = {"stepwise": Stepwise, "gradual": Gradual, "retentive": Retentive}


def earlier_class(syllabus, kind, random, students=40, answers=60):
    """A log of other learners of the kind, who practised at random."""
    rows = []
    for student in range(students):
        learner = kind(syllabus, random)
        for step, exercise in enumerate(random.permutation(len(syllabus.main))[:answers]):
            rows.append((f"s{student}", str(exercise), learner.attempt(exercise), moment(step)))
    log = pd.DataFrame(rows, columns=["student", "exercise", "correct", "time"])
    return log.assign(time=pd.to_datetime(log["time"], unit="s"))
