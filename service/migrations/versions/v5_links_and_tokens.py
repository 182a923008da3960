"""Add the links between a course's concepts, and courses' tokens."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "5", "4"


def _course() -> sa.ForeignKey:
    return sa.ForeignKey("whykt_courses.course", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "whykt_links",
        sa.Column("course", sa.Text, _course(), primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True),
        sa.Column("prerequisite", sa.Text, nullable=False),
        sa.Column("concept", sa.Text, nullable=False),
    )
    op.create_table(
        "whykt_tokens",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("course", sa.Text, _course(), nullable=False, index=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("issued", sa.Text, nullable=False),
    )
