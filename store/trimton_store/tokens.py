"""Access tokens. Only their digests are stored."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.errors import BadInput
from trimton_store.database import now, take_turn
from trimton_store.tables import Token

FIRST = "first"  # the name of TRIMTON_TOKEN
ACTIVE = select(Token).where(Token.revoked_at.is_(None))


def create_token(session: Session, name: str, *, may_submit: bool, secret: str | None = None) -> str:
    take_turn(session, "tokens")
    if not name.strip() or not name.isprintable():
        raise BadInput("A token's name must be one line of printable text.")
    if _named(session, name):
        raise BadInput(f"There is already a token named {name!r}. Revoke it, or choose another name.")
    secret = secret or f"trimton_{secrets.token_hex(24)}"
    session.add(Token(name=name, digest=digest_of(secret), may_submit=may_submit, created_at=now(session)))
    return secret


def adopt_first_token(session: Session, secret: str) -> None:
    """A new TRIMTON_TOKEN replaces the one before it. One that was revoked stays revoked."""
    take_turn(session, "tokens")
    if session.scalar(select(Token).where(Token.digest == digest_of(secret))):
        return
    if _named(session, FIRST):
        revoke_token(session, FIRST)
    create_token(session, FIRST, may_submit=True, secret=secret)


def revoke_token(session: Session, name: str) -> None:
    if not (token := _named(session, name)):
        raise BadInput(f"There is no token named {name!r}.")
    token.revoked_at = now(session)


def find_token(session: Session, secret: str) -> Token | None:
    return session.scalar(ACTIVE.where(Token.digest == digest_of(secret)))


def active_tokens(session: Session) -> list[Token]:
    return list(session.scalars(ACTIVE.order_by(Token.id)))


def _named(session: Session, name: str) -> Token | None:
    return session.scalar(ACTIVE.where(Token.name == name))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
