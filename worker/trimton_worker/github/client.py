"""All that the bot can do on GitHub, for one issue."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

import httpx
import jwt

from trimton_store.github.issues import Issue
from trimton_store.settings import Settings
from trimton_worker.github.api import Api, parsed
from trimton_worker.github.faults import Missing, Refused
from trimton_worker.github.shapes import AccessToken, Account, App, Comment, Installation, Permission, Post

MAX_PAGES = 100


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
        return self._api.get(Post, f"{self._repository}/{path}")

    def create(self, body: str) -> Comment:
        return parsed(Comment, self._api.send("POST", self._comments_path, {"body": body}))

    def edit(self, comment_id: int, body: str) -> Comment:
        path = f"{self._repository}/issues/comments/{comment_id}"
        return parsed(Comment, self._api.send("PATCH", path, {"body": body}))

    def find(self, marker: str) -> Comment | None:
        """Anyone can copy a marker, so the author counts too."""
        return next((each for each in self.comments() if each.body.startswith(marker) and self._wrote(each)), None)

    def comments(self) -> Iterator[Comment]:
        page: str | httpx.URL = f"{self._comments_path}?per_page=100"
        for _ in range(MAX_PAGES):
            answer = self._api.send("GET", page)
            yield from parsed(list[Comment], answer)
            if "next" not in answer.links:
                return
            page = self._api.within_api(answer, answer.links["next"]["url"])
        raise Refused("The issue has too many comments to tell whether this one is among them.")

    def _wrote(self, comment: Comment) -> bool:
        if not comment.user:
            return False
        if app := self._as_app():
            return comment.user.login == f"{app.get(App, 'app').slug}[bot]"
        if self._api.bearer.startswith("ghs_"):  # An installation's token cannot ask whose it is.
            return comment.user.type == "Bot"
        return comment.user.login == self._api.get(Account, "user").login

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
