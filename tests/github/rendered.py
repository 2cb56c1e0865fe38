"""A comment as GitHub's own Markdown parser reads it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.prose = ""  # all text outside code
        self.tags, self.links, self.fences = set(), [], []
        self._in_code = self._in_fence = False
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options))
        self.close()

    def blocks(self, language):
        return [text for each, text in self.fences if each == language]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_code |= tag == "code"
        self.prose += "\n" * (tag in ("br", "sub"))
        if tag == "a":
            self.links.append(dict(attributes).get("href"))
        if tag == "pre":
            self._in_fence = True
            self.fences.append([dict(attributes).get("lang"), ""])

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"
        self._in_fence &= tag != "pre"

    def handle_data(self, text):
        if self._in_fence:
            self.fences[-1][1] += text
        elif not self._in_code:
            self.prose += text
