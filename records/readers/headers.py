"""The usual names of columns, and which row of a sheet holds them."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

# For each role, the keys of the headers that may hold it: separated by spaces, the best first.
Roles = Mapping[str, str]

STUDENT_IDS = (
    "studentid userid learnerid pupilid uid anonstudentid studentnumber studentno idnumber "
    "sisid sisuserid rollno rollnumber matrikelnummer 学号 username"
)
STUDENTS = "student user learner pupil candidate 学生"
EMAILS = "email emailaddress studentemail mail emailadresse direccióndecorreo adressedecourriel"
NAMES = "firstlastname name studentname pupilname learnername fullname displayname 姓名"
FIRST_NAMES = "firstname givenname forename vorname nombre prénom"
LAST_NAMES = "lastname surname familyname nachname apellidos nom"
_EXERCISES = (
    "exercise exerciseid itemid questionid problemid contentid taskid qid exerid "
    "item question problem task questionnumber questionno 题号 题目"
)
_CONCEPTS = (
    "concepts concept skilldesc skillname skillnames conceptname skills skill kcs kc "
    "knowledgecomponent topics topic tags tag skillids skillid conceptids conceptid kcid "
    "knowledgecode subjectid 知识点"
)
_TEXTS = "text exercisedesc questiontext exercisetext prompt requirement"
_QUIZZES = "quiz quizname quizid"
ASSESSMENTS = (
    "test testname exam assessment assignment homework"  # may hold quizzes, marks or splits
)

LOG: Roles = {
    "student": f"{STUDENT_IDS} {STUDENTS} {EMAILS} {NAMES}",
    "exercise": _EXERCISES,
    "correct": "correct iscorrect correctness answeredcorrectly outcome result right 是否正确",
    "score": "score points mark marks grade pointsearned 得分",
    "max": "max maxscore maxpoints maxmark maxmarks pointspossible outof 满分",
    "concepts": _CONCEPTS,
    "time": "time timestamp datetime answeredat submittedat submitted completed createdat date "
    "starttime 时间 日期",
    "order": "order orderid logid ordernumber orderno seq seqno sequencenumber",
    "attempt": "attempt attemptnumber attemptno",
    "duration": "duration durationseconds durations durationsec seconds durationms msfirstresponse",
    "response": "response useranswer studentanswer choice",
    "tests": "tests verdicts",
    "name": f"{NAMES} {STUDENTS}",
    "text": _TEXTS,
    "quiz": _QUIZZES,
    "sitting": "sitting",
}
EXERCISES: Roles = {
    "exercise": f"{_EXERCISES} id name",
    "concepts": _CONCEPTS,
    "text": f"{_TEXTS} question",
    "answer": "answer correctanswer answerkey key",
    "quiz": _QUIZZES,
    "sitting": "sitting",
    "tests": "tests testcases",
    "weight": "value required",
    "facility": "facility",
    "facility_trust": "facilitytrust",
    "likeliest_wrong": "likeliestwrong",
    "misconceptions": "misconceptions misconception",
    "checksum": "checksum",
}
LINKS: Roles = {"from": "from source prerequisite", "to": "to target concept"}

POINTS = r"\d+(?:[.,]\d+)?"
NUMBERED = re.compile(
    r"(?i)(q|question|item|problem|task|ex|exerci[sc]e|aufgabe|frage|pregunta|ejercicio|[fpv])?"
    r"[\s._#-]*\d{1,3}[a-z]?"
)
SUMMARY = re.compile(
    r"(?i)((overall|class|group|grand|question|item) )?"
    r"(averages?|avg|mean|median|totals?|sum|(%|percent(age)?|number) ?(correct|right)|"
    r"highest|lowest|minimum|count|st(andard|d)?\.? ?dev(iation)?|difficulty|facility|"
    r"mittelwert|durchschnitt|summe|gesamt|moyenne|promedio|平均分?|合计|总计)"
    r"( (scores?|marks?|points|correct|per question))?\W*"
)
# Keys of headers that name a summary in one sheet, and a topic of mathematics in another.
SUMMARY_OR_TOPIC = re.compile(
    r"mean|median|sum|averages?|percent(age)?|number|weight|count|standarddeviation"
)
_KNOWN_HEADERS = frozenset(
    f"{LOG['student']} {FIRST_NAMES} {LAST_NAMES} {_EXERCISES} {_CONCEPTS} id from to".split()
)
HEAD_ROWS = 30


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


def nth(title: str, copy: int) -> str:
    """A name of its own for the second or a later question with one title."""
    return f"{title} ({copy})" if title and copy > 1 else title


def find_header(rows: Sequence[Sequence[str]], named: Collection[str]) -> tuple[int, tuple]:
    """Which of the first rows is the header, and a rank of how much it looks like one.

    Rows at least half as wide as the table are preferred, then those with the most of the `named`
    keys, then those with the most known headers, and then the first.
    """
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    width = max(map(len, filled), default=0)

    def rank(row: int) -> tuple[bool, int, int, int]:
        keys = {header_key(cell) for cell in filled[row]}
        known = sum(name in _KNOWN_HEADERS or name in named for name in keys)
        words = sum(not name.isdigit() for name in keys) if known else 0
        wide = 2 * len(filled[row]) + known > width and len(filled[row]) >= min(width, 2)
        return wide, len(keys.intersection(named)), known, words

    best = max(range(len(rows)), key=rank)
    return best, (*rank(best), len(filled[best]))
