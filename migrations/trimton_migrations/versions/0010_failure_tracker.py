"""Versions and tags, known failures, triage and the audit trail"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
VERSIONS = ("torch", "python", "cuda", "rocm", "driver")


def upgrade() -> None:
    _extend_cases()
    _extend_groups()
    op.add_column("environments", sa.Column("tags", sa.JSON(none_as_null=True)))
    op.create_table(
        "tags",
        sa.Column("repro_number", INTEGER, sa.ForeignKey("repros.number", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("group_id", INTEGER),
    )
    _index("tags", "name value repro_number", "name repro_number", "group_id name value")
    op.create_table(
        "failure_keys",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("group_id", INTEGER, sa.ForeignKey("failure_groups.id", ondelete="CASCADE"), nullable=False),
    )
    _index("failure_keys", "group_id")
    op.create_table(
        "audit_events",
        sa.Column("id", INTEGER, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("token_id", INTEGER, sa.ForeignKey("tokens.id")),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("group_id", INTEGER),
        *(sa.Column(name, sa.Text()) for name in ("repro_id", "before", "after", "text")),
    )
    _index("audit_events", "group_id", "repro_id")


def _extend_cases() -> None:
    for name in ("stop_at_known", "is_rerun", "bisects_later"):
        op.add_column("repros", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    for name in (*VERSIONS, "waits_for", "group_key", "novelty", "launch_key", "script_key", "reused_from"):
        op.add_column("repros", sa.Column(name, sa.Text()))
    op.add_column("repros", sa.Column("completeness", INTEGER, nullable=False, server_default="0"))
    _index("repros", *(f"{name} number" for name in (*VERSIONS, "submitter", "first_broken", "novelty")))
    _index("repros", "submitter started_at", "group_id created_at", "created_at", "launch_key")


def _extend_groups() -> None:
    if op.get_bind().dialect.name != "sqlite":
        _alter_groups()
        return
    # SQLite does it by copying the table, to which nothing may refer meanwhile. The copy forgets erased numbers.
    last = op.get_bind().scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'failure_groups'")) or 0
    op.execute("CREATE TEMPORARY TABLE members (number INTEGER PRIMARY KEY, group_id INTEGER)")
    op.execute("INSERT INTO members SELECT number, group_id FROM repros")
    op.execute("UPDATE repros SET group_id = NULL")
    _alter_groups()
    op.execute("UPDATE repros SET group_id = (SELECT group_id FROM members WHERE members.number = repros.number)")
    op.execute("DROP TABLE members")
    op.execute("DELETE FROM sqlite_sequence WHERE name = 'failure_groups'")
    op.execute(f"INSERT INTO sqlite_sequence VALUES ('failure_groups', {int(last)})")


def _alter_groups() -> None:
    with op.batch_alter_table("failure_groups", table_kwargs={"sqlite_autoincrement": True}) as groups:
        groups.drop_constraint("uq_failure_groups_signature_signature_version", type_="unique")
        for name in ("origin", "first_broken", "regressed_by", "assignee", "upstream_issue"):
            groups.add_column(sa.Column(name, sa.Text()))
        groups.add_column(sa.Column("outcomes", sa.JSON(none_as_null=True)))
        groups.add_column(sa.Column("status", sa.Text(), nullable=False, server_default="open"))
        groups.add_column(sa.Column("resolved_at", sa.DateTime(timezone=True)))
        groups.add_column(sa.Column("merged_into", INTEGER))
        groups.create_foreign_key(
            "fk_failure_groups_merged_into", "failure_groups", ["merged_into"], ["id"], ondelete="CASCADE"
        )
    _index("failure_groups", "signature", "merged_into")


def _index(table: str, *indexes: str) -> None:
    for columns in map(str.split, indexes):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
