"""Trades a token for a cookie."""

import re
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from trimton_app.dashboard.pages import go_to, page_router, render
from trimton_app.dashboard.visitors import COOKIE, cookie_of, require_form_key
from trimton_app.service import Service
from trimton_store import sign_ins
from trimton_store.tables import Scope
from trimton_store.tokens import find_token

router = page_router()

# Browsers take //host and /\host for another site.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def ask_for_token(request: Request, next: str = "/", refused: bool = False) -> Response:
    return render(request, "sign_in.html", next=next, refused=refused)


@router.post("/sign-in")
def take_token(
    request: Request, service: Service, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    # People paste the whole link that the server printed, too.
    secret = token.strip().rpartition("?token=")[2]
    return admit(request, service, secret, next) or render(request, "sign_in.html", 403, next=next, refused=True)


@router.post("/sign-out", dependencies=[Depends(require_form_key)])
def sign_out(request: Request, service: Service) -> Response:
    with service.database.write() as session:
        sign_ins.sign_out(session, cookie_of(request))
    response = go_to("/")
    response.delete_cookie(COOKIE)
    return response


def admit(request: Request, service: Service, secret: str, path: str) -> Response | None:
    with service.database.read() as session:
        if not (token := find_token(session, secret)) or not token.may(Scope.READ):
            return None
    with service.database.write() as session:
        cookie = sign_ins.sign_in(session, token)
    response = go_to(path if OWN_PATH.fullmatch(path) else "/")
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(COOKIE, cookie, int(sign_ins.LIFETIME.total_seconds()), secure=secure, httponly=True)
    return response
