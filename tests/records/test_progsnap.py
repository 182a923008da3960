import shutil
import zipfile

import pandas as pd
import pytest
from log_views import content, histories, notes, tags

from whykt.records import InputError, Verdicts, convert, read_log

CODE = 'CodeStateID,Code\nc1,"  int x\r\n"\nc2,"-x, ""y"""\nc3,\n'
WORKOUT = """
    Order,SubjectID,ServerTimestamp,ServerTimezone,AssignmentID,ProblemID,CodeStateID,EventType,\
Score,Compile.Result,EventID,ParentEventID
    4,ann,2019-02-01T10:05:00,-0500,439.0,1,c2,Run.Program,0.75,,1-4,
    5,ann,2019-02-01T10:05:00,-0500,439.0,1,c2,Compile,,Success,1-5,1-4
    1,ann,2019-02-01T10:00:00,-0500,439.0,1,c1,Run.Program,0.0,,1-1,
    2,ann,2019-02-01T10:00:00,-0500,439.0,1,c1,Compile,,Error,1-2,1-1
    3,ann,2019-02-01T10:00:00,-0500,439.0,1,c1,Compile.Error,,,1-3,1-2
    6,bo,2019-02-01T11:00:00,-0500,487.0,3,c3,Run.Program,1.0,,1-6,
    7,UNKNOWN,2019-02-01T11:00:00,-0500,487.0,3,c3,Run.Program,1.0,,1-7,
"""
EVENTS = (
    "EventID,EventType,SubjectID,ProblemID,CodeStateID,ParentEventID,ExecutionID,TestID,"
    "ExecutionResult,Score\n"
)


@pytest.fixture
def workout(write):
    write(CODE, "set/Data/CodeStates/CodeStates.csv")
    return write(WORKOUT, "set/Data/MainTable.csv").parents[1]


@pytest.fixture
def data_set(write):
    def data_set(events, header=EVENTS, **metadata):
        rows = "".join(f"{name},{value}\n" for name, value in metadata.items())
        write(f"Property,Value\nVersion,6\n{rows}", "set/DatasetMetadata.csv")
        return write(header + "\n".join(events.split()), "set/MainTable.csv").parent

    return data_set


def zipped(folder):
    return shutil.make_archive(folder, "zip", folder.parent, folder.name)


def test_codeworkouts_runs_are_submissions(workout):
    log = read_log(workout)
    assert histories(log) == {"ann": "1- 1-", "bo": "3+"}
    assert [(a.response, a.score, a.verdicts) for a in log.answers(0)] == [
        ("  int x\r\n", 0, Verdicts(False)),
        ('-x, "y"', 0.75, Verdicts()),
    ]
    assert log.answers(1)[0].response == ""
    assert log.time[0] == pd.Timestamp("2019-02-01T15:00Z").timestamp()
    assert tags(log) == {"1": ("439",), "3": ("487",)}
    assert "name no student or no problem (1, line 8)" in notes(log)
    assert histories(read_log(workout, pass_mark=0.7))["ann"] == "1- 1+"


def test_the_folder_its_main_table_its_zip_and_its_conversion_agree(workout, tmp_path):
    convert(workout, tmp_path / "log.csv")
    for source in ("set/Data", "set/Data/MainTable.csv", "log.csv", zipped(workout)):
        assert content(read_log(tmp_path / source)) == content(read_log(workout))
    assert histories(read_log(pd.read_csv(workout / "Data/MainTable.csv")))["ann"] == "1- 1-"


def test_codeworkouts_prompts_give_texts_and_concepts(workout, write):
    prompts = write(
        "AssignmentID,ProblemID,Requirement,If/Else,For\n439,1,Add.,1,\n487,3,Loop.,1,1"
    )
    log = read_log(workout, exercises=prompts)
    assert tags(log) == {"1": ("If/Else",), "3": ("If/Else", "For")}
    assert log.bank[1].text == "Loop."


def test_tests_find_their_submission_by_execution_parent_or_code(data_set):
    log = read_log(
        data_set("""
        1,Run.Program,s,p,c0,,,,Success,0.1
        2,Submit,s,p,c1,,x1,,,
        3,Run.Test,s,p,c1,,x1,t1,Success,1
        4,Run.Test,s,p,c1,,x1,t2,Timeout,0
        5,Submit,s,p,c2,,,,,0.9
        6,Run.Program,s,p,c2,5,,,Success,
        7,Run.Test,s,p,c2,6,,t1,TestFailed,0
        8,Run.Test,s,p,c3,,,t1,,1
        9,Submit,s,p,c3,,,,,
        10,Compile.Error,s,p,c4,10,,,,
        11,Submit,s,p,c4,,,,,
        12,Submit,s,p,c5,,,,,
        13,File.Edit,s,p,c6,,,,,
        """)
    )
    assert [(a.score, a.correct, a.verdicts) for a in log.answers()] == [
        (0.5, False, Verdicts(True, (("t1", "passed"), ("t2", "Timeout")))),
        (0.9, False, Verdicts(True, (("t1", "TestFailed"),))),
        (1, True, Verdicts(True, (("t1", "passed"),))),
        (0, False, Verdicts(False)),
    ]
    assert "(1, line 13)" in notes(log)


def test_with_only_tests_each_run_of_them_is_a_submission(data_set):
    events = """
        1,Run.Test,s,p,c1,,x1,t1,Success, 2,Run.Test,s,p,c1,,x1,t2,Error,
        3,Run.Test,s,p,c1,,x2,t1,Success, 4,Run.Test,s,p,c1,,x2,t2,Success,"""
    assert read_log(data_set(events)).score.tolist() == [0.5, 1]


