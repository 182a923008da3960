"""Add the app's classes, their files, and teachers' ratings."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "4", "3"


def upgrade() -> None:
    op.create_table(
        "whykt_classes",
        sa.Column("course", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("title", "reading", "layout")),
    )
    op.create_table(
        "whykt_class_files",
        _part_of("course", "whykt_classes.course"),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "whykt_ratings",
        _part_of("key", "whykt_students.key"),
        sa.Column("concept", sa.Text, primary_key=True),
        sa.Column("level", sa.Text, nullable=False),
        sa.Column("answers", sa.Integer, nullable=False),
    )


def _part_of(name: str, owner: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(owner, ondelete="CASCADE"), primary_key=True)
