"""Runs a crash once more, to take its C++ stack."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from trimton.diagnosis.frames import frames_that_matter
from trimton.diagnosis.symbols import Symbol, symbolize
from trimton.model.failure import Failure, Kind
from trimton.model.records import Reason
from trimton.model.stack import Stack
from trimton.model.trial import Crash, Incident, Trial
from trimton.reduce.driver import overtime
from trimton.runner.job import Job
from trimton.toolchains.builds import installed_package
from trimton.toolchains.debug_info import debug_file

LIBRARY = "_C/libtriton.so"
_CRASHES = (Kind.ASSERTION, Kind.SEGFAULT)


@contextmanager
def taking_stack(failure: Failure, failing: Trial, job: Job) -> Iterator[None]:
    """Reading the debug information takes seconds, so the caller's work goes on meanwhile."""
    if failure.kind not in _CRASHES and failure.kind is not Kind.LLVM_ERROR and not failure.may_be_caught_crash:
        yield
        return
    with job.runner.budget_moved_by(overtime(job)):
        run = job.runner.run(replace(failing, traced=True, resident=False, details={**failing.details, "stack": True}))
    crash = next((each.crash for each in run.incidents if each.crash and _is_same(failure, each)), None)
    folder = job.runner.toolchain(job.case.environment.triton).triton
    with ThreadPoolExecutor(1, "stack") as pool:
        recorded = pool.submit(_record, failure, crash, folder / "triton" if folder else installed_package(), job)
        yield
        recorded.result()


def take_stack(failure: Failure, failing: Trial, job: Job) -> None:
    with taking_stack(failure, failing, job):
        return


def _record(failure: Failure, crash: Crash | None, package: Path | None, job: Job) -> None:
    symbols, symbolizer = _symbolize(package, crash.addresses) if crash and package else ([], None)
    if crash and (frames := frames_that_matter(symbols)):
        job.evidence.add(Stack(frames, crash.signal, symbolizer))
    elif failure.kind in _CRASHES:
        job.omit(Reason.NO_STACK)


def _symbolize(package: Path, addresses: Sequence[int]) -> tuple[list[Symbol], str | None]:
    with debug_file(package / LIBRARY) as library:
        return symbolize(library, addresses)


def _is_same(failure: Failure, incident: Incident) -> bool:
    seen = incident.failure
    if failure.may_be_caught_crash:
        return (seen.kind, seen.stage, seen.pass_name) == (Kind.SEGFAULT, failure.stage, failure.pass_name)
    return seen.signature == failure.signature
