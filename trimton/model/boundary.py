"""Two builds between which a failure starts or stops, and the commits that may be why."""

from dataclasses import dataclass
from enum import StrEnum


class Turn(StrEnum):
    BROKEN = "broken"
    FIXED = "fixed"


class Clue(StrEnum):
    """Why a commit is suspected, strongest first."""

    FAILING_FILE = "failing_file"  # it touches the file that asserts, crashes or raises
    STACK = "stack"  # another file on the stack
    PASS = "pass"  # the failing pass
    SUBJECT = "subject"  # none of those, but its subject has the failure's words


@dataclass(frozen=True)
class Suspect:
    commit: str
    subject: str
    pull_request: int | None
    clue: Clue
    file: str | None


@dataclass(frozen=True)
class Boundary:
    turn: Turn
    older: str
    newer: str
    commits: int | None = None  # between the two; None where no history was read
    suspects: tuple[Suspect, ...] = ()  # best first
    is_estimate: bool = False  # the history has no tag or hash for an end, which was placed by its files
    unread: str | None = None  # why the history could not be read, unless the machine is offline
    is_public: bool = False  # the commits are known to be in Triton's own repository
