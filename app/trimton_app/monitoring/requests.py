"""Logs and times each request."""

import logging
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

METHODS = frozenset({"DELETE", "GET", "HEAD", "POST"})
REQUEST_SECONDS = Histogram("trimton_request_seconds", "Time to answer.", ["method", "route", "status"], registry=None)

logger = logging.getLogger(__name__)


def observe_requests(app: ASGIApp) -> ASGIApp:
    async def observed(scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, send_and_note)
        finally:
            if scope["type"] == "http":
                _record(scope, status, time.perf_counter() - started)

    return observed


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Labels come from fixed sets, or any visitor could fill the memory with new ones.
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUEST_SECONDS.labels(method, getattr(scope.get("route"), "path", "other"), status).observe(seconds)
    # Never the query: the sign-in link holds a token.
    fields = {"method": method, "path": scope["path"], "status": status, "seconds": round(seconds, 4)}
    logger.info("%s %r %d", method, scope["path"], status, extra=fields)
