"""The app in this process. Building one takes longer than most tests, so they share its routes."""

import socket
import threading
from contextlib import contextmanager
from copy import copy
from functools import cache

import uvicorn
from starlette.datastructures import State

from trimton_app.factory import create_app
from trimton_app.repros.intake import Readers


class ReadsHere(Readers):
    """For tests that are not about reading, which would start a process for each upload."""

    async def run(self, request, token, reading):
        return reading()


def app_for(store, readers=Readers):
    app = copy(_built())
    app.state = State({"store": store, "readers": readers()})
    return app


@contextmanager
def serving(store):
    """Gives the app's address."""
    server = uvicorn.Server(uvicorn.Config(app_for(store, ReadsHere), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@cache
def _built():
    app = create_app(None)
    app.openapi()
    return app
