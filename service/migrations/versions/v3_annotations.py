"""Add the exercises' facilities and misconceptions."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    for name in ("facility", "facility_trust"):
        op.add_column("whykt_exercises", sa.Column(name, sa.Double))
    for name in ("likeliest_wrong", "misconceptions"):
        op.add_column(
            "whykt_exercises", sa.Column(name, sa.Text, nullable=False, server_default="")
        )
