"""What a request's token must be allowed to do."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request, status
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from trimton_app.service import Service
from trimton_store.repros import get_repro
from trimton_store.tables import Scope, Token
from trimton_store.tokens import find_token

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _token(service: Service, credentials: Credentials) -> Token:
    if credentials is None:
        raise _unauthorized("Send a token in the header `Authorization: Bearer TOKEN`.")
    with service.database.read() as session:
        if token := find_token(session, credentials.credentials):
            return token
    raise _unauthorized(
        "The token is unknown, has expired or was revoked. One that a server printed ends when that server stops."
    )


def _reader(service: Service, credentials: Credentials, request: Request) -> None:
    """A token that may only submit still follows its own cases."""
    if service.settings.public_read or (token := _token(service, credentials)).may(Scope.READ):
        return
    if request.scope["route"].path.startswith("/repro/{id}"):
        with service.database.read() as session:
            if token.may_read(get_repro(session, request.path_params["id"])):
                return
    raise _lacking(token, Scope.READ)


def _with(*scopes: Scope) -> Callable[..., Token]:
    """Any one of them is enough."""

    def check(service: Service, credentials: Credentials) -> Token:
        token = _token(service, credentials)
        if not any(map(token.may, scopes)):
            raise _lacking(token, scopes[0])
        return token

    return check


def _lacking(token: Token, scope: Scope) -> HTTPException:
    reason = (
        "This token is read-only" if token.scopes == [Scope.READ] else f"This token may {' and '.join(token.scopes)}"
    )
    return HTTPException(status.HTTP_403_FORBIDDEN, f"{reason}. It lacks the scope `{scope}`.")


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(status.HTTP_401_UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})


MAY_READ = Depends(_reader)
MAY_SUBMIT = Depends(_with(Scope.SUBMIT))
Submitter = Annotated[Token, MAY_SUBMIT]
Triager = Annotated[Token, Depends(_with(Scope.TRIAGE))]
SubmitterOrTriager = Annotated[Token, Depends(_with(Scope.SUBMIT, Scope.TRIAGE))]
Admin = Annotated[Token, Depends(_with(Scope.ADMIN))]
