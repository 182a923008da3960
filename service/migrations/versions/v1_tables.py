"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def _key(name: str, *parents: sa.ForeignKey, **more: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, *parents, primary_key=True, **more)


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def _parent(column: str = "whykt_students.key") -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "whykt_courses",
        _key("course"),
        *_required(sa.Integer, "revision erasures"),
        *_optional(sa.Double, "earliest later"),
        *_optional(sa.Text, "fit"),
    )
    op.create_table("whykt_fits", _key("course"), *_required(sa.LargeBinary, "file"))
    op.create_table(
        "whykt_exercises",
        _key("course"),
        _key("exercise"),
        *_required(sa.Integer, "revision"),
        *_optional(sa.Integer, "place"),
        *_required(sa.Text, "concepts text answer quiz"),
        *_optional(sa.Text, "logged"),
        *_required(sa.Boolean, "sitting retired"),
        sa.Index("ix_whykt_exercises_revision", "course", "revision"),
    )
    op.create_table(
        "whykt_students",
        _key("key"),
        *_required(sa.Text, "course student"),
        *_required(sa.Integer, "posted edits"),
        sa.UniqueConstraint("course", "student"),
    )
    op.create_table(
        "whykt_answers",
        _key("key", _parent()),
        sa.Column("arrival", sa.Integer, primary_key=True),
        *_required(sa.Text, "exercise concepts response attempt"),
        *_required(sa.Integer, "correct"),
        *_optional(sa.Double, "time score duration"),
        *_required(sa.Boolean, "void"),
        *_optional(sa.Text, "receipt"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "whykt_receipts",
        _key("receipt"),
        *_optional(sa.Text, "digest"),
        *_required(sa.Text, "answers"),
    )
    op.create_table(
        "whykt_outputs",
        _key("output"),
        sa.Column("key", sa.Text, _parent(), nullable=False, index=True),
        *_required(sa.Text, "kind time body"),
    )
    op.create_table(
        "whykt_sources",
        _key("key", _parent()),
        _key("output", _parent("whykt_outputs.output"), index=True),
    )
