"""How often the report flags what isn't there, and finds what is, in simulated classes.

python tests/benchmarks/report_flags.py [CLASSES]
"""

import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
import classes
from classes import labels, practice, reviewed, simulated

COUNT = int(sys.argv[1]) if sys.argv[1:] else 200
SHAPES = {
    "30 students, 1 quiz of 10": {"quizzes": 1},
    "30, 3 of 10": {},
    "26, 2 of 6, easy, partial credit": {
        "students": 26,
        "quizzes": 2,
        "questions": 6,
        "ease": 2.5,
        "marks": 4,
    },
    "8, 3 of 10": {"students": 8},
    "200, 6 of 10": {"students": 200, "quizzes": 6},
}
SIGNALS = {
    "stuck_student": lambda found: "s0" in [each.student for each in found.stuck],
    "slipping_student": lambda found: "s0" in [each.student for each in found.slipping],
    "shared_gap": lambda found: any("B" in [g.topic, *g.also] for g in found.groups),
    "hard_topic": lambda found: any(t.reteach and t.topic == "C" for t in found.topics),
    "wrong_key": lambda found: any(e.wrong_key and e.exercise == "q4" for e in found.exercises),
}


def rates(make):
    found = pd.DataFrame(labels(reviewed(make(seed))) for seed in range(COUNT))
    return found.assign(any=found.any(axis=1)).mean()


print("Identical students: the share of classes with a flag")
rows = {name: rates(lambda s, shape=shape: simulated(s, **shape)) for name, shape in SHAPES.items()}
print(pd.DataFrame(rows).T.round(3).to_string())

print("\nStudents who differ, with nobody slipping and no faulty exercise")
rows = {"30, 3 of 10": rates(lambda s: simulated(s, spread=1)), "600 practising": rates(practice)}
print(pd.DataFrame(rows).T[["slipping", "improving", "wrong key", "no improvement"]].to_string())

print("\nPlanted among students who differ, on 3 quizzes of 10: the share found")
for name, finds in SIGNALS.items():
    plant = getattr(classes, name)
    shares = [
        sum(finds(reviewed(simulated(s, size, spread=1, plant=plant))) for s in range(COUNT))
        / COUNT
        for size in (30, 100)
    ]
    print(f"{name}: {shares[0]:.2f} of 30 students, {shares[1]:.2f} of 100")
for size in (600, 2000):
    results = (reviewed(practice(seed, size, dud=3)).exercises[3] for seed in range(COUNT))
    print(f"no improvement: {sum(each.no_improvement for each in results) / COUNT:.2f} of {size}")
