"""Puts the dashboard into the app."""

import re

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from trimton_app.dashboard import assets, browse, cases, failures, sign_in, submit, workers
from trimton_app.dashboard.pages import go_to, problem_page
from trimton_app.dashboard.visitors import identify


def add_dashboard(app: FastAPI) -> None:
    for pages in (sign_in, browse, failures, cases, submit, workers):
        app.include_router(pages.router)
    app.mount(assets.PREFIX, StaticFiles(directory=assets.FOLDER))
    app.exception_handler(404)(_no_such_address)
    app.exception_handler(401)(_no_token)


async def _no_such_address(request: Request, error: HTTPException) -> Response:
    if not _is_browser(request):
        return await http_exception_handler(request, error)
    await run_in_threadpool(identify, request, request.app.state.store)
    return problem_page(request, 404, "There is no page at this address.")


async def _no_token(request: Request, error: HTTPException) -> Response:
    """People open the `url` that the API gave them."""
    if _is_browser(request) and (case := re.fullmatch(r"/repro/(\w+)", request.url.path)):
        return go_to(f"/cases/{case[1]}")
    return await http_exception_handler(request, error)


def _is_browser(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")
