"""The `TRIMTON_` variables that the server and the workers read."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from trimton.errors import BadInput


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
    lease_seconds: float = Field(default=60, gt=0)  # how long a silent worker keeps its job

    @property
    def upkeep_seconds(self) -> float:
        return min(self.lease_seconds / 4, 5)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"TRIMTON_{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors())
        raise BadInput(" ".join(problems)) from None
