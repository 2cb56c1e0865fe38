"""Sign-ins and retests"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("repros", sa.Column("retest_of", sa.Text(), nullable=True))
    op.create_index("ix_repros_retest_of", "repros", ["retest_of"])
    op.add_column("failure_groups", sa.Column("tested_outcome", sa.Text(), nullable=True))
    op.add_column("failure_groups", sa.Column("newest_when_found", sa.Text(), nullable=True))
    op.create_table(
        "retests",
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_retests_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repro_id", "release", name="pk_retests"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token_id", INTEGER, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name="fk_sign_ins_token_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_ins"),
    )
