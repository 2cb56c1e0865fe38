"""The hidden first line by which the bot knows its own comment or issue again.

A marker follows from what the text is about, and not from a row, so it holds after a database has been restored.
"""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton_store.tables import GroupKey, Repro

MARKER_START = "<!-- trimton:"


def marker(key: str) -> str:
    return f"{MARKER_START}{key} -->"


def failure_markers(session: Session, repro: Repro) -> list[str]:
    """Its own first. A merged failure has several, and a case that shows no failure has none."""
    if not repro.group_id or not repro.group_key:
        return []
    keys = [repro.group_key, *session.scalars(select(GroupKey.key).filter_by(group_id=repro.group_id))]
    return [marker(f"failure-{_digest(key.encode())}") for key in dict.fromkeys(keys)]


def script_marker(repro: Repro) -> str:
    """For a case without a failure. Each command gets an answer of its own, and repeated uploads share one."""
    asked = (repro.environment.release, repro.environment.targets, None if repro.owner_id else repro.request_key)
    return marker(f"script-{_digest(repr(asked).encode() + repro.upload.content)}")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
