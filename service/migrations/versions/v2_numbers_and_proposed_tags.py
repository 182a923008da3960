"""Add students' numbers and proposed tags, and drop the clock that a course's students shared."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "2", "1"


def _student() -> sa.ForeignKey:
    return sa.ForeignKey("whykt_students.key", ondelete="CASCADE")


def upgrade() -> None:
    op.drop_column("whykt_courses", "earliest")
    op.drop_column("whykt_courses", "later")
    op.add_column(
        "whykt_courses", sa.Column("last_number", sa.Integer, nullable=False, server_default="0")
    )
    op.create_table(
        "whykt_numbers",
        sa.Column("key", sa.Text, _student(), primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
    )
    op.create_table(
        "whykt_proposed_tags",
        sa.Column("tag", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, _student(), nullable=False, index=True),
    )
