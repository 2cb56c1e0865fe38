"""The libraries at their pins, the matrix, and one sweep of it."""

import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DRIVERS = Path(__file__).parent / "drivers"
GPUS = ("sm_75", "sm_90", "sm_120", "gfx942")
RELEASES = ("3.2.0", "3.9.0")


@dataclass(frozen=True)
class Library:
    driver: str
    requirement: str
    known: tuple[tuple[str, str], ...]  # failures that it must find: the GPU, and a pattern for the message
    configs: str = "all"

    def finds(self, sweep: dict) -> list[bool]:
        found = [(cell["gpu"], each["message"]) for cell in sweep["cells"] for each in cell["failures"]]
        return [any(gpu == at and re.search(pattern, text) for at, text in found) for gpu, pattern in self.known]


LIBRARIES = {
    "liger": Library("liger.py", "liger-kernel==0.8.7", (("sm_75", "bf16"),)),
    "fla": Library("linear_attention.py", "fla-core==0.6.2", (("sm_120", "out of resource"),), configs="first"),
    "sageattention": Library("sage.py", "sageattention==1.0.6", (("sm_75", "arith.extf. op operand"),)),
}


@dataclass
class Cost:
    wall: float = 0
    processor: float = 0


@contextmanager
def measured() -> Iterator[Cost]:
    """Of this process and of all that it waits for."""

    def spent() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    cost, started, before = Cost(), time.monotonic(), spent()
    yield cost
    cost.wall, cost.processor = time.monotonic() - started, spent() - before


def sweep(
    library: Library, project: Path, gpus: Sequence[str], releases: Sequence[str], *flags: str
) -> tuple[dict, Cost]:
    """A project has a cache of its own, so the first sweep in a new folder is cold."""
    command = [sys.executable, "-m", "trimton", "sweep", library.driver, f"--require={library.requirement}", *flags]
    command += [f"--gpu={','.join(gpus)}", f"--triton={','.join(releases)}", f"--configs={library.configs}"]
    with measured() as cost:
        done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return json.loads((project / "trimton-out/sweep.json").read_text()), cost


def compiled(document: dict) -> int:
    return sum(cell["compiled"] for cell in document["cells"])
