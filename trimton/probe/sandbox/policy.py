"""What the engine and the sandbox tell each other."""

from __future__ import annotations

from dataclasses import dataclass

VARIABLE = "TRIMTON_SANDBOX"  # holds the policy, as JSON
# The warden's, for a limit that the sandbox as a whole went over.
EXIT_CODES = {"processes": 81, "memory": 82, "disk": 83}


@dataclass(frozen=True)
class Policy:
    scratch: str
    readable: list[str]
    devices: list[str]  # of the GPUs; empty for a simulated run
    user: int | None  # to become, when started as root
    past_closed_folders: bool  # that user cannot reach all that is readable by the files' own permissions
    own_proc: bool  # /proc shows this sandbox alone
    landlock: int  # the version to use
    lifeline: int  # a pipe whose closing ends the sandbox
    trials: int  # at once
    memory_bytes: int  # this and the next two are for one trial
    disk_bytes: int
    processes: int
