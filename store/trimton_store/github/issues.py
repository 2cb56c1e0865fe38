"""Which issue a URL names, and whether it may be posted to."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from trimton_store.settings import Settings

LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Issue:
    host: str
    repository: str  # owner/name, in lower case, since GitHub ignores case
    number: int

    @classmethod
    def at(cls, url: str) -> "Issue":
        """`url` has passed `check_issue_url`."""
        parts = urlsplit(url)
        _, owner, name, _, number, *_ = parts.path.split("/")
        return cls((parts.hostname or "").removeprefix("www."), f"{owner}/{name}".lower(), int(number))

    @property
    def thread(self) -> str:
        return f"{self.repository}#{self.number}"


def is_allowed(settings: Settings, repository: str) -> bool:
    return repository.lower() in settings.github_repos.split(",")


def refusal(settings: Settings, issue: Issue) -> str | None:
    # An Enterprise Server may hold a repository of the same name. A gateway on loopback does not say where it leads.
    api_host = settings.github_api_url.host or ""
    if api_host.strip("[]") not in LOOPBACK and issue.host != api_host.removeprefix("api."):
        return f"The issue is on {issue.host}, but TRIMTON_GITHUB_API_URL names {api_host}."
    if not is_allowed(settings, issue.repository):
        return f"{issue.repository} is not in TRIMTON_GITHUB_REPOS, so nothing is posted there."
    return None
