"""Requests to GitHub's REST API. They stay on its origin, and within the allowed repositories."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from trimton_store.github.issues import is_allowed
from trimton_store.settings import Settings
from trimton_worker.github.faults import Outage, Refused, raise_fault
from trimton_worker.github.shapes import Repository

T = TypeVar("T")

# GitHub itself ends a request after 10 s, so one that times out here is no longer in progress there.
TIMEOUT_SECONDS = 15
MAX_REDIRECTS = 5
_REPOSITORY = re.compile(r"(?:repos/(?P<name>[^/]+/[^/]+)|(?P<numbered>repositories/\d+))(?:/.*)?")


def connect(settings: Settings) -> httpx.Client:
    headers = {
        "Accept": "application/vnd.github+json",
        "User-Agent": f"trimton/{version('trimton')}",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    return httpx.Client(base_url=str(settings.github_api_url), headers=headers, timeout=TIMEOUT_SECONDS)


@dataclass(frozen=True)
class Api:
    http: httpx.Client
    settings: Settings
    bearer: str
    is_app: bool = False  # An app's own token can neither write comments nor look up a repository's name.

    def get(self, shape: type[T], path: str) -> T:
        return parsed(shape, self.send("GET", path))

    def send(self, method: str, path: str | httpx.URL, body: Any = None) -> httpx.Response:
        """Repeats the method at a new location. A client that followed by itself would turn a POST into a GET."""
        for _ in range(MAX_REDIRECTS):
            answer = self._once(method, path, body)
            if not answer.has_redirect_location:
                raise_fault(answer)
                return answer
            path = self.within_api(answer, answer.headers["location"])
            if not self.is_app:
                self._check_repository(path)
        raise Refused("GitHub redirects in a circle.")

    def within_api(self, answer: httpx.Response, location: str) -> httpx.URL:
        url, base = answer.url.join(location), self.http.base_url
        if (url.scheme, url.netloc) != (base.scheme, base.netloc) or not url.path.startswith(base.path):
            raise Refused("GitHub pointed to an address outside TRIMTON_GITHUB_API_URL, which was not followed.")
        return url

    def _once(self, method: str, path: str | httpx.URL, body: Any) -> httpx.Response:
        try:
            return self.http.request(method, path, json=body, headers={"Authorization": f"Bearer {self.bearer}"})
        except httpx.RequestError as error:
            # Only its kind: the text of a protocol error may quote the token.
            raise Outage(f"GitHub could not be reached: {type(error).__name__}.") from None

    def _check_repository(self, url: httpx.URL) -> None:
        """A renamed repository's new location holds its number, and not its name."""
        if not (place := _REPOSITORY.fullmatch(url.path.removeprefix(self.http.base_url.path))):
            raise Refused("GitHub redirected to something that is no repository.")
        name = place["name"]
        if not name:
            raise_fault(answer := self._once("GET", place["numbered"], None))
            name = parsed(Repository, answer).full_name
        if not is_allowed(self.settings, name):
            raise Refused(f"The issue has moved to {name[:200]}, which is not in TRIMTON_GITHUB_REPOS.")


def parsed(shape: type[T], answer: httpx.Response) -> T:
    try:
        return TypeAdapter(shape).validate_json(answer.content)
    except ValidationError:
        raise Outage("GitHub's answer was not understood. Check TRIMTON_GITHUB_API_URL.") from None
