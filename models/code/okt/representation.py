"""Knowledge representation: prompts and programs as tokens, and as vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from ....records import Exercise, Log
from ....retrieval.program_text import without_comments
from ....utils.arrays import Floats, offsets
from ...base import Weights
from .settings import Settings

Tokens = Sequence[Sequence[int]]  # of each of some texts

END = 0  # the token that ends a program
MAX_CHARACTERS = 20_000  # characters of a text that are read
_PIECES = r"[^\n\t]{1,80}\n?\t{0,16}|\s"  # a token is at most a line, and the next one's indent


def normalise_whitespace(code: str) -> str:
    """No blank lines or trailing space, and a tab for each level of indentation."""
    widths, lines = [0], []
    for line in code[:MAX_CHARACTERS].split("\n"):
        if content := line.strip():
            width = len(line[: line.index(content)].expandtabs(4))
            while width < widths[-1]:
                widths.pop()
            if width > widths[-1]:
                widths.append(width)
            lines.append("\t" * (len(widths) - 1) + content)
    return "\n".join(lines).encode(errors="replace").decode()


class CodeTokenizer:
    """Byte-pair encoding learnt from a cohort's code, in which a common line is one token.

    GPT-2's own tokenizer takes four times as many tokens, many of them for white space.

    Args:
        definition: The tokenizer as JSON, in the format of the `tokenizers` library.
    """

    def __init__(self, definition: str) -> None:
        self.definition = definition
        try:
            self._tokenizer = Tokenizer.from_str(definition)
        except Exception as error:  # the library has no class of its own
            raise ValueError("not a vocabulary") from error
        self._tokenizer.encode_special_tokens = True  # so no text can spell END

    @classmethod
    def fit(cls, texts: Iterable[str], size: int) -> "CodeTokenizer":
        """Learn at most `size` tokens from `texts`."""
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_PIECES), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            show_progress=False,
            special_tokens=["<|endoftext|>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        )
        tokenizer.train_from_iterator(map(normalise_whitespace, texts), trainer)
        return cls(tokenizer.to_str())

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """The tokens of each of `texts`, after `normalise_whitespace`."""
        return [self._tokenizer.encode(normalise_whitespace(text)).ids for text in texts]

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of `tokens`."""
        return self._tokenizer.decode(list(tokens))


@dataclass(frozen=True)
class LSAProjection:
    """Latent semantic analysis of which tokens a text has, so that style counts as well as topic.

    Attributes:
        rarity: The square root of each token's inverse document frequency.
        basis: Tokens by components, scaled to whiten them.
    """

    rarity: Floats
    basis: Floats

    @classmethod
    def fit(cls, texts: Tokens, tokens: int, width: int) -> "LSAProjection":
        """Find `width` components of `texts`, whose vocabulary has this number of `tokens`."""
        counts = np.bincount(_presence(texts, np.ones(tokens)).indices, minlength=tokens)
        rarity = np.sqrt(np.log((len(texts) + 1) / (counts + 0.5)))
        rows = _presence(texts, rarity)
        with threadpool_limits(1):
            eigenvalues, axes = np.linalg.eigh((rows.T @ rows).toarray() / len(texts))
        kept = np.flatnonzero(eigenvalues > 1e-9)[::-1][:width]
        basis = np.zeros((tokens, width), np.float32)
        basis[:, : len(kept)] = axes[:, kept] * np.sqrt(
            width / max(len(kept), 1) / eigenvalues[kept]
        )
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
    """The text of `exercise`, after its id, which tells apart those with the same text or none."""
    return f"{exercise.id}\n{exercise.text}"


def program_of(log: Log, response: int) -> str:
    """The program with the code `response`, without comments, which the generator could repeat."""
    return without_comments(log.responses[response][:MAX_CHARACTERS]) if response >= 0 else ""


@dataclass(frozen=True)
class TextRepresentation:
    """The tokenizer, and the projections of prompts and of programs."""

    tokenizer: CodeTokenizer
    prompts: LSAProjection
    programs: LSAProjection

    @classmethod
    def fit(cls, cohort: Log, settings: Settings) -> "TextRepresentation":
        """From the rows of `cohort` alone: its list of responses may hold other students' too."""
        programs = sorted({program_of(cohort, code) for code in np.unique(cohort.response)})
        prompts = sorted(prompt_of(cohort.bank[code]) for code in np.unique(cohort.exercise))
        tokenizer = CodeTokenizer.fit(programs + prompts, settings.vocabulary)
        spaces = (
            LSAProjection.fit(tokenizer.encode(texts), len(tokenizer), settings.width)
            for texts in (prompts, programs)
        )
        return cls(tokenizer, *spaces)

    def weights(self) -> Weights:
        """All three, for the model file."""
        spaces = [asdict(self.prompts), asdict(self.programs)]
        return {"vocabulary": self.tokenizer.definition, "spaces": spaces}

    @classmethod
    def from_weights(cls, weights: Weights) -> "TextRepresentation":
        """The inverse of `weights()`."""
        spaces = (LSAProjection(**space) for space in weights["spaces"])
        return cls(CodeTokenizer(weights["vocabulary"]), *spaces)
