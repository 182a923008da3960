"""The hyperparameters of a neural model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NeuralSettings:
    """Each model has its own defaults, in its attribute `settings`.

    Attributes:
        width: The size of embeddings and hidden states.
        heads: The number of attention heads.
        slots: The number of memory slots; in GKT of neighbours, and in HGKT of schemas.
        dropout: The share of units that are dropped in training.
        exercise_ids: Whether exercises have parameters of their own. If not, an exercise is only
            its concepts and its text.
        window: The most answers of a history that are read together in training.
        reach: The same in prediction.
        batch: The most answers in a batch.
        rate: AdamW's learning rate.
        decay: Its weight decay.
        ease_rate: The learning rate of the exercises' eases.
        ease_variance: The variance of the Gaussian prior on an ease, in squared log-odds.
        patience: The number of epochs without progress after which training stops.

    Example:
        >>> from dataclasses import replace
        >>> from whykt.models import create
        >>> model = create("dkt")
        >>> model.settings = replace(model.settings, width=200, exercise_ids=False)
    """

    width: int = 64
    heads: int = 4
    slots: int = 16
    dropout: float = 0.2
    exercise_ids: bool = True
    window: int = 200
    reach: int = 200
    batch: int = 2048
    rate: float = 5e-3
    decay: float = 0.05
    ease_rate: float = 3e-2
    ease_variance: float = 0.5
    patience: int = 3
