"""Style sheets, scripts and the icon."""

import zlib
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("static")
PREFIX = "/static"


@cache
def asset_url(name: str) -> str:
    """It changes with the file, so that a browser never pairs a new page with an old style sheet."""
    return f"{PREFIX}/{name}?v={zlib.crc32((FOLDER / name).read_bytes()):08x}"
