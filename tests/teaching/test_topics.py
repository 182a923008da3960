"""Topic suggestions and tag checks, on banks and classes whose topics are planted."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from whykt.records import Bank, Exercise, read_log
from whykt.retrieval.embedder import Embedder
from whykt.retrieval.index import vector_source
from whykt.teaching.annotation import topics
from whykt.teaching.annotation.tag_checks import Misfit, TagFindings, check_tags
from whykt.teaching.annotation.topics import suggest_topics

ENGLISH = {
    "Right triangle": [
        "Find the hypotenuse of a right triangle with legs 3 and 4.",
        "A right triangle has hypotenuse 13; find its other leg.",
        "Which angle of a right triangle faces the hypotenuse?",
        "Is a shape with legs 6, 8 and hypotenuse 10 a right triangle?",
        "Find the area of the right triangle with legs 5 and 12.",
    ],
    "Photosynthesis": [
        "Which gas do plants release in photosynthesis?",
        "Why do plants need light for photosynthesis?",
        "Which pigment in leaves absorbs light during photosynthesis?",
        "Where in leaves does photosynthesis happen?",
        "What sugar do plants make by photosynthesis from light?",
    ],
    "Roman empire": [
        "Who was first emperor of the Roman empire?",
        "When did the Roman empire fall, under which emperor?",
        "Which emperor split the Roman empire?",
        "What city was capital of the Roman empire?",
        "Which emperor made the Roman empire Christian?",
    ],
}
CHINESE = {
    "三角形": ["求三角形的面积。", "等边三角形有几条边？", "画出三角形的高。", "直角三角形的面积"],
    "光合作用": ["光合作用的产物", "植物靠光合作用生长", "叶片进行光合作用吗？", "植物的光合作用"],
}


def bag_of_characters(texts):
    vectors = np.zeros((len(texts), 256), np.float32)
    for vector, text in zip(vectors, map(str.lower, texts), strict=True):
        size = 4 if text.isascii() else 1
        for start in range(max(1, len(text) - size + 1)):
            vector[zlib.crc32(text[start : start + size].encode()) % 256] += 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def embedded():
    """The texts asked for, which get vectors that need no model."""
    asked = []

    def source(_, texts):
        asked.extend(texts)
        return dict(zip(texts, bag_of_characters(texts), strict=True))

    token = vector_source.set(source)
    yield asked
    vector_source.reset(token)


def bank_alone(exercises):
    log = read_log(pd.DataFrame({"student": ["s"], "exercise": "e", "correct": 1}))
    return replace(log.of_students(np.zeros(0, int)), bank=Bank(exercises))


def written(subjects, tags=None):
    texts = [text for each in subjects.values() for text in each]
    return [Exercise(f"q{n}", (tags or {}).get(n, ()), text) for n, text in enumerate(texts)]


def answers(spread, seed=0, students=300, days=None):
    """Exercise n of 15 needs skill n // 5, which varies about a student's ability by `spread`."""
    random = np.random.default_rng(seed)
    skills = spread * random.normal(size=(students, 3)).repeat(5, axis=1)
    chance = expit(random.normal(size=(students, 1)) + skills + random.normal(0, 0.7, 15))
    student, number = np.indices(chance.shape).reshape(2, -1)
    frame = pd.DataFrame({"student": student, "exercise": [f"q{n}" for n in number]})
    frame["correct"] = random.binomial(1, chance).ravel()
    if days:
        frame["time"] = pd.to_datetime(1.7e9 + 86400 * days(number) + 60 * number, unit="s")
    return frame


def with_details(frame, exercises):
    log, by_id = read_log(frame), {each.id: each for each in exercises}
    return replace(log, bank=Bank(by_id.get(each.id, each) for each in log.bank))


def groups(suggested):
    names = {name for (name,) in suggested.values()}
    return sorted(sorted(int(e[1:]) for e in suggested if suggested[e] == [n]) for n in names)


PLANTED = [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11, 12, 13, 14]]


