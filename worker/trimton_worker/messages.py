"""What a worker and its engine process say to each other: one JSON object a line."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from trimton.model.case import Hints, Machine
from trimton.model.failure import Failure
from trimton.model.options import Options
from trimton.report.document import Count, Label, ResultDocument, Seconds

MAX_LINE_BYTES = 64 << 20
MAX_SENTENCE = 4000
MAX_FILES = 2000

Sentence = Annotated[str, Field(max_length=MAX_SENTENCE)]


class Best(BaseModel):
    """What an interrupted attempt had reached."""

    document: ResultDocument
    files: dict[str, str]


class Order(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    content: bytes
    hints: Hints
    options: Options
    machine: Machine | None = None  # the reporter's, of which tags may say more than `hints`
    retest_for: Failure | None = None
    best: Best | None = None


class Recent(BaseModel):
    release: str
    target: str


class WarmUp(BaseModel):
    """In place of an order, which then comes ahead of the answer, on that pipe."""

    recent: list[Recent]
    options: Options


class Question(BaseModel):
    """The engine has reproduced a failure, and waits to hear whether it is known."""

    launch_key: Label
    script_key: Label


class Earlier(BaseModel):
    document: ResultDocument
    files: dict[str, str]
    is_same_script: bool
    needs_bisection: bool
    is_own: bool = False


class Answer(BaseModel):
    """With neither, the engine goes on."""

    earlier: Earlier | None = None
    is_known: bool = False


class Status(BaseModel):
    step: Label
    message: Sentence
    trials: Count
    seconds: Seconds


class Findings(BaseModel):
    document: ResultDocument
    files: dict[Label, str] = Field(max_length=MAX_FILES)
    quoted_script: str | None = None

    @field_validator("files")
    @classmethod
    def _names_stay_inside(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if not name.isprintable() or "\\" in name or {"", ".", ".."} & set(name.split("/")):
                raise ValueError(f"{name!r} is not a relative path")
        return files


class News(BaseModel):
    """The engine has handled the user's code and output, so nothing here is trusted until it has been validated."""

    status: Status | None = None
    findings: Findings | None = None
    question: Question | None = None
    last: bool = False
    error: Sentence | None = None
