"""A hidden number or a handout's name always means the same student."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whykt.records import InputError, read_log
from whykt.records.readers.classify_tables import NAME_KEY_HEADERS
from whykt.teaching.report import class_report
from whykt.teaching.report.handouts import handout_paths
from whykt.teaching.report.names import aliases_in, extended_key

NAMES = ["मीना", "मोना", "मीनू", "ann", "Ann", "Ann Lee", "Ann-Lee", "007", "7", "=1+1", "李" * 90]


def class_of(students, right=1):
    rows = [(s, e, (n + e + right) % 2) for n, s in enumerate(students) for e in range(2)]
    return pd.DataFrame(rows, columns=["student", "exercise", "correct"])


@given(st.lists(st.sets(st.sampled_from(NAMES), min_size=1), min_size=2, max_size=4))
def test_numbers_and_handouts_stay_as_students_come_and_go(classes):
    key, numbers, files = pd.DataFrame(columns=NAME_KEY_HEADERS), {}, {}
    for students in classes:
        log = read_log(class_of(sorted(students)))
        key = extended_key(key, log)
        for student, path in handout_paths(Path(), log).items():
            alias = aliases_in(key, log)[student]
            assert numbers.setdefault(int(alias.split()[1]), student) == student
            assert files.setdefault(path.name.casefold(), student) == student
            assert len(path.name.encode()) < 240
    assert len(numbers) == len(files) == len(set().union(*classes))


def test_a_handouts_name_keeps_its_vowel_signs():
    [path] = handout_paths(Path(), read_log(class_of(["मीना"]))).values()
    assert "मीना" in path.name


def test_the_key_only_grows_and_keeps_the_teachers_notes(tmp_path):
    out, key = tmp_path / "shared.html", tmp_path / "shared-key.csv"
    class_report(class_of(NAMES[:10]), out, hide_names=True, model="exercise-mean")
    first = pd.read_csv(key, dtype=str, keep_default_na=False).assign(note="sent")
    first.to_csv(key, sep=";", index=False)  # as Excel saves it in much of Europe
    class_report(class_of([*NAMES[3:10], "new"], 0), out, hide_names=True, model="exercise-mean")
    second = pd.read_csv(key, dtype=str, keep_default_na=False)
    assert second[:10].equals(first)
    assert second[10:].to_numpy().tolist() == [["Student 11", "new", "", ""]]


def test_a_reused_id_under_another_name_gets_a_number_of_its_own():
    one, other = (read_log(class_of(["1"]).assign(name=name)) for name in ("Ann", "Bob"))
    key = extended_key(extended_key(pd.DataFrame(columns=NAME_KEY_HEADERS), one), other)
    assert [aliases_in(key, log) for log in (one, other)] == [
        {"1": "Student 1"},
        {"1": "Student 2"},
    ]


def test_a_lost_key_is_not_replaced_in_silence(tmp_path):
    out, log = tmp_path / "shared.html", class_of(NAMES[:3])
    Path(class_report(log, out, hide_names=True, model="exercise-mean")["key"]).unlink()
    with pytest.raises(InputError, match=r"shared-key\.csv, is missing"):
        class_report(log, out, hide_names=True, model="exercise-mean")
    assert (
        class_report(log, out, hide_names=True, model="exercise-mean", force=True)["students"] == 3
    )
