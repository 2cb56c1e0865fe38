"""Access tokens. Only their digests are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Select, delete, or_, select
from sqlalchemy.orm import Session

from trimton.model.errors import BadInput
from trimton_store.audit import SERVICE, Action, Actor, record
from trimton_store.database import now, take_turn
from trimton_store.tables import Scope, SignIn, Token

FIRST = "first"  # the name of TRIMTON_TOKEN
READER = (Scope.READ,)
SUBMITTER = (*READER, Scope.SUBMIT)
ADMIN = tuple(Scope)


def create_token(
    session: Session,
    name: str,
    scopes: Iterable[Scope] = SUBMITTER,
    secret: str | None = None,
    expires_at: datetime | None = None,
    by: Actor = SERVICE,
) -> str:
    take_turn(session, "tokens")
    if not name.strip() or not name.isprintable():
        raise BadInput("A token's name must be one line of printable text.")
    if _named(session, name):
        raise BadInput(f"There is already a token named {name!r}. Revoke it, or choose another name.")
    secret = secret or f"trimton_{secrets.token_hex(24)}"
    if expires_at and expires_at <= now(session):
        raise BadInput("The token's expiry has already passed.")
    given = set(scopes)
    granted = [scope for scope in Scope if scope in given or (scope is Scope.READ and Scope.TRIAGE in given)]
    session.add(
        Token(name=name, digest=digest_of(secret), scopes=granted, created_at=now(session), expires_at=expires_at)
    )
    record(session, by, Action.CREATE_TOKEN, after=name, text=" ".join(granted))
    return secret


def adopt_first_token(session: Session, secret: str) -> bool:
    """A new TRIMTON_TOKEN replaces the one before it. One that was revoked stays revoked.

    False for a token that a server printed: `trimton submit` reads the same variable, so a shell may still hold one.
    """
    take_turn(session, "tokens")
    if known := session.scalar(select(Token).where(Token.digest == digest_of(secret))):
        return known.printed_by is None
    if _named(session, FIRST):
        revoke_token(session, FIRST)
    create_token(session, FIRST, ADMIN, secret)
    return True


def revoke_token(session: Session, name: str, by: Actor = SERVICE) -> None:
    if not (token := _named(session, name)):
        raise BadInput(f"There is no token named {name!r}.")
    revoke(session, token, by)


def revoke(session: Session, token: Token, by: Actor = SERVICE) -> None:
    record(session, by, Action.REVOKE_TOKEN, before=token.name)
    token.revoked_at = now(session)
    session.execute(delete(SignIn).where(SignIn.token_id == token.id))


def active(session: Session) -> Select[Token]:
    unexpired = or_(Token.expires_at.is_(None), Token.expires_at > now(session))
    return select(Token).where(Token.revoked_at.is_(None), unexpired)


def find_token(session: Session, secret: str) -> Token | None:
    return session.scalar(active(session).where(Token.digest == digest_of(secret)))


def active_tokens(session: Session) -> list[Token]:
    return list(session.scalars(active(session).order_by(Token.id)))


def _named(session: Session, name: str) -> Token | None:
    return session.scalar(active(session).where(Token.name == name))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
