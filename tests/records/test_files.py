"""Encodings, separators, containers, folders and limits."""

import gzip
from zipfile import ZipFile

import pandas as pd
import pytest
from log_views import content, histories, notes, tags

from whykt.records import InputError, read_log, text
from whykt.records.export import write_xlsx
from whykt.records.readers import assembly, sources

LOG = 'student,exercise,score,concepts\nJosé,q1,0.75,"a;b"\n007,q2,0,"c, d"\n'
FRAME = pd.DataFrame(
    {
        "student": ["José", "007"],
        "exercise": ["q1", "q2"],
        "score": [0.75, 0],
        "concepts": ["a;b", "c, d"],
    }
)


@pytest.mark.parametrize(
    "variant",
    [
        LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        LOG.replace("\n", "\n\n,,,\n  \n"),
        LOG.replace("\n", ",\n"),
        LOG.replace("é", "e\u0301"),
        LOG.replace(",", ", ").replace(",  ", ", "),
        LOG.replace("student,exercise", " Student ,EXERCISE"),
        f"Autumn term, all students\nStudent:,all\n\n{LOG}",
        f"Who,,What,\n{LOG}",
        f"sep=,\n{LOG}",
        FRAME.to_csv(sep=";", decimal=",", index=False),
        FRAME.to_csv(sep="\t"),
    ],
)
def test_spellings_of_one_table(read, variant):
    assert content(read(variant)) == content(read_log(FRAME))


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "محمد ✓"),
        ("utf-8-sig", "José"),
        ("utf-16", "王小明"),
        ("cp1252", "Zoë O’Neil"),
        ("gbk", "王小明"),
    ],
)
def test_encodings(write, encoding, name):
    log = read_log(write(LOG.replace("José", name), "классы 班/é.CSV", encoding))
    assert list(log.students) == [name, "007"]
    assert ("--encoding" in notes(log)) == (not encoding.startswith("utf"))


def test_letters_beyond_the_part_that_shows_the_encoding(write, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 2**16)
    rows = "student,exercise,correct\n" + "u1@example.com,ex-1,1\n" * 4000 + 'José,"q",1\n'
    assert read_log(write(rows)).students[-1] == "José"
    with pytest.raises(InputError, match=r"line 4002: not utf-8 text.*--encoding cp1252"):
        read_log(write(rows, encoding="cp1252"))


@pytest.mark.parametrize("shift", range(3))
def test_a_character_that_the_sample_cuts_is_still_utf8(write, monkeypatch, shift):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 100 + shift)
    assert read_log(write(LOG.replace("José", "李" * 50))).students[0] == "李" * 50


def test_a_named_encoding(write):
    path = write(LOG.replace("José", "Иван"), encoding="cp1251")
    assert read_log(path, encoding="cp1251").students[0] == "Иван"
    with pytest.raises(InputError, match="line 2: not utf-8 text"):
        read_log(path, encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "a.csv.gz",
        "a.csv.bz2",
        "a.csv.xz",
        "a.csv.zst",
        "a.zip",
        "a.tar.gz",
        "a.jsonl.gz",
        "a.json",
        "a.parquet",
    ],
)
def test_containers(tmp_path, name):
    path = tmp_path / name
    if "json" in name:
        FRAME.to_json(path, orient="records", lines="jsonl" in name)
    else:
        (FRAME.to_parquet if "parquet" in name else FRAME.to_csv)(path)
    assert content(read_log(path)) == content(read_log(FRAME))


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.zip", "a.xlsx", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize("junk", [b"", b"\x89PNG\r\n\x1a\n\0\0\xff\xfe", b"[1]"])
def test_a_damaged_file_is_named(tmp_path, name, junk):
    (tmp_path / name).write_bytes(junk)
    with pytest.raises(InputError, match=name):
        read_log(tmp_path / name)


