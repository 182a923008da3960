"""Programs as tokens. GPT-2's own take four times as many, many for white space."""

from collections.abc import Iterable, Sequence

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

END = 0  # the token that ends a program
LONGEST = 20_000  # characters of a text that are read
_PIECES = r"[^\n\t]{1,80}\n?\t{0,16}|\s"  # a token is at most a line, and the next one's indent


def tidy(code: str) -> str:
    """No blank lines or trailing space, and a tab for each level of indentation."""
    widths, lines = [0], []
    for line in code[:LONGEST].split("\n"):
        if content := line.strip():
            width = len(line[: line.index(content)].expandtabs(4))
            while width < widths[-1]:
                widths.pop()
            if width > widths[-1]:
                widths.append(width)
            lines.append("\t" * (len(widths) - 1) + content)
    return "\n".join(lines).encode(errors="replace").decode()


class Vocabulary:
    """Byte-pair encoding: any text can be written, and what students often write is short."""

    def __init__(self, definition: str) -> None:
        self.definition = definition
        try:
            self._tokenizer = Tokenizer.from_str(definition)
        except Exception as error:  # the library has no class of its own
            raise ValueError("not a vocabulary") from error
        self._tokenizer.encode_special_tokens = True  # so no text can spell END

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> "Vocabulary":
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
        tokenizer.train_from_iterator(map(tidy, texts), trainer)
        return cls(tokenizer.to_str())

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        return [self._tokenizer.encode(tidy(text)).ids for text in texts]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens))
