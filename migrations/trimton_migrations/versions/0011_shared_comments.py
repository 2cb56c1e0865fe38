"""Comments that a failure's cases share, and the issues that are opened for failures"""

from urllib.parse import urlsplit

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    with op.batch_alter_table("github_deliveries") as deliveries:
        deliveries.add_column(sa.Column("thread", sa.Text()))
        deliveries.add_column(sa.Column("failure_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
        deliveries.add_column(sa.Column("issue_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
        deliveries.add_column(sa.Column("noted_at", sa.DateTime(timezone=True)))
        deliveries.create_foreign_key(
            "fk_github_deliveries_failure_id", "failure_groups", ["failure_id"], ["id"], ondelete="CASCADE"
        )
        for name in ("thread", "failure_id", "issue_id"):
            deliveries.create_index(f"ix_github_deliveries_{name}", [name])
    rows = sa.table("github_deliveries", sa.column("id"), sa.column("issue"), sa.column("thread"))
    for key, issue in op.get_bind().execute(sa.select(rows.c.id, rows.c.issue).where(rows.c.issue != "")).all():
        _, owner, name, _, number, *_ = urlsplit(issue).path.split("/")
        op.execute(rows.update().where(rows.c.id == key).values(thread=f"{owner}/{name}#{int(number)}".lower()))
