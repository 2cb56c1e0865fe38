from typing import Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from trimton_store.database import Database
from trimton_store.github.tables import Delivery
from trimton_store.settings import load_settings


def render_plain_type(kind: str, item: object, _: object) -> str | Literal[False]:
    """A revision must not import the store, which goes on changing."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


def run(connection: Connection) -> None:
    metadata = Delivery.metadata  # Its module imports all other tables.
    context.configure(connection, target_metadata=metadata, render_as_batch=True, render_item=render_plain_type)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(load_settings()).write() as session:
        run(session.connection())
