"""Finds `/minimize` in a comment."""

import re

from markdown_it import MarkdownIt

from trimton.intake.text import tidy
from trimton_store.github.markers import MARKER_START

_COMMAND = re.compile(r"\s*/minimi[sz]e[,.:;!?]*(?:\s+(.*))?", re.IGNORECASE)
_BLOCKS = MarkdownIt("commonmark").disable("inline")


def may_hold_command(comment: str) -> bool:
    return "/minimi" in comment.lower()


def find_command(comment: str) -> tuple[str, str] | None:
    """The arguments and the other lines. A command that is quoted, in a fence or in our own comment is none."""
    if comment.startswith(MARKER_START):
        return None
    text = tidy(comment)
    lines = text.split("\n")
    paragraphs = (token.map for token in _BLOCKS.parse(text) if token.type == "paragraph_open" and not token.level)
    for number in (number for span in paragraphs if span for number in range(*span)):
        if command := _COMMAND.fullmatch(lines[number]):
            return (command[1] or "").strip(), "\n".join(lines[:number] + lines[number + 1 :])
    return None
