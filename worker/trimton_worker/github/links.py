"""What the links in an issue lead to. Only names are compared here, and nothing is requested."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

_URL = re.compile(r"https?://[^\s<>()\[\]`\"']{1,2000}", re.IGNORECASE)
_REPOSITORY = r"(?P<repository>[\w.-]+/[\w.-]+)"
_POST = re.compile(rf"{_REPOSITORY}/(?:issues|pull)/(?P<issue>\d{{1,18}})/?", re.ASCII)
_COMMENT = re.compile(r"issuecomment-(\d{1,18})", re.ASCII)
# The second form is that of attachments from before 2024.
_ATTACHMENT = re.compile(rf"(?:user-attachments|{_REPOSITORY})/files/\d+/[^/]+", re.ASCII)
_FILE = re.compile(rf"{_REPOSITORY}/(?:blob|raw)/(?P<rest>.+/[^/]+)", re.ASCII)
_RAW = re.compile(rf"{_REPOSITORY}/(?P<rest>.+/[^/]+)", re.ASCII)
_GIST = re.compile(
    r"(?:[\w-]+/)?(?P<id>[0-9a-f]{20,32}|\d{1,12})(?P<raw>/raw)?(?:/(?P<revision>[0-9a-f]{40}))?(?:/(?P<file>[^/]*))?",
    re.ASCII,
)


@dataclass(frozen=True)
class PostLink:
    """To an issue's description, or to one of its comments."""

    repository: str
    issue: int
    comment: int | None


@dataclass(frozen=True)
class FileLink:
    path: str  # on GitHub's site, percent-encoded
    is_attachment: bool

    @property
    def name(self) -> str:
        return unquote(PurePosixPath(self.path).name)


@dataclass(frozen=True)
class GistLink:
    id: str
    revision: str | None = None
    anchor: str | None = None  # of one of its files


Link = PostLink | FileLink | GistLink


def urls_in(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(".,:;!?*") for url in _URL.findall(text)))


def anchor_of(file: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", file.lower()).strip("-")


def read_link(url: str, site: str) -> Link | None:
    """None unless it leads to a text or a file on the GitHub whose host is `site`."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    host, path = (parts.hostname or "").removeprefix("www."), parts.path.removeprefix("/")
    if {".", ".."} & set(re.split(r"[/\\]", unquote(path))) or not path.isprintable():
        return None
    if host == site and site != "github.com" and path.startswith(("gist/", "raw/")):  # no subdomain isolation
        area, _, path = path.partition("/")
        host = f"{area}.{site}"
    content = "githubusercontent.com" if site == "github.com" else site
    if host in (f"gist.{site}", f"gist.{content}"):
        return _gist(path, parts.fragment)
    if host == f"raw.{content}":
        return _file(_RAW.fullmatch(path))
    if host != site:
        return None
    if post := _POST.fullmatch(path):
        comment = _COMMENT.fullmatch(parts.fragment)
        return PostLink(post["repository"].lower(), int(post["issue"]), int(comment[1]) if comment else None)
    return FileLink(path, is_attachment=True) if _ATTACHMENT.fullmatch(path) else _file(_FILE.fullmatch(path))


def _file(match: re.Match[str] | None) -> FileLink | None:
    return FileLink(f"{match['repository']}/raw/{match['rest']}", is_attachment=False) if match else None


def _gist(path: str, fragment: str) -> GistLink | None:
    if not (gist := _GIST.fullmatch(path)):
        return None
    if gist["raw"]:  # Its hash may be the file's own, which the API does not take for a revision.
        return GistLink(gist["id"], None, anchor_of(unquote(gist["file"] or "")) or None)
    file = re.fullmatch(r"file-(.+?)(?:-L\d+){0,2}", fragment)
    return GistLink(gist["id"], gist["revision"], anchor_of(file[1]) if file else None)
