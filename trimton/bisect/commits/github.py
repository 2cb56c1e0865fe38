"""Triton's history from GitHub's API. Tags and hashes do not move, so every answer is kept."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from trimton.bisect.commits.log import Commit, NoHistory, Span, not_picked
from trimton.model.toolchain import commit_in, is_release
from trimton.toolchains.cache import cache_folder

SETTING = "TRIMTON_COMMITS_API"
OFF = "off"
UPSTREAM = "/repos/triton-lang/triton"
DEFAULT = f"https://api.github.com{UPSTREAM}"
TIMEOUT = httpx.Timeout(10, connect=2)
QUIET_SECONDS = 600  # after no answer, so that neither a machine without a network nor a spent quota costs each run
PAGE = 100
MOST_PAGES = 20
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "trimton"}


class Offline(NoHistory):
    pass


def api_url() -> str | None:
    url = os.environ.get(SETTING, "").strip() or DEFAULT
    return None if url.lower() == OFF else url.rstrip("/")


class GitHub:
    def __init__(self, url: str, check_time: Callable[[], None] = lambda: None) -> None:
        self._url = url
        self._check_time = check_time
        self._folder = cache_folder() / "commits" / _digest(url)
        self._since: dict[str, str] = {}  # the date of each base

    def span(self, older: str, newer: str) -> Span:
        start, tip = _revision(older), _revision(newer)
        # This way round the answer is small: it has only the older one's own branch.
        base, date, branch = self._get(f"compare/{tip}...{start}", _comparison)
        self._since[base] = date
        commits = [Commit(*each) for each in self._commits(tip, base)]
        picked = (Commit(*each) for each in branch)
        return Span(base, tip, not_picked(commits, picked), is_public=self._url.endswith(UPSTREAM))

    def files(self, commit: str) -> Sequence[str]:
        return list(self._get(f"git/trees/{commit}", _files, recursive=1))

    def touching(self, span: Span, path: str) -> Collection[str]:
        return [each[0] for each in self._commits(span.tip, span.base, path=path)]

    def _commits(self, tip: str, base: str, **query: str) -> Iterator[Sequence[str]]:
        """Triton's main branch is linear, so what is newer than the base is what follows it."""
        for page in range(1, MOST_PAGES + 1):
            listed = self._get("commits", _page, sha=tip, since=self._since[base], per_page=PAGE, page=page, **query)
            for commit, subject, is_merge in listed:
                if commit == base:
                    return
                yield from [] if is_merge else [(commit, subject)]
            if len(listed) < PAGE:
                return
        raise NoHistory(f"there are over {PAGE * MOST_PAGES} between the two, which takes a clone")

    def _get(self, route: str, keep: Callable[[Any], Any], **query: str | int) -> Any:
        record = self._folder / f"{_digest(repr((route, query)))}.json"
        with suppress(OSError, ValueError):
            return json.loads(record.read_text())
        response = self._ask(route, query)
        if response.status_code in (httpx.codes.NOT_FOUND, httpx.codes.UNPROCESSABLE_ENTITY):
            raise NoHistory("GitHub has no tag or commit for one of the two, and a clone may place it by its files")
        try:
            kept = keep(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError):
            raise self._offline() from None
        _write(record, json.dumps(kept))
        return kept

    def _ask(self, route: str, query: dict[str, str | int]) -> httpx.Response:
        self._check_time()
        with suppress(OSError):
            if time.time() - (self._folder / "unanswered").stat().st_mtime < QUIET_SECONDS:
                raise Offline
        try:
            url = f"{self._url}/{route}"
            return httpx.get(url, params=query, headers=_HEADERS, timeout=TIMEOUT, follow_redirects=True)
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError):  # the last two: a proxy that httpx lacks
            raise self._offline() from None

    def _offline(self) -> Offline:
        _write(self._folder / "unanswered", "")
        return Offline()


def _revision(label: str) -> str:
    if not (revision := f"v{label}" if is_release(label) else commit_in(label)):
        raise NoHistory(f"{label} names no commit, and only a clone can place it by its files")
    return revision


def _comparison(answer: Any) -> list[Any]:
    base = answer["merge_base_commit"]
    return [base["sha"], base["commit"]["committer"]["date"], [each[:2] for each in _page(answer["commits"])]]


def _page(answer: Any) -> list[list[Any]]:
    return [[each["sha"], each["commit"]["message"].partition("\n")[0], len(each["parents"]) > 1] for each in answer]


def _files(answer: Any) -> list[str]:
    return [each["path"] for each in answer["tree"] if each["type"] == "blob"]


def _write(record: Path, text: str) -> None:
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=record.parent, delete=False) as draft:
            draft.write(text)
        Path(draft.name).replace(record)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
