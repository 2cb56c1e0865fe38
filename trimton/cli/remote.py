"""A client for a Trimton server."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx

from trimton.model.errors import BadInput, CannotRun

POLL_SECONDS = 0.5
# Long enough for a server or its database to restart.
OUTAGE_SECONDS = 120
RETRY_SECONDS = 2
TIMEOUT_SECONDS = 60


class Remote:
    def __init__(self, server: str, token: str | None) -> None:
        """`server` may be the link that the server prints, which holds a token."""
        url = _parse(server)
        token = (url.params.get("token") or token or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput("Give a token with --token or TRIMTON_TOKEN. `trimton-server token create NAME` makes one.")
        self.token = token
        self.url = url.copy_with(query=None, fragment=None)
        self._client = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS
        )

    def submit(self, name: str, content: bytes, fields: Mapping[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in fields.items() if value is not None}
        return self._json("POST", "repro", files={"script": (name, content)}, data=given)

    def show(self, repro_id: str, patience: float = OUTAGE_SECONDS) -> dict[str, Any]:
        return self._json("GET", f"repro/{repro_id}", patience=patience, timeout=min(max(patience, 5), TIMEOUT_SECONDS))

    def follow(self, repro_id: str, deadline: float = math.inf) -> Iterator[dict[str, Any]]:
        """The case as it stands, again and again until its job has ended or the monotonic clock is at `deadline`."""
        while True:
            yield (case := self.show(repro_id, min(OUTAGE_SECONDS, deadline - time.monotonic())))
            if not is_unfinished(case) or time.monotonic() >= deadline:
                return
            time.sleep(POLL_SECONDS)

    def page(self, path: str) -> str:
        return f"{str(self.url).rstrip('/')}/{path}"

    def download(self, repro_id: str, name: str) -> str:
        return self._request("GET", f"repro/{repro_id}/files/{quote(name)}", patience=OUTAGE_SECONDS).text

    def _json(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        try:
            return dict(self._request(method, path, **options).json())
        except (TypeError, ValueError):
            raise BadInput(f"{self.url} does not answer as a Trimton server does.") from None

    def _request(self, method: str, path: str, patience: float = 0, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + patience
        while True:
            try:
                return self._checked(self._client.request(method, path, **options))
            except (httpx.TransportError, CannotRun) as error:
                if time.monotonic() >= deadline:
                    raise CannotRun(f"Cannot use {self.url}: {error}") from None
            time.sleep(RETRY_SECONDS)

    def _checked(self, answer: httpx.Response) -> httpx.Response:
        if answer.is_success:
            return answer
        if answer.has_redirect_location:
            raise BadInput(f"{self.url} redirects to {answer.headers['location']}: give that server's address.")
        try:
            reason = str(answer.json()["detail"])
        except (KeyError, TypeError, ValueError):
            reason = f"The server answered {answer.status_code} {answer.reason_phrase}."
        raise CannotRun(reason) if answer.is_server_error else BadInput(reason)


def is_unfinished(case: Mapping[str, Any]) -> bool:
    return case["state"] in ("queued", "running")


def _parse(server: str) -> httpx.URL:
    try:
        url = httpx.URL(server.strip())
        if url.userinfo:  # It would be sent in place of the token, and be printed.
            raise BadInput("--server takes no user name or password. Give the token with TRIMTON_TOKEN.")
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL:
        pass
    raise BadInput("--server takes a URL, such as http://127.0.0.1:8000.")
