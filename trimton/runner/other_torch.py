"""Triton is fetched to match a report, and torch is not."""

from dataclasses import dataclass

from trimton.model.case import Form
from trimton.model.toolchain import build_order
from trimton.runner.job import Job


@dataclass(frozen=True)
class OtherTorch:
    reported: str
    used: str


def note_torch(job: Job) -> None:
    """A suffix such as +cu128 names only what torch was built for, and 2.8 stands for any 2.8."""
    environment = job.case.environment
    if job.case.form is Form.MLIR or not (reported := environment.machine.torch):
        return
    used, theirs = job.runner.toolchain(environment.triton).torch, build_order(reported).release
    if used and build_order(used).release[: len(theirs)] != theirs:
        job.evidence.add(OtherTorch(reported, used))
