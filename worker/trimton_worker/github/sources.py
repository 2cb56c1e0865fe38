"""The places where a reporter may have put the script, likeliest first. Each is fetched only when its turn comes."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from trimton_store.github.markers import MARKER_START
from trimton_store.github.outbox import Command
from trimton_store.submissions import MAX_UPLOAD_BYTES
from trimton_worker.github.client import IssueClient
from trimton_worker.github.downloads import Downloads, NotPublic, TooLarge, Unavailable
from trimton_worker.github.faults import Missing, Outage, Refused
from trimton_worker.github.links import FileLink, GistLink, Link, PostLink, anchor_of, read_link, urls_in
from trimton_worker.github.shapes import Comment, Gist, GistFile, Post

M = TypeVar("M", bound=BaseModel)

MAX_LINKS = 8
MAX_COMMENTS = 20
PRIVATE_ATTACHMENT = "GitHub shows a private repository's attachments only to people who are signed in."
FOREIGN = "The link was not followed: only comments, attachments, gists and files on this GitHub are fetched."

_CODE = (".py", ".ipynb")
# In the order in which they are tried. A picture or a document holds no script.
_SUFFIXES = (*_CODE, ".zip", ".tgz", ".gz", ".txt", ".md", ".log", ".json")


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes
    around: str = ""  # the text that links to it, which may name the machine


@dataclass
class Sources:
    github: IssueClient
    downloads: Downloads
    command: Command
    command_id: int
    may_retry: bool  # after an outage. Otherwise the reporter is asked for the text.
    obstacles: list[str] = field(default_factory=list)  # a sentence for each thing that could not be fetched
    _followed: set[Link] = field(default_factory=set)

    def named(self) -> Iterator[Source] | None:
        """What the command itself links to. An issue, or another site, after words such as "as in" is a reference."""
        links: list[Link] = []
        for url in urls_in(self.command.arguments):
            link, before = read_link(url, self.github.issue.host), self.command.arguments.partition(url)[0]
            is_meant = not any(word.isalpha() and word.islower() for word in before.split())
            if link and (is_meant or not isinstance(link, PostLink) or link.comment):
                links.append(link)
            elif is_meant:
                self.obstacles.append(FOREIGN)
        return self._follow(links, "") if links or self.obstacles else None

    def linked_from(self, text: str) -> Iterator[Source]:
        """Attachments and gists. A link to an issue or to a repository's file is mostly a reference."""
        links = [link for url in urls_in(text) if (link := read_link(url, self.github.issue.host))]
        return self._follow(sorted((link for link in links if _rank(link) is not None), key=_order), text)

    def in_comments(self) -> Iterator[Source]:
        """The reporter's first, and the newest first. One that came after the command was not meant by it."""
        earlier = [each for each in self.github.comments() if each.id < self.command_id and _may_hold_script(each)]
        earlier.sort(key=lambda each: (bool(each.user and each.user.login == self.command.reporter), each.id))
        for comment in earlier[::-1][:MAX_COMMENTS]:
            yield from self._in_post(f"comment-{comment.id}.md", comment.body)

    def _in_post(self, name: str, text: str) -> Iterator[Source]:
        yield Source(name, text.encode(errors="replace"))
        yield from self.linked_from(text)

    def _follow(self, links: Iterable[Link], around: str) -> Iterator[Source]:
        for link in links:
            if link in self._followed or len(self._followed) >= MAX_LINKS:
                continue
            self._followed.add(link)
            try:
                yield from self._fetch(link, around)
            except Unavailable as reason:
                is_private = isinstance(reason, NotPublic) and isinstance(link, FileLink) and link.is_attachment
                self.obstacles.append(f"{_title(link)} {reason} {PRIVATE_ATTACHMENT if is_private else ''}".strip())
            except Outage as outage:
                if self.may_retry:
                    raise
                self.obstacles.append(f"{_title(link)} could not be fetched. {outage}")

    def _fetch(self, link: Link, around: str) -> Iterator[Source]:
        match link:
            case FileLink():
                yield Source(link.name, self.downloads.from_site(link.path), around)
            case GistLink():
                yield from (Source(name, content, around) for name, content in self._gist(link))
            case PostLink():
                name = f"comment-{link.comment}.md" if link.comment else f"issue-{link.issue}.md"
                yield from self._in_post(name, self._post(link).body or "")

    def _post(self, link: PostLink) -> Post:
        """The credentials may reach repositories that this issue's readers cannot, so they serve only this one."""
        path = f"issues/comments/{link.comment}" if link.comment else f"issues/{link.issue}"
        if link.repository != self.github.issue.repository:
            return _parsed(Post, self.downloads.from_api(f"repos/{link.repository}/{path}"))
        try:
            return self.github.post(path)
        except Missing:
            raise Unavailable("does not exist.") from None
        except Refused:
            raise Unavailable("has moved, or cannot be read.") from None

    def _gist(self, link: GistLink) -> Iterator[tuple[str, bytes]]:
        """Python files go together, since one may import another."""
        gist = _parsed(Gist, self.downloads.from_api("/".join(filter(None, ("gists", link.id, link.revision)))))
        if gist.truncated or sum(file.size for file in gist.files.values()) > MAX_UPLOAD_BYTES:
            raise TooLarge
        chosen = [name for name in gist.files if anchor_of(name) == link.anchor][:1]
        if link.anchor and not chosen:
            raise Unavailable("no longer has the file that the link names.")
        if len(gist.files) > 1 and any(name.endswith(_CODE) for name in chosen or gist.files):
            files = {name: self._content(file) for name, file in gist.files.items()}
            yield "::".join([f"gist-{link.id}.zip", *chosen]), _zip(files)
        else:
            yield from ((name, self._content(gist.files[name])) for name in chosen or list(gist.files)[:MAX_LINKS])

    def _content(self, file: GistFile) -> bytes:
        return self.downloads.get(file.raw_url, file.size) if file.truncated else file.content.encode(errors="replace")


def _may_hold_script(comment: Comment) -> bool:
    """The bot's own report has a script, which has been reduced already."""
    return not comment.body.startswith(MARKER_START) and any(word in comment.body for word in ("import", "://", "tt."))


def _rank(link: Link) -> int | None:
    if isinstance(link, FileLink) and link.is_attachment:
        suffix = PurePosixPath(link.name.lower()).suffix
        return _SUFFIXES.index(suffix) if suffix in _SUFFIXES else None
    return len(_CODE) if isinstance(link, GistLink) else None


def _order(link: Link) -> int:
    return _rank(link) or 0


def _title(link: Link) -> str:
    match link:
        case FileLink():
            return f"The {'attachment' if link.is_attachment else 'file'} {link.name[:100]}"
        case GistLink():
            return f"The gist {link.id}"
    return f"The linked {'comment' if link.comment else 'issue'}"


def _parsed(shape: type[M], content: bytes) -> M:
    try:
        return shape.model_validate_json(content)
    except ValidationError:
        raise Outage("GitHub's answer was not understood.") from None


def _zip(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            # With no date, so that the same gist is the same upload.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