def test_compile_errors_alone_are_no_log_of_failures(data_set):
    with pytest.raises(InputError, match=r"no Submit, Run\.Program or Run\.Test event has a Score"):
        read_log(data_set("1,Submit,s,p,c1,,,,, 2,Compile.Error,s,p,c1,1,,,, 3,Submit,s,p,c2,,,,,"))


@pytest.mark.parametrize(
    ("scope", "within", "expected"),
    [
        ("Global", "", "q- p+"),
        ("Restricted", "SubjectID", "q- p+"),
        ("Restricted", "SubjectID;ProblemID", "p+ q-"),
        ("None", "", "p+ q-"),
    ],
)
def test_order_counts_only_within_its_scope(data_set, scope, within, expected):
    header = "EventType,SubjectID,ProblemID,Order,Correct\n"
    metadata = {"EventOrderScope": scope, "EventOrderScopeColumns": within}
    folder = data_set("Submit,s,p,2,TRUE Submit,s,q,1,FALSE", header, **metadata)
    assert histories(read_log(folder)) == {"s": expected}


def test_code_states_in_folders_and_prompts_in_link_tables(data_set, write):
    folder = data_set(
        "1,Submit,s,p,a/1,,,,,1 2,Submit,s,q,2,,,,,0", CodeStateRepresentation="Directory"
    )
    write("=1\r\n", "set/CodeStates/a/1/main.py")
    write("é", "set/CodeStates/2/src/b.c", "cp1252")
    write("first", "set/CodeStates/2/a.c")
    write("\0binary", "set/CodeStates/2/a.o")
    write("Print it.", "set/Resources/q.md")
    links = "ProblemID,X-Name,X-Prompt,URL\np,Sum,Add.,\nq,,,file:Resources/q.md"
    write(links, "set/LinkTables/Problem.csv")
    for source in (folder, zipped(folder)):
        assert [(a.response, a.exercise.text) for a in read_log(source).answers()] == [
            ("=1\r\n", "Sum\n\nAdd."),
            ("first\né", "Print it."),
        ]


def test_no_path_in_the_data_leads_out_of_it(data_set, write):
    outside = write("private", "outside/notes.txt")
    states = ["1", "../../outside", str(outside.parent), "..", "..\\..\\outside", ""]
    events = " ".join(f"{n},Submit,s,p,{state},,,,,1" for n, state in enumerate(states))
    folder = data_set(events, CodeStateRepresentation="Directory")
    write("mine", "set/CodeStates/1/a.c")
    write(
        f"ProblemID,URL\np,file:../outside/notes.txt\nq,file:{outside}",
        "set/LinkTables/Problem.csv",
    )
    with zipfile.ZipFile(archive := zipped(folder), "a") as packed:
        packed.writestr("set/CodeStates/../../outside/notes.txt", "private")
    for source in (folder, archive):
        log = read_log(source)
        assert log.responses == ("", "mine")
        assert not any(exercise.text for exercise in log.bank)
        assert "where CodeStates lacks it (5, first at line 3)" in notes(log)
    (folder / "CodeStates/1/b.c").symlink_to(outside)
    with pytest.raises(InputError, match=r"b\.c: not a file within"):
        read_log(folder)


def test_semicolons_in_code_are_not_the_separator(data_set, write):
    write(
        'CodeStateID,Code\nc,"for (a; b; c) {\nname; id; to; from;\n}"',
        "set/CodeStates/CodeStates.csv",
    )
    log = read_log(data_set("1,Submit,s,p,c,,,,,1 2,Submit,s,q,c,,,,,"))
    assert log.responses == ("for (a; b; c) {\nname; id; to; from;\n}",)
    assert "never graded, such as 'q'" in notes(log)


def test_the_git_form_and_a_bad_score_are_refused(data_set):
    with pytest.raises(InputError, match="in the Git form, which whykt can't read"):
        read_log(data_set("1,Submit,s,p,c,,,,,1", CodeStateRepresentation="Git"))
    with pytest.raises(InputError, match=r"MainTable\.csv, line 3: Score 'good'"):
        read_log(data_set("1,Compile,s,p,c,,,,, 2,Submit,s,p,c,,,,,good"))


def test_the_2019_challenges_layout(write):
    """A Correct column, hint requests, times in minutes, and the code beside the main table."""
    write('"CodeStateID","Code"\n1,"def f():\n\treturn 1"\n2,"pass"\n', "set/CodeState.csv")
    write('"Property","Value"\n"Version","3"\n"AreEventsOrdered","TRUE"\n', "set/Metadata.csv")
    main = """
        "EventType","EventID","Order","SubjectID","CodeStateID","ServerTimestamp","ProblemID",Correct
        "Submit","c",12,"s",1,"2016-02-05T10:00:00","p",TRUE
        "X-HintRequest","b",11,"s",2,"2016-02-05T10:00:00","p",FALSE
        "Submit","a",9,"s",2,"2016-02-05T10:00:00","p",FALSE
        "Submit","d",10,"s",2,"2016-02-05T10:00:00","p",FALSE
    """
    log = read_log(write(main, "set/MainTable.csv").parent)
    assert histories(log) == {"s": "p- p- p+"}
    assert "no submissions, such as hints (1, line 3)" in notes(log)
    assert log.answers()[2].response == "def f():\n\treturn 1"


def test_a_state_of_several_rows_and_a_plain_timestamp(data_set, write):
    write("CodeStateID,CodeStateSection,Code\nc,a.py,x = 1\nc,b.py,y = 2\n", "set/CodeStates.csv")
    header = "EventType,SubjectID,ProblemID,CodeStateID,Timestamp,Score\n"
    log = read_log(data_set("Submit,s,p,c,2026-03-02,1 Submit,s,q,c,2026-03-01,0", header))
    assert histories(log) == {"s": "q- p+"}
    assert log.responses == ("x = 1\ny = 2",)
