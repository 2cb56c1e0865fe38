"""The parts of GitHub's answers that are read."""

from pydantic import AwareDatetime, BaseModel, Field

from trimton_store.submissions import ISSUE_URL


class Account(BaseModel):
    login: str
    type: str = "User"


class Comment(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    html_url: str = Field(pattern="^https?://")
    body: str = ""
    user: Account | None = None


class OpenedIssue(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    number: int
    html_url: str = Field(pattern=f"^{ISSUE_URL.pattern}$")
    body: str | None = None
    user: Account | None = None
    state: str
    state_reason: str | None = None
    closed_at: AwareDatetime | None = None


class Repository(BaseModel):
    full_name: str


class Permission(BaseModel):
    permission: str  # admin, write, read or none: maintain counts as write, and triage as read


class App(BaseModel):
    slug: str


class Installation(BaseModel):
    id: int


class AccessToken(BaseModel):
    token: str


class Post(BaseModel):
    """An issue or a comment."""

    body: str | None = None


class GistFile(BaseModel):
    size: int
    raw_url: str
    content: str = ""
    truncated: bool = False  # `content` holds at most a megabyte


class Gist(BaseModel):
    files: dict[str, GistFile]
    truncated: bool = False  # it has over 300 files
