"""Fetches what an issue links to. It has no credentials, so a link can reach only what anyone can read."""

import time
from dataclasses import dataclass
from importlib.metadata import version

import httpx

from trimton_store.submissions import MAX_UPLOAD_BYTES
from trimton_worker.github.api import MAX_REDIRECTS, TIMEOUT_SECONDS
from trimton_worker.github.faults import Outage

_DOT_COM = (
    "github.com",
    "api.github.com",
    "gist.githubusercontent.com",
    "objects.githubusercontent.com",
    "raw.githubusercontent.com",
)
_ENTERPRISE_SUBDOMAINS = ("gist", "media", "raw")


class Unavailable(Exception):
    """Its message ends a sentence that starts with the thing's name."""


class NotPublic(Unavailable):
    def __init__(self) -> None:
        super().__init__("is private or gone.")


class TooLarge(Unavailable):
    def __init__(self) -> None:
        super().__init__(f"is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MB.")


def site_of(api: httpx.URL) -> httpx.URL:
    return api.copy_with(host=api.host.removeprefix("api."), raw_path=b"/")


def is_githubs(url: httpx.URL, api: httpx.URL) -> bool:
    site = site_of(api).host
    hosts = _DOT_COM if site == "github.com" else (api.host, site, *(f"{sub}.{site}" for sub in _ENTERPRISE_SUBDOMAINS))
    return (url.scheme, url.port) == (api.scheme, api.port) and url.host in hosts and not url.userinfo


@dataclass(frozen=True)
class Downloads:
    api: httpx.URL
    deadline: float  # on the monotonic clock, for all of one command's downloads, since other deliveries wait

    def from_site(self, path: str) -> bytes:
        return self.get(f"{site_of(self.api)}{path}")

    def from_api(self, path: str) -> bytes:
        return self.get(f"{str(self.api).rstrip('/')}/{path}")

    def get(self, address: str, limit: int = MAX_UPLOAD_BYTES) -> bytes:
        # Not compressed, so that the limit holds before anything is unpacked.
        headers = {"User-Agent": f"trimton/{version('trimton')}", "Accept-Encoding": "identity"}
        try:
            with httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS) as http:
                return self._follow(http, httpx.URL(address), limit)
        except httpx.InvalidURL:
            raise Unavailable("has an address that cannot be read.") from None
        except httpx.RequestError as error:
            raise Outage(f"GitHub could not be reached: {type(error).__name__}.") from None

    def _follow(self, http: httpx.Client, url: httpx.URL, limit: int) -> bytes:
        for _ in range(MAX_REDIRECTS):
            if not is_githubs(url, self.api):
                raise Unavailable("leads away from GitHub's own hosts, and was not followed.")
            self._check_time()
            with http.stream("GET", url) as answer:
                if not answer.has_redirect_location:
                    _check(answer)
                    return self._read(answer, limit)
                url = url.join(answer.headers["location"])
        raise Unavailable("redirects in a circle.")

    def _read(self, answer: httpx.Response, limit: int) -> bytes:
        if int(answer.headers.get("content-length", 0)) > limit:
            raise TooLarge
        content = bytearray()
        for chunk in answer.iter_raw():
            content += chunk
            self._check_time()
            if len(content) > limit:
                raise TooLarge
        return bytes(content)

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise Outage("GitHub took too long to send a file.")


def _check(answer: httpx.Response) -> None:
    if answer.is_server_error:
        raise Outage(f"GitHub answered {answer.status_code}.")
    if answer.status_code == 429 or (answer.status_code == 403 and answer.headers.get("x-ratelimit-remaining") == "0"):
        # The limit is this address's, and says nothing of the credentials' own.
        raise Unavailable("cannot be read now, because of GitHub's rate limit for anonymous requests.")
    is_sign_in_page = answer.headers.get("content-type", "").startswith("text/html")
    if not answer.is_success or is_sign_in_page:
        raise NotPublic
