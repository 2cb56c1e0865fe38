"""report.md: one screen that can be pasted into an issue."""

import re

from trimton.report.result import Result


def to_markdown(result: Result) -> str:
    sections = [result.summary]
    if result.failure:
        sections.append(fence(result.failure.message, "text"))
    if script := result.artifacts.get("minimized.py"):
        sections.append(fence(script, "python"))
    return "\n\n".join(sections) + "\n"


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


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
