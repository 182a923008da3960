"""Research data sets' own formats, on small files in their published columns and on real ones."""

import pytest
from log_views import histories, notes, tags

from whykt.records import read_log
from whykt.records.read import read_exercises

CASES = {
    "ASSISTments 2009": (
        """
        order_id,user_id,problem_id,correct,ms_first_response,skill_id,skill_name,answer_text
        100,7,p,1,2000,1,Area; perimeter,4
        9,7,q,0,-5,,,
        100,7,p,1,2000,2.0,,4
        """,
        "q- p+",
        {"p": ("2", "Area; perimeter"), "q": ()},
    ),
    "ASSISTments 2012": (
        """
        problem_log_id,skill,problem_id,user_id,start_time,end_time,correct,ms_first_response,skill_id
        2,Area,p,7,2012-09-28 15:11:27.5,2012-09-28 15:11:29,1,2000,1
        1,,q,7,2012-09-28 15:10:00,2012-09-28 15:12:00,0.75,9000,
        """,
        "q- p+",
        {"p": ("Area",), "q": ()},
    ),
    "ASSISTments 2015": (
        "user_id,log_id,sequence_id,correct\n7,100,p,1\n7,99,q,0.6\n",
        "q- p+",
        {"p": (), "q": ()},
    ),
    "ASSISTments 2017": (
        """
        studentId,action_num,skill,problemId,startTime,endTime,timeTaken,correct
        7,3,area,p,1096470350,1096470352,2,1
        7,1,noskill,q,1096470301,1096470301,0,0
        7,2,noskill,q,1096470301,1096470301,0,0
        """,
        "q- q- p+",
        {"p": ("area",), "q": ()},
    ),
    "DataShop student-step": (
        """
        Anon Student Id,Problem Name,Step Name,First Transaction Time,Step Duration (sec),\
First Attempt,KC (Single-KC),KC (F2011)
        7,p,x,2011/9/21 17:36,2,correct,Single-KC,a~~b
        7,q,x,2011/9/21 17:35,.,hint,Single-KC,.
        """,
        "q / x- p / x+",
        {"p / x": ("a", "b"), "q / x": ()},
    ),
    "Junyi 2015": (
        """
        user_id,exercise,problem_number,time_done,time_taken,correct
        7,p,1,1420714810324490,2,true
        7,q,1,1420714710324490,9,false
        """,
        "q- p+",
        {"p": (), "q": ()},
    ),
    "Junyi 2020": (
        """
        timestamp_TW,uuid,ucid,upid,problem_number,is_correct,total_sec_taken
        2019-05-26 21:00:00 UTC,7,c,p,2,True,2
        2019-05-26 21:00:00 UTC,7,c,q,1,False,9
        """,
        "q- p+",
        {"p": ("c",), "q": ("c",)},
    ),
    "pyKT sequences": (
        """
        fold,uid,questions,concepts,responses,timestamps,selectmasks,is_repeat
        0,7,"q,q,p","3,3,1","0,0,1","1600000000000,1600000000000,1600000009000","1,1,1","0,0,0"
        0,7,"p,p,-1","1,2,-1","1,1,-1","1600000009000,1600000009000,-1","-1,1,-1","0,1,-1"
        """,
        "q- q- p+",
        {"p": ("1", "2"), "q": ("3",)},
    ),
}


@pytest.mark.parametrize("system", CASES)
def test_published_columns(read, system):
    text, history, concepts = CASES[system]
    log = read(text)
    assert (log.reading.files[0].format, histories(log), tags(log)) == (
        system,
        {"7": history},
        concepts,
    )
    assert log.answers()[-1].duration == (
        None if system in ("ASSISTments 2015", "pyKT sequences") else 2
    )


def test_pykt_at_question_level_and_without_questions(read):
    assert tags(read('uid,questions,concepts,responses\n7,"p,q","1_2,3","1,0"\n'))["p"] == (
        "1",
        "2",
    )
    assert histories(read('uid,concepts,responses\n7,"4,4,-1","1,1,-1"\n')) == {"7": "4+ 4+"}


