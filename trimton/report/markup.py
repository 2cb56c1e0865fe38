"""Markdown in which any text stays text: it can format nothing, mention nobody and link nowhere."""

import re

_WORD = re.compile(r"\(?`[^`\n]+`[.,:;)]*(?!\S)|\S+")
_SPAN = re.compile(r"(\(?)`([^`]+)`([.,:;)]*)")
_PLAIN = re.compile(r"""(?!.*(?:www\.|gh-\d))[("']?[^\W_]+(?:[-_.,/=+'][^\W_]+)*[.,:;)"'?]*|→""", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\d+)([.)])(?= |$)")


def fence(text: str, language: str) -> str:
    """A code block that `text` cannot break out of."""
    ticks = "`" * max(3, _longest_backtick_run(text) + 1)
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


def code(text: str) -> str:
    """A one-line code span that `text` cannot break out of."""
    line = " ".join(text.split())
    ticks = "`" * (_longest_backtick_run(line) + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def prose(sentence: str) -> str:
    """One line. Its code spans are kept, and any word that is not plain becomes one: GitHub acts on `\\@name` too."""
    return _LIST_MARK.sub(r"\1\\\2", " ".join(map(_word, _WORD.findall(sentence))))


def _word(word: str) -> str:
    if (span := _SPAN.fullmatch(word)) and span[2].strip():
        return f"{span[1]}{code(span[2])}{span[3]}"
    if _PLAIN.fullmatch(word):
        return word
    stem = word.rstrip(".,:;") or word
    return code(stem) + word[len(stem) :]


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
