"""Every refusal has one form: a status, and `{"detail": "a sentence"}`."""

import logging
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from trimton.model.errors import BadInput, CannotRun, TrimtonError
from trimton_app.repros.changes import NotYours
from trimton_store.database import OUTAGES
from trimton_store.precedents import CannotBisect
from trimton_store.repros import AlreadyFinished, NotFound
from trimton_store.submissions import QueueFull, TooLarge
from trimton_store.text import storable

STATUSES = {
    NotYours: 403,
    NotFound: 404,
    AlreadyFinished: 409,
    CannotBisect: 409,
    TooLarge: 413,
    QueueFull: 429,
    BadInput: 422,
    CannotRun: 503,
}
MEANINGS = {
    400: "The body is not a well-formed form.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "The token lacks the scope, or the case is another's and the token is no admin.",
    404: "There is no such case, file or failure.",
    409: "The job, or the post, has already ended, or the case cannot be bisected.",
    413: "The upload is too large.",
    422: "The input cannot be used, for the reason given.",
    429: "The token has too many queued jobs, or too many uploads under way.",
    503: "The database is unreachable. Try again.",
}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    detail: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": MEANINGS[status]} for status in statuses}


def status_of(error: TrimtonError) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)


def problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": storable(detail)}, status, {"Retry-After": "5"} if status in (429, 503) else None)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(TrimtonError)
    async def refused(_: Request, error: TrimtonError) -> JSONResponse:
        return problem(status_of(error), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()))

    async def unreachable(_: Request, error: Exception) -> JSONResponse:
        logger.error("The database is unreachable: %s", error)
        return problem(503, MEANINGS[503])

    for outage in OUTAGES:
        app.add_exception_handler(outage, unreachable)
