"""Boosted trees for what the weighted terms leave unexplained."""

from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import WhyktError
from ...records.arrays import Floats
from .feature_inputs import Columns
from .training_set import Examples

if TYPE_CHECKING:
    from lightgbm import Booster

_ROUNDS, _PATIENCE, _LEAST_GAIN = 150, 20, 1e-4
_SPLIT_GAIN = 300
_SETTINGS: dict[str, Any] = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 40,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.4,
    "lambda_l2": 100,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    # One thread gives the same bytes anywhere, and never spins on a busy core.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Trees:
    """A LightGBM model in its text form, over the columns `names`."""

    def __init__(self, names: list[str], text: str) -> None:
        self.names, self.text = names, text

    @classmethod
    def fit(cls, examples: Examples, offset: Floats, students: int, seed: int) -> "Trees | None":
        """Grow trees for as long as they help the `held` rows; None if they never do."""
        lightgbm = _lightgbm()
        columns, correct, held = examples.terms | examples.cues, examples.correct, examples.held
        names = list(columns)
        matrix = _matrix(columns, names)
        taught = lightgbm.Dataset(matrix[~held], correct[~held], init_score=offset[~held])
        tested = taught.create_valid(matrix[held], correct[held], init_score=offset[held])
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=_LEAST_GAIN)
        # The fewer students there are to vouch for a split, the more it must gain.
        settings = _SETTINGS | {"min_gain_to_split": _SPLIT_GAIN / students, "seed": seed % 2**31}
        booster = lightgbm.train(settings, taught, _ROUNDS, [tested], callbacks=[stop])
        without = np.logaddexp(0, (1 - 2 * correct[held]) * offset[held]).mean()
        if booster.best_score["valid_0"]["binary_logloss"] > without - _LEAST_GAIN:
            return None
        return cls(names, booster.model_to_string())

    def log_odds(self, columns: Columns) -> Floats:
        return self._predict(columns, raw_score=True)

    def contributions(self, columns: Columns) -> Columns:
        """Exact Shapley values, which sum to `log_odds`."""
        values = self._predict(columns, pred_contrib=True)
        return dict(zip([*self.names, "base.trees"], values.T, strict=True))

    def _predict(self, columns: Columns, **kind: Any) -> Floats:
        matrix = _matrix(columns, self.names)
        return np.asarray(self._booster.predict(matrix, num_threads=1, **kind))

    @cached_property
    def _booster(self) -> "Booster":
        lightgbm = _lightgbm()
        with threadpool_limits(1):
            return lightgbm.Booster(model_str=self.text)


def _lightgbm() -> ModuleType:
    """Imported late, since a small class needs no trees."""
    try:
        import lightgbm
    except OSError as error:
        raise WhyktError(
            f"LightGBM can't be loaded: {str(error).splitlines()[0]} It needs the OpenMP library. "
            "On a Mac, run `brew install libomp`; on Debian or Ubuntu, install libgomp1."
        ) from error
    return lightgbm


def _matrix(columns: Columns, names: list[str]) -> Floats:
    return np.array([columns[name] for name in names], np.float32).reshape(len(names), -1).T
