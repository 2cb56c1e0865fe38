"""`trimton-server token ...`"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import click
from sqlalchemy.orm import Session

from trimton_app.dates import read_moment
from trimton_store.database import existing_database
from trimton_store.migrate import migrate
from trimton_store.settings import load_settings
from trimton_store.tables import Scope, Token
from trimton_store.tokens import ADMIN, READER, SUBMITTER, active_tokens, create_token, revoke_token

OPERATOR = "command line"


@click.group()
def token() -> None:
    """Create, list and revoke access tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--scope", "scopes", multiple=True, help=f"{', '.join(Scope)}; repeat it, or use commas. Default: read,submit."
)
@click.option("--read-only", is_flag=True, help="The same as --scope read.")
@click.option("--admin", is_flag=True, help="The same as --scope admin.")
@click.option("--expires", metavar="WHEN", help="Such as 12h, 90d or 2030-01-31, its last day. Default: never.")
def create(name: str, scopes: tuple[str, ...], read_only: bool, admin: bool, expires: str | None) -> None:
    """Print a new token. It cannot be shown again."""
    if read_only + admin + bool(scopes) > 1:
        raise click.UsageError("Give --read-only or --admin or --scope, not both.")
    granted = _scopes(scopes) if scopes else ADMIN if admin else READER if read_only else SUBMITTER
    expires_at = None if expires is None else _expiry(expires)
    with _transaction() as session:
        secret = create_token(session, name, granted, expires_at=expires_at, by=OPERATOR)
    click.echo(secret)


@token.command("list")
def list_tokens() -> None:
    """Print each token's name, rights, date and expiry."""
    with _transaction() as session:
        tokens = active_tokens(session)
    for each in tokens:
        expiry = f"\tuntil {each.expires_at:%Y-%m-%d %H:%M} UTC" if each.expires_at else ""
        click.echo(f"{each.name}\t{_rights(each)}\t{each.created_at:%Y-%m-%d}{expiry}")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token useless, at once."""
    with _transaction() as session:
        revoke_token(session, name, OPERATOR)


def _rights(token: Token) -> str:
    if token.may(Scope.ADMIN):
        return "admin"
    return ",".join(token.scopes).removeprefix("read,") if len(token.scopes) > 1 else f"{token.scopes[0]}-only"


def _scopes(given: tuple[str, ...]) -> list[Scope]:
    words = ",".join(given).lower().replace(",", " ").split()
    if not words or not set(words) <= set(Scope):
        raise click.UsageError(f"The scopes are {', '.join(Scope)}.")
    return list(map(Scope, words))


def _expiry(text: str) -> datetime:
    if span := re.fullmatch(r"(\d{1,5})([hd])", text.strip().lower()):
        return datetime.now(UTC) + timedelta(hours=int(span[1]) * (24 if span[2] == "d" else 1))
    return read_moment(text, "--expires, unless it is a span such as 12h or 90d,", ends_day=True)


@contextmanager
def _transaction() -> Iterator[Session]:
    database = existing_database(load_settings())
    migrate(database)
    with database.write() as session:
        yield session
