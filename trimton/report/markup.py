"""The parts of a report, and Markdown in which any text stays text: it formats nothing, mentions nobody, links nowhere.

A `str` among the parts is Trimton's own words. Anyone else's are a `Text`, which each medium escapes in its own way.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_WORD = re.compile(r"\(?`[^`\n]+`[.,:;)]*(?!\S)|\S+")
_SPAN = re.compile(r"(\(?)`([^`]+)`([.,:;)]*)")
_PLAIN = re.compile(r"""(?!.*(?:www\.|gh-\d))[("']?[^\W_]+(?:[-_.,/=+'][^\W_]+)*[.,:;)"'?]*|→""", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\d+)([.)])(?= |$)")

Tag = Literal["div", "p", "span", "strong", "em", "sub", "a", "ul", "li", "table", "tr", "td", "details"]
_AROUND = {"strong": "**{}**", "em": "*{}*", "sub": "<sub>{}</sub>", "li": "- {}"}


@dataclass(frozen=True)
class Prose:
    """One line. Its code spans are kept, and any word that is not plain becomes one: GitHub acts on `\\@name` too."""

    text: str

    def parts(self) -> Iterator["Part"]:
        for index, word in enumerate(_WORD.findall(self.text)):
            yield " " * bool(index)
            if (span := _SPAN.fullmatch(word)) and span[2].strip():
                yield from (span[1], Code(span[2]), span[3])
            elif _PLAIN.fullmatch(word):
                yield word
            else:
                stem = word.rstrip(".,:;") or word
                yield from (Code(stem), word[len(stem) :])


@dataclass(frozen=True)
class Code:
    """Within a line."""

    text: str


@dataclass(frozen=True)
class Fence:
    text: str
    language: str


@dataclass(frozen=True)
class Element:
    tag: Tag  # as HTML names it
    parts: tuple["Part", ...]
    label: str = ""  # a link's address, or the title of what is collapsed


Text = Prose | Code | Fence
Part = str | Text | Element


def element(tag: Tag, *parts: Part, label: str = "") -> Element:
    return Element(tag, parts, label)


def markdown(part: Part) -> str:
    match part:
        case str():
            return part
        case Prose():
            return _LIST_MARK.sub(r"\1\\\2", "".join(map(markdown, part.parts())))
        case Code(text):
            line = " ".join(text.split())
            ticks, padding = _ticks(line), " " * ("`" in line)
            return f"{ticks}{padding}{line}{padding}{ticks}"
        case Fence(text, language):
            ticks = _ticks(text).ljust(3, "`")
            return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"
        case Element():
            return _joined(part, [markdown(each) for each in part.parts])


def _joined(whole: Element, texts: list[str]) -> str:
    match whole.tag:
        case "div":
            return "\n\n".join(filter(None, texts))
        case "details":
            return "\n\n".join([f"<details><summary>{whole.label}</summary>", *texts, "</details>"])
        case "a":
            return f"[{''.join(texts)}]({whole.label})"
        case "ul":
            return "\n".join(texts)
        case "tr":
            # A bar ends a cell even inside a code span.
            return "| {} |".format(" | ".join(re.sub(r"\\*\|", r"\\|", text) for text in texts))
        case "table":
            head = whole.parts[0]
            assert isinstance(head, Element)
            return "\n".join([texts[0], "| --- " * len(head.parts) + "|", *texts[1:]])
    return _AROUND.get(whole.tag, "{}").format("".join(texts))


def _ticks(text: str) -> str:
    """More than `text` has in a row, so that it cannot break out."""
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
