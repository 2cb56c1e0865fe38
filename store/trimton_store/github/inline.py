"""One line of Markdown, written anew so that it can mention nobody, link nowhere and load nothing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from markdown_it.token import Token

from trimton.report.markdown import code
from trimton_store.github.privacy import Redactor

# GitHub acts on these even when they are escaped, but never inside code.
_ACTIVE = re.compile(r"@|#\d|\bgh-\d|://|www\.|mailto:|xmpp:", re.IGNORECASE)
_WORD = re.compile(r"([(\[]{0,3})(\S+?)([.,;:!?)\]]{0,3})(?=\s|$)|\s+")
_SPECIAL = re.compile(r"[\\`*\[\]<&~$|#]|(?<![^\W_])_|_(?![^\W_])|!$")
_BLOCK_START = re.compile(r"^(\d*)([-+>=]|(?<=\d)[.)](?= |$))")
_TRUSTED_LINK = re.compile(r"https://github\.com/triton-lang/triton/(?:compare|releases/tag)/v\d[\w.]*")
# GitHub's parser does not take a run of more than 80 backticks for a delimiter.
_LONG_RUN = re.compile("`{41,}")
_MARKS = {"strong": "**", "em": "*"}
_TAGS = ("<br>", "<sub>", "</sub>")


@dataclass(frozen=True)
class _Piece:
    text: str
    is_code: bool = False


def plain_line(text: str) -> str:
    return _written(_words(text))


def safe_line(tokens: Iterable[Token], redactor: Redactor, *, in_table: bool = False) -> str:
    pieces = _pieces(tokens, redactor)
    if in_table:  # There a bar ends even a code span, and parsers disagree on how to escape it.
        pieces = (_Piece(p.text.replace("|", "\N{BROKEN BAR}"), True) if p.is_code else p for p in pieces)
    return _written(pieces)


def _written(pieces: Iterable[_Piece]) -> str:
    """Code spans that touch become one, since their backticks would run together."""
    runs = ((is_code, "".join(p.text for p in run)) for is_code, run in groupby(filter(_shows, pieces), _is_code))
    line = "".join(code(_LONG_RUN.sub("`" * 40, text)) if is_code else text for is_code, text in runs)
    return _BLOCK_START.sub(r"\1\\\2", line.strip())


def _shows(piece: _Piece) -> bool:
    return bool(piece.text.strip() if piece.is_code else piece.text)


def _is_code(piece: _Piece) -> bool:
    return piece.is_code


def _pieces(tokens: Iterable[Token], redactor: Redactor) -> Iterator[_Piece]:
    link = ""
    for token in tokens:
        if token.type == "code_inline":
            yield _Piece(redactor.prose(token.content), is_code=True)
        elif token.type == "link_open":
            link = _if_trusted(str(token.attrs["href"]))
            yield _Piece("[" if link else "")
        elif token.type == "link_close":
            yield _Piece(f"]({link})" if link else "")
        elif token.type in ("softbreak", "hardbreak"):
            yield _Piece("<br>")
        elif token.tag in _MARKS:
            yield _Piece(_MARKS[token.tag])
        elif token.type == "html_inline" and token.content in _TAGS:
            yield _Piece(token.content)
        else:
            yield from _words(redactor.prose(token.content))


def _if_trusted(url: str) -> str:
    return url if _TRUSTED_LINK.fullmatch(url) else ""


def _words(text: str) -> Iterator[_Piece]:
    for match in _WORD.finditer(text):
        opening, word, closing = match.groups()
        if word is None:
            yield _Piece(" ")
        elif _if_trusted(word):
            yield _Piece(f"{_escaped(opening)}<{word}>{_escaped(closing)}")
        elif _ACTIVE.search(word):
            yield from (_Piece(_escaped(opening)), _Piece(word, is_code=True), _Piece(_escaped(closing)))
        else:
            yield _Piece(match[0], is_code=True) if _ACTIVE.search(match[0]) else _Piece(_escaped(match[0]))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
