"""Bytes to text, the same whichever editor or shell saved them."""

import codecs
import re

from trimton.errors import BadInput

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")


def decode(name: str, content: bytes, encoding: str = "utf-8-sig", errors: str = "replace") -> str:
    """Gives LF line ends. Windows PowerShell writes UTF-16, and marks it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    text = content.decode(encoding, errors)
    if "\0" in text:
        raise BadInput(f"{name} is a binary file: give a script, a zip or tar archive, an MLIR file or a log.")
    return with_lf(text)


def with_lf(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tidy(text: str) -> str:
    """Undoes what a terminal or a web page adds to pasted text."""
    return _TERMINAL_CODE.sub("", with_lf(text)).replace("\N{NO-BREAK SPACE}", " ")
