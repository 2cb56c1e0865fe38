"""Code as lines of coloured HTML."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import ClassVar

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import RegexLexer
from pygments.lexers.python import PythonLexer
from pygments.lexers.special import TextLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text

# A page shows this much of a file. The download has it all.
MAX_LINES = 2000
MAX_CHARACTERS = 150_000
# Some of Pygments' patterns take quadratic time on one line.
MAX_COLOURED_LINE = 2000


class MlirLexer(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r"//.*", Comment),
            (r'"(?:[^"\\\n]|\\.)*+"?', String),
            (r"[%^][\w$.#-]+", Name.Variable),
            (r"@[\w$.]+", Name.Function),
            (r"[#!][\w$.]+", Name.Decorator),
            (r"(?:\d+x)*+(?:[su]?i\d+|b?f\d+\w*|tensor|vector|memref|index)\b", Keyword.Type),
            (r"-?\d[\w.]*(?:[+-]\d+)?", Number),
            (r"[A-Za-z_]\w*+\.[\w.]+(?=\s*+=)", Name.Attribute),
            (r"[A-Za-z_]\w*+\.[\w.]+|module\b", Keyword),
            (r"\w+|\s+|.", Text),
        ]
    }


LEXERS = {".py": PythonLexer, ".mlir": MlirLexer}


@dataclass(frozen=True)
class Listing:
    lines: tuple[Markup, ...]
    is_cut: bool


def listing(name: str, text: str) -> Listing:
    lines = text[:MAX_CHARACTERS].rstrip().split("\n")[:MAX_LINES]
    shown = "\n".join(lines)
    suffix = PurePosixPath(name).suffix if max(map(len, lines)) <= MAX_COLOURED_LINE else ""
    return Listing(_coloured(suffix, shown), len(shown) < len(text.rstrip()))


@lru_cache(maxsize=32)  # A running case's page is asked for every second.
def _coloured(suffix: str, text: str) -> tuple[Markup, ...]:
    html = highlight(text, LEXERS.get(suffix, TextLexer)(stripnl=False), HtmlFormatter(nowrap=True))
    return tuple(map(Markup, html.removesuffix("\n").split("\n")))
