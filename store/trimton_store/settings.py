"""The `TRIMTON_` variables that the server and the workers read."""

import re
from pathlib import Path

import jwt
from platformdirs import user_data_path
from pydantic import Field, HttpUrl, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from trimton.model.errors import BadInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TRIMTON_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("trimton"))
    database_url: SecretStr | None = None  # SQLite under `home` otherwise
    broker_url: SecretStr | None = None  # the server runs its own worker otherwise
    token: SecretStr | None = None
    public_read: bool = False
    unconfined: bool = False  # run uploads without the sandbox
    max_queued: int = Field(default=100, ge=1)  # for each submitter
    slots: int | None = Field(default=None, ge=1)  # jobs at once on a worker
    warm_toolchains: int = Field(default=2, ge=0, le=8)  # that each slot has ready for its next job
    lease_seconds: float = Field(default=60, gt=0)  # how long a silent worker keeps its job
    retention_days: float | None = Field(default=None, gt=0, le=36_500)  # cases are kept for ever otherwise
    public_url: HttpUrl | None = Field(default=None, max_length=200)  # of the dashboard, for links in comments
    github_api_url: HttpUrl = HttpUrl("https://api.github.com")
    github_repos: str = ""  # owner/name, comma-separated
    github_open_issues: str = ""  # those of them in which a new failure opens an issue
    github_token: SecretStr | None = None
    github_app_id: str | None = None
    github_app_key: SecretStr | None = None  # PEM
    github_webhook_secret: SecretStr | None = None
    webhook_url: SecretStr | None = None  # that is told of finished cases and fixed failures; it may hold a key
    webhook_secret: SecretStr | None = None

    @field_validator("github_repos", "github_open_issues")
    @classmethod
    def _names_repositories(cls, repos: str, others: ValidationInfo) -> str:
        names = repos.lower().replace(",", " ").split()
        if wrong := [name for name in names if not re.fullmatch(r"[\w.-]+/[\w.-]+", name)]:
            raise ValueError(f"{wrong[0]} is not of the form owner/name")
        listed = others.data.get("github_repos")
        if listed is not None and (unlisted := [name for name in names if name not in listed.split(",")]):
            raise ValueError(f"{unlisted[0]} is not in TRIMTON_GITHUB_REPOS")
        return ",".join(names)

    @field_validator("github_app_key")
    @classmethod
    def _fits_the_app(cls, key: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        if bool(key) != bool(others.data.get("github_app_id")):
            raise ValueError("it and TRIMTON_GITHUB_APP_ID must be set together")
        if key:
            key = SecretStr(key.get_secret_value().replace("\\n", "\n"))  # as one line of a .env file holds it
            try:
                jwt.encode({}, key.get_secret_value(), "RS256")
            except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
                raise ValueError("give the text of the app's private key, a .pem file") from None
        return key

    @field_validator("webhook_url")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValidationError:
            raise ValueError("give an http or https URL") from None

    @field_validator("webhook_secret")
    @classmethod
    def _signs_the_webhook(cls, secret: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        if others.data.get("webhook_url") and not secret:
            raise ValueError("TRIMTON_WEBHOOK_URL needs it, since every event is signed")
        return secret

    def page_url(self, path: str) -> str | None:
        return f"{str(self.public_url).rstrip('/')}/{path}" if self.public_url else None

    @property
    def upkeep_seconds(self) -> float:
        return min(self.lease_seconds / 4, 5)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"TRIMTON_{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
        raise BadInput(" ".join(problems)) from None
