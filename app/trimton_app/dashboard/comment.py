"""A GitHub comment's Markdown as HTML, for its preview."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_TAGS = ("<br>", "<sub>", "</sub>", "</details>")
_FOLD = re.compile(r"<details><summary>(.*)</summary>")


def _known_tags_only(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    markup = tokens[index].content.strip()
    if fold := _FOLD.fullmatch(markup):
        return str(Markup("<details><summary>{}</summary>").format(Markup(fold[1]).striptags()))
    return markup if markup in _TAGS else str(escape(markup))


_markdown = MarkdownIt("commonmark").enable("table").disable("image")
_markdown.add_render_rule("html_block", _known_tags_only)
_markdown.add_render_rule("html_inline", _known_tags_only)


def comment_html(markdown: str) -> Markup:
    return Markup(_markdown.render(markdown))
