"""The hyperparameters of a neural model."""

from dataclasses import dataclass

from ...utils.errors import InputError, whole_number

_MOST = {"width": 4096, "heads": 64, "slots": 4096, "window": 10_000, "reach": 10_000}
_MOST |= {"batch": 1_000_000, "patience": 1000}


@dataclass(frozen=True)
class NeuralSettings:
    """Each model has its own defaults, in its attribute `settings`.

    Attributes:
        published: Use the published architecture and inputs, and not whykt's variant.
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
    published: bool = False

    def __post_init__(self) -> None:
        for name, most in _MOST.items():
            whole_number(name, getattr(self, name), least=1, most=most)
        if not 0 <= self.dropout < 1 or self.decay < 0:
            raise InputError("dropout is at least 0 and below 1, and decay at least 0.")
        if min(self.rate, self.ease_rate, self.ease_variance) <= 0:
            raise InputError("rate, ease_rate and ease_variance must be above 0.")
