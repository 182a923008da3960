"""Gradient-boosted trees for what the logistic regression leaves unexplained."""

from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import WhyktError
from ...utils.arrays import Floats
from ..running_statistics import Columns
from .training_set import TrainingSet

if TYPE_CHECKING:
    from lightgbm import Booster

_MIN_GAIN = 1e-4  # in log loss, for early stopping
_PATIENCE = 2.0  # in trees, times the learning rate
_SETTINGS: dict[str, Any] = {
    "objective": "binary",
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
# With few examples, thresholds are drawn at random, which keeps the trees from fitting noise. With
# many, fewer trees with larger steps do as well.
_MANY_EXAMPLES = 170_000
_WITH_FEW = {"extra_trees": True, "learning_rate": 0.1, "num_iterations": 150}
_WITH_MANY = {"learning_rate": 0.2, "num_iterations": 70}


class BoostedTrees:
    """A fitted LightGBM model.

    Args:
        names: The features that it reads, in order.
        text: The model in LightGBM's text form.
    """

    def __init__(self, names: list[str], text: str) -> None:
        self.names, self.text = names, text

    @classmethod
    def fit(cls, examples: TrainingSet, offset: Floats, seed: int) -> "BoostedTrees | None":
        """Grow trees for as long as they lower the log loss of the validation examples.

        Args:
            examples: The training set.
            offset: The logistic regression's log-odds for each example.
            seed: LightGBM's seed.

        Returns:
            None if no number of trees does better than `offset` alone.
        """
        lightgbm = _import_lightgbm()
        columns = examples.terms | examples.tree_features
        names, correct, held_out = list(columns), examples.correct, examples.validation
        matrix = _matrix(columns, names)
        fitted, weight = ~held_out, examples.weight
        training = lightgbm.Dataset(
            matrix[fitted], correct[fitted], weight=weight[fitted], init_score=offset[fitted]
        )
        validation = training.create_valid(
            matrix[held_out], correct[held_out], weight[held_out], init_score=offset[held_out]
        )
        settings = _SETTINGS | (_WITH_MANY if len(correct) >= _MANY_EXAMPLES else _WITH_FEW)
        trees, patience = (
            settings.pop("num_iterations"),
            round(_PATIENCE / settings["learning_rate"]),
        )
        stop = lightgbm.early_stopping(patience, verbose=False, min_delta=_MIN_GAIN)
        settings["seed"] = seed % 2**31
        booster = lightgbm.train(settings, training, trees, [validation], callbacks=[stop])
        losses = np.logaddexp(0, (1 - 2 * correct[held_out]) * offset[held_out])
        loss_without_trees = np.average(losses, weights=weight[held_out])
        if booster.best_score["valid_0"]["binary_logloss"] > loss_without_trees - _MIN_GAIN:
            return None
        return cls(names, booster.model_to_string())

    def log_odds(self, columns: Columns) -> Floats:
        """What the trees add to each query's log-odds, given its features in `columns`."""
        return self._predict(columns, raw_score=True)

    def contributions(self, columns: Columns) -> Columns:
        """Each feature's exact Shapley value, and the trees' mean. They sum to `log_odds`."""
        values = self._predict(columns, pred_contrib=True)
        return dict(zip([*self.names, "base.trees"], values.T, strict=True))

    def _predict(self, columns: Columns, **options: Any) -> Floats:
        matrix = _matrix(columns, self.names)
        return np.asarray(self._booster.predict(matrix, num_threads=1, **options))

    @cached_property
    def _booster(self) -> "Booster":
        lightgbm = _import_lightgbm()
        with threadpool_limits(1):
            return lightgbm.Booster(model_str=self.text)


def _import_lightgbm() -> ModuleType:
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
    """A row for each query. A feature that an older model has, and whykt no longer, is missing."""
    matrix = np.empty((len(names), np.size(columns["base.shift"])), np.float32)
    for row, name in enumerate(names):
        matrix[row] = columns.get(name, np.nan)
    return matrix.T