def test_ednet_is_a_file_a_student_with_keys_apart(write):
    head = "timestamp,solving_id,question_id,user_answer,elapsed_time\n"
    write(f"{head}1548996377530,1,q1,b,47000\n1548996378149,2,q2,a,1000\n", "kt1/u1.csv")
    write(f"{head}1548996377530,1,q1,c,5000\n", "kt1/u2.csv")
    keys = write("question_id,bundle_id,correct_answer,tags\nq1,b1,b,1;2\nq2,b2,d,-1\n", "q.csv")
    log = read_log(keys.parent / "kt1", exercises=keys)
    assert (histories(log), tags(log)) == (
        {"u1": "q1+ q2-", "u2": "q1-"},
        {"q1": ("1", "2"), "q2": ()},
    )
    assert (log.duration[0], log.time[0], notes(log)) == (47, 1548996377.53, "")


def test_three_lines(read, refusal):
    assert histories(read("2\n5,6,\n0,1,\n1\n5\n1\n", "a.txt")) == {"a-1": "5- 6+", "a-2": "5+"}
    assert histories(read('"2"\n"5.0","10"\n"0","1"\n')) == {"log-1": "5- 10+"}
    assert "line 4: the length is '3'" in refusal("2\n5,6\n0,1\n3\n5\n1\n")
    assert "line 3" in refusal("2\n5,6\n0\n")
    assert "three lines" in refusal("2\n5,6\n")


def test_three_lines_under_a_title(read, refusal):
    log = read("Algebra, 2009\n\nTraining half\n2\n5,6\n0,1\n")
    assert histories(log) == {"log-1": "5- 6+"}
    assert "above the header (2, first at line 1)" in notes(log)
    assert "line 5: the length is '3'" in refusal("Algebra\n2\n5,6\n0,1\n3\n5\n1\n")
    assert histories(read("id,Q1\n2,\n3,0\n1,1\n")) == {"3": "Q1-", "1": "Q1+"}


def test_the_papers_layout(write, refusal):
    line = '{"student_id": 7, "exercises_logs": ["1", 2], "is_corrects": ["0", 1]}\n'
    write('{"exercise_id": "1", "skill_ids": ["4"]}', "set/onehot_exercise_info.jsonl")
    info = '{"exercise_id":"1","exercise_desc":"1+1","skill_ids":["4","5"],"skill_desc":["a;b"]}'
    write(info, "set/moderate_exercise_info.jsonl")
    log = read_log(write(line, "set/recordings.jsonl").parent)
    assert (histories(log), tags(log), log.bank[0].text) == (
        {"7": "1- 2+"},
        {"1": ("a;b",), "2": ()},
        "1+1",
    )
    assert "line 2" in refusal(line + line.replace('"0", ', ""), "short.jsonl")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exports/assistments_skill_builder.csv", (405, 3000, 2288, "order")),
        ("exports/datashop_student_step.tsv", (2, 1500, 1068, "answered")),
        ("exports/three_line.csv", (100, 5782, 3292, "order")),
        ("exports/moodle_quiz_?.csv", (26, 26 * 12, 284, "answered")),
        ("frcsub", (536, 536 * 20, 5723, "order")),
        ("dbe-kt22", (1264, 161_953 - 116, 123_728, "answered")),
        ("assist09", (3114, 220_070 + 58_266, 183_303, "order")),
        ("statics", (282, 155_697 + 33_600, 144_883, "order")),
    ],
)
def test_real_files(data, name, expected):
    log = read_log(data / name)
    assert (len(log.students), len(log), log.correct.sum(), log.clock) == expected


def test_real_concepts(data):
    log = read_log(data / "exports/datashop_student_step.tsv")
    counts = [len(log.bank[code].concepts) for code in log.exercise]
    # Of 343 untagged rows, 4 are of steps that other rows tag.
    assert (counts.count(0), sum(count > 1 for count in counts)) == (343 - 4, 21)
    exercises = read_exercises(data / "exercise-texts/xes3g5m.jsonl")
    assert (len(exercises), exercises[0].concepts) == (7618, ("一笔画判断",))
