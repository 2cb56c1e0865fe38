"""Who is looking at a page, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request, params
from fastapi.security.utils import get_authorization_scheme_param

from trimton_app.fields import form_of
from trimton_app.service import Service
from trimton_store.sign_ins import signed_in_token
from trimton_store.submissions import MAX_UPLOAD_BYTES
from trimton_store.tables import Repro, Scope, Token
from trimton_store.tokens import find_token

COOKIE = "trimton_session"
FORM_KEY = "form_key"
NOT_OUR_FORM = "This form did not come from this site, or is from an earlier sign-in. Reload its page and try again."


class NotSignedIn(Exception):
    pass


@dataclass(frozen=True)
class Visitor:
    token: Token | None = None  # None until they sign in
    may_read: bool = False
    form_key: str = ""  # another site can make a browser send the cookie, but cannot learn this

    @property
    def name(self) -> str:
        return self.token.name if self.token else ""

    @property
    def may_submit(self) -> bool:
        return bool(self.token and self.token.may(Scope.SUBMIT))

    @property
    def may_triage(self) -> bool:
        return bool(self.token and self.token.may(Scope.TRIAGE))

    def may_bisect(self, repro: Repro) -> bool:
        return bool(self.token and self.token.may_bisect(repro))

    def may_change(self, repro: Repro) -> bool:
        return bool(self.token and self.token.may_change(repro))


def identify(request: Request, service: Service) -> Visitor:
    """By the cookie, or by the header that the API takes."""
    scheme, bearer = get_authorization_scheme_param(request.headers.get("authorization"))
    ways = ((signed_in_token, cookie_of(request)), (find_token, bearer if scheme.lower() == "bearer" else ""))
    visitor = Visitor(may_read=service.settings.public_read)
    with service.database.read() as session:
        for find, secret in ways:
            if secret and (token := find(session, secret)) and token.may(Scope.READ):
                key = hmac.new(secret.encode(), b"form", "sha256").hexdigest()
                visitor = Visitor(token, True, key)
    request.state.visitor = visitor
    return visitor


def cookie_of(request: Request) -> str:
    return request.cookies.get(COOKIE, "")


Anyone = Annotated[Visitor, Depends(identify)]


async def refuse_other_sites(request: Request) -> None:
    """Browsers send `Sec-Fetch-Site` only over HTTPS and to this machine. Elsewhere `Origin` tells."""
    if request.method != "POST":
        return
    if site := request.headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        ours = request.headers.get("origin") in (None, f"http://{request.url.netloc}", f"https://{request.url.netloc}")
    if not ours:
        raise HTTPException(403, NOT_OUR_FORM)


async def require_reader(visitor: Anyone) -> None:
    if not visitor.may_read:
        raise NotSignedIn


async def require_submitter(visitor: Anyone) -> Token:
    if not visitor.token:
        raise NotSignedIn
    if not visitor.may_submit:
        raise HTTPException(403, f"Your token {_limit(visitor)}. Sign out, and sign in with a token that may submit.")
    return visitor.token


async def require_triager(visitor: Anyone) -> Token:
    if not visitor.token:
        raise NotSignedIn
    if not visitor.may_triage:
        raise HTTPException(403, "Your token may not triage. Sign out, and sign in with a token that may.")
    return visitor.token


def _limit(visitor: Visitor) -> str:
    return "may only read and triage" if visitor.may_triage else "is read-only"


async def require_form_key(visitor: Anyone, request: Request) -> None:
    if not visitor.name:
        raise NotSignedIn
    # The form is parsed here, once, and a pasted log may be as large as a file.
    form = await request.form(max_part_size=MAX_UPLOAD_BYTES)
    if not hmac.compare_digest(str(form.get(FORM_KEY)).encode(), visitor.form_key.encode()):
        raise HTTPException(403, NOT_OUR_FORM)


Submitter = Annotated[Token, Depends(require_submitter)]
Triager = Annotated[Token, Depends(require_triager)]
TO_READ = (Depends(require_reader),)


def to_change(*fields: str) -> Sequence[params.Depends]:
    """The guards of a form that has these fields."""
    return Depends(require_submitter), Depends(require_form_key), Depends(form_of(FORM_KEY, *fields))


def to_triage(*fields: str) -> Sequence[params.Depends]:
    return Depends(require_triager), *to_change(*fields)[1:]
