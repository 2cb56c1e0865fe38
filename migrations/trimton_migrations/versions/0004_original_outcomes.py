"""What the unreduced script did in a bisection's cell"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("bisection_cells", sa.Column("original", sa.Text(), nullable=True))
