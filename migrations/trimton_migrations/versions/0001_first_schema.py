"""First schema"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "failure_groups",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("signature_version", INTEGER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("pass_name", sa.Text(), nullable=True),
        sa.Column("count", INTEGER, nullable=False),
        sa.Column("first_seen", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_seen", sa.DateTime(timezone=True), nullable=False),
        sa.Column("smallest_id", sa.Text(), nullable=False),
        sa.Column("smallest_size", INTEGER, nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("fixed_in", sa.Text(), nullable=True),
        sa.Column("tested_through", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_failure_groups"),
        sa.UniqueConstraint("signature", "signature_version", name="uq_failure_groups_signature_signature_version"),
    )
    with op.batch_alter_table("failure_groups") as batch_op:
        batch_op.create_index("ix_failure_groups_last_seen_id", ["last_seen", "id"])

    op.create_table(
        "tokens",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("may_submit", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("queues", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("gpus", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("slots", INTEGER, nullable=False),
        sa.Column("confined", sa.Boolean(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "repros",
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("submitter", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("github_issue", sa.Text(), nullable=True),
        sa.Column("budget", sa.Double(), nullable=False),
        sa.Column("bisect", sa.Boolean(), nullable=False),
        sa.Column("mlir", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("losses", INTEGER, nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("step", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("trials", INTEGER, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("summary", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("pass_name", sa.Text(), nullable=True),
        sa.Column("triton", sa.Text(), nullable=True),
        sa.Column("target", sa.Text(), nullable=True),
        sa.Column("size_before", INTEGER, nullable=True),
        sa.Column("size_after", INTEGER, nullable=True),
        sa.Column("first_broken", sa.Text(), nullable=True),
        sa.Column("first_fixed", sa.Text(), nullable=True),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("group_id", INTEGER, nullable=True),
        sa.ForeignKeyConstraint(["group_id"], ["failure_groups.id"], name="fk_repros_group_id"),
        sa.PrimaryKeyConstraint("number", name="pk_repros"),
        sa.UniqueConstraint("id", name="uq_repros_id"),
    )
    with op.batch_alter_table("repros") as batch_op:
        batch_op.create_index("ix_repros_fingerprint", ["fingerprint"])
        batch_op.create_index("ix_repros_group_id_number", ["group_id", "number"])
        batch_op.create_index("ix_repros_kind_number", ["kind", "number"])
        batch_op.create_index("ix_repros_pass_name_number", ["pass_name", "number"])
        batch_op.create_index("ix_repros_state_number", ["state", "number"])
        batch_op.create_index("ix_repros_state_queue_number", ["state", "queue", "number"])
        batch_op.create_index("ix_repros_state_submitter", ["state", "submitter"])
        batch_op.create_index("ix_repros_status_number", ["status", "number"])
        batch_op.create_index("ix_repros_target_number", ["target", "number"])
        batch_op.create_index("ix_repros_triton_number", ["triton", "number"])

    op.create_table(
        "artifacts",
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_artifacts_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repro_id", "name", name="pk_artifacts"),
    )
    op.create_table(
        "bisection_cells",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("axis", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_bisection_cells_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_bisection_cells"),
    )
    with op.batch_alter_table("bisection_cells") as batch_op:
        batch_op.create_index("ix_bisection_cells_repro_id", ["repro_id"])

    op.create_table(
        "environments",
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("triton", sa.Text(), nullable=True),
        sa.Column("gpu", sa.Text(), nullable=True),
        sa.Column("requirements", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("pick", INTEGER, nullable=False),
        sa.Column("release", sa.Text(), nullable=True),
        sa.Column("targets", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("assumptions", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_environments_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repro_id", name="pk_environments"),
    )
    op.create_table(
        "log_lines",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_log_lines_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_log_lines"),
    )
    with op.batch_alter_table("log_lines") as batch_op:
        batch_op.create_index("ix_log_lines_repro_id", ["repro_id"])

    op.create_table(
        "size_samples",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_size_samples_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_size_samples"),
    )
    with op.batch_alter_table("size_samples") as batch_op:
        batch_op.create_index("ix_size_samples_repro_id", ["repro_id"])

    op.create_table(
        "uploads",
        sa.Column("repro_id", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["repro_id"], ["repros.id"], name="fk_uploads_repro_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("repro_id", name="pk_uploads"),
    )
