"""The base of the networks as they were published: `--model NAME:published=true`.

Each is a causal sequence model. Step s holds the s-th answer and the exercise that follows it, and
gives the log-odds of that exercise. None has an ease or a bias towards recent answers.
"""

from torch import Tensor, nn

from .batching import SequenceBatch
from .exercise_encoder import ExerciseTensors, TableSizes
from .network import INIT_STD, BaseNetwork, embedding_table, states_at, weighted_mean


class SequenceNetwork(BaseNetwork):
    """A subclass defines `steps`."""

    in_sequence = True

    def steps(self, batch: SequenceBatch) -> Tensor:
        """The log-odds of each step's target, by row and step."""
        raise NotImplementedError

    def forward(self, batch: SequenceBatch) -> Tensor:
        return self.base + states_at(self.steps(batch), batch.seen)


class ConceptEmbedding(nn.Module):
    """A vector for each concept, or with `by_outcome` for each concept and outcome.

    An exercise with several concepts gets their mean.
    """

    def __init__(
        self, sizes: TableSizes, width: int, by_outcome: bool = False, std: float = INIT_STD
    ) -> None:
        super().__init__()
        self.known, self.kinds = sizes.concepts, 1 + by_outcome
        self.table = embedding_table(self.kinds * self.known, width, std)

    def forward(self, exercises: ExerciseTensors, outcome: Tensor | None = None) -> Tensor:
        rows = self.kinds * exercises.concepts + (0 if outcome is None else outcome[..., None])
        return weighted_mean(self.table(rows.clamp(max=self.kinds * self.known)), exercises.shares)


def a_step_later(values: Tensor) -> Tensor:
    """Moves each step's target to the next step, which holds its answer."""
    return nn.functional.pad(values, (0, 0, 1, -1))
