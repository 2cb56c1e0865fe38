"""What a failure remembers of the cases that retention has erased"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("failure_groups", sa.Column("expired", Number, nullable=False, server_default="0"))
    optional = ("triton", "target", "torch", "python", "cuda", "rocm", "driver", "first_broken", "thread")
    op.create_table(
        "expired_cases",
        sa.Column("number", Number, nullable=False),
        sa.Column("group_id", Number, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("submitter", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in optional),
        sa.Column("seen_at", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("outcomes", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_expired_cases"),
        sa.ForeignKeyConstraint(["group_id"], ["failure_groups.id"], "fk_expired_cases_group_id", ondelete="CASCADE"),
    )
    op.create_index("ix_expired_cases_group_id_created_at", "expired_cases", ["group_id", "created_at"])
