"""Times, and the order of each student's answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from log_views import histories, notes

from whykt.records import read_log
from whykt.records.readers.ordering import sort_rows

MOMENT = pd.Timestamp("2026-03-14T15:09:00Z").timestamp()


def timed(*times, column="time"):
    rows = "".join(f'a,{number},1,"{time}"\n' for number, time in enumerate(times))
    return f"student,exercise,correct,{column}\n{rows}"


def test_numbers_sort_as_numbers_and_ties_keep_file_order(read):
    log = read(timed(100, 10, 9, 10))
    assert (histories(log)["a"], log.clock) == ("2+ 1+ 3+ 0+", "order")
    assert "--columns duration=time" in notes(log)
    assert notes(read(timed(9, 10))) == ""


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T15:09:00Z",
        "2026-03-14 16:09:00+01:00",
        "2026-03-14 15:09:00 UTC",
        "2026/3/14 15:09",
        "14/03/2026 15:09",
        "3/14/26 3:09 PM",
        "14.03.2026, 15:09",
        "14 March 2026  3:09 PM",
        "Saturday, March 14, 2026 15:09",
        "2026年3月14日 15:09",
        "1773500940",
        "1773500940000",
        "1773500940000000",
    ],
)
def test_spellings_of_one_moment(read, spelling):
    log = read(timed(spelling))
    assert (log.time[0], log.clock) == (MOMENT, "answered")


def test_a_date_beside_a_time_of_day_and_a_spreadsheet_serial(read):
    assert read("student,item,correct,date,time\na,1,1,2026-03-14,15:09\n").time[0] == MOMENT
    assert read(timed(46095.63125, column="date")).time[0] == MOMENT


def test_only_a_clock_can_be_when_shown(read):
    assert read(timed(MOMENT, MOMENT + 1), shown=True).clock == "shown"
    assert read(timed(MOMENT, MOMENT + 1, column="order_id"), shown=True).clock == "order"


def test_day_and_month_are_asked_for_where_the_order_depends_on_them(read, refusal):
    text = timed("01/02/2026", "02/01/2026")
    assert "line 2: time '01/02/2026'" in refusal(text)
    assert "--dates" in refusal(text)
    assert histories(read(text, dates="dmy"))["a"] == "1+ 0+"
    assert histories(read(text, dates="mdy"))["a"] == "0+ 1+"
    assert histories(read(timed("01/02/2026", "02/01/2026", "13/02/2026")))["a"] == "1+ 0+ 2+"
    assert "read as 01 March 2026" in notes(read(timed("01/03/2026", "02/03/2026")))


@pytest.mark.parametrize(
    "bad", ["soon", "10:05", "March 3", "31/02/2026", "01/13/2026", "2026", "inf"]
)
def test_what_is_no_date_is_refused(refusal, bad):
    assert f"line 4: time '{bad}'" in refusal(timed("13/01/2026", "14/01/2026", bad))


def test_a_blank_time_stays_beside_its_neighbour(read):
    log = read(timed(5, "", 1))
    assert histories(log)["a"] == "2+ 0+ 1+"
    assert "blank time" in notes(log)


def test_timed_and_untimed_files_follow_each_other(write):
    untimed = write("student,exercise,correct\na,x,1\na,x,1\n", "b.csv")
    log = read_log([write(timed(MOMENT + 1, MOMENT)), untimed])
    assert (histories(log)["a"], log.clock) == ("1+ 0+ x+ x+", "order")
    assert "files follow each other" in notes(log)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), *[st.floats(-1e12, 1e12) | st.sampled_from([0, 2**31 - 1])] * 2
        ),
        min_size=1,
    )
)
def test_sort_rows_is_a_stable_sort(rows):
    student, *keys = np.array(rows, float).T
    order = sort_rows(student.astype(int), keys)
    expected = sorted(range(len(rows)), key=rows.__getitem__)
    assert list(range(len(rows)) if order is None else order) == expected


ROWS = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from("xyz"),
        st.sampled_from([0, 1]),
        st.sampled_from("st"),
    ),
    min_size=2,
    max_size=20,
)


def frame_of(rows):
    frame = pd.DataFrame(rows, columns=["student", "exercise", "correct", "concepts"])
    return frame.assign(time=MOMENT + frame.index)


@given(ROWS, st.integers(0, 99))
def test_shuffled_rows_give_the_same_histories_and_bank(rows, seed):
    frame = frame_of(rows)
    shuffled = frame.sample(frac=1, random_state=seed)
    log, other = read_log(frame), read_log(shuffled)
    assert (histories(other), other.bank.exercises) == (histories(log), log.bank.exercises)
    assert list(other.students) == list(shuffled["student"].unique())


@given(ROWS, st.sampled_from([0, 0.3, 1]), st.booleans())
def test_a_later_outcome_changes_no_earlier_answer(rows, outcome, is_timed):
    frame = frame_of(rows) if is_timed else frame_of(rows).drop(columns="time")
    last = pd.DataFrame([{"student": "a", "exercise": "w", "time": MOMENT + 99}]).filter(
        frame.columns
    )
    logs = [read_log(pd.concat([frame, last.assign(correct=each)])) for each in (1, outcome)]
    first, second = (log.answers(log.student_code("a")) for log in logs)
    assert first[:-1] == second[:-1]
    assert first[-1].exercise == second[-1].exercise


@pytest.mark.parametrize(
    "spelling",
    [
        "2026/03/14 5:09:00 PM GMT+2",
        "2026/03/14 8:39:00 PM GMT+5:30",
        "2026-03-14 10:09:00 UTC-05:00",
        "Sat Mar 14 2026 16:09:00 GMT+0100 (Central European Standard Time)",
        "2026/03/14 11:09:00 AM EDT",
        "14.03.2026 16:09 CET",
    ],
)
def test_offsets_run_east_of_greenwich(read, spelling):
    assert read(timed(spelling)).time[0] == MOMENT


def test_a_date_with_no_separators(read):
    log = read(timed(20260314, column="date"))
    assert (log.time[0], log.clock) == (pd.Timestamp("2026-03-14T00:00Z").timestamp(), "answered")


@pytest.mark.parametrize("clock", ["date", "timestamp"])
def test_a_date_outranks_numbers_under_time(read, clock):
    text = f"student,item,correct,{clock},time\na,x,1,2026-01-02,5\na,y,1,2026-01-01,40\n"
    assert (histories(read(text))["a"], read(text).clock) == ("y+ x+", "answered")
    assert "set aside 'time'" in notes(read(text))
    assert read(text, columns={"duration": "time"}).duration.tolist() == [40, 5]
    assert histories(read(text, columns={"time": "time"}))["a"] == "x+ y+"


def test_a_gradebook_with_a_date_and_a_time_of_day(read):
    assert read("id,date,time,Q1\n1,2026-03-14,15:09,1\n").time[0] == MOMENT


def test_order_numbers_that_start_again(read, write):
    head = "student,exercise,correct,seq"
    log = read(f"{head},quiz\na,x2,1,2,X\na,x1,1,1,X\na,y1,1,1,Y\nb,y1,1,1,Y\nb,x1,1,1,X\n")
    assert histories(log) == {"a": "x1+ x2+ y1+", "b": "y1+ x1+"}
    assert "start again" in notes(log)
    first = write(f"{head}\na,x,1,1\na,y,1,3\n", "a.csv")
    for rows, expected in (("a,z,1,1", "x+ y+ z+"), ("a,x,1,1\na,z,1,2", "x+ z+ y+")):
        assert histories(read_log([first, write(f"{head}\n{rows}\n")]))["a"] == expected


def test_a_completed_flag_is_no_time(read):
    assert histories(read(timed(1, 0, 1, column="completed")))["a"] == "0+ 1+ 2+"
    assert histories(read("id,Submitted,Q1\n1,yes,1\n")) == {"1": "Q1+"}


@pytest.mark.parametrize("copies", [2, 3, 4])
@pytest.mark.parametrize("in_turn", [True, False])
def test_a_log_in_which_every_row_is_repeated_reads_as_the_plain_one(copies, in_turn):
    rows = [(student, f"q{n}", n % 3 == 0) for student in "ab" for n in range(6)]
    frame = pd.DataFrame(rows, columns=["student", "exercise", "correct"])
    copied = frame.loc[frame.index.repeat(copies)] if in_turn else pd.concat([frame] * copies)
    assert histories(read_log(copied)) == histories(read_log(frame))


def test_attempts_at_one_exercise_are_no_copies():
    rows = [(student, "q", student == "a") for student in "ab" for _ in range(12)]
    assert len(read_log(pd.DataFrame(rows, columns=["student", "exercise", "correct"]))) == 24
