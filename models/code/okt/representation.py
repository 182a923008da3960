"""Knowledge representation: prompts and programs as vectors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ....records import Exercise, Log
from ....records.arrays import Floats, offsets
from ....retrieval.program_text import without_comments
from ...base import Weights
from .settings import Settings
from .vocabulary import LONGEST, Vocabulary

Tokens = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Space:
    """Latent semantic analysis of which tokens a text has, so habits count as well as topics."""

    rarity: Floats  # of each token
    basis: Floats

    @classmethod
    def learn(cls, texts: Tokens, tokens: int, width: int) -> "Space":
        counts = np.bincount(_presence(texts, np.ones(tokens)).indices, minlength=tokens)
        rarity = np.sqrt(np.log((len(texts) + 1) / (counts + 0.5)))
        rows = _presence(texts, rarity)
        with threadpool_limits(1):
            powers, axes = np.linalg.eigh((rows.T @ rows).toarray() / len(texts))
        kept = np.flatnonzero(powers > 1e-9)[::-1][:width]
        basis = np.zeros((tokens, width), np.float32)
        basis[:, : len(kept)] = axes[:, kept] * np.sqrt(width / max(len(kept), 1) / powers[kept])
        return cls(rarity, basis)

    def __call__(self, texts: Tokens) -> Floats:
        return (_presence(texts, self.rarity) @ self.basis).astype(np.float32)


def _presence(texts: Tokens, rarity: Floats) -> sparse.csr_array:
    """A row of length 1 for each text that has any token."""
    sets = [np.unique(np.array(text, dtype=np.int64)) for text in texts]
    values = [rarity[each] / (np.linalg.norm(rarity[each]) or 1) for each in sets]
    content = np.concatenate([[], *values]), np.concatenate([np.zeros(0, np.int64), *sets])
    starts = offsets([len(each) for each in sets])
    return sparse.csr_array((*content, starts), shape=(len(texts), len(rarity)))


def prompt_of(exercise: Exercise) -> str:
    """The id tells apart exercises that have the same text, or none."""
    return f"{exercise.id}\n{exercise.text}"


def program_of(log: Log, response: int) -> str:
    """Without its comments, which the generator could repeat about another student."""
    return without_comments(log.responses[response][:LONGEST]) if response >= 0 else ""


@dataclass(frozen=True)
class Representation:
    vocabulary: Vocabulary
    prompts: Space
    programs: Space

    @classmethod
    def learn(cls, cohort: Log, settings: Settings) -> "Representation":
        """From the rows alone: a log's list of responses may hold other students' too."""
        programs = sorted({program_of(cohort, code) for code in np.unique(cohort.response)})
        prompts = sorted(prompt_of(cohort.bank[code]) for code in np.unique(cohort.exercise))
        vocabulary = Vocabulary.learn(programs + prompts, settings.vocabulary)
        spaces = (
            Space.learn(vocabulary.encode(texts), len(vocabulary), settings.width)
            for texts in (prompts, programs)
        )
        return cls(vocabulary, *spaces)

    def weights(self) -> Weights:
        spaces = [asdict(self.prompts), asdict(self.programs)]
        return {"vocabulary": self.vocabulary.definition, "spaces": spaces}

    @classmethod
    def restored(cls, weights: Weights) -> "Representation":
        spaces = (Space(**space) for space in weights["spaces"])
        return cls(Vocabulary(weights["vocabulary"]), *spaces)
