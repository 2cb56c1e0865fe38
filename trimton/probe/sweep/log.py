"""Writes one cell's events, from any of its processes."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from pathlib import Path

from .records import EVENTS, Event


class Log:
    def open(self, folder: Path) -> None:
        self._fd = os.open(folder / EVENTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def write(self, event: Event) -> None:
        os.write(self._fd, json.dumps(asdict(event)).encode() + b"\n")


log = Log()
