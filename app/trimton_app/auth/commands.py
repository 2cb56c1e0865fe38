"""`trimton-server token ...`"""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from sqlalchemy.orm import Session

from trimton_store.database import Database
from trimton_store.migrate import migrate
from trimton_store.settings import load_settings
from trimton_store.tokens import active_tokens, create_token, revoke_token


@click.group()
def token() -> None:
    """Create, list and revoke access tokens."""


@token.command()
@click.argument("name")
@click.option("--read-only", is_flag=True, help="It may not submit, cancel or erase.")
def create(name: str, read_only: bool) -> None:
    """Print a new token. It cannot be shown again."""
    with _transaction() as session:
        secret = create_token(session, name, may_submit=not read_only)
    click.echo(secret)


@token.command("list")
def list_tokens() -> None:
    """Print each token's name, rights and date."""
    with _transaction() as session:
        tokens = active_tokens(session)
    for each in tokens:
        click.echo(f"{each.name}\t{'submit' if each.may_submit else 'read-only'}\t{each.created_at:%Y-%m-%d}")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token useless, at once."""
    with _transaction() as session:
        revoke_token(session, name)


@contextmanager
def _transaction() -> Iterator[Session]:
    database = Database(load_settings())
    migrate(database)
    with database.write() as session:
        yield session
