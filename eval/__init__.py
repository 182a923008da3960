"""Evaluation: split the students, fit on some, predict the others' answers, and score that.

| Step | File |
|---|---|
| Say what to try | `experiment.py` |
| Split | `split.py` |
| Fit and predict | `runner.py` |
| Score | `predictions.py`, `statistics.py` |

`evaluation.py`, `comparing.py`, `fitting.py` and `replaying.py` take those steps for the commands.
`explanations.py`, `study.py` and `ratings.py` judge explanations, and not predictions.
"""

from .comparing import compare
from .comparison import Comparison
from .evaluation import Evaluation, evaluate
from .fitting import Fit, fit
from .replaying import replay
from .split import Design

__all__ = ["Comparison", "Design", "Evaluation", "Fit", "compare", "evaluate", "fit", "replay"]
