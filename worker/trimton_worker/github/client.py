"""All that the bot can do on GitHub, for one issue."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from urllib.parse import quote, urlencode

import httpx
import jwt

from trimton_store.github.issues import Issue
from trimton_store.settings import Settings
from trimton_worker.github.api import Api, parsed
from trimton_worker.github.faults import Missing, Refused
from trimton_worker.github.shapes import AccessToken, Account, App, Comment, Installation, OpenedIssue, Permission, Post

MAX_PAGES = 100
MAX_ISSUE_PAGES = 10


def has_credentials(settings: Settings) -> bool:
    return bool(settings.github_app_key or settings.github_token)


@dataclass(frozen=True)
class IssueClient:
    """Lives for one delivery, since an installation's token lasts only an hour."""

    http: httpx.Client
    settings: Settings
    issue: Issue

    def may_write(self, login: str) -> bool:
        api = self._api
        try:
            answer = api.get(Permission, f"{self._repository}/collaborators/{quote(login, safe='')}/permission")
        except Missing:
            return False
        return answer.permission in ("admin", "write")

    def react(self, comment_id: int) -> None:
        """GitHub keeps one reaction of a kind for each account, so this may be repeated."""
        self._api.send("POST", f"{self._repository}/issues/comments/{comment_id}/reactions", {"content": "eyes"})

    def post(self, path: str) -> Post:
        """Never from another repository, to which its issue may have been moved to hide it."""
        only_here = self.settings.model_copy(update={"github_repos": self.issue.repository})
        return replace(self._api, settings=only_here).get(Post, f"{self._repository}/{path}")

    def create(self, body: str) -> Comment:
        return parsed(Comment, self._api.send("POST", self._comments_path, {"body": body}))

    def edit(self, comment_id: int, body: str) -> Comment:
        path = f"{self._repository}/issues/comments/{comment_id}"
        return parsed(Comment, self._api.send("PATCH", path, {"body": body}))

    def find(self, markers: Sequence[str], but: Collection[int] = ()) -> Comment | None:
        """The oldest with the foremost marker. Anyone can copy a marker, so the author counts too."""
        marked = [each for each in self.comments() if each.body.startswith(tuple(markers)) and each.id not in but]
        ours = [each for each in marked if self._is_bot(each.user)]
        return next((each for marker in markers for each in ours if each.body.startswith(marker)), None)

    def comments(self) -> Iterator[Comment]:
        for count, page in enumerate(self._pages(f"{self._comments_path}?per_page=100")):
            if count == MAX_PAGES:
                raise Refused("The issue has too many comments to tell whether this one is among them.")
            yield from parsed(list[Comment], page)

    def open(self, title: str, body: str) -> OpenedIssue:
        return parsed(OpenedIssue, self._api.send("POST", f"{self._repository}/issues", {"title": title, "body": body}))

    def reopen(self, number: int) -> None:
        self._api.send("PATCH", f"{self._repository}/issues/{number}", {"state": "open"})

    def find_issue(self, markers: Sequence[str]) -> OpenedIssue | None:
        """Among the newest. GitHub's search would not do, since it lags behind."""
        query = urlencode({"state": "all", "per_page": 100} | ({"creator": self._login} if self._login else {}))
        for page in islice(self._pages(f"{self._repository}/issues?{query}"), MAX_ISSUE_PAGES):
            for issue in parsed(list[OpenedIssue], page):
                if (issue.body or "").startswith(tuple(markers)) and self._is_bot(issue.user):
                    return issue
        return None

    def _pages(self, page: str | httpx.URL) -> Iterator[httpx.Response]:
        while True:
            yield (answer := self._api.send("GET", page))
            if "next" not in answer.links:
                return
            page = self._api.within_api(answer, answer.links["next"]["url"])

    def _is_bot(self, author: Account | None) -> bool:
        return author is not None and (author.login == self._login if self._login else author.type == "Bot")

    @cached_property
    def _login(self) -> str | None:
        if app := self._as_app():
            return f"{app.get(App, 'app').slug}[bot]"
        if self._api.bearer.startswith("ghs_"):  # An installation's token cannot ask whose it is.
            return None
        return self._api.get(Account, "user").login

    @property
    def _repository(self) -> str:
        return f"repos/{self.issue.repository}"

    @property
    def _comments_path(self) -> str:
        return f"{self._repository}/issues/{self.issue.number}/comments"

    @cached_property
    def _api(self) -> Api:
        return Api(self.http, self.settings, self._token())

    def _token(self) -> str:
        if not (app := self._as_app()):
            assert self.settings.github_token
            return self.settings.github_token.get_secret_value().strip()
        try:
            installation = app.get(Installation, f"{self._repository}/installation")
        except Missing:
            raise Refused(f"The GitHub App is not installed on {self.issue.repository}.") from None
        return parsed(AccessToken, app.send("POST", f"app/installations/{installation.id}/access_tokens")).token

    def _as_app(self) -> Api | None:
        if not (key := self.settings.github_app_key):
            return None
        # GitHub takes a life of ten minutes at most, and its clock may differ from ours either way.
        claims = {"iss": self.settings.github_app_id, "iat": int(time.time()) - 60, "exp": int(time.time()) + 300}
        return Api(self.http, self.settings, jwt.encode(claims, key.get_secret_value(), "RS256"), is_app=True)
