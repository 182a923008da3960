"""Predictors behind one interface, and the filter that estimates mastery.

| Where | What |
|---|---|
| `base` | `Predictor`, the interface, and `Stepwise`, a short way to implement it |
| `registry`, `storage` | Creating a predictor by name; the model file |
| `online` | Following one student as their answers arrive |
| `evidence/` | The default predictor |
| `mastery/` | The filter that estimates mastery |
| `facility`, `misconceptions` | What follows from the exercises' annotations |
| `baselines`, `bayesian/`, `logistic/`, `neural/` | The other predictors of right or wrong |
| `choice/`, `score/`, `code/` | Predictors of options, partial credit and programs |

Example:
    >>> from whykt.records import Queries, Target
    >>> from whykt.records.demo import demo_class
    >>> log = demo_class()
    >>> model = create("evidence").fit(log.of_students(range(1, 30)))
    >>> [chance] = model.predict(Queries.after(log.of_students([0]), Target(log.bank[0])))
    >>> bool(0 < chance < 1)
    True
"""

from .base import FACTORS, Predictor, Stepwise
from .mastery.estimate import KnowledgeFilter
from .online import Follower, follow
from .registry import BASELINES, create, names
from .storage import from_bytes, load, save, to_bytes

__all__ = [
    "BASELINES",
    "FACTORS",
    "Follower",
    "KnowledgeFilter",
    "Predictor",
    "Stepwise",
    "create",
    "follow",
    "from_bytes",
    "load",
    "names",
    "save",
    "to_bytes",
]
