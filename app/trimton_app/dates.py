"""Moments as people type them."""

import re
from datetime import UTC, datetime, timedelta

from trimton.model.errors import BadInput

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def read_moment(text: str, name: str, *, ends_day: bool = False) -> datetime:
    """A day or a time in ISO 8601, in UTC unless it names a zone. A URL turns that zone's + into a space."""
    text = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text.strip())
    try:
        if _DAY.match(text):
            moment = datetime.fromisoformat(text) + timedelta(days=ends_day and bool(_DAY.fullmatch(text)))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"{name} must be a day or a time, such as 2026-01-31 or 2026-01-31T12:00:00Z.")
