"""How much work a run may do, and where."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    jobs: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    budget: float = 600  # seconds
    mlir: bool = True  # reduce the MLIR reproducer; it is saved unreduced otherwise
    bisect: bool = True
    builds: tuple[str, ...] = ()  # to bisect too: wheels, folders, versions or "nightly". A case may run on one
    triton_repo: Path | None = None  # a clone to take suspects from, in place of GitHub's API
    triton_opt: Path | None = None  # replays the delivered reproducer
    unconfined: bool = False  # run code without the sandbox; host code is then never edited
    allow_write: tuple[Path, ...] = ()  # where the writes of the user's own, unedited code are real
    use_gpu: bool = True  # run on this machine's GPU when the simulated one finds nothing
    hang_seconds: float = 30  # processor time in one compiler step that counts as a hang
    host_seconds: float = 60  # processor time outside the compiler. A budget above the default raises it in step
    memory_bytes: int = 8 << 30  # for one run of the script
