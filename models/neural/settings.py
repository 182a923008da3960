"""What can be set about a neural model, and the sizes that its cohort decides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    width: int = 64  # of embeddings and hidden states
    heads: int = 4  # of attention
    slots: int = 16  # of a memory
    dropout: float = 0.2
    exercise_ids: bool = True  # without them, an exercise is its concepts and its text
    window: int = 200  # the longest stretch of a history in training
    reach: int = 200  # and in prediction
    batch: int = 2048  # answers, at most
    rate: float = 5e-3
    decay: float = 0.05  # of the weights
    ease_rate: float = 3e-2
    ease_variance: float = 0.5  # of the prior on an exercise's own log-odds
    patience: int = 3  # epochs


@dataclass(frozen=True)
class Sizes:
    """How many of each the cohort had. Each count is also the slot of all that it didn't have."""

    exercises: int
    common: int  # exercises answered often enough for a vector of their own
    concepts: int
    text: int  # the length of a text's vector