@pytest.mark.parametrize("subjects", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_texts_are_grouped_and_named_by_their_key_phrase(subjects):
    expected = [[name] for name, texts in subjects.items() for _ in texts]
    assert list(suggest_topics(bank_alone(written(subjects))).values()) == expected


def test_answers_alone_find_the_skills_without_an_embedder(embedded):
    suggested = suggest_topics(read_log(answers(spread=1.5)))
    assert groups(suggested) == PLANTED
    assert {name for (name,) in suggested.values()} == {"Topic 1", "Topic 2", "Topic 3"}
    assert not embedded


@pytest.mark.parametrize("students", [1, 3, 30, 1000])
def test_one_ability_is_no_topic_even_if_it_is_tested_on_several_days(students):
    frame = answers(spread=0, students=students, days=lambda number: number // 5)
    assert suggest_topics(read_log(frame)) == {}


def test_sessions_that_mix_topics_are_ignored():
    frame = answers(spread=1.5, days=lambda number: number % 5)
    assert groups(suggest_topics(read_log(frame))) == PLANTED


def test_a_session_places_an_exercise_that_has_no_text():
    exercises = [replace(e, text="") if e.id == "q7" else e for e in written(ENGLISH)]
    timed, untimed = answers(spread=0, days=lambda number: number // 5), answers(spread=0)
    assert suggest_topics(with_details(timed, exercises))["q7"] == ["Photosynthesis"]
    assert "q7" not in suggest_topics(with_details(untimed, exercises))


@pytest.mark.parametrize("text", ["", "The same words", "Question {}"])
@pytest.mark.parametrize("size", [0, 1, 12])
def test_a_bank_with_no_evidence_gets_nothing(text, size, embedded):
    log = bank_alone(Exercise(f"q{n}", text=text.format(n)) for n in range(size))
    assert suggest_topics(log) == {}
    assert check_tags(log) == TagFindings([], [])
    assert not embedded


def test_unrelated_texts_get_nothing():
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop     "), (100, 60))
    assert suggest_topics(bank_alone(written({"": map("".join, letters)}))) == {}


@pytest.mark.parametrize("subjects", [ENGLISH, {}], ids=["texts", "no texts"])
def test_ids_and_file_order_change_nothing(subjects):
    frame, exercises = answers(spread=0.9), written(subjects)
    renamed = {f"q{n}": f"x{new}" for n, new in enumerate(np.random.default_rng(1).permutation(15))}
    shuffled = frame.assign(exercise=frame["exercise"].map(renamed))
    shuffled = shuffled.sort_values(["student", "exercise"])
    before = suggest_topics(with_details(frame, exercises))
    after = suggest_topics(
        with_details(shuffled, [replace(e, id=renamed[e.id]) for e in exercises])
    )
    assert len(before) == 15
    assert after == {renamed[exercise]: names for exercise, names in before.items()}


def test_a_teachers_tags_are_extended_and_what_fits_none_is_a_new_topic():
    suggested = suggest_topics(bank_alone(written(ENGLISH, {0: ("Unit 1",), 9: ("Biology",)})))
    names = ["Unit 1"] * 5 + ["Biology"] * 5 + ["Roman empire"] * 5
    assert suggested == {f"q{n}": [name] for n, name in enumerate(names) if n not in (0, 9)}


def test_a_new_topic_takes_no_name_that_is_in_use():
    tags = [Exercise("q0", ("topic 1",))]
    suggested = suggest_topics(with_details(answers(spread=1.5), tags))
    assert groups(suggested) == [PLANTED[0][1:], *PLANTED[1:]]
    assert {name for (name,) in suggested.values()} == {"topic 1", "Topic 2", "Topic 3"}


def test_exercises_beyond_the_clustered_sample_join_the_nearest_group(monkeypatch):
    monkeypatch.setattr(topics, "_MOST_CLUSTERED", 12)
    assert groups(suggest_topics(bank_alone(written(ENGLISH)))) == PLANTED


def test_a_rerun_embeds_nothing(home, monkeypatch):
    vector_source.set(None)
    monkeypatch.setattr(Embedder, "identity", "characters")
    monkeypatch.setattr(Embedder, "embed", lambda _, texts: bag_of_characters(texts))
    log = bank_alone(written(ENGLISH, {0: ("Geometry",)}))
    first = suggest_topics(log)
    monkeypatch.delattr(Embedder, "embed")
    assert suggest_topics(log) == first


def near_duplicates(*names):
    log = bank_alone(Exercise(str(n), (name,)) for n, name in enumerate(names))
    return check_tags(log).near_duplicates


@pytest.mark.parametrize(
    ("usual", "variant"),
    [
        ("Fractions", "fraction"),
        ("Fractions", "Fractons"),
        ("Fractions", "Fractoins"),
        ("Fractions", "Fracctions"),
        ("Fractions", "Fractiens"),
        ("Adding fractions", "Fractions: adding"),
        ("Addition of fractions", "Fraction addition"),
        ("Ratio and proportion", "Proportion & ratio"),
        ("Inequalities", "inequality"),
        ("Normalisation", "Normalization"),
        ("Superkey", "Super-key"),
        ("分数加法", "分数的加法"),
        ("ＳＱＬ", "sql"),
    ],
)
def test_near_duplicate_names_are_paired_with_the_more_used_first(usual, variant):
    assert near_duplicates(variant, usual, usual, usual, "Other") == [(usual, variant)]


@pytest.mark.parametrize(
    "names",
    [
        ("1NF", "2NF"),
        ("Unit 1", "Unit 2"),
        ("Unit 1.2", "Unit 12", "Unit 2.1"),
        ("1,2", "2,1"),
        ("Algebra II", "Algebra III"),
        ("Alkanes", "Alkenes"),
        ("Deduction", "Reduction"),
        ("One-to-many", "Many-to-one"),
        ("Fractions to decimals", "Decimals to fractions"),
        ("C", "C++", "C#"),
        ("Fractions", "Adding fractions"),
        ("分数加法", "分数减法"),
    ],
)
def test_different_topics_with_like_names_are_not_paired(names):
    assert near_duplicates(*names, *names) == []


def tagged(wrong):
    return {n: (f"Unit {n // 5 + 1}",) for n in range(15)} | wrong


@pytest.mark.parametrize("subjects", [ENGLISH, {"": [""] * 15}], ids=["texts", "no texts"])
def test_only_a_wrongly_tagged_exercise_is_a_misfit(subjects):
    def misfits(wrong):
        return check_tags(with_details(answers(1.5), written(subjects, tagged(wrong)))).misfits

    assert misfits({}) == []
    assert misfits({7: ("Unit 1",)}) == [Misfit("q7", "Unit 1", "Unit 2")]
    assert misfits({7: ("Unit 1", "Unit 2")}) == []


def test_an_exercise_that_fits_in_answers_but_not_in_text_is_no_misfit():
    exercises = written(ENGLISH, tagged({}))
    exercises[0] = replace(exercises[0], text="Why do plants need leaves for photosynthesis?")
    assert check_tags(bank_alone(exercises)).misfits == [Misfit("q0", "Unit 1", "Unit 2")]
    assert check_tags(with_details(answers(1.5), exercises)).misfits == []
