"""The tables as they are now. `migrations/` brings a database to this state."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

courses = Table(
    "whykt_courses",
    metadata,
    Column("course", Text, primary_key=True),
    Column("revision", Integer, nullable=False),  # rises with every change but a plain answer
    Column("erasures", Integer, nullable=False),
    Column("fit", Text),  # the id of the model in use, if the course has one of its own
    Column("last_number", Integer, nullable=False, server_default="0"),  # see `numbers`
)

fits = Table(
    "whykt_fits",
    metadata,
    Column("course", Text, primary_key=True),
    Column("file", LargeBinary, nullable=False),
)

links = Table(
    "whykt_links",
    metadata,
    Column("course", Text, ForeignKey(courses.c.course, ondelete="CASCADE"), primary_key=True),
    Column("place", Integer, primary_key=True),  # two names may be too long for PostgreSQL's index
    Column("prerequisite", Text, nullable=False),
    Column("concept", Text, nullable=False),
)

tokens = Table(
    "whykt_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column(
        "course", Text, ForeignKey(courses.c.course, ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("digest", Text, nullable=False, unique=True),  # the token's SHA-256
    Column("issued", Text, nullable=False),
)

exercises = Table(
    "whykt_exercises",
    metadata,
    Column("course", Text, primary_key=True),
    Column("exercise", Text, primary_key=True),
    Column("revision", Integer, nullable=False),  # the course's, when this row last changed
    Column("place", Integer),  # in the list of exercises; none if only answers have named it
    Column("concepts", Text, nullable=False),
    Column("logged", Text),  # the concepts that answers gave it
    Column("text", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("quiz", Text, nullable=False),
    Column("sitting", Boolean, nullable=False),
    Column("retired", Boolean, nullable=False),
    Column("facility", Double),
    Column("facility_trust", Double),  # none for an author's value
    Column("likeliest_wrong", Text, nullable=False, server_default=""),
    Column("misconceptions", Text, nullable=False, server_default=""),
    Index("ix_whykt_exercises_revision", "course", "revision"),
)

# The only table but `class_files` that holds a student's id. The others refer to a random key.
students = Table(
    "whykt_students",
    metadata,
    Column("key", Text, primary_key=True),
    Column("course", Text, nullable=False),
    Column("student", Text, nullable=False),
    Column("posted", Integer, nullable=False),  # answers, void ones included
    Column("edits", Integer, nullable=False),
    UniqueConstraint("course", "student"),
)


def _student_key() -> Column[str]:
    return Column("key", Text, ForeignKey(students.c.key, ondelete="CASCADE"), primary_key=True)


answers = Table(
    "whykt_answers",
    metadata,
    _student_key(),
    Column("arrival", Integer, primary_key=True),  # from 1, for each student
    Column("exercise", Text, nullable=False),
    Column("correct", Integer, nullable=False),
    Column("concepts", Text, nullable=False),
    Column("time", Double),
    Column("score", Double),
    Column("duration", Double),
    Column("response", Text, nullable=False),
    Column("attempt", Text, nullable=False),
    Column("void", Boolean, nullable=False),
    Column("receipt", Text),
    sqlite_with_rowid=False,
)

# The numbers that students have in reports with hidden names. None is ever changed or given again.
numbers = Table(
    "whykt_numbers", metadata, _student_key(), Column("number", Integer, nullable=False)
)

# Tags that only one student's rows have given to an exercise that was already answered.
proposed_tags = Table(
    "whykt_proposed_tags",
    metadata,
    Column("tag", Text, primary_key=True),  # a hash of the course, the exercise and the tag
    Column("key", Text, ForeignKey(students.c.key, ondelete="CASCADE"), nullable=False, index=True),
)

# One row for each post that came with an idempotency key.
receipts = Table(
    "whykt_receipts",
    metadata,
    Column("receipt", Text, primary_key=True),  # a hash of the course and the idempotency key
    Column("digest", Text),  # of the rows; none once some of them are erased
    Column("answers", Text, nullable=False),  # their ids, with spaces between
)

# Stored traces and cached LLM replies.
outputs = Table(
    "whykt_outputs",
    metadata,
    Column("output", Text, primary_key=True),
    Column("key", Text, ForeignKey(students.c.key, ondelete="CASCADE"), nullable=False, index=True),
    Column("kind", Text, nullable=False),  # "trace" or "reply"
    Column("time", Text, nullable=False),
    Column("body", Text, nullable=False),  # JSON
)

# Which students fed each output: the one whom it is about, and their peers.
sources = Table(
    "whykt_sources",
    metadata,
    _student_key(),
    Column(
        "output",
        Text,
        ForeignKey(outputs.c.output, ondelete="CASCADE"),
        primary_key=True,
        index=True,
    ),
)

# The classes of `whykt app`. Each is a course whose answers are read from its files.
classes = Table(
    "whykt_classes",
    metadata,
    Column("course", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("reading", Text, nullable=False),  # JSON: the teacher's options for `read_log`
    Column("layout", Text, nullable=False),  # as a file for `--layout`, or empty
)

class_files = Table(
    "whykt_class_files",
    metadata,
    Column("course", Text, ForeignKey(classes.c.course, ondelete="CASCADE"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# The levels that a teacher has corrected.
ratings = Table(
    "whykt_ratings",
    metadata,
    _student_key(),
    Column("concept", Text, primary_key=True),
    Column("level", Text, nullable=False),
    Column("answers", Integer, nullable=False),  # that the student had given by then
)
