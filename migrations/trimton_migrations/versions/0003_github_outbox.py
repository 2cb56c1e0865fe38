"""The outbox for GitHub"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "github_deliveries",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("marker", sa.Text(), nullable=False),
        sa.Column("issue", sa.Text(), nullable=False),
        sa.Column("repro_id", sa.Text(), sa.ForeignKey("repros.id", ondelete="CASCADE"), unique=True),
        sa.Column("insistent", sa.Boolean(), nullable=False),
        sa.Column("event_id", sa.Text(), unique=True),
        sa.Column("command_id", INTEGER, unique=True),
        sa.Column("command", sa.JSON(none_as_null=True)),
        sa.Column("question", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), index=True),
        sa.Column("changed", sa.Boolean(), nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("lease_until", sa.DateTime(timezone=True)),
        sa.Column("failures", INTEGER, nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("may_exist", sa.Boolean(), nullable=False),
        sa.Column("comment_id", INTEGER),
        sa.Column("comment_url", sa.Text()),
        sa.Column("digest", sa.Text()),
    )
    op.create_table(
        "github_pace",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("paused_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("booked_until", sa.DateTime(timezone=True), nullable=False),
    )