def test_a_workbook_is_one_log_with_its_q_matrix(tmp_path):
    sheets = {
        "Fractions": pd.DataFrame({"ID": [1, 2], "Q1": [1, 0]}),
        "Ratios": pd.DataFrame({"ID": [2, 1], "Q1": [True, False]}),
        "Tags": pd.DataFrame(
            {"quiz": ["Fractions", "Ratios"], "question": "Q1", "topic": ["f", "r"]}
        ),
        "Notes": pd.DataFrame({"To do": ["Call home"]}),
    }
    write_xlsx(sheets, tmp_path / "class.xlsx")
    log = read_log(tmp_path / "class.xlsx")
    assert histories(log) == {"1": "Fractions: Q1+ Ratios: Q1-", "2": "Fractions: Q1- Ratios: Q1+"}
    assert tags(log) == {"Fractions: Q1": ("f",), "Ratios: Q1": ("r",)}
    assert "sheet Notes: set aside" in notes(log)


@pytest.fixture
def split(write):
    write("student,exercise,correct\nb,q,0\n", "set/test.csv")
    write("student,exercise,correct\na,q,1\n", "set/train.csv")
    write("exercise,concepts,text\nq,add,1 + 1\nr,mul,2 * 2\n", "set/exercises.csv")
    write("from,to\nadd,mul\nadd,log\n", "set/concept_links.csv")
    return write("Read me.", "set/README.txt").parent


def test_a_folder_with_a_split_exercises_and_links(split):
    log = read_log(split)
    assert list(log.students) == ["a", "b"]
    assert (log.bank[0].text, log.of_students([0]).bank.links) == ("1 + 1", (("add", "mul"),))
    assert "such as 'log'" in notes(log)
    assert "README.txt: set aside" in notes(log)
    train, test = read_log(f"{split}:train"), read_log(f"{split}:test")
    assert (histories(train), histories(test)) == ({"a": "q+"}, {"b": "q-"})
    assert test.bank.exercises == log.bank.exercises


def test_given_exercises_replace_the_folders(split):
    log = read_log(split, exercises=pd.DataFrame({"exercise": ["q"], "concepts": ["sum"]}))
    assert tags(log) == {"q": ("sum",)}


def test_a_wildcard_counts_naturally_and_a_copy_counts_once(write, tmp_path):
    for name, exercise in {"w10": "z", "w2": "y", "w2 (1)": "y"}.items():
        write(f"student,exercise,correct\na,{exercise},1\n", f"{name}.csv")
    log = read_log([str(tmp_path / "w*.csv"), tmp_path / "w2.csv"])
    assert histories(log) == {"a": "y+ z+"}
    assert "as a copy of" in notes(log)
    assert "named twice" in notes(log)
    with pytest.raises(InputError, match="no such file or folder"):
        read_log(str(tmp_path / "x*.csv"))


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        monkeypatch.setattr(text, "MAX_BYTES", 1000)
        sparse.truncate(1001)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"0" * 1001))
    for name in ("huge.csv", "bomb.csv.gz"):
        with pytest.raises(InputError, match="GB a file"):
            read_log(tmp_path / name)
    monkeypatch.setattr(sources, "MAX_FILES", 1)
    with pytest.raises(InputError, match="limit of 1 files"):
        read_log(tmp_path)
    monkeypatch.setattr(assembly, "MAX_ANSWERS", 1)
    with pytest.raises(InputError, match="limit of 1 answers"):
        read_log(FRAME)


@pytest.mark.parametrize("duration", ["1,500", "1.500"])
def test_a_number_that_may_be_in_thousands_is_refused(refusal, duration):
    text = f"student;exercise;score;duration\na;q;0,5;{duration}\n"
    assert f"line 2: duration '{duration}'" in refusal(text)


def test_a_zip_holds_one_file_apart_from_hidden_ones(tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr("class/", "")
        packed.writestr("class/a.csv", LOG)
        packed.writestr("__MACOSX/class/._a.csv", "x")
    assert content(read_log(tmp_path / "a.zip")) == content(read_log(FRAME))
    with ZipFile(tmp_path / "a.zip", "a") as packed:
        packed.writestr("b.csv", LOG)
    with pytest.raises(InputError, match="holds 2 files"):
        read_log(tmp_path / "a.zip")


@pytest.mark.parametrize("indent", [0, 2])
def test_json_of_columns_is_told_the_form_to_use(refusal, indent):
    assert "orient='records'" in refusal(FRAME.to_json(indent=indent), "a.json")
