"""The log of a server or a worker: one JSON object a line, or plain lines on a terminal."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter


def start_logging() -> None:
    handler = logging.StreamHandler()
    if sys.stderr.isatty():
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    else:
        names = {"levelname": "level", "name": "logger"}
        fields = ["levelname", "name", "message"]
        handler.setFormatter(JsonFormatter(fields, rename_fields=names, timestamp=True))
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)
    logging.captureWarnings(True)
    for chatty in ("alembic", "celery.app.trace", "celery.worker.strategy", "httpx", "uvicorn"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
