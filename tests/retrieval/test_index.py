"""The Chroma index, with the real embedder."""

import numpy as np
import pytest

from whykt.records import Exercise, InputError
from whykt.retrieval import ExerciseIndex
from whykt.retrieval.embedder import Embedder

FRACTIONS = Exercise("1", text="Add the two fractions and simplify.")
ROME = Exercise("2", text="Who was the first emperor of Rome?")


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


@pytest.fixture
def embedded(embedder, home, monkeypatch):
    """The texts that reach the embedder, from an empty index."""
    texts, embed = [], Embedder.embed

    def spy(self, batch):
        texts.extend(batch)
        return embed(embedder if self.name == embedder.name else self, batch)

    monkeypatch.setattr(Embedder, "embed", spy)
    return texts


def test_chinese_is_matched_by_meaning(embedded):
    chinese = Exercise("3", ("分数",), "把两个分数相加并化简。")
    vectors = ExerciseIndex().vectors([chinese, FRACTIONS, ROME])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


def test_the_end_of_a_long_text_counts(embedded):
    preamble = "Consider the tables of the following university database. " * 30
    long = [Exercise(each.id, text=preamble + each.text * 6) for each in (FRACTIONS, ROME)]
    vectors = ExerciseIndex().vectors([*long, FRACTIONS, ROME])
    assert vectors[0] @ vectors[2] > vectors[1] @ vectors[2] + 0.05
    assert vectors[1] @ vectors[3] > vectors[0] @ vectors[3] + 0.05


def test_only_new_words_are_embedded_and_an_edit_is_never_stale(embedded):
    first = ExerciseIndex().vectors([FRACTIONS, Exercise("ids", ("143",))])
    again = ExerciseIndex().vectors([FRACTIONS, Exercise("1", text=ROME.text)])
    assert embedded == [FRACTIONS.text, ROME.text]
    assert np.array_equal(first[0], again[0])
    assert again[0] @ again[1] < 0.5
    assert not first[1].any()


def test_another_embedder_has_its_own_vectors(embedded):
    ours, theirs = (
        index.vectors([ROME]) for index in (ExerciseIndex(), ExerciseIndex("all-MiniLM-L6-v2"))
    )
    assert embedded == [ROME.text] * 2
    assert ours[0] @ theirs[0] < 0.95


def test_an_embedder_retrained_in_its_folder_is_another_one(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"one")
    before = Embedder(str(tmp_path)).identity
    (tmp_path / "model.safetensors").write_bytes(b"another")
    assert Embedder(str(tmp_path)).identity != before


def test_a_damaged_index_is_rebuilt(embedded, home):
    before = ExerciseIndex().vectors([ROME])
    next(home.rglob("chroma.sqlite3")).write_bytes(b"damaged" * 999)
    assert np.array_equal(ExerciseIndex().vectors([ROME]), before)


def test_an_embedder_that_cannot_load_names_a_way_out(home, tmp_path):
    with pytest.raises(InputError, match="--select similar"):
        ExerciseIndex(str(tmp_path)).vectors([ROME])


def test_embedders_of_one_name_share_the_loaded_model():
    assert Embedder()._model is Embedder()._model


def test_a_long_jobs_quicker_vectors_point_the_same_way(embedder):
    texts, model = ["Add the fractions 1/2 and 1/3.", "下图能够一笔画出的有"], embedder
    with model.precision_for(10_000):
        quick = model.embed(texts)
    assert np.sum(quick * model.embed(texts), axis=1) == pytest.approx(1, abs=1e-3)


def test_an_e5_embedder_gets_its_prefix():
    from sentence_transformers import SentenceTransformer

    name = "intfloat/e5-small-v2"
    with_prefix, without = SentenceTransformer(name).encode([f"query: {ROME.text}", ROME.text])
    [ours] = Embedder(name).embed([ROME.text])
    assert ours == pytest.approx(with_prefix, abs=1e-4)
    assert ours != pytest.approx(without, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("intfloat/multilingual-e5-large", "query: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("all-MiniLM-L6-v2", ""),
    ],
)
def test_only_embedders_that_were_trained_with_a_prefix_get_one(name, prefix):
    assert Embedder(name).prefix == prefix
