"""Starts the service."""

import ipaddress
import signal
import socket
import sys
from contextlib import ExitStack

import click
import uvicorn

from trimton.model.errors import BadInput
from trimton_app.auth.printed import printed_token
from trimton_app.embedded import embedded_worker
from trimton_app.factory import create_app
from trimton_store.logs import start_logging
from trimton_store.migrate import migrate
from trimton_store.retention import erase_expired
from trimton_store.settings import Settings
from trimton_store.submissions import Store
from trimton_store.upkeep import finish_erasures, repeating, tidy

# For requests in flight when the server is told to stop.
SHUTDOWN_SECONDS = 5
VACUUM_SECONDS = 60
RETENTION_SECONDS = 60
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def serve(settings: Settings, host: str, port: int) -> None:
    start_logging()
    # uvicorn raises the signal again once it has stopped, and the default action would skip all cleaning up.
    for number in STOP_SIGNALS:
        signal.signal(number, _exit)
    store = Store.open(settings)
    migrate(store.database)
    with ExitStack() as running:
        listener = running.enter_context(_bind(host, port))
        if not settings.broker_url:
            running.enter_context(embedded_worker())
        running.enter_context(repeating(lambda: tidy(store.database), settings.upkeep_seconds))
        running.enter_context(repeating(lambda: finish_erasures(store.database), VACUUM_SECONDS))
        if days := settings.retention_days:
            running.enter_context(repeating(lambda: erase_expired(store.database, days), RETENTION_SECONDS))
        config = uvicorn.Config(
            create_app(store), log_config=None, access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS
        )
        listener.listen(config.backlog)
        host, port = listener.getsockname()[:2]
        token = running.enter_context(printed_token(store, f"{socket.gethostname()} {host}:{port}"))
        click.echo(f"Trimton is listening: {_address(host, port)}{f'?token={token}' if token else ''}")
        uvicorn.Server(config).run([listener])


def _exit(*_: object) -> None:
    for number in STOP_SIGNALS:  # A second signal must not cut short the wait for the worker.
        signal.signal(number, signal.SIG_IGN)
    sys.exit()


def _bind(host: str, port: int) -> socket.socket:
    try:
        # Without the protocol's number, asyncio would leave Nagle's algorithm on: 40 ms on every answer.
        listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        raise BadInput(f"Cannot listen on {host} port {port}: {error.strerror}. See --host and --port.") from None
    return listener


def _address(host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
